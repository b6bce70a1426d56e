// Which lines of two texts are the same lines. The work is bounded, whatever the texts.
import { diffArrays } from "diff";

/** The index of a line in each text. */
export interface Pair {
  before: number;
  after: number;
}

export interface Matching {
  /** Rising on both sides. */
  pairs: Pair[];
  /** False if some stretch was too tangled to compare, so that lines which stayed may count as changed. */
  exact: boolean;
}

/** Myers' algorithm takes the square of this many steps. */
const MOST_EDITS = 300;
const MOST_STEPS = 4 * MOST_EDITS ** 2;

interface Line {
  text: string;
  index: number;
}

/** A line that only one side has is a change for certain, and leaving it out makes most comparisons trivial. */
function keepShared(lines: readonly Line[], other: readonly Line[]): Line[] {
  const present = new Set(other.map(({ text }) => text));
  return lines.filter(({ text }) => present.has(text));
}

function positionsOfUnique(lines: readonly Line[]): Map<string, number | undefined> {
  const positions = new Map<string, number | undefined>();
  lines.forEach(({ text }, at) => positions.set(text, positions.has(text) ? undefined : at));
  return positions;
}

/** The longest run, in order, of lines that each side has once: the anchors of a patience diff. */
function findAnchors(before: readonly Line[], after: readonly Line[]): Pair[] {
  type Link = Pair & { previous?: Link };
  const inAfter = positionsOfUnique(after);
  const piles: Link[] = [];
  for (const [text, at] of positionsOfUnique(before)) {
    const other = inAfter.get(text);
    if (at === undefined || other === undefined) continue;
    let low = 0;
    for (let high = piles.length; low < high;) {
      const middle = (low + high) >> 1;
      if ((piles[middle] as Link).after < other) low = middle + 1;
      else high = middle;
    }
    piles[low] = { before: at, after: other, previous: piles[low - 1] };
  }
  const anchors: Pair[] = [];
  for (let link = piles.at(-1); link; link = link.previous) anchors.push(link);
  return anchors.reverse();
}

export function matchLines(beforeLines: readonly string[], afterLines: readonly string[]): Matching {
  const matching: Matching = { pairs: [], exact: true };
  let stepsLeft = MOST_STEPS;
  const pair = (old?: Line, fresh?: Line): void => {
    if (old && fresh) matching.pairs.push({ before: old.index, after: fresh.index });
  };

  /** Returns whether it found the shortest diff. */
  function compare(before: Line[], after: Line[]): boolean {
    if (before.length === 0 || after.length === 0) return true;
    if (stepsLeft <= 0) return false;
    const textsOf = (lines: Line[]): string[] => lines.map(({ text }) => text);
    const changes = diffArrays(textsOf(before), textsOf(after), { maxEditLength: MOST_EDITS });
    let old = 0;
    let fresh = 0;
    let edits = changes ? 0 : MOST_EDITS;
    for (const { count, added, removed } of changes ?? []) {
      if (added || removed) edits += count;
      else for (let step = 0; step < count; step++) pair(before[old + step], after[fresh + step]);
      if (!added) old += count;
      if (!removed) fresh += count;
    }
    stepsLeft -= edits ** 2;
    return changes !== undefined;
  }

  const allBefore = beforeLines.map((text, index) => ({ text, index }));
  const allAfter = afterLines.map((text, index) => ({ text, index }));
  const before = keepShared(allBefore, allAfter);
  const after = keepShared(allAfter, allBefore);
  if (compare(before, after)) return matching;

  let last: Pair = { before: -1, after: -1 };
  for (const anchor of [...findAnchors(before, after), { before: before.length, after: after.length }]) {
    const old = before.slice(last.before + 1, anchor.before);
    const fresh = after.slice(last.after + 1, anchor.after);
    if (!compare(keepShared(old, fresh), keepShared(fresh, old))) matching.exact = false;
    pair(before[anchor.before], after[anchor.after]);
    last = anchor;
  }
  return matching;
}
