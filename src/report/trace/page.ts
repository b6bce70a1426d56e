// The story of a session as one page. It has no script, and its policy forbids scripts and every request.
import { createHash } from "node:crypto";
import type { Recording } from "../recording.ts";
import { costWords, freshDetail, receiptRows } from "../receipt.ts";
import { inputTokens } from "../../core/model.ts";
import { count, duration, oneLine } from "../../base/text.ts";
import { charts } from "./charts.ts";
import { citationView } from "./citations.ts";
import { type Content, el, Markup, tag } from "./markup.ts";
import { markdown } from "./markdown.ts";
import style from "./page.css";
import { type RunStory, type Story, buildStory, sumRuns } from "./story.ts";
import { waterfall } from "./waterfall.ts";
import * as words from "./words.ts";

const LONGEST_TITLE = 140;

const promptOf = (run: RunStory | undefined): string => run?.beats.find((beat) => beat.event === "user")?.text ?? "";

function badge({ stop }: RunStory): Markup {
  const tone = stop?.complete ? "good" : stop?.reason === "error" ? "bad" : "warn";
  return el(`span.badge.${tone}`, stop ? `${tone === "warn" ? "incomplete: " : ""}${stop.reason}` : "unfinished");
}

function tiles(runs: readonly RunStory[]): Markup {
  const { calls, duration_ms, cost_usd, estimated, priced, usage, saved_ms } = sumRuns(runs);
  const figures = {
    "Model calls": words.figure(calls),
    Time: duration(duration_ms),
    Cost: costWords(cost_usd, estimated, priced),
    "Tokens in": words.figure(inputTokens(usage)),
    "From the cache": words.cacheShare(usage),
    "Tokens out": words.figure(usage.output_tokens),
    ...(saved_ms > 0 && { "Parallel calls saved": duration(saved_ms) }),
  };
  return el(
    "dl.tiles",
    Object.entries(figures).map(([name, value]) => el("div", el("dt", name), el("dd", value))),
  );
}

function outcome(run: RunStory, prefix: string): Markup {
  const { stop } = run;
  const rows = stop ? receiptRows(stop) : [];
  const verdict = rows.find(({ isVerdict }) => isVerdict);
  const receipt = rows
    .filter((row) => row !== verdict)
    .map(({ text, tone }) => el(tone ? `span.${tone}` : "span", `${text}\n`));
  return el(
    "div.outcome",
    verdict && el(`p.verdict.${verdict.tone ?? "plain"}`, verdict.text),
    el("p.ending", badge(run), " ", stop ? (freshDetail(stop) ?? words.setbackWords(run)) : words.UNFINISHED),
    stop?.answer && el("div.answer", markdown(stop.answer)),
    stop?.citations.map((citation) => citationView(citation, run, prefix)),
    receipt.length > 0 && [el("p.heading", "What Kerf observed"), el("pre.receipt", receipt)],
  );
}

/** `alone` is for a session's only run, whose prompt and totals head the page. */
function runSection(run: RunStory, at: number, prefix: string, alone: boolean): Markup {
  const rows = waterfall({ run, prefix, subagent: subagentView });
  if (!words.isRun(run)) return el("section", el("h2", "Outside a run"), rows);
  return tag(
    "section",
    { id: `${prefix}run${at + 1}` },
    !alone && el("h2", el("span.count", `Run ${at + 1}`), " ", oneLine(promptOf(run), LONGEST_TITLE)),
    el("p.facts", words.termsWords(run), !alone && ["\n", words.totalsWords(sumRuns([run]))]),
    outcome(run, prefix),
    alone && charts([run]),
    rows,
  );
}

function sections(story: Story, prefix: string, alone: boolean): Content {
  const damage = words.damageWords(story);
  return [
    damage && el("p.damage", damage),
    story.runs.map((run, at) => runSection(run, at, prefix, alone)),
    story.unreported.map((child, at) =>
      el("section", el("h2", words.describeApart(child)), subagentView(child, `${prefix}u${at}-`)),
    ),
  ];
}

function subagentView(story: Story, prefix: string): Markup {
  return el("div.subagent", sections(story, prefix, false));
}

function contents({ runs }: Story): Markup {
  const links = runs.map((run, at) => {
    const link = tag("a", { href: `#e-run${at + 1}` }, oneLine(promptOf(run), 100) || "No prompt");
    return words.isRun(run) && el("li", link, " ", badge(run));
  });
  return tag("nav", { "aria-label": "Runs" }, el("ol", links));
}

/** The whole session as an HTML document that needs no network. */
export function traceHtml(recording: Recording): string {
  const story = buildStory(recording);
  const runs = story.runs.filter(words.isRun);
  const title = oneLine(promptOf(runs[0]), LONGEST_TITLE) || "A session with no prompt";
  const styleHash = createHash("sha256").update(style).digest("base64");
  const policy = `default-src 'none'; style-src 'sha256-${styleHash}'; img-src data:; base-uri 'none'; form-action 'none'`;
  const head = [
    tag("meta", { charset: "utf-8" }),
    tag("meta", { "http-equiv": "Content-Security-Policy", content: policy }),
    tag("meta", { name: "viewport", content: "width=device-width, initial-scale=1" }),
    el("title", `${title} · Kerf trace`),
    el("style", new Markup(style)),
  ];
  const header = [
    el("p.brand", words.joined("Kerf trace", runs.length > 1 && count(runs.length, "run"))),
    el("h1", title),
    el("p.facts", words.sessionWords(story)),
    tiles(runs),
    story.bill.parts.length > 0 && el("p.facts", words.describeBill(story)),
    runs.length > 1 && [charts(runs), contents(story)],
  ];
  const body = [el("header", header), el("main", sections(story, "e-", runs.length === 1))];
  return `<!doctype html>\n${tag("html", { lang: "en" }, el("head", head), el("body", body)).source}\n`;
}
