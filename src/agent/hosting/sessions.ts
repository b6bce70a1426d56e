// The session that the user is in, and what carries over to the next and to one on the side.
import type { Environment } from "../../config/environment.ts";
import type { SessionHost, SessionOptions } from "../options.ts";
import { Session } from "../session.ts";
import { systemClock } from "../../base/clock.ts";
import { DEFAULT_MODE } from "../../config/settings/modes.ts";
import { Budget } from "../../core/budget.ts";
import type { Effort } from "../../core/model.ts";
import type { Profile } from "../../profiles/profile.ts";
import { UsageError } from "../../base/errors.ts";
import type { EntryOf } from "../../core/entries.ts";
import { laterName, saveName } from "../../store/names.ts";
import { attempt } from "../../workspace/paths.ts";
import type { GivenPrompt } from "../prompt/prompts.ts";
import type { BoundsOptions } from "../../config/bounds.ts";
import type { Rules } from "../../permissions/rules.ts";

export class Sessions {
  current?: Session;
  /** Undefined until the sandbox has been probed. */
  sandboxed?: boolean;
  /** The current session's. */
  name?: string;
  readonly env: Environment;
  /** What all of these sessions spend, which is what `--max-budget-usd` limits. */
  readonly budget: Budget;
  readonly #host: SessionHost;
  readonly #watch: (session: Session) => void;
  #options: SessionOptions;

  /** `watch` shows the entries of each session that is opened. */
  constructor(env: Environment, options: SessionOptions, host: SessionHost, watch: (session: Session) => void) {
    this.env = env;
    this.budget = options.budget ?? new Budget({ usd: options.limits?.usd }, systemClock.now());
    this.#options = { ...options, budget: this.budget };
    this.#host = host;
    this.#watch = watch;
  }

  /** The session, for what can't be done without one. */
  get active(): Session {
    if (!this.current) throw new UsageError("There is no model yet. Save a key with /login, or name one with /model.");
    return this.current;
  }

  /** Replaces the current session, which stays if the new one can't be opened. */
  async open(changes: SessionOptions = {}): Promise<Session> {
    const former = this.current;
    const mode = former && { mode: former.mode.mode, plan: former.mode.planning };
    const options = { ...this.#options, ...mode, ...changes };
    const session = await Session.open(this.env, options, this.#host);
    this.#options = {
      ...options,
      resume: undefined,
      fork: undefined,
      rewind: undefined,
      name: undefined,
      id: undefined,
      trace: undefined,
    };
    this.current = session;
    this.name = laterName(session.logPath) ?? session.state.session?.name ?? options.name;
    this.#watch(session);
    await former?.close();
    return session;
  }

  /** Opens the current session again, so that it reads its settings anew. A log has one writer, so it closes first. */
  async reopen(): Promise<void> {
    const former = this.active;
    const { state, logPath, modelName, mode, configuration } = former;
    // A mode that came from the settings follows them.
    const chosenMode = mode.mode === (configuration.settings.mode ?? DEFAULT_MODE) ? undefined : mode.mode;
    this.current = undefined;
    await former.close();
    await this.open({
      resume: state.seq < 0 ? undefined : logPath,
      model: modelName,
      mode: chosenMode,
      plan: mode.planning,
    });
  }

  async setModel(model: string): Promise<void> {
    await (this.current ? this.current.setModel(model) : this.open({ model }));
    this.#options = { ...this.#options, model: this.active.modelName };
  }

  setEffort(effort: Effort | undefined): void {
    this.active.setEffort(effort);
    this.#options = { ...this.#options, effort: effort ?? null };
  }

  /** `off` ends the checking. */
  setCheck(command: string): void {
    const session = this.active;
    const { attempts, strict = session.judge.next?.strict } = this.#options;
    if (command === "off" && attempts) throw new UsageError("--attempts needs a check to judge each attempt by.");
    session.judge.setCheck(command === "off" ? undefined : { command, strict });
    this.#options = { ...this.#options, check: session.judge.next?.command ?? "" };
  }

  /** `folder` is a real path. */
  addFolder(folder: string): void {
    this.#setBounds({ addDirs: [...(this.#options.addDirs ?? []), folder] });
  }

  /** Throws a UsageError for text that is no rule, or a rule that the organisation forbids. */
  addRule(kind: keyof Rules, text: string): void {
    this.#setBounds({ [kind]: [...(this.#options[kind] ?? []), text] });
  }

  /** Takes back a rule of a flag, a command or an answer. One of a settings file stays. */
  removeRule(text: string): void {
    const { rules } = this.active.bounds;
    const without = (texts?: string[]): string[] | undefined => texts?.filter((other) => other !== text);
    const { allow, ask, deny } = this.#options;
    rules.allow = rules.allow.filter((rule) => rule.text !== text);
    this.#setBounds({ allow: without(allow), ask: without(ask), deny: without(deny) });
  }

  /** A session that never has a first entry leaves no file. */
  rename(name: string): void {
    const session = this.active;
    if (session.state.seq >= 0) saveName(session.logPath, name);
    else session.subscribe(({ event }) => event === "session" && attempt(() => saveName(session.logPath, name)));
    this.name = name;
  }

  /** Probes the sandbox once a mode has a use for it. */
  async probe(): Promise<void> {
    this.sandboxed = (await this.current?.checkSandbox()) ?? this.sandboxed;
  }

  /** One run in a session of its own. It has this one's model and limits, and is under the same settings, rules and hooks. */
  async runOnTheSide(profile: Profile, prompt: GivenPrompt, signal: AbortSignal): Promise<EntryOf<"stop">> {
    const { root, trust, settings, pluginDirs, ask, deny, dontAsk, contextWindow, limits, budget } = this.#options;
    const inherited = { root, trust, settings, pluginDirs, ask, deny, dontAsk, contextWindow, limits, budget };
    const side = await Session.open(this.env, { ...inherited, profile, model: this.active.modelName }, this.#host);
    try {
      this.#watch(side);
      return await side.run(prompt, signal);
    } finally {
      await side.close();
    }
  }

  async close(): Promise<void> {
    await this.current?.close();
  }

  #setBounds(changes: BoundsOptions): void {
    const options = { ...this.#options, ...changes };
    this.active.setBounds(options);
    this.#options = options;
  }
}
