// Puts the gate's questions to a host, and keeps the answers that are meant to last.
import { aborted } from "../base/signals.ts";
import { messageOf } from "../base/text.ts";
import type { Configuration } from "../config/bounds.ts";
import type { Answer, Host, Question } from "../core/run.ts";
import { type Bounds, decide } from "../permissions/decide.ts";
import { parseRule, type Rule } from "../permissions/rules.ts";
import { isWithin } from "../workspace/paths.ts";

export interface Approval extends Question {
  /** It is an edit that `all-edits` would cover. */
  offersAllEdits: boolean;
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

function isCoveredBy(rule: Rule, { effects, rules }: Question, bounds: Bounds): boolean {
  if (rules.length === 0 || !effects.some(({ kind }) => kind === "write")) return false;
  const widened = { ...bounds.rules, allow: [...bounds.rules.allow, rule] };
  return decide({ ...bounds, rules: widened, mode: "ask", planning: false }, { effects }).decision === "allow";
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
    const offersAllEdits = isCoveredBy(allEdits, question, bounds);
    const answer = await approve({ ...question, offersAllEdits }, signal);
    if (!answer.allowed) return answer;
    if (answer.lasts === "all-edits" && offersAllEdits) bounds.rules.allow.push(allEdits);
    // Any yes to a host holds for the rest of the session: only new hosts ask.
    const kept = question.rules.filter(
      (text) => answer.always || answer.lasts === "session" || text.startsWith("WebFetch("),
    );
    bounds.rules.allow.push(...kept.map((text) => parseRule(text, { root: project.root, home: env.home })));
    if (answer.always && kept.length > 0) await save(kept);
    return answer;
  }

  return (question, signal) => {
    const answer = previous.then(() => ask(question, signal));
    previous = Promise.race([answer.catch(() => {}), aborted(signal)]);
    return answer;
  };
}
