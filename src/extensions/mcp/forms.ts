// A server's questions to the user during a call, which MCP calls elicitation.
import type { ElicitRequestFormParams, ElicitResult } from "@modelcontextprotocol/client";
import { aborted } from "../../base/signals.ts";

export interface ServerForm {
  server: string;
  message: string;
  schema: ElicitRequestFormParams["requestedSchema"];
}

export type FormAnswer = Pick<ElicitResult, "action" | "content">;

/** The host must say which server asks. */
export type FillForm = (form: ServerForm, signal: AbortSignal) => Promise<FormAnswer>;

const CANCELLED: FormAnswer = { action: "cancel" };

/** Calls run side by side, but the user sees one form at a time. */
export function oneAtATime(fill: FillForm): FillForm {
  let previous: Promise<unknown> = Promise.resolve();
  return (form, signal) => {
    const answer = previous.then(async () =>
      signal.aborted ? CANCELLED : ((await Promise.race([fill(form, signal), aborted(signal)])) ?? CANCELLED),
    );
    previous = answer.catch(() => {});
    return answer;
  };
}

/** One server's calls in progress. Their time limit waits for the user, and a form closes when the last has ended. */
export class RunningCalls {
  readonly #timers = new Set<NodeJS.Timeout>();
  #allEnded = new AbortController();
  #openForms = 0;

  /** `work` gets a signal that aborts when the time is up. */
  async run<Result>(ms: number, work: (timeUp: AbortSignal) => Promise<Result>): Promise<Result> {
    const timeUp = new AbortController();
    const timer = setTimeout(() => this.#openForms === 0 && timeUp.abort(), ms);
    if (this.#timers.size === 0) this.#allEnded = new AbortController();
    this.#timers.add(timer);
    try {
      return await work(timeUp.signal);
    } finally {
      clearTimeout(timer);
      this.#timers.delete(timer);
      if (this.#timers.size === 0) this.#allEnded.abort();
    }
  }

  /** A server that was asked nothing may not interrupt the user. */
  async ask(fill: FillForm, form: ServerForm, withdrawn: AbortSignal): Promise<FormAnswer> {
    if (this.#timers.size === 0) return CANCELLED;
    this.#openForms++;
    try {
      return await fill(form, AbortSignal.any([withdrawn, this.#allEnded.signal]));
    } finally {
      this.#openForms--;
      for (const timer of this.#timers) timer.refresh();
    }
  }
}
