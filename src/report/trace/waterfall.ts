// One row for each thing that happened in a run: what it was, when and for how long. Each opens on the whole of it.
import { changeRow } from "../receipt.ts";
import { type ImageBlock, textOf } from "../../core/messages.ts";
import { renderPlan } from "../../core/render.ts";
import { dollars, duration, oneLine } from "../../base/text.ts";
import { type Content, el, type Markup, tag } from "./markup.ts";
import type { Aside, TracedCall, RunStory, TraceStep, Story } from "./story.ts";
import * as words from "./words.ts";

const MOST_OPEN_DIFF_LINES = 24;

export interface Setting {
  run: RunStory;
  /** Starts each id in this story, since a subagent's entries are numbered from 0 too. */
  prefix: string;
  subagent(story: Story, prefix: string): Content;
}

/** The id of the element that holds a result. */
export const resultId = (prefix: string, seq: number): string => `${prefix}${seq}`;

/** A browser drops the first line break of a `pre`, so the text goes in an element of its own. */
const block = (text: Content): Markup => el("pre", el("code", text));

const part = (heading: string, content: Content): Content => content && [el("p.heading", heading), content];

const pictures = (images: readonly ImageBlock[] = []): Content =>
  images.map(({ media_type, data }) =>
    /^image\/(png|jpeg|gif|webp)$/.test(media_type)
      ? tag("img", { src: `data:${media_type};base64,${data}`, alt: "An image that the model was shown" })
      : undefined,
  );

function diffBlock(diff: string): Markup {
  const kinds: Partial<Record<string, string>> = { "+": "ins", "-": "del", "@": "span.hunk" };
  const classifyLine = (line: string, at: number): string =>
    at < 2 && /^(---|\+\+\+) /.test(line) ? "span.hunk" : (kinds[line.charAt(0)] ?? "span");
  return el(
    "pre.lines",
    diff.split("\n").map((line, at) => el(classifyLine(line, at), `${line}\n`)),
  );
}

function bar({ startedAt, endedAt }: RunStory, from: number | undefined, ms: number | undefined): Content {
  if (from === undefined || ms === undefined) return [el("span"), el("span")];
  const share = (amount: number): number => Math.min(100, Math.max(0, (100 * amount) / (endedAt - startedAt || 1)));
  const width = Math.max(0.5, share(ms));
  const x = Math.min(share(from - startedAt), 100 - width);
  const rect = tag("rect", { x: `${x.toFixed(2)}%`, width: `${width.toFixed(2)}%`, height: "100%", rx: 2 });
  return [tag("svg.bar", { "aria-hidden": "true" }, rect), el("span.took", duration(ms))];
}

function row(kind: string, open: boolean, summary: Content, ...body: Content[]): Markup {
  return tag(`details.row.${kind}`, { open }, el("summary", summary), el("div.body", body));
}

function inputBlock({ block: { input, malformed } }: TracedCall): Content {
  const fields = Object.entries(input).map(([name, value]) => [
    el("dt", name),
    el("dd", typeof value === "string" ? value : JSON.stringify(value, undefined, 2)),
  ]);
  return malformed === undefined ? fields.length > 0 && el("dl", fields) : block(malformed);
}

function callRow(call: TracedCall, setting: Setting, lead?: string): Markup {
  const { result, subagent } = call;
  const { diff, plan, changes = [] } = result?.data ?? {};
  const id = result && resultId(setting.prefix, result.seq);
  const mishap = words.mishapWords(call);
  const label = [
    lead,
    el("b", call.block.name),
    " ",
    mishap && [el("span.tag", mishap), " "],
    words.subjectWords(call),
    result?.is_error && !result.data?.command && el("small", oneLine(result.output, 160)),
  ];
  const shown = plan ? part(`Plan (${plan.status})`, block(renderPlan(plan))) : diff && diffBlock(diff);
  const exchange = [
    part("Input", inputBlock(call)),
    result && part("Result", tag("div", { id }, block(result.output), pictures(result.images))),
  ];
  return row(
    mishap ? "call.bad" : "call",
    plan !== undefined || (diff !== undefined && diff.split("\n").length <= MOST_OPEN_DIFF_LINES),
    [el("span.label", label), bar(setting.run, result?.started_at, result?.latency_ms)],
    el("p.facts", words.joined(words.permissionWords(call), words.subagentWords(call))),
    subagent && setting.subagent(subagent, `${id}-`),
    shown ? [shown, el("details.more", el("summary", "Input and result"), exchange)] : exchange,
    !diff && changes.length > 0 && part("Changed", block(changes.map(changeRow).join("\n"))),
  );
}

function stepRows(step: TraceStep, setting: Setting): Markup {
  const { request, reply, failure, calls } = step;
  const blocks = reply?.blocks ?? [];
  const thinking = blocks.flatMap((each) => (each.type === "thinking" ? each.text : [])).join("\n\n");
  const said = textOf(blocks).trim() || failure?.partial;
  const purpose = words.purposeWords(step);
  const trouble = words.troubleWords(step);
  const saving = words.savingWords(step);
  const gist = [purpose, trouble, said && oneLine(said, 240)].filter(Boolean).join(" ");
  const label = [
    el("b", step.number),
    " ",
    gist || el("i", "Said nothing"),
    el("small", words.stepFacts(step, setting.run)),
  ];
  const terms = words.joined(
    `Sent at ${duration(Math.max(0, step.startedAt - setting.run.startedAt))}`,
    request && `output capped at ${words.figure(request.max_output_tokens)} tokens`,
    request && request.reserved_usd > 0 && `${dollars(request.reserved_usd)} reserved`,
    reply && `ended by ${reply.stop_reason}`,
  );
  return el(
    "div.step",
    row(
      trouble ? "model.bad" : "model",
      false,
      [el("span.label", label), bar(setting.run, step.startedAt, (reply ?? failure)?.latency_ms)],
      el("p.facts", terms),
      part("Instruction", request?.instruction && block(request.instruction)),
      part("Thought", thinking && block(thinking)),
      part("Said", said && block(said)),
      part("Failure", failure && block(failure.message)),
    ),
    calls.map((call) => callRow(call, setting)),
    saving && el("p.saving", saving),
  );
}

function asideRow(aside: Aside): Markup {
  const { label, text } = words.asideWords(aside);
  const notable = aside.event !== "prefix" && aside.event !== "note";
  return row(
    notable ? "aside.notable" : "aside",
    false,
    el("span.label", el("b", label), " ", oneLine(text, 200)),
    aside.event === "prefix" ? part("System prompt", block(aside.system)) : block(text),
    aside.event === "user" && pictures(aside.images),
  );
}

export function waterfall(setting: Setting): Markup {
  const { beats, startedAt, endedAt } = setting.run;
  const first = beats.findIndex(({ event }) => event === "step");
  const rows = beats.map((beat) => {
    if (beat.event === "call") return callRow(beat.call, setting, "Kerf called ");
    return beat.event === "step" ? stepRows(beat, setting) : asideRow(beat);
  });
  const isSetUp = (at: number): boolean => at < first && ["prefix", "note"].includes(beats[at]?.event ?? "");
  const setUp = rows.filter((_row, at) => isSetUp(at));
  const key = [el("span.key.model", "model"), el("span.key.call", "tool"), el("span.key.bad", "went wrong")];
  return el(
    "div.waterfall",
    el("div.ruler", el("span", key), el("span.axis", el("span", "0"), el("span", duration(endedAt - startedAt)))),
    setUp.length > 0 && row("aside", false, el("span.label", "What Kerf told the model first"), setUp),
    rows.filter((_row, at) => !isSetUp(at)),
  );
}
