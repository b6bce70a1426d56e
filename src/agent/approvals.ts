// Puts the gate's questions to a host, and keeps the answers that are meant to last.
import { dirname } from "node:path";
import { aborted } from "../base/signals.ts";
import { messageOf } from "../base/text.ts";
import type { Configuration } from "../config/bounds.ts";
import type { Answer, Host, Question } from "../core/run.ts";
import { type Bounds, decide } from "../permissions/decide.ts";
import { parseRule, type Rule, ruleForPath } from "../permissions/rules.ts";
import { findRepository } from "../workspace/git.ts";
import { isWithin, statOf } from "../workspace/paths.ts";

export interface Approval extends Question {
  /** It is an edit that `all-edits` would cover. */
  offersAllEdits: boolean;
}

/** What a host shows of the call that is asked about. Of a read, the paths say it all. */
export function previewText({ call, preview, effects }: Question): string {
  const paths = effects.flatMap((effect) => (effect.kind === "read" ? effect.path : []));
  return preview?.text ?? (paths.length > 0 ? paths.join("\n") : JSON.stringify(call.input, undefined, 2));
}

export interface ApprovalAnswer extends Answer {
  /** Until the session closes, a yes holds for the question's `rules`, or for every ordinary edit. */
  lasts?: "session" | "all-edits";
}

export type Approve = (question: Approval, signal: AbortSignal) => Promise<ApprovalAnswer>;

/** Files that decide what runs outside the sandbox still ask, as they do under any rule for all edits. */
const allEditsRule = ({ root, writable }: Bounds, home: string): Rule => ({
  ...parseRule("Edit", { root, home }),
  matches: (path) => writable.some((folder) => isWithin(folder, path)),
});

function isCoveredBy(added: readonly Rule[], { effects }: Question, bounds: Bounds): boolean {
  const rules = { ...bounds.rules, allow: [...bounds.rules.allow, ...added] };
  return decide({ ...bounds, rules, mode: "ask", planning: false }, { effects }).decision === "allow";
}

/** The repository or the folder that a path is in, unless that takes in the root, the home folder or credentials. */
function folderToOffer(path: string, { root, hidden }: Bounds, home: string): string | undefined {
  const own = statOf(path)?.isDirectory() ? path : dirname(path);
  const isModest = (folder: string): boolean =>
    [root, home, ...hidden].every((other) => !isWithin(folder, other)) &&
    hidden.every((other) => !isWithin(other, folder));
  return [findRepository(own)?.top ?? own, own].find(isModest);
}

/** The rules for a lasting yes. Whoever needs one file outside the root soon needs the next, so its folder is offered. */
function rulesToOffer(question: Question, bounds: Bounds, home: string): string[] {
  const { root, writable } = bounds;
  const wider = question.effects.flatMap((effect) => {
    if (effect.kind !== "read" && effect.kind !== "write") return [];
    if (writable.some((folder) => isWithin(folder, effect.path))) return [];
    const folder = folderToOffer(effect.path, bounds, home);
    const rule = ruleForPath(effect.kind === "read" ? "Read" : "Edit", folder ?? effect.path, root);
    return folder ? rule.replace(/\)$/, "/**)") : rule;
  });
  const parsed = wider.map((text) => parseRule(text, { root, home }));
  // With no need of them, the question is a hook's.
  const isAnswered = isCoveredBy(parsed, question, bounds) && !isCoveredBy([], question, bounds);
  return isAnswered ? [...new Set(wider)] : question.rules;
}

/** Asks one question at a time, also for subagents. */
export function rememberingApprovals(
  approve: Approve,
  { env, project }: Configuration,
  bounds: Bounds,
  notify: (message: string) => void,
): NonNullable<Host["approve"]> {
  const allEdits = allEditsRule(bounds, env.home);
  let previous: Promise<unknown> = Promise.resolve();

  async function save(rules: string[]): Promise<void> {
    const { saveRules } = await import("../config/settings/save-rules.ts");
    await saveRules(env, project, rules).then(
      () => notify(`Saved to .kerf/settings.local.json, which git ignores: ${rules.join(", ")}`),
      (error: unknown) => notify(`The rule holds for this session only, as it could not be saved: ${messageOf(error)}`),
    );
  }

  async function ask(question: Question, signal: AbortSignal): Promise<Answer> {
    if (signal.aborted) return { allowed: false };
    // Another agent's command may have been asked about the same host meanwhile.
    if (question.effects.some(({ kind }) => kind === "connect") && isCoveredBy([], question, bounds))
      return { allowed: true };
    const isEdit = question.rules.length > 0 && question.effects.some(({ kind }) => kind === "write");
    const offersAllEdits = isEdit && isCoveredBy([allEdits], question, bounds);
    const rules = rulesToOffer(question, bounds, env.home);
    const answer = await approve({ ...question, rules, offersAllEdits }, signal);
    if (!answer.allowed) return answer;
    if (answer.lasts === "all-edits" && offersAllEdits) bounds.rules.allow.push(allEdits);
    // Any yes to a host holds for the rest of the session: only new hosts ask.
    const kept = rules.filter((text) => answer.always || answer.lasts === "session" || text.startsWith("WebFetch("));
    bounds.rules.allow.push(...kept.map((text) => parseRule(text, { root: project.root, home: env.home })));
    if (answer.always && kept.length > 0) await save(kept);
    return answer;
  }

  return (question, signal) => {
    const isOpen = (): boolean => !isCoveredBy([], question, bounds);
    const wasOpen = question.rules.length > 0 && isOpen();
    // A lasting yes to one subagent may have answered those that waited behind it.
    const answer = previous.then(() => (wasOpen && !isOpen() ? { allowed: true } : ask(question, signal)));
    previous = Promise.race([answer.catch(() => {}), aborted(signal)]);
    return answer;
  };
}
