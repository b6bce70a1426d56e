// How undo's work reads, on any host.
import { relative } from "node:path";
import { firstNames } from "../base/lists.ts";
import { count, oneRow } from "../base/text.ts";
import type { RestoreIntent } from "./intent.ts";
import type { RestorePlan, RestoreStep } from "./plan.ts";
import type { Doubt } from "./version.ts";

const MOST_ROWS = 200;
const MOST_NAMES = 10;

export const DOUBTS: Record<Doubt, string> = {
  other_kerf: "changed while another Kerf ran a command too",
  job: "changed while only a background job ran, and may be your work",
  late: "changed while Kerf was not watching, and may be your work",
  server: "changed while another program, such as your server, was using it",
  committed: "you committed while a command ran",
  setup: "a SessionStart hook changed",
};

const SCAN_MARK = "*";
export const SCAN_LEGEND = `${SCAN_MARK} changed while a command ran. If you saved it yourself just then, Kerf can't tell.`;

/** One row, whatever the name holds. */
export const nameOf = (path: string, root: string): string => oneRow(relative(root, path) || ".");

export function namesInBrief(paths: readonly string[], root: string): string {
  const names = paths.map((path) => nameOf(path, root));
  return firstNames(names, MOST_NAMES);
}

export type Tense = "done" | "planned";

const VERBS = {
  done: { restore: "restored ", recreate: "recreated", remove: "removed  ", leave: "left alone", keep: "is kept" },
  planned: {
    restore: "restore ",
    recreate: "recreate",
    remove: "remove  ",
    leave: "leave alone",
    keep: "will be kept",
  },
};

export const isMarked = ({ seenByScan, before, after }: RestoreStep): boolean =>
  Boolean(seenByScan) && (after ?? before)?.kind !== "folder";

export function stepRow(step: RestoreStep, root: string, tense: Tense): string {
  const { path, before, after, keptAs } = step;
  const verbs = VERBS[tense];
  const remaking = before ? verbs.restore : verbs.recreate;
  const slash = (after ?? before)?.kind === "folder" ? "/" : "";
  const mark = isMarked(step) ? SCAN_MARK : " ";
  const kept = keptAs ? ` (what was there may be the only copy, and ${verbs.keep} as ${nameOf(keptAs, root)})` : "";
  return `${mark} ${after ? remaking : verbs.remove} ${nameOf(path, root)}${slash}${kept}`;
}

function capped<Item>(items: readonly Item[], row: (item: Item) => string): string[] {
  const more = items.length > MOST_ROWS ? [`  and ${items.length - MOST_ROWS} more`] : [];
  return [...items.slice(0, MOST_ROWS).map(row), ...more];
}

export const leftRows = ({ left }: RestorePlan, root: string, tense: Tense): string[] =>
  capped(left, ({ path, why }) => `  ${VERBS[tense].leave} ${nameOf(path, root)}: ${why}`);

export const planRows = (plan: RestorePlan, root: string, tense: Tense): string[] => [
  ...capped(plan.changes, (step) => stepRow(step, root, tense)),
  ...leftRows(plan, root, tense),
];

export function rollbackLines(report: RestorePlan & { remarks: string[]; keptIn?: string }, root: string): string[] {
  const rows = planRows(report, root, "done");
  return [
    `Rolled back ${count(report.changes.length, "change")}${rows.length > 0 ? ":" : "."}`,
    ...rows,
    ...(report.changes.some(isMarked) ? [SCAN_LEGEND] : []),
    ...(report.keptIn ? [`Copies of what was replaced are in ${report.keptIn}`] : []),
    ...report.remarks,
  ];
}

export function cutShortLines(
  kind: RestoreIntent["kind"],
  report: RestorePlan & { failure?: string },
  root: string,
): string[] {
  const rows = planRows(report, root, "done");
  const outcome = report.failure ? `could not be finished. ${report.failure}` : "is now finished";
  return [`An earlier ${kind} was cut short, and ${outcome}${rows.length > 0 ? ":" : "."}`, ...rows];
}

/** For the model: one indented row for each path. */
export const pathRows = (paths: readonly string[], root: string): string =>
  capped(paths, (path) => `  ${nameOf(path, root)}`).join("\n");
