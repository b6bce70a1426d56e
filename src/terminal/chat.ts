// Does what the user sends, one thing at a time, and is the session's host.
import { setTimeout as sleep } from "node:timers/promises";
import { earlierPrompts } from "./earlier-prompts.ts";
import type { Session } from "../agent/session.ts";
import type { SessionHost } from "../agent/options.ts";
import type { GivenPrompt } from "../agent/prompt/prompts.ts";
import type { Subagent } from "../agent/subagents/subagents.ts";
import { searchPaths } from "./path-search.ts";
import { messageOf } from "../base/text.ts";
import { outputRows, tailRows } from "./calls.ts";
import { Picker } from "./dialogs.ts";
import { editOutside } from "./outside-editor.ts";
import { PastedImages } from "./pasted-images.ts";
import { approve, askUser, reviewPlan } from "./questions.ts";
import { fillServerForm } from "./server-form.ts";
import { activityRows, statusRows } from "./status.ts";
import type { Controls, Surface } from "./surface.ts";
import { promptRows, Transcript } from "./transcript.ts";
import type { ChoiceList, Shown } from "../agent/commands/host.ts";
import type { ListedCommand } from "../agent/commands/index.ts";
import { followJobs, modeOf, setMode, type ShownMode } from "../agent/hosting/controls.ts";
import { Sessions } from "../agent/hosting/sessions.ts";
import type { EntryOf } from "../core/entries.ts";
import { Checklist } from "./checklist.ts";
import { clipboardPlaceOf } from "./clipboard.ts";
import { parseSlashCommand } from "./completion.ts";
import type { ChatView, SessionPlace } from "./conversation.ts";
import { makeChoiceDialog, shownRows } from "./shown.ts";
import { clean, dim, paragraphs, red, unpainted, yellow } from "./style.ts";
import { StatusCommand } from "./status-command.ts";
import { jobEndRows } from "./job-ends.ts";
import { noteSubagentEntry, subagentRows, SubagentWindow } from "./subagents.ts";

/** Work that ignores its signal can't keep the user from leaving. */
const LONGEST_GOODBYE_MS = 5000;
const PROBE_DELAY_MS = 60;
const TICK_MS = { busy: 100, jobs: 1000 };
/** Full access is never a stop on the way: it has to be asked for by name. */
const MODE_CYCLE: ShownMode[] = ["workspace-write", "plan", "read-only", "ask"];
const TONES = { plain: unpainted, quiet: dim, warning: yellow, error: red };

const slashCommands = () => import("./commands.ts");
const isMessage = (text: string): boolean => !text.startsWith("!") && !parseSlashCommand(text);

export class Chat implements Controls, ChatView {
  readonly place: SessionPlace;
  readonly surface: Surface;
  readonly transcript: Transcript;
  readonly sessions: Sessions;
  /** Resolves to the exit code once the work in progress has stopped. */
  readonly ended: Promise<number>;
  #leaving = false;
  /** What waits for the work in progress to end. Messages at its front go to the inbox of a running turn. */
  readonly #queue: string[] = [];
  readonly #images = new PastedImages();
  readonly #statusCommand = new StatusCommand(() => this.#leaving || this.surface.refresh());
  #inbox?: Session["inbox"];
  /** How many queued commands may yet turn out not to wait. */
  #jumping = 0;
  #task?: { controller: AbortController; startedAt: number; done: Promise<void> };
  /** What slow set-up says of itself, and the output of the user's own command. */
  #setUp = "";
  #output = "";
  #tick?: NodeJS.Timeout;
  /** Closes the window on a subagent. */
  #watching?: AbortController;
  #end!: (outcome: Promise<number>) => void;

