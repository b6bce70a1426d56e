import { type CacheState, countCacheUse } from "./cache-state.ts";
import { copyBranch, switchAttempt, type Branch } from "./checkpoints.ts";
import { addReply, type Conversation, emptyConversation, seal } from "./conversation.ts";
import type { Entry, EntryOf, Mode, ResultData, SessionDraft } from "./entries.ts";
import { callsOf, type UserBlock, withoutImages, withoutThinking } from "./messages.ts";
import { type CacheUse, inputTokens, type Usage } from "./model.ts";
import { countReply, countResult, countSubagent, emptyRunState, type RunState } from "./run-state.ts";
import { shrink } from "./size.ts";
import type { CheckTerms } from "./verdict.ts";
import type { WireTraits } from "./wire-traits.ts";

/** What a session has found out about one model. */
export interface Learnt {
  traits?: WireTraits;
  /** The highest output cap that a reply has filled. */
  filledCap?: number;
}

/** The fold of a log's entries. Appending an entry is the only way to change it. */
export interface State extends Branch {
  seq: number;
  /** Places where entries are missing. */
  gaps: number;
  session?: SessionDraft;
  terms?: EntryOf<"run">;
  prefix?: EntryOf<"prefix">;
  /** A request has been made and not yet answered. */
  inFlight: boolean;
  /** What the latest reply used and cost. */
  lastCharge?: { usage: Usage; usd: number; cache?: CacheUse };
  cache: CacheState;
  /** The window that this model's server revealed by refusing a request. */
  learntWindow?: number;
  /** By the model's id. */
  learnt: Map<string, Learnt>;
  /** The output cap of the latest request. */
  lastCap: number;
  /** The size that the latest request was cut to, if it was. */
  lastFit?: number;
  callIds: Set<string>;
  /** The latest result that held all of a file, by its real path. It may since have left the conversation. */
  wholeReads: Map<string, { call_id: string; text: string; lines: number }>;
  /** What the user wrote in the latest run that had a prompt. */
  asked: { texts: string[]; current: boolean };
  /** The todo list is from before the latest prompt, and the model has been reminded of it. */
  todosAreOld?: boolean;
  mode: Mode;
  planning: boolean;
  /** The check that the model was last told of. */
  check?: CheckTerms;
  /** The whole session's cost, subagents included. */
  costUsd: number;
  run: RunState;
  /** Where the conversation stood when the latest run opened. */
  beforeRun?: Branch;
}

export const emptyState = (): State => ({
  seq: -1,
  gaps: 0,
  conversation: emptyConversation(),
  inFlight: false,
  cache: { prompts: 0, hasPaused: false },
  learnt: new Map(),
  lastCap: 0,
  callIds: new Set(),
  wholeReads: new Map(),
  pins: new Map(),
  summary: "",
  asked: { texts: [], current: false },
  mode: "workspace-write",
  planning: false,
  todos: [],
  files: new Map(),
  seenLines: new Map(),
  costUsd: 0,
  run: emptyRunState(),
});

const toBlocks = (text: string): UserBlock[] => (text.trim() ? [{ type: "text", text }] : []);

function say(state: State, text: string): void {
  state.conversation.waiting.push(...toBlocks(text));
}

function rewrite(state: State, messages: Conversation["messages"]): void {
  state.conversation.messages = withoutThinking(messages);
  state.measured = undefined;
}

/** A compaction may have cut a result before the model ever saw it, so lines count as they were sent. */
function countShown({ conversation, run, lastFit }: State, query?: string): void {
  const messages = lastFit === undefined ? conversation.messages : shrink(conversation.messages, lastFit);
  for (const read of run.unsent.splice(0)) {
    const sent = messages
      .findLast(({ blocks }) => blocks.some(({ type }) => type === "result"))
      ?.blocks.find((block) => block.type === "result" && block.call_id === read.call_id);
    // A file that the prompt names is read by Kerf, and sent in a note.
    const noted = messages.at(-1)?.blocks.some((block) => block.type === "text" && block.text.endsWith(read.output));
    const text = query ?? (sent?.type === "result" ? sent.text : noted ? read.output : undefined);
    if (text === undefined) continue;
    // A query and a search number the lines in their own ways.
    const sentLines = query === undefined && !read.isMatch ? new Set(text.split("\n")) : undefined;
    const wasSent = (line: string): boolean => sentLines?.has(line) ?? text.includes(line.replace(/^\d+\|/, "").trim());
    const whole = read.output.split("\n").filter(wasSent);
    run.shown.push({ ...read, output: whole.join("\n") });
  }
}

