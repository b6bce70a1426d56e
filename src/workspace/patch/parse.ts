// The patch format that OpenAI's models write.
import { oneLine } from "../../base/text.ts";

export interface HunkLine {
  mark: " " | "-" | "+";
  text: string;
}

export interface Hunk {
  /** The texts after `@@`: lines that lead to the change, such as a class and then its method. */
  anchors: string[];
  lines: HunkLine[];
  atEnd: boolean;
}

export type FilePatch =
  | { action: "add"; path: string; content: string }
  | { action: "delete"; path: string }
  | { action: "update"; path: string; moveTo?: string; hunks: Hunk[] };

const FILE_HEADER = /^\*\*\* (Add|Delete|Update) File: *(\S.*?)\s*$/;
const MOVE_HEADER = /^\*\*\* Move to: *(\S.*?)\s*$/;
/** A unified diff's line numbers, which say nothing here. */
const LINE_NUMBERS = /^-\d+(,\d+)? \+\d+(,\d+)? @@/;

const badLine = (line: string, why: string): Error =>
  new Error(`The patch can't be read at "${oneLine(line, 80)}": ${why}. Nothing was changed.`);

function extractBody(patch: string): string[] {
  const lines = patch.trim().split(/\r?\n/);
  // A here-document or a code fence may be around it.
  const wrapped = /^(.*<<|```)/.test(lines[0] ?? "") ? lines.slice(1, -1) : lines;
  if (wrapped[0]?.trim() !== "*** Begin Patch") throw badLine(lines[0] ?? "", "it must start with *** Begin Patch");
  if (wrapped.at(-1)?.trim() !== "*** End Patch") throw badLine(lines.at(-1) ?? "", "it must end with *** End Patch");
  return wrapped.slice(1, -1);
}

const withoutBlankEnd = (lines: string[]): string[] => lines.slice(0, lines.findLastIndex(Boolean) + 1);

function parseHunks(rows: string[]): Hunk[] {
  const hunks: Hunk[] = [];
  for (const row of withoutBlankEnd(rows)) {
    const isHeader = row.startsWith("@@");
    let hunk = hunks.at(-1);
    if (hunk?.atEnd && !row) continue;
    if (!hunk || hunk.atEnd || (isHeader && hunk.lines.length > 0)) {
      hunk = { anchors: [], lines: [], atEnd: false };
      hunks.push(hunk);
    }
    // An empty row is an empty line of context whose space was lost.
    const mark = row[0] ?? " ";
    if (isHeader) {
      const anchor = row.slice(2).trim().replace(LINE_NUMBERS, "").replace(/@@$/, "").trim();
      if (anchor) hunk.anchors.push(anchor);
    } else if (row.trim() === "*** End of File") hunk.atEnd = true;
    else if (mark === " " || mark === "-" || mark === "+") hunk.lines.push({ mark, text: row.slice(1) });
    else throw badLine(row, "each line of a hunk starts with a space, - or +");
  }
  return hunks.filter(({ lines }) => lines.length > 0);
}

function joinContent(rows: string[]): string {
  const stray = rows.find((row) => row && !row.startsWith("+"));
  if (stray) throw badLine(stray, "each line of a new file starts with +");
  return withoutBlankEnd(rows)
    .map((row) => `${row.slice(1)}\n`)
    .join("");
}

function parseFilePatch([header = "", ...rows]: string[]): FilePatch {
  const [, verb, path] = FILE_HEADER.exec(header) ?? [];
  if (!path) throw badLine(header, "a file starts with *** Add File:, *** Update File: or *** Delete File:");
  if (verb === "Add") return { action: "add", path, content: joinContent(rows) };
  if (verb === "Delete") {
    if (rows.some(Boolean)) throw badLine(header, "no lines follow a deletion");
    return { action: "delete", path };
  }
  const moveTo = MOVE_HEADER.exec(rows[0] ?? "")?.[1];
  const hunks = parseHunks(rows.slice(moveTo ? 1 : 0));
  if (!moveTo && hunks.every(({ lines }) => lines.every(({ mark }) => mark === " ")))
    throw badLine(header, "it has no line that starts with - or +");
  return { action: "update", path, moveTo, hunks };
}

/** Throws, naming the line, for a patch that is malformed or empty. */
export function parsePatch(patch: string): FilePatch[] {
  const sections: string[][] = [];
  for (const line of extractBody(patch)) {
    const current = sections.at(-1);
    if (current && !FILE_HEADER.test(line)) current.push(line);
    else if (line.trim()) sections.push([line]);
  }
  if (sections.length === 0) throw new Error("The patch is empty.");
  return sections.map(parseFilePatch);
}

/** A hunk's lines as they are before it, or after it. */
export const sideOf = ({ lines }: Hunk, side: "before" | "after"): string[] =>
  lines.filter(({ mark }) => mark !== (side === "before" ? "+" : "-")).map(({ text }) => text);
