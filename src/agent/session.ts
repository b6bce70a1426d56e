import { systemClock } from "../base/clock.ts";
import { UsageError } from "../base/errors.ts";
import { type BoundsOptions, computeBounds, type Configuration, updateBounds } from "../config/bounds.ts";
import type { Environment } from "../config/environment.ts";
import { providerKeys } from "../config/keys.ts";
import { checkMode, loadConfiguration, settled } from "../config/configuration.ts";
import { startingNotices } from "../config/notices.ts";
import { Budget } from "../core/budget.ts";
import type { Entry, EntryOf, Mode, Spend } from "../core/entries.ts";
import type { CustomCommand, Extension } from "../core/extension.ts";
import type { CallBlock } from "../core/messages.ts";
import type { Effort, Model } from "../core/model.ts";
import { type Note, tell } from "../core/notes.ts";
import { type CallLabel, labelCall } from "../core/render.ts";
import type { Job } from "../core/run-agent.ts";
import type { Agent, Host } from "../core/run.ts";
import type { Secrets } from "../core/secrets.ts";
import type { State } from "../core/state.ts";
import type { Tool } from "../core/tool.ts";
import type { Servers } from "../extensions/mcp/servers.ts";
import { type ChosenModel, modelName } from "../models/choose.ts";
import type { Bounds } from "../permissions/decide.ts";
import { coding } from "../profiles/coding.ts";
import type { Profile, ProfileContext } from "../profiles/profile.ts";
import { makeHeader, type OpenLog } from "../store/open-session.ts";
import type { Scope } from "../tools/scope.ts";
import { Judge } from "../verdict/judge.ts";
import type { Command } from "../shell/command.ts";
import { rememberingApprovals } from "./approvals.ts";
import { assembleAgent } from "./assemble.ts";
import { chooseCheck } from "./terms/check.ts";
import { loadExtensions } from "./load-extensions.ts";
import { openLog } from "./open-log.ts";
import { type OpenWorkspace, openWorkspace } from "./open-workspace.ts";
import type { SessionHost, SessionOptions } from "./options.ts";
import { checkPrompt, listCommands, findCommand, type GivenPrompt } from "./prompt/prompts.ts";
import type { RewoundLog } from "./rewind.ts";
import { runTurn } from "./run-turn.ts";
import { type ModeState, SandboxStatus } from "./sandbox-status.ts";
import { Ladder } from "./terms/ladder.ts";
import { startingMode, needsNoPlanTool } from "./terms/script.ts";
import { checkAttempts, steered } from "../strategies/choose.ts";
import type { ParentSession } from "./parent-session.ts";
import { effortNotice, withCurrentPrice } from "./terms/run-settings.ts";
import { Subagents } from "./subagents/subagents.ts";
import { undoStoreOf } from "./turns.ts";
import { runUsersCommand } from "./users-command.ts";
import { Warnings } from "./warnings.ts";

/** One conversation in one workspace: the log, the model and the tools, wired to the loop. One run at a time. */
export class Session {
  readonly id: string;
  readonly logPath: string;
  readonly configuration: Configuration;
  readonly profile: Profile;
  /** Prompts that wait for the running turn's next step. Those that it did not take are still here afterwards. */
  readonly inbox: GivenPrompt[] = [];
  /** A host lists, follows and stops them here. */
  readonly subagents: Subagents;
  /** Holds each turn to its check. */
  readonly judge: Judge;
  /** The prompt that the session was rewound to just before, for a host to offer again. */
  readonly rewoundPrompt?: string;
  readonly #sessionHost: SessionHost;
  readonly #host: Host;
  readonly #opened: OpenLog;
  readonly #workspace: OpenWorkspace;
  readonly #warnings: Warnings;
  readonly #sandbox: SandboxStatus;
  /** The parent of each run's budget, so that a dollar limit holds across prompts. */
  readonly #budget: Budget;
  readonly #ladder = new Ladder();
  #options: SessionOptions;
  #extensions: Extension[] = [];
  #tools?: Tool[];
  #mode: ModeState;
  #running = false;

