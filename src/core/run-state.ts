import type { Checkpoints } from "./checkpoints.ts";
import type { CallDraft, CommandRecord, Denial, EntryOf, FailureDraft, Reason, ResultData } from "./entries.ts";
import type { Check } from "./verdict.ts";
import { callsOf, textOf } from "./messages.ts";
import { firstNames } from "../base/lists.ts";
import { checksum } from "../base/text.ts";

export type ShownLines = NonNullable<ResultData["shown"]> & { call_id: string; output: string; isMatch?: boolean };

/** What the entries of the current run add up to. */
export interface RunState {
  replies: number;
  /** The model's latest text, joined across replies that the output limit cut. */
  lastWords: string;
  /** The next reply was asked to go on from where `lastWords` stop. */
  continuing: boolean;
  /** Replies in a row that the output limit cut. */
  cutOffs: number;
  /** Failed attempts since the last reply. */
  failures: FailureDraft[];
  /** The limit that the wrap-up call was spent on. */
  wrappedUp?: Reason;
  /** Compactions since the last ordinary reply, and summaries in a row that were of no use. */
  compactions: number;
  summaries: number;
  /** Checksums of each call with its result, and the replies in a row that added none. */
  outcomes: Set<string>;
  staleReplies: number;
  /** Errors in a row, by tool. */
  toolFailures: Map<string, number>;
  /** How many notes of each kind the model was given. */
  notes: Map<string, number>;
  filesRead: Set<string>;
  /** Citable lines that the model has replied to, and those that the next request will carry. */
  shown: ShownLines[];
  unsent: ShownLines[];
  /** The latest call that Kerf made itself. */
  ownCall?: CallDraft;
  commands: CommandRecord[];
  refused: Denial[];
  searches: string[];
  check?: Check;
  /** Tool calls that have their results, and how many had when the check last ran. */
  calls: number;
  callsAtCheck?: number;
  /** The latest query, and the reply to it. */
  query?: EntryOf<"query">;
  queryReply?: EntryOf<"reply">;
  /** Present once an attempt has begun. The counts above are then the attempt's, not the run's. */
  checkpoints?: Checkpoints;
}

export const emptyRunState = (): RunState => ({
  replies: 0,
  lastWords: "",
  continuing: false,
  cutOffs: 0,
  failures: [],
  compactions: 0,
  summaries: 0,
  outcomes: new Set(),
  staleReplies: 0,
  toolFailures: new Map(),
  notes: new Map(),
  filesRead: new Set(),
  shown: [],
  unsent: [],
  commands: [],
  refused: [],
  calls: 0,
  searches: [],
});

export function countReply(run: RunState, reply: EntryOf<"reply">): void {
  run.failures = [];
  if (reply.purpose === "query") {
    run.queryReply = reply;
    return;
  }
  if (reply.purpose === "summary") {
    run.summaries++;
    return;
  }
  const calls = callsOf(reply.blocks);
  const hasCalls = calls.length > 0;
  // An answer that a call carries is the model's word too, even if the call is refused.
  const text =
    calls.map(({ input }) => input.answer).find((answer) => typeof answer === "string") ?? textOf(reply.blocks);
  const continues = run.continuing && !hasCalls && reply.purpose === "step";
  if (text.trim()) run.lastWords = continues ? run.lastWords + text : text;
  run.continuing = reply.stop_reason === "max_tokens" && !hasCalls && (continues || text.trim() !== "");
  run.cutOffs = reply.stop_reason === "max_tokens" ? run.cutOffs + 1 : 0;
  run.replies++;
  run.compactions = 0;
  if (hasCalls) run.staleReplies++;
}

export function countResult(run: RunState, result: EntryOf<"result">, input: unknown): void {
  const { file, changes } = result.data ?? {};
  const outcome = checksum(JSON.stringify([result.tool, input, result.output, file?.hash, changes]));
  if (!run.outcomes.has(outcome)) run.staleReplies = 0;
  run.outcomes.add(outcome);
  run.calls++;
  run.toolFailures.set(result.tool, result.is_error ? (run.toolFailures.get(result.tool) ?? 0) + 1 : 0);

  const { shown, command, job, search } = result.data ?? {};
  if (shown) run.filesRead.add(shown.path);
  if (shown?.citable) run.unsent.push({ ...shown, call_id: result.call_id, output: result.output });
  for (const { path, line, text } of result.data?.matches ?? [])
    run.unsent.push({
      path,
      start: line,
      end: line,
      call_id: result.call_id,
      output: `${line}|${text}`,
      isMatch: true,
    });
  if (command) {
    const { timed_out: _timedOut, job: _job, printed_lines: _lines, tests: _tests, ...record } = command;
    run.commands.push(record);
  }
  const started = job && run.commands.findLast((each) => each.command === job.command && each.exit_code === null);
  if (started) started.exit_code = job.exit_code;
  if (search) run.searches.push(search.query);
}

export function countSubagent(run: RunState, subagent: NonNullable<ResultData["subagent"]>): void {
  run.searches.push(...(subagent.searches ?? []));
  run.commands.push(...subagent.commands);
  run.refused.push(...subagent.refused);
}

export const MOST_FILES_NAMED = 30;

export const NO_ANSWER = "The model gave no answer.";

/** The answer of a run whose model gave none. */
export function answerFromLog({ lastWords, filesRead }: RunState): string {
  const words = lastWords.trim() ? `The model's last words: ${lastWords.trim()}` : NO_ANSWER;
  return filesRead.size > 0 ? `${words}\n\nFiles read: ${firstNames([...filesRead], MOST_FILES_NAMED)}` : words;
}
