// What is worked out from the disk at every step seldom changes, and it is far quicker to check what it rests on.
import { Stats } from "node:fs";
import { attempt, type Look, withLooksNoted } from "./paths.ts";

function isSame(a: unknown, b: unknown): boolean {
  if (a instanceof Stats && b instanceof Stats)
    return (
      a.ctimeMs === b.ctimeMs &&
      a.birthtimeMs === b.birthtimeMs &&
      a.ino === b.ino &&
      a.dev === b.dev &&
      a.mode === b.mode
    );
  return Array.isArray(a) && Array.isArray(b) ? a.join("/") === b.join("/") : a === b;
}

function withoutRepeats(looks: readonly Look[]): Look[] {
  const byPath = new Map<string, Look[]>();
  for (const look of looks) {
    const earlier = byPath.get(look.path) ?? [];
    if (!earlier.some(({ ask, answer }) => ask === look.ask && isSame(answer, look.answer)))
      byPath.set(look.path, [...earlier, look]);
  }
  return [...byPath.values()].flat();
}

const stillHolds = ({ ask, path, answer }: Look): boolean =>
  isSame(
    attempt(() => ask(path)),
    answer,
  );

export class Derived<Value> {
  #last?: { key: string; value: Value; looks: Look[] };

  /** What `work` would return now. It must depend only on `inputs`, which are JSON, and on the looks that can be noted. */
  get(inputs: unknown, work: () => Value): Value {
    const key = JSON.stringify(inputs);
    if (this.#last?.key === key && this.#last.looks.every(stillHolds)) return this.#last.value;
    const looks: Look[] = [];
    const value = withLooksNoted(looks, work);
    this.#last = { key, value, looks: withoutRepeats(looks) };
    return value;
  }
}
