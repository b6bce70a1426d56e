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
const ACCOUNTS: Record<Intent, string> = {
  answer: "a question, so no file is edited",
  repair: "a failure to mend",
  change: "a change to make",
};

/** In doubt nothing is edited, unless the user has given a check that this turn must pass. */
export async function settleIntent(guide: Guide): Promise<Intent> {
  const { terms } = guide.judge;
  const said = await guide.classify("What kind of request is that?", MEANINGS);
  const intent = said ? INTENTS[said] : terms && !terms.afterChanges ? "repair" : "answer";
  guide.note(`The prompt is taken as ${ACCOUNTS[intent]}.`);
  return intent;
}

export const asksForTestWork = (guide: Guide): Promise<boolean> =>
  guide.agrees("Does the request ask you to write tests or to edit a test file?");

export const asksForMore = (guide: Guide, done: string): Promise<boolean> =>
  guide.agrees(`Done so far:\n${done}\n\nDoes the request ask for anything else?`);
