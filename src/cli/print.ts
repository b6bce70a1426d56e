// `kerf -p`, `kerf ask` and `kerf review`: one run, or one for each streamed message, with nobody to ask.
import { join, relative } from "node:path";
import type { Environment } from "../config/environment.ts";
import { findProject } from "../config/project.ts";
import { loadSettings } from "../config/settings/load.ts";
import { systemClock } from "../base/clock.ts";
import { citationRow, outcomeLine, receiptLines, spendLine } from "../report/receipt.ts";
import { hasAnswer, buildResult } from "../report/result.ts";
import type { GivenPrompt } from "../agent/prompt/prompts.ts";
import { Session } from "../agent/session.ts";
import type { StopDraft } from "../core/entries.ts";
import { UsageError } from "../base/errors.ts";
import { orAfter } from "../base/signals.ts";
import { messageOf } from "../base/text.ts";
import type { Profile } from "../profiles/profile.ts";
import type { Invocation } from "./arguments.ts";
import { reportEarlyStop } from "./early-stop.ts";
import { print, printJson, report, showStatus, warn } from "./output.ts";
import { readPipedInput } from "./piped-input.ts";
import { progressLines } from "./progress.ts";
import { promptOptions } from "./session-options.ts";
import { type Interrupts, watchInterrupts } from "./signals.ts";

/** The share of --max-seconds that the set-up may take. The rest is for ending in time. */
const SET_UP_SHARE = 0.9;

async function readPrompt({ command, operands }: Invocation, signal: AbortSignal): Promise<GivenPrompt> {
  const given = operands.filter((word) => word !== "-").join(" ");
  const wait = operands.includes("-") || (!given.trim() && !process.stdin.isTTY);
  const piped = await readPipedInput(wait, signal);
  const text = [given, piped].filter((part) => part.trim()).join("\n\n");
  if (text || signal.aborted) return { text, piped: piped.trim() ? piped : undefined };
  throw new UsageError(
    command === "ask"
      ? 'Give a question: kerf ask "where is the cache cleared?"'
      : 'Give a prompt: kerf -p "make the failing test pass"',
  );
}

async function prepareAskedReview(
  { command, flags }: Invocation,
  env: Environment,
  signal: AbortSignal,
): Promise<{ profile: Profile; prompt: GivenPrompt } | undefined> {
  if (command !== "review") return undefined;
  const { prepareReview } = await import("../agent/review.ts");
  const project = findProject(env, flags.root);
  const settings = await loadSettings(env, project, { trust: flags.trust, settings: flags.settings });
  return prepareReview({ env, project, settings }, flags.base, signal);
}

function printAnswer(stop: StopDraft, session: Session, env: Environment): void {
  if (hasAnswer(stop) || session.profile.answersOnFailure) print(stop.answer);
  const fromHere = (path: string): string => {
    const full = join(session.bounds.root, path);
    return full.startsWith(`${env.cwd}/`) ? relative(env.cwd, full) : full;
  };
  if (stop.citations.length > 0)
    print(["", ...stop.citations.map((citation) => citationRow(citation, fromHere(citation.path)))].join("\n"));
}

/** `prompt` is absent where prompts are streamed. */
interface Ready {
  prompt?: GivenPrompt;
  session: Session;
  startedAt: number;
}

/** Reads the prompt and opens the session, unless an interrupt or the time limit comes first. */
async function setUp(
  invocation: Invocation,
  env: Environment,
  interrupt: AbortSignal,
): Promise<Ready | { stopped: string }> {
  const options = await promptOptions(invocation, env);
  const isStreamed = invocation.flags["input-format"] === "stream-json";
  if (isStreamed && invocation.operands.some((word) => word !== "-"))
    throw new UsageError("With --input-format stream-json, prompts come on standard input. Give none beside it.");
  const seconds = options.limits?.seconds;
  const leftMs = Math.max(0, Math.floor((seconds ?? Infinity) * 1000 * SET_UP_SHARE - performance.now()));
  const signal = orAfter(leftMs, interrupt);
  let wasSlow = false;
  const status = (line: string): void => {
    wasSlow = true;
    showStatus(line);
  };
  try {
    const review = await prepareAskedReview(invocation, env, signal);
    const prompt = review?.prompt ?? (isStreamed ? undefined : await readPrompt(invocation, signal));
    if (signal.aborted) return { stopped: "Stopped waiting for the piped input." };
    const session = await Session.open(
      env,
      { ...options, profile: review?.profile ?? options.profile, once: !isStreamed },
      { warn, status, signal },
    );
    // A limit that the user gave runs from the start of the process. A default one leaves out fetching and loading a model.
    return {
      prompt,
      session,
      startedAt: wasSlow && seconds === undefined ? systemClock.now() : performance.timeOrigin,
    };
  } catch (error) {
    if (signal.aborted) return { stopped: messageOf(error) };
    throw error;
  }
}

interface PrintRequest {
  invocation: Invocation;
  env: Environment;
  session: Session;
  interrupts: Interrupts;
}

/** Prints a turn's answer and receipt, and returns its exit code. */
function finish(stop: StopDraft, { invocation, env, session, interrupts }: PrintRequest): number {
  const { "output-format": format = "text", "json-schema": schema } = invocation.flags;
  const structured =
    schema && stop.reason === "completed" ? { structured_output: JSON.parse(stop.answer) as unknown } : {};
  if (format === "text") printAnswer(stop, session, env);
  else printJson({ ...buildResult(stop, session), ...structured });
  const resume = stop.reason === "interrupted" ? `Go on with: kerf --resume ${session.id.slice(0, 8)}` : undefined;
  const closing = [
    ...receiptLines(stop),
    outcomeLine(stop),
    resume,
    spendLine(stop, session.model.info.price !== undefined),
  ];
  report(["", ...closing.filter((line) => line !== undefined)].join("\n"));
  if (stop.reason === "interrupted") return interrupts.exitCode ?? 130;
  if (invocation.flags["fail-on-findings"] && stop.citations.length > 0) return 3;
  return stop.complete ? 0 : stop.reason === "error" ? 1 : 3;
}

export async function runOnce(invocation: Invocation, env: Environment): Promise<number> {
  const interrupts = watchInterrupts();
  const ready = await setUp(invocation, env, interrupts.signal);
  if ("stopped" in ready) return reportEarlyStop(invocation.flags, ready.stopped, interrupts.exitCode);

  const { prompt, session, startedAt } = ready;
  try {
    session.subscribe((entry) => {
      if (invocation.flags["output-format"] === "stream-json") printJson(entry);
      for (const line of progressLines(entry)) report(line);
    });
    const call = { invocation, env, session, interrupts };
    if (prompt) return finish(await session.run(prompt, interrupts.signal, startedAt), call);
    const { streamedPrompts } = await import("./stream-input.ts");
    let code = 0;
    for await (const streamed of streamedPrompts(interrupts.signal))
      code = finish(await session.run(streamed, interrupts.signal), call) || code;
    return interrupts.exitCode ?? code;
  } finally {
    await session.close();
  }
}
