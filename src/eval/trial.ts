// One run: a fresh copy, the agent, and then the check.
import { spawnSync } from "node:child_process";
import { cpSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { basename, join, relative } from "node:path";
import { attempt, realPath, statOf } from "../workspace/paths.ts";
import type { TrialRunner } from "./agent.ts";
import { checkAnswer, checkFiles, type CheckSetting } from "./check.ts";
import type { RunRecord } from "./result.ts";
import type { ResultFolder } from "./result-folder.ts";
import { hashFolder, type Task } from "./suite.ts";

/** Harbor builds a container from these. They are no part of the starting files. */
const CONTAINER_FILES = ["Dockerfile", "docker-compose.yaml"];

/** What the runs of one eval share. */
export interface TrialSetup {
  agent: TrialRunner;
  results: ResultFolder;
  /** Temporary folders: for the copies, and for the checks, which agents can't read. */
  copies: string;
  checks: string;
  checking: Omit<CheckSetting, "folder">;
}

/** Only for folders that the eval made itself. An agent may have left parts of them read-only. */
export function discard(folder: string): void {
  function remove(): boolean {
    rmSync(folder, { recursive: true, force: true });
    return true;
  }
  if (attempt(remove)) return;
  spawnSync("chmod", ["-R", "u+rwx", folder], { env: {} });
  attempt(remove);
}

function copyStartingFiles(task: Task, workspace: string): void {
  const source = realPath(join(task.folder, "environment"));
  mkdirSync(workspace);
  if (!statOf(source)) return;
  const filter = (path: string): boolean => !CONTAINER_FILES.includes(relative(source, path));
  cpSync(source, workspace, { recursive: true, verbatimSymlinks: true, filter });
}

function assertUnchanged({ folder, digest }: Task): void {
  if (hashFolder(folder) !== digest) throw new Error(`${folder} changed during the eval, so its run was not scored.`);
}

/** Undefined if `signal` stopped it: half a run is no evidence. */
export async function runTrial(
  { agent, results, copies, checks, checking }: TrialSetup,
  task: Task,
  repeat: number,
  signal: AbortSignal,
): Promise<RunRecord | undefined> {
  const scratch = mkdtempSync(join(copies, "run-"));
  const checkFolder = join(checks, basename(scratch));
  try {
    const input = {
      task,
      workspace: join(scratch, "project"),
      promptPath: join(scratch, "prompt"),
      scratch,
      logs: results.makeRunFolder(task.name, repeat),
      seconds: results.result.setup.max_seconds ?? task.agentSeconds,
      signal,
    };
    copyStartingFiles(task, input.workspace);
    writeFileSync(input.promptPath, task.prompt);
    const startedAt = performance.now();
    const { reason, detail, answer, cited, log, ...spend } = await agent(input);
    const duration_ms = Math.round(performance.now() - startedAt);
    if (signal.aborted) return undefined;

    assertUnchanged(task);
    const fault = task.answer
      ? checkAnswer(task.answer, { answer, cited })
      : await checkFiles(input, { ...checking, folder: checkFolder });
    if (signal.aborted) return undefined;
    return {
      task: task.name,
      digest: task.digest,
      repeat,
      passed: fault === undefined,
      reason,
      detail: (reason === "error" ? detail : fault) ?? null,
      ...spend,
      duration_ms,
      log: relative(results.path, log),
    };
  } finally {
    for (const folder of [scratch, checkFolder]) discard(folder);
  }
}
