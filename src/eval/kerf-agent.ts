// Kerf as the agent: a process of its own for each run, so that a limit can be kept whatever happens inside it.
import { cpSync, readdirSync, rmSync } from "node:fs";
import { basename, join } from "node:path";
import type { Environment } from "../config/environment.ts";
import { findProject, type Project } from "../config/project.ts";
import type { Result } from "../report/result.ts";
import type { Entry } from "../core/entries.ts";
import { readLines } from "../store/read-log.ts";
import { parseRecord } from "../base/parse-record.ts";
import { UsageError } from "../base/errors.ts";
import { addUsage, inputTokens, NO_USAGE } from "../core/model.ts";
import { escapeGlob } from "../permissions/rules.ts";
import { attempt, shellQuote, statOf } from "../workspace/paths.ts";
import type { TrialRunner, TrialInput, Withheld } from "./agent.ts";
import { runToEnd } from "./processes.ts";
import type { EvalSetup } from "./result.ts";
import type { Hider } from "./hiding.ts";

/** Kerf keeps its own time limit. It is killed only if it has not ended this long after. */
const GRACE_SECONDS = 10;

export interface KerfLaunch {
  env: Environment;
  /** The words that start Kerf. */
  program: string[];
  setup: EvalSetup;
  priced: boolean;
  withheld: Withheld;
  /** For a mode in which commands run outside the sandbox. */
  hider?: Hider;
}

type RunSummary = Pick<
  Result,
  "reason" | "detail" | "result" | "citations" | "num_turns" | "total_cost_usd" | "estimated"
> & {
  usage: typeof NO_USAGE;
};

function buildArguments({ setup, withheld }: KerfLaunch, { task, workspace, seconds }: TrialInput): string[] {
  const values = {
    root: workspace,
    model: setup.model,
    effort: setup.effort,
    "permission-mode": task.answer ? null : (setup.permission_mode ?? "workspace-write"),
    "context-window": setup.context_window,
    "max-turns": setup.max_turns,
    "max-budget-usd": setup.max_budget_usd,
    "max-seconds": seconds,
    "output-format": "json",
  };
  return [
    task.answer ? "ask" : "-p",
    "-",
    ...(task.answer && setup.plan ? ["--plan"] : []),
    ...Object.entries(values).flatMap(([flag, value]) => (value === null ? [] : `--${flag}=${value}`)),
    ...withheld.folders.map((folder) => `--deny=Read(/${escapeGlob(folder)}/**)`),
  ];
}

/** The objects of a file of JSON lines, less any that a kill cut short. */
function jsonLines<Line>(path: string): Line[] {
  const lines = attempt(() => [...readLines(path)]) ?? [];
  return lines.flatMap((line) => parseRecord(line) ?? []) as Line[];
}

/** What the log still tells of a run that printed no result. */
function outcomeFromLog(log: string, code: number | null): RunSummary {
  const entries = jsonLines<Entry>(log);
  const replies = entries.filter((entry) => entry.event === "reply");
  return {
    reason: code === null ? "max_seconds" : "error",
    detail: `Kerf ended with exit code ${code} and no result.`,
    result: "",
    citations: [],
    num_turns: entries.filter(({ event }) => event === "request").length,
    total_cost_usd: replies.reduce((total, { cost_usd }) => total + cost_usd, 0),
    estimated: true,
    usage: replies.map(({ usage }) => usage).reduce(addUsage, NO_USAGE),
  };
}

/** Moves the copy's session from Kerf's home to the run's folder, and drops its snapshots. Returns the log's path. */
function collectSession(env: Environment, { store }: Project, logs: string): string | undefined {
  const sessions = join(env.kerfHome, "sessions", basename(store));
  if (statOf(sessions)) cpSync(sessions, logs, { recursive: true });
  for (const folder of [sessions, store]) rmSync(folder, { recursive: true, force: true });
  const name = readdirSync(logs).find((each) => each.endsWith(".jsonl"));
  return name && join(logs, name);
}

export function kerfAgent(launch: KerfLaunch): TrialRunner {
  const { env, program, priced, withheld, hider } = launch;
  return async (input) => {
    const { workspace, promptPath, scratch, logs, seconds, signal } = input;
    const project = findProject(env, workspace);
    const resultPath = join(scratch, "result.json");
    const outputPath = join(logs, "agent.txt");
    const hiding = hider?.([...withheld.folders, withheld.scratch], workspace) ?? [];
    const words = [...hiding, ...program, ...buildArguments(launch, input)].map(shellQuote);
    const { code } = await runToEnd({
      command: `exec ${words.join(" ")} <${shellQuote(promptPath)} >${shellQuote(resultPath)}`,
      // A model's path is relative to where the user is.
      place: { root: env.cwd, home: env.home },
      env: env.variables,
      outputPath,
      seconds: seconds + GRACE_SECONDS,
      signal,
    });
    const log = collectSession(env, project, logs) ?? outputPath;
    const outcome = jsonLines<Result>(resultPath).at(-1) ?? outcomeFromLog(log, code);
    if (code === 2) throw new UsageError(outcome.result);
    return {
      reason: code === null ? "max_seconds" : outcome.reason,
      detail: outcome.detail ?? undefined,
      answer: outcome.result,
      cited: outcome.citations.map(({ path }) => path),
      calls: outcome.num_turns,
      input_tokens: inputTokens(outcome.usage),
      output_tokens: outcome.usage.output_tokens,
      cost_usd: priced || outcome.total_cost_usd > 0 ? outcome.total_cost_usd : null,
      estimated: outcome.estimated,
      log,
    };
  };
}
