// Asks the model for code, and reads its reply as new text for the files that it was shown.
import { distance } from "fastest-levenshtein";
import { clip } from "../../base/text.ts";
import { newSyntaxErrors } from "../../syntax/check.ts";
import { readReply, readRevisions, type RevisedFile } from "./fences.ts";
import { type Guide, paragraphs } from "./guide.ts";
import { codeOf, indentOf, isFunction, type Unit } from "./units.ts";

export interface Proposal {
  hasCode: boolean;
  /** Each parses no worse than the file did. */
  revisions: RevisedFile[];
}

interface Expected {
  shown: Unit[];
  wanted?: string[];
  /** Single lines will do. */
  byLine?: boolean;
  /** A reply that only adds functions is taken, whatever their names. */
  adds?: boolean;
}

/** Where a fence closes. What a small model writes after that takes as long again, and is of no use. */
const CLOSING_FENCE = "\n```\n";
const SPARE_TOKENS = 400;
const LONGEST_SENTENCE = 500;
/** A line that differs by more than this share from every line shown is a correction of none of them. */
const MOST_DIFFERENCE = 0.6;

export const withLine = ({ source, definition }: Unit, line: number, text: string): RevisedFile => ({
  source,
  lines: source.lines.with(line - 1, text),
  names: definition ? [definition.name] : [],
});

/** Puts each line of the code in the place of the shown line that it is most like, if all are in one unit. */
function placeLines(code: string, shown: readonly Unit[]): RevisedFile[] {
  const comment = shown[0]?.source.path.endsWith(".py") ? /(^|\s)#[^"']*$/ : /(^|\s)(#|\/\/) [^"']*$/;
  const given = code.split("\n").flatMap((line) => line.replace(comment, "").trim() || []);
  const old = shown.flatMap((unit) =>
    codeOf(unit)
      .split("\n")
      .map((text, at) => ({ unit, line: unit.start + at, text })),
  );
  let revision: RevisedFile | undefined;
  for (const text of given.filter((line) => !old.some((each) => each.text.trim() === line))) {
    const gapTo = (other: string): number => distance(text, other.trim()) / Math.max(text.length, other.trim().length);
    const [nearest] = old.toSorted((a, b) => gapTo(a.text) - gapTo(b.text));
    if (!nearest || gapTo(nearest.text) > MOST_DIFFERENCE || (revision && revision.source !== nearest.unit.source))
      return [];
    const placed = withLine(nearest.unit, nearest.line, indentOf(nearest.text) + text);
    revision = revision
      ? { ...revision, lines: revision.lines.with(nearest.line - 1, indentOf(nearest.text) + text) }
      : placed;
  }
  return revision ? [revision] : [];
}

export async function parses({ source, lines }: RevisedFile, { driver }: Guide): Promise<boolean> {
  const change = { path: source.path, before: source.lines.join("\n"), after: lines.join("\n") };
  return (await newSyntaxErrors(change, { signal: driver.signal })).length === 0;
}

/** Definitions and imports that the reply adds are taken if they are used, or `wanted`. */
export async function askForCode(
  guide: Guide,
  text: string,
  { shown, wanted = [], byLine, adds }: Expected,
): Promise<Proposal> {
  const { sources } = guide;
  const code = shown.map(codeOf).join("\n");
  async function askOnce(question: string, mayStop: boolean): Promise<Proposal & { said: string }> {
    const stop = mayStop && !code.includes("```") ? [CLOSING_FENCE] : undefined;
    const { said, fences } = readReply(await guide.ask(question, SPARE_TOKENS + code.length / 2, { stop }));
    const last = fences.at(-1) ?? "";
    let found = await readRevisions(fences, shown, sources, wanted, byLine);
    if (found.length === 0 && byLine) found = placeLines(last, shown);
    if (found.length === 0 && adds) {
      const { definitions } = await sources.parse(shown[0]?.source.path ?? "", last);
      found = await readRevisions(
        fences,
        shown,
        sources,
        definitions.filter(isFunction).map(({ name }) => name),
      );
    }
    const revisions: RevisedFile[] = [];
    for (const revision of found) if (await parses(revision, guide)) revisions.push(revision);
    return { said, hasCode: fences.length > 0, revisions };
  }
  const first = await askOnce(text, true);
  if (first.revisions.length > 0 || !first.said) return first;
  // It often ends after its sentence, or after quoting the fault. A fence with no language ends a reply too.
  const again = paragraphs(text, clip(first.said, LONGEST_SENTENCE), "Now give only the new code, in a code fence.");
  return askOnce(again, first.hasCode);
}
