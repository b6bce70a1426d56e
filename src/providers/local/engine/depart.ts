// Asked to correct some code, a small model mostly copies it. But its odds for each token, which one pass of reading
// gives, show where it was tempted to write another. Each departure takes one such token and goes on from there.
import type { Departure, DepartureWish } from "../../../core/model.ts";
import { SPARE_TOKENS } from "./context.ts";
import type { ControlledInput } from "./library-types.ts";
import type { Loaded } from "./load.ts";
import { sample } from "./sample.ts";

interface Branch {
  /** How many of the text's tokens come before `token`, and in which line. */
  at: number;
  row: number;
  token: number;
  odds: number;
}

/** `tokens` are of one departure, and `dropped` the lines that it may pass over. */
const MOST = { tokens: 60, dropped: 5 };
const ODDS = { generateNext: { probabilities: true, options: { temperature: 1, topK: 6, topP: 1 } } } as const;
/** The engine can't be stopped within a step, and keeps the odds of its whole vocabulary for each token of one. */
const STEP = 64;
const COMMENT = /^\s*(#|\/[/*]|""")/;
/** A closing fence, or the mark of code that is left out. */
const ENDING = /^\s*(```|\.\.\.)/;
/** A line that begins with this much of an old one is taken for it. */
const SURE_START = 12;

const byOdds = (a: Branch, b: Branch): number => b.odds - a.odds;

/** The likeliest first. */
async function findBranches(
  { model, context }: Loaded,
  prompt: number[],
  own: number[],
  { lines }: DepartureWish,
  signal: AbortSignal,
): Promise<Branch[]> {
  const tokens = [...prompt, ...own];
  const spell = (token: number, at: number): string => model.detokenize([token], false, own.slice(at - 1, at));
  const pieces = own.map(spell);
  const rows = [0];
  for (const piece of pieces.slice(0, -1)) rows.push((rows.at(-1) as number) + piece.split("\n").length - 1);
  const weights = rows.map((row) => lines[row]?.weight ?? 0);
  const input = weights.slice(0, weights.findLastIndex(Boolean) + 1).map((weight, at): ControlledInput => {
    const before = tokens[prompt.length + at - 1] as number;
    return weight > 0 ? [before, ODDS] : before;
  });
  const odds: (Map<number, number> | undefined)[] = [];
  while (odds.length < input.length) {
    signal.throwIfAborted();
    const step = input.slice(odds.length, odds.length + STEP);
    const results = await context.sequence.controlledEvaluate(step);
    odds.push(...step.map((_, at) => results[at]?.next.probabilities));
  }
  const differs = (token: number, at: number): boolean => {
    const [piece, rest] = [spell(token, at), pieces.slice(at).join("")];
    const isRespelt = piece.trim()
      ? rest.trimStart().startsWith(piece.trim())
      : piece.includes("\n") || token === own[at];
    const isIdle = COMMENT.test(piece) || ENDING.test(piece) || model.isEogToken(token);
    return !isRespelt && !isIdle && !piece.includes("\uFFFD");
  };
  const branches = odds.flatMap((next = new Map(), at) =>
    [...next]
      .filter(([token]) => differs(token, at))
      .map(([token, share]) => ({ at, row: rows[at] as number, token, odds: share * (weights[at] as number) })),
  );
  // Or one line would be reworded in every way before another is tried.
  const taken = lines.map(() => 0);
  for (const branch of branches.sort(byOdds)) branch.odds /= ++(taken[branch.row] as number);
  return branches.sort(byOdds);
}

/** How many of the `old` lines come before the one that `line` is, or -1. Any block ends in a lone bracket. */
function findOldLine(old: readonly string[], line: string, isWhole: boolean): number {
  if (!/[^\s)\]};,]/.test(line) || (!isWhole && line.trim().length < SURE_START)) return -1;
  return old.findIndex((text) => (isWhole ? text === line : text.startsWith(line)));
}

/** Writes on from a branch until it is back on one of the old lines. With no `lines`, it led nowhere. */
async function follow(
  { model, context }: Loaded,
  start: number[],
  lead: string,
  old: readonly string[],
  signal: AbortSignal,
): Promise<{ dropped: number; lines: string[]; written: number }> {
  const added = start.slice(-1);
  let lines: string[] = [];
  const end = (kept: number, dropped = 1) => ({ dropped, lines: lines.slice(0, kept), written: added.length });
  for await (const token of sample(context.sequence, start, undefined, true)) {
    signal.throwIfAborted();
    if (model.isEogToken(token) || added.push(token) > MOST.tokens) break;
    lines = (lead + model.detokenize(added, false, start.slice(-2, -1))).split("\n");
    for (const [at, line] of lines.entries()) {
      const isWhole = at < lines.length - 1;
      const dropped = at > 0 || isWhole ? findOldLine(old, line, isWhole) : -1;
      if (dropped >= 0) return end(at, dropped);
      // After a gap, it only goes on to other things.
      const isAside = (lines[at - 1] === "" || COMMENT.test(line)) && line.trim().length >= SURE_START;
      if (ENDING.test(line) || (at > 0 && isAside)) return end(at);
    }
  }
  return end(Math.min(1, lines.length - 1));
}

/** The state must be at the prompt's last token but one. A text that does not fit gives none. */
export async function listDepartures(
  loaded: Loaded,
  prompt: number[],
  wish: DepartureWish,
  signal: AbortSignal,
): Promise<{ departures: Departure[]; written: number }> {
  const { model, context } = loaded;
  const texts = wish.lines.map(({ text }) => text);
  const own = model.tokenize(`${texts.join("\n")}\n`, false);
  const needed = prompt.length + own.length + MOST.tokens;
  if (needed + SPARE_TOKENS > context.window) return { departures: [], written: 0 };
  await context.makeRoom(needed);
  const branches = (await findBranches(loaded, prompt, own, wish, signal)).slice(wish.skip, wish.skip + wish.count);
  const departures: Departure[] = [];
  let written = 0;
  // From the last one up, so that the state is only ever cut short, and nothing is read again.
  for (const branch of branches.toSorted((a, b) => b.at - a.at)) {
    const { at, row, token } = branch;
    const lead = model.detokenize(own.slice(0, at)).split("\n").at(-1) ?? "";
    const old = texts.slice(row, row + MOST.dropped + 1);
    const found = await follow(loaded, [...prompt, ...own.slice(0, at), token], lead, old, signal);
    departures[branches.indexOf(branch)] = { row, dropped: found.dropped, lines: found.lines };
    written += found.written;
  }
  return { departures: departures.filter(({ lines }) => lines.length > 0), written };
}
