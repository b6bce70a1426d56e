// How the end of a run reads, on any host.
import type { Citation, CommandRecord, FileChange, Receipt, StopDraft } from "../core/entries.ts";
import type { Flag, Judgement } from "../core/verdict.ts";
import { inputTokens } from "../core/model.ts";
import { isDoubt } from "../core/verdict.ts";
import { flagRow } from "../core/render.ts";
import { firstNames } from "../base/lists.ts";
import { count, dollars, duration, head, oneLine, oneRow, tail } from "../base/text.ts";

/** One line. Rows with a tone are those that a reader must not miss. */
export interface ReceiptRow {
  text: string;
  tone?: "good" | "warn" | "bad";
  isVerdict?: boolean;
}

const MOST_ROWS = 5;
const COMMAND_ENDS = 70;
const MOST = { commands: 3, files: 6, commits: 2, outputLines: 6, filesNotRun: 3, ranges: 6 };

function section(label: string, rows: readonly ReceiptRow[]): ReceiptRow[] {
  const shown = rows.slice(0, MOST_ROWS).map((row) => ({ ...row, text: `  ${row.text}` }));
  const more = rows.length > MOST_ROWS ? [{ text: `  and ${rows.length - MOST_ROWS} more` }] : [];
  return rows.length === 0 ? [] : [{ text: label }, ...shown, ...more];
}

export const changeRow = ({ path, change, added, removed }: FileChange): string =>
  `${oneRow(path)}${change === "edited" ? "" : ` (${change})`}${added === undefined ? "" : ` +${added} -${removed}`}`;

/** `path:line`, which terminals and editors follow, and then the rest. `path` says how to reach the file from here. */
export function citationRow({ start_line, end_line, quote, removed }: Citation, path: string): string {
  const range = end_line > start_line ? ` (to line ${end_line})` : "";
  const quoted = quote ? `  "${oneLine(quote, 80)}"` : "";
  return `${oneRow(path)}:${start_line}${range}${removed ? " (removed)" : ""}${quoted}`;
}

/** With no price, a cost of zero means nothing. */
export const costWords = (usd: number, estimated: boolean | undefined, priced: boolean): string =>
  priced || usd > 0 ? `${estimated && usd > 0 ? "about " : ""}${dollars(usd)}` : "cost unknown";

export function spendLine(stop: StopDraft, priced: boolean): string {
  const { calls, usage, cost_usd, estimated, duration_ms } = stop;
  const input = inputTokens(usage);
  const cached = usage.cache_read_tokens > 0 ? ` (${Math.round((100 * usage.cache_read_tokens) / input)}% cached)` : "";
  const tokens = `${estimated ? "about " : ""}${input} tokens in${cached}, ${usage.output_tokens} out`;
  return [count(calls, "call"), tokens, costWords(cost_usd, estimated, priced), duration(duration_ms)].join(" · ");
}

/** Why the run ended, unless the verdict has said so. */
export const freshDetail = ({ detail, receipt }: StopDraft): string | undefined =>
  detail === receipt.summary ? undefined : detail;

/** Undefined for a complete run. */
export function outcomeLine(stop: StopDraft): string | undefined {
  const { complete, reason } = stop;
  const detail = freshDetail(stop);
  if (complete) return undefined;
  if (reason === "interrupted") return "Interrupted.";
  return `${reason === "error" ? "Failed" : `Incomplete (${reason})`}${detail ? `: ${detail}` : "."}`;
}

const squeezed = (command: string): string => oneRow(command.trim().replace(/[ \t]+/g, " "));
const isLong = (command: string): boolean => squeezed(command).length > 2 * COMMAND_ENDS + 3;

function bothEnds(command: string): string {
  const text = squeezed(command);
  return isLong(command) ? `${head(text, COMMAND_ENDS)} … ${tail(text, COMMAND_ENDS)}` : text;
}

function commandRow({ command, exit_code, stages, failed_stage, access, hosts }: CommandRecord): ReceiptRow {
  const status = exit_code === null ? "no exit" : `exit ${exit_code}`;
  const remarks = [
    failed_stage && `stage ${failed_stage} FAILED: exit ${stages?.join(" | ")}`,
    access && (access === "network" ? "with the network" : "outside the sandbox"),
    hosts && `reached ${oneRow(hosts.join(", "))}`,
  ];
  const tone = exit_code || failed_stage ? "bad" : access && "warn";
  return {
    text: [status, bothEnds(command), ...remarks.flatMap((remark) => (remark ? `[${remark}]` : []))].join("  "),
    tone,
  };
}

/** The last command, and the latest of those that had more than the sandbox gives. The transcript has them all. */
function commandRows({ commands }: Receipt): ReceiptRow[] {
  const earlier = commands.slice(0, -1).filter(({ access, command }) => access && command !== commands.at(-1)?.command);
  const unconfined = [...new Map(earlier.map((record) => [record.command, record])).values()];
  const listed = [...unconfined.slice(-MOST.commands), ...commands.slice(-1)];
  const hidden = unconfined.length - MOST.commands;
  const remark = hidden > 0 ? ` (${hidden} more had the network or no sandbox)` : "";
  const label = `Ran ${count(commands.length, "command")}${listed.length < commands.length ? `${remark}, among them` : ""}:`;
  return section(label, listed.map(commandRow));
}

