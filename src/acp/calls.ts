// How a tool call looks in the editor: when it is made, and once it is done.
import { resolve } from "node:path";
import type { ToolCall, ToolCallContent, ToolCallLocation, ToolCallUpdate } from "@agentclientprotocol/sdk";
import type { Session } from "../agent/session.ts";
import { oneLine, visible } from "../base/text.ts";
import type { ResultDraft } from "../core/entries.ts";
import type { CallBlock } from "../core/messages.ts";
import { renderPlan } from "../core/render.ts";
import { expandHome } from "../workspace/paths.ts";
import { showDiff } from "./diffs.ts";
import { codeBlock } from "./markdown.ts";

export type ShownCall = Pick<CallBlock, "id" | "name" | "input">;

const LONGEST_SUBJECT = 200;

export const textContent = (text: string): ToolCallContent => ({ type: "content", content: { type: "text", text } });

export function madeCall(session: Session, call: ShownCall, toolCallId: string): ToolCall {
  const { title, kind = "other", subject } = session.label(call);
  const { path, offset } = call.input;
  const actsOnPath = typeof path === "string" && (kind === "read" || kind === "edit" || kind === "search");
  const { root, home } = session.scope;
  const line = Number.isSafeInteger(offset) && Number(offset) > 0 ? Number(offset) : undefined;
  return {
    toolCallId,
    title: visible(`${title} ${oneLine(subject, LONGEST_SUBJECT)}`.trim()),
    name: call.name,
    kind: kind === "note" ? "think" : kind,
    status: "pending",
    locations: actsOnPath ? [{ path: resolve(root, expandHome(path, home)), line }] : [],
    rawInput: call.input,
  };
}

function shownResult(
  result: ResultDraft,
  root: string,
): { content: ToolCallContent[]; locations?: ToolCallLocation[] } {
  const { output, images = [], data = {} } = result;
  if (data.diff) return showDiff(data.diff, root);
  if (data.plan) return { content: [textContent(renderPlan(data.plan)), textContent(codeBlock(output))] };
  const pictures = images.map(({ data: bytes, media_type }): ToolCallContent => ({
    type: "content",
    content: { type: "image", data: bytes, mimeType: media_type },
  }));
  return {
    content: [textContent(codeBlock(output)), ...pictures],
    locations: data.changes?.map(({ path }) => ({ path: resolve(root, path) })),
  };
}

export const finishedCall = (result: ResultDraft, root: string, toolCallId: string): ToolCallUpdate => ({
  toolCallId,
  status: result.is_error || result.data?.command?.exit_code ? "failed" : "completed",
  ...shownResult(result, root),
  rawOutput: { output: result.output },
});
