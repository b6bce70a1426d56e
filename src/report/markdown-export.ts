// A conversation as Markdown, for people: the prompts, the replies, a row for each call, and each turn's receipt.
import { oneLine, plain } from "../base/text.ts";
import type { Entry } from "../core/entries.ts";
import { callsOf, textOf } from "../core/messages.ts";
import { describeSubject } from "../core/render.ts";
import { outcomeLine, receiptLines } from "./receipt.ts";

/** More backticks than any run of them in the text, so that it can't end its own span or fence. */
function ticksFor(text: string, least: number): string {
  const longest = (text.match(/`+/g) ?? []).reduce((most, { length }) => Math.max(most, length), 0);
  return "`".repeat(Math.max(least, longest + 1));
}

const fenced = (text: string, language = ""): string =>
  `${ticksFor(text, 3)}${language}\n${text}\n${ticksFor(text, 3)}`;

function code(text: string): string {
  const ticks = ticksFor(text, 1);
  return text && (ticks === "`" ? `\`${text}\`` : `${ticks} ${text} ${ticks}`);
}

export function conversationMarkdown(title: string, entries: readonly Entry[]): string {
  const inputs = new Map<string, Record<string, unknown>>();
  function partsOf(entry: Entry): (string | undefined)[] {
    switch (entry.event) {
      case "user":
        return ["## User", entry.typed ?? entry.text, ...(entry.images ?? []).map(() => "*(an image)*"), "## Kerf"];
      case "reply":
        for (const { id, input } of callsOf(entry.blocks)) inputs.set(id, input);
        return entry.purpose === "summary" ? [] : [textOf(entry.blocks)];
      case "result": {
        const { tool, call_id, is_error, output, data = {} } = entry;
        const input = inputs.get(call_id);
        if (!input) return [];
        if (data.answer) return [String(input.question), `*The user answers:* ${data.answer}`];
        const exit = data.command?.exit_code ?? undefined;
        const outcome = is_error ? `: ${code(oneLine(output, 200))}` : exit === undefined ? "" : `: exit ${exit}`;
        return [
          `- ${tool} ${code(oneLine(describeSubject(input), 400))}${outcome}`,
          data.diff && fenced(data.diff, "diff"),
        ];
      }
      case "compaction":
        return ["*(The conversation was compacted here.)*"];
      case "stop": {
        const receipt = receiptLines(entry).join("\n");
        return [outcomeLine(entry), receipt && fenced(receipt)];
      }
      default:
        return [];
    }
  }
  const parts = [`# ${title}`, ...entries.flatMap(partsOf)].filter((part) => part?.trim());
  return `${plain(parts.join("\n\n"))}\n`;
}