function gitRows({ git }: Receipt): ReceiptRow[] {
  if (!git) return [];
  const { branch, switched_from, commits } = git;
  const titles = commits.map((title) => oneLine(title, 80));
  return [
    ...(switched_from ? [`Switched from ${switched_from} to ${branch}`] : []),
    ...(titles.length > 0 ? [`Committed on ${branch}: ${firstNames(titles, MOST.commits)}`] : []),
    ...(titles.length === 0 && !switched_from ? [`Moved ${branch} to another commit`] : []),
  ].map((text) => ({ text: oneRow(text) }));
}

const quoted = (output = "", most: number): ReceiptRow[] =>
  (output ? output.split("\n") : []).slice(-most).map((line) => ({ text: `  │ ${oneRow(line)}` }));

function flagRows(flag: Flag, showsExpectations: boolean): ReceiptRow[] {
  const isPlain = flag.kind === "flaky" || (!isDoubt(flag) && flag.kind !== "failure" && !flag.lost);
  const row: ReceiptRow = {
    text: `  ${flagRow(flag)}`,
    tone: flag.kind === "failure" ? "bad" : isPlain ? undefined : "warn",
  };
  if (!showsExpectations || flag.was === undefined) return [row];
  return [
    row,
    { text: `    was: ${oneRow(flag.was)}` },
    ...(flag.now === undefined ? [] : [{ text: `    now: ${oneRow(flag.now)}` }]),
  ];
}

/** Such as "3-5, 9". */
function describeRanges(lines: readonly number[]): string {
  const ranges: [number, number][] = [];
  for (const line of lines) {
    const last = ranges.at(-1);
    if (last && last[1] === line - 1) last[1] = line;
    else ranges.push([line, line]);
  }
  return firstNames(
    ranges.map(([start, end]) => (start === end ? `${start}` : `${start}-${end}`)),
    MOST.ranges,
  );
}

/** The verdict and its evidence. A turn that changed nothing, and was held to no check, has none. */
export function verdictRows(receipt: Pick<Receipt, "check"> & Judgement): ReceiptRow[] {
  const { verdict, check, flags = [], lines } = receipt;
  // A log of an earlier release has no summary.
  const summary =
    receipt.summary ?? (check && `The check ${check.passed ? "passed" : "did not pass"}: ${bothEnds(check.command)}`);
  if (!verdict || !summary) return [];
  const tones = {
    verified: "good",
    failed: "bad",
    tests_changed: receipt.weakened ? "bad" : "warn",
    unproven: undefined,
    unchecked: undefined,
  } as const;
  // What the tests have merely gained is no news. A log with no summary does not tell gains from losses.
  const isGain = ({ kind, lost, was }: Flag): boolean =>
    kind === "test" && was === undefined && !lost && receipt.summary !== undefined;
  const told =
    verdict === "tests_changed"
      ? flags.toSorted((a, b) => Number(isGain(a)) - Number(isGain(b)))
      : flags.filter((flag) => !isGain(flag));
  const notRun = (lines?.not_run ?? []).map(({ path, lines: numbers }) => `${oneRow(path)}:${describeRanges(numbers)}`);
  const isExplained = flags.some(({ kind, was }) => kind === "failure" || was !== undefined);
  const output = verdict === "failed" && !check?.passed ? check?.output : check?.earlier_output;
  return [
    {
      text: oneRow(`Verdict: ${verdict.replace("_", " ").toUpperCase()}. ${summary}`),
      tone: tones[verdict],
      isVerdict: true,
    },
    ...told.slice(0, MOST_ROWS).flatMap((flag) => flagRows(flag, verdict === "tests_changed")),
    ...(told.length > MOST_ROWS ? [{ text: `  and ${told.length - MOST_ROWS} more` }] : []),
    ...(notRun.length > 0 ? [{ text: `  No test runs ${firstNames(notRun, MOST.filesNotRun)}` }] : []),
    ...(isExplained ? [] : quoted(output, MOST.outputLines)),
  ];
}

/** What Kerf observed: the verdict, and then files, commands and refusals. */
export function receiptRows({ receipt }: StopDraft): ReceiptRow[] {
  const { changes, refused, searches = [] } = receipt;
  const plainRows = (texts: string[]): ReceiptRow[] => texts.map((text) => ({ text }));
  return [
    ...verdictRows(receipt),
    ...gitRows(receipt),
    ...plainRows(
      changes.length > 0
        ? [`Changed ${count(changes.length, "file")}: ${firstNames(changes.map(changeRow), MOST.files)}`]
        : [],
    ),
    ...commandRows(receipt),
    ...(receipt.running_jobs ?? []).map((job): ReceiptRow => ({ text: `Still running: ${bothEnds(job)}` })),
    ...section(
      "Stopped while still running:",
      (receipt.stopped_jobs ?? []).map((job) => ({ text: bothEnds(job), tone: "warn" })),
    ),
    ...section("Searched the web for:", plainRows(searches.map((query) => oneLine(query, 100)))),
    ...section(
      `Refused ${count(refused.length, "call")}:`,
      plainRows(refused.map(({ tool_name, reason }) => oneRow(`${tool_name}: ${oneLine(reason, 160)}`))),
    ),
  ];
}

export const receiptLines = (stop: StopDraft): string[] => receiptRows(stop).map(({ text }) => text);
