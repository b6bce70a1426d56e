// Attempts that run at once. Each is a subagent in a fork, and one whose check passes there is merged to be judged.
import { count } from "../../base/text.ts";
import { listMessages } from "../../core/conversation.ts";
import type { Ending, Prompt } from "../../core/entries.ts";
import type { Extension } from "../../core/extension.ts";
import type { Block } from "../../core/messages.ts";
import { handBack, tell, timesHandedBack } from "../../core/notes.ts";
import { runAction } from "../../core/run-calls.ts";
import type { Agent, Driver } from "../../core/run.ts";
import type { State } from "../../core/state.ts";
import type { ToolOutput } from "../../core/tool.ts";
import { PARENTS_ONLY } from "../../extensions/agents.ts";
import { coding } from "../../profiles/coding.ts";
import { type Attempts, CUT_SHORT, type Rivals } from "../../strategies/attempts.ts";
import { runCommand } from "../../tools/run-command.ts";
import type { Workspace } from "../../tools/workspace.ts";
import { readRun } from "../../verdict/evidence.ts";
import { CHECK_SECONDS } from "../../verdict/judge.ts";
import { termsForCheck } from "../../verdict/run-terms.ts";
import type { ParentSession } from "../parent-session.ts";
import { type Assignment, runSubagent } from "./subagent.ts";
import type { Member } from "./subagents.ts";

/** An attempt that has ended, and waits to hear whether it is merged. */
interface Finisher {
  member: Member;
  ending: Ending;
  /** What the user typed while it worked. */
  heard: string[];
  release(whyNot?: string): void;
}

const MOST_HAND_BACKS = 3;

function writeBlock(block: Block): string | never[] {
  if (block.type === "call") return `[call of ${block.name}] ${JSON.stringify(block.input)}`;
  if (block.type === "result") return `[result]\n${block.text}`;
  return block.type === "text" ? block.text : [];
}

/** The conversation so far, as one prompt. A subagent gets the pinned notes anew. */
function writeBrief({ conversation, pins }: Readonly<State>): Prompt {
  const pinned = new Set([...pins].flatMap(([pin, text]) => (pin === "check" ? [] : text)));
  const messages = listMessages(conversation);
  const texts = messages.map(({ role, blocks }) => {
    const own = blocks.flatMap(writeBlock).filter((text) => !pinned.has(text));
    return [...(messages.length > 1 ? [role === "user" ? "[user]" : "[you]"] : []), ...own].join("\n");
  });
  const images = messages.flatMap(({ blocks }): Block[] => blocks).filter((block) => block.type === "image");
  return { text: texts.join("\n\n"), images: images.length > 0 ? images : undefined };
}

/** Only whether it passes: the proof is of the merged result. */
function checkInFork(command: string, original: Workspace, own: Workspace): Extension {
  let callsAtFailure: number | undefined;
  const onStop: Extension["onStop"] = async (ending, context) => {
    const { log, signal } = context;
    const failed: Ending = { ...ending, reason: "check_failed" };
    if (log.state.run.calls === callsAtFailure) return failed;
    const { access } = await termsForCheck(original, command, context);
    const { passed, printed } = readRun(await runCommand(own, { command, access, seconds: CHECK_SECONDS, signal }), 0);
    const text = `The check ${passed ? "passed" : "failed"}: ${command}`;
    log.append({ event: "notice", kind: "attempt", text, output: printed });
    if (passed) return ending;
    if (signal.aborted) return context.stopped();
    if (timesHandedBack(log, "check") >= MOST_HAND_BACKS) return failed;
    callsAtFailure = log.state.run.calls;
    handBack(log, "check", `You are not done: the user's check \`${command}\` fails.\n${printed}`);
    return undefined;
  };
  return { onStop };
}

/** They start in rounds, each while the files are as they were at the prompt. */
export class SideBySide implements Rivals {
  readonly #parent: ParentSession;
  readonly #attempts: Omit<Attempts, "attempt">;
  readonly #driver: Driver;
  readonly #assignment: Assignment;
  readonly #closing = new AbortController();
  readonly #atWork = new Map<number, Promise<Finisher>>();
  readonly #reports = new Map<number, Promise<ToolOutput>>();
  readonly #offered = new Map<Ending, Finisher>();

