// What an eval stores and prints as JSON. Stored results must open in every later release.
import * as z from "zod/mini";
import { groupBy } from "../base/lists.ts";
import { sum } from "../base/sum.ts";
import { passRate, type Tally } from "./statistics.ts";

export const RESULT_VERSION = 1;

/** Null stands for a figure that is not known, or a limit that was not given. */
const figure = z.nullable(z.number());
const label = z.nullable(z.string());

/** All that must be equal for two runs to count in one result. */
const setupSchema = z.object({
  agent: z.string(),
  model: label,
  effort: label,
  permission_mode: label,
  plan: z.boolean(),
  context_window: figure,
  max_turns: figure,
  max_budget_usd: figure,
  max_seconds: figure,
});

const runSchema = z.object({
  task: z.string(),
  digest: z.string(),
  repeat: z.number(),
  passed: z.boolean(),
  /** Why the agent stopped, and what the check found wrong. */
  reason: z.string(),
  detail: label,
  calls: figure,
  input_tokens: figure,
  output_tokens: figure,
  cost_usd: figure,
  /** A call ended without reporting its usage. */
  estimated: z.boolean(),
  duration_ms: z.number(),
  /** Relative to the result's folder. */
  log: z.string(),
});

export const resultSchema = z.object({
  type: z.literal("eval"),
  version: z.literal(RESULT_VERSION),
  setup: setupSchema,
  /** How many runs a whole result has. */
  planned: z.number(),
  runs: z.array(runSchema),
});

export type EvalSetup = z.output<typeof setupSchema>;
export type RunRecord = z.output<typeof runSchema>;
export type EvalResult = z.output<typeof resultSchema>;
export type TrialSpend = Pick<RunRecord, "calls" | "input_tokens" | "output_tokens" | "cost_usd" | "estimated">;

export interface Summary extends TrialSpend, Tally {
  tasks: number;
  pass_rate: number;
  interval: [number, number];
  /** All tokens, those of failed runs too, over the runs that passed. */
  tokens_per_pass: number | null;
  duration_ms: number;
}

export const tally = (runs: readonly RunRecord[]): Tally => ({
  passed: runs.filter(({ passed }) => passed).length,
  runs: runs.length,
});

export function summarize(runs: readonly RunRecord[]): Summary {
  const tasks = groupBy(runs, ({ task }) => task).map(([, own]) => tally(own));
  const { rate, interval } = passRate(tasks);
  const { passed } = tally(runs);
  const total = (field: Exclude<keyof TrialSpend, "estimated">): number | null =>
    runs.every((run) => run[field] === null) ? null : sum(runs.map((run) => run[field] ?? 0));
  const input_tokens = total("input_tokens");
  const output_tokens = total("output_tokens");
  return {
    tasks: tasks.length,
    runs: runs.length,
    passed,
    pass_rate: rate,
    interval,
    calls: total("calls"),
    input_tokens,
    output_tokens,
    tokens_per_pass:
      passed > 0 && input_tokens !== null ? Math.round((input_tokens + (output_tokens ?? 0)) / passed) : null,
    cost_usd: total("cost_usd"),
    estimated: runs.some((run) => run.estimated || (run.input_tokens === null && input_tokens !== null)),
    duration_ms: sum(runs.map(({ duration_ms }) => duration_ms)),
  };
}

/** A summary for each of the suite's subfolders of tasks. */
export function summarizeSets(runs: readonly RunRecord[]): Record<string, Summary> {
  const inSets = runs.filter(({ task }) => task.includes("/"));
  const sets = groupBy(inSets, ({ task }) => task.slice(0, task.indexOf("/")));
  return Object.fromEntries(sets.map(([name, own]) => [name, summarize(own)]));
}

/** The result with its totals, as it is stored and printed. */
export const withSummaries = ({ runs, ...rest }: EvalResult): object => ({
  ...rest,
  summary: summarize(runs),
  sets: summarizeSets(runs),
  runs,
});

/** Such as `model: a, then b`, for each part that differs. */
export function setupDifferences(before: EvalSetup, after: EvalSetup): string[] {
  return (Object.keys(after) as (keyof EvalSetup)[])
    .filter((key) => before[key] !== after[key])
    .map((key) => `${key}: ${before[key] ?? "not set"}, then ${after[key] ?? "not set"}`);
}
