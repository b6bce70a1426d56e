// How the end of a background job is shown.
import { describeJob } from "../agent/hosting/controls.ts";
import type { Command } from "../shell/command.ts";
import { readable } from "../tools/command-output.ts";
import { tailRows } from "./calls.ts";
import { dim, paragraphs, red } from "./style.ts";

const TAIL_CHARACTERS = 2000;

/** The output is only peeked at, so that the model still gets it. */
export function jobEndRows(id: string, job: Command, width: number): string[] {
  const failed = job.exitCode !== 0;
  const text = describeJob(id, job);
  const tail = failed ? tailRows(readable(job.output.peek(), TAIL_CHARACTERS), width) : [];
  return [...paragraphs(text, width, failed ? red : dim), ...tail];
}
