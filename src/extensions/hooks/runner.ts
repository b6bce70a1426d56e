import type { Readable } from "node:stream";
import type { Ending, Mode } from "../../core/entries.ts";
import type { ExtensionContext } from "../../core/extension.ts";
import type { Journal } from "../../core/log.ts";
import { tell } from "../../core/notes.ts";
import { duration, mapStrings, messageOf, oneLine, plain } from "../../base/text.ts";
import { commandLine } from "../../config/settings/grants.ts";
import { withPlaces } from "../../config/source.ts";
import type { Fork } from "../../fork/fork.ts";
import type { OpenLog } from "../../store/open-session.ts";
import { systemProgram } from "../../workspace/paths.ts";
import { within } from "../../shell/command.ts";
import { strictest } from "../../core/tool.ts";
import type { Workspace } from "../../tools/workspace.ts";
import { type ChildProgram, sourceProgram } from "../program.ts";
import type { Hook, HookEvent } from "./config.ts";
import { type HookAnswer, readAnswer } from "./outcome.ts";

/** What the hooks of one event say together. */
type JointAnswer = Pick<HookAnswer, "block" | "updatedInput" | "context" | "permission">;

/** These look at the work or change it, as a formatter does, so a subagent's run in its fork. */
const OF_THE_WORK = new Set<HookEvent>(["PostToolUse", "PostToolUseFailure", "SubagentStop"]);
/** All that these change is the turn's work. */
const FORMATTERS = new Set<HookEvent>(["PostToolUse", "PostToolUseFailure", "Stop"]);
const MOST_OUTPUT = 4_000_000;
const SLOW_MS = 1000;
const PARTING_MS = 2000;
const CLAUDE_MODES: Record<Mode, string> = {
  "read-only": "plan",
  ask: "default",
  "workspace-write": "acceptEdits",
  "danger-full-access": "bypassPermissions",
};

function collect(stream: Readable): () => string {
  let text = "";
  stream.setEncoding("utf8").on("data", (chunk: string) => (text += text.length < MOST_OUTPUT ? chunk : ""));
  return () => text;
}

/** What hooks know of their session, and how they reach its user. */
export interface HookSession extends Pick<OpenLog, "id" | "path" | "log"> {
  /** There is someone to ask. */
  attended: boolean;
  dontAsk?: boolean;
  warn(message: string): void;
  status?(text: string): void;
  /** The fork of each subagent that has one, by its log. */
  forkOf: WeakMap<Journal, Fork>;
}

type Fields = Record<string, unknown>;

/** What one run of a hook came to, with what the user is to be told of it. */
interface HookOutcome {
  answer: HookAnswer;
  notices: { kind: "hook" | "hook_warning"; text: string }[];
}

const keyOf = ({ source, command, args }: Hook): string =>
  JSON.stringify([source.folder, source.plugin?.root, command, args]);

/** Runs a session's hooks, and logs each run. */
export class HookRunner {
  /** Set by a hook that answers `continue: false`. It holds until the next prompt. */
  halted?: Ending;
  readonly workspace: Workspace;
  readonly session: HookSession;
  readonly #hooks: readonly Hook[];
  readonly #spent = new Set<Hook>();
  readonly #lingering: ChildProgram[] = [];
  readonly #inBackground = new Set<Promise<unknown>>();
  readonly #undelivered: (HookOutcome & { event: HookEvent })[] = [];
  readonly #closing = new AbortController();

  constructor(hooks: readonly Hook[], workspace: Workspace, session: HookSession) {
    this.#hooks = hooks;
    this.workspace = workspace;
    this.session = session;
  }

  /** With no `subjects`, the event has no matchers. */
  matching(event: HookEvent, subjects?: readonly string[]): Hook[] {
    return this.#hooks.filter((hook) => hook.event === event && (subjects?.some(hook.matches) ?? true));
  }

