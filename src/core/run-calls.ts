import type { Ending, EntryOf, RequestDraft } from "./entries.ts";
import { type CallBlock, callsOf } from "./messages.ts";
import { tell } from "./notes.ts";
import type { Run } from "./run.ts";
import { clip, messageOf } from "../base/text.ts";
import { type Action, namesOf, type PermissionRequest, strictest, type Tool, type ToolOutput } from "./tool.ts";
import { aborted } from "../base/signals.ts";

const MOST_AT_ONCE = 12;
const LONGEST_ERROR = 3900;

type Timed = ToolOutput & { startedAt?: number; latencyMs?: number };
const failed = (output: string): Timed => ({ output: clip(output, LONGEST_ERROR), isError: true });

/** Runs an action. What it throws becomes an error result. */
export async function runAction(action: Action): Promise<ToolOutput> {
  try {
    return await action.run();
  } catch (error) {
    return failed(messageOf(error));
  }
}

/** The one gate. Logs the decision, and resolves to the refusal if there is one. */
async function permit(
  run: Run,
  call: CallBlock,
  request: PermissionRequest,
  signal: AbortSignal,
): Promise<string | undefined> {
  const first = run.gate(request);
  const late = first.decision === "ask" ? await request.beforeQuestion?.() : undefined;
  const permission = late ? run.gate({ ...request, advice: strictest([request.advice, late]) }) : first;
  const { decision, why, remedy, rules = [] } = permission;
  const record = (allowed: boolean, reason: string, asked?: boolean): void => {
    run.log.append({ event: "decision", call_id: call.id, tool: call.name, allowed, why: reason, asked });
  };

  if (decision === "allow") {
    record(true, why);
    return undefined;
  }
  if (decision === "ask" && run.host.approve) {
    const question = { call, why, effects: request.effects, preview: request.preview, parts: request.parts, rules };
    const answer = await Promise.race([run.host.approve(question, signal), aborted(signal)]);
    if (answer?.allowed) {
      record(true, `the user said yes (${why})`, true);
      return undefined;
    }
    record(false, `${answer ? "the user said no" : "the run was stopped before an answer"} (${why})`, true);
    const word = answer?.feedback ? `They said: ${answer.feedback}` : "Don't try to reach the same end another way.";
    return `The user did not allow ${request.subject ?? `this ${call.name} call`}. ${word}`;
  }
  const reason = decision === "ask" ? `${why}, and there is nobody to ask` : why;
  record(false, reason);
  const { mode, planning } = run.log.state;
  const active = planning ? "read-only until a plan is approved" : mode;
  const refused = request.subject ? `Kerf refused ${request.subject}` : `${call.name} was refused`;
  return `${refused}: ${reason}. The permission mode is ${active}.${remedy ? ` ${remedy}` : ""}`;
}

/** Validates, prepares and decides. Resolves to the function that gives the call's result. */
async function admit(
  run: Run,
  call: CallBlock,
  tool: Tool | undefined,
  signal: AbortSignal,
): Promise<() => Promise<Timed>> {
  const refuse = (why: string) => async (): Promise<Timed> => failed(why);
  if (!tool)
    return refuse(
      `There is no tool named ${call.name}. The tools are: ${run.log.state.prefix?.tools.map(({ name }) => name).join(", ")}.`,
    );
  if (call.malformed !== undefined)
    return refuse(
      `The arguments are not a JSON object: ${call.malformed}\nCall ${call.name} again with JSON that fits ${JSON.stringify(tool.schema)}`,
    );
  const withUse = (request: PermissionRequest): PermissionRequest => ({
    ...request,
    effects: [{ kind: "use", names: namesOf(tool) }, ...request.effects],
  });
  try {
    const action = await tool.prepare(call.input, {
      callId: call.id,
      log: run.log,
      budget: run.budget,
      // One of its own, since Node warns of a leak when many calls listen to one.
      signal: AbortSignal.any([signal]),
      progress: (text) => run.host.onProgress?.(call.id, text),
      permit: (request) => permit(run, call, withUse(request), signal),
      canAsk: run.host.approve !== undefined,
      wouldRefuse: (request) => run.gate(withUse(request)).decision === "deny",
    });
    const refusal = await permit(run, call, withUse(action), signal);
    if (refusal) return refuse(refusal);
    return async () => {
      if (signal.aborted) return failed("Not run: the run was stopped first.");
      const startedAt = run.host.clock.now();
      const output = await runAction(action);
      return { ...output, startedAt, latencyMs: run.host.clock.now() - startedAt };
    };
  } catch (error) {
    return refuse(messageOf(error));
  }
}

function whyNotRun(
  run: Run,
  reply: EntryOf<"reply">,
  request: Pick<RequestDraft, "max_output_tokens">,
  call: CallBlock,
): string | undefined {
  if (reply.stop_reason === "refusal") return "Not run: the reply was a refusal.";
  if (reply.stop_reason === "max_tokens")
    return `Not run: the reply was cut off at the output limit of ${request.max_output_tokens} tokens. Send less at a time: write a large file in parts.`;
  if (reply.purpose === "wrap_up" && !run.agent.wrapUp.tools.includes(call.name))
    return "Not run: the run had reached its limit.";
  return undefined;
}

const findCalledTool = ({ agent }: Run, call: CallBlock): Tool | undefined =>
  agent.tools.find(({ name }) => name === call.name);

function logResult({ log }: Run, call: CallBlock, done: Timed): void {
  const { output, isError = false, images, data, notes = [], startedAt, latencyMs = 0 } = done;
  const timing = { latency_ms: Math.round(latencyMs * 10) / 10, started_at: startedAt && Math.round(startedAt) };
  log.append({
    event: "result",
    call_id: call.id,
    tool: call.name,
    output,
    is_error: isError,
    ...timing,
    images,
    data,
  });
  for (const note of notes) tell(log, note);
}

/** A call that Kerf makes itself. */
export async function runOwnCall(
  run: Run,
  name: string,
  input: Record<string, unknown>,
  signal: AbortSignal,
): Promise<ToolOutput> {
  const call: CallBlock = { type: "call", id: `kerf_${run.log.state.seq + 1}`, name, input };
  run.log.append({ event: "call", id: call.id, name, input });
  const start = await admit(run, call, findCalledTool(run, call), signal);
  const output = await start();
  logResult(run, call, output);
  return output;
}

/** Gives each call exactly one result, in order. Neighbours that only read run together. */
export async function runCalls(
  run: Run,
  reply: EntryOf<"reply">,
  request: Pick<RequestDraft, "max_output_tokens">,
  signal: AbortSignal,
): Promise<Ending | undefined> {
  let ending: Ending | undefined;
  let batch: { call: CallBlock; start: () => Promise<Timed> }[] = [];

  async function runBatch(): Promise<void> {
    const running = batch.map(({ call, start }) => ({ call, done: start() }));
    batch = [];
    for (const { call, done } of running) {
      const output = await done;
      logResult(run, call, output);
      ending ??= output.data?.ending;
    }
  }

  for (const call of callsOf(reply.blocks)) {
    const tool = findCalledTool(run, call);
    const alone = !tool?.concurrent?.(call.input);
    if (alone || batch.length >= MOST_AT_ONCE) await runBatch();
    const skipped = ending || signal.aborted ? "Not run: the run ended first." : whyNotRun(run, reply, request, call);
    batch.push({ call, start: skipped ? async () => failed(skipped) : await admit(run, call, tool, signal) });
    if (alone) await runBatch();
  }
  await runBatch();
  return ending;
}
