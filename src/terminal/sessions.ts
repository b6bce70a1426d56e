// The session on screen, and what carries over when the user starts or resumes another: model, effort, mode and dollar limit.
import type { Environment } from "../config/environment.ts";
import { setCheck } from "../agent/controls.ts";
import type { SessionHost, SessionOptions } from "../agent/options.ts";
import { Session } from "../agent/session.ts";
import { runOnTheSide } from "../agent/side-session.ts";
import { systemClock } from "../base/clock.ts";
import { DEFAULT_MODE } from "../config/settings/modes.ts";
import { Budget } from "../core/budget.ts";
import type { Effort } from "../core/model.ts";
import type { Profile } from "../profiles/profile.ts";
import { research } from "../profiles/research.ts";
import { UsageError } from "../base/errors.ts";
import { childEnvironment } from "../config/keys.ts";
import type { EntryOf } from "../core/entries.ts";
import { laterName, saveName } from "../store/names.ts";
import { attempt } from "../workspace/paths.ts";
import type { ClipboardPlace } from "./clipboard.ts";

export interface SessionPlace {
  env: Environment;
  /** What the command line asked for. */
  options: SessionOptions;
  root: string;
}

export class Sessions {
  current?: Session;
  /** Undefined until the sandbox has been probed. */
  sandboxed?: boolean;
  /** The current session's. */
  name?: string;
  readonly #env: Environment;
  readonly #host: SessionHost;
  readonly #watch: (session: Session) => void;
  readonly #budget: Budget;
  #options: SessionOptions;

  constructor({ env, options }: SessionPlace, host: SessionHost, watch: (session: Session) => void) {
    this.#env = env;
    this.#budget = new Budget({ usd: options.limits?.usd }, systemClock.now());
    this.#options = { ...options, budget: this.#budget };
    this.#host = host;
    this.#watch = watch;
  }

  /** The session, for what can't be done without one. */
  get active(): Session {
    if (!this.current) throw new UsageError("There is no model yet. Save a key with /login, or name one with /model.");
    return this.current;
  }

  /** Dollars since Kerf started, which is what `--max-budget-usd` limits. */
  get spentUsd(): number {
    return this.#budget.spend.cost_usd;
  }

  get limitUsd(): number | undefined {
    return this.#options.limits?.usd;
  }

  get clipboardPlace(): ClipboardPlace {
    const { configuration, bounds } = this.active;
    return {
      variables: childEnvironment(this.#env, { ...configuration.settings, env: {} }),
      writable: bounds.writable,
    };
  }

  /** Replaces the current session, which stays if the new one can't be opened. */
  async open(changes: SessionOptions = {}): Promise<Session> {
    const former = this.current;
    const mode = former && { mode: former.mode.mode, plan: former.mode.planning };
    const options = { ...this.#options, ...mode, ...changes };
    const session = await Session.open(this.#env, options, this.#host);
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
    const { state, logPath, model, mode, configuration } = former;
    // A mode that came from the settings follows them.
    const chosenMode = mode.mode === (configuration.settings.mode ?? DEFAULT_MODE) ? undefined : mode.mode;
    this.current = undefined;
    await former.close();
    await this.open({
      resume: state.seq < 0 ? undefined : logPath,
      model: model.info.id,
      mode: chosenMode,
      plan: mode.planning,
    });
  }

  async setModel(model: string): Promise<void> {
    await (this.current ? this.current.setModel(model) : this.open({ model }));
    this.#options = { ...this.#options, model: this.active.model.info.id };
  }

  setEffort(effort: Effort | undefined): void {
    this.active.setEffort(effort);
    this.#options = { ...this.#options, effort: effort ?? null };
  }

  setCheck(command: string): void {
    setCheck(this.active, this.#options, command);
    this.#options = { ...this.#options, check: this.active.check?.command ?? "" };
  }

  /** A session that never has a first entry leaves no file. */
  rename(name: string): void {
    const session = this.active;
    if (session.state.seq >= 0) saveName(session.logPath, name);
    else session.subscribe(({ event }) => event === "session" && attempt(() => saveName(session.logPath, name)));
    this.name = name;
  }

  async aside(question: string, signal: AbortSignal): Promise<EntryOf<"stop">> {
    const { askAside } = await import("../agent/aside.ts");
    return askAside(this.active, question, this.#budget, signal);
  }

  /** Probes the sandbox once a mode has a use for it. */
  async probe(): Promise<void> {
    this.sandboxed = (await this.current?.checkSandbox()) ?? this.sandboxed;
  }

  /** Answers a question in a research session of its own, as `kerf ask` does. */
  research(question: string, signal: AbortSignal): Promise<void> {
    return this.#onTheSide(research, question, signal);
  }

  /** As `kerf review` does. */
  async review(base: string | undefined, signal: AbortSignal): Promise<void> {
    const { prepareReview } = await import("../agent/review.ts");
    const { profile, prompt } = await prepareReview(this.active.configuration, base, signal);
    return this.#onTheSide(profile, prompt.text, signal);
  }

  async #onTheSide(profile: Profile, text: string, signal: AbortSignal): Promise<void> {
    const main = { session: this.active, options: this.#options, host: this.#host, watch: this.#watch };
    await runOnTheSide(main, profile, { text }, signal);
  }

  async close(): Promise<void> {
    await this.current?.close();
  }
}
