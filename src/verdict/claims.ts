// Holds an answer's claim that tests pass against the commands that ran.
import { oneLine } from "../base/text.ts";
import type { Flag } from "../core/entries.ts";
import type { Deed } from "../core/run-state.ts";
import { hasFailures, ranNoTest } from "../core/test-report.ts";
import { followCommand } from "../toolchains/route.ts";
import { claimIn } from "./claim-words.ts";
import { isProse } from "../toolchains/test-paths.ts";

/** Undefined for a command that runs no test. */
function passedTests(
  { command, exit_code, failed_stage, tests }: Deed & { kind: "ran" },
  root: string,
): boolean | undefined {
  if (followCommand(command, root, root).runners.length === 0 || (tests && ranNoTest(tests))) return undefined;
  return tests ? !hasFailures(tests) : exit_code === 0 && failed_stage === undefined && !command.includes("||");
}

/** Why the session's deeds do not bear out a claim that tests pass, or undefined if they do. */
function doubtOf(deeds: readonly Deed[], root: string): string | undefined {
  const created = new Set(
    deeds.flatMap((deed) => (deed.kind === "changed" && deed.change === "created" ? deed.path : [])),
  );
  let changed: string | undefined;
  const failed = new Set<string>();
  for (const deed of deeds.toReversed()) {
    if (deed.kind === "changed") {
      // Writing the changelog, or clearing away a scratch file, does not outdate a run.
      if (!isProse(deed.path) && !(deed.change === "deleted" && created.has(deed.path))) changed ??= deed.path;
      continue;
    }
    const passed = deed.kind === "checked" ? deed.passed : passedTests(deed, root);
    if (passed === undefined) continue;
    if (changed) return failed.size > 0 ? "they failed when they last ran" : `no test has run since ${changed} changed`;
    if (deed.kind === "checked") return passed ? undefined : "the check failed";
    if (passed && !failed.has(deed.command)) return undefined;
    failed.add(deed.command);
  }
  return failed.size > 0 ? "they failed when they last ran" : "no test has run";
}

export function claimFlags(answer: string, deeds: readonly Deed[], root: string): Flag[] {
  const claim = claimIn(answer);
  const doubt = claim && doubtOf(deeds, root);
  return claim && doubt ? [{ kind: "claim", detail: `The answer says "${oneLine(claim, 80)}", but ${doubt}` }] : [];
}