  /** Runs hooks inside undo's snapshots. What they change would otherwise pass for the user's save, and be lost. */
  async fire(
    hooks: readonly Hook[],
    fields: Fields,
    context: ExtensionContext,
    isOfRead = false,
  ): Promise<JointAnswer> {
    const { recorder, shell, bounds } = this.workspace;
    const { log, signal } = context;
    const run = (): Promise<JointAnswer> => this.#runTogether(hooks, fields, context);
    const jobsRun = (): boolean => shell.hasRunningJobs;
    const event = hooks.find((hook) => !hook.inBackground && !this.#spent.has(hook))?.event;
    if (!event || bounds.confined || (OF_THE_WORK.has(event) && this.session.forkOf.has(log))) return run();
    if (FORMATTERS.has(event) && !isOfRead) return (await recorder.aroundCommand(signal, jobsRun, run)).value;
    return recorder.aroundSideWork(event === "SessionStart" ? "setup" : "bystander", signal, jobsRun, run);
  }

  /** Runs hooks side by side, and waits for those that are not to run in the background. */
  async #runTogether(hooks: readonly Hook[], fields: Fields, { log, signal }: ExtensionContext): Promise<JointAnswer> {
    const due = signal.aborted ? [] : this.#take(hooks);
    for (const hook of due.filter(({ inBackground }) => inBackground)) this.#startInBackground(hook, fields, log);
    const awaited = due.filter(({ inBackground }) => !inBackground);
    const outcomes = await this.#announced(
      awaited,
      Promise.all(awaited.map((hook) => this.#run(hook, fields, log, signal))),
    );
    for (const notice of outcomes.flatMap(({ notices }) => notices)) log.append({ event: "notice", ...notice });
    const answers = outcomes.map(({ answer }) => answer);
    const joined = (key: "block" | "halt" | "context"): string | undefined =>
      answers.flatMap((answer) => answer[key] ?? []).join("\n") || undefined;
    const halt = joined("halt");
    if (halt) this.halted ??= { reason: "refused", detail: `A ${hooks[0]?.event} hook stopped the run: ${halt}` };
    return {
      block: joined("block"),
      context: joined("context"),
      permission: strictest(answers.map(({ permission }) => permission)),
      updatedInput: answers.findLast(({ updatedInput }) => updatedInput)?.updatedInput,
    };
  }

  /** For an event that may come between runs, where the log is closed. Only a failure is told. */
  async fireAside(hooks: readonly Hook[], fields: Fields): Promise<void> {
    const runs = this.#take(hooks).map((hook) => this.#run(hook, fields, this.session.log, this.#closing.signal));
    const all = this.#tracked(Promise.all(runs));
    for (const { notices } of await all)
      for (const { kind, text } of notices) if (kind === "hook_warning") this.session.warn(text);
  }

  /** Logs what the background hooks that have ended since had to say. */
  deliver(): void {
    const { log } = this.session;
    for (const { event, answer, notices } of this.#undelivered.splice(0)) {
      for (const notice of notices) log.append({ event: "notice", ...notice });
      const words = [answer.block, answer.context].filter(Boolean).join("\n");
      if (words) tell(log, { kind: "hook", text: `A ${event} hook that ran in the background says:\n${words}` });
    }
  }

  /** Gives background hooks a moment, then ends them and whatever hooks left running. */
  async close(): Promise<void> {
    await within(PARTING_MS, Promise.all(this.#inBackground));
    this.#closing.abort();
    await Promise.all(this.#inBackground);
    await Promise.all(this.#lingering.splice(0).map((program) => program.stop()));
  }

  /** A command that is listed twice for one folder runs once, and is waited for if either listing says so. */
  #take(hooks: readonly Hook[]): Hook[] {
    const fresh = hooks.filter((hook) => !this.#spent.has(hook));
    for (const hook of fresh) if (hook.once) this.#spent.add(hook);
    const distinct = new Map<string, Hook>();
    for (const hook of fresh) if (distinct.get(keyOf(hook))?.inBackground !== false) distinct.set(keyOf(hook), hook);
    return [...distinct.values()];
  }

  #tracked<Value>(work: Promise<Value>): Promise<Value> {
    this.#inBackground.add(work);
    return work.finally(() => this.#inBackground.delete(work));
  }

  #startInBackground(hook: Hook, fields: Fields, log: Journal): void {
    const run = this.#tracked(this.#run(hook, fields, log, this.#closing.signal));
    void run.then((outcome) => this.#undelivered.push({ ...outcome, event: hook.event }));
  }

  /** Says that hooks are running, once they take long enough for the user to wonder. */
  async #announced<Value>([hook]: readonly Hook[], work: Promise<Value>): Promise<Value> {
    const { status } = this.session;
    if (!hook || !status || (await within(SLOW_MS, work))) return work;
    status(oneLine(plain(hook.statusMessage ?? `Running a ${hook.event} hook: ${commandLine(hook)}`), 120));
    return work.finally(() => status(""));
  }

  #start({ command, args, source }: Hook, fork?: Fork): ChildProgram {
    const { env, bounds } = this.workspace;
    const words = args
      ? [command, ...args].map((word) => withPlaces(word, source))
      : [systemProgram("bash", env.PATH, bounds.writable), "-c", command];
    const [program = "", ...rest] = [...(fork?.shell.enter(source.folder) ?? []), ...words];
    return sourceProgram(program, rest, source, env);
  }

  /** Never rejects. */
  async #run(hook: Hook, fields: Fields, log: Journal, signal: AbortSignal): Promise<HookOutcome> {
    const { event, seconds } = hook;
    const { state } = log;
    const fork = OF_THE_WORK.has(event) ? this.session.forkOf.get(log) : undefined;
    const label = `${event} hook \`${oneLine(commandLine(hook), 80)}\``;
    const failed = (cause: string, words = ""): HookOutcome => ({
      answer: { messages: [] },
      notices: [{ kind: "hook_warning", text: `${label} failed (${cause}), so it decides nothing. ${words}`.trim() }],
    });
    const startedAt = performance.now();
    let program: ChildProgram;
    try {
      program = this.#start(hook, fork);
    } catch (error) {
      return failed(messageOf(error));
    }
    const stdout = collect(program.child.stdout);
    const stderr = collect(program.child.stderr);
    const input = {
      session_id: this.session.id,
      transcript_path: this.session.path,
      cwd: this.workspace.scope.root,
      permission_mode: state.planning ? "plan" : CLAUDE_MODES[state.mode],
      hook_event_name: event,
      ...fields,
    };
    program.child.stdin.end(`${JSON.stringify(fork ? mapStrings(input, (text) => fork.pathInside(text)) : input)}\n`);

    const finished = await within(seconds * 1000, program.ended, signal);
    if (!finished) await program.stop();
    else if (program.lingers) this.#lingering.push(program);
    else program.forget();
    if (stdout() || stderr()) await this.workspace.scope.finder.refresh("near");

    const late = signal.aborted ? "it was stopped with the run" : `it timed out after ${seconds} s`;
    const code = finished ? await program.ended : late;
    if (code !== 0 && code !== 2)
      return failed(typeof code === "number" ? `exit ${code}` : code, oneLine(stderr(), 400));
    const answer = readAnswer(event, code, stdout(), stderr());
    const ruling = answer.block ? `, ${hook.inBackground ? "says" : "blocks"}: ${oneLine(answer.block, 400)}` : "";
    return {
      answer,
      notices: [
        { kind: "hook", text: `${label}: exit ${code} in ${duration(performance.now() - startedAt)}${ruling}` },
        ...answer.messages.map((message) => ({ kind: "hook_warning" as const, text: `${label}: ${message}` })),
      ],
    };
  }
}