/** Of what was waiting to go with the prompt, only pinned notes stay: the rest may be what was refused. */
function withdrawRun(state: State): void {
  Object.assign(state, state.beforeRun);
  const { conversation, pins } = state;
  const pinned = new Set(pins.values());
  conversation.waiting = conversation.waiting.filter((block) => block.type === "text" && pinned.has(block.text));
  state.asked = { texts: [], current: false };
  rewrite(state, conversation.messages);
}

function findCallInput({ conversation, run }: State, callId: string): Record<string, unknown> | undefined {
  return run.ownCall?.id === callId ? run.ownCall.input : conversation.openCalls.find(({ id }) => id === callId)?.input;
}

function learntOf({ learnt, terms }: State): Learnt {
  const id = terms?.model.id ?? "";
  const known = learnt.get(id) ?? {};
  learnt.set(id, known);
  return known;
}

type Folds = { [Event in Entry["event"]]: (state: State, entry: EntryOf<Event>) => void };

/** A result has these facts, and so has the note of a subagent that ran in the background. */
function countWork(state: State, data: ResultData): void {
  state.costUsd += (data.subagent ?? data.search)?.cost_usd ?? 0;
  if (data.subagent) countSubagent(state.run, data.subagent);
}

function setTerms(state: State, terms: EntryOf<"run">): void {
  const former = state.terms?.model;
  if (former?.id !== terms.model.id || former.window !== terms.model.window) state.learntWindow = undefined;
  state.terms = terms;
}

