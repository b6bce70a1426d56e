// Places a hunk in a text. Lines of context stay byte for byte as the text has them.
import { usualEnding } from "../lines.ts";
import { loosely } from "../replace.ts";
import { type Hunk, sideOf } from "./parse.ts";

export type Placement =
  /** `next` is the offset from which the next hunk is sought. `rival` is the offset of a second place that fits. */
  | { text: string; start: number; next: number; loose: boolean; rival?: number }
  | { text?: undefined; missingAnchor?: string };

/** A text whose every line ends in `separator`. */
interface Lines {
  text: string;
  separator: string;
}

type Likeness = (line: string) => string;

const exactly: Likeness = (line) => line;
const roughly: Likeness = (line) => loosely(line).trimEnd();

function lineFrom({ text, separator }: Lines, start: number): { content: string; end: number } {
  const end = text.indexOf(separator, start) + 1;
  const isCrlf = separator === "\n" && text[end - 2] === "\r";
  return { content: text.slice(start, end - (isCrlf ? 2 : 1)), end };
}

/** Each place from `from` on where these whole lines stand. */
function* findPlaces(lines: Lines, wanted: string[], from: number, like: Likeness): Generator<[number, number]> {
  const { text, separator } = lines;
  const sought = wanted.map(like);
  for (let start = from; start < text.length; start = text.indexOf(separator, start) + 1) {
    let end = start;
    const fits = sought.every((content) => {
      if (end === text.length) return false;
      const line = lineFrom(lines, end);
      end = line.end;
      return like(line.content) === content;
    });
    if (fits) yield [start, end];
  }
}

/** The start of the first line that is the anchor, or else holds it. */
function findAnchor(lines: Lines, anchor: string, from: number): number | undefined {
  const [whole] = findPlaces(lines, [anchor], from, (line) => line.trim());
  if (whole) return whole[0];
  const inside = lines.text.indexOf(anchor, from);
  return inside < 0 ? undefined : lines.text.lastIndexOf(lines.separator, inside) + 1;
}

/** A new line ends as the line that it replaces or follows does. */
function spliced(lines: Lines, hunk: Hunk, start: number, usual: string): { text: string; next: number } {
  let offset = start;
  let ending = usual;
  let middle = "";
  const replacedEndings: string[] = [];
  for (const { mark, text } of hunk.lines) {
    if (mark === "+") {
      middle += text + (replacedEndings.shift() ?? ending);
      continue;
    }
    const { content, end } = lineFrom(lines, offset);
    ending = lines.text.slice(offset + content.length, end);
    if (mark === "-") replacedEndings.push(ending);
    else {
      middle += content + ending;
      replacedEndings.length = 0;
    }
    offset = end;
  }
  return { text: lines.text.slice(0, start) + middle + lines.text.slice(offset), next: start + middle.length };
}

function place(lines: Lines, hunk: Hunk, from: number, usual: string): Placement {
  let anchored: number | undefined;
  for (const anchor of hunk.anchors) {
    const after = anchored === undefined ? undefined : lineFrom(lines, anchored).end;
    // Two hunks in one function both name it, and the second is then already past its line.
    const found = findAnchor(lines, anchor, after ?? from) ?? findAnchor(lines, anchor, after ?? 0);
    if (found === undefined) return { missingAnchor: anchor };
    anchored = found;
  }
  const before = sideOf(hunk, "before");
  if (before.length === 0) {
    const start = anchored === undefined || hunk.atEnd ? lines.text.length : lineFrom(lines, anchored).end;
    return { ...spliced(lines, hunk, start, usual), start, loose: false };
  }
  for (const like of [exactly, roughly]) {
    const starts: number[] = [];
    for (const [start, end] of findPlaces(lines, before, anchored ?? from, like)) {
      if (!hunk.atEnd || end === lines.text.length) starts.push(start);
      if (starts.length === 2) break;
    }
    const [start, rival] = starts;
    if (start !== undefined) return { ...spliced(lines, hunk, start, usual), start, rival, loose: like === roughly };
  }
  // An empty row before the next header may only set the two apart.
  const last = hunk.lines.at(-1);
  const endsBlank = last?.mark === " " && !last.text && before.length > 1;
  return endsBlank ? place(lines, { ...hunk, lines: hunk.lines.slice(0, -1) }, from, usual) : {};
}

/** Applies the hunk at the first place that fits, after its anchors or else from the offset `from`. */
export function applyHunk(source: string, hunk: Hunk, from: number): Placement {
  const usual = usualEnding(source);
  const separator = usual.slice(-1);
  // A last line with no ending is lent one, and stays without.
  const isOpen = source !== "" && !source.endsWith(separator);
  const lines = { text: isOpen ? source + usual : source, separator };
  const placed = place(lines, hunk, isOpen && from >= source.length ? lines.text.length : from, usual);
  if (placed.text === undefined || !isOpen) return placed;
  return { ...placed, text: placed.text.slice(0, placed.text.endsWith("\r\n") ? -2 : -1) };
}
