// The command that shows the failure: the turn's own check, or else one from the prompt or the manifests.
import { systemClock } from "../../base/clock.ts";
import type { Check } from "../../core/verdict.ts";
import type { Driver } from "../../core/run.ts";
import type { CheckRun, Judge } from "../../verdict/judge.ts";
import { printedBy } from "../../core/tool.ts";
import { readDeclared } from "../../toolchains/index.ts";
import type { Guide } from "./guide.ts";
import { failingCommand, mayBeAboutCheck } from "./intent.ts";

export interface FailingCheck {
  command: string;
  first: CheckRun;
  run(): Promise<CheckRun>;
}

/** The bug may be an endless loop, and so may a wrong fix. Neither gets more than a share of the time that is left. */
const FIRST_RUN = { seconds: 600, share: 1 / 4 };
const LATER_RUN = { seconds: 120, share: 1 / 8, timesTheFirst: 5 };
const NO_SUCH_COMMAND = 127;

const secondsFor = ({ seconds, share }: typeof FIRST_RUN, { budget }: Driver): number =>
  Math.ceil(Math.max(1, Math.min(seconds, ((budget.workUntil - systemClock.now()) / 1000) * share)));

/** A command that Kerf found passes the gate like any other. If it can run, it is the turn's check from then on. */
async function adopt(command: string, judge: Judge, driver: Driver): Promise<CheckRun | undefined> {
  await judge.begin(driver.signal, { command });
  const { output, data } = await driver.call("bash", { command, timeout: secondsFor(FIRST_RUN, driver) });
  if (!data?.command || data.command.exit_code === NO_SUCH_COMMAND) {
    await judge.begin(driver.signal);
    return undefined;
  }
  const { exit_code, timed_out, tests } = data.command;
  const check: Check = { command, passed: exit_code === 0, exit_code, cut_off: timed_out, tests };
  if (exit_code) {
    const text = `The check failed: ${command}`;
    driver.log.append({ event: "notice", kind: "check", text, check: { ...check, verdict: "failed" } });
  }
  return { check, printed: printedBy({ output, data }) };
}

function firstRun({ driver, prompt, workspace }: Guide, judge: Judge): Promise<CheckRun | undefined> | undefined {
  const { terms } = judge;
  if (terms)
    return mayBeAboutCheck(prompt, terms)
      ? judge.check(terms.command, driver, secondsFor(FIRST_RUN, driver))
      : undefined;
  const found = failingCommand(prompt, readDeclared(workspace.scope.root));
  return found ? adopt(found, judge, driver) : undefined;
}

/** Runs the command once. Undefined if there is none, or it passes. */
export async function failingCheck(guide: Guide, judge: Judge): Promise<FailingCheck | undefined> {
  const { driver } = guide;
  const startedAt = systemClock.now();
  const first = await firstRun(guide, judge);
  if (!first || first.check.passed) return undefined;
  const { command, cut_off } = first.check;
  const took = (systemClock.now() - startedAt) / 1000;
  const usual = Math.ceil(took * (cut_off ? 1 : LATER_RUN.timesTheFirst));
  return {
    command,
    first,
    run: () => judge.check(command, driver, Math.max(usual, secondsFor(LATER_RUN, driver))),
  };
}
