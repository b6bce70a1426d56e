// Completes `/` commands at the start of the draft, and `@` paths anywhere.
import type { AutocompleteItem, AutocompleteProvider } from "@earendil-works/pi-tui";
import { oneLine } from "../base/text.ts";
import { clean } from "./style.ts";
import type { ListedCommand } from "../agent/commands/index.ts";

export interface Completions {
  commands(): Promise<ListedCommand[]>;
  paths(query: string, signal: AbortSignal): Promise<string[]>;
}

/** Undefined for a message, also one that starts with a path such as /etc/hosts. */
export function parseSlashCommand(text: string): { name: string; argument: string } | undefined {
  const [, name, argument = ""] = /^\/([\p{L}\p{N}_:-]+)(?:\s+(.*))?$/su.exec(text) ?? [];
  return name ? { name: name === "quit" ? "exit" : name, argument: argument.trim() } : undefined;
}

function wordAt(lines: string[], line: number, column: number): string | undefined {
  const before = lines[line]?.slice(0, column) ?? "";
  if (line === 0 && /^\/[^\s/]*$/.test(before)) return before;
  return /(?<=^|\s)@(?:\\ |\S)*$/.exec(before)?.[0];
}

async function commandItems(word: string, source: Completions): Promise<AutocompleteItem[]> {
  const typed = word.slice(1).toLowerCase();
  const matches = (await source.commands()).filter(({ name }) => name.toLowerCase().startsWith(typed));
  return matches.map(({ name, description, argumentHint }) => {
    const value = clean(`/${name}`);
    return {
      value,
      label: value,
      description: clean(oneLine(argumentHint ? `${argumentHint} · ${description}` : description, 200)),
    };
  });
}

async function pathItems(word: string, source: Completions, signal: AbortSignal): Promise<AutocompleteItem[]> {
  const typed = word.slice(1).replaceAll("\\ ", " ");
  const paths = (await source.paths(typed, signal)).filter((path) => !/\p{Cc}/u.test(path));
  // A name that is already whole needs no menu, so Enter sends the message.
  if (paths.includes(typed)) return [];
  return paths.map((path) => ({ value: `@${path.replaceAll(" ", "\\ ")}`, label: clean(path) }));
}

export const makeCompletionProvider = (source: Completions): AutocompleteProvider => ({
  async getSuggestions(lines, line, column, { signal }) {
    const word = wordAt(lines, line, column);
    if (word === undefined) return null;
    const finding = word.startsWith("/") ? commandItems(word, source) : pathItems(word, source, signal);
    const items = await finding.catch(() => []);
    return items.length > 0 ? { items, prefix: word } : null;
  },

  applyCompletion(lines, cursorLine, cursorCol, { value }, prefix) {
    const word = wordAt(lines, cursorLine, cursorCol);
    // The menu can lag behind fast typing, and must not replace what was typed since.
    if (word === undefined || (word !== prefix && !value.includes(word.slice(1))))
      return { lines, cursorLine, cursorCol };
    const line = lines[cursorLine] ?? "";
    const start = line.slice(0, cursorCol - word.length) + value + (value.endsWith("/") ? "" : " ");
    return { lines: lines.with(cursorLine, start + line.slice(cursorCol)), cursorLine, cursorCol: start.length };
  },
});
