// Cutting a result to its cap. The footer says what was cut and how to get it, and counts against the cap.
import { clip, head } from "./text.ts";

/** Words for a result of which only `kept` rows or characters are shown. Empty if there is nothing to say. */
type Footer = (kept: number) => string;

const withFooter = (text: string, footer: string): string => [text, footer].filter(Boolean).join("\n");

/** The first rows that fit. `footer` is also asked when all of them do. */
export function firstRows(rows: readonly string[], characters: number, footer: Footer): { text: string; kept: number } {
  let kept = 0;
  let length = 0;
  for (const row of rows) {
    length += row.length + 1;
    if (length > characters) break;
    kept++;
  }
  const joinKept = (): string => withFooter(rows.slice(0, kept).join("\n"), footer(kept));
  while (kept > 0 && joinKept().length > characters) kept--;
  return { text: joinKept(), kept };
}

/** The start of a text that is too long. */
export function firstPart(text: string, characters: number, footer: Footer): string {
  if (text.length <= characters) return text;
  const start = head(text, characters - footer(characters).length - 1);
  return withFooter(start, footer(start.length));
}

/** The start and the end of a text that is too long. */
export const bothEnds = (text: string, characters: number, footer: string): string =>
  withFooter(clip(text, characters - footer.length - 1), footer);
