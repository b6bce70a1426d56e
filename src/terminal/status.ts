// The rows above the draft: the spinner, the todos, the queue and the status line.
import { basename } from "node:path";
import { visibleWidth } from "@earendil-works/pi-tui";
import { contextTokens, isCostKnown, windowTokens } from "../agent/hosting/controls.ts";
import type { Session } from "../agent/session.ts";
import type { Todo } from "../core/entries.ts";
import { count, dollars, oneLine } from "../base/text.ts";
import { readBranch, findRepository } from "../workspace/git.ts";
import { todoRow } from "./calls.ts";
import type { Sessions } from "../agent/hosting/sessions.ts";
import { blue, clean, cyan, dim, fit, green, magenta, red, yellow } from "./style.ts";

export interface Work {
  ms: number;
  stopping: boolean;
  setUp: string;
  phase: string;
  /** A command is running that could become a job. */
  movable: boolean;
}

const SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏";
const MOST = { todos: 5, queued: 3 };
/** Work that has not said what it is gets no spinner before this, so that quick commands don't flash one. */
const QUICK_MS = 250;
const MODE_PAINTS = { "read-only": blue, ask: cyan, "workspace-write": green, "danger-full-access": red };

function spinnerRow({ ms, stopping, setUp, phase, movable }: Work, todos: readonly Todo[], width: number): string {
  const active = todos.find(({ status }) => status === "in_progress")?.active_form;
  const routine = /^(Thinking|Writing|Working)$/.test(phase);
  const doing = stopping ? "Stopping" : setUp || (routine && active) || phase || "Working";
  const seconds = Math.floor(ms / 1000);
  const time = seconds < 60 ? `${seconds}s` : `${Math.floor(seconds / 60)}m ${seconds % 60}s`;
  const keys = movable && width >= 70 ? "esc stops · ctrl-b moves it to the background" : "esc stops";
  const tail = width < 50 ? ` ${time}` : `  ${time} · ${keys}`;
  const text = fit(clean(oneLine(doing, 300)), width - 2 - tail.length);
  return `${cyan(SPINNER[Math.floor(ms / 100) % SPINNER.length] ?? "")} ${text}${dim(tail)}`;
}

function todoRows(todos: readonly Todo[], width: number): string[] {
  const next = todos.findIndex(({ status }) => status !== "completed");
  if (next < 0) return [];
  const first = Math.max(0, Math.min(next - 1, todos.length - MOST.todos));
  const later = todos.length - first - MOST.todos;
  const rows = todos.slice(first, first + MOST.todos).map((todo) => todoRow(todo, width));
  return later > 0 ? [...rows, dim(`    and ${later} more`)] : rows;
}

export function activityRows(work: Work | undefined, todos: readonly Todo[], queue: string[], width: number): string[] {
  const spinning = work && (work.phase || work.setUp || work.ms > QUICK_MS);
  const rows = [
    ...(spinning ? [spinnerRow(work, todos, width)] : []),
    ...todoRows(todos, width),
    ...queue.slice(0, MOST.queued).map((text) => dim(`  queued: ${clean(oneLine(text, width))}`)),
    ...(queue.length > MOST.queued ? [dim(`  and ${queue.length - MOST.queued} more queued`)] : []),
  ];
  return rows.length > 0 ? ["", ...rows] : [];
}

function costWords({ budget: { limits, spend } }: Sessions, session: Session): string {
  if (limits.usd !== undefined) return `${dollars(spend.cost_usd)} of ${dollars(limits.usd)}`;
  const unreported = session.subagents.unreported.reduce((sum, each) => sum + (each.spend?.cost_usd ?? 0), 0);
  return isCostKnown(session) ? dollars(session.state.costUsd + unreported) : "cost unknown";
}

/** Part of the status line, and the room that is kept for it, so that the line's form stays as its figures grow. */
type Part = [text: string, room: number];

const SEPARATOR = " · ";
const ROOM = {
  mode: "workspace-write".length,
  sandbox: "sandbox".length,
  cost: "$0.0000".length,
  jobs: "9 jobs".length,
};
const BRANCH_FRESH_MS = 500;

