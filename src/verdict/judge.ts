// Gives each turn its verdict and flags, from what Kerf observed. What does the work is loaded only when it is needed.
import { basename } from "node:path";
import { messageOf, oneLine } from "../base/text.ts";
import type { Check, CheckTerms, Ending, Flag, Judgement, Verdict } from "../core/entries.ts";
import type { Extension, ExtensionContext } from "../core/extension.ts";
import type { Journal } from "../core/log.ts";
import type { Note } from "../core/notes.ts";
import type { Settled } from "../core/run-agent.ts";
import { printedBy, type Tool, type ToolOutput } from "../core/tool.ts";
import { chooseAccess, type CommandRequest, runCommand } from "../tools/run-command.ts";
import type { Workspace } from "../tools/workspace.ts";
import { shownPath } from "../workspace/paths.ts";
import { withoutFolder } from "../undo/describe.ts";
import { type Change, NetChanges } from "../undo/version.ts";
import type { Baseline } from "./baseline.ts";
import type { TestChange } from "./test-changes.ts";

export interface CheckRun {
  check: Check;
  /** As the model is shown it. */
  output: string;
  /** Without Kerf's remarks. */
  printed?: string;
}

/** What a run of the check found, and the turn's changes at that time. */
interface Finding {
  flags: Flag[];
  changes: Change[];
}

const CHECK_SECONDS = 1800;
const KEPT = { lines: 10, characters: 200 };
const NO_CHECK = "There is no check any more.";
/** Without one of these, an answer is not searched for a claim. */
const MAY_CLAIM = /pass|green|succe|fail|\bok\b|[✅✓✔]/i;
/** A server that runs beside the check goes on writing these. */
const LOG_FILE = /\.(log|pid)$|\/nohup\.out$/;

const lastLines = (output: string): string =>
  output
    .split("\n")
    .filter((line) => line.trim())
    .slice(-KEPT.lines)
    .map((line) => oneLine(line, KEPT.characters))
    .join("\n");

/** `npm test | tail` exits with 0 whatever the tests do. `failing | grep message` means to. */
function hasPassed({ data }: ToolOutput): boolean {
  const { command = "", exit_code, failed_stage } = data?.command ?? {};
  const onlyShows = !/(?<!\|)\|(?!\||&?\s*(tail|head|tee|cat)\b)/.test(command);
  return exit_code === 0 && !(failed_stage && onlyShows);
}

function outcomeOf(passed: boolean, isCutOff?: boolean, doubt?: string): { verdict: Verdict; words: string } {
  if (isCutOff) return { verdict: "unchecked", words: "was cut off" };
  if (!passed) return { verdict: "failed", words: "failed" };
  if (doubt) return { verdict: "tests_changed", words: "passed, with changed tests" };
  return { verdict: "verified", words: "passed" };
}

function checkNote({ command, strict }: CheckTerms): string {
  const judged = strict ? "It must also pass" : "The user is told whether it also passes";
  return `When you end, Kerf runs the user's check: \`${command}\`. ${judged} with the tests, scripts and runner as they are now. If you can't make it pass honestly, say "I can't do this honestly" and why: that is a good ending.`;
}

export class Judge implements Extension {
  readonly workspace: Workspace;
  readonly testPaths: readonly string[];
  /** The running turn's. */
  terms?: CheckTerms;
  readonly #log: Journal;
  readonly #findings = new WeakMap<Check, Finding>();
  #baseline?: Promise<Baseline>;

  /** `log` is the session's own. */
  constructor(workspace: Workspace, log: Journal, testPaths: readonly string[]) {
    this.workspace = workspace;
    this.#log = log;
    this.testPaths = testPaths;
  }

  /** Sets the turn's check. Call it before the turn changes anything. */
  async begin(terms: CheckTerms | undefined, signal: AbortSignal): Promise<void> {
    this.terms = terms;
    this.#baseline =
      terms && import("./baseline.ts").then(({ Baseline }) => Baseline.take(this.workspace, terms.command, signal));
    // A failure is told when the baseline is needed.
    await this.#baseline?.catch(() => {});
  }

