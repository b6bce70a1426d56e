import picomatch from "picomatch/posix.js";

/** Parentheses are literal unless they are an extglob or hold a choice. Names such as [id] are also tried as they stand. */
export function compileGlob(glob: string): (path: string) => boolean {
  const escaped = glob.replace(/(?<![\\?*+@!])\(([^()|]*)\)/g, "\\($1\\)");
  const asPattern = picomatch(escaped, { dot: true, posix: true });
  const asName = picomatch(glob.replace(/(?<!\\)[()[\]]/g, "\\$&"), { dot: true, nonegate: true });
  return (path) => asPattern(path) || asName(path);
}

/** The folder that a pattern names outright, and the rest of it. */
export const splitGlob = (pattern: string): { base: string; glob: string } =>
  picomatch.scan(pattern, { unescape: true });
