// Holds work that seems done to its check: the user's, or else one that Kerf finds.
import { clip } from "../base/text.ts";
import type { Ending } from "../core/entries.ts";
import type { Extension, RunContext } from "../core/extension.ts";
import type { ModelTraits } from "../core/model.ts";
import { handBack, timesHandedBack } from "../core/notes.ts";
import { flagRow } from "../core/render.ts";
import { type Flag, isDone } from "../core/verdict.ts";
import { dropRoutineLines } from "../toolchains/routine.ts";
import type { CheckRun, Judge } from "../verdict/judge.ts";

const MOST_HAND_BACKS = { named: 3, found: 1 };
const MOST_FLAGS_TOLD = 20;
/** A small model takes minutes to read a long output. */
const MOST_CHARACTERS_IF_GUIDED = 3000;

function shortenOutput({ check, printed }: CheckRun, { guided }: ModelTraits): string {
  const thin = dropRoutineLines(printed, check.tests);
  const text = thin ? `${thin.text}\n[${thin.loss}: run it yourself for those]` : printed;
  return guided ? clip(text, MOST_CHARACTERS_IF_GUIDED) : text;
}

function writeComplaint({ check, printed }: CheckRun, summary: string, flags: Flag[], isNamed: boolean): string {
  if (isNamed && !check.passed)
    return `You are not done: the user's check \`${check.command}\` ${check.cut_off ? "did not end in time" : "fails"}.\n${printed}`;
  const advice = {
    failed: "Kerf ran the tests. Fix the code, or say why they should fail.",
    tests_changed: "Put the tests back and fix the code, or say that you can't do this honestly.",
  };
  const told =
    check.verdict === "failed" || check.verdict === "tests_changed" ? [advice[check.verdict], printed] : undefined;
  return [
    `You are not done: ${summary}`,
    ...flags.slice(0, MOST_FLAGS_TOLD).map(flagRow),
    ...(told ?? ["The user wants proof: a test that fails without your change, and passes with it."]),
  ].join("\n");
}

/** Resolves to the ending, or to nothing once the work has been handed back. */
export async function runCheck(judge: Judge, traits: ModelTraits, context: RunContext): Promise<Ending | undefined> {
  const { log, signal } = context;
  const { terms } = judge;
  const { lastWords, check: latest, calls, callsAtCheck } = log.state.run;
  const answer = lastWords.trim();
  const completed: Ending = { reason: "completed", answer };
  const isWanted = terms ? !terms.afterChanges || latest || judge.hasChanges : judge.findsCheck && judge.hasChanges;
  if (!isWanted || log.state.planning) return completed;

  // With no call since the check, it would come out the same.
  const isKnown = latest !== undefined && calls === callsAtCheck && !judge.changedSince(latest);
  const fresh = isKnown ? undefined : await (terms ? judge.check(terms.command, context) : judge.findAndCheck(context));
  const check = isKnown ? latest : fresh?.check;
  if (!check) return completed;
  const proof = judge.findProof(check) ?? { ...check, summary: "", flags: [] };
  const isGood = isDone(proof, judge.demands) && (check.passed || !terms);
  if (signal.aborted && !(isGood && check.passed && proof.verdict !== "tests_changed"))
    return { ...context.stopped(), answer };
  if (isGood) return completed;

  const most = terms && (!check.passed || terms.strict) ? MOST_HAND_BACKS.named : MOST_HAND_BACKS.found;
  // Handed a whole suite's failure that the user did not ask about, a small model wrecks what was right.
  const isNews = terms !== undefined || proof.verdict !== "failed" || !(judge.modelSawFailure || traits.guided);
  if (!fresh || !isNews || timesHandedBack(log, "check") >= most) {
    const detail = terms && !check.passed ? `The check still fails: ${check.command}` : proof.summary;
    return { reason: "check_failed", answer, detail };
  }
  const told = { ...fresh, printed: shortenOutput(fresh, traits) };
  handBack(log, "check", writeComplaint(told, proof.summary, proof.flags, terms !== undefined));
  return undefined;
}

/**
 * Comes after the other extensions, since one of them, such as a hook that formats, may outdate the check. It also
 * meets work that no reply of the model's ended.
 */
export const recheck = (judge: Judge, traits: ModelTraits): Extension => ({
  async onStop(ending, context) {
    const { run, terms } = context.log.state;
    const isDue = run.check ? judge.changedSince(run.check) !== undefined : judge.hasChanges;
    if (terms?.profile !== "coding" || !isDue) return ending;
    const again = await runCheck(judge, traits, context);
    // The answer may no longer be the model's last words, as when a schema's JSON was taken out of them.
    return again && { ...again, answer: ending.answer };
  },
});
