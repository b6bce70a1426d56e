// Asks the model for code, and reads its reply as new text for the files that it was shown.
import { clip } from "../../base/text.ts";
import { newSyntaxErrors } from "../../syntax/check.ts";
import { readDiff, type Spot } from "./diffs.ts";
import { readReply, readRevisions, type RevisedFile } from "./fences.ts";
import { type Guide, paragraphs } from "./guide.ts";
import { listEnds } from "./openings.ts";
import { isFunction, shownCode, type Unit } from "./units.ts";

export interface Proposal {
  hasCode: boolean;
  /** Each parses no worse than the file did. */
  revisions: RevisedFile[];
}

interface Expected {
  shown: Unit[];
  wanted?: string[];
  /** The lines that a diff is likeliest to mean. */
  likely?: Spot[];
  /** The start of the diff that is asked for. */
  opening?: string;
  /** A reply that only adds functions is taken, whatever their names. */
  adds?: boolean;
}

/** Where a fence closes. What a small model writes after that takes as long again, and is of no use. */
const CLOSING_FENCE = "\n```\n";
/** A reply that runs on is cut short. A function gets room for the code shown as well. */
const TOKENS = { diff: 45, correction: 200, addition: 500 };
const LONGEST_SENTENCE = 500;

export async function parses({ source, lines }: RevisedFile, { driver }: Guide): Promise<boolean> {
  const change = { path: source.path, before: source.lines.join("\n"), after: lines.join("\n") };
  return (await newSyntaxErrors(change, { signal: driver.signal })).length === 0;
}

async function readCode(guide: Guide, fences: string[], expected: Expected): Promise<RevisedFile[]> {
  const { shown, wanted = [], likely = [], opening, adds } = expected;
  const { sources } = guide;
  const last = fences.at(-1) ?? "";
  if (opening && /^[-+]/m.test(last)) return [readDiff(last, shown, likely) ?? []].flat();
  const found = await readRevisions(fences, shown, sources, wanted, opening !== undefined);
  if (found.length > 0 || !adds) return found;
  const { definitions } = await sources.parse(shown[0]?.source.path ?? "", last);
  const added = definitions.filter(isFunction).map(({ name }) => name);
  return readRevisions(fences, shown, sources, added);
}

/** Definitions and imports that the reply adds are taken if they are used, or `wanted`. */
export async function askForCode(guide: Guide, text: string, expected: Expected): Promise<Proposal> {
  const { shown, opening, adds } = expected;
  const code = shown.map((unit) => shownCode(unit)).join("\n");
  const tokens = opening
    ? TOKENS.diff + opening.length / 3
    : (adds ? TOKENS.addition : TOKENS.correction) + code.length / 2;
  async function askOnce(question: string, mayStop: boolean): Promise<Proposal & { said: string }> {
    const stop = opening ? listEnds(opening, code) : mayStop && !code.includes("```") ? [CLOSING_FENCE] : undefined;
    const reply = await guide.ask(question, tokens, { opening, stop });
    const { said, fences } = readReply(reply);
    const revisions: RevisedFile[] = [];
    for (const revision of await readCode(guide, fences, expected))
      if (await parses(revision, guide)) revisions.push(revision);
    return { said, hasCode: fences.length > 0 || reply.text.includes("```"), revisions };
  }
  const first = await askOnce(text, true);
  if (first.revisions.length > 0 || !first.said || opening) return first;
  // It often ends after its sentence, or after quoting the fault. A fence with no language ends a reply too.
  const again = paragraphs(text, clip(first.said, LONGEST_SENTENCE), "Now give only the new code, in a code fence.");
  return askOnce(again, first.hasCode);
}
