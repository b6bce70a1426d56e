// Which hooks and servers Kerf can run. One that it would run otherwise than as written is not run at all.
import type { HookSetting, McpServer } from "./schema.ts";

const TOOL_EVENTS = ["PreToolUse", "PermissionRequest", "PostToolUse", "PostToolUseFailure"] as const;
export const HOOK_EVENTS = [
  ...TOOL_EVENTS,
  "SessionStart",
  "UserPromptSubmit",
  "Notification",
  "PreCompact",
  "SubagentStart",
  "SubagentStop",
  "Stop",
  "SessionEnd",
] as const;
export type HookEvent = (typeof HOOK_EVENTS)[number];

/** The `statusLine` command is kept as a hook of this event, so that it is trusted, guarded and turned off as hooks are. */
export const STATUS_LINE = "statusLine";

/** A plugin's own options, which only Claude Code holds. */
const optionFlaw = (program: object): string | undefined =>
  JSON.stringify(program).includes("${user_config.") ? "Kerf does not support a plugin's user_config" : undefined;

/** Why the hook can't run, if it can't. */
export function hookFlaw(event: string, hook: HookSetting): string | undefined {
  const { type, command, shell = "bash", flaw } = hook;
  if (event !== STATUS_LINE && !HOOK_EVENTS.some((known) => known === event)) return "Kerf does not support that event";
  if (type && type !== "command") return `Kerf does not support hooks of type ${type}`;
  if (flaw) return flaw;
  if (!type || !command?.trim()) return 'it needs "type": "command", and a command';
  if (shell !== "bash") return `Kerf does not support the shell ${shell}`;
  if (hook.if && !TOOL_EVENTS.some((known) => known === event)) return '"if" applies only to tool calls';
  return optionFlaw(hook);
}

export const serverFlaw = (server: McpServer): string | undefined => server.flaw ?? optionFlaw(server);
