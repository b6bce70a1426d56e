import { join } from "node:path";
import type { Mode } from "../core/entries.ts";
import { checksum } from "../base/text.ts";
import type { ToolOutput } from "../core/tool.ts";
import type { Fork } from "../fork/fork.ts";
import { type Command, latch } from "../shell/command.ts";
import type { Access } from "../shell/confinement.ts";
import type { Sponsor } from "../shell/network/visit.ts";
import { watchStages } from "../shell/stages.ts";
import { describeChanges, withoutDiffs } from "../undo/describe.ts";
import { gitTraceIn, gitTracePrelude } from "../undo/git-trace.ts";
import { outputRoom, readable, readTestReport, takeParts, thinOutput } from "./command-output.ts";
import { Connections } from "./connections.ts";
import { groupPaths } from "./lean-paths.ts";
import { MaskedCapture } from "./masked-capture.ts";
import { findHint, NO_WRITE } from "./sandbox-hints.ts";
import type { Workspace } from "./workspace.ts";

export interface CommandRequest {
  command: string;
  /** Undefined runs it as the user. */
  access: Access | undefined;
  seconds: number;
  background?: boolean;
  /** It seems to change no file. */
  onlyReads?: boolean;
  /** The user may stop waiting for it, which makes it a job. */
  movable?: boolean;
  /** Shell code of Kerf's own that runs first. */
  prelude?: string;
  /** Without one, only the rules decide where it may connect. */
  sponsor?: Sponsor;
  signal: AbortSignal;
  progress?(text: string): void;
}

/** Where a command runs. */
export interface CommandSite extends Pick<Workspace, "shell" | "scope" | "outputFolder"> {
  /** The fork that `shell` belongs to. */
  fork?: Fork;
}

const SEARCHES = /(^|&& )(git grep|grep|rg|find) /;
const PROGRESS_MS = 100;
/** Long enough to report a job that fails at once. */
const JOB_START_MS = 150;
const MOST_CHANGES_LOGGED = 200;

/** The sandbox that a mode calls for. Undefined where commands run as the user: by the mode, or for want of a sandbox. */
export async function chooseAccess(
  workspace: Workspace,
  state: { mode: Mode; planning: boolean },
): Promise<Access | undefined> {
  const write = !state.planning && state.mode !== "read-only";
  if (write && state.mode === "danger-full-access") return undefined;
  const access = { write, network: write && workspace.bounds.allowNetwork };
  return (await workspace.shell.sandboxProblem(access)) === undefined ? access : undefined;
}

export const exitLine = ({ exitCode }: Command): string =>
  exitCode === null ? "Its shell was lost, so there is no exit code." : `Exit code ${exitCode}.`;

