// Subagents on the screen: a live row for each, and a window on the work of one.
import { matchesKey, visibleWidth } from "@earendil-works/pi-tui";
import { describeSubagentState } from "../agent/hosting/controls.ts";
import type { Session } from "../agent/session.ts";
import type { Subagent } from "../agent/subagents/subagents.ts";
import { oneLine } from "../base/text.ts";
import type { Entry } from "../core/entries.ts";
import { type Dialog, readArrowStep } from "./dialogs.ts";
import { bold, clean, cyan, dim, fit, wrap } from "./style.ts";
import { type Page, Transcript } from "./transcript.ts";

const MOST = { listed: 6, keptRows: 1000 };
const LEAST_TASK_WIDTH = 12;
/** The status line and some air. */
const OTHER_ROWS = 5;
const KEYS = "←→ another · ↑↓ scroll · s stops it · esc goes back";

/** A subagent's own transcript, which is printed nowhere. */
interface Inside {
  transcript: Transcript;
  rows: string[];
}

const insides = new WeakMap<Subagent, Inside>();

export function noteSubagentEntry(entry: Entry, subagent: Subagent, session: Session, page: Page): void {
  let inside = insides.get(subagent);
  if (!inside) {
    const rows: string[] = [];
    const print = (more: readonly string[]): void => {
      for (const row of more.slice(-MOST.keptRows)) rows.push(row);
      rows.splice(0, rows.length - MOST.keptRows);
    };
    insides.set(subagent, (inside = { rows, transcript: new Transcript({ width: page.width, print }) }));
  }
  inside.transcript.entry(entry, session);
}

/** What it is doing gives way first, and then its task. */
function subagentRow(subagent: Subagent, width: number): string {
  const { number, kind, prompt, status } = subagent;
  const head = `${status === "ended" ? dim("●") : cyan("○")} ${bold(`${number} ${clean(kind)}`)} `;
  const state = `  ${describeSubagentState(subagent)}`;
  const room = Math.max(LEAST_TASK_WIDTH, width - visibleWidth(head) - state.length);
  const doing = status === "running" && room >= 3 * LEAST_TASK_WIDTH && insides.get(subagent)?.transcript.doing;
  const task = fit(clean(oneLine(prompt, width)), doing ? Math.floor(room / 2) : room);
  return fit(head + task + dim((doing ? fit(`  ${doing}`, room - visibleWidth(task)) : "") + state), width);
}

export function subagentRows(all: readonly Subagent[], width: number): string[] {
  if (all.length === 0) return [];
  const more = all.length > MOST.listed ? `and ${all.length - MOST.listed} more · ` : "";
  const rows = all.slice(0, MOST.listed).map((subagent) => subagentRow(subagent, width));
  return ["", ...rows, fit(dim(`  ${more}ctrl-t looks inside or stops one`), width)];
}

/** It follows the work as it goes on, and stays on a subagent that ends. */
export class SubagentWindow implements Dialog<undefined> {
  readonly #list: () => readonly Subagent[];
  #shown: Subagent;
  /** How many rows before the end. */
  #scrolled = 0;

  constructor(first: Subagent, list: () => readonly Subagent[]) {
    this.#shown = first;
    this.#list = list;
  }

  rows(width: number, height: number): string[] {
    const { transcript, rows = [] } = insides.get(this.#shown) ?? {};
    const { progress } = this.#shown;
    if (progress) transcript?.progress(progress.callId, progress.text);
    const all = [...rows, ...(transcript?.live(width) ?? [])];
    const keys = wrap(dim(KEYS), width, "  ");
    const room = Math.max(1, height - keys.length - OTHER_ROWS);
    this.#scrolled = Math.max(0, Math.min(this.#scrolled, all.length - room));
    const body = all.slice(0, all.length - this.#scrolled).slice(-room);
    return [subagentRow(this.#shown, width), ...body.map((row) => fit(row, width)), "", ...keys];
  }

  key(data: string): { value: undefined } | undefined {
    if (matchesKey(data, "ctrl+t")) return { value: undefined };
    if (matchesKey(data, "s")) this.#shown.stop();
    this.#scrolled -= readArrowStep(data);
    const isBack = matchesKey(data, "left");
    if (!isBack && !matchesKey(data, "right") && !matchesKey(data, "tab")) return undefined;
    const all = isBack ? this.#list().toReversed() : this.#list();
    const { number } = this.#shown;
    this.#shown = all.find((each) => (isBack ? each.number < number : each.number > number)) ?? all[0] ?? this.#shown;
    this.#scrolled = 0;
    return undefined;
  }

  line(): { value: undefined } {
    return { value: undefined };
  }
}
