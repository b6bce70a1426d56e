// Holds an answer's claim that tests pass against the commands that ran.
import { basename } from "node:path";
import { oneLine } from "../base/text.ts";
import type { Flag } from "../core/entries.ts";
import type { Deed } from "../core/run-state.ts";
import { parseLine } from "../shell/parse.ts";
import { claimIn } from "./claim-words.ts";
import { isNamedAsJudge, isProse } from "./test-paths.ts";

const RUNNERS =
  /^(py\.?test|unittest|doctest|nose2|tox|nox|jest|vitest|mocha|ava|tap|uvu|jasmine|karma|rspec|phpunit|pest|ctest|bats|prove|gotestsum)$/;
const LAUNCHERS =
  /^(python[\d.]*|pypy3?|node|tsx|ts-node|deno|bunx?|ruby|perl|php|lua|(ba|z)?sh|np[mx]|pnpm|yarn|uvx?|poetry|pdm|pipenv|hatch|coverage|bundle|c8|nyc|make|just|task|rake|rails|go|cargo|mvnw?|gradlew?|dotnet|swift|mix|zig|flutter|dart|bazel|sbt|stack|cabal|composer|turbo|nx|playwright|docker(-compose)?|meson|ninja|xcodebuild|lein|dune|ng|Rscript|conda|(micro)?mamba|pixi|nix|mise|xvfb-run)$/;
const RUNS_NO_TEST =
  /^(--(version|help|collect-only|co|no-run|list|listTests|check)|-list|install|add|py_compile|vet)$/;
const FAILURES =
  /\b[1-9]\d* (failed|failing|failures?|errors?)\b|^(--- )?FAIL|^not ok|^(#|ℹ) fail [1-9]|^\w*Error\b|^Traceback/m;
const PASSES = /\b[1-9]\d* (passed|passing)\b|^(ok|OK|PASS)\b|^(#|ℹ) pass [1-9]/m;
const RAN_NONE = /\bRan 0 tests|\b0 pass(ed|ing)\b|\[no tests to run\]|^(#|ℹ) pass 0/m;
const RAN_SOME = /\bRan [1-9]|\b[1-9]\d* pass(ed|ing)\b|^ok\s[^[\n]*$|^(#|ℹ) pass [1-9]/m;

function runsTests([program = "", ...args]: string[]): boolean {
  if (args.some((word) => RUNS_NO_TEST.test(word))) return false;
  if (RUNNERS.test(program)) return true;
  // `test` alone is the shell's.
  if (!LAUNCHERS.test(program)) return program !== "test" && isNamedAsJudge(program) && !/lint/.test(program);
  return args.some(
    (word) =>
      RUNNERS.test(basename(word)) ||
      /^(--test|t|nextest|unit|e2e)$|(^|:)test(:|$)/.test(word) ||
      (!/^-|\s|lint/.test(word) && isNamedAsJudge(word) && !(program === "cargo" && word === "check")),
  );
}

/** Undefined for a command that runs no test. */
function passedTests(
  { command, exit_code, failed_stage, output }: Deed & { kind: "ran" },
  root: string,
): boolean | undefined {
  const parts = parseLine(command, root, root).commands;
  const last = parts.findLast(({ forms }) => forms.some(runsTests));
  if (!last) return undefined;
  if (exit_code === 0 && RAN_NONE.test(output) && !RAN_SOME.test(output)) return undefined;
  const after = command.slice(Math.max(0, command.lastIndexOf(last.forms.at(-1)?.at(-1) ?? ""))).trim();
  const isOwnStatus = last === parts.at(-1) || !/\|\||;|\n|(?<![&>])&(?![&>])/.test(after);
  if (exit_code === 0 && failed_stage === undefined && isOwnStatus) return true;
  if (last === parts.at(-1) || FAILURES.test(output)) return false;
  // Another command had the last word, so the output has to tell.
  return PASSES.test(output) || (exit_code === 0 && failed_stage === undefined && !after.includes("||"));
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
