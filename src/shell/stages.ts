// The exit status of each stage of a pipeline, which bash reports only for the last.
import { randomUUID } from "node:crypto";
import { rmSync } from "node:fs";
import { join } from "node:path";
import { attempt, lstatOf, shellQuote, smallText } from "../workspace/paths.ts";

export interface Stages {
  /** Of the last pipeline in which a stage failed, or else of the last pipeline. */
  stages?: number[];
  /** From 1. The last stage is left out, since the exit code tells of it. */
  failed_stage?: number;
}

export interface StageWatch {
  /** Goes before the command, on its first line. It leaves `$?`, `$_` and `PIPESTATUS` alone. */
  prelude: string;
  read(output: string): Stages;
}

const KILLED_BY_SIGPIPE = 141;
/** Python's status when it can't flush its output. */
const NOT_FLUSHED = 120;

/** `folder` is one that the command can write in, and `seenAs` its path there. Undefined for a command with no pipe. */
export function watchStages(command: string, folder: string, seenAs: string): StageWatch | undefined {
  if (!/(?<!\|)\|(?!\|)/.test(command)) return undefined;
  const name = `.kerf-stages-${randomUUID()}`;
  const note = `[[ $1 != *" "* || $1 == "\${kerf_stages-}" ]] || echo "$1" >>${shellQuote(join(seenAs, name))} || :`;
  const trap = `{ kerf_note_stages "\${PIPESTATUS[*]-}" "$_"; } 2>/dev/null`;

  function read(output: string): Stages {
    const path = join(folder, name);
    const lines = (lstatOf(path)?.isFile() && smallText(path)?.match(/^\d+( \d+)+$/gm)) || [];
    attempt(() => rmSync(path, { force: true }));
    const pipeBroke = /broken ?pipe|EPIPE/i.test(output);
    const wasCutShort = (status: number): boolean =>
      status === KILLED_BY_SIGPIPE || (/\|\s*head\b/.test(command) && (pipeBroke || status === NOT_FLUSHED));
    const pipelines = lines.map((line): Stages => {
      const stages = line.split(" ").map(Number);
      const failed = stages.slice(0, -1).findIndex((status) => status !== 0 && !wasCutShort(status));
      return failed < 0 ? { stages } : { stages, failed_stage: failed + 1 };
    });
    return pipelines.findLast(({ failed_stage }) => failed_stage) ?? pipelines.at(-1) ?? {};
  }

  return { prelude: `kerf_note_stages() { ${note}; kerf_stages=$1; }; trap '${trap}' EXIT DEBUG; `, read };
}
