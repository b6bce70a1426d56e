// How the terminal lays out what a slash command shows, and the lists that it offers.
import type { ChoiceList, Shown } from "../agent/commands/host.ts";
import type { Section } from "../agent/inventory/rows.ts";
import { groupBy } from "../base/lists.ts";
import { changeRow } from "../report/receipt.ts";
import type { DescribedChange } from "../undo/describe.ts";
import { outputRows } from "./calls.ts";
import { type Choice, type Dialog, Menu, Picker } from "./dialogs.ts";
import { diffRows } from "./diff.ts";
import { renderMarkdown } from "./markdown.ts";
import { bold, clean, cyan, dim, paragraphs, table, unpainted, yellow } from "./style.ts";

const MOST_DIFF_ROWS = 1000;
const STATE_PAINTS = { idle: dim, missed: yellow };

function sectionRows({ title, rows }: Section, width: number): string[] {
  const pairs = groupBy(rows, ({ name }) => name).flatMap(([name, own]) =>
    own.map(({ detail, state }, at): [string, string] => [
      at > 0 ? "" : (state ? STATE_PAINTS[state] : cyan)(clean(name)),
      `${own.length > 1 ? "• " : ""}${clean(detail)}`,
    ]),
  );
  return [...paragraphs(title, width, bold), ...table(pairs, width, unpainted)].filter((row) => row.trim());
}

function changeRows(change: DescribedChange, width: number): string[] {
  const lines = change.text ? diffRows(change.text, width) : [];
  const more = lines.length > MOST_DIFF_ROWS ? [dim(`  and ${lines.length - MOST_DIFF_ROWS} more rows`)] : [];
  return [...paragraphs(changeRow(change), width, bold), ...lines.slice(0, MOST_DIFF_ROWS), ...more];
}

export function shownRows(shown: Shown, width: number): string[] {
  switch (shown.kind) {
    case "tables":
      return shown.sections.flatMap((section) => sectionRows(section, width));
    case "diff":
      return shown.files.flatMap((change) => ["", ...changeRows(change, width)]).slice(1);
    case "output":
      return outputRows(shown.text, width);
    case "aside":
      return [...renderMarkdown(shown.text, width - 2), ...paragraphs(shown.remark, width - 2, dim)].map(
        (row) => `${cyan("┆")} ${row}`,
      );
    case "address":
      // The terminal wraps it, so that it can be clicked or copied whole.
      return [cyan(clean(shown.text))];
  }
}

export function makeChoiceDialog({ title, choices, current, typed }: ChoiceList): Dialog<string> {
  const labelled = choices.map((choice) => ({ ...choice, label: clean(choice.value) }));
  const other = (value: string): Choice<string> | undefined =>
    typed?.test(value) ? { label: value, value } : undefined;
  const selected = choices.findIndex(({ value }) => value === current);
  return typed ? new Picker(title, labelled, other) : new Menu(title, labelled, { selected: Math.max(0, selected) });
}
