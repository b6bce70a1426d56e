// Only the terminal's own palette is used, and no background but reverse video, so that light and dark themes both read well.
import { truncateToWidth, visibleWidth, wrapTextWithAnsi } from "@earendil-works/pi-tui";
import { head, plain, visible } from "../base/text.ts";

export type Paint = (text: string) => string;

let coloured = true;

export function useColour(wanted: boolean): void {
  coloured = wanted;
}

export const isColoured = (): boolean => coloured;

const attribute =
  (on: number, off: number): Paint =>
  (text) =>
    text && `\x1b[${on}m${text}\x1b[${off}m`;
const colour =
  (code: number): Paint =>
  (text) =>
    coloured ? attribute(code, 39)(text) : text;

export const bold = attribute(1, 22);
export const dim = attribute(2, 22);
export const italic = attribute(3, 23);
export const underline = attribute(4, 24);
export const inverse = attribute(7, 27);
export const struck = attribute(9, 29);
export const red = colour(31);
export const green = colour(32);
export const yellow = colour(33);
export const blue = colour(34);
export const magenta = colour(35);
export const cyan = colour(36);
export const unpainted: Paint = (text) => text;

const withoutTabs = (text: string): string => text.replaceAll("\t", "    ");

/** Text from a model, a file or a command, made safe to lay out. */
export const clean = (text: string): string => withoutTabs(plain(text));

/** For what the user approves: control characters, and those that take no room, are written as escapes. */
export const spelledOut = (text: string): string =>
  withoutTabs(visible(text)).replace(/[\p{Cf}\u2028\u2029]/gu, (char) => `\\u{${char.codePointAt(0)?.toString(16)}}`);

/** The library's fields draw a cursor of their own. Kerf uses the terminal's. */
// oxlint-disable-next-line no-control-regex
export const withoutDrawnCursor = (row: string): string => row.replace(/\x1b_pi:\/?fc\x07/g, "");

/** One row, cut to the width. */
export const fit = (row: string, width: number): string =>
  visibleWidth(row) <= width ? row : truncateToWidth(row, width, "…");

/** The first row's worth of a line of outside text, however long it is. */
export const glimpse = (line: string, width: number): string => fit(clean(head(line, width * 4)), width);

/** Wraps at words. `first` opens the first row, and `rest` the others. */
export function wrap(text: string, width: number, first = "", rest = " ".repeat(visibleWidth(first))): string[] {
  const rows = wrapTextWithAnsi(text, Math.max(2, width - Math.max(visibleWidth(first), visibleWidth(rest))));
  return rows.map((row, at) => (at === 0 ? first : rest) + row);
}

/** Breaks a line of unstyled text at the width, and keeps every space. For code and commands. */
export function slices(line: string, width: number): string[] {
  const rows: string[] = [];
  let row = "";
  let used = 0;
  for (const character of line) {
    // U+FE0F has no width of its own, but widens the symbol before it.
    const cells = character < "\x7f" || character === "\ufe0f" ? 1 : visibleWidth(character);
    if (used + cells > width && row) {
      rows.push(row);
      row = "";
      used = 0;
    }
    row += character;
    used += cells;
  }
  return [...rows, row];
}

/** Outside text as wrapped rows. The later rows of an indented line hang below its first. */
export const paragraphs = (text: string, width: number, paint: Paint = unpainted): string[] =>
  clean(text)
    .split("\n")
    .flatMap((line) => {
      const indent = /^ {0,8}/.exec(line)?.[0] ?? "";
      return wrap(line.slice(indent.length), width, indent, indent && `${indent}  `).map(paint);
    });

/** Two columns. Where the window is too narrow for both, the second goes under the first. */
export function table(pairs: readonly (readonly [string, string])[], width: number, paint: Paint = cyan): string[] {
  const column = Math.min(28, Math.max(...pairs.map(([left]) => visibleWidth(left)))) + 4;
  const hasRoom = width - column >= 24;
  return pairs.flatMap(([left, right]) => {
    const gap = column - 2 - visibleWidth(left);
    return hasRoom && gap >= 2
      ? wrap(right, width, `  ${paint(left)}${" ".repeat(gap)}`)
      : [...wrap(paint(left), width, "  "), ...wrap(right, width, " ".repeat(hasRoom ? column : 4))];
  });
}