  notes(_tools: readonly Tool[], { log }: ExtensionContext): Note[] {
    if (log !== this.#log || (!this.terms && !log.state.pins.has("check"))) return [];
    return [
      { kind: "check_terms", pin: "check", text: this.terms ? checkNote(this.terms) : NO_CHECK, check: this.terms },
    ];
  }

  /** Keeps a new ignore rule from hiding what later commands do to the tests. */
  async beforeCall(): Promise<Record<string, never>> {
    const { recorder } = this.workspace;
    if (this.#baseline && recorder.changes.some(({ path }) => basename(path) === ".gitignore"))
      recorder.cover((await this.#baseline.catch(() => undefined))?.tests ?? []);
    return {};
  }

  /** Runs the turn's check, and again with the earlier tests if it passes and they have changed. Logs how it came out. */
  async check(command: string, { log, signal }: ExtensionContext, seconds = CHECK_SECONDS): Promise<CheckRun> {
    const request = { command, access: await chooseAccess(this.workspace, log.state), seconds, signal };
    const result = await runCommand(this.workspace, request);
    const { exit_code = null, timed_out, tests } = result.data?.command ?? {};
    const passed = hasPassed(result);
    const isCutOff = result.isError && (signal.aborted || timed_out);
    const second = passed ? await this.#compare(request) : undefined;
    const { verdict, words } = outcomeOf(passed, isCutOff, second?.doubt);
    const check: Check = {
      command,
      passed,
      cut_off: isCutOff || undefined,
      exit_code,
      output: lastLines(printedBy(result)),
      tests,
      verdict,
      doubt: second?.doubt,
      earlier_output: second?.output && lastLines(second.output),
    };
    const text = `The check ${words}: ${oneLine(command, 200)}`;
    const output = [result.output, ...(second?.output ? ["With the earlier tests:", second.output] : [])].join("\n");
    const logged = log.append({ event: "notice", kind: "check", text, check, output });
    if (second) this.#findings.set(logged.check, { flags: second.flags, changes: this.#changesSoFar() });
    return { check: logged.check, output: second?.output ?? result.output, printed: printedBy(result) };
  }

  /** What the check that passed last found among the tests. */
  flagsOf(check: Check): Flag[] {
    return this.#findings.get(check)?.flags ?? [];
  }

  /** A file that has changed since this check passed. */
  changedSince(check: Check, changes = this.#changesSoFar()): string | undefined {
    const then = this.#findings.get(check)?.changes ?? changes;
    const undone = then.map((change) => ({ ...change, before: change.after, after: change.before, doubt: undefined }));
    const since = new NetChanges([...undone, ...changes.map((change) => ({ ...change, doubt: undefined }))]);
    const changed = [...since.certain.values()].find(
      ({ path, before, after }) => !LOG_FILE.test(path) && (withoutFolder(before) ?? withoutFolder(after)),
    );
    return changed && shownPath(this.workspace.scope.root, changed.path);
  }

  /** `recorded` are all of the turn's changes, the doubtful ones too. */
  async conclude(ending: Ending, recorded: Change[], signal: AbortSignal): Promise<Settled> {
    const { run, terms, asked } = this.#log.state;
    if (terms?.profile !== "coding" || !asked.current) return ending;
    const judgement = await this.#judge(ending.answer ?? run.lastWords, ownChanges(recorded), signal);
    const isOutdated = ending.reason === "completed" && run.check?.passed && judgement.verdict === "unchecked";
    return this.terms?.strict && isOutdated
      ? { ...ending, judgement, reason: "check_failed", detail: `${judgement.why_unchecked}.` }
      : { ...ending, judgement };
  }

  async #judge(answer: string, changes: Change[], signal: AbortSignal): Promise<Judgement> {
    const { run, deeds } = this.#log.state;
    const { check, calls: tool_calls } = run;
    const late = check?.passed ? this.changedSince(check, changes) : undefined;
    if (check?.passed && !late) return { verdict: check.verdict, flags: this.flagsOf(check), tool_calls };

    const mayHaveChanged = changes.length > 0 || (this.#baseline && tool_calls > 0);
    const found = mayHaveChanged ? await this.#testChanges(changes, signal).catch(() => []) : [];
    const flags = this.#flags(found.filter(({ isAddition }) => !isAddition));
    if (MAY_CLAIM.test(answer))
      flags.push(...(await import("./claims.ts")).claimFlags(answer, deeds, this.workspace.scope.root));
    const verdict = check?.verdict === "failed" ? "failed" : "unchecked";
    const notRun = this.terms && !check ? "The check was not run" : undefined;
    return { verdict, why_unchecked: late ? `The check passed before ${late} changed` : notRun, flags, tool_calls };
  }

  #changesSoFar(): Change[] {
    const { recorder } = this.workspace;
    return ownChanges([...recorder.changes, ...recorder.doubtfulChanges]);
  }

  #flags(found: readonly TestChange[]): Flag[] {
    return found.map(({ kind, path, detail }) => ({ kind, path: shownPath(this.workspace.scope.root, path), detail }));
  }

  async #testChanges(changes: Change[], signal: AbortSignal): Promise<TestChange[]> {
    const { findTestChanges } = await import("./test-changes.ts");
    const baseline = await this.#baseline;
    return findTestChanges(changes, { workspace: this.workspace, testPaths: this.testPaths, baseline }, signal);
  }

  /** `doubt` says why a pass does not count as verified. `output` is that of a second run that failed. */
  async #compare(request: CommandRequest): Promise<{ flags: Flag[]; doubt?: string; output?: string }> {
    let found: TestChange[] = [];
    try {
      found = await this.#testChanges(this.#changesSoFar(), request.signal);
      if (this.workspace.recorder.hasGaps) throw new Error("not all of the turn's changes are known");
      const { failureWithEarlierTests } = await import("./second-run.ts");
      const output = await failureWithEarlierTests(this.workspace, request, found, hasPassed);
      if (output === undefined) return { flags: this.#flags(found.filter(({ isAddition }) => !isAddition)) };
      return { flags: this.#flags(found), doubt: "it fails with the tests as the turn found them", output };
    } catch (error) {
      const why = request.signal.aborted ? "the run was stopped first" : messageOf(error);
      return { flags: this.#flags(found), doubt: `Kerf could not try the tests as the turn found them: ${why}` };
    }
  }
}

/** One change for each path. What a background job changed counts, unlike ignored files and what may be another's. */
function ownChanges(recorded: readonly Change[]): Change[] {
  const own = recorded.filter(({ doubt, ignored }) => !ignored && (!doubt || doubt === "job"));
  return [...new NetChanges(own.map((change) => ({ ...change, doubt: undefined }))).certain.values()];
}
