// Wires a suite, an agent and a result's folder together, and runs the eval.
import { mkdirSync, mkdtempSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, dirname, join, resolve } from "node:path";
import type { Environment } from "../config/environment.ts";
import { coding } from "../profiles/coding.ts";
import { childEnvironment, providerKeys } from "../config/keys.ts";
import { Secrets } from "../core/secrets.ts";
import { chooseModels, closeModels, modelName, nameModels } from "../models/choose.ts";
import type { SessionOptions } from "../agent/options.ts";
import { loadConfiguration } from "../config/configuration.ts";
import { realFolder } from "../config/project.ts";
import type { Settings } from "../config/settings/load.ts";
import { settleRunSettings } from "../agent/terms/run-settings.ts";
import { UsageError } from "../base/errors.ts";
import { findRepository } from "../workspace/git.ts";
import { findPrograms, isWithin, outermost, realPath, statOf } from "../workspace/paths.ts";
import type { TrialRunner, Withheld } from "./agent.ts";
import { kerfAgent } from "./kerf-agent.ts";
import { meteredVariables, URL_VARIABLES } from "./meter.ts";
import { otherAgent } from "./other-agent.ts";
import type { EvalResult, EvalSetup } from "./result.ts";
import { ResultFolder, RUNS_FOLDER } from "./result-folder.ts";
import { makeRuns, planRuns, type EvalProgress } from "./schedule.ts";
import { readSuite, type Task } from "./suite.ts";
import { discard } from "./trial.ts";
import { findHider, type Hider } from "./hiding.ts";

export interface EvalOptions {
  suite: string;
  out?: string;
  repeats: number;
  jobs: number;
  /** Another agent's command line. Without one, `kerf` starts the agent. */
  agent?: string;
  kerf: string[];
  session: SessionOptions & { model?: string };
  /** Folders of other results, which agents must not read. */
  earlier: string[];
}

export interface EvalHost extends EvalProgress {
  status(text: string): void;
  /** Called once the result has its folder. */
  begin(folder: string): void;
  signal: AbortSignal;
}

interface EvalContext {
  env: Environment;
  settings: Settings;
  options: EvalOptions;
  host: EvalHost;
}

interface Contestant {
  setup: EvalSetup;
  start(withheld: Withheld): TrialRunner;
}

const defaultResults = (env: Environment): string => join(env.kerfHome, "evals");

function runnableTasks(tasks: Task[], env: Environment, host: EvalHost): Task[] {
  const runnable = tasks.filter(({ name, requires }) => {
    const missing = requires.filter((program) => findPrograms(program, env.variables.PATH).length === 0);
    if (missing.length > 0) host.warn(`Skipping ${name}: it needs ${missing.join(", ")}.`);
    return missing.length === 0;
  });
  if (runnable.length === 0) throw new UsageError("No task can run on this machine.");
  return runnable;
}

/** What gives a task away: its folder, wherever its links lead, the git history that holds it, and earlier runs. */
function foldersToHide(env: Environment, suite: string, tasks: Task[], results: string[]): string[] {
  const paths = [
    tasks.flatMap(({ folder }) => [folder, join(folder, "tests"), join(folder, "solution")]),
    findRepository(suite)?.commonDir ?? [],
    results.map((path) => join(statOf(path)?.isFile() ? dirname(path) : path, RUNS_FOLDER)),
    defaultResults(env),
  ].flat();
  return outermost(paths.filter((path) => statOf(path)?.isDirectory()).map((path) => realPath(path)));
}

function describeSetup(agent: string, model: string | undefined, { session }: EvalOptions): EvalSetup {
  return {
    agent,
    model: model ?? null,
    effort: session.effort ?? null,
    permission_mode: session.mode ?? null,
    plan: session.plan ?? false,
    context_window: session.contextWindow ?? null,
    max_turns: session.limits?.calls ?? null,
    max_budget_usd: session.limits?.usd ?? null,
    max_seconds: session.limits?.seconds ?? null,
  };
}

function hiderOrWarning({ env, host }: EvalContext): Hider | undefined {
  const hider = findHider(env.variables.PATH);
  if (typeof hider !== "string") return hider;
  host.warn(`The agent could read the suite's checks and solutions. ${hider}`);
  return undefined;
}

