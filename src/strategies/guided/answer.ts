// `kerf ask`: Kerf searches and reads, and the model answers and picks its lines. `finish` checks them as ever.
import { oneLine } from "../../base/text.ts";
import type { Ending } from "../../core/entries.ts";
import { numberedLines } from "../../core/numbered-lines.ts";
import { extractCitations, type CitableLine, picksIn, shortlistLines } from "./citations.ts";
import { type Guide, orUnanswered, paragraphs } from "./guide.ts";
import { type Passage, findPassages, termsOf } from "./passages.ts";

const NOT_THERE = "NOT FOUND";
const TOKENS = { answer: 250, picks: 24, plan: 100 };
const MOST_PLAN_FILES = 60;
/** Blank lines are left out. A longer gap is marked. */
const MOST_BLANK_LINES = 2;
const LONGEST_ROW = 200;

function formatLines(lines: readonly CitableLine[]): string {
  const rows = lines.map(({ path, number, text }, at) => {
    const above = lines[at - 1];
    if (above?.path !== path) return `\n${path}:\n${text}`;
    return number - above.number > MOST_BLANK_LINES + 1 ? `…\n${text}` : text;
  });
  return rows.join("\n").trim();
}

/** Resolves to nothing if no line supports the answer. */
async function cite(guide: Guide, answer: string, lines: readonly CitableLine[]): Promise<Ending | undefined> {
  const shortlist = shortlistLines(answer, lines);
  if (shortlist.length === 0) return undefined;
  const rows = shortlist.map(({ path, text }, at) => `[${at + 1}] ${oneLine(text, LONGEST_ROW)} (${path})`);
  const text = `${rows.join("\n")}\n\nClaim: ${answer}\n\nWhich lines support the claim? Give only their numbers.`;
  const picks = picksIn((await guide.ask(text, TOKENS.picks)).text, shortlist);
  if (picks.length === 0) return undefined;
  const citations = extractCitations(answer, picks, lines, guide.sources);
  return (await guide.driver.call("finish", { answer, citations })).data?.ending;
}

/** With `--plan`, the model first picks files by their names. Resolves to those. */
async function planned(guide: Guide, terms: readonly string[]): Promise<string[]> {
  const { paths } = guide.sources;
  const isNear = (path: string): number => Number(terms.some((term) => path.toLowerCase().includes(term)));
  const listed = paths.toSorted((a, b) => isNear(b) - isNear(a) || a.split("/").length - b.split("/").length);
  const files = listed.slice(0, MOST_PLAN_FILES).sort().join("\n");
  const text = `Files:\n${files}\n\n${guide.task}\n\nWhich one or two files would you read for this? Give only their paths.`;
  const reply = await guide.ask(text, TOKENS.plan);
  const picked = [...new Set(guide.sources.mentionsIn(reply.text).map(({ path }) => path))].slice(0, 2);
  const steps = [
    ...picked.map((target) => ({ action: "inspect", target, reason: "The model picked it by its name" })),
    { action: "inspect", target: terms.join(", ") || ".", reason: "Search for the question's words" },
    { action: "report", target: "The answer", reason: "With the lines that it rests on" },
  ];
  await guide.driver.call("submit_plan", { summary: "Read the likeliest files, then answer", steps });
  return picked;
}

async function readAll(guide: Guide, passages: readonly Passage[]): Promise<CitableLine[]> {
  const lines: CitableLine[] = [];
  for (const { path, start, end } of passages)
    for (const [number, text] of numberedLines((await guide.read(path, start, end)) ?? ""))
      if (text.trim()) lines.push({ path, number, text });
  return lines;
}

export async function answerQuestion(guide: Guide, planFirst: boolean): Promise<Ending> {
  const { sources, prompt } = guide;
  const terms = termsOf(prompt);
  const picked = planFirst ? await planned(guide, terms) : [];
  guide.note(`Searching for: ${terms.join(", ")}`);
  const named = [...sources.mentionsIn(prompt).map(({ path }) => path), ...picked];
  const lines = await readAll(guide, await findPassages(terms, named, sources));
  if (lines.length === 0) return guide.handOver();

  const instruction = `Answer in one or two sentences. If the files don't tell, write ${NOT_THERE}.`;
  const answer = (await guide.ask(paragraphs(formatLines(lines), guide.task, instruction), TOKENS.answer)).text.trim();
  if (!answer.includes(NOT_THERE)) {
    const ending = await orUnanswered(guide.driver, cite(guide, answer, lines));
    if (ending) return ending.reason === "completed" ? guide.conclude(ending) : { answer, ...ending };
  }
  const paths = [...new Set(lines.map(({ path }) => path))].join(", ");
  return guide.handOver(`A search for the question's words led to ${paths}, but to no answer yet.`);
}
