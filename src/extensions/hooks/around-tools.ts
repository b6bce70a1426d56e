// PreToolUse, PermissionRequest, PostToolUse and PostToolUseFailure.
import { isDeepStrictEqual } from "node:util";
import { oneLine } from "../../base/text.ts";
import type { CallChanges, ExtensionContext, ToolCall } from "../../core/extension.ts";
import { type Advice, namesOf, type ToolOutput } from "../../core/tool.ts";
import { mendInput } from "../../tools/mend-input.ts";
import { fromClaudeInput, toClaudeInput, toClaudeResponse } from "./claude-fields.ts";
import { meets } from "./condition.ts";
import type { Hook, HookEvent } from "./config.ts";
import type { HookRunner } from "./runner.ts";

type Input = Record<string, unknown>;

/** Hooks must see what the tool will act on, also where the model misnamed a field. */
function describeCall({ workspace }: HookRunner, { id, tool, input }: ToolCall): Input & { tool_input: Input } {
  const tool_input = tool.hookFields
    ? toClaudeInput(tool, mendInput(input, tool.schema) as Input, workspace.scope)
    : input;
  return { tool_name: namesOf(tool)[0], tool_use_id: id, tool_input };
}

async function due(runner: HookRunner, event: HookEvent, { tool }: ToolCall, input: Input): Promise<Hook[]> {
  const names = namesOf(tool);
  const hooks = runner.halted ? [] : runner.matching(event, names);
  const met = await Promise.all(hooks.map(({ condition }) => meets(condition, names, input, runner.workspace.scope)));
  return hooks.filter((_hook, at) => met[at]);
}

function rewritten({ tool, input }: ToolCall, updated: Input): Input {
  if (!tool.hookFields) return updated;
  const unknownFields: string[] = [];
  const mended = mendInput(input, tool.schema, unknownFields) as Input;
  // An unknown field stays, for the tool to refuse.
  return { ...(unknownFields.length > 0 ? input : mended), ...fromClaudeInput(tool, updated) };
}

export async function preToolUse(runner: HookRunner, call: ToolCall, context: ExtensionContext): Promise<CallChanges> {
  const fields = describeCall(runner, call);
  const answer = await runner.fire(await due(runner, "PreToolUse", call, fields.tool_input), fields, context);
  const refusal = runner.halted?.detail ?? (answer.block && `a PreToolUse hook blocks it: ${answer.block}`);
  if (refusal) return { advice: { decision: "deny", why: refusal.replace(/\.$/, "") } };

  const remarks: string[] = [];
  const input = answer.updatedInput && rewritten(call, answer.updatedInput);
  if (input) {
    const text = `A PreToolUse hook changed the input of ${call.tool.name} to ${oneLine(JSON.stringify(input), 1000)}`;
    context.log.append({ event: "notice", kind: "hook", text });
    remarks.push(text);
  }
  if (answer.context) remarks.push(`A PreToolUse hook adds: ${answer.context}`);
  return { input, advice: answer.permission, remarks };
}

/** A yes that comes with another input is no yes to this one. */
export async function permissionRequest(
  runner: HookRunner,
  call: ToolCall,
  context: ExtensionContext,
): Promise<Advice | undefined> {
  const fields = describeCall(runner, call);
  const hooks = await due(runner, "PermissionRequest", call, fields.tool_input);
  const { block, permission, updatedInput } = await runner.fire(hooks, fields, context);
  const refusal = runner.halted?.detail ?? (block && `a PermissionRequest hook refuses it: ${block}`);
  if (refusal) return { decision: "deny", why: refusal.replace(/\.$/, "") };
  const isSameInput = !updatedInput || isDeepStrictEqual(updatedInput, fields.tool_input);
  return permission?.decision === "allow" && isSameInput ? permission : undefined;
}

/** A command that exits with another code than 0 has both a result and a failure. */
export async function postToolUse(
  runner: HookRunner,
  call: ToolCall,
  output: ToolOutput,
  context: ExtensionContext,
): Promise<string[]> {
  const asked = describeCall(runner, call);
  const isOfRead = call.tool.onlyReads || call.tool.concurrent?.(call.input);
  const remarks: string[] = [];
  async function fire(event: HookEvent, own: Input): Promise<void> {
    const hooks = await due(runner, event, call, asked.tool_input);
    const fields = { ...asked, ...own };
    const answer = await runner.fire(hooks, fields, context, isOfRead);
    if (answer.block) remarks.push(`A ${event} hook objects: ${answer.block}`);
    if (answer.context) remarks.push(`A ${event} hook adds: ${answer.context}`);
  }
  if (!output.isError) await fire("PostToolUse", { tool_response: toClaudeResponse(asked.tool_input, output) });
  if (output.isError || output.data?.command?.exit_code)
    await fire("PostToolUseFailure", { error: output.output, is_interrupt: false });
  return remarks;
}
