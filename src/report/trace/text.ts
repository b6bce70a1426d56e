// The story of a session, for a terminal.
import type { Recording } from "../recording.ts";
import { changeRow, citationRow, receiptLines } from "../receipt.ts";
import type { EntryOf } from "../../core/entries.ts";
import { textOf } from "../../core/messages.ts";
import { renderPlan } from "../../core/render.ts";
import { count, duration, head, oneLine, plain } from "../../base/text.ts";
import {
  type Aside,
  type TracedCall,
  type RunStory,
  type TraceStep,
  type Story,
  buildStory,
  sumRuns,
} from "./story.ts";
import * as words from "./words.ts";

const MOST_LINES = { result: 3, said: 8, diff: 20 };
const LONGEST = { result: 160, said: 600 };

const indented = (lines: readonly string[], by = "  "): string[] => lines.map((line) => line && by + line);
const present = (...lines: (string | false | undefined)[]): string[] => lines.flatMap((line) => line || []);

/** A text behind a bar, so that no line of it can pass for the trace's own. A long one keeps its start and its last line. */
function quoted(text: string, most = Infinity, longest = Infinity): string[] {
  const lines = text.trim() ? plain(text).trimEnd().split("\n") : [];
  const row = (line: string): string => `│ ${line.length > longest ? `${head(line, longest)}…` : line}`.trimEnd();
  if (lines.length <= most + 2) return lines.map(row);
  return [...lines.slice(0, most).map(row), `⋮ ${lines.length - most - 1} more lines`, ...lines.slice(-1).map(row)];
}

/** On the label's own line if it is short, and quoted below it otherwise. */
function labelled(label: string, text: string, most = MOST_LINES.said, longest = LONGEST.said): string[] {
  const trimmed = text.trim();
  if (!trimmed) return [];
  const short = !trimmed.includes("\n") && trimmed.length <= longest;
  return short ? [`${label}: ${trimmed}`] : [`${label}:`, ...quoted(trimmed, most, longest)];
}

function outputLines({ output, data = {} }: EntryOf<"result">): string[] {
  if (data.plan) return labelled(`Plan (${data.plan.status})`, renderPlan(data.plan), Infinity);
  if (data.diff) return quoted(data.diff, MOST_LINES.diff, LONGEST.result);
  const changes = (data.changes ?? []).slice(0, MOST_LINES.diff).map((change) => `Changed ${changeRow(change)}`);
  const most = data.todos ? Infinity : MOST_LINES.result;
  return [...quoted(output, most, output.includes("\n") ? LONGEST.result : LONGEST.said), ...changes];
}

function callLines(call: TracedCall, lead = ">"): string[] {
  const { block, result, subagent } = call;
  const mishap = words.mishapWords(call);
  const permission = words.permissionWords(call);
  const facts = words.joined(mishap !== "refused" && mishap, words.latencyWords(call), oneLine(permission, 300));
  return [
    `${lead} ${block.name} ${words.subjectWords(call)}`.trimEnd(),
    ...indented([
      ...present(facts, words.subagentWords(call)),
      ...(subagent ? indented(runsLines(subagent), "┆ ") : []),
      ...(result ? outputLines(result) : []),
    ]),
  ];
}

function stepLines(step: TraceStep, run: RunStory): string[] {
  const blocks = step.reply?.blocks ?? [];
  const thinking = blocks.flatMap((block) => (block.type === "thinking" ? block.text : [])).join(" ");
  // A summary is shown by the compaction that uses it, and a last reply as the answer.
  const said = step.reply?.purpose === "summary" ? "" : textOf(blocks);
  const isAnswer = step.calls.length === 0 && said.trim() === run.stop?.answer.trim();
  const outcome = step.reply ?? step.failure;
  const at = `at ${duration(Math.max(0, step.startedAt - run.startedAt))}`;
  return [
    "",
    `${step.number}. ${words.joined(at, outcome && `took ${duration(outcome.latency_ms)}`, words.stepFacts(step, run))}`,
    ...indented(
      [
        ...present(words.purposeWords(step)),
        ...labelled("Thought", oneLine(thinking, 200)),
        ...(isAnswer && said ? ["Gave the answer."] : labelled("Said", said || (step.failure?.partial ?? ""))),
        ...present(words.troubleWords(step)),
        ...step.calls.flatMap((call) => callLines(call)),
        ...present(words.savingWords(step)),
      ],
      "   ",
    ),
  ];
}

function asideLines(aside: Aside): string[] {
  const { label, text } = words.asideWords(aside);
  if (aside.event === "note" && words.isBriefing(aside)) return [`${label}: ${oneLine(text, 80)}`];
  return labelled(label, text);
}

function endingLines(run: RunStory): string[] {
  const { stop } = run;
  return [
    "",
    ...labelled("Answer", stop?.answer ?? "", Infinity, Infinity),
    ...indented((stop?.citations ?? []).map((citation) => citationRow(citation, citation.path))),
    ...(stop ? receiptLines(stop) : []),
    words.endingWords(run),
    words.totalsWords(sumRuns([run])),
  ];
}

function runLines(run: RunStory, at: number): string[] {
  const beats = run.beats.flatMap((beat, place) => {
    if (beat.event === "step") return stepLines(beat, run);
    const lines = beat.event === "call" ? callLines(beat.call, "Kerf called") : asideLines(beat);
    return [...(run.beats[place - 1]?.event === "step" ? [""] : []), ...lines];
  });
  if (!words.isRun(run)) return ["Outside a run", ...beats];
  return [`Run ${at + 1} · ${words.termsWords(run)}`, ...beats, ...endingLines(run)];
}

function runsLines(story: Story): string[] {
  const runs = story.runs.filter(words.isRun);
  const parts = [
    present(words.damageWords(story)),
    ...story.runs.map(runLines),
    ...story.unreported.map((child) => [`${words.describeApart(child)}:`, ...indented(runsLines(child), "┆ ")]),
    present(runs.length > 1 && `In all: ${count(runs.length, "run")} · ${words.totalsWords(sumRuns(runs))}`),
  ];
  return parts.filter((lines) => lines.length > 0).flatMap((lines, at) => (at > 0 ? ["", ...lines] : lines));
}

/** The whole session as lines of text, with no control characters. Long results are cut: the page has them whole. */
export function traceText(recording: Recording): string {
  const story = buildStory(recording);
  const lines = [words.sessionWords(story), ...present(words.describeBill(story)), "", ...runsLines(story)];
  return lines.map((line) => plain(line).replaceAll("\n", " ")).join("\n");
}
