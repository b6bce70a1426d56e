// A citation opens on the lines that the model was shown, as the log holds them. The file may have changed since.
import type { Citation, EntryOf } from "../../core/entries.ts";
import { numberedLines } from "../../core/numbered-lines.ts";
import { oneLine } from "../../base/text.ts";
import { el, type Markup, tag } from "./markup.ts";
import { listCalls, type RunStory } from "./story.ts";
import { resultId } from "./waterfall.ts";

const LINES_AROUND = 2;

function findReads(
  run: RunStory,
  { path, start_line, end_line }: Citation,
): { step?: number; result: EntryOf<"result"> }[] {
  return listCalls(run).flatMap(({ step, call: { result } }) => {
    const shown = result?.data?.shown;
    const overlaps = shown?.path === path && shown.start <= end_line && start_line <= shown.end;
    const matched = result?.data?.matches?.some(
      (match) => match.path === path && start_line <= match.line && match.line <= end_line,
    );
    return result && (overlaps || matched) ? { step, result } : [];
  });
}

const linesOfFile = ({ data, output }: EntryOf<"result">, path: string): [number, string][] =>
  data?.matches?.filter((match) => match.path === path).map(({ line, text }) => [line, text]) ?? numberedLines(output);

export function citationView(citation: Citation, run: RunStory, prefix: string): Markup {
  const { path, start_line: start, end_line: end, quote, removed } = citation;
  const reads = removed ? [] : findReads(run, citation);
  const elsewhere = run.terms?.profile === "review" ? "It is in the diff." : "The log no longer holds these lines.";
  const lines = [...new Map(reads.flatMap(({ result }) => linesOfFile(result, path)))]
    .filter(([number]) => start - LINES_AROUND <= number && number <= end + LINES_AROUND)
    .sort(([a], [b]) => a - b)
    .map(([number, text]) =>
      el(start <= number && number <= end ? "mark" : "span", el("span.number", number), `${text}\n`),
    );
  const links = reads.map(({ step, result }, at) => [
    at > 0 ? ", " : "Read in ",
    tag("a", { href: `#${resultId(prefix, result.seq)}` }, step ? `step ${step}` : "a call of Kerf's own"),
  ]);
  return el(
    "details.citation",
    el(
      "summary",
      el("code", `${path}:${start}${end > start ? `-${end}` : ""}${removed ? " (removed)" : ""}`),
      quote && [" ", el("q", oneLine(quote, 120))],
    ),
    lines.length > 0 && el("pre.lines", lines),
    el("p.facts", links.length > 0 ? links : elsewhere),
  );
}
