// /context, /cost, /jobs and /trace.
import { resolve } from "node:path";
import { UsageError } from "../../base/errors.ts";
import { count, dollars, duration, oneLine, thousands } from "../../base/text.ts";
import { listMessages } from "../../core/conversation.ts";
import { addUsage, NO_USAGE } from "../../core/model.ts";
import { INSTRUCTIONS_PIN } from "../../core/notes.ts";
import { measure } from "../../core/size.ts";
import type { State } from "../../core/state.ts";
import { describeMiss, itemise, listShares } from "../../report/cost.ts";
import { readRecording } from "../../report/recording.ts";
import { readable } from "../../tools/command-output.ts";
import { isWithin, shownPath } from "../../workspace/paths.ts";
import { contextTokens, describeJobState, isCostKnown, windowTokens } from "../hosting/controls.ts";
import type { InventoryRow } from "../inventory/rows.ts";
import { readPath } from "./arguments.ts";
import type { CommandHost, SlashCommands } from "./host.ts";

const JOB_OUTPUT_CHARACTERS = 4000;
const BAR_CELLS = 20;
const MOST_MISSES = 8;

/** The bytes of the next request, by what they are. */
function measureContents({ prefix, conversation, pins }: State, root: string): Map<string, number> {
  const bytes = new Map<string, number>();
  const add = (label: string, amount: number): void => void bytes.set(label, (bytes.get(label) ?? 0) + amount);
  add("System prompt", prefix?.system.length ?? 0);
  add(count(prefix?.tools.length ?? 0, "tool definition"), measure(prefix?.tools ?? []).bytes);
  const pinOf = new Map([...pins].map(([pin, text]) => [text, pin]));
  const tools = new Map<string, string>();
  for (const { role, blocks } of listMessages(conversation))
    for (const block of blocks) {
      if (block.type === "call") tools.set(block.id, block.name);
      const pin = block.type === "text" ? pinOf.get(block.text) : undefined;
      let label = block.type === "thinking" ? "Thinking" : role === "user" ? "Prompts and notes" : "Replies and calls";
      if (block.type === "result") label = `Results of ${tools.get(block.call_id) ?? "tools"}`;
      if (block.type === "image") label = "Images";
      if (pin === "map") label = "Repository map";
      if (pin?.startsWith(INSTRUCTIONS_PIN)) label = shownPath(root, pin.slice(INSTRUCTIONS_PIN.length));
      add(label, measure(block).bytes);
    }
  return bytes;
}

const showTable = (host: CommandHost, rows: InventoryRow[], title = ""): void =>
  host.show({ kind: "tables", sections: [{ title, rows }] });

function showContext(host: CommandHost): void {
  const session = host.sessions.active;
  const used = contextTokens(session.state);
  const window = windowTokens(session);
  if (used === 0) return host.say(`Nothing has been sent yet. The window is ${thousands(window)} tokens.`);
  const parts = [...measureContents(session.state, session.configuration.project.root)].sort((a, b) => b[1] - a[1]);
  const all = parts.reduce((sum, [, bytes]) => sum + bytes, 0);
  const rows = parts.map(([name, bytes]) => ({
    name,
    detail: `${thousands((used * bytes) / all).padStart(6)} ${"■".repeat(Math.round((BAR_CELLS * bytes) / all))}`,
  }));
  const percent = Math.round((100 * used) / window);
  showTable(host, rows, `About ${thousands(used)} of ${thousands(window)} tokens (${percent}%)`);
  const { threshold, early } = session.configuration.settings.compaction;
  host.say(
    `Kerf compacts near ${Math.round(100 * threshold)}%${early ? ", or sooner if that is cheaper" : ""}; /compact does it now.`,
    "quiet",
  );
}

