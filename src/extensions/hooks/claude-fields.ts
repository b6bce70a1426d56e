// A call's input and output in Claude Code's words, which existing hook scripts expect.
import { resolve } from "node:path";
import { isRecord } from "../../base/text.ts";
import type { Tool, ToolOutput } from "../../core/tool.ts";
import type { Scope } from "../../tools/scope.ts";
import { expandHome } from "../../workspace/paths.ts";

type Input = Record<string, unknown>;

const renamed = (input: Input, names: Record<string, string>): Input =>
  Object.fromEntries(
    Object.entries(input).map(([key, value]) => [Object.hasOwn(names, key) ? names[key] : key, value]),
  );

/** Claude Code counts a command's timeout in milliseconds. */
const scaled = (tool: Tool, input: Input, factor: number): Input =>
  tool.name === "bash" && typeof input.timeout === "number" ? { ...input, timeout: input.timeout * factor } : input;

export function toClaudeInput(tool: Tool, input: Input, { root, home }: Scope): Input {
  const full = { ...input };
  if (typeof input.path === "string") full.path = resolve(root, expandHome(input.path, home));
  if (Array.isArray(input.todos))
    full.todos = input.todos.map((todo: unknown) =>
      isRecord(todo) ? renamed(todo, { active_form: "activeForm" }) : todo,
    );
  return renamed(scaled(tool, full, 1000), tool.hookFields ?? {});
}

export function fromClaudeInput(tool: Tool, input: Input): Input {
  const names = Object.entries(tool.hookFields ?? {}).map(([ours, theirs]) => [theirs, ours]);
  return renamed(scaled(tool, input, 1 / 1000), Object.fromEntries(names));
}

export function toClaudeResponse(input: Input, { output, data }: ToolOutput): Input {
  const command = data?.command && {
    stdout: output,
    stderr: "",
    interrupted: false,
    exit_code: data.command.exit_code,
  };
  return { success: true, output, filePath: input.file_path, ...command };
}
