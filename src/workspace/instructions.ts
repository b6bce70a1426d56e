// AGENTS.md and its relatives.
import { dirname, join, resolve } from "node:path";
import { readConfigText } from "./files.ts";
import { attempt, expandHome, isWithin, realPath, statOf } from "./paths.ts";

export interface Instructions {
  path: string;
  /** With the files that it imports. */
  text: string;
}

export interface InstructionScope {
  home: string;
  /** Whether this real path may be read. A cloned repository must not pull in the user's files by a link or an import. */
  mayRead(path: string): boolean;
  /** `skipped` is the file that was not loaded, if the message is about one. */
  warn(message: string, skipped?: SkippedFile): void;
}

const NAMES = ["AGENTS.md", "CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md"];
const MOST_IMPORT_DEPTH = 5;

/** Indented lines are code unless they go on with a paragraph or a list. */
function withoutIndentedCode(text: string): string {
  let inList = false;
  let inParagraph = false;
  const isProse = (line: string): boolean => {
    const indented = /^( {4}| {0,3}\t)/.test(line);
    if (indented && !inList && !inParagraph) return false;
    if (/^\s*([-*+]|\d+[.)])\s/.test(line)) inList = true;
    else if (line.startsWith("#") || (/^\S/.test(line) && !inParagraph)) inList = false;
    inParagraph = /^\s*[^\s#]/.test(line);
    return true;
  };
  return text.split("\n").filter(isProse).join("\n");
}

/** `@path` mentions outside code. Only those that name real files are imports. */
function mentions(text: string): string[] {
  const prose = text.replace(/^[ \t]*(```|~~~)[^]*?(^[ \t]*\1|(?![^]))/gm, "").replace(/`[^`\n]*`/g, "");
  return [...withoutIndentedCode(prose).matchAll(/(?<=^|\s)@([^\s@]+)/g)].map(([, path = ""]) =>
    path.replace(/[.,;:!?)]+$/, ""),
  );
}

export interface SkippedFile {
  path: string;
  why: string;
}

export const warnOfSkipped = (scope: Pick<InstructionScope, "warn">, skipped: SkippedFile): void =>
  scope.warn(`${skipped.path} was ${skipped.why}`, skipped);

async function load(
  path: string,
  scope: InstructionScope,
  seen: Set<string>,
  depth: number,
): Promise<string | undefined> {
  const real = statOf(path)?.isFile() ? attempt(() => realPath(path)) : undefined;
  if (!real || seen.has(real)) return undefined;
  seen.add(real);
  if (!scope.mayRead(real)) {
    warnOfSkipped(scope, { path, why: "not loaded as instructions: it is outside the project, or a rule denies it." });
    return undefined;
  }
  const text = await readConfigText(real, scope.warn).catch((error: Error) =>
    scope.warn(`Instructions were not loaded: ${error.message}`),
  );
  if (text === undefined) return undefined;
  let whole = text.trim();
  for (const mention of depth < MOST_IMPORT_DEPTH ? mentions(text) : []) {
    const imported = await load(resolve(dirname(path), expandHome(mention, scope.home)), scope, seen, depth + 1);
    if (imported) whole += `\n\nContents of ${mention}:\n${imported}`;
  }
  return whole;
}

/** Each of `paths` that says something new: not one that another imports, links to or repeats. */
export async function loadInstructions(paths: readonly string[], scope: InstructionScope): Promise<Instructions[]> {
  const seen = new Set<string>();
  const found: Instructions[] = [];
  for (const path of paths) {
    const text = await load(path, scope, seen, 0);
    // Whole lines are compared, since a sentence can be part of one that says the opposite.
    const news = text?.replace(/^@[./]*(AGENTS|CLAUDE)\.md[ \t]*$/m, "").trim();
    if (text && news && !found.some((earlier) => `\n${earlier.text}\n`.includes(`\n${news}\n`)))
      found.push({ path, text });
  }
  return found;
}

/** The instructions of each `wanted` folder from `top` down to `bottom`. */
export async function instructionsBetween(
  top: string,
  bottom: string,
  scope: InstructionScope,
  wanted = (_folder: string): boolean => true,
): Promise<Instructions[]> {
  if (!isWithin(top, bottom) || !wanted(bottom)) return [];
  const above = bottom === top ? [] : await instructionsBetween(top, dirname(bottom), scope, wanted);
  const paths = NAMES.map((name) => join(bottom, name));
  return [...above, ...(await loadInstructions(paths, scope))];
}
