// Whether a session has a sandbox, and what follows for the model and for the run's outcome where it has none.
import { setImmediate } from "node:timers/promises";
import type { Environment } from "../config/environment.ts";
import type { Ending, Mode } from "../core/entries.ts";
import type { Extension } from "../core/extension.ts";
import type { Log } from "../core/log.ts";
import { callsOf } from "../core/messages.ts";
import type { Note } from "../core/notes.ts";
import type { Run } from "../core/run.ts";
import type { Effect } from "../core/tool.ts";
import type { Profile } from "../profiles/profile.ts";
import { chooseAccess } from "../tools/run-command.ts";
import type { Workspace } from "../tools/workspace.ts";
import { isSandboxInDoubt } from "../shell/sandbox-program.ts";
import { modeNote } from "./notes.ts";

export interface ModeState {
  mode: Mode;
  planning: boolean;
}

/** By then a request is on its way, and the model is taking its time. */
export const THINKING_MS = 50;

const NOTHING_RAN =
  "Every command was refused, since there is no sandbox and nobody to ask. `kerf doctor` says how to get one; --allow or --permission-mode danger-full-access runs commands without.";

export class SandboxStatus {
  /** Undefined until the sandbox has been probed. */
  works?: boolean;
  readonly #workspace: Workspace;
  readonly #profile: Profile;
  readonly #currentMode: () => ModeState;
  readonly #onMissing: (warning: string) => void;
  #probe?: Promise<boolean>;

  constructor(
    workspace: Workspace,
    profile: Profile,
    currentMode: () => ModeState,
    onMissing: (warning: string) => void,
  ) {
    this.#workspace = workspace;
    this.#profile = profile;
    this.#currentMode = currentMode;
    this.#onMissing = onMissing;
  }

  /** Probes once, and not while the mode has no use for a sandbox. */
  async check(): Promise<boolean | undefined> {
    const state = this.#currentMode();
    if (this.#profile.confined || (state.mode === "danger-full-access" && !state.planning)) return undefined;
    this.#probe ??= chooseAccess(this.#workspace, state).then(async () => {
      const problem = await this.#workspace.shell.sandboxProblem();
      this.works = problem === undefined;
      if (problem)
        this.#onMissing(
          `There is no sandbox, so each command asks first, and read-only mode refuses it. A check that you name runs the model's code as you, unasked, and Kerf starts no tests of its own. ${problem}`,
        );
      return this.works;
    });
    return this.#probe;
  }

  /**
   * Gets the sandbox and undo ready while the model thinks, or at its first call if that comes sooner. Returns the
   * function that ends this with the run, and waits for a probe that has begun.
   */
  prepareDuring(log: Log, signal: AbortSignal): () => Promise<unknown> {
    let timer: NodeJS.Timeout | undefined;
    let prepared: Promise<unknown> | undefined;
    const prepare = (): void => void (prepared ??= this.#prepare(signal));
    const unsubscribe = log.subscribe((entry) => {
      if (entry.event === "request") timer ??= setTimeout(prepare, THINKING_MS);
      if (entry.event === "call" || (entry.event === "reply" && callsOf(entry.blocks).length > 0)) prepare();
    });
    return async () => {
      unsubscribe();
      clearTimeout(timer);
      return prepared;
    };
  }

  async #prepare(signal: AbortSignal): Promise<void> {
    // What is under way goes first: the writing of the request, or the start of git's status.
    await setImmediate();
    const checked = this.check();
    const { mode, planning } = this.#currentMode();
    if (!this.#profile.confined && !planning && mode !== "read-only") void this.#workspace.recorder.lookAhead(signal);
    await checked;
  }

  /** What the model is told of the mode, by what is known of the sandbox now. */
  note(): Note {
    const { mode, planning } = this.#currentMode();
    return this.#profile.fixedMode ?? modeNote(mode, planning, this.#workspace.bounds.allowNetwork, this.works);
  }

  /** The first request waits for the probe only where that is likely to fail. Elsewhere a failure corrects the note. */
  modeNotes(env: Environment): Extension {
    return {
      notes: async () => {
        if (this.works === undefined && isSandboxInDoubt(env.variables.PATH)) await this.check();
        return [this.note()];
      },
    };
  }
}

const sandboxed = (effect: Effect): Effect => (effect.kind === "command" ? { ...effect, sandboxed: true } : effect);

/** False for a tool that only keeps the model's own notes. */
const reachesOut = (effect: Effect): boolean => effect.kind !== "use" || effect.declared !== undefined;

/**
 * A run that gives up when its commands are refused, only for want of a sandbox, is not complete whatever the model
 * says. One that edits a file, or goes on by other means, is: scripts in plain containers rely on that. `gate` watches
 * the calls, and `judge` gives the run's ending.
 */
export function watchForUnrunCommands({ gate, host, log }: Pick<Run, "gate" | "host" | "log">): {
  gate: Run["gate"];
  judge(ending: Ending): Ending;
} {
  let isStuck = false;
  let hasEdited = false;
  return {
    gate(request) {
      const permission = gate(request);
      if (permission.decision === "ask" && !host.approve)
        isStuck ||= gate({ ...request, effects: request.effects.map(sandboxed) }).decision === "allow";
      if (permission.decision === "allow" && request.effects.some(reachesOut)) {
        isStuck = false;
        hasEdited ||= request.effects.some(({ kind }) => kind === "write");
      }
      return permission;
    },
    judge: (ending) =>
      isStuck && !hasEdited && ending.reason === "completed" && log.state.run.commands.length === 0
        ? { ...ending, reason: "no_sandbox", detail: NOTHING_RAN }
        : ending,
  };
}
