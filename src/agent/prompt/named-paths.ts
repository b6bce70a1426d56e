// Finds the files that a text names: as `@path`, or as the path that a terminal types for a dropped image.
import { fileURLToPath } from "node:url";
import { attempt } from "../../workspace/paths.ts";

export interface Mention {
  path: string;
  /** From `path#L10-20`. */
  lines?: { first: number; last: number };
}

type Exists = (path: string) => boolean;

const MENTION = /(?<=^|[\s([])@(?:"([^"\n]{1,1000})"|((?:\\ |[^ \t\r\n]){1,1000}))/g;
const LINES = /^(.+)#L?([1-9]\d{0,8})(?:-L?(\d{1,9}))?$/;
const CLOSING_MARKS = /(?:'s|[.,;:!?)\]'"。，、？！]){1,4}$/;
const IMAGE_ENDING = /\.(?:png|jpe?g|gif|webp)(?![\w/-]|\.\w)/gi;
const PATH_START = /(?<=^|[\s'"(])(?:file:\/\/|~)?\//g;
const LONGEST_PATH = 1000;
/** Each one costs a look at the disk, and a pasted log may have thousands. */
const MOST_CANDIDATES = 200;

export const hasImageName = (path: string): boolean => /\.(?:png|jpe?g|gif|webp)$/i.test(path);

export function makeMention(name: string, exists: Exists): Mention {
  const [, path, first, last = first] = (!exists(name) && LINES.exec(name)) || [];
  if (!path) return { path: name };
  return { path, lines: { first: Number(first), last: Math.max(Number(first), Number(last)) } };
}

/** Also those that name no file. The punctuation of the sentence is left off, unless a file is called that. */
export function findMentions(text: string, exists: Exists): Mention[] {
  const names = [...text.matchAll(MENTION)].slice(0, MOST_CANDIDATES).map(([, quoted, bare = ""]) => {
    const name = quoted ?? bare.replaceAll("\\ ", " ");
    return quoted || exists(name) ? name : name.replace(CLOSING_MARKS, "");
  });
  return names.filter(Boolean).map((name) => makeMention(name, exists));
}

/** Terminals give a dropped file's path as it is, quoted or escaped for a shell, or as a URL. */
function listSpellings(dropped: string): string[] {
  if (dropped.startsWith("file://")) return [attempt(() => fileURLToPath(dropped)) ?? dropped];
  return [dropped, dropped.replaceAll("'\\''", "'").replace(/\\(.)/g, "$1")];
}

/** Absolute paths with an image's name. A path may have spaces, so only the disk can tell where it starts. */
export function findDroppedImages(text: string, exists: Exists): Mention[] {
  return [...text.matchAll(IMAGE_ENDING)].slice(0, MOST_CANDIDATES).flatMap(({ 0: ending, index }) => {
    const before = text.slice(Math.max(0, index - LONGEST_PATH), index);
    const line = before.slice(before.lastIndexOf("\n") + 1) + ending;
    const starts = [...line.matchAll(PATH_START)].map((start) => start.index).reverse();
    const path = starts.flatMap((start) => listSpellings(line.slice(start))).find(exists);
    return path ? [{ path }] : [];
  });
}
