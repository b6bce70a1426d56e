// The folder that a result is kept in. Files are only ever added to it, but for result.json, which is replaced.
import { mkdirSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import * as z from "zod/mini";
import { UsageError } from "../base/errors.ts";
import { messageOf } from "../base/text.ts";
import { tryLock } from "../workspace/lock.ts";
import { writeAtomically } from "../workspace/atomic-write.ts";
import { lstatOf, statOf } from "../workspace/paths.ts";
import {
  type EvalResult,
  RESULT_VERSION,
  resultSchema,
  type RunRecord,
  type EvalSetup,
  setupDifferences,
  withSummaries,
} from "./result.ts";

const RESULT_FILE = "result.json";
export const RUNS_FOLDER = "runs";

/** `path` is a result's folder or its JSON. */
export function readResult(path: string): EvalResult {
  const file = statOf(path)?.isDirectory() ? join(path, RESULT_FILE) : path;
  if (!statOf(file)?.isFile()) throw new UsageError(`There is no result at ${file}.`);
  try {
    return z.parse(resultSchema, JSON.parse(readFileSync(file, "utf8").replace(/^\ufeff/, "")));
  } catch {
    throw new UsageError(`${file} is damaged, or is no result that this version of kerf eval can read.`);
  }
}

function earlierResult(folder: string, setup: EvalSetup): EvalResult | undefined {
  if (!statOf(folder)) return undefined;
  if (!statOf(folder)?.isDirectory()) throw new UsageError(`--out ${folder} is not a folder.`);
  const names = readdirSync(folder);
  if (names.length === 0) return undefined;
  if (!names.includes(RESULT_FILE))
    throw new UsageError(`--out ${folder} holds other files. Give a new or empty folder, or that of an earlier eval.`);
  const earlier = readResult(folder);
  const differences = earlier.runs.length > 0 ? setupDifferences(earlier.setup, setup) : [];
  if (differences.length > 0)
    throw new UsageError(
      `${folder} holds runs with another set-up (${differences.join("; ")}). Give the same flags, or another --out.`,
    );
  return earlier;
}

export class ResultFolder {
  readonly path: string;
  readonly result: EvalResult;
  readonly close: () => void;

  /** Takes the folder for this process. Throws a UsageError unless it is new, empty, or holds runs of this set-up. */
  constructor(path: string, setup: EvalSetup) {
    this.path = path;
    const earlier = earlierResult(path, setup);
    this.result = { type: "eval", version: RESULT_VERSION, setup, planned: 0, runs: earlier?.runs ?? [] };
    let lock: ReturnType<typeof tryLock>;
    try {
      if (!earlier) this.save();
      mkdirSync(join(path, RUNS_FOLDER), { recursive: true });
      lock = tryLock(join(path, `${RESULT_FILE}.lock`));
    } catch (error) {
      throw new UsageError(`Results can't be written to ${path}: ${messageOf(error)}`);
    }
    if (typeof lock === "number") throw new UsageError(`Another eval (process ${lock}) is writing to ${path}.`);
    this.close = lock;
  }

  /** A new folder for one run's logs. Those of an earlier attempt stay where they are. */
  makeRunFolder(task: string, repeat: number): string {
    const first = join(this.path, RUNS_FOLDER, task, String(repeat));
    let folder = first;
    for (let attempt = 2; lstatOf(folder); attempt++) folder = `${first}.${attempt}`;
    mkdirSync(folder, { recursive: true, mode: 0o700 });
    return folder;
  }

  /** Takes the place of an earlier record of the same run. */
  record(run: RunRecord): void {
    const others = this.result.runs.filter(({ task, repeat }) => task !== run.task || repeat !== run.repeat);
    this.result.runs = [...others, run].sort((a, b) =>
      a.task === b.task ? a.repeat - b.repeat : a.task < b.task ? -1 : 1,
    );
    this.save();
  }

  save(): void {
    const text = `${JSON.stringify(withSummaries(this.result), undefined, 2)}\n`;
    writeAtomically(join(this.path, RESULT_FILE), Buffer.from(text));
  }
}
