import * as z from "zod/mini";
import type { Mode, Plan } from "../core/entries.ts";
import { renderPlan } from "../core/render.ts";
import { aborted } from "../base/signals.ts";
import type { Tool, ToolContext, ToolOutput } from "../core/tool.ts";
import { defineTool, filledText } from "./define.ts";

/** `answers` are to the plan's questions, in their order. An empty one was passed over. */
export type PlanAnswer =
  | { choice: "approve"; mode?: Mode; answers?: string[] }
  | { choice: "revise"; feedback: string; answers?: string[] }
  | { choice: "cancel" };

export interface PlanReview {
  /** Absent where nobody can approve: the plan is then the run's answer. */
  ask?(plan: Plan, signal: AbortSignal): Promise<PlanAnswer>;
  /** Leaves plan mode. */
  approve(mode: Mode | undefined): void;
}

const UNANSWERED = "No answer: use your judgement, and say what you chose.";

const answerRows = ({ questions = [] }: Plan, answers: readonly string[] = []): string[] =>
  questions.map((question, at) => `Q: ${question}\nA: ${answers[at] || UNANSWERED}`);

async function submit(plan: Plan, review: PlanReview | undefined, { log, signal }: ToolContext): Promise<ToolOutput> {
  if (!review || !log.state.planning)
    return { output: "The plan is recorded. Go ahead.", data: { plan: { ...plan, status: "recorded" } } };
  const answer = review.ask && (await Promise.race([review.ask(plan, signal), aborted(signal)]));
  if (answer?.choice === "approve") {
    review.approve(answer.mode);
    const output = ["The user approved the plan. Carry it out.", ...answerRows(plan, answer.answers)].join("\n");
    return { output, data: { plan: { ...plan, status: "approved" } } };
  }
  if (answer?.choice === "revise")
    return {
      output: [
        `The user wants changes: ${answer.feedback}`,
        ...answerRows(plan, answer.answers),
        "Submit a new plan.",
      ].join("\n"),
      data: { plan: { ...plan, status: "rejected" } },
    };
  const ending = { reason: "planned" as const, answer: renderPlan(plan) };
  if (answer)
    return {
      output: "The user cancelled this plan. Do not carry it out.",
      data: { plan: { ...plan, status: "rejected" }, ending },
    };
  return {
    output: "The plan was shown to the user. Wait for their word.",
    data: { plan: { ...plan, status: "proposed" }, ending },
  };
}

const step = z.object({
  action: z.enum(["inspect", "edit", "test", "report"]),
  target: filledText(),
  reason: filledText(),
});

/** With no `review`, as in research, a plan needs no approval. */
export const submitPlanTool = (review?: PlanReview): Tool =>
  defineTool({
    name: "submit_plan",
    title: "Plan",
    kind: "note",
    aliases: ["ExitPlanMode"],
    rareFields: ["questions"],
    description: review
      ? "In plan mode, submit your plan, with test steps."
      : "State your plan before you explore. Submit a new one if what you learn changes it.",
    input: z.object({
      summary: filledText(),
      steps: z.array(step).check(z.minLength(1, "must have a step")),
      questions: z.optional(z.array(z.string())),
    }),
    example: {
      summary: "Fix the sign in sum",
      steps: [{ action: "inspect", target: "sum.js", reason: "The test fails there" }],
    },
    prepare: (plan, context) => ({ effects: [], run: () => submit(plan, review, context) }),
  });
