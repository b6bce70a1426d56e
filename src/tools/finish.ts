import * as z from "zod/mini";
import type { Citation } from "../core/entries.ts";
import { numberedLines } from "../core/numbered-lines.ts";
import type { RunState } from "../core/run-state.ts";
import { oneLine } from "../base/text.ts";
import type { Tool, ToolOutput } from "../core/tool.ts";
import { defineTool, described, lineNumber } from "./define.ts";
import { mendInput } from "./mend-input.ts";
import { locate, type Scope } from "./scope.ts";

const MOST_REFUSALS = 3;
const MOST_PLACES = 1000;

const citation = z.object({
  path: z.string(),
  start_line: z.optional(lineNumber()),
  end_line: z.optional(lineNumber()),
  quote: z.optional(described(z.string(), "Exact words from those lines")),
});
const input = z.object({
  answer: z.string(),
  citations: z._default(z.array(citation), []),
  found: z.optional(described(z.boolean(), "false if the folder holds no answer")),
});

/** What a review's diff has shown of each file, by line number: as the file is, and as it was. */
export interface DiffLines {
  present: Map<string, Map<number, string>>;
  removed: Map<string, Map<number, string>>;
}

/** The lines of a file that requests of this run have carried to the model, by number. */
function linesShown({ shown }: RunState, path: string): Map<number, string> {
  const rows = shown
    .filter((read) => read.path === path)
    .flatMap(({ output, start, end }) => numberedLines(output).slice(0, end - start + 1));
  return new Map(rows.map(([number, text]) => [number, text.replace(/… \[line cut: .*$/, "")]));
}

function joinSpans(numbers: Iterable<number>): [number, number][] {
  const spans: [number, number][] = [];
  for (const number of [...numbers].sort((a, b) => a - b)) {
    const last = spans.at(-1);
    if (last?.[1] === number - 1) last[1] = number;
    else spans.push([number, number]);
  }
  return spans;
}

const squeezed = (text: string): string => text.replace(/\s+/g, " ").trim();

/** A quote as it is, and without what was shown before each line. Nothing is left of one that is only that. */
const listQuoteForms = (quote: string, gutter: RegExp): string[] =>
  [quote, quote.replace(gutter, "")].map(squeezed).filter(Boolean);

/** Each run of lines that holds the quote. */
function findPlaces(lines: ReadonlyMap<number, string>, quote: string): [number, number][] {
  return joinSpans(lines.keys()).flatMap(([first, last]) => {
    const numbers = Array.from({ length: last - first + 1 }, (_, at) => first + at);
    const rows = numbers
      .map((number) => ({ number, text: squeezed(lines.get(number) ?? "") }))
      .filter(({ text }) => text);
    const text = rows.map((row) => row.text).join(" ");
    const lineAt = (offset: number): number => rows.find((row) => (offset -= row.text.length + 1) < 0)?.number ?? last;
    const places: [number, number][] = [];
    for (
      let at = text.indexOf(quote);
      at >= 0 && places.length < MOST_PLACES;
      at = text.indexOf(quote, at + quote.length)
    )
      places.push([lineAt(at), lineAt(at + quote.length - 1)]);
    return places;
  });
}

/** A finding is placed by its quote. A diff has no line numbers, so those given only choose among equal lines. */
function checkFinding(
  scope: Scope,
  run: RunState,
  diff: DiffLines,
  given: z.output<typeof citation>,
): Citation[] | string {
  const named = locate(scope, given.path).shown;
  const path = diff.present.has(named.replace(/^[ab]\//, "")) && !diff.present.has(named) ? named.slice(2) : named;
  const quote = given.quote?.trim();
  if (!quote) return `${path}: a finding needs a quote`;
  const present = new Map([...(diff.present.get(path) ?? []), ...linesShown(run, path)]);
  const forms = [...listQuoteForms(quote, /^\d+\|/gm), ...listQuoteForms(quote, /^[+-]/gm)];
  const near = given.start_line ?? given.end_line ?? 1;
  for (const lines of [present, diff.removed.get(path) ?? new Map<number, string>()]) {
    const places = [...new Set(forms)].flatMap((form) => findPlaces(lines, form));
    const [nearest] = places.sort((a, b) => Math.abs(a[0] - near) - Math.abs(b[0] - near));
    if (nearest)
      return [{ path, start_line: nearest[0], end_line: nearest[1], quote, removed: lines !== present || undefined }];
  }
  return `${path}: the quote "${oneLine(quote, 80)}" is neither in its diff nor in the lines that you read`;
}

/** The citations that this one stands for, or why it does not hold. */
function check(scope: Scope, run: RunState, given: z.output<typeof citation>): Citation[] | string {
  const path = locate(scope, given.path).shown;
  const lines = linesShown(run, path);
  if (lines.size === 0) return `${path} has not been shown to you by read_file or grep in this run`;
  const seen = joinSpans(lines.keys());
  const start = given.start_line ?? given.end_line;
  const end = given.end_line ?? start;
  if (start && end && end < start) return `${path}: end_line ${end} is before start_line ${start}`;
  if (start && end && !seen.some(([first, last]) => first <= start && end <= last))
    return `${path}: you were shown lines ${seen.map((span) => span.join("-")).join(", ")}, not ${start}-${end}`;

  const spans: [number, number][] = start && end ? [[start, end]] : seen;
  const quote = given.quote?.trim() || undefined;
  const textOf = ([first, last]: [number, number]): string =>
    squeezed(Array.from({ length: last - first + 1 }, (_, at) => lines.get(first + at)).join(" "));
  const holding = spans.filter(
    (span) => !quote || listQuoteForms(quote, /^\d+\|/gm).some((form) => textOf(span).includes(form)),
  );
  if (holding.length === 0)
    return `${path}: the quote "${oneLine(quote ?? "", 80)}" is not in ${start ? `lines ${start}-${end}` : "the lines shown"}`;
  return holding.map(([start_line, end_line]) => ({ path, start_line, end_line, quote }));
}

function finish(scope: Scope, run: RunState, request: z.output<typeof input>, diff?: DiffLines): ToolOutput {
  const { citations: given, found } = request;
  const answer = request.answer.trim() ? request.answer : diff && given.length === 0 ? "No findings." : undefined;
  const checked = given.map((each) => (diff ? checkFinding(scope, run, diff, each) : check(scope, run, each)));
  const holding = checked.filter((outcome) => typeof outcome !== "string").flat();
  const citations = [...new Map(holding.map((each) => [JSON.stringify(each), each])).values()];
  const problems = [
    ...(answer ? [] : ["the answer is empty"]),
    ...(given.length > 0 || diff ? [] : ["the answer cites nothing"]),
    ...checked.filter((outcome) => typeof outcome === "string"),
  ];
  if (found === false && !diff)
    return {
      output: "Recorded: no answer was found.",
      data: { ending: { reason: "not_found", answer, citations, detail: "The model found no answer in this folder." } },
    };
  if (problems.length === 0)
    return { output: "The citations hold.", data: { ending: { reason: "completed", answer, citations } } };

  const why = problems.slice(0, 8).join("; ");
  const last = run.wrappedUp !== undefined || (run.toolFailures.get("finish") ?? 0) + 1 >= MOST_REFUSALS;
  const remedy = diff
    ? "Quote the exact words, or drop the finding"
    : "Read the lines with read_file and cite those, or set found to false";
  return {
    output: `Refused: ${why}. ${remedy}.`,
    isError: true,
    data: last
      ? { ending: { reason: "unverified", answer, citations, detail: `The answer was refused: ${why}.` } }
      : undefined,
  };
}

/** With `diff` it ends a review, which may cite that too, or nothing. */
export function finishTool(scope: Scope, diff?: () => DiffLines): Tool {
  const tool = defineTool({
    name: "finish",
    title: "Answer",
    kind: "note",
    onlyReads: true,
    description: diff
      ? "Give your review, with a citation and its quote for every finding."
      : "Give your answer. Cite a file for every claim, and only lines that read_file or grep showed you.",
    input,
    example: {
      answer: "It retries twice.",
      citations: [{ path: "src/net.py", start_line: 12, end_line: 14, quote: "retries = 2" }],
    },
    prepare: (request, { log }) => ({ effects: [], run: () => finish(scope, log.state.run, request, diff?.()) }),
  });
  // "Not found" ends the run whatever else the call holds.
  const prepare: Tool["prepare"] = (given, context) => {
    const { found, answer = "", citations } = mendInput(given, tool.schema) as Record<string, unknown>;
    const sound = z.safeParse(input.shape.citations, citations).success;
    return tool.prepare(found === false ? { found, answer, citations: sound ? citations : [] } : given, context);
  };
  return { ...tool, prepare };
}