const part = (text: string, room = 0): Part => [text, Math.max(room, visibleWidth(text))];
const measureParts = (parts: Part[]): number => parts.reduce((sum, [, room]) => sum + room + SEPARATOR.length, 0);

/** Ever shorter forms of the status. */
function forms(sessions: Sessions, session: Session): Part[][] {
  const { mode, planning } = session.mode;
  const limitUsd = sessions.budget.limits.usd;
  const id = clean(session.model.info.id);
  const model = part(dim(id));
  const shortModel = part(dim(id.replace(/^.*\/(claude-)?/, "")));
  const terms = part(planning ? magenta("plan") : MODE_PAINTS[mode](mode), ROOM.mode);
  const unconfined = (mode === "danger-full-access" && !planning) || sessions.sandboxed === false;
  const { allowNetwork } = session.bounds;
  const confined = sessions.sandboxed
    ? dim(allowNetwork && !planning && mode !== "read-only" ? "sandbox+net" : "sandbox")
    : "";
  const sandbox = part(
    unconfined ? yellow("no sandbox") : confined,
    allowNetwork ? "sandbox+net".length : ROOM.sandbox,
  );
  const percent = Math.round((100 * contextTokens(session.state)) / windowTokens(session));
  const paint = percent >= 70 ? yellow : dim;
  const context = part(paint(`${percent}% context`), "100% context".length);
  const share = part(paint(`${percent}%`), "100%".length);
  const cost = part(
    dim(costWords(sessions, session)),
    ROOM.cost + (limitUsd === undefined ? 0 : ` of ${dollars(limitUsd)}`.length),
  );
  const running = [...session.jobs.values()].filter((job) => job.running).length;
  const jobs = part(running > 0 ? count(running, "job") : "", ROOM.jobs);
  return [
    [model, terms, sandbox, context, cost, jobs],
    [shortModel, terms, sandbox, context, cost, jobs],
    [shortModel, terms, sandbox, share, cost, jobs],
    [terms, sandbox, share, cost, jobs],
    [terms, ...(unconfined ? [sandbox] : []), share, cost],
  ];
}

let branch = { root: "", name: "", readAt: -Infinity };

/** Read from git's files, and not for each frame. */
function branchAt(root: string): string {
  if (root !== branch.root || performance.now() - branch.readAt > BRANCH_FRESH_MS) {
    const repository = findRepository(root);
    branch = { root, name: repository ? readBranch(repository) : "", readAt: performance.now() };
  }
  return branch.name;
}

/** The folder, the branch and the session's name. The longest gives way first. */
function placeWords({ name }: Sessions, { bounds: { root } }: Session, width: number): string {
  const texts = [basename(root) || root, branchAt(root), name ?? ""].map((text) => clean(oneLine(text, 200)));
  const joined = (most: number): string => texts.flatMap((text) => (text ? fit(text, most) : [])).join(SEPARATOR);
  let most = width;
  while (most > 1 && visibleWidth(joined(most)) > width) most--;
  return joined(most);
}

/** The place is at the rule's right end where it fits, and otherwise on a row above it. */
export function statusRows(sessions: Sessions, width: number): string[] {
  const rule = (length: number): string => dim("─".repeat(Math.max(0, length)));
  const session = sessions.current;
  if (!session) return [rule(width)];
  const all = forms(sessions, session);
  const form = all.find((parts) => measureParts(parts) <= width) ?? all.at(-1) ?? [];
  const left = fit(`${rule(1)} ${form.flatMap(([text]) => text || []).join(dim(SEPARATOR))} `, width);
  const place = placeWords(sessions, session, width - 2);
  const right = ` ${dim(place)} ${rule(1)}`;
  if (measureParts(form) + visibleWidth(right) < width)
    return [left + rule(width - visibleWidth(left) - visibleWidth(right)) + right];
  return [`  ${dim(place)}`, left + rule(width - visibleWidth(left))];
}
