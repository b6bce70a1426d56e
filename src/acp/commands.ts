// The slash commands that make sense in an editor. It has its own ways to start, resume and leave a session.
import { randomUUID } from "node:crypto";
import type { AvailableCommand } from "@agentclientprotocol/sdk";
import { closest, distance } from "fastest-levenshtein";
import { isCostKnown, modeOf, setCheck, setMode } from "../agent/controls.ts";
import { INIT_PROMPT } from "../agent/init-prompt.ts";
import type { GivenPrompt } from "../agent/prompts.ts";
import { prepareReview } from "../agent/review.ts";
import { describeDiff, sessionDiff } from "../agent/session-diff.ts";
import type { Session } from "../agent/session.ts";
import { undoStoreOf } from "../agent/turns.ts";
import { Undo } from "../agent/undo.ts";
import { UsageError } from "../base/errors.ts";
import { dollars, oneLine } from "../base/text.ts";
import type { EntryOf } from "../core/entries.ts";
import { research } from "../profiles/research.ts";
import { changeRow } from "../report/receipt.ts";
import { readRecording } from "../report/recording.ts";
import { traceText } from "../report/trace/text.ts";
import { statOf } from "../workspace/paths.ts";
import { recoverTurns } from "../undo/recovery.ts";
import type { UndoStore } from "../undo/store.ts";
import type { Direction } from "../undo/turn.ts";
import type { ThreadView } from "./conversation.ts";

/** The end of the run, if there was one. */
type Ran = EntryOf<"stop"> | void;

interface SlashCommand {
  description: string;
  argument?: string;
  /** `rest` is the prompt without the command's name. */
  run(conversation: ThreadView, rest: GivenPrompt, signal: AbortSignal): Promise<Ran> | Ran;
}

const storeOf = ({ configuration }: Session): UndoStore => undoStoreOf(configuration.env, configuration.project);

/** Shows what an undo would do, and asks. */
async function confirmed({ editor, transcript }: ThreadView, undo: Undo, signal: AbortSignal): Promise<boolean> {
  transcript.show((await undo.dryRun()).text);
  const toolCall = { toolCallId: randomUUID(), title: "Undo these changes?", kind: "edit" as const };
  editor.send({ sessionUpdate: "tool_call", ...toolCall });
  const yes = { id: "yes", name: "Yes", kind: "allow_once" as const, value: true };
  const no = { id: "no", name: "No", kind: "reject_once" as const, value: false };
  const isWanted = (await editor.choose(toolCall, [yes, no], signal)) ?? false;
  editor.send({ sessionUpdate: "tool_call_update", ...toolCall, status: isWanted ? "completed" : "failed" });
  return isWanted;
}

async function takeBack(conversation: ThreadView, direction: Direction, signal: AbortSignal): Promise<void> {
  const { session, transcript } = conversation;
  const undo = await Undo.ofTurn(storeOf(session), { direction, log: session.logPath });
  if (!undo) return transcript.say(`There is nothing to ${direction} in this session.`);
  if (direction === "undo" && !(await confirmed(conversation, undo, signal)))
    return transcript.say("Nothing was undone.");
  const { text, failed } = await undo.run();
  if (failed) throw new Error(text);
  transcript.show(text);
}

async function diff({ session, transcript }: ThreadView): Promise<void> {
  const store = storeOf(session);
  await recoverTurns(store);
  const changed = sessionDiff(store, { log: session.logPath });
  const files = await describeDiff(store, changed);
  if (files.length === 0) transcript.say("This session has no changes.");
  for (const file of files) transcript.show(file.text ?? changeRow(file), "diff");
  for (const remark of changed.remarks) transcript.show(remark);
}

async function jobs({ session, transcript }: ThreadView, { text }: GivenPrompt): Promise<void> {
  const doomed = session.jobs.get(/^kill\s+(\S+)$/.exec(text)?.[1] ?? "");
  if (text && !doomed) throw new UsageError("/jobs lists the jobs, and /jobs kill ID stops one of them.");
  await doomed?.stop();
  const rows = [...session.jobs].map(
    ([id, job]) => `${id}  ${job.running ? "running" : "ended"}  ${oneLine(job.text, 200)}`,
  );
  transcript.show(rows.join("\n") || "There are no jobs.");
}

function check({ session, options, transcript }: ThreadView, { text }: GivenPrompt): void {
  if (text) setCheck(session, options, text);
  transcript.show(session.check ? `The check is: ${session.check.command}` : "There is no check.");
}

function cost({ session, options: { budget }, transcript }: ThreadView): void {
  const spent = dollars(session.state.costUsd);
  transcript.say(isCostKnown(session) ? `This session has cost ${spent}.` : "This model's price is unknown.");
  if (budget?.limits.usd !== undefined)
    transcript.say(`${dollars(Math.max(0, budget.usdLeft))} is left of its limit of ${dollars(budget.limits.usd)}.`);
}

