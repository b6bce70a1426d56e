// What an `attempt` entry goes back to: the conversation at the prompt, or at the end of an earlier attempt.
import type { Conversation } from "./conversation.ts";
import type { AttemptDraft, Plan, Todo } from "./entries.ts";
import type { Check } from "./verdict.ts";
import type { UserBlock } from "./messages.ts";

/** The part of the state that belongs to one line of the conversation. */
export interface Branch {
  conversation: Conversation;
  /** The server's count for the first `messages` messages, and the output of the reply to them. */
  measured?: { messages: number; tokens: number; output: number };
  pins: Map<string, string>;
  summary: string;
  plan?: Plan & { status: string };
  todos: Todo[];
  /** The hash of each file as the model last knew it, by real path. */
  files: Map<string, string>;
  /** Checksums of the lines that a search has shown, by real path. */
  seenLines: Map<string, ReadonlySet<string>>;
}

interface Checkpoint {
  thread: Branch;
  check?: Check;
  /** How many of the lasting blocks it has. */
  lasting: number;
}

export interface Checkpoints {
  /** The first is at the prompt, and the Nth after it at the end of attempt N. */
  saved: Checkpoint[];
  /** What the user said or switched during the attempts, which no going back may lose. */
  lasting: UserBlock[];
}

/** Messages and blocks never change, so the copy shares them. */
export function copyBranch({ conversation, measured, pins, summary, plan, todos, files, seenLines }: Branch): Branch {
  const { messages, openCalls, results, waiting } = conversation;
  return {
    conversation: { messages: [...messages], openCalls, results: new Map(results), waiting: [...waiting] },
    measured,
    pins: new Map(pins),
    summary,
    plan,
    todos,
    files: new Map(files),
    seenLines: new Map(seenLines),
  };
}

/** Saves where the run is, and gives where the attempt goes on from. */
export function switchAttempt(
  { saved, lasting }: Checkpoints,
  now: { thread: Branch; check?: Check },
  { number, resumed }: AttemptDraft,
): { thread: Branch; check?: Check } {
  const here = { thread: copyBranch(now.thread), check: now.check, lasting: lasting.length };
  saved.push(here);
  const from = saved[resumed ? number : 0] ?? here;
  const thread = copyBranch(from.thread);
  thread.conversation.waiting.push(...lasting.slice(from.lasting));
  const mode = now.thread.pins.get("mode");
  if (mode !== undefined) thread.pins.set("mode", mode);
  if (now.thread.plan?.status === "approved") thread.plan = now.thread.plan;
  return { thread, check: from.check };
}