const folds: Folds = {
  session(state, entry) {
    state.session = entry;
  },
  run(state, entry) {
    setTerms(state, entry);
    state.beforeRun = copyBranch(state);
    state.run = emptyRunState();
    state.asked.current = false;
    state.inFlight = false;
  },
  prefix(state, entry) {
    const { terms } = state;
    if (terms && entry.takes_over) setTerms(state, { ...terms, effort: undefined, ...entry.takes_over });
    state.prefix = entry;
    state.lastCharge = undefined;
    state.cache.used &&= { ...state.cache.used, lost: true };
    rewrite(state, state.conversation.messages);
  },
  user(state, entry) {
    state.asked = { texts: [...(state.asked.current ? state.asked.texts : []), entry.text], current: true };
    state.cache.prompts++;
    state.run.staleReplies = 0;
    state.run.continuing = false;
    say(state, entry.text);
    state.conversation.waiting.push(...(entry.images ?? []));
    state.run.checkpoints?.lasting.push(...toBlocks(entry.text), ...(entry.images ?? []));
  },
  note(state, entry) {
    if (entry.withdraws) withdrawRun(state);
    say(state, entry.text);
    if (entry.data) countWork(state, entry.data);
    if (entry.mode || entry.data) state.run.checkpoints?.lasting.push(...toBlocks(entry.text));
    if (entry.pin) state.pins.set(entry.pin, entry.text);
    if (entry.pin === "check") state.check = entry.check;
    if (entry.kind === "todos") {
      if (state.todosAreOld) state.todos = [];
      state.todosAreOld = true;
    }
    state.mode = entry.mode ?? state.mode;
    state.planning = entry.planning ?? state.planning;
    state.run.notes.set(entry.kind, (state.run.notes.get(entry.kind) ?? 0) + 1);
  },
  notice(state, entry) {
    if (!entry.check) return;
    state.run.check = entry.check;
    state.run.callsAtCheck = state.run.calls;
  },
  attempt(state, entry) {
    const {
      calls,
      commands,
      refused,
      searches,
      filesRead,
      check,
      checkpoints = { saved: [], lasting: [] },
    } = state.run;
    const next = switchAttempt(checkpoints, { thread: state, check }, entry);
    Object.assign(state, next.thread);
    state.run = { ...emptyRunState(), calls, commands, refused, searches, filesRead, checkpoints, check: next.check };
  },
  query(state, entry) {
    state.run.query = entry;
  },
  request(state, entry) {
    if (entry.purpose === "wrap_up") {
      say(state, entry.instruction ?? "");
      state.run.wrappedUp = entry.limit;
    }
    if (entry.purpose !== "query") seal(state.conversation);
    state.inFlight = true;
    state.lastCap = entry.max_output_tokens;
    state.lastFit = entry.fit_bytes;
    state.cache.asked = entry.cache;
  },
  reply(state, entry) {
    if (!state.inFlight && entry.purpose !== "query") seal(state.conversation);
    state.inFlight = false;
    state.costUsd += entry.cost_usd;
    state.lastCharge = { usage: entry.usage, usd: entry.cost_usd, cache: state.cache.asked };
    countCacheUse(state.cache, entry);
    countReply(state.run, entry);
    if (entry.stop_reason === "max_tokens" && entry.purpose !== "query")
      learntOf(state).filledCap = Math.max(learntOf(state).filledCap ?? 0, state.lastCap);
    if (entry.purpose === "summary") return;
    if (entry.purpose === "query") return countShown(state, state.run.query?.text ?? "");
    countShown(state);
    if (!entry.estimated) {
      const messages = state.conversation.messages.length;
      state.measured = { messages, tokens: inputTokens(entry.usage), output: entry.usage.output_tokens };
    }
    for (const { id } of callsOf(entry.blocks)) state.callIds.add(id);
    addReply(state.conversation, entry.blocks);
    // The server counted, and the model thought about, less than the whole conversation.
    if (state.lastFit !== undefined) rewrite(state, state.conversation.messages);
  },
  failure(state, entry) {
    state.inFlight = false;
    state.costUsd += entry.cost_usd;
    state.run.failures.push(entry);
    state.run.lastWords ||= entry.partial ?? "";
    state.learntWindow = entry.window ?? state.learntWindow;
    if (entry.traits) learntOf(state).traits = { ...learntOf(state).traits, ...entry.traits };
    if (entry.kind === "thinking_rejected") rewrite(state, state.conversation.messages);
    if (entry.kind === "image_rejected") rewrite(state, withoutImages(state.conversation.messages));
  },
  call(state, entry) {
    state.run.ownCall = entry;
  },
  decision(state, entry) {
    if (entry.allowed) return;
    const input = findCallInput(state, entry.call_id) ?? {};
    state.run.refused.push({ tool_name: entry.tool, tool_use_id: entry.call_id, tool_input: input, reason: entry.why });
  },
  result(state, entry) {
    const { call_id, is_error, images, data } = entry;
    const text = entry.output.trim() ? entry.output : "(no output)";
    state.conversation.results.set(call_id, { type: "result", call_id, text, is_error, images });
    countResult(state.run, entry, findCallInput(state, call_id));
    for (const { path, hash } of [data?.file ?? [], data?.more_files ?? []].flat()) state.files.set(path, hash);
    if (data?.file && data.shown?.whole) state.wholeReads.set(data.file.path, { call_id, text, lines: data.shown.end });
    for (const { path, marks } of data?.seen_lines ?? [])
      state.seenLines.set(path, new Set([...(state.seenLines.get(path) ?? []), ...marks]));
    if (data) countWork(state, data);
    state.todos = data?.todos ?? state.todos;
    if (data?.todos) state.todosAreOld = false;
    state.plan = data?.plan ?? state.plan;
  },
  compaction(state, entry) {
    seal(state.conversation);
    const { messages } = state.conversation;
    const kept = shrink(withoutThinking(messages.slice(messages.length - entry.kept_messages)), entry.fit_bytes);
    rewrite(state, [{ role: "user", blocks: [{ type: "text", text: entry.text }] }, ...kept]);
    state.summary = entry.summary;
    state.run.compactions++;
    state.run.summaries = 0;
    state.run.outcomes.clear();
  },
  aside(state, entry) {
    state.costUsd += entry.cost_usd;
  },
  stop() {},
};

/** Events from a later release are passed over. */
export function apply(state: State, entry: Entry): void {
  if (Object.hasOwn(folds, entry.event)) (folds[entry.event] as (state: State, entry: Entry) => void)(state, entry);
  if (entry.seq > state.seq + 1) state.gaps++;
  state.seq = entry.seq;
}