const COMMANDS: Record<string, SlashCommand> = {
  plan: {
    description: "Change nothing until you approve a plan",
    argument: "[TASK]",
    run({ session, transcript }, task, signal) {
      setMode(session, "plan");
      return task.text ? session.run(task, signal) : transcript.say("The mode is plan.");
    },
  },
  ask: {
    description: "Research on the side, with checked citations",
    argument: "QUESTION",
    run(conversation, question, signal) {
      if (!question.text) throw new UsageError("Give a question: /ask where is the cache cleared?");
      return conversation.runAside(research, question, signal);
    },
  },
  review: {
    description: "Review the uncommitted change, or the branch since REF",
    argument: "[REF]",
    async run(conversation, { text }, signal) {
      const { profile, prompt } = await prepareReview(conversation.session.configuration, text || undefined, signal);
      return conversation.runAside(profile, prompt, signal);
    },
  },
  check: { description: "Set the command that must pass after each turn", argument: "[COMMAND | off]", run: check },
  mode: {
    description: "Choose what Kerf may do unasked",
    argument: "[MODE]",
    run({ session, transcript }, { text }) {
      if (text) setMode(session, text);
      transcript.say(`The mode is ${modeOf(session)}.`);
    },
  },
  model: {
    description: "Choose any model by its name",
    argument: "[MODEL]",
    async run({ session, transcript }, { text }) {
      if (text) await session.setModel(text);
      transcript.show(`The model is ${session.model.info.id}.`);
    },
  },
  compact: {
    description: "Replace the conversation with a summary",
    argument: "[FOCUS]",
    run({ session }, { text }, signal) {
      if (session.state.conversation.messages.length === 0) throw new UsageError("There is nothing to compact yet.");
      return session.compact(signal, text || undefined);
    },
  },
  cost: {
    description: "Show what this session has cost",
    run: cost,
  },
  diff: { description: "Show the session's changes", run: diff },
  undo: {
    description: "Take back this session's latest changes",
    run: (conversation, _, signal) => takeBack(conversation, "undo", signal),
  },
  redo: {
    description: "Restore what /undo took back",
    run: (conversation, _, signal) => takeBack(conversation, "redo", signal),
  },
  jobs: { description: "List or stop background jobs", argument: "[kill ID]", run: jobs },
  init: {
    description: "Draft AGENTS.md for this project",
    run: ({ session }, _, signal) => session.run({ text: INIT_PROMPT }, signal),
  },
  trace: {
    description: "Show the timeline",
    run({ session: { state, logPath }, transcript }) {
      transcript.show(state.seq < 0 ? "Nothing has happened in this session yet." : traceText(readRecording(logPath)));
    },
  },
};

/** Many users have commands of their own by these names, which stay theirs. */
const GIVING_WAY = ["review", "check"];

function ownCommands(custom: readonly { name: string }[]): Map<string, SlashCommand> {
  const givesWay = (name: string): boolean => GIVING_WAY.includes(name) && custom.some((each) => each.name === name);
  return new Map(Object.entries(COMMANDS).filter(([name]) => !givesWay(name)));
}

/** Kerf's own, then the user's. */
export async function availableCommands(session: Session): Promise<AvailableCommand[]> {
  const custom = await session.commands();
  const own = ownCommands(custom);
  const listed = [...own].map(([name, { description, argument }]) => ({
    name,
    description,
    argumentHint: argument,
  }));
  return [...listed, ...custom.filter(({ name }) => !own.has(name))].map(({ name, description, argumentHint }) => ({
    name,
    description,
    input: argumentHint ? { hint: argumentHint } : undefined,
  }));
}

/** The session knows only the user's commands, and would send `/chek npm test` to the model. */
function refuseTypo(name: string, custom: readonly { name: string }[]): void {
  const isUsers = custom.some((each) => `:${each.name}`.endsWith(`:${name}`));
  if (isUsers || name.includes("/") || statOf(`/${name}`)) return;
  const near = closest(name, [...Object.keys(COMMANDS), ...custom.map((each) => each.name)]);
  if (Object.hasOwn(COMMANDS, near) && distance(name, near) <= Math.min(2, name.length / 2))
    throw new UsageError(`There is no command /${name}. Did you mean /${near}?`);
}

/** Runs one of these commands, or hands the prompt to the session, which knows the user's own. */
export async function runPrompt(conversation: ThreadView, prompt: GivenPrompt, signal: AbortSignal): Promise<Ran> {
  const [, name = "", rest = ""] = /^\/(\S+)\s*(.*)$/s.exec(prompt.text) ?? [];
  const custom = name ? await conversation.session.commands() : [];
  const command = ownCommands(custom).get(name);
  if (name && !command) refuseTypo(name, custom);
  if (!command) return conversation.session.run(prompt, signal);
  if (rest && !command.argument) throw new UsageError(`/${name} takes nothing after it.`);
  return command.run(conversation, { ...prompt, text: rest.trimEnd() }, signal);
}
