// How the end of a run reads, on any host.
import type { Check, Citation, CommandRecord, FileChange, Receipt, StopDraft } from "../core/entries.ts";
import { inputTokens } from "../core/model.ts";
import { flagRow } from "../core/render.ts";
import { count, dollars, duration, head, oneLine, oneRow, tail } from "../base/text.ts";

/** One line. Rows with a tone are those that a reader must not miss. */
export interface ReceiptRow {
  text: string;
  tone?: "good" | "warn" | "bad";
  isVerdict?: boolean;
}

const MOST_ROWS = 20;
/** A test may be gone or skipped in a turn that is verified all the same. */
const WEAKENS = /(test|assertion)s? removed|skips? added|deleted/;
const COMMAND_ENDS = 70;
const OUTPUT_LINES = { passed: 3, failed: 6 };

function section(label: string, rows: readonly ReceiptRow[], tone?: ReceiptRow["tone"]): ReceiptRow[] {
  const shown = rows.slice(0, MOST_ROWS).map((row) => ({ ...row, text: `  ${row.text}` }));
  const more = rows.length > MOST_ROWS ? [{ text: `  and ${rows.length - MOST_ROWS} more` }] : [];
  return rows.length === 0 ? [] : [{ text: label, tone }, ...shown, ...more];
}

export const changeRow = ({ path, change, added, removed }: FileChange): string =>
  `${oneRow(path)}${change === "edited" ? "" : ` (${change})`}${added === undefined ? "" : `  +${added} -${removed}`}`;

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

/** Undefined for a complete run. */
export function outcomeLine({ complete, reason, detail }: StopDraft): string | undefined {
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

function commandRow({ command, exit_code, stages, failed_stage, access }: CommandRecord): ReceiptRow {
  const status = exit_code === null ? "no exit" : `exit ${exit_code}`;
  const remarks = [
    failed_stage && `stage ${failed_stage} FAILED: exit ${stages?.join(" | ")}`,
    access && (access === "network" ? "with the network" : "outside the sandbox"),
  ];
  const tone = exit_code || failed_stage ? "bad" : access && "warn";
  return {
    text: [status, bothEnds(command), ...remarks.flatMap((remark) => (remark ? `[${remark}]` : []))].join("  "),
    tone,
  };
}

function commandRows({ commands, tool_calls, check }: Receipt): ReceiptRow[] {
  if (tool_calls === 0) return [{ text: "No tool ran: the model read and changed nothing." }];
  if (tool_calls && commands.length === 0)
    return [{ text: check ? "No command ran but the check." : "No command ran." }];
  const isCut = commands.length > MOST_ROWS;
  const listed = isCut ? commands.toReversed() : commands;
  const rows = listed.map(commandRow);
  const unlisted = listed.slice(MOST_ROWS).filter(({ access }) => access).length;
  const isWhole = !isCut && !commands.some(({ command }) => isLong(command));
  return [
    ...section(`Ran ${count(commands.length, "command")}${isCut ? ", latest first" : ""}:`, rows),
    ...(unlisted > 0 ? [{ text: `  ${unlisted} of those had the network or no sandbox`, tone: "warn" as const }] : []),
    ...(isWhole ? [] : [{ text: "  `kerf trace --html FILE` has each command whole" }]),
  ];
}

const quoted = (output = "", most: number): ReceiptRow[] =>
  (output ? output.split("\n") : []).slice(-most).map((line) => ({ text: `  │ ${oneRow(line)}` }));

function checkRows({ command, passed, cut_off, output, earlier_output }: Check): ReceiptRow[] {
  const word = passed ? "passed" : cut_off ? "cut off" : "FAILED";
  const earlier = [{ text: "With the earlier tests it FAILED:" }, ...quoted(earlier_output, OUTPUT_LINES.failed)];
  return [
    { text: `Check ${word}: ${bothEnds(command)}`, tone: word === "FAILED" ? "bad" : undefined },
    ...quoted(output, passed ? OUTPUT_LINES.passed : OUTPUT_LINES.failed),
    ...(earlier_output ? earlier : []),
  ];
}

function verdictRows({ verdict, why_unchecked, check, flags = [], tool_calls }: Receipt): ReceiptRow[] {
  if (!verdict || tool_calls === undefined) return [];
  const unchecked = why_unchecked ?? (check ? "The check did not run to its end" : "There was no check");
  const meanings: Record<typeof verdict, [string, ReceiptRow["tone"]]> = {
    verified: ["The check passes, also with the tests as the turn found them", "good"],
    tests_changed: [`The check passes, but ${check?.doubt}`, "warn"],
    failed: ["The check fails", "bad"],
    unchecked: [unchecked, check || flags.length > 0 ? "warn" : undefined],
  };
  const [meaning, tone] = meanings[verdict] ?? ["A later release of Kerf gave it"];
  return [{ text: oneRow(`Verdict: ${verdict.replace("_", " ").toUpperCase()}. ${meaning}.`), tone, isVerdict: true }];
}

/** What Kerf observed: files, commands, refusals, the check and, last, the verdict. */
export function receiptRows({ receipt }: StopDraft): ReceiptRow[] {
  const { changes, refused, check, verdict, searches = [], flags = [] } = receipt;
  const plainRows = (texts: string[]): ReceiptRow[] => texts.map((text) => ({ text }));
  const flagTone = verdict === "verified" ? undefined : "warn";
  const flagged = flags.filter(({ kind }) => kind !== "claim");
  const claims = flags.filter(({ kind }) => kind === "claim");
  return [
    ...section(`Changed ${count(changes.length, "file")}:`, plainRows(changes.map(changeRow))),
    ...commandRows(receipt),
    ...section("Stopped while still running:", plainRows(receipt.stopped_jobs?.map(bothEnds) ?? []), "warn"),
    ...section("Searched the web for:", plainRows(searches.map((query) => oneLine(query, 100)))),
    ...section(
      `Refused ${count(refused.length, "call")}:`,
      plainRows(refused.map(({ tool_name, reason }) => oneRow(`${tool_name}: ${oneLine(reason, 160)}`))),
    ),
    ...(check ? checkRows(check) : []),
    ...section(
      "Changes to the tests:",
      flagged.map((flag) => ({ text: flagRow(flag), tone: WEAKENS.test(flag.detail) ? "warn" : flagTone })),
      flagTone,
    ),
    ...claims.map((flag): ReceiptRow => ({ text: `${flagRow(flag)}.`, tone: "bad" })),
    ...verdictRows(receipt),
  ];
}

export const receiptLines = (stop: StopDraft): string[] => receiptRows(stop).map(({ text }) => text);
