// What a hook's exit code and output mean, by Claude Code's conventions.
import { parseRecord } from "../../base/parse-record.ts";
import { clip, isRecord, plain } from "../../base/text.ts";
import type { Advice } from "../../core/tool.ts";
import type { HookEvent } from "./config.ts";

export interface HookAnswer {
  /** Why it blocks. */
  block?: string;
  /** Why the whole run must end. */
  halt?: string;
  permission?: Advice;
  updatedInput?: Record<string, unknown>;
  /** For the model. */
  context?: string;
  /** For the user. */
  messages: string[];
}

const MOST_CHARACTERS = 10_000;
const NO_REASON = "it gave no reason";
const UNDERSTOOD = new Set([
  ..."continue stopReason suppressOutput systemMessage decision reason hookSpecificOutput".split(" "),
  ..."hookEventName permissionDecision permissionDecisionReason updatedInput additionalContext".split(" "),
]);
/** A call can't be put off until later here, so `defer` puts it to the user. */
const DECISIONS = new Map<unknown, Advice["decision"]>([
  ["allow", "allow"],
  ["approve", "allow"],
  ["ask", "ask"],
  ["defer", "ask"],
  ["deny", "deny"],
  ["block", "deny"],
]);

const said = (text: unknown): string | undefined =>
  (typeof text === "string" && clip(plain(text).trim(), MOST_CHARACTERS)) || undefined;

/** A PermissionRequest hook nests its decision once more. Its `updatedPermissions` stay, to be named as unsupported. */
function flattened(json: Record<string, unknown>): Record<string, unknown> {
  const all = { ...json, ...(isRecord(json.hookSpecificOutput) && json.hookSpecificOutput) };
  if (!isRecord(all.decision)) return all;
  const { behavior, message, interrupt, ...rest } = all.decision;
  const halt = interrupt === true && { continue: false, stopReason: message };
  return { ...all, ...rest, decision: behavior, reason: message, ...halt };
}

function readDecisions(event: HookEvent, json: Record<string, unknown>): HookAnswer {
  const all = flattened(json);
  const written = all.permissionDecision ?? all.decision ?? undefined;
  const decision = DECISIONS.get(written);
  const reason = said(all.permissionDecisionReason) ?? said(all.reason);
  const unsupported = Object.keys(all).filter((key) => !UNDERSTOOD.has(key));
  if (written !== undefined && !decision) unsupported.push(`the decision ${JSON.stringify(written)}`);
  const messages = [
    said(all.systemMessage),
    unsupported.length > 0 ? `Kerf does not support ${unsupported.join(", ")} in its output.` : undefined,
  ];
  const why = `a ${event} hook ${decision === "ask" ? "asks about" : "allows"} it${reason ? `: ${reason}` : ""}`;
  return {
    block: decision === "deny" ? (reason ?? NO_REASON) : undefined,
    halt: all.continue === false ? (said(all.stopReason) ?? NO_REASON) : undefined,
    permission: decision && decision !== "deny" ? { decision, why } : undefined,
    updatedInput: isRecord(all.updatedInput) ? all.updatedInput : undefined,
    context: said(all.additionalContext),
    messages: messages.filter((message) => message !== undefined),
  };
}

/** For a hook that exited with 0 or 2. */
export function readAnswer(event: HookEvent, code: number, stdout: string, stderr: string): HookAnswer {
  const json = parseRecord(stdout.trim());
  if (code === 2)
    return {
      block: said(stderr) ?? (json ? readDecisions(event, json).block : said(stdout)) ?? NO_REASON,
      messages: [],
    };
  const speaks = event === "SessionStart" || event === "UserPromptSubmit";
  if (json && (!speaks || Object.keys(json).some((key) => UNDERSTOOD.has(key)))) return readDecisions(event, json);
  if (speaks) return { context: said(stdout), messages: [] };
  return { messages: /^\s*\{/.test(stdout) ? ["Its output is not valid JSON, so it decides nothing."] : [] };
}