  constructor(place: SessionPlace, surfaceFor: (controls: Controls) => Surface) {
    this.place = place;
    this.ended = new Promise((resolve) => (this.#end = resolve));
    this.surface = surfaceFor(this);
    this.transcript = new Transcript(this.surface);
    this.sessions = new Sessions(place.env, place.options, this.#host(), (session) => this.#watch(session));
  }

  get busy(): boolean {
    return this.#task !== undefined;
  }

  say(text: string, tone: keyof typeof TONES = "plain"): void {
    this.transcript.block(paragraphs(text, this.surface.width, TONES[tone]));
  }

  show(shown: Shown): void {
    this.transcript.block(shownRows(shown, this.surface.width));
    if (shown.kind === "address") this.transcript.phase = "Waiting for the sign-in";
  }

  choose(list: ChoiceList, signal: AbortSignal): Promise<string | undefined> {
    return this.surface.ask(makeChoiceDialog(list), signal);
  }

  confirm(title: string, rows: string[], legend: string, stop: AbortSignal): Promise<ReadonlySet<number> | undefined> {
    return this.surface.ask(new Checklist(clean(title), rows.map(clean), legend), stop);
  }

  promptOf(text: string): GivenPrompt {
    return { text, images: this.#images.in(text) };
  }

  submit(text: string): void {
    if (this.#leaving) return;
    this.#queue.push(text);
    if (this.#task && this.sessions.current && parseSlashCommand(text)) void this.#reporting(this.#jumpQueue(text));
    this.#forward();
    this.#next();
  }

  /** Makes `work` the one thing in progress. Esc aborts its signal. */
  start(work: (signal: AbortSignal) => Promise<unknown>): void {
    const controller = new AbortController();
    const done = this.#reporting(Promise.resolve(controller.signal).then(work)).then(() => {
      this.#task = undefined;
      this.#setUp = "";
      this.#output = "";
      this.transcript.settle();
      // What was queued behind work that the user stopped may no longer be what they want.
      if (controller.signal.aborted && this.#queue.length > 0)
        this.surface.restoreDraft(this.#queue.splice(0).join("\n"));
      if (this.#queue.length === 0 && !this.#leaving) this.surface.ringIfAway();
      this.#next();
    });
    this.#task = { controller, startedAt: performance.now(), done };
    this.#animate();
  }

  /** One turn. A prompt that can't be sent goes back to the draft. */
  async send(text: string, signal: AbortSignal): Promise<EntryOf<"stop">> {
    try {
      this.#inbox = this.sessions.active.inbox;
      this.#forward();
      return await this.sessions.active.run(this.promptOf(text), signal);
    } catch (error) {
      this.surface.restoreDraft(text);
      throw error;
    } finally {
      this.#queue.unshift(...(this.#inbox?.splice(0) ?? []).map((unsent) => unsent.text));
      this.#inbox = undefined;
    }
  }

  interrupt(): void {
    this.#task?.controller.abort();
  }

  quit(code = 0): void {
    this.#leave(() => code);
  }

  /** Leaves, and has the error reported once the terminal is restored. */
  fail(error: unknown): void {
    this.#leave(() => Promise.reject(error));
  }

  cycleMode(): void {
    const { current } = this.sessions;
    if (current) setMode(current, MODE_CYCLE[(MODE_CYCLE.indexOf(modeOf(current)) + 1) % MODE_CYCLE.length] ?? "ask");
    this.probe();
  }

  /** Probes the sandbox in a moment: starting it would hold up the first frame. */
  probe(): void {
    setTimeout(() => {
      if (!this.#leaving) void this.#reporting(this.sessions.probe());
    }, PROBE_DELAY_MS);
  }

  unfold(): void {
    const choices = this.transcript.folds.map((fold) => ({ label: fold.label, value: fold }));
    if (choices.length === 0) return;
    void this.surface
      .ask(new Picker("Show in full", choices))
      .then((fold) => this.#show(() => this.transcript.block(fold?.rows(this.surface.width) ?? [])));
  }

  watchSubagents(): boolean {
    const list = (): readonly Subagent[] => this.sessions.current?.subagents.unreported ?? [];
    const [first] = list();
    this.#watching = new AbortController();
    if (first) void this.surface.ask(new SubagentWindow(first, list), this.#watching.signal);
    return first !== undefined;
  }

  unqueue(): string | undefined {
    // A command that may be about to run is not waiting.
    if (this.#jumping > 0) return undefined;
    return this.#queue.pop() ?? this.#inbox?.pop()?.text;
  }

  earlierPrompts(): string[] {
    return earlierPrompts(this.place.env, this.place.root);
  }

  edit(text: string): Promise<string> {
    return editOutside(text, this.place.env, this.sessions.current?.configuration.settings);
  }

  pasteImage(): Promise<string> {
    return this.#images.paste(clipboardPlaceOf(this.sessions.active));
  }

  moveToBackground(): boolean {
    const moves = [...(this.sessions.current?.foreground ?? [])];
    for (const move of moves) move();
    return moves.length > 0;
  }

  async commands(): Promise<ListedCommand[]> {
    return (await slashCommands()).listCommands(this);
  }

  async paths(query: string, signal: AbortSignal): Promise<string[]> {
    const { current } = this.sessions;
    return current ? searchPaths(current.scope, query, signal) : [];
  }

  activity(width: number): string[] {
    const work = this.#task && {
      ms: performance.now() - this.#task.startedAt,
      stopping: this.#task.controller.signal.aborted,
      setUp: this.#setUp,
      phase: this.sessions.current?.judge.isProving ? "Proving the change" : this.transcript.phase,
      movable: Boolean(this.sessions.current?.foreground.size),
    };
    const state = this.sessions.current?.state;
    const todos = state && !state.todosAreOld ? state.todos : [];
    const waiting = [...(this.#inbox ?? []).map(({ text }) => text), ...this.#queue];
    const subagents = this.sessions.current?.subagents.unreported ?? [];
    const theirCalls = subagents.map(({ callId }) => callId);
    const moving = [...this.transcript.live(width, theirCalls), ...tailRows(this.#output, width, 8)];
    return [...moving, ...subagentRows(subagents, width), ...activityRows(work, todos, waiting, width)];
  }

  status(width: number): string[] {
    return [...this.#statusCommand.rows(this.sessions.current, width), ...statusRows(this.sessions, width)];
  }

  /** Runs a queued command now, if it need not wait for the work in progress. */
  async #jumpQueue(text: string): Promise<void> {
    this.#jumping++;
    const { runSlashCommand, runsAnyTime } = await slashCommands();
    const mayJump = await runsAnyTime(this, text).finally(() => this.#jumping--);
    if (!mayJump || !this.#task || !this.#queue.includes(text)) return;
    this.#queue.splice(this.#queue.lastIndexOf(text), 1);
    this.#forward();
    await runSlashCommand(this, text, this.#task.controller.signal);
  }

  #leave(outcome: () => number | Promise<number>): void {
    if (this.#leaving) return;
    this.#leaving = true;
    this.#queue.length = 0;
    this.#inbox?.splice(0);
    this.interrupt();
    // While the screen is still there to say where their work is kept.
    const stopped = Promise.all([this.#task?.done, this.sessions.current?.subagents.stopAll()]);
    this.#end(Promise.race([stopped, sleep(LONGEST_GOODBYE_MS)]).then(outcome));
  }

  #next(): void {
    const text = this.busy || this.#leaving ? undefined : this.#queue.shift();
    if (text === undefined) return this.surface.refresh();
    this.start(async (signal) => {
      if (isMessage(text)) return this.send(text, signal);
      if (text.startsWith("!")) return this.#shell(text.slice(1).trim(), signal);
      return (await slashCommands()).runSlashCommand(this, text, signal);
    });
  }

  async #shell(command: string, signal: AbortSignal): Promise<void> {
    if (!command) return this.say("Put a command after the !, such as: !git status");
    this.transcript.block(promptRows(command, this.surface.width, "!"));
    this.transcript.phase = "Running";
    const output = await this.sessions.active.shell(command, signal, (text) => (this.#output = text));
    this.surface.print(outputRows(output, this.surface.width));
  }

  async #reporting(work: Promise<unknown>): Promise<void> {
    await work.catch((error: unknown) => this.say(messageOf(error), "error"));
    this.surface.refresh();
  }

  /** A fault in showing something never reaches the run that it shows. */
  #show(update: () => void): void {
    try {
      update();
    } catch (error) {
      this.say(`Kerf could not show this: ${messageOf(error)}`, "error");
    }
    this.surface.refresh();
  }

  /** Asks for frames for as long as something changes by itself. An idle terminal has no timer. */
  #animate(): void {
    clearTimeout(this.#tick);
    // A proof never holds up what the user wants next.
    if (this.#inbox?.length || this.#queue.length > this.#jumping) this.sessions.current?.judge.cutProofShort();
    this.surface.refresh();
    const { jobs, subagents } = this.sessions.current ?? {};
    if (this.busy || subagents?.all.length || [...(jobs?.values() ?? [])].some((job) => job.running))
      this.#tick = setTimeout(() => this.#animate(), this.busy ? TICK_MS.busy : TICK_MS.jobs);
  }

  /** A command, and all behind it, waits for the end of the turn. */
  #forward(): void {
    while (this.#inbox && this.#queue[0] !== undefined && isMessage(this.#queue[0]))
      this.#inbox.push(this.promptOf(this.#queue.shift() as string));
  }

  #watch(session: Session): void {
    session.subscribe((entry) => this.#show(() => this.transcript.entry(entry, session)));
    followJobs(session, (id, job) => {
      if (this.#leaving || session !== this.sessions.current) return;
      this.#show(() => this.transcript.block(jobEndRows(id, job, this.surface.width)));
      if (!this.busy) this.surface.ringIfAway();
    });
    const { subagents } = session;
    subagents.follow((entry, subagent) => this.#show(() => noteSubagentEntry(entry, subagent, session, this.surface)));
    subagents.subscribe(({ status }) => {
      if (status === "ended" && !this.busy && !this.#leaving) this.surface.ringIfAway();
    });
  }

  #host(): SessionHost {
    const signal = (): AbortSignal | undefined => this.#task?.controller.signal;
    // A question would wait unseen behind the window on a subagent.
    const inFront = (): ChatView => {
      this.#watching?.abort();
      return this;
    };
    return {
      warn: (message) => this.say(message, "warning"),
      status: (text) => {
        this.#setUp = text;
      },
      get signal() {
        return signal();
      },
      approve: (question, stop) => approve(inFront(), question, stop),
      fillForm: (form, stop) => fillServerForm(inFront(), form, stop),
      askUser: (question, stop) => askUser(inFront(), question, stop),
      reviewPlan: (plan, stop) => reviewPlan(inFront(), plan, stop),
      onDelta: (delta) => this.#show(() => this.transcript.delta(delta)),
      onProgress: (callId, text) => this.transcript.progress(callId, text),
    };
  }
}
