// One open session, and its host. It does what the editor sends, one thing at a time.
import { setTimeout as sleep } from "node:timers/promises";
import type { AgentContext, ContentBlock, InitializeRequest, PromptResponse } from "@agentclientprotocol/sdk";
import {
  contextTokens,
  describeJob,
  followJobs,
  isCostKnown,
  modeOf,
  windowTokens,
} from "../agent/hosting/controls.ts";
import type { SessionHost, SessionOptions } from "../agent/options.ts";
import { Sessions } from "../agent/hosting/sessions.ts";
import type { Session } from "../agent/session.ts";
import { orAfter } from "../base/signals.ts";
import { messageOf, oneLine } from "../base/text.ts";
import type { Environment } from "../config/environment.ts";
import { type ReachableModel, reachableModels } from "../models/reachable.ts";
import { readEntries } from "../store/read-log.ts";
import { readable } from "../tools/command-output.ts";
import { listChoices } from "./choices.ts";
import { availableCommands, runPrompt } from "./commands.ts";
import type { ThreadView } from "./conversation.ts";
import { Editor } from "./editor.ts";
import { askUser, fillServerForm } from "./forms.ts";
import { responseTo } from "./outcome.ts";
import { promptFrom } from "./prompt.ts";
import { approve, reviewPlan } from "./questions.ts";
import { EditorTranscript } from "./transcript.ts";

/** Work that ignores its signal can't keep a session open. */
const LONGEST_GOODBYE_MS = 5000;
/** A provider that takes longer to list its models is offered with those of the catalogue. */
const LONGEST_LISTING_MS = 1500;

const JOB_TAIL_CHARACTERS = 2000;

export interface ThreadHost extends Pick<SessionHost, "warn" | "status"> {
  env: Environment;
  client: AgentContext;
  /** What the editor said of itself. */
  introduction(): InitializeRequest | undefined;
}

export class Thread implements ThreadView {
  editor!: Editor;
  readonly transcript = new EditorTranscript((update) => this.editor.send(update));
  readonly sessions: Sessions;
  readonly #around: ThreadHost;
  /** Aborts all that the editor has sent so far. */
  #cancelled = new AbortController();
  #queue: Promise<unknown> = Promise.resolve();
  /** Stops the work in progress. */
  #signal?: AbortSignal;
  #isInTurn = false;
  /** Editors drop words that come between turns, so these wait for the next. */
  readonly #warnings: string[] = [];
  #models: ReachableModel[] = [];
  /** What the editor was last told of each. */
  #told = { mode: "", model: "", commands: "" };

  static async open(around: ThreadHost, options: SessionOptions, signal: AbortSignal): Promise<Thread> {
    const thread = new Thread(around, options);
    await thread.#enqueue(signal, () => thread.#open());
    return thread;
  }

