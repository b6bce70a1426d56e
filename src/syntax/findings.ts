// Which of a file's errors a change brought in.

export interface Problem {
  line: number;
  message: string;
}

export interface Finding extends Problem {
  /** The lines that the error may be anywhere in, where a parser can't say which. */
  span?: { first: number; last: number };
}

export interface TextChange {
  path: string;
  /** Undefined for a new file. */
  before: string | undefined;
  after: string;
}

export interface ChangedLines {
  first: number;
  /** The last changed line of each text. It is before `first` where lines only came, or only went. */
  lastBefore: number;
  lastAfter: number;
  /** The changed lines of the new text. */
  text: string;
}

export function changedLines({ before = "", after }: TextChange): ChangedLines {
  const old = before.split("\n");
  const fresh = after.split("\n");
  const most = Math.min(old.length, fresh.length);
  let leading = 0;
  while (leading < most && old[leading] === fresh[leading]) leading++;
  let trailing = 0;
  while (trailing < most - leading && old.at(-1 - trailing) === fresh.at(-1 - trailing)) trailing++;
  const lastAfter = fresh.length - trailing;
  const text = fresh.slice(leading, lastAfter).join("\n");
  return { first: leading + 1, lastBefore: old.length - trailing, lastAfter, text };
}

/**
 * The errors of the new text that the change is to blame for. In a file that did not parse before, one error can hide
 * or cause another, so only an error in the changed lines counts, and only if those lines were sound.
 */
export function findIntroduced<Found extends Finding>(old: Finding[], fresh: Found[], changed: ChangedLines): Found[] {
  if (old.length === 0) return fresh;
  const touchesChange = ({ line, span }: Finding): boolean =>
    (span?.first ?? line) <= changed.lastBefore + 1 && (span?.last ?? line) >= changed.first - 1;
  if (old.some(touchesChange)) return [];
  return fresh.filter(({ line }) => line >= changed.first && line <= changed.lastAfter);
}
