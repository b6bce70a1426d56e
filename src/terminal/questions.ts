// Approvals, plans and the model's questions. What is asked about goes into the scrollback in full, however long it is.
import type { PlanAnswer } from "../tools/submit-plan.ts";
import type { Mode, Plan } from "../core/entries.ts";
import { renderPlan } from "../core/render.ts";
import { type Approval, type ApprovalAnswer, previewText } from "../agent/approvals.ts";
import { modesAfterPlan } from "../agent/hosting/controls.ts";
import type { UserQuestion } from "../tools/ask-user.ts";
import { oneLine } from "../base/text.ts";
import { nameTarget } from "../net/hosts.ts";
import { shownPath } from "../workspace/paths.ts";
import type { ChatView } from "./conversation.ts";
import { type Choice, type Dialog, Menu, TextQuestion } from "./dialogs.ts";
import { diffRows } from "./diff.ts";
import { renderMarkdown } from "./markdown.ts";
import { bold, clean, dim, slices, spelledOut, wrap, yellow } from "./style.ts";
import { TickMenu } from "./tick-menu.ts";

/** A longer question or choice is cut in its menu, which has to fit the window. */
const LONGEST_TITLE = 150;
const OWN_WORDS = Symbol("an answer that is yet to be typed");

type Picked = string | typeof OWN_WORDS;

function previewRows(question: Approval, width: number): string[] {
  const { preview } = question;
  if (preview?.kind === "diff") return diffRows(preview.text, width);
  const text = spelledOut(previewText(question));
  // Only a line's first row has a mark, so a line break can be told from a wrap.
  const mark = (line: number): string => (preview?.kind === "command" ? (line === 0 ? "$" : ">") : " ");
  return text
    .split("\n")
    .flatMap((line, at) => slices(line, width - 4).map((row, part) => `  ${part === 0 ? dim(mark(at)) : " "} ${row}`));
}

/** Undefined means that the user pressed Esc, which stops the turn. */
async function interruptWith<Value>(
  chat: ChatView,
  dialog: Dialog<Value>,
  signal: AbortSignal,
): Promise<Value | undefined> {
  chat.surface.ringIfAway();
  const chosen = await chat.surface.ask(dialog, signal);
  if (chosen === undefined && !signal.aborted) chat.interrupt();
  return chosen;
}

const choose = <Value>(
  chat: ChatView,
  title: string,
  choices: Choice<Value>[],
  signal: AbortSignal,
): Promise<Value | undefined> => interruptWith(chat, new Menu(title, choices, { interrupts: true }), signal);

/** The widest answers come last, so that a hand which knows 3 as "no" never gives one. */
function answersTo({ rules, offersAllEdits }: Approval): Choice<ApprovalAnswer | "say">[] {
  const covered = spelledOut(rules.join(", "));
  const choices: (Choice<ApprovalAnswer | "say"> | false)[] = [
    { label: "Yes", value: { allowed: true }, letter: "y" },
    rules.length > 0 && { label: `Yes, for this session: ${covered}`, value: { allowed: true, lasts: "session" } },
    { label: "No", value: { allowed: false }, letter: "n" },
    { label: "No, and tell the model what to do", value: "say" },
    offersAllEdits && { label: "Yes, and all edits for this session", value: { allowed: true, lasts: "all-edits" } },
    rules.length > 0 && { label: `Always: save ${covered}`, value: { allowed: true, always: true } },
  ];
  return choices.filter((choice) => choice !== false);
}

export async function approve(chat: ChatView, question: Approval, signal: AbortSignal): Promise<ApprovalAnswer> {
  const { call, why, preview, effects, subagent } = question;
  const session = chat.sessions.active;
  const { width } = chat.surface;
  const path = effects
    .flatMap((effect) => (effect.kind === "write" ? shownPath(session.bounds.root, effect.path) : []))
    .join(", ");
  const shown = previewRows(question, width);
  chat.transcript.block([
    ...wrap(`${bold(clean(session.label(call).title))} ${spelledOut(path)}`, width, yellow("? ")),
    ...shown,
    ...wrap(spelledOut(`Asked because ${why}.`), width, "  ").map(dim),
  ]);
  const target = effects.find((effect) => effect.kind === "connect");
  const what = path
    ? `this change to ${oneLine(spelledOut(path), 80)}`
    : preview?.kind === "command"
      ? `this command${target ? ` to reach ${nameTarget(target)}` : ""}`
      : "this";
  const title = `${subagent ? `Subagent ${subagent}: ` : ""}Allow ${what}?${shown.length > 12 ? ` (${shown.length} rows above)` : ""}`;
  const choices = answersTo(question);
  const record = (answer: string): void => chat.surface.print(wrap(answer, width, "  → ").map(dim));
  for (;;) {
    const chosen = await choose(chat, title, choices, signal);
    if (chosen !== "say") {
      record(choices.find(({ value }) => value === chosen)?.label ?? "No answer");
      return chosen ?? { allowed: false };
    }
    const feedback = await chat.surface.ask(new TextQuestion("What should the model do instead?"), signal);
    if (feedback === undefined) continue;
    record(feedback ? `No: ${clean(feedback)}` : "No");
    return { allowed: false, feedback: feedback || undefined };
  }
}