  private constructor(around: ThreadHost, options: SessionOptions) {
    this.#around = around;
    this.sessions = new Sessions(around.env, options, this.#host(), (session) => this.#watch(session));
  }

  get session(): Session {
    return this.sessions.active;
  }

  get showsForms(): boolean {
    return Boolean(this.#around.introduction()?.clientCapabilities?.elicitation?.form);
  }

  get choices(): ReturnType<typeof listChoices> {
    return listChoices(this.session, this.#models);
  }

  /** A prompt that comes during a turn waits for its end. */
  prompt(blocks: readonly ContentBlock[], withdrawn: AbortSignal): Promise<PromptResponse> {
    return this.#enqueue(withdrawn, async (signal) => {
      if (signal.aborted) return { stopReason: "cancelled" };
      this.#isInTurn = true;
      this.transcript.beginTurn();
      for (const warning of this.#warnings.splice(0)) this.transcript.show(warning);
      try {
        const prompt = await promptFrom(blocks, this.session.scope, (message) => this.warn(message));
        const stop = await runPrompt(this, prompt, signal);
        const response: PromptResponse = stop ? responseTo(stop, this.session) : { stopReason: "end_turn" };
        return signal.aborted ? { ...response, stopReason: "cancelled" } : response;
      } catch (error) {
        if (signal.aborted) return { stopReason: "cancelled" };
        throw error;
      } finally {
        this.#isInTurn = false;
        await this.announce();
      }
    });
  }

  async setModel(name: string, withdrawn: AbortSignal): Promise<void> {
    await this.#enqueue(withdrawn, () => this.session.setModel(name));
  }

  /** Sends the whole conversation so far, at once. A turn that is under way goes on after it. */
  replay(): void {
    const { state, logPath } = this.session;
    const transcript = this.#isInTurn ? new EditorTranscript(this.editor.send) : this.transcript;
    if (state.seq >= 0) transcript.replay(readEntries(logPath), this.session, this.#isInTurn);
    this.#told.commands = "";
    this.#announceUsage();
  }

  warn(message: string): void {
    this.#around.warn(message);
    if (this.#isInTurn) this.transcript.show(message);
    else this.#warnings.push(message);
  }

  cancel(): void {
    this.#cancelled.abort();
    this.#cancelled = new AbortController();
  }

  /** Tells the editor of a mode, a model or commands that it does not know yet. */
  async announce(): Promise<void> {
    this.announceChoices();
    const commands = await availableCommands(this).catch((error: unknown) => this.warn(messageOf(error)));
    if (!commands || JSON.stringify(commands) === this.#told.commands) return;
    this.#told.commands = JSON.stringify(commands);
    this.editor.send({ sessionUpdate: "available_commands_update", availableCommands: commands });
  }

  announceChoices(): void {
    const mode = modeOf(this.session);
    const model = this.session.modelName;
    if (mode !== this.#told.mode) this.editor.send({ sessionUpdate: "current_mode_update", currentModeId: mode });
    if (mode !== this.#told.mode || model !== this.#told.model)
      this.editor.send({ sessionUpdate: "config_option_update", configOptions: this.choices.configOptions });
    this.#told = { ...this.#told, mode, model };
  }

  /** Lets the turn end in order, so that the log is whole, and then ends every process of the session. */
  async close(): Promise<void> {
    this.#cancelled.abort();
    await Promise.race([this.#queue, sleep(LONGEST_GOODBYE_MS)]);
    await this.session.close();
  }

  async #open(): Promise<void> {
    const { client } = this.#around;
    const session = await this.sessions.open();
    const model = session.modelName;
    this.editor = new Editor(client, session.id, session.secrets, this.#around.introduction()?.clientInfo?.name);
    this.#told = { mode: modeOf(session), model, commands: "" };
    this.#models = (await reachableModels(session.configuration, orAfter(LONGEST_LISTING_MS, this.#signal))).models;
    session.subscribe(({ event }) => {
      if (event === "note") this.announceChoices();
      if (event === "request" || event === "stop") this.#announceUsage();
    });
  }

  #enqueue<Value>(withdrawn: AbortSignal, work: (signal: AbortSignal) => Promise<Value>): Promise<Value> {
    const signal = AbortSignal.any([withdrawn, this.#cancelled.signal]);
    const done = this.#queue.then(() => {
      this.#signal = signal;
      return work(signal);
    });
    this.#queue = done.catch(() => {});
    return done;
  }

  #announceUsage(): void {
    const { state } = this.session;
    if (!state.prefix) return;
    this.editor.send({
      sessionUpdate: "usage_update",
      used: Math.round(contextTokens(state)),
      size: Math.round(windowTokens(this.session)),
      cost: isCostKnown(this.session) ? { amount: state.costUsd, currency: "USD" } : undefined,
    });
  }

  /** A fault in showing something never reaches the run that it shows. */
  #show(update: () => void): void {
    try {
      update();
    } catch (error) {
      this.warn(`Kerf could not show this: ${messageOf(error)}`);
    }
  }

  #watch(session: Session): void {
    session.subscribe((entry) => this.#show(() => this.transcript.entry(entry, session)));
    const { transcript } = this;
    followJobs(session, (id, job) => {
      const title = describeJob(id, job);
      const output = readable(job.output.peek(), JOB_TAIL_CHARACTERS);
      const status = job.exitCode === 0 ? "completed" : "failed";
      this.#show(() => transcript.background(`job-${id}@${job.startedAt}`, title, status, output));
    });
    session.subagents.subscribe(({ number, callId, prompt, inBackground, status, report }) => {
      const title = `Subagent ${number}: ${oneLine(prompt, 200)}`;
      const shown = status !== "ended" ? "in_progress" : report?.isError ? "failed" : "completed";
      if (inBackground)
        this.#show(() => transcript.background(`subagent-${number}@${callId}`, title, shown, report?.output));
    });
    session.subagents.follow((entry, { callId }) =>
      this.#show(() => this.transcript.subagentEntry(entry, callId, session)),
    );
  }

  #host(): SessionHost {
    const signal = (): AbortSignal | undefined => this.#signal;
    return {
      warn: (message) => this.warn(message),
      status: this.#around.status,
      get signal() {
        return signal();
      },
      approve: (question, stop) => approve(this, question, stop),
      reviewPlan: (plan, stop) => reviewPlan(this, plan, stop),
      askUser: this.showsForms ? (question, stop) => askUser(this.editor, question, stop) : undefined,
      fillForm: this.showsForms ? (form, stop) => fillServerForm(this.editor, form, stop) : undefined,
      onDelta: (delta) => this.transcript.delta(delta),
      onProgress: (callId, text) => this.transcript.progress(callId, text),
    };
  }
}
