// A session's subagents: who is at work, whose turn it is, and what each has yet to hear.
import { aborted } from "../../base/signals.ts";
import type { Entry, Prompt, Spend } from "../../core/entries.ts";
import type { Journal, Log } from "../../core/log.ts";
import { callsOf } from "../../core/messages.ts";
import type { Job } from "../../core/run-agent.ts";
import type { Agent } from "../../core/run.ts";
import type { ToolOutput } from "../../core/tool.ts";
import type { Fork } from "../../fork/fork.ts";
import type { Change } from "../../undo/version.ts";

/** A subagent as a host sees it. */
export interface Subagent {
  /** From 1, for the session. */
  readonly number: number;
  /** The parent's call that started it. */
  readonly callId: string;
  readonly kind: string;
  readonly prompt: string;
  readonly inBackground: boolean;
  readonly startedAt: number;
  /** It waits while all places are taken, and while its fork is made. */
  status: "waiting" | "running" | "merging" | "checking" | "ended";
  /** Present once it runs. */
  logPath?: string;
  spend?: Readonly<Spend>;
  /** The latest output of a command of its own. */
  progress?: { callId: string; text: string };
  /** It changed files, and none of them was merged. */
  wasLeftOut?: boolean;
  /** Present once it has ended. */
  report?: ToolOutput;
  /** Ends this one alone. What it has changed is kept aside, and not merged. */
  stop(): void;
}

/** A subagent as the code that runs it sees it. */
export interface Member extends Subagent {
  signal: AbortSignal;
  /** What its merge changed, if that came between turns. */
  mergedAlone?: Change[];
  /** What the user has typed since it last asked. */
  inbox(): Prompt[];
  /** Takes what it has heard out of the session's inbox, for one that answers in the place of the session's agent. */
  claimPrompts(): void;
  update(facts: Partial<Pick<Subagent, "status" | "logPath" | "spend">>): void;
}

interface SubagentsSetup {
  parallelSubagents?: number;
  /** No turn follows this one, so it waits for those in the background. */
  isLast?: boolean;
}

type Follower = (entry: Entry, subagent: Subagent) => void;

const PLACES = 4;

export class Subagents {
  /** The forks that are open or being made. */
  readonly forks = new Set<Promise<Fork>>();
  /** The fork of the subagent that has this log. */
  readonly forkOf = new WeakMap<Journal, Fork>();
  /** Whether undo's record of a turn is open, so that a merge becomes part of it. */
  isInTurn = false;
  /** Aborted from when a turn wants to begin until it ends. */
  idle = new AbortController();
  readonly #inbox: Prompt[];
  readonly #setup: SubagentsSetup;
  readonly #members = new Map<Member, { heard: Prompt[]; ended: Promise<unknown> }>();
  readonly #unreported = new Set<Subagent>();
  readonly #listeners = new Set<(subagent: Subagent) => void>();
  readonly #followers: Follower[] = [];
  readonly #places = new Set<Promise<unknown>>();
  #count = 0;
  #hasUnreadReport = false;
  #lastMerge: Promise<unknown> = Promise.resolve();

