// The user's check: the task is done only when it passes.
import type { Ending } from "../core/entries.ts";
import type { Extension, RunContext } from "../core/extension.ts";
import { handBack, timesHandedBack } from "../core/notes.ts";
import { flagRow } from "../core/render.ts";
import type { CheckRun, Judge } from "../verdict/judge.ts";
import { TURN_START } from "../undo/recorder.ts";

const MOST_HAND_BACKS = 3;
const MOST_FLAGS_TOLD = 20;

function writeComplaint({ check, output }: CheckRun, judge: Judge): string {
  if (!check.passed) return `You are not done: the user's check \`${check.command}\` fails.\n${output}`;
  return [
    `You are not done: the user's check \`${check.command}\` passes now, but ${check.doubt}.`,
    ...judge.flagsOf(check).slice(0, MOST_FLAGS_TOLD).map(flagRow),
    "Put the tests back and fix the code, or say that you can't do this honestly.",
    ...(check.earlier_output === undefined ? [] : [output]),
  ].join("\n");
}

/** Resolves to the ending, or to nothing once the work has been handed back. */
export async function runCheck(judge: Judge, context: RunContext): Promise<Ending | undefined> {
  const { log, signal } = context;
  const { terms } = judge;
  const { lastWords, check: latest, calls, callsAtCheck } = log.state.run;
  const answer = lastWords.trim();
  const completed: Ending = { reason: "completed", answer };
  if (!terms || log.state.planning) return completed;
  const isUneventful = (): boolean => judge.workspace.recorder.mark() === TURN_START && !/\b(pass|green)/i.test(answer);
  if (terms.afterChanges && !latest && isUneventful()) return completed;

  // With no call since the check, it would come out the same.
  const isKnown = latest !== undefined && calls === callsAtCheck && !judge.changedSince(latest);
  const run = isKnown ? { check: latest, output: "" } : await judge.check(terms.command, context);
  const { check } = run;
  if (signal.aborted && check.verdict !== "verified") return { ...context.stopped(), answer };
  if (check.verdict === "verified" || (check.passed && !terms.strict)) return completed;
  if (isKnown || timesHandedBack(log, "check") >= MOST_HAND_BACKS) {
    const detail = check.passed ? `The check passes, but ${check.doubt}.` : `The check still fails: ${check.command}`;
    return { reason: "check_failed", answer, detail };
  }
  handBack(log, "check", writeComplaint(run, judge));
  return undefined;
}

/** Comes after the other extensions, since one of them, such as a hook that formats, may outdate the check. */
export const recheck = (judge: Judge): Extension => ({
  async onStop(ending, context) {
    const { check } = context.log.state.run;
    if (!judge.terms || !check?.passed || !judge.changedSince(check)) return ending;
    const again = await runCheck(judge, context);
    // The answer may no longer be the model's last words, as when a schema's JSON was taken out of them.
    return again && { ...again, answer: ending.answer };
  },
});
