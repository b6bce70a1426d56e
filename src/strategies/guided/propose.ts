// Asks the model for code, and reads its reply as new text for the files that it was shown.
import { clip } from "../../base/text.ts";
import { newSyntaxErrors } from "../../syntax/check.ts";
import { readRevisions, type RevisedFile } from "./fences.ts";
import { readReply } from "./replies.ts";
import { type Guide, paragraphs } from "./guide.ts";
import type { Placement } from "./placements.ts";
import { isFunction, shownCode, type Unit } from "./units.ts";

export interface Proposal {
  hasCode: boolean;
  /** Each parses no worse than the file did. */
  revisions: RevisedFile[];
  /** Where the reply holds only loose lines: the places that they may have, which parse too. */
  placements: Placement[];
}

interface Expected {
  shown: Unit[];
  wanted?: string[];
  /** Only a few lines were asked for. */
  byLine?: boolean;
  /** Present if loose lines will do. */
  place?(code: string): Placement[];
  /** A reply that only adds functions is taken, whatever their names. */
  adds?: boolean;
}

/** Where a fence closes. What a small model writes after that takes as long again, and is of no use. */
export const CLOSING_FENCE = "\n```\n";
/** A reply that runs on is cut short. A function gets room for the code shown as well. */
const TOKENS = { lines: 160, correction: 200, addition: 500 };
const LONGEST_SENTENCE = 500;

export async function parses({ source, lines }: RevisedFile, { driver }: Guide): Promise<boolean> {
  const change = { path: source.path, before: source.lines.join("\n"), after: lines.join("\n") };
  return (await newSyntaxErrors(change, { signal: driver.signal })).length === 0;
}

/** Definitions and imports that the reply adds are taken if they are used, or `wanted`. */
export async function askForCode(guide: Guide, text: string, expected: Expected): Promise<Proposal> {
  const { shown, wanted = [], byLine, adds } = expected;
  const { sources } = guide;
  const code = shown.map((unit) => shownCode(unit)).join("\n");
  const tokens = byLine ? TOKENS.lines : (adds ? TOKENS.addition : TOKENS.correction) + code.length / 2;
  const path = shown[0]?.source.path ?? "";
  async function askOnce(question: string, mayStop: boolean): Promise<Proposal & { said: string }> {
    const stop = mayStop && !code.includes("```") && !path.endsWith(".md") ? [CLOSING_FENCE] : undefined;
    const { said, fences } = readReply(await guide.ask(question, tokens, { stop }), path);
    const last = fences.at(-1) ?? "";
    let found = await readRevisions(fences, shown, sources, wanted, byLine);
    if (found.length === 0 && adds) {
      const { definitions } = await sources.parse(path, last);
      const added = definitions.filter(isFunction).map(({ name }) => name);
      found = await readRevisions(fences, shown, sources, added);
    }
    const revisions: RevisedFile[] = [];
    for (const revision of found) if (await parses(revision, guide)) revisions.push(revision);
    const placements: Placement[] = [];
    for (const placement of (found.length === 0 && expected.place?.(last)) || [])
      if (await parses(placement.revision, guide)) placements.push(placement);
    return { said, hasCode: fences.length > 0, revisions, placements };
  }
  const first = await askOnce(text, true);
  if (first.revisions.length + first.placements.length > 0 || !first.said) return first;
  // It often ends after its sentence, or after quoting the fault. A fence with no language ends a reply too.
  const again = paragraphs(text, clip(first.said, LONGEST_SENTENCE), "Now give only the new code, in a code fence.");
  return askOnce(again, first.hasCode);
}
