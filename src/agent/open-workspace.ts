// Opens what a session's tools work with: the shell, the recorder, and the scope of reads.
import { rmdirSync } from "node:fs";
import { join } from "node:path";
import type { Configuration } from "../config/bounds.ts";
import { readProxies } from "../config/environment.ts";
import { nestedInstructions, type ReadingScope } from "../config/instructions.ts";
import { childEnvironment } from "../config/keys.ts";
import { filesWithSecrets } from "../config/private-files.ts";
import { type Bounds, decide, mayList, type Policy } from "../permissions/decide.ts";
import type { Run } from "../core/run.ts";
import type { State } from "../core/state.ts";
import { matchRules } from "../extensions/rules.ts";
import { listConnectionRules } from "../permissions/connections.ts";
import { listSandboxPaths } from "../permissions/denied-paths.ts";
import type { OpenLog } from "../store/open-session.ts";
import { sideFolder } from "../store/sessions.ts";
import { sandboxTemp } from "../tools/sandbox-temp.ts";
import type { Scope } from "../tools/scope.ts";
import type { Workspace } from "../tools/workspace.ts";
import { findRepository } from "../workspace/git.ts";
import { attempt, namesIn } from "../workspace/paths.ts";
import { SecretFinder } from "../workspace/secrets/finder.ts";
import { Shell } from "../shell/shell.ts";
import { Recorder } from "../undo/recorder.ts";
import { shareReserveIfFull } from "../undo/reserve.ts";
import { instructionNote } from "./notes.ts";
import { undoStoreOf } from "./turns.ts";
import type { Warnings } from "./warnings.ts";

const MOST_MATCHES = 200;
/** A result has at most a character for each token of the window, which is about a quarter of it. */
const RESULT_CHARACTERS = { least: 2000, most: 30_000 };

export interface OpenWorkspace extends Workspace {
  reading: ReadingScope;
  close(): Promise<void>;
}

const policyOf = (bounds: Bounds, { mode, planning }: State): Policy => ({ ...bounds, mode, planning });

/** The gate for the agent whose log has this state. */
export const makeGate =
  (bounds: Bounds, state: State): Run["gate"] =>
  (request) =>
    decide(policyOf(bounds, state), request);

export function openWorkspace(
  configuration: Configuration,
  bounds: Bounds,
  { path: logPath, log }: OpenLog,
  { warn, once: warnOnce }: Warnings,
): OpenWorkspace {
  const { env, project, settings } = configuration;
  const { root, confined } = bounds;
  const outputFolder = join(sideFolder(logPath), "output");
  if (!confined) bounds.readable.push(outputFolder);
  const reading: ReadingScope = {
    env,
    project,
    plugins: settings.plugins,
    confined,
    mayList: (path) => mayList(policyOf(bounds, log.state), path),
    warn,
  };
  const childEnv = childEnvironment(env, settings);
  const shell = new Shell(
    {
      ...listSandboxPaths(bounds, env.home, () => recorder.repositories),
      connections: listConnectionRules(bounds, readProxies(childEnv), warnOnce),
    },
    childEnv,
    warn,
  );
  const isSandboxed = (): boolean => log.state.planning || log.state.mode !== "danger-full-access";
  const temp = confined ? undefined : sandboxTemp(shell, bounds, env.home, isSandboxed);
  const scope: Scope = {
    root,
    home: env.home,
    get caps() {
      const window = log.state.terms?.model.window ?? Infinity;
      const { least, most } = RESULT_CHARACTERS;
      return { matches: MOST_MATCHES, characters: Math.min(most, Math.max(least, window)) };
    },
    citable: false,
    temp,
    secrets: log.secrets,
    finder: new SecretFinder(log.secrets, {
      folders: bounds.writable,
      // A linked worktree's remotes are in its repository's git folder.
      files: [...filesWithSecrets(env), join(findRepository(root)?.commonDir ?? join(root, ".git"), "config")],
      variables: { ...env.variables, ...settings.env },
      findLull: () => recorder.findLull(),
    }),
    mayList(path) {
      const named = temp?.nameOf(path) ?? path;
      return reading.mayList(path) && (named === path || reading.mayList(named));
    },
    notesFor: async (path) =>
      [...(await nestedInstructions(reading, path)), ...(await matchRules(reading, path))].map((found) =>
        instructionNote(root, found),
      ),
  };
  const excluded = [env.kerfHome, project.store, ...bounds.hidden];
  const recorder: Recorder = new Recorder(
    { ...undoStoreOf(env, project), folders: bounds.writable, excluded, rebuilt: settings.rebuilt, env: childEnv },
    {
      log: logPath,
      position: () => log.state.seq,
      prompt: () => (log.state.asked.current ? log.state.asked.texts[0] : undefined),
      warn,
    },
  );
  const clearing =
    namesIn(join(env.kerfHome, "forks")).length > 0 &&
    import("../fork/folders.ts").then(({ removeStrayForks }) => removeStrayForks(env.kerfHome, warn));
  async function close(): Promise<void> {
    await Promise.all([shell.close(), clearing]);
    recorder.close();
    shareReserveIfFull(undoStoreOf(env, project));
    // The sandbox needed these to exist. They go if nothing was saved in them.
    for (const folder of [outputFolder, sideFolder(logPath)]) attempt(() => rmdirSync(folder));
  }
  const [{ kerfHome }, { testPaths }] = [env, settings];
  return { scope, bounds, shell, recorder, env: childEnv, outputFolder, kerfHome, testPaths, reading, close };
}
