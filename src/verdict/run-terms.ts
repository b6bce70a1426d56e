// What a session lets a proof run, and how.
import { createHash } from "node:crypto";
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import type { ExtensionContext } from "../core/extension.ts";
import { decide } from "../permissions/decide.ts";
import type { Access } from "../shell/confinement.ts";
import { analyseCommand } from "../tools/bash.ts";
import { chooseAccess } from "../tools/run-command.ts";
import type { Workspace } from "../tools/workspace.ts";
import { attempt, statOf } from "../workspace/paths.ts";
import type { RunTerms } from "./evidence.ts";

type InSession = Pick<ExtensionContext, "log">;

/** For a run that Kerf chose. */
const OWN_SECONDS = 60;
/** The user's check gets this long on each other tree. It, or the model's, also gets this many times what it took. */
const CHECK_AGAIN = { seconds: 120, times: 5 };
const SLOW_FOR_MS = 7 * 86_400_000;

export const secondsAfter = (ms: number): number =>
  Math.ceil(Math.max(CHECK_AGAIN.seconds, (CHECK_AGAIN.times * ms) / 1000));

const slowMark = ({ kerfHome, scope }: Workspace, command: string): string =>
  join(kerfHome, "cache/slow-tests", createHash("sha256").update(`${scope.root}\0${command}`).digest("hex"));

/** These tests are not started again for a week. */
export function noteSlowSuite(workspace: Workspace, command: string): void {
  const mark = slowMark(workspace, command);
  attempt(() => {
    mkdirSync(dirname(mark), { recursive: true, mode: 0o700 });
    writeFileSync(mark, "");
  });
}

/** Whether the gate would let the model run this in the sandbox, with no question. */
async function isAllowed(
  workspace: Workspace,
  command: string,
  { log }: InSession,
  access?: "network",
): Promise<boolean> {
  const { mode, planning } = log.state;
  const effect = {
    kind: "command",
    command,
    ...(await analyseCommand(workspace, command)),
    sandboxed: true,
    access,
  } as const;
  return decide({ ...workspace.bounds, mode, planning }, { effects: [effect] }).decision === "allow";
}

const suiteGate = (workspace: Workspace, context: InSession) => async (command: string) =>
  Date.now() - (statOf(slowMark(workspace, command))?.mtimeMs ?? 0) > SLOW_FOR_MS &&
  (await workspace.shell.sandboxProblem()) === undefined &&
  isAllowed(workspace, command, context);

/** The user's check runs as the model's commands do, and has the network where a rule gives it that. */
export async function termsForCheck(
  workspace: Workspace,
  command: string,
  context: InSession,
): Promise<{ access: Access | undefined; runsAfter(ms: number): RunTerms }> {
  const usual = await chooseAccess(workspace, context.log.state);
  const access = usual && {
    ...usual,
    network: usual.network || (await isAllowed(workspace, command, context, "network")),
  };
  const runsAfter = (ms: number): RunTerms => ({
    access,
    seconds: secondsAfter(ms),
    suiteSeconds: OWN_SECONDS,
    allowsSuite: suiteGate(workspace, context),
  });
  return { access, runsAfter };
}

/** Kerf's own runs are always sandboxed. They get the reach and the time that the turn's tests had. */
export async function termsForOwnRuns(
  workspace: Workspace,
  { ms, ...had }: Pick<Access, "network" | "granted"> & { ms: number },
  context: InSession,
): Promise<RunTerms | string> {
  const network = had.network || workspace.bounds.allowNetwork || context.log.state.mode === "danger-full-access";
  const access = { ...had, write: true, network };
  if ((await workspace.shell.sandboxProblem(access)) !== undefined)
    return "Kerf starts no run of its own without a sandbox";
  const seconds = Math.max(OWN_SECONDS, (CHECK_AGAIN.times * ms) / 1000);
  return { access, seconds, suiteSeconds: OWN_SECONDS, allowsSuite: suiteGate(workspace, context) };
}
