// Opens, briefs, runs and closes a run: for a session, a subagent and the library alike.
import { firstNames } from "../base/lists.ts";
import { messageOf } from "../base/text.ts";
import { awaitDollars, warnOfDollars } from "./allowance.ts";
import { OUTCOME_UNKNOWN, unansweredCalls } from "./conversation.ts";
import { draftPrefix, drive } from "./driver.ts";
import type { Ending, EntryOf, FileChange, Prompt, Receipt, SessionDraft } from "./entries.ts";
import type { Judgement } from "./verdict.ts";
import { runLoop } from "./loop.ts";
import { tell } from "./notes.ts";
import { withContext } from "./run-context.ts";
import { answerFromLog, MOST_FILES_NAMED } from "./run-state.ts";
import type { Run } from "./run.ts";
import { schedule, scheduleSummary, type NextMove } from "./schedule.ts";

/** What a run is for. */
export type Job =
  /** The user's prompt, which the extensions see first. `inbox` gives those that have arrived since. */
  | { kind: "prompt"; prompt: Prompt; inbox?(): Prompt[] }
  /** Another agent's words, which are sent as they are. */
  | { kind: "task"; text: string; images?: Prompt["images"]; inbox?(): Prompt[] }
  /** A summary that the user asked for. Only the latest exchange stays word for word. */
  | { kind: "summary"; focus?: string };

/** An ending, with what the run did to the files. */
export interface Settled extends Ending {
  changes?: FileChange[];
  judgement?: Judgement;
  aftermath?: Pick<Receipt, "stopped_jobs" | "running_jobs" | "git">;
}

export interface AgentSpec extends Run {
  /** The first line, for a log that has none yet. */
  header: SessionDraft;
  job: Job;
  /** For the `run` entry, so that a resumed session has them. */
  models?: string[];
  /** Called once the run is open in the log. */
  onOpen?(): void;
  /** Called when the work has ended, before the `stop` entry is written. */
  settle?(ending: Ending): Promise<Settled> | Settled;
}

/** Closes calls that an earlier run left open, states this run's terms, and keeps the stored prefix if it still holds. */
function open({ log, header, model, agent, budget, effort, models }: AgentSpec): void {
  if (log.state.seq < 0) log.append(header);
  const { conversation, prefix, terms, gaps } = log.state;
  for (const { id, name } of unansweredCalls(conversation))
    log.append({ event: "result", call_id: id, tool: name, output: OUTCOME_UNKNOWN, is_error: true, latency_ms: 0 });
  log.append({ event: "run", profile: agent.name, model: model.info, limits: budget.limits, effort, models });

  const wanted = draftPrefix({ model, agent }, gaps);
  const holds =
    prefix?.model === model.info.id &&
    (prefix.gaps ?? 0) === gaps &&
    (terms?.profile ?? agent.name) === agent.name &&
    (!agent.replacesSystem || prefix.system === agent.system) &&
    JSON.stringify(prefix.tools) === JSON.stringify(wanted.tools);
  if (!holds) log.append(wanted);
}

/** Logs a prompt as the extensions leave it. Resolves to the ending if it must not be sent. */
function admit(run: Run, given: Prompt): Promise<Ending | undefined> {
  return withContext(run, async (context) => {
    let prompt = given;
    for (const extension of run.extensions) {
      const outcome = (await extension.onPrompt?.(prompt, context)) ?? prompt;
      if ("reason" in outcome) return outcome;
      prompt = outcome;
    }
    run.log.append({ event: "user", ...prompt });
    return undefined;
  });
}

async function nextStep(run: Run, inbox?: () => Prompt[]): Promise<NextMove> {
  for (const extension of run.extensions) {
    const ending = extension.beforeStep && (await withContext(run, async (context) => extension.beforeStep?.(context)));
    if (ending) return ending;
  }
  for (const prompt of inbox?.() ?? []) {
    const refusal = await admit(run, prompt).catch((error: unknown) => ({ detail: messageOf(error) }));
    if (refusal) run.log.append({ event: "notice", kind: "warning", text: refusal.detail ?? "" });
  }
  await awaitDollars(run);
  warnOfDollars(run);
  return run.signal.aborted ? { reason: "interrupted" } : schedule(run);
}

async function work(run: Run, job: Job): Promise<Ending> {
  if (job.kind === "summary") {
    const summarising = { ...run, compaction: { ...run.compaction, keepTokens: 0, asked: { focus: job.focus } } };
    return { ...(await runLoop(summarising, scheduleSummary)), answer: "" };
  }
  for (const extension of run.extensions)
    for (const note of (await extension.notes?.(run.agent.tools, run)) ?? []) tell(run.log, note);
  if (job.kind === "task") {
    run.log.append({ event: "user", text: job.text, images: job.images });
    return runLoop(run, () => nextStep(run, job.inbox));
  }
  return (await admit(run, job.prompt)) ?? drive(run, (current) => nextStep(current, job.inbox));
}

/** A service refuses again for as long as the conversation holds what it refused. */
function withdraw({ log }: Run, { changes = [] }: Settled): void {
  const paths = firstNames(
    changes.map(({ path }) => path),
    MOST_FILES_NAMED,
  );
  const text = `A turn was refused here, and is left out.${paths && ` It had changed: ${paths}`}`;
  log.append({ event: "note", kind: "refused", text, withdraws: true });
}

function close(
  { log, budget, host }: Run,
  { reason, answer, detail, citations = [], changes = [], judgement, aftermath }: Settled,
): EntryOf<"stop"> {
  const { run } = log.state;
  return log.append({
    event: "stop",
    reason,
    complete: reason === "completed" || reason === "planned",
    answer: answer ?? answerFromLog(run),
    detail,
    citations,
    receipt: {
      verdict: "unchecked",
      flags: [],
      ...judgement,
      files_changed: changes.map(({ path }) => path),
      changes,
      commands: run.commands,
      check: run.check ?? null,
      refused: run.refused,
      searches: run.searches.length > 0 ? run.searches : undefined,
      ...aftermath,
    },
    ...budget.spend,
    duration_ms: Math.round(host.clock.now() - budget.startedAt),
  });
}

/** One run, from its `run` entry to its `stop` entry. A failure of the work is a reason, not an exception. */
export async function runAgent(spec: AgentSpec): Promise<EntryOf<"stop">> {
  open(spec);
  spec.onOpen?.();
  const ending = await work(spec, spec.job).catch((error: unknown): Ending => ({
    reason: "error",
    detail: messageOf(error),
  }));
  const settled: Settled = (await spec.settle?.(ending)) ?? ending;
  if (settled.reason === "refused") withdraw(spec, settled);
  return close(spec, settled);
}
