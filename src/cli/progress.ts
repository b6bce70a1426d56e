import type { Entry } from "../core/entries.ts";
import { type CallBlock, callsOf, textOf } from "../core/messages.ts";
import { describeSubject } from "../core/render.ts";
import { oneLine } from "../base/text.ts";
import { compactionLine, retryLine } from "../report/live-words.ts";

const callLine = ({ name, input }: Pick<CallBlock, "name" | "input">): string =>
  `> ${name} ${oneLine(describeSubject(input), 120)}`.trimEnd();

/** What a run shows of one entry on standard error. */
export function progressLines(entry: Entry): string[] {
  switch (entry.event) {
    case "reply": {
      const calls = entry.purpose === "summary" ? [] : callsOf(entry.blocks);
      const said = calls.length > 0 ? oneLine(textOf(entry.blocks), 200) : "";
      return [...(said ? [said] : []), ...calls.map(callLine)];
    }
    case "call":
      return [callLine(entry)];
    case "result": {
      if (entry.is_error) return [`  ! ${oneLine(entry.output, 300)}`];
      return entry.data?.todos ? entry.output.split("\n").map((line) => `  ${line}`) : [];
    }
    case "failure": {
      const retry = retryLine(entry);
      return retry ? [`kerf: ${retry}`] : [];
    }
    case "notice":
      return entry.kind === "hook" ? [] : [`kerf: ${entry.text}`];
    case "compaction":
      return [`kerf: ${compactionLine(entry)}`];
    default:
      return [];
  }
}
