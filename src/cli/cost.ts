// `kerf cost`: what all stored sessions have cost, by day, project and model.
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { checksum, count, dollars, oneLine, thousands } from "../base/text.ts";
import type { Environment } from "../config/environment.ts";
import { findProject } from "../config/project.ts";
import type { Spend } from "../core/entries.ts";
import { addUsage, inputTokens, NO_USAGE } from "../core/model.ts";
import { readCharge } from "../report/cost.ts";
import { isLog } from "../report/recording.ts";
import { parseEntry, readLines } from "../store/read-log.ts";
import { allSessions, listSessions, sideFolder } from "../store/sessions.ts";
import { attempt } from "../workspace/paths.ts";
import { type Invocation, wantsJson } from "./arguments.ts";
import { print, printJson, report } from "./output.ts";

const GROUPS = ["day", "project", "model"] as const;
type Charge = Spend & Record<(typeof GROUPS)[number], string> & { unpriced: boolean };
type Total = Spend & { unpriced_calls: number };

const NOTHING: Total = { calls: 0, cost_usd: 0, estimated: false, usage: NO_USAGE, unpriced_calls: 0 };
/** Most of a log is results, and only a search's is parsed. */
const TELLS_OF_COST = /^.?\{"event":"(run|prefix|reply|failure|aside)"|"search":\{/;

function toLocalDay(time: string): string {
  const date = new Date(time);
  return (
    attempt(() => new Date(date.getTime() - date.getTimezoneOffset() * 60_000).toISOString().slice(0, 10)) ?? "unknown"
  );
}

/** A subagent's calls are counted from its own log. A branch has a copy of its parent's, which `seen` keeps out. */
function* readCharges(path: string, project: string, seen: Set<string>): Generator<Charge> {
  if (!isLog(path)) return;
  let model: { id: string; price?: object } = { id: "unknown" };
  for (const line of readLines(path)) {
    const entry = TELLS_OF_COST.test(line) ? parseEntry(line) : undefined;
    if (entry?.event === "run") model = entry.model;
    if (entry?.event === "prefix") model = entry.takes_over?.model ?? model;
    const { part, spend } = (entry && readCharge(entry)) ?? {};
    if (!entry || !spend || part === "subagents" || seen.size === seen.add(checksum(line)).size) continue;
    yield {
      ...spend,
      day: toLocalDay(entry.time),
      project,
      model: entry.event === "aside" ? entry.model : model.id,
      unpriced: !model.price && spend.cost_usd === 0,
    };
  }
  for (const name of attempt(() => readdirSync(sideFolder(path))) ?? [])
    if (name.endsWith(".jsonl")) yield* readCharges(join(sideFolder(path), name), project, seen);
}

const addCharge = (total: Total, charge: Charge): Total => ({
  calls: total.calls + charge.calls,
  cost_usd: total.cost_usd + charge.cost_usd,
  estimated: total.estimated || charge.estimated,
  usage: addUsage(total.usage, charge.usage),
  unpriced_calls: total.unpriced_calls + (charge.unpriced ? charge.calls : 0),
});

/** Days are in order, and the others dearest first. */
function sumBy(group: (typeof GROUPS)[number], charges: readonly Charge[]): [string, Total][] {
  const totals = new Map<string, Total>();
  for (const charge of charges) totals.set(charge[group], addCharge(totals.get(charge[group]) ?? NOTHING, charge));
  return [...totals].sort(([a, one], [b, other]) =>
    group === "day" ? a.localeCompare(b) : other.cost_usd - one.cost_usd,
  );
}

function formatRow([name, { cost_usd, estimated, calls, usage, unpriced_calls }]: [string, Total]): string {
  const cost = unpriced_calls === calls ? "unknown" : `${estimated ? "~" : ""}${dollars(cost_usd)}`;
  const cached = Math.round((100 * usage.cache_read_tokens) / (inputTokens(usage) || 1));
  const figures = [cost, String(calls), thousands(inputTokens(usage)), `${cached}%`, thousands(usage.output_tokens)];
  return joinColumns(figures, oneLine(name, 200));
}

const joinColumns = (figures: string[], name: string): string =>
  `${figures.map((text) => text.padStart(9)).join("")}  ${name}`;

export function cost({ flags }: Invocation, env: Environment): number {
  const { kerfHome } = env;
  const sessions =
    flags.root === undefined ? allSessions(kerfHome) : listSessions(kerfHome, findProject(env, flags.root).root);
  const seen = new Set<string>();
  const charges = sessions.toReversed().flatMap(({ path, root = "unknown" }) => [...readCharges(path, root, seen)]);
  const total = charges.reduce(addCharge, NOTHING);
  if (wantsJson(flags)) {
    const lists = GROUPS.map((group) => [
      `by_${group}`,
      sumBy(group, charges).map(([name, each]) => ({ [group]: name, ...each })),
    ]);
    printJson({ sessions: sessions.length, ...total, ...Object.fromEntries(lists) });
  } else if (charges.length === 0) report("No stored session has called a model.");
  else {
    const headings = ["Cost", "Calls", "In", "Cached", "Out"];
    const tables = GROUPS.map((group) => [
      joinColumns(headings, `By ${group}`),
      ...sumBy(group, charges).map(formatRow),
      "",
    ]);
    const unpriced =
      total.unpriced_calls > 0 ? `, without ${count(total.unpriced_calls, "call")} of unknown price` : "";
    print([...tables.flat(), formatRow([`In all: ${count(sessions.length, "session")}${unpriced}`, total])].join("\n"));
  }
  return 0;
}
