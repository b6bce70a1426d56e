// What a prompt asks for. The model says so, from a closed list, so the prompt may be in any language.
import type { Guide } from "./guide.ts";

export type Intent = "answer" | "repair" | "change";

const MEANINGS = {
  bug: "it says that a test fails or that something is broken, or asks to fix that",
  edit: "it asks to add, write, rename, move, remove or change something",
  question: "it only asks for information or an explanation, or is small talk",
  command: "it only asks to run a command",
};
const INTENTS: Record<keyof typeof MEANINGS, Intent> = {
  bug: "repair",
  edit: "change",
  question: "answer",
  command: "answer",
};
const [FIX, ONLY_RUN] = ["Fix a failure", "Run a command and fix nothing"];
const ACCOUNTS: Record<Intent, string> = {
  answer: "a question, so no file is edited",
  repair: "a failure to mend",
  change: "a change to make",
};

/** Undefined in doubt, unless the user has given a check that this turn must pass. */
export async function settleIntent(guide: Guide): Promise<Intent | undefined> {
  const { terms } = guide.judge;
  const first = await guide.classify("What kind of request is that?", MEANINGS);
  // A small model takes any prompt that starts with a command for an order to run it.
  const isReport = first === "command" && (await guide.pick("What does the request ask for?", [FIX, ONLY_RUN])) === FIX;
  const said = isReport ? "bug" : first;
  const intent = said ? INTENTS[said] : terms && !terms.afterChanges ? "repair" : undefined;
  guide.note(`The prompt is taken as ${ACCOUNTS[intent ?? "answer"]}.`);
  return intent;
}

/** Each wording alone mistakes some requests for the code, so it takes both to open the tests to a small model. */
export async function asksForTestWork(guide: Guide): Promise<boolean> {
  const picksTests = async (question: string, code: string, tests: string): Promise<boolean> =>
    (await guide.pick(question, [code, tests])) === tests;
  return (
    (await picksTests(
      "What does the request ask you to do?",
      "Fix or write the program's code",
      "Write or rewrite a test",
    )) && picksTests("What does the request ask you to edit?", "The program's code", "The tests")
  );
}

export const asksForMore = (guide: Guide, done: string): Promise<boolean> =>
  guide.agrees(`Done so far:\n${done}\n\nDoes the request ask for anything else?`);