/** Goes through a plan's questions. Esc leaves the rest as they were. */
async function answerQuestions(
  chat: ChatView,
  questions: readonly string[],
  answers: string[],
  signal: AbortSignal,
): Promise<void> {
  for (const [at, question] of questions.entries()) {
    const title = `${at + 1} of ${questions.length}: ${clean(oneLine(question, LONGEST_TITLE))}`;
    const answer = await chat.surface.ask(new TextQuestion(title), signal);
    if (answer === undefined) return;
    answers[at] = answer;
    if (answer) chat.say(`  ${oneLine(question, LONGEST_TITLE)}\n  You said: ${answer}`, "quiet");
  }
}

export async function reviewPlan(chat: ChatView, plan: Plan, signal: AbortSignal): Promise<PlanAnswer> {
  const rows = renderMarkdown(renderPlan(plan), chat.surface.width - 2);
  chat.transcript.block([yellow("? ") + bold("Plan"), ...rows.map((row) => `  ${row}`)]);
  const { questions = [] } = plan;
  const [first, second] = modesAfterPlan(chat.sessions.active);
  const answers: string[] = [];
  for (;;) {
    const offersAnswers = answers.length < questions.length;
    const choices: Choice<Mode | "answer" | "revise" | "cancel">[] = [
      { label: `Yes, in ${first} mode`, value: first, letter: "y" },
      { label: `Yes, in ${second} mode`, value: second },
      { label: "Revise it", value: "revise" },
      { label: "Cancel", value: "cancel", letter: "n" },
    ];
    // It comes last, so that the other answers keep their numbers.
    if (offersAnswers) choices.push({ label: "First answer its questions", value: "answer" });
    const selected = offersAnswers ? choices.length - 1 : 0;
    const menu = new Menu("Carry out this plan?", choices, { interrupts: true, selected });
    const chosen = (await interruptWith(chat, menu, signal)) ?? "cancel";
    if (chosen === "cancel") return { choice: "cancel" };
    if (chosen === "answer") {
      await answerQuestions(chat, questions, answers, signal);
      continue;
    }
    if (chosen !== "revise") return { choice: "approve", mode: chosen, answers };
    const typed = await chat.surface.ask(new TextQuestion("What should change?"), signal);
    const feedback = typed === "" && answers.some(Boolean) ? "Work in the answers." : typed;
    if (!feedback) continue;
    chat.say(`  You said: ${feedback}`, "quiet");
    return { choice: "revise", feedback, answers };
  }
}

/** Resolves to the picked choices, or to undefined at Esc. */
async function pick(
  chat: ChatView,
  title: string,
  asked: UserQuestion,
  signal: AbortSignal,
): Promise<Picked[] | undefined> {
  const { choices, multiple } = asked;
  const offered: Choice<Picked>[] = [
    ...choices.map((value) => ({ label: clean(oneLine(value, LONGEST_TITLE)), value })),
    { label: choices.length > 0 ? "Something else" : "Type an answer", value: OWN_WORDS },
  ];
  if (multiple && choices.length > 0) return interruptWith(chat, new TickMenu(title, offered), signal);
  const alone = offered.map(({ label, value }): Choice<Picked[]> => ({ label, value: [value] }));
  return choose(chat, title, [...alone, { label: "No answer", value: [] }], signal);
}

export async function askUser(chat: ChatView, asked: UserQuestion, signal: AbortSignal): Promise<string | undefined> {
  const { question, choices } = asked;
  const isLong = [question, ...choices].some((text) => oneLine(text, LONGEST_TITLE) !== text.trim());
  const whole = [question, ...choices.map((choice, at) => `${at + 1}. ${choice}`)].join("\n");
  if (isLong) chat.transcript.block(wrap(clean(whole), chat.surface.width, yellow("? ")));
  const title = clean(oneLine(question, LONGEST_TITLE));
  for (;;) {
    const picked = (await pick(chat, title, asked, signal)) ?? [];
    const typed = picked.includes(OWN_WORDS) ? await chat.surface.ask(new TextQuestion(title), signal) : "";
    if (typed === undefined) continue;
    return [...picked.filter((each) => each !== OWN_WORDS), typed].filter(Boolean).join("; ") || undefined;
  }
}