function showCost(host: CommandHost): void {
  const { active, budget } = host.sessions;
  const entries = active.state.seq < 0 ? [] : readRecording(active.logPath).entries;
  const stops = entries.filter((entry) => entry.event === "stop");
  const usage = stops.reduce((sum, stop) => addUsage(sum, stop.usage), NO_USAGE);
  const sum = (field: "calls" | "duration_ms"): number => stops.reduce((total, stop) => total + stop[field], 0);
  const cost = `${stops.some((stop) => stop.estimated) ? "about " : ""}${dollars(active.state.costUsd)}`;
  const priced = isCostKnown(active);
  const figures = {
    "This session": priced ? cost : "cost unknown",
    "Finished turns": `${stops.length}, with ${count(sum("calls"), "call")} in ${duration(sum("duration_ms"))}`,
    Tokens: `${thousands(usage.input_tokens)} in, ${thousands(usage.output_tokens)} out`,
    "Cached tokens": `${thousands(usage.cache_read_tokens)} read, ${thousands(usage.cache_write_tokens)} written`,
    ...(priced && { "Since Kerf started": dollars(budget.spend.cost_usd) }),
  };
  showTable(
    host,
    Object.entries(figures).map(([name, detail]) => ({ name, detail })),
  );
  const bill = itemise(entries);
  if (bill.parts.length > 0) showTable(host, listShares(bill), "Where it went");
  const misses = bill.misses
    .slice(-MOST_MISSES)
    .map((miss) => ({ name: new Date(miss.time).toTimeString().slice(0, 5), detail: describeMiss(miss) }));
  const rest = bill.misses.length > MOST_MISSES ? `: the last ${MOST_MISSES}, and /trace has all` : "";
  if (misses.length > 0) showTable(host, misses, `Cache misses${rest}`);
  if (budget.limits.usd !== undefined)
    host.say(`${dollars(Math.max(0, budget.usdLeft))} is left of its limit of ${dollars(budget.limits.usd)}.`);
}

function listJobs(host: CommandHost): void {
  const rows = [...host.sessions.active.jobs].map(([id, job]) => ({
    name: `${id}  ${describeJobState(job)}`,
    detail: oneLine(job.text, 200),
  }));
  if (rows.length === 0) return host.say("There are no jobs.");
  showTable(host, rows);
  host.say("/jobs ID shows a job's output, and /jobs kill ID stops it.", "quiet");
}

async function manageJobs(host: CommandHost, argument: string): Promise<void> {
  if (!argument) return listJobs(host);
  const id = argument.replace(/^kill\s+/, "");
  const job = host.sessions.active.jobs.get(id);
  if (!job) throw new UsageError(`There is no job ${id}. /jobs lists them.`);
  // Only a peek, so that the model still gets it.
  if (id === argument)
    return host.show({ kind: "output", text: readable(job.output.peek(), JOB_OUTPUT_CHARACTERS) || "(no new output)" });
  await job.stop();
  host.say(`Stopped job ${id}.`, "quiet");
}

async function showTrace(host: CommandHost, file: string): Promise<void> {
  const { state, logPath, configuration } = host.sessions.active;
  if (state.seq < 0) return host.say("Nothing has happened in this session yet.");
  const recording = readRecording(logPath);
  if (!file) return host.say((await import("../../report/trace/text.ts")).traceText(recording));
  // An editor starts Kerf in any folder.
  const { env, project } = configuration;
  const path = resolve(isWithin(project.root, env.cwd) ? env.cwd : project.root, readPath(host, file));
  (await import("../../report/trace/save-page.ts")).savePage(recording, path);
  host.say(`Wrote ${path}. It holds all that the model read and wrote.`);
}

export const REPORT_COMMANDS: SlashCommands = {
  context: { description: "Show what fills the window", anyTime: true, run: showContext },
  cost: { description: "Show dollars and tokens, and where they went", anyTime: true, run: showCost },
  jobs: {
    description: "List, read or stop background jobs",
    argumentHint: "[[kill] ID]",
    anyTime: true,
    run: manageJobs,
  },
  trace: {
    description: "Show the timeline, or write it as a page",
    argumentHint: "[FILE.html]",
    anyTime: true,
    run: showTrace,
  },
};
