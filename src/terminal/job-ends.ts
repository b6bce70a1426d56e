// Tells the user as soon as a background job ends by itself, during a turn or between two.
import { describeJobState } from "../agent/hosting/controls.ts";
import type { Session } from "../agent/session.ts";
import { oneLine } from "../base/text.ts";
import type { Command } from "../shell/command.ts";
import { readable } from "../tools/command-output.ts";
import { tailRows } from "./calls.ts";
import { dim, paragraphs, red } from "./style.ts";

const TAIL_CHARACTERS = 2000;

const followed = new WeakSet<Command>();

/** The output is only peeked at, so that the model still gets it. */
export function jobEndRows(id: string, job: Command, width: number): string[] {
  const failed = job.exitCode !== 0;
  const text = `Job ${id} ${describeJobState(job)}: ${oneLine(job.text, 200)}`;
  const tail = failed ? tailRows(readable(job.output.peek(), TAIL_CHARACTERS), width) : [];
  return [...paragraphs(text, width, failed ? red : dim), ...tail];
}

/** Follows the session's jobs that are new since the last call. */
export function followJobs({ jobs }: Session, onEnd: (id: string, job: Command) => void): void {
  for (const [id, job] of jobs) {
    if (followed.has(job)) continue;
    followed.add(job);
    void Promise.all([job.exited, job.ended]).then(() => job.wasStopped || onEnd(id, job));
  }
}
