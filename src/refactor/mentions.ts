// Where a name stands outside the code that means it: in comments, docs, strings and settings.
import { escapeRegExp } from "../base/text.ts";
import { type Edits } from "./edits.ts";
import { isInside, type Span } from "./module.ts";
import { languageOf, type CodeProject } from "./project.ts";
import { listItems, quoteLine } from "./references.ts";

export interface Respelling {
  from: string;
  to: string;
  /** `prose` is comments and docs. A path or a full name means one thing in any text. */
  within: "prose" | "any text";
  /** What must not stand just before it, beside a letter or a digit. */
  notAfter?: RegExp;
}

const DOCS = /\.(mdx?|rst|txt|adoc)$/;
/** These say what things were called at the time. */
const HISTORY = /(^|\/)(changelog|changes|history|news|releases|release[-_]notes|whatsnew)([./-]|$)/i;

function findAll(text: string, word: string): Span[] {
  const whole = new RegExp(`(?<![\\p{L}\\p{N}_])${escapeRegExp(word)}(?![\\p{L}\\p{N}_])`, "gu");
  return [...text.matchAll(whole)].map(({ index }) => ({ start: index, end: index + word.length }));
}

/** A name that no sentence would hold by chance. */
export const looksLikeCode = (name: string): boolean => /_|.\p{Lu}/u.test(name);

/** Makes the respellings, which all hold `word`, and notes each other place outside code that has `listed`. */
export async function mendMentions(
  project: CodeProject,
  edits: Edits,
  word: string,
  respellings: Respelling[],
  listed?: string,
): Promise<void> {
  for (const path of await project.findFilesWith(word)) {
    const text = await project.read(path);
    if (text === undefined && listed) edits.notes.push(`${path}: it is too large to read`);
    if (text === undefined || (HISTORY.test(path) && !languageOf(path)) || edits.deleted.has(path)) continue;
    const file = { path, text };
    const module = languageOf(path) && (await project.open(path));
    const steps = module?.uses.flatMap((use) =>
      use.origin === "unknown" || use.origin === "path" ? [] : (use.steps[0] ?? []),
    );
    const code = module
      ? [...(steps ?? []), ...listItems(module).filter(({ isDeclared }) => !isDeclared), ...module.imports]
      : [];
    const isOpen = (span: Span): boolean =>
      !edits.touches(file, span) && !code.some(({ start, end }) => start < span.end && span.start < end);
    const isProse = (span: Span): boolean => module?.prose.some((each) => isInside(span, each)) ?? DOCS.test(path);
    for (const { from, to, within, notAfter } of respellings)
      for (const span of findAll(text, from).filter(isOpen))
        if (
          (within === "any text" || isProse(span)) &&
          !notAfter?.test(text.slice(Math.max(0, span.start - 2), span.start))
        )
          edits.replace(file, span, to);
    const left = listed ? findAll(text, listed).filter(isOpen) : [];
    edits.notes.push(...left.map((span) => quoteLine(file, span)));
  }
}
