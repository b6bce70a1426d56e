// A verdict as Markdown, for a pull request. Whatever came from the project is shown as code, so it can't mention or link.
import { keepFirst } from "../base/lists.ts";
import { count, oneRow } from "../base/text.ts";
import type { Receipt } from "../core/entries.ts";
import { code, fenced } from "./markdown-export.ts";
import { changeRow, verdictRows } from "./receipt.ts";

const MOST_FILES = 100;
const PLAIN_WORD = /^\(?[a-z\d']+\)?[.,:]?$/i;

/** Only whole words become code, since two spans that touch would open each other. */
const asProse = (summary: string): string =>
  oneRow(summary).replace(/`([^`]+)`(?!\S)|\S+/g, (word, quoted?: string) =>
    PLAIN_WORD.test(word) ? word : code(quoted ?? word),
  );

export function verdictMarkdown(receipt: Receipt): string {
  const { verdict = "unchecked", summary = "", changes } = receipt;
  const evidence = verdictRows(receipt).flatMap(({ text, isVerdict }) => (isVerdict ? [] : text.slice(2)));
  const parts = [
    `### Kerf: ${verdict.replace("_", " ")}`,
    asProse(summary),
    ...(evidence.length > 0 ? [fenced(evidence.join("\n"))] : []),
    `<details><summary>${count(changes.length, "changed file")}</summary>`,
    fenced(keepFirst(changes.map(changeRow), MOST_FILES).join("\n")),
    "</details>",
  ];
  return `${parts.join("\n\n")}\n`;
}
