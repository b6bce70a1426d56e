import { matchLines } from "../workspace/match-lines.ts";

/** Latin-1 gives each byte a character of its own, so a file keeps its encoding and its line ends. */
const splitLines = (bytes: Buffer): string[] => bytes.toString("latin1").match(/[^\n]*\n|[^\n]+/g) ?? [];

/** For each line of `base` that `side` has kept, where it is now. */
const findKeptLines = (base: readonly string[], side: readonly string[]): Map<number, number> =>
  new Map(matchLines(base, side).pairs.map(({ before, after }) => [before, after]));

/** The value that has both sides' changes, or undefined if they changed it in different ways. */
export function chooseChanged<Value>(base: Value, left: Value, right: Value): Value | undefined {
  if (left === base) return right;
  return right === base || right === left ? left : undefined;
}

/** Both sides' changes to a text. As in git, those to the same or neighbouring lines clash, which gives undefined. */
export function mergeText(baseBytes: Buffer, leftBytes: Buffer, rightBytes: Buffer): Buffer | undefined {
  if ([baseBytes, leftBytes, rightBytes].some((bytes) => bytes.includes(0))) return undefined;
  const [base, left, right] = [splitLines(baseBytes), splitLines(leftBytes), splitLines(rightBytes)];
  const inLeft = findKeptLines(base, left).set(base.length, left.length);
  const inRight = findKeptLines(base, right).set(base.length, right.length);
  let merged = "";
  let from = { base: 0, left: 0, right: 0 };
  // Lines that both sides have kept cut the text into stretches, each of which only one side may have changed.
  for (const [at, leftAt] of inLeft) {
    const rightAt = inRight.get(at);
    if (rightAt === undefined) continue;
    const stretch = chooseChanged(
      base.slice(from.base, at).join(""),
      left.slice(from.left, leftAt).join(""),
      right.slice(from.right, rightAt).join(""),
    );
    if (stretch === undefined) return undefined;
    merged += stretch + (base[at] ?? "");
    from = { base: at + 1, left: leftAt + 1, right: rightAt + 1 };
  }
  return Buffer.from(merged, "latin1");
}