/** Opens the model once, so that a wrong name stops the eval and a download counts against no task. */
async function kerfContestant(surroundings: EvalContext): Promise<Contestant> {
  const { env, settings, options, host } = surroundings;
  const { session, kerf: program } = options;
  const name = modelName({ env, settings }, session.model);
  const { warn, status, signal } = host;
  const chosen = await chooseModels(name, { env, settings, window: session.contextWindow, warn, status, signal });
  await closeModels(chosen);
  for (const each of chosen)
    settleRunSettings(coding, session, settings, each).notices.forEach((notice) => warn(notice));
  const setup = describeSetup("kerf", nameModels(chosen), options);
  const priced = chosen.every(({ traits }) => traits.pricing !== "unknown");
  const hider = session.mode === "danger-full-access" ? hiderOrWarning(surroundings) : undefined;
  return { setup, start: (withheld) => kerfAgent({ env, program, setup, priced, withheld, hider }) };
}

function otherContestant(command: string, surroundings: EvalContext): Contestant {
  const { env, settings, options } = surroundings;
  const mostCalls = options.session.limits?.calls;
  if (mostCalls !== undefined && meteredVariables(env.variables).length === 0)
    throw new UsageError(
      `--max-turns can't be kept: another agent's calls are counted only at ${URL_VARIABLES.join(", ")}, and none is set.`,
    );
  const conceal = new Secrets(providerKeys(env, settings)).mask;
  const hider = hiderOrWarning(surroundings);
  return {
    setup: describeSetup(conceal(command), undefined, options),
    start: (withheld) => otherAgent({ env, command, mostCalls, withheld, hider, conceal }),
  };
}

function outFolder(env: Environment, out: string | undefined, suite: string, tasks: Task[]): string {
  const stamp = new Date()
    .toISOString()
    .replace(/\D/g, "")
    .replace(/^\d{8}/, "$&-");
  const folder = realPath(resolve(env.cwd, out ?? join(defaultResults(env), `${basename(suite)}-${stamp}`)));
  const holder = tasks.find((task) => isWithin(task.folder, folder));
  if (holder) throw new UsageError(`--out ${folder} is inside the task ${holder.name}. Give a folder outside it.`);
  return folder;
}

/** Resolves to the result so far if the host's signal stops it. Whatever ends it, finished runs are on the disk. */
export async function runEval(env: Environment, options: EvalOptions, host: EvalHost): Promise<EvalResult> {
  const suite = realFolder(env, options.suite, "The suite");
  const all = await readSuite(suite);
  const tasks = runnableTasks(all, env, host);
  const out = outFolder(env, options.out, suite, all);
  const scratch = realPath(mkdtempSync(join(tmpdir(), "kerf-eval-")));
  let results: ResultFolder | undefined;
  try {
    // An empty folder stands for the project, since a task's copy gets the user's own settings alone.
    const { env: withGateway, settings } = await loadConfiguration(env, { root: scratch });
    const surroundings = { env: withGateway, settings, options, host };
    const { setup, start } = options.agent
      ? otherContestant(options.agent, surroundings)
      : await kerfContestant(surroundings);
    results = new ResultFolder(out, setup);
    const pending = planRuns(results, tasks, options.repeats, host);
    host.begin(out);

    const checks = join(scratch, "checks");
    mkdirSync(checks);
    const hidden = foldersToHide(env, suite, all, [out, ...options.earlier]);
    let warned = false;
    const onUnsandboxed = (problem: string): void => {
      const refusal =
        options.agent || options.session.mode === "danger-full-access" ? "" : ", and Kerf refuses commands";
      if (!warned) host.warn(`There is no sandbox, so checks run the agent's code as you${refusal}. ${problem}`);
      warned = true;
    };
    const checking = { env, variables: childEnvironment(withGateway, settings), hidden, onUnsandboxed };
    const agent = start({ folders: [...hidden, checks], scratch });
    await makeRuns({ agent, results, copies: scratch, checks, checking }, pending, options.jobs, host, host.signal);
    return results.result;
  } finally {
    results?.close();
    discard(scratch);
  }
}
