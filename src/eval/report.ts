// Results and comparisons as text.
import { groupBy } from "../base/lists.ts";
import { count, dollars, duration, oneLine } from "../base/text.ts";
import { type Comparison, gain } from "./compare.ts";
import { type EvalResult, type RunRecord, type TrialSpend, summarize, summarizeSets, type Summary } from "./result.ts";
import { isBroken } from "./schedule.ts";
import type { Tally } from "./statistics.ts";

/** `align` has an `l` or an `r` for each column. */
function table(align: string, rows: string[][]): string[] {
  const widths = Array.from(align, (_, at) => rows.reduce((widest, row) => Math.max(widest, row[at]?.length ?? 0), 0));
  const pad = (cell: string, at: number): string => cell[align[at] === "r" ? "padStart" : "padEnd"](widths[at] ?? 0);
  return rows.map((row) => row.map(pad).join("  ").trimEnd());
}

const percent = (share: number): string => `${Math.round(share * 100)}%`;
const whole = (amount: number | null): string => amount?.toLocaleString("en-US") ?? "-";
const fraction = ({ passed, runs }: Tally): string => `${passed}/${runs}`;

const SPEND_HEADS = ["Calls", "Tokens", "Cost", "Time"];

function spendCells(spend: TrialSpend & { duration_ms: number }): string[] {
  const { calls, input_tokens, output_tokens, cost_usd, estimated, duration_ms } = spend;
  const tokens = input_tokens === null ? "-" : `${estimated ? "~" : ""}${whole(input_tokens + (output_tokens ?? 0))}`;
  return [whole(calls), tokens, cost_usd === null ? "-" : dollars(cost_usd), duration(duration_ms)];
}

function summaryTable(summaries: [string, Summary][]): string[] {
  const rows = summaries.map(([name, summary]) => [
    name,
    String(summary.tasks),
    fraction(summary),
    percent(summary.pass_rate),
    summary.interval.map(percent).join(" to "),
    ...spendCells(summary),
    whole(summary.tokens_per_pass),
  ]);
  return table("lrrrrrrrrr", [
    ["", "Tasks", "Passed", "Rate", "95% interval", ...SPEND_HEADS, "Tokens a pass"],
    ...rows,
  ]);
}

function describeFault({ reason, detail }: RunRecord): string {
  return [reason === "completed" ? "" : reason, oneLine(detail ?? "", 160)].filter(Boolean).join(": ");
}

export function progressLine(run: RunRecord, done: number, planned: number): string {
  const notes = [duration(run.duration_ms), run.passed ? "" : describeFault(run)].filter(Boolean).join(", ");
  return `[${done}/${planned}] ${run.passed ? "pass" : "FAIL"} ${run.task} (${notes})`;
}

/** `logPath` says how to reach a run's log from here. */
export function resultLines({ setup, planned, runs }: EvalResult, logPath: (run: RunRecord) => string): string[] {
  const rows = runs.map((run) => [
    run.task,
    run.passed ? "pass" : "FAIL",
    run.reason,
    ...spendCells(run),
    logPath(run),
  ]);
  const given = Object.entries(setup).filter(([, value]) => value !== null && value !== false);
  const failures = runs.filter(({ passed }) => !passed);
  const endings = groupBy(failures, ({ reason }) => reason).sort(([, a], [, b]) => b.length - a.length);
  const broken = runs.filter(isBroken).length;
  const notes = [
    endings.length > 0 &&
      `How the failed runs ended: ${endings.map(([why, own]) => `${why} ${own.length}`).join(", ")}.`,
    broken > 0 && `${count(broken, "run")} ended in an error and counted as failed. Resuming makes them again.`,
    runs.length < planned && `Only ${runs.length} of ${planned} runs were made.`,
  ];
  return [
    ...table("lllrrrrl", [["Task", "Result", "Ended", ...SPEND_HEADS, "Log"], ...rows]),
    "",
    given.map(([name, value]) => `${name} ${oneLine(String(value), 80)}`).join(" · "),
    ...summaryTable([...Object.entries(summarizeSets(runs)), ["All", summarize(runs)]]),
    ...notes.filter((note) => note !== false),
  ];
}

export function comparisonLines(comparison: Comparison): string[] {
  const { before, after, differences, tasks, left_out, better, worse, p_value } = comparison;
  const rows = tasks.map((row) => [
    row.task,
    fraction(row.before),
    fraction(row.after),
    gain(row) === 0 ? "" : gain(row) > 0 ? "better" : "worse",
  ]);
  const meaning = p_value < 0.05 ? "unlikely to be chance" : "chance could explain that";
  return [
    `A is ${before.name}, and B is ${after.name}.`,
    ...differences.map((difference) => `  ${oneLine(difference, 200)}`),
    "",
    ...table("lrrl", [["Task", "A", "B"], ...rows]),
    "",
    ...summaryTable([
      ["A", before],
      ["B", after],
    ]),
    better + worse === 0
      ? "No task differs."
      : `B is better on ${count(better, "task")} and worse on ${worse}: ${meaning} (sign test, p = ${p_value.toPrecision(2)}).`,
    ...(left_out.length > 0 ? [`Left out, as only one ran them or they changed: ${left_out.join(", ")}.`] : []),
  ];
}
