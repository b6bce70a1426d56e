// A list of matches or files, with each path that its rows repeat written once above them. Nothing is lost.
import type { ToolOutput } from "../core/tool.ts";

/** The file of a match or of a line beside one. A name such as `db.sql-2024-01` looks like the second kind. */
const FILE = /^[^\s:]{1,300}?\.\w+(?=([:-])\d+\1)/;
/** Of a row that is only a path. */
const FOLDER = /^[^\s:]{1,300}\/(?=[^\s/:]+$)/;
const LEAST_SAVED = 300;

export function groupPaths(result: ToolOutput): ToolOutput {
  const { output, data } = result;
  const rows = output.split("\n");
  const files = rows.map((row) => FILE.exec(row));
  const matched = new Set(files.flatMap((file) => (file?.[1] === ":" ? file[0] : [])));
  const starts = rows.map((row, at) => (matched.has(files[at]?.[0] ?? "") ? files[at] : FOLDER.exec(row))?.[0]);
  const grouped = rows.flatMap((row, at) => {
    const start = starts[at];
    const isFirst = start !== starts[at - 1];
    if (!start || (isFirst && start !== starts[at + 1])) return row;
    const rest = `  ${row.slice(start.length + Number(!start.endsWith("/")))}`;
    return isFirst ? [start, rest] : rest;
  });
  const text = grouped.join("\n");
  if (output.length - text.length < LEAST_SAVED) return result;
  if (!data?.command) return { ...result, output: text };
  const printed_lines = (data.command.printed_lines ?? 0) + grouped.length - rows.length;
  return { ...result, output: text, data: { ...data, command: { ...data.command, printed_lines } } };
}
