// The events that are not about one call.
import type { Ending, Prompt } from "../../core/entries.ts";
import type { ExtensionContext, RunContext } from "../../core/extension.ts";
import { handBack, type Note, tell, timesHandedBack } from "../../core/notes.ts";
import { listClaudeNames } from "../agents.ts";
import type { HookRunner } from "./runner.ts";

export type StartCause = "startup" | "resume" | "compact";

const MOST_STOP_BLOCKS = 5;

function warnOfIdleBlock(event: string, block: string | undefined, { log }: ExtensionContext): void {
  if (block)
    log.append({ event: "notice", kind: "hook_warning", text: `A ${event} hook can't block. It said: ${block}` });
}

export async function sessionStart(runner: HookRunner, source: StartCause, context: ExtensionContext): Promise<void> {
  const answer = await runner.fire(runner.matching("SessionStart", [source]), { source }, context);
  warnOfIdleBlock("SessionStart", answer.block, context);
  if (answer.context)
    tell(context.log, { kind: "hook", pin: "session start", text: `A SessionStart hook adds:\n${answer.context}` });
}

export async function promptSubmit(runner: HookRunner, prompt: Prompt, context: RunContext): Promise<Prompt | Ending> {
  const hooks = runner.matching("UserPromptSubmit");
  const { block, context: added } = await runner.fire(hooks, { prompt: prompt.text }, context);
  if (runner.halted) return { ...runner.halted, answer: "" };
  if (block) return { reason: "refused", answer: "", detail: `A UserPromptSubmit hook blocked the prompt: ${block}` };
  // A prompt that a hook had no time to judge must not reach a later request either.
  if (hooks.length > 0 && context.signal.aborted) return { ...context.stopped(), detail: "The prompt was not sent." };
  if (added) tell(context.log, { kind: "hook", text: `A UserPromptSubmit hook adds:\n${added}` });
  return prompt;
}

export async function preCompact(
  runner: HookRunner,
  context: ExtensionContext,
  asked?: { focus?: string },
): Promise<void> {
  const trigger = asked ? "manual" : "auto";
  const fields = { trigger, custom_instructions: asked?.focus ?? "" };
  const { block } = await runner.fire(runner.matching("PreCompact", [trigger]), fields, context);
  warnOfIdleBlock("PreCompact", block, context);
}

/** Nothing waits for these hooks. */
export function notify(runner: HookRunner, type: "permission_prompt" | "idle_prompt", message: string): void {
  void runner.fireAside(runner.matching("Notification", [type]), { notification_type: type, title: "Kerf", message });
}

function describeSubagent({ log }: ExtensionContext): { names: string[]; fields: Record<string, unknown> } {
  const { id, name = "" } = log.state.session ?? {};
  const names = listClaudeNames(name);
  return { names, fields: { agent_id: id, agent_type: names[0] } };
}

export async function subagentStart(runner: HookRunner, context: ExtensionContext): Promise<Note[]> {
  const { names, fields } = describeSubagent(context);
  const answer = await runner.fire(runner.matching("SubagentStart", names), fields, context);
  warnOfIdleBlock("SubagentStart", answer.block, context);
  return answer.context ? [{ kind: "hook", text: `A SubagentStart hook adds:\n${answer.context}` }] : [];
}

/** Lets hooks hand the work back, a few times at most. */
export async function stop(
  runner: HookRunner,
  event: "Stop" | "SubagentStop",
  ending: Ending,
  context: RunContext,
): Promise<Ending | undefined> {
  const blocks = timesHandedBack(context.log, "stop_hook");
  const subagent = event === "SubagentStop" ? describeSubagent(context) : undefined;
  const fields = { stop_hook_active: blocks > 0, last_assistant_message: ending.answer, ...subagent?.fields };
  const hooks = runner.matching(event, subagent?.names);
  const { block } = await runner.fire(hooks, fields, context);
  if (hooks.length > 0 && context.signal.aborted) return { ...ending, ...context.stopped() };
  if (!block || runner.halted) return ending;
  if (blocks >= MOST_STOP_BLOCKS)
    return { ...ending, reason: "check_failed", detail: `A ${event} hook still objects: ${block}` };
  handBack(context.log, "stop_hook", `You are not done: a ${event} hook objects.\n${block}`);
  return undefined;
}
