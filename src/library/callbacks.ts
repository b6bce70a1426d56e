// Calls a program's callbacks so that none can break the log: they get copies, and a throw stops the run in good order.
import type { Entry } from "../core/entries.ts";
import type { Host } from "../core/run.ts";
import type { CommonOptions } from "./types.ts";

export interface Callbacks {
  /** Aborts when the program's signal does, or a callback throws. */
  signal: AbortSignal;
  host: Pick<Host, "approve" | "onDelta">;
  onEntry(entry: Entry): void;
  warn(message: string): void;
  /** Throws what the first failing callback threw. */
  rethrow(): void;
}

export function wrapCallbacks(options: CommonOptions & { onWarning?: (message: string) => void }): Callbacks {
  const { signal, approve, onEntry, onText, onWarning } = options;
  const failure = new AbortController();
  const guarded = async <Value>(work: () => Value | Promise<Value>): Promise<Value | undefined> => {
    try {
      return await work();
    } catch (error) {
      failure.abort(error);
      return undefined;
    }
  };
  // A program's guard knows edit_file and write_file, so it is asked about each change of a call that makes several.
  const ask: Host["approve"] = async ({ call, parts = [call], why, preview }, stopped) => {
    for (const { name, input } of parts) {
      const question = { tool: name, input: structuredClone(input), why, preview: preview?.text };
      const answer = await guarded(() => approve?.(question, { signal: stopped }));
      if (answer !== true) return { allowed: false, feedback: answer ? answer.feedback : undefined };
    }
    return { allowed: true };
  };
  return {
    signal: signal ? AbortSignal.any([signal, failure.signal]) : failure.signal,
    host: {
      approve: approve && ask,
      onDelta: ({ type, text }) => void (type === "text" && guarded(() => onText?.(text))),
    },
    onEntry: (entry) => void guarded(() => onEntry?.(structuredClone(entry))),
    warn: (message) => void guarded(() => onWarning?.(message)),
    rethrow: () => failure.signal.throwIfAborted(),
  };
}
