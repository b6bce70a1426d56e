import {
  type CallBlock,
  callsOf,
  type Message,
  type ReplyBlock,
  type ResultBlock,
  type UserBlock,
} from "./messages.ts";

export const OUTCOME_UNKNOWN =
  "The outcome of this call is unknown: the session stopped before its result was saved. " +
  "It was not run again. Check its effects before you repeat it.";

/**
 * The messages so far, and the parts of the next one. Those are gathered apart and joined when a request is made,
 * so whatever order entries arrive in, results come first and nothing is added to a message that was already sent.
 */
export interface Conversation {
  messages: Message[];
  openCalls: CallBlock[];
  results: Map<string, ResultBlock>;
  waiting: UserBlock[];
}

export const emptyConversation = (): Conversation => ({ messages: [], openCalls: [], results: new Map(), waiting: [] });

export const unansweredCalls = ({ openCalls, results }: Conversation): CallBlock[] =>
  openCalls.filter(({ id }) => !results.has(id));

function nextMessage({ messages, openCalls, results, waiting }: Conversation): Message[] {
  const answers = openCalls.map(
    ({ id }): ResultBlock => results.get(id) ?? { type: "result", call_id: id, text: OUTCOME_UNKNOWN, is_error: true },
  );
  const blocks = [...answers, ...waiting];
  if (blocks.length > 0) return [{ role: "user", blocks }];
  // Only a damaged log or a paused reply leaves the model nothing to answer.
  return messages.at(-1)?.role === "user" ? [] : [{ role: "user", blocks: [{ type: "text", text: "Go on." }] }];
}

/** The conversation as the next request would carry it. */
export const listMessages = (conversation: Conversation): Message[] => [
  ...conversation.messages,
  ...nextMessage(conversation),
];

export function seal(conversation: Conversation): void {
  conversation.messages.push(...nextMessage(conversation));
  conversation.openCalls = [];
  conversation.results = new Map();
  conversation.waiting = [];
}

export function addReply(conversation: Conversation, replied: readonly ReplyBlock[]): void {
  const blocks = replied.filter((block) => block.type !== "text" || block.text.trim());
  // Services refuse blank text, and thinking that nothing follows.
  while (blocks.at(-1)?.type === "thinking") blocks.pop();
  if (blocks.length === 0) return;
  conversation.messages.push({ role: "assistant", blocks });
  conversation.openCalls = callsOf(blocks);
}