  /** `inbox` is what the user has typed and the session's own agent has not taken yet. */
  constructor(log: Log, inbox: Prompt[], setup: SubagentsSetup) {
    this.#inbox = inbox;
    this.#setup = setup;
    log.subscribe((entry) => {
      for (const each of this.#unreported)
        if (entry.event === "stop" || (entry.event === "result" && entry.call_id === each.callId))
          this.#unreported.delete(each);
      if (entry.event === "request") this.#hasUnreadReport = false;
      if (entry.event === "note" && entry.kind === "subagent") this.#hasUnreadReport = true;
    });
  }

  /** How many may work in forks at once. */
  get places(): number {
    return this.#setup.parallelSubagents ?? PLACES;
  }

  /** Those that have not ended. */
  get all(): readonly Subagent[] {
    return [...this.#members.keys()];
  }

  /** Also those that have ended, while their results wait for the others of the same reply. */
  get unreported(): readonly Subagent[] {
    return [...this.#unreported, ...this.all].sort((a, b) => a.number - b.number);
  }

  /** Hears each change of a subagent's status. Returns the function that ends the subscription. */
  subscribe(listener: (subagent: Subagent) => void): () => void {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  }

  /** Hears each entry of a subagent's log. */
  follow(follower: Follower): void {
    this.#followers.push(follower);
  }

  publish(entry: Entry, subagent: Subagent): void {
    for (const follower of this.#followers) follower(entry, subagent);
  }

  /** Lists a subagent for as long as `work` takes. One in the background outlasts `signal`. */
  start(
    facts: Pick<Subagent, "callId" | "kind" | "prompt" | "inBackground">,
    signal: AbortSignal,
    work: (member: Member) => Promise<ToolOutput>,
  ): { number: number; result: Promise<ToolOutput> } {
    const controller = new AbortController();
    const heard: Prompt[] = [];
    const taken = new WeakSet<Prompt>();
    const member: Member = {
      ...facts,
      number: ++this.#count,
      startedAt: Date.now(),
      status: "waiting",
      signal: facts.inBackground ? controller.signal : AbortSignal.any([signal, controller.signal]),
      stop: () => controller.abort(),
      inbox: () => {
        // A custom command is the parent's to run.
        const fresh = [...heard.splice(0), ...this.#inbox].filter(
          (each) => !taken.has(each) && !each.text.startsWith("/"),
        );
        for (const prompt of fresh) taken.add(prompt);
        return fresh;
      },
      claimPrompts: () => this.#inbox.splice(0, Infinity, ...this.#inbox.filter((prompt) => !taken.has(prompt))),
      update: (changed) => {
        Object.assign(member, changed);
        for (const listener of this.#listeners) listener(member);
      },
    };
    const result = Promise.resolve()
      .then(async () => (member.report = await work(member)))
      .finally(() => {
        this.#members.delete(member);
        if (member.callId && !member.inBackground) this.#unreported.add(member);
        member.update({ status: "ended" });
      });
    this.#members.set(member, { heard, ended: result.catch(() => {}) });
    member.update({});
    return { number: member.number, result };
  }

  /** The job of a turn whose prompts, the first and the later ones, also reach the subagents that are at work. */
  overhear(prompt: Prompt): Job {
    const passOn = (prompts: Prompt[]): Prompt[] => {
      for (const { heard } of this.#members.values()) heard.push(...prompts);
      return prompts;
    };
    passOn([prompt]);
    return { kind: "prompt", prompt, inbox: () => passOn(this.#inbox.splice(0)) };
  }

  /** Does `work` once one of the places is free. Rejects if the signal aborts first. */
  async inPlace<Value>(signal: AbortSignal, work: () => Promise<Value>): Promise<Value> {
    const stopped = aborted(signal);
    while (!signal.aborted && this.#places.size >= this.places) await Promise.race([...this.#places, stopped]);
    if (signal.aborted) throw new Error("Not run: it was stopped first.");
    const result = work();
    const place: Promise<unknown> = result.catch(() => {}).then(() => this.#places.delete(place));
    this.#places.add(place);
    return result;
  }

  /** Merges take turns with each other, and with the opening and closing of a turn. */
  betweenMerges<Value>(work: () => Promise<Value>): Promise<Value> {
    const done = this.#lastMerge.then(work);
    this.#lastMerge = done.catch(() => {});
    return done;
  }

  /** The agent, but its work is not judged while there is a report that it has not read. */
  readingReports(agent: Agent): Agent {
    const review: Agent["review"] = async (reply, context) => {
      if (callsOf(reply.blocks).length > 0) return agent.review(reply, context);
      if (this.#setup.isLast && this.#members.size > 0) await Promise.race([this.#allEnded(), aborted(context.signal)]);
      return this.#hasUnreadReport ? undefined : agent.review(reply, context);
    };
    return { ...agent, review };
  }

  /** Resolves once their forks are gone. */
  async stopAll(): Promise<void> {
    for (const member of this.#members.keys()) member.stop();
    await this.#allEnded();
  }

  #allEnded(): Promise<unknown> {
    return Promise.all([...this.#members.values()].map(({ ended }) => ended));
  }
}
