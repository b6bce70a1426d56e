// A session's conversation as plain text, with each line as it was written, so that it can be searched.
import { closeSync, mkdirSync, openSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Entry } from "../core/entries.ts";
import { type CallBlock, callsOf, textOf } from "../core/messages.ts";
import { readEntries } from "./read-log.ts";

function callText({ name, input }: Pick<CallBlock, "name" | "input">): string {
  const fields = Object.entries(input).map(
    ([field, value]) => `${field}: ${typeof value === "string" ? value : JSON.stringify(value)}`,
  );
  return [`[call of ${name}]`, ...fields].join("\n");
}

function entryText(entry: Entry): string | undefined {
  if (entry.event === "user") return `[user]\n${entry.text}`;
  if (entry.event === "note" && !entry.pin) return `[Kerf]\n${entry.text}`;
  if (entry.event === "result") return `[result of ${entry.tool}]\n${entry.output}`;
  if (entry.event !== "reply" || entry.purpose === "summary") return undefined;
  return [`[you]\n${textOf(entry.blocks)}`, ...callsOf(entry.blocks).map(callText)].join("\n");
}

/** Returns the path of the file, which is as private as the log. */
export function saveTranscript(logPath: string, folder: string): string {
  const path = join(folder, "conversation.txt");
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  const file = openSync(path, "w", 0o600);
  try {
    for (const entry of readEntries(logPath)) {
      const text = entryText(entry);
      if (text) writeFileSync(file, `${text}\n\n`);
    }
  } finally {
    closeSync(file);
  }
  return path;
}
