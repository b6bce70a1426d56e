// Cost and context size over the time that Kerf was working. The time between runs is left out.
import { inputTokens } from "../../core/model.ts";
import { dollars, duration } from "../../base/text.ts";
import { el, type Markup, tag } from "./markup.ts";
import { type RunStory, listSpends, stepsOf } from "./story.ts";
import { figure } from "./words.ts";

interface Point {
  ms: number;
  value: number;
}

const SIZE = 1000;

function chart(name: string, title: string, points: Point[], span: number, format: (value: number) => string): Markup {
  const top = points.reduce((most, { value }) => Math.max(most, value), 0);
  const x = (ms: number): string => ((SIZE * ms) / (span || 1)).toFixed(1);
  const y = (value: number): string => (SIZE - (SIZE * value) / (top || 1)).toFixed(1);
  const line = `M0 ${SIZE}${points.map(({ ms, value }) => `H${x(ms)}V${y(value)}`).join("")}H${SIZE}`;
  const label = `${title} over time: at most ${format(top)}, and ${format(points.at(-1)?.value ?? 0)} at the end`;
  return el(
    `figure.chart.${name}`,
    el("figcaption", title),
    el("div.scale", el("span", format(top)), el("span", "0")),
    tag(
      "svg",
      { viewBox: `0 0 ${SIZE} ${SIZE}`, preserveAspectRatio: "none", role: "img", "aria-label": label },
      tag("path.area", { d: `${line}V${SIZE}Z` }),
      tag("path.line", { d: line }),
    ),
    el("div.axis", el("span", "0"), el("span", duration(span / 2)), el("span", duration(span))),
  );
}

export function charts(runs: readonly RunStory[]): Markup {
  const context: Point[] = [];
  const cost: Point[] = [];
  let before = 0;
  let spent = 0;
  for (const run of runs) {
    for (const step of stepsOf(run)) {
      const { request, reply, failure } = step;
      const ms = before + Math.max(0, step.startedAt - run.startedAt);
      const tokens = reply ? inputTokens(reply.usage) : request?.estimated_tokens;
      if (tokens !== undefined) context.push({ ms, value: tokens });
      for (const { cost_usd } of listSpends(step)) spent += cost_usd;
      cost.push({ ms: ms + ((reply ?? failure)?.latency_ms ?? 0), value: spent });
    }
    before += run.endedAt - run.startedAt;
  }
  return el(
    "div.charts",
    chart("context", "Context size, in tokens", context, before, figure),
    chart("cost", spent > 0 ? "Cost so far" : "Cost so far: none recorded", cost, before, dollars),
  );
}
