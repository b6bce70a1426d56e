// Grouping a list, and showing the start of a long one with a count of the rest.

const rest = ({ length }: readonly string[], most: number): string[] =>
  length > most ? [`and ${length - most} more`] : [];

export const keepFirst = (rows: readonly string[], most: number): string[] => [
  ...rows.slice(0, most),
  ...rest(rows, most),
];

/** As in "a, b and 3 more". */
export const firstNames = (names: readonly string[], most: number): string =>
  [names.slice(0, most).join(", "), ...rest(names, most)].join(" ");

/** Each key with its items, in the order in which they came. */
export function groupBy<Item>(items: Iterable<Item>, keyOf: (item: Item) => string): [string, Item[]][] {
  const groups = new Map<string, Item[]>();
  for (const item of items) {
    const key = keyOf(item);
    const group = groups.get(key) ?? [];
    group.push(item);
    groups.set(key, group);
  }
  return [...groups];
}
