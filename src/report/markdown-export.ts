// A conversation as Markdown, for people: the prompts, the replies, a row for each call, and each turn's receipt.
import { lexer, type MarkedToken, walkTokens } from "marked";
import { oneLine, plain } from "../base/text.ts";
import type { Entry } from "../core/entries.ts";
import { callsOf, textOf } from "../core/messages.ts";
import { describeSubject } from "../core/render.ts";
import { attempt } from "../workspace/paths.ts";
import { outcomeLine, receiptLines } from "./receipt.ts";

/** More backticks than any run of them in the text, so that it can't end its own span or fence. */
function chooseTicks(text: string, least: number): string {
  const longest = (text.match(/`+/g) ?? []).reduce((most, { length }) => Math.max(most, length), 0);
  return "`".repeat(Math.max(least, longest + 1));
}

export function fenced(given: string, language = ""): string {
  const text = plain(given);
  return `${chooseTicks(text, 3)}${language}\n${text}\n${chooseTicks(text, 3)}`;
}

export function code(text: string): string {
  const ticks = chooseTicks(text, 1);
  return text && (ticks === "`" ? `\`${text}\`` : `${ticks} ${text} ${ticks}`);
}

/** The parser's time grows faster than the text on some inputs. */
const LONGEST_PARSED = 20_000;

/** Whether a viewer would run or load nothing of it, and would start afresh after it. */
function isInert(markdown: string): boolean {
  const tokens = lexer(`${markdown}\n\n# end`);
  let inert = tokens.at(-1)?.type === "heading";
  void walkTokens(tokens, (found) => {
    const token = found as MarkedToken;
    const hasOddScheme = "href" in token && !/^(https?:|mailto:|[^:&]*$|[^:&]*[./#])/i.test(token.href);
    inert &&= token.type !== "html" && token.type !== "image" && !hasOddScheme;
  });
  return inert;
}

/** Markdown keeps its form, with tags and images as text. What can't be made safe so is shown in a fence. */
function contained(given: string): string {
  const text = plain(given);
  if (text.length > LONGEST_PARSED) return fenced(text);
  const escaped = text.replace(/(`+|~~~+)[^]*?\1|<(?=[a-z/!?])(?!https?:)|!\[/gi, (found) =>
    found === "<" ? "&lt;" : found === "![" ? "!\\[" : found,
  );
  return attempt(() => isInert(escaped)) ? escaped : fenced(text);
}

export function conversationMarkdown(title: string, entries: readonly Entry[]): string {
  const inputs = new Map<string, Record<string, unknown>>();
  function renderEntry(entry: Entry): (string | undefined)[] {
    switch (entry.event) {
      case "user":
        return [
          "## User",
          contained(entry.typed ?? entry.text),
          ...(entry.images ?? []).map(() => "*(an image)*"),
          "## Kerf",
        ];
      case "reply":
        for (const { id, input } of callsOf(entry.blocks)) inputs.set(id, input);
        return entry.purpose === "summary" ? [] : [contained(textOf(entry.blocks))];
      case "result": {
        const { tool, call_id, is_error, output, data = {} } = entry;
        const input = inputs.get(call_id);
        if (!input) return [];
        if (data.answer) return [String(input.question), `*The user answers:* ${data.answer}`].map(contained);
        const exit = data.command?.exit_code ?? undefined;
        const outcome = is_error ? `: ${code(oneLine(output, 200))}` : exit === undefined ? "" : `: exit ${exit}`;
        return [
          contained(`- ${tool} ${code(oneLine(describeSubject(input), 400))}${outcome}`),
          data.diff && fenced(data.diff, "diff"),
        ];
      }
      case "compaction":
        return ["*(The conversation was compacted here.)*"];
      case "stop": {
        const receipt = receiptLines(entry).join("\n");
        return [contained(outcomeLine(entry) ?? ""), receipt && fenced(receipt)];
      }
      default:
        return [];
    }
  }
  const parts = [contained(`# ${title}`), ...entries.flatMap(renderEntry)];
  return `${parts.filter((part) => part?.trim()).join("\n\n")}\n`;
}
