import * as z from "zod/mini";
import { aborted } from "../base/signals.ts";
import type { Tool } from "../core/tool.ts";
import { defineTool, filledText } from "./define.ts";

export interface UserQuestion {
  question: string;
  /** Empty for an open question. The user may always answer in their own words. */
  choices: string[];
  /** More than one choice may be picked. */
  multiple: boolean;
}

/** Resolves to the answer in words, or to undefined if the user gives none. */
export type AskUser = (question: UserQuestion, signal: AbortSignal) => Promise<string | undefined>;

/** With the two that a menu adds, each still has a digit. */
const MOST_CHOICES = 7;

const isFewEnough = (choices: string[]): boolean => choices.length <= MOST_CHOICES;

export const askUserTool = (ask: AskUser): Tool =>
  defineTool({
    name: "ask_user",
    title: "Question",
    kind: "note",
    aliases: ["AskUserQuestion"],
    onlyReads: true,
    dispensable: true,
    subject: ({ question }) => (typeof question === "string" ? question : ""),
    description: "Ask what only the user can decide. Put your pick first.",
    input: z.object({
      question: filledText(),
      choices: z.optional(z.array(filledText()).check(z.refine(isFewEnough, `must have ${MOST_CHOICES} at most`))),
      multiple: z.optional(z.boolean()),
    }),
    example: { question: "Where should sessions be stored?", choices: ["SQLite", "Postgres"] },
    prepare: ({ question, choices = [], multiple = false }, { signal }) => ({
      effects: [],
      async run() {
        const answer = await Promise.race([ask({ question, choices, multiple }, signal), aborted(signal)]);
        return { output: answer ? `The user answers: ${answer}` : "The user gave no answer.", data: { answer } };
      },
    }),
  });