  /** Throws a UsageError for wrong options, settings or session. Nothing is logged until the first run. */
  static async open(env: Environment, options: SessionOptions, host: SessionHost): Promise<Session> {
    const { profile = coding, model } = options;
    const warn = (message: string): void => host.warn(message);
    const configuration = await loadConfiguration(env, options);
    const { project } = configuration;
    const bounds = computeBounds(configuration, options, profile.confined);
    startingNotices(configuration).forEach(warn);
    const opened = openLog(env, project.root, profile.name, options, warn);
    try {
      const session = new Session(configuration, { ...settled(options, configuration), profile }, host, bounds, opened);
      const { terms } = opened.log.state;
      const resumed = opened.rewind?.model ?? terms?.models?.join(",") ?? terms?.model.id;
      await session.setModel(typeof model === "object" ? model : modelName(configuration, model, resumed));
      await session.#loadExtensions().catch(async (error: unknown) => {
        await session.#ladder.close();
        throw error;
      });
      await opened.rewind?.finish(undoStoreOf(env, project)).catch(async (error: unknown) => {
        await session.close();
        throw error;
      });
      return session;
    } catch (error) {
      opened.close();
      throw error;
    }
  }

  private constructor(
    configuration: Configuration,
    options: SessionOptions & { profile: Profile },
    host: SessionHost,
    bounds: Bounds,
    opened: RewoundLog,
  ) {
    this.id = opened.id;
    this.logPath = opened.path;
    this.configuration = configuration;
    this.profile = options.profile;
    this.rewoundPrompt = opened.rewind?.prompt;
    this.#options = options;
    this.#sessionHost = host;
    this.#opened = opened;
    this.#warnings = new Warnings((message) => host.warn(message));
    const { warn: notify } = this.#warnings;
    this.#workspace = openWorkspace(configuration, bounds, opened, this.#warnings);
    this.subagents = new Subagents(opened.log, this.inbox, { ...configuration.settings, isLast: options.once });
    this.judge = new Judge(this.#workspace, opened.log, options);
    if (this.profile.extensible) this.judge.next = chooseCheck(options, configuration.settings, opened.log.state);
    checkAttempts({ ...options, check: this.judge.next?.command });
    const currentMode = (): ModeState => this.#mode;
    this.#sandbox = new SandboxStatus(this.#workspace, this.profile, currentMode, (warning) => {
      notify(warning);
      this.#tellMode();
    });
    this.#budget = options.budget ?? new Budget({ usd: options.limits?.usd }, systemClock.now());
    this.#mode = this.profile.fixedMode ?? startingMode(options, configuration.settings);
    const approve = options.dontAsk ? undefined : host.approve?.bind(host);
    this.#host = {
      clock: systemClock,
      approve: approve && rememberingApprovals(approve, configuration, bounds, notify),
      onDelta: host.onDelta?.bind(host),
      onProgress: host.onProgress?.bind(host),
    };
  }

  /** The fold of the log so far. */
  get state(): Readonly<State> {
    return this.#opened.log.state;
  }

  get model(): Model {
    return this.#ladder.current.model;
  }

  /** As `--model` takes it. */
  get modelName(): string {
    return this.#ladder.name;
  }

  get effort(): Effort | undefined {
    return this.#ladder.current.effort;
  }

  get mode(): Readonly<ModeState> {
    return this.#mode;
  }

  get bounds(): Readonly<Bounds> {
    return this.#workspace.bounds;
  }

  /** What may be listed and read, for a host's own searches. */
  get scope(): Scope {
    return this.#workspace.scope;
  }

  get servers(): Servers | undefined {
    return this.#extensions.find((extension): extension is Servers => "connections" in extension);
  }

  get jobs(): ReadonlyMap<string, Command> {
    return this.#workspace.shell.jobs;
  }

  /** For each command that a turn or the user waits for, the function that makes a job of it. */
  get foreground(): ReadonlySet<() => void> {
    return this.#workspace.shell.foreground;
  }

  /** What the log masks. It grows as more are learnt. */
  get secrets(): Secrets {
    return this.#opened.log.secrets;
  }

  /** Hears each entry of this session's log. Returns the function that ends the subscription. */
  subscribe(listener: (entry: Entry) => void): () => void {
    return this.#opened.log.subscribe(listener);
  }

  label(call: Pick<CallBlock, "name" | "input">): CallLabel {
    this.#tools ??= this.#assemble(this.profile).tools;
    return labelCall(this.#tools, call);
  }

  /** Takes effect at the next run. Throws a UsageError, and keeps the old model, if the new one can't be used. */
  async setModel(wanted: string | Model): Promise<void> {
    const { env, settings } = this.configuration;
    const host = this.#sessionHost;
    const choice = {
      env,
      settings,
      window: this.#options.contextWindow,
      warn: this.#warnings.warn,
      status: host.status?.bind(host),
      signal: host.signal,
      onKey: (key: string) => this.#opened.log.conceal([key]),
    };
    this.#opened.log.secrets.add(providerKeys(env, settings));
    await this.#ladder.replace(wanted, choice, this.profile, this.#options);
  }

  /** Takes effect at the next run. Undefined is the model's own, whatever settings say. */
  setEffort(effort: Effort | undefined): void {
    this.#options = { ...this.#options, effort: effort ?? null };
    this.#ladder.change((terms) => ({ ...terms, effort }));
    const notice = effortNotice(this.#ladder.current, effort);
    if (notice) this.#warnings.warn(notice);
  }

  /** Takes effect at once, also during a run. */
  setMode(mode: Mode, planning: boolean): void {
    checkMode(this.configuration, mode);
    this.#mode = this.profile.fixedMode ?? { mode, planning };
    this.#tellMode();
  }

  /** Holds from the next call on. Add folders only between turns: undo then takes a new look at the tree. */
  setBounds(options: BoundsOptions): void {
    const { bounds, recorder, shell } = this.#workspace;
    const former = [...bounds.writable];
    updateBounds(bounds, this.configuration, options);
    if (bounds.writable.length === former.length) return;
    recorder.close();
    shell.git.admit(former);
  }

  /** Runs the user's own command between turns, outside the sandbox and undo, and shows it to the model. Resolves to its output. */
  async shell(command: string, signal: AbortSignal, progress?: (text: string) => void): Promise<string> {
    const output = await runUsersCommand(this.#workspace, command, signal, progress);
    this.tell({ kind: "shell", text: `The user ran \`${command}\`:\n${output}` });
    return output;
  }

  /** The model reads it at its next step. */
  tell(note: Note): void {
    if (this.state.seq < 0) this.#opened.log.append(this.#header());
    tell(this.#opened.log, note);
  }

  /** Adds what a question on the side cost to this session's bill. */
  charge(model: string, { calls, cost_usd, estimated, usage }: Spend): void {
    this.#opened.log.append({ event: "aside", model, calls, cost_usd, estimated, usage });
  }

  /** The user's own slash commands. `run` expands a prompt that starts with one. A server that has `wanted` is waited for. */
  commands(wanted?: string): Promise<CustomCommand[]> {
    return listCommands(this.#extensions, wanted);
  }

  /** Whether there is a sandbox. It is probed once, with a warning if there is none, and not while nothing needs one. */
  async checkSandbox(): Promise<boolean | undefined> {
    return this.#sandbox.check();
  }

  /** One turn. It always ends in a `stop` entry: failures are reasons, not exceptions. */
  async run(prompt: GivenPrompt, signal: AbortSignal, startedAt = systemClock.now()): Promise<EntryOf<"stop">> {
    checkPrompt(prompt);
    await findCommand(this.#extensions, prompt.text).catch((error: unknown) => {
      this.#warnings.flush(); // One of them may say why the command is missing.
      throw error;
    });
    return this.#run(this.subagents.overhear(prompt), signal, startedAt);
  }

  /** Replaces the conversation with the model's summary now. */
  compact(signal: AbortSignal, focus?: string): Promise<EntryOf<"stop">> {
    return this.#run({ kind: "summary", focus }, signal, systemClock.now());
  }

  /** Ends subagents, jobs, servers, the sandbox and the model, and frees the log. */
  async close(): Promise<void> {
    await this.subagents.stopAll();
    const parts = [...this.#extensions, this.#workspace, this.#ladder];
    await Promise.all(parts.map(async (part) => part.close?.())).finally(() => this.#opened.close());
  }

  #header(): ReturnType<typeof makeHeader> {
    return makeHeader(this.id, this.bounds.root, { name: this.#options.name });
  }

  #tellMode(): void {
    if (this.#running && this.state.seq >= 0) tell(this.#opened.log, this.#sandbox.note());
  }

  #asParent(): ParentSession {
    return {
      configuration: this.configuration,
      opened: this.#opened,
      workspace: this.#workspace,
      warnings: this.#warnings,
      subagents: this.subagents,
      judge: this.judge,
      assemble: (kind, mayUse, model, workspace) => this.#assemble(kind, { workspace }, mayUse, model),
      hasSandbox: () => this.#sandbox.works,
      terms: () => ({
        model: this.model,
        effort: this.effort,
        compaction: this.configuration.settings.compaction,
        extensions: this.#extensions,
        host: this.#host,
      }),
    };
  }

  async #loadExtensions(): Promise<void> {
    const loaded = await loadExtensions({
      ...this.#asParent(),
      profile: this.profile,
      options: this.#options,
      status: this.#sessionHost.status?.bind(this.#sessionHost),
      fillForm: this.#options.dontAsk ? undefined : this.#sessionHost.fillForm?.bind(this.#sessionHost),
    });
    this.#extensions = [...loaded, this.judge];
  }

  #assemble(
    profile: Profile,
    asked: Partial<Pick<ProfileContext, "plan" | "judge" | "workspace">> = {},
    mayUse?: (tool: Tool) => boolean,
    { model, traits }: ChosenModel = this.#ladder.current,
  ): Agent {
    const host = this.#sessionHost;
    const { workspace = this.#workspace } = asked;
    const approve = (mode = this.#mode.mode): void => this.setMode(mode, false);
    const planReview = { ask: host.reviewPlan?.bind(host), approve };
    const { proxy } = this.configuration.env;
    const { searcher } = this.#ladder.current;
    const hidesPlans = needsNoPlanTool(this.#options, this.#mode, this.state);
    const context: ProfileContext = { ...asked, workspace, traits, searcher, proxy, planReview, hidesPlans };
    const [options, extensions] = [this.#options, this.#extensions];
    const askUser = options.dontAsk ? undefined : host.askUser?.bind(host);
    return assembleAgent({ profile, context, extensions, window: model.info.window, mayUse, options, askUser });
  }

  /** The agent for a turn, with whatever steers it. */
  async #makeAgent(): Promise<Agent> {
    const assemble = (rung: number): Agent => {
      this.#ladder.at = rung;
      const own = this.#assemble(this.profile, { plan: this.#options.plan, judge: this.judge });
      this.#tools = own.tools;
      return this.subagents.readingReports(own);
    };
    const agent = await steered(assemble(0), {
      ladder: this.#ladder.rungs.map((terms, rung) => ({ ...terms, makeAgent: () => assemble(rung) })),
      profile: this.profile,
      judge: this.judge,
      options: this.#options,
      traits: this.#ladder.current.traits,
      planning: this.#mode.planning,
      startRivals: async (...given) =>
        new (await import("./subagents/side-by-side.ts")).SideBySide(this.#asParent(), ...given),
    });
    this.#tools = agent.tools;
    return agent;
  }

  async #run(job: Job, signal: AbortSignal, startedAt: number): Promise<EntryOf<"stop">> {
    if (this.#running) throw new UsageError("This session is already running a turn.");
    this.#ladder.change(withCurrentPrice);
    const { limits } = this.#ladder.current;
    const usd = this.#budget.limits.usd === undefined ? limits.usd : Math.max(0, this.#budget.usdLeft);
    this.#running = true;
    try {
      return await runTurn({
        ...this.#asParent(),
        header: this.#header(),
        job,
        ladder: this.#ladder,
        budget: new Budget({ ...limits, usd }, startedAt, this.#budget),
        signal,
        sandbox: this.#sandbox,
        isLast: this.#options.once,
        makeAgent: () => this.#makeAgent(),
      });
    } finally {
      this.#running = false;
      this.#ladder.at = 0;
    }
  }
}