/** Runs a command and words its result. Nothing is snapshotted. */
export async function execute(
  { shell, scope, outputFolder, fork }: CommandSite,
  request: CommandRequest,
): Promise<ToolOutput> {
  const { command: text, access, seconds, background, signal } = request;
  const { characters } = scope.caps;
  const name = background ? `job-${shell.jobs.size + 1}-${checksum(text)}` : checksum(text);
  const watch = background ? undefined : watchStages(text, shell.tempFolder, shell.tempFolderIn(access));
  const capture = new MaskedCapture(scope, text, join(outputFolder, `${name}.txt`), outputRoom(characters));
  const connections = new Connections(shell, request);
  const command = await connections.open((prelude) =>
    shell.start(text, access, capture, prelude + (request.prelude ?? "") + (watch?.prelude ?? "")),
  );
  const live = setInterval(
    () => command.output.hasUnread && request.progress?.(readable(command.output.peek(), 4000)),
    PROGRESS_MS,
  );
  const moved = latch();
  if (request.movable && !background) shell.foreground.add(moved.open);
  const waitMs = background ? JOB_START_MS : seconds * 1000;
  const exited =
    (await connections.within(waitMs, Promise.race([command.exited, moved.opened]), signal)) && !moved.isOpen;
  shell.foreground.delete(moved.open);
  clearInterval(live);
  const stopped = !exited && (!(background || moved.isOpen) || signal.aborted);
  if (stopped) await command.stop();
  else if (exited) await command.drain();
  await connections.stopAsking();
  await capture.catchUp(!command.running);

  const job = !stopped && (background || moved.isOpen || command.running) ? shell.adopt(command) : undefined;
  const exit_code = exited ? (command.exitCode ?? null) : null;
  const timed_out = stopped && !signal.aborted;
  const reach = access ? (access.network ? "network" : undefined) : "unsandboxed";
  const record = {
    command: text,
    exit_code,
    access: reach,
    hosts: connections.reached,
    timed_out: timed_out || undefined,
    job,
  } as const;
  const begun = moved.isOpen ? `The user moved this command to the background, as job ${job}.` : `Started job ${job}.`;
  if (job && !exited)
    return {
      output: `${begun} Read its output with the job tool.`,
      data: { command: { ...record, printed_lines: 0 } },
    };
  const tests = readTestReport(command.output, scope.root, fork);
  const { text: own, rest } = background
    ? { text: readable(command.output.peek(), outputRoom(characters)) }
    : takeParts(command.output, characters);
  // At a syntax error, bash quotes the whole first line.
  const output = (rest ? `${own}\n${rest}` : own).replace(`\`${command.prelude}`, "`");
  const { stages, failed_stage } = watch?.read(output) ?? {};
  const data = { command: { ...record, stages, failed_stage, printed_lines: own ? own.split("\n").length : 0, tests } };
  const code = (failed_stage && stages?.[failed_stage - 1]) || exit_code;
  const status = [
    exited && exitLine(command),
    failed_stage && `Stage ${failed_stage} of a pipeline failed: its stages exited with ${stages?.join(", ")}.`,
    timed_out && `It timed out after ${seconds} s and was stopped. Give a longer timeout, or use run_in_background.`,
    stopped && !timed_out && "It was stopped before it finished.",
    job &&
      (command.running
        ? `What it started is still running, as job ${job}.`
        : `It was job ${job}, and has already ended.`),
    await connections.explain(output, code, findHint(text, output, code, access, shell.setup.env)),
  ];
  const lean = (whole: ToolOutput): ToolOutput =>
    !tests && exit_code === 0 && SEARCHES.test(text)
      ? groupPaths(whole)
      : thinOutput(whole, capture, outputFolder, characters);
  const remarks = status.filter(Boolean);
  const printed = exit_code === 0 && remarks.length === 1 ? output : undefined;
  return { output: `${output}${output && "\n"}[${remarks.join(" ")}]`, printed, isError: !exited, data, lean };
}

/**
 * A line of reads needs no snapshot where it can't write. It may try to all the same, through a filter of git's or a
 * program of the same name. Then this resolves to nothing, and no harm is done by running it again.
 */
async function tryReadOnly(workspace: Workspace, request: CommandRequest): Promise<ToolOutput | undefined> {
  if (!request.onlyReads || !request.access || request.background) return undefined;
  const access = { ...request.access, write: false };
  const result = await execute(workspace, { ...request, access });
  const { exit_code = null, job } = result.data?.command ?? {};
  if (result.isError || job) return result;
  const wasHeld = NO_WRITE.test(result.output) || findHint(request.command, result.output, exit_code, access, {});
  return wasHeld ? undefined : result;
}

/** Runs a command, with undo's snapshots around it if it can write. The sandbox keeps what undo has no copy of. */
export async function runCommand(workspace: Workspace, request: CommandRequest): Promise<ToolOutput> {
  const { recorder, shell, scope } = workspace;
  if (request.access?.write === false) return execute(workspace, request);
  const read = await tryReadOnly(workspace, request);
  if (read) return read;
  const prelude = gitTracePrelude(shell.tempFolderIn(request.access)) + (request.prelude ?? "");
  const { value, changes } = await recorder.aroundCommand(
    request.signal,
    () => shell.hasRunningJobs,
    async (kept): Promise<ToolOutput> =>
      request.signal.aborted
        ? { output: "Not run: the run was stopped first.", isError: true }
        : execute(workspace, { ...request, prelude, access: request.access && { ...request.access, kept } }),
    request.command,
    gitTraceIn(shell.tempFolder),
  );
  if (changes.length === 0) return value;
  const described = await describeChanges(
    changes.slice(0, MOST_CHANGES_LOGGED),
    scope.root,
    recorder.contents,
    request.signal,
  );
  return { ...value, data: { ...value.data, changes: withoutDiffs(described) } };
}
