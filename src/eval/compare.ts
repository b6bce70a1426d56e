import { UsageError } from "../base/errors.ts";
import { groupBy } from "../base/lists.ts";
import { type EvalResult, type RunRecord, setupDifferences, summarize, type Summary, tally } from "./result.ts";
import { signTest, type Tally } from "./statistics.ts";

export interface NamedResult {
  name: string;
  result: EvalResult;
}

/** Two results, over the tasks that both ran in the same form. */
export interface Comparison {
  type: "comparison";
  before: Summary & { name: string };
  after: Summary & { name: string };
  differences: string[];
  tasks: { task: string; before: Tally; after: Tally }[];
  /** Tasks that only one of them ran, or that changed between them. */
  left_out: string[];
  better: number;
  worse: number;
  p_value: number;
}

export const gain = ({ before, after }: Comparison["tasks"][number]): number =>
  after.passed * before.runs - before.passed * after.runs;

export function compare(before: NamedResult, after: NamedResult): Comparison {
  const byTask = ({ result }: NamedResult): Map<string, RunRecord[]> =>
    new Map(groupBy(result.runs, ({ task }) => task));
  const earlier = byTask(before);
  const later = byTask(after);
  const names = [...new Set([...earlier.keys(), ...later.keys()])];
  const shared = new Set(names.filter((name) => earlier.get(name)?.[0]?.digest === later.get(name)?.[0]?.digest));
  if (shared.size === 0) throw new UsageError(`${before.name} and ${after.name} have no task in common.`);
  const side = ({ name, result }: NamedResult): Comparison["before"] => ({
    name,
    ...summarize(result.runs.filter(({ task }) => shared.has(task))),
  });
  const tasks = [...shared].map((task) => ({
    task,
    before: tally(earlier.get(task) ?? []),
    after: tally(later.get(task) ?? []),
  }));
  const better = tasks.filter((row) => gain(row) > 0).length;
  const worse = tasks.filter((row) => gain(row) < 0).length;
  return {
    type: "comparison",
    before: side(before),
    after: side(after),
    differences: setupDifferences(before.result.setup, after.result.setup),
    tasks,
    left_out: names.filter((name) => !shared.has(name)),
    better,
    worse,
    p_value: signTest(better, worse),
  };
}
