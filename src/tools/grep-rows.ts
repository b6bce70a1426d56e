// What grep asks of ripgrep, and the rows that it makes of the answer.
import { join, relative } from "node:path";
import { head, plain } from "../base/text.ts";
import { listedName, type Scope } from "./scope.ts";
import { lineMark } from "./seen-lines.ts";

const LONGEST_ROW = 300;
const SHOWN_BEFORE_MATCH = 100;
const MOST_LINE_BYTES = 4_000_000;
const MOST_CONTEXT = 20;
/** An escape, or a whole character class. */
const PATTERN_PIECE = /\\[^]|\[\^?\]?(?:\\[^]|[^\]\\])*\]|\n/g;

export interface Query {
  pattern: string;
  output_mode?: "content" | "files_with_matches" | "count";
  context?: number;
  ignore_case?: boolean;
  multiline?: boolean;
}

export interface GrepRow {
  path: string;
  text: string;
  isMatch: boolean;
  /** For a line that is shown whole. */
  mark?: string;
  whole?: { line: number; text: string };
  /** ripgrep may not have read the file as read_file does: it has other bytes than UTF-8, or lines that end in CR. */
  isMisread?: boolean;
}

export function buildSearchArguments({
  pattern,
  output_mode = "content",
  context = 0,
  ignore_case,
  multiline,
}: Query): string[] {
  const content = [
    "--line-number",
    "--column",
    `--context=${Math.min(context, MOST_CONTEXT)}`,
    "--no-context-separator",
    `--max-columns=${MOST_LINE_BYTES}`,
    "--max-columns-preview",
  ];
  const modes = { content, count: ["--count"], files_with_matches: ["--count", "--max-count=1"] };
  // A line break in a pattern stands for either kind, and can only be meant to cross lines.
  const regexp = pattern.replace(PATTERN_PIECE, (piece) => (/^(\\n|\n)$/.test(piece) ? "(?:\\r?\\n)" : piece));
  return [
    "--null",
    "--with-filename",
    "--no-heading",
    "--crlf",
    "--engine=auto",
    ...modes[output_mode],
    ...(ignore_case ? ["--ignore-case"] : []),
    ...(multiline || regexp !== pattern ? ["--multiline"] : []),
    ...(multiline ? ["--multiline-dotall"] : []),
    `--regexp=${regexp}`,
  ];
}

/** A glob with a folder in it matches at any depth. One that starts with ./ or / starts at `cwd` or at `searched`. */
export function globArguments(glob: string | undefined, cwd: string, searched: string): string[] {
  if (!glob) return [];
  const [, not = "", anchor, rest = ""] = /^(!?)(\.?\/)?(.*)$/s.exec(glob) ?? [];
  if (!anchor) return [`--glob=${not}${/^(?!\*\*).*\//.test(rest) ? "**/" : ""}${rest}`];
  const inner = relative(cwd, searched).replace(/[\\*?[\]{}]/g, "\\$&");
  return ["", inner].map((folder) => `--glob=${not}${join("/", folder, rest)}`);
}

/** As much of a line as fits in a row, around the match at the byte `column`, and where read_file finds it. */
function excerpt(line: string, column: number): string {
  if (line.length <= LONGEST_ROW) return plain(line);
  const bytes = Buffer.from(line);
  const from = column > LONGEST_ROW - SHOWN_BEFORE_MATCH ? column - SHOWN_BEFORE_MATCH : 0;
  const rest = bytes.toString("utf8", from, from + 4 * LONGEST_ROW).replace(/^\ufffd+/, "");
  const shown = `${plain(head(rest, LONGEST_ROW))}${rest.length > LONGEST_ROW ? "…" : ""}`;
  return from === 0 ? shown : `…${shown} [from column ${bytes.toString("utf8", 0, from).length + 1}]`;
}

/** `source` is the file's path, where its text was searched as ripgrep's input. */
export function parseRow(
  record: string,
  scope: Scope,
  mode: Query["output_mode"],
  source?: string,
): GrepRow | undefined {
  const end = record.indexOf("\0");
  const named = end < 0 ? /^(.*): (?:WARNING: stopped searching )?binary file/.exec(record)?.[1] : record.slice(0, end);
  const path = named && (source ?? named);
  if (!path?.startsWith("/") || !scope.mayList(path)) return undefined;
  const name = listedName(scope, path);
  const rest = record.slice(end + 1);
  if (mode === "files_with_matches") return { path, text: name, isMatch: true };
  if (mode === "count") return { path, text: `${name}: ${rest.trim()}`, isMatch: true };
  const [, line, column, found = ""] = /^(\d+)(?::(\d+):|[:-])(.*)$/s.exec(rest) ?? [];
  if (end < 0 || !line) return { path, text: `${name}: a binary file that matches`, isMatch: true };
  const sign = rest.charAt(line.length);
  scope.secrets.notice(found);
  const text = scope.secrets.mask(found);
  const at = Number(column ?? 0);
  const moved = text === found ? at : Buffer.byteLength(scope.secrets.mask(Buffer.from(found).toString("utf8", 0, at)));
  return {
    path,
    text: `${name}${sign}${line}${sign} ${excerpt(text, moved)}`,
    isMatch: sign === ":",
    mark: text.length <= LONGEST_ROW ? lineMark(text) : undefined,
    whole: text.length <= LONGEST_ROW ? { line: Number(line), text: plain(text) } : undefined,
    isMisread: /\ufffd|\r./.test(text),
  };
}
