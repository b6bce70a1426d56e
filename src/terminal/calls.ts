// How a tool call looks: while it runs, once it is done, and unfolded.
import { visibleWidth } from "@earendil-works/pi-tui";
import { OUTCOME_UNKNOWN } from "../core/conversation.ts";
import type { FileChange, ResultDraft, Todo } from "../core/entries.ts";
import type { CallLabel } from "../core/render.ts";
import { describeTotals, hasFailures } from "../core/test-report.ts";
import { printedBy } from "../core/tool.ts";
import { sum } from "../base/sum.ts";
import { count, dollars, duration, oneLine } from "../base/text.ts";
import { diffRows } from "./diff.ts";
import { bold, clean, cyan, dim, fit, glimpse, green, paragraphs, red, slices, struck } from "./style.ts";

const MOST_ROWS = { output: 4, error: 3, diff: 24 };
const GUTTER = "  │ ";

export const formatLabel = ({ title, subject }: CallLabel): string =>
  `${clean(title)} ${oneLine(clean(subject).trim().replaceAll("\n", " ↵ "), 400)}`.trim();

/** The subject gives way, so that the outcome is always seen. */
function callRow(mark: string, call: CallLabel, outcome: string, width: number): string {
  const title = clean(call.title);
  const room = Math.max(6, width - visibleWidth(`${title}${outcome}`) - 5);
  const subject = fit(formatLabel(call).slice(title.length), room);
  return fit(`${mark} ${bold(title)}${subject}${outcome && `  ${outcome}`}`, width);
}

const splitLines = (text: string): string[] => (text.trim() ? text.trimEnd().split("\n") : []);

const foldedRow = (amount: number, which: string, width: number): string =>
  fit(dim(`  … ${count(amount, `${which} line`)} (ctrl-o)`), width);

const outputRow = (line: string, width: number): string => dim(GUTTER + glimpse(line, width - GUTTER.length));

/** The end of a command's output. */
export function tailRows(output: string, width: number, most = MOST_ROWS.output): string[] {
  return splitLines(output)
    .slice(-most)
    .map((line) => outputRow(line, width));
}

export const outputRows = (output: string, width: number): string[] =>
  splitLines(clean(output))
    .flatMap((line) => slices(line, width - GUTTER.length))
    .map((row) => dim(GUTTER) + row);

export const runningRows = (call: CallLabel, progress: string, width: number): string[] => [
  callRow(dim("○"), call, "", width),
  ...tailRows(progress, width),
];

export function todoRow({ status, content }: Todo, width: number): string {
  const text = glimpse(oneLine(content, 400), width - 4);
  if (status === "completed") return `  ${green("✓")} ${dim(struck(text))}`;
  return status === "in_progress" ? `  ${cyan("▸")} ${bold(text)}` : `  ${dim("·")} ${text}`;
}

function describeChanges(changes: readonly FileChange[]): string {
  const total = (side: "added" | "removed"): number => sum(changes.map((change) => change[side] ?? 0));
  const files = changes.length > 1 ? dim(` in ${changes.length} files`) : "";
  return `${green(`+${total("added")}`)} ${red(`-${total("removed")}`)}${files}`;
}

function describeOutcome({ output, data = {}, is_error, images, latency_ms, started_at }: ResultDraft): string {
  const { command, changes = [], todos, plan, subagent } = data;
  const took = latency_ms >= 1000 ? ` · ${duration(latency_ms)}` : "";
  if (command?.job && command.exit_code === null) return dim(`job ${command.job}`);
  if (command?.exit_code === null) return red(command.timed_out ? "timed out" : "stopped");
  if (command) return (command.exit_code === 0 ? dim : red)(`exit ${command.exit_code}`) + dim(took);
  if (subagent) return dim(`${count(subagent.calls, "call")} · ${dollars(subagent.cost_usd)}${took}`);
  if (is_error) return started_at === undefined && output !== OUTCOME_UNKNOWN ? dim("not run") : "";
  if (changes.some(({ added }) => added !== undefined)) return describeChanges(changes);
  if (todos?.length === 0) return dim("all done");
  if (todos) return dim(`${todos.filter(({ status }) => status === "completed").length} of ${todos.length} done`);
  if (plan) return dim(plan.status);
  if (images?.length) return dim(count(images.length, "image"));
  if (data.shown) return dim(`lines ${data.shown.start}-${data.shown.end}`);
  const lines = splitLines(output);
  if (data.ending || data.answer) return "";
  return dim(lines.length === 1 ? oneLine(clean(output), 32) : count(lines.length, "line"));
}

const headRow = (call: CallLabel, result: ResultDraft, width: number): string =>
  callRow(
    result.is_error || result.data?.command?.exit_code ? red("✗") : green("●"),
    call,
    describeOutcome(result),
    width,
  );

/**
 * The first failing tests and the totals, since a run's last lines are often a duration or a stack. Empty for a
 * command that failed after its tests passed, as `npm test && npm run lint` may.
 */
function summarizeTests({ data }: ResultDraft): string[] {
  const { tests, exit_code } = data?.command ?? {};
  if (!tests || (exit_code !== 0 && !hasFailures(tests))) return [];
  const failing = tests.failures.slice(0, MOST_ROWS.output - 1);
  return [
    ...failing.map(({ name, message }) => `✗ ${[name, oneLine(message, 200)].filter(Boolean).join(": ")}`),
    describeTotals(tests),
  ];
}

function detailRows(result: ResultDraft, width: number): string[] {
  const { data = {}, is_error, output } = result;
  if (data.command) {
    const text = printedBy(result);
    const lines = splitLines(text);
    const hidden = lines.length - MOST_ROWS.output;
    if (hidden <= 1) return tailRows(text, width, MOST_ROWS.output + 1);
    const summary = summarizeTests(result).map((line) => outputRow(line, width));
    if (summary.length > 0) return [...summary, foldedRow(lines.length, "printed", width)];
    return [foldedRow(hidden, "earlier", width), ...tailRows(text, width)];
  }
  if (data.answer) return paragraphs(`  You said: ${data.answer}`, width, dim);
  const failure = is_error ? paragraphs(output, width - 2, (row) => `  ${red(row)}`) : [];
  const rows = data.diff ? diffRows(data.diff, width) : failure;
  const most = data.diff ? MOST_ROWS.diff : MOST_ROWS.error;
  return rows.length > most + 1 ? [...rows.slice(0, most), foldedRow(rows.length - most, "more", width)] : rows;
}

/** `seen` leaves out the details, for a call whose diff or refusal the user has just dealt with. */
export const resultRows = (call: CallLabel, result: ResultDraft, width: number, seen: boolean): string[] => [
  headRow(call, result, width),
  ...(seen && !result.data?.command ? [] : detailRows(result, width)),
];

export function unfoldedRows(call: CallLabel, result: ResultDraft, width: number): string[] {
  const { diff, command } = result.data ?? {};
  const output = command ? `$ ${command.command}\n${result.output}` : result.output;
  return [headRow(call, result, width), ...(diff ? diffRows(diff, width) : outputRows(output, width))];
}
