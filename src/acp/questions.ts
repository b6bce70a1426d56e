// Approvals and plans, as the protocol's requests for permission. Anything but a chosen yes is a no.
import type { ToolCallUpdate } from "@agentclientprotocol/sdk";
import { type Approval, type ApprovalAnswer, previewText } from "../agent/approvals.ts";
import { modesAfterPlan } from "../agent/hosting/controls.ts";
import { visible } from "../base/text.ts";
import type { Mode, Plan } from "../core/entries.ts";
import { renderPlan } from "../core/render.ts";
import type { PlanAnswer } from "../tools/submit-plan.ts";
import { madeCall, textContent } from "./calls.ts";
import type { ThreadView } from "./conversation.ts";
import { showDiff } from "./diffs.ts";
import type { Option } from "./editor.ts";
import { answersTo } from "./forms.ts";
import { codeBlock } from "./markdown.ts";

/** Some editors show only the title, so it has the whole command and the reason. */
function askedCall({ session, transcript }: ThreadView, question: Approval): ToolCallUpdate {
  const { call, why, preview, subagent } = question;
  const made = madeCall(session, call, transcript.idOf(call));
  const what = preview?.kind === "command" ? preview.text : made.title;
  const title = visible(`${subagent ? `Subagent ${subagent}: ` : ""}${what} (${why})`);
  if (preview?.kind === "diff") return { ...made, title, ...showDiff(preview.text, session.bounds.root) };
  return { ...made, title, content: [textContent(codeBlock(visible(previewText(question))))] };
}

function listOptions({ rules, offersAllEdits }: Approval): Option<ApprovalAnswer>[] {
  const lasting = (id: string, name: string, how: Partial<ApprovalAnswer>): Option<ApprovalAnswer> => ({
    id,
    name,
    kind: "allow_always",
    value: { allowed: true, ...how },
  });
  const named = visible(rules.join(", "));
  return [
    { id: "yes", name: "Yes", kind: "allow_once", value: { allowed: true } },
    ...(named ? [lasting("session", `For this session: ${named}`, { lasts: "session" })] : []),
    ...(offersAllEdits ? [lasting("all-edits", "All edits, for this session", { lasts: "all-edits" })] : []),
    ...(named ? [lasting("always", `Always: save ${named}`, { always: true })] : []),
    { id: "no", name: "No", kind: "reject_once", value: { allowed: false } },
  ];
}

export async function approve(
  conversation: ThreadView,
  question: Approval,
  signal: AbortSignal,
): Promise<ApprovalAnswer> {
  const answer = await conversation.editor.choose(askedCall(conversation, question), listOptions(question), signal);
  return answer ?? { allowed: false };
}

/** A no ends the turn in plan mode, so the next prompt can say what should change. */
export async function reviewPlan(conversation: ThreadView, plan: Plan, signal: AbortSignal): Promise<PlanAnswer> {
  const { session, editor, transcript } = conversation;
  const yes = (mode: Mode): Option<PlanAnswer> => ({
    id: mode,
    name: `Yes, in ${mode} mode`,
    kind: "allow_once",
    value: { choice: "approve", mode },
  });
  const no: Option<PlanAnswer> = {
    id: "no",
    name: "No, keep planning",
    kind: "reject_once",
    value: { choice: "cancel" },
  };
  transcript.say(renderPlan(plan));
  const toolCall: ToolCallUpdate = {
    toolCallId: transcript.runningId,
    title: "Carry out this plan?",
    kind: "switch_mode",
  };
  const answer = (await editor.choose(toolCall, [...modesAfterPlan(session).map(yes), no], signal)) ?? no.value;
  if (answer.choice !== "approve" || !plan.questions?.length || !conversation.showsForms) return answer;
  return { ...answer, answers: await answersTo(editor, plan.questions, signal) };
}