  constructor(parent: ParentSession, { system }: Agent, attempts: Omit<Attempts, "attempt">, driver: Driver) {
    this.#parent = parent;
    this.#attempts = attempts;
    this.#driver = driver;
    this.#assignment = {
      prompt: writeBrief(driver.log.state),
      name: "attempt",
      profile: coding,
      onlyReads: false,
      makeAgent: (own) => ({
        ...parent.assemble(coding, ({ name }) => !PARENTS_ONLY.has(name), undefined, own),
        system,
      }),
      extend: (own) => checkInFork(attempts.check, attempts.workspace, own),
    };
  }

  get areAtWork(): boolean {
    return this.#atWork.size > 0;
  }

  async next(): Promise<Ending> {
    const driver = this.#driver;
    const { judge, check, most } = this.#attempts;
    if (!this.areAtWork) this.#startRound(Math.min(this.#parent.subagents.places, most - this.#reports.size));
    const finisher = await Promise.race(this.#atWork.values());
    const { member, ending } = finisher;
    this.#atWork.delete(member.number);
    // The last is tried even if it failed, so that the turn's verdict rests on a run in the project.
    const isLast = !this.areAtWork && this.#reports.size === most;
    const mayPass = ending.reason === "completed" || CUT_SHORT.has(ending.reason);
    const isTried = (mayPass || (isLast && ending.reason === "check_failed")) && !driver.signal.aborted;
    finisher.release(isTried ? undefined : "it did not pass");
    await this.#reports.get(member.number);
    const outcome = isTried ? "is tried in the project" : `is dropped (${ending.reason})`;
    this.#say(`The attempt of subagent ${member.number} ${outcome}.`);
    if (member.signal.aborted || (isTried && member.wasLeftOut)) return driver.limit() ?? { reason: "check_failed" };
    if (!isTried || CUT_SHORT.has(ending.reason)) return this.#offer(ending, finisher);
    const { passed } = (await judge.check(check, driver)).check;
    return this.#offer({ ...ending, reason: passed ? "completed" : "check_failed" }, finisher);
  }

  async close(kept?: Ending): Promise<void> {
    const { log } = this.#driver;
    const winner = kept && this.#offered.get(kept);
    this.#closing.abort();
    for (const waiting of this.#atWork.values()) void waiting.then(({ release }) => release("another was kept"));
    for (const [number, pending] of this.#reports) {
      const { output, data } = await pending;
      const said = winner?.heard.map((text) => `The user added: ${text}\n`).join("");
      const text = `This prompt was worked on apart, and that work is now in the project.\n${said}${output}`;
      if (number === winner?.member.number) tell(log, { kind: "attempt", text, data });
      else tell(log, { kind: "attempt", text: "One attempt was not kept.", data: { subagent: data?.subagent } });
    }
    winner?.member.claimPrompts();
  }

  #offer(ending: Ending, finisher: Finisher): Ending {
    this.#offered.set(ending, finisher);
    return ending;
  }

  #say(text: string): void {
    this.#driver.log.append({ event: "notice", kind: "attempt", text });
  }

  #startRound(size: number): void {
    const { signal, budget, log } = this.#driver;
    const facts = { callId: "", kind: "attempt", prompt: log.state.asked.texts[0] ?? "", inBackground: false };
    this.#say(
      `${count(size, "attempt")} ${size === 1 ? "starts" : "start side by side"}, of at most ${this.#attempts.most}.`,
    );
    for (let made = 0; made < size; made++) {
      let finish!: (finisher: Finisher) => void;
      const finished = new Promise<Finisher>((resolve) => (finish = resolve));
      const work = async (member: Member): Promise<ToolOutput> => {
        const beforeMerge: Assignment["beforeMerge"] = (ending, { asked }) =>
          new Promise((release) => finish({ member, ending, heard: asked.texts.slice(1), release }));
        const assignment = { ...this.#assignment, beforeMerge };
        const report = await runAction({
          effects: [],
          run: () => runSubagent(this.#parent, assignment, member, budget),
        });
        // It had no fork, and so never got that far.
        finish({ member, ending: { reason: "error", detail: report.output }, heard: [], release() {} });
        return report;
      };
      const { number, result } = this.#parent.subagents.start(
        facts,
        AbortSignal.any([signal, this.#closing.signal]),
        work,
      );
      this.#atWork.set(number, finished);
      this.#reports.set(number, result);
    }
  }
}
