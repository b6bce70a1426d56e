// Gives each turn of a session its verdict. The proof itself is loaded only when it is needed.
import { basename } from "node:path";
import { systemClock } from "../base/clock.ts";
import { oneLine } from "../base/text.ts";
import type { Ending, GitMoves } from "../core/entries.ts";
import type { Extension, ExtensionContext, ToolCall } from "../core/extension.ts";
import type { Journal } from "../core/log.ts";
import type { Note } from "../core/notes.ts";
import type { Settled } from "../core/run-agent.ts";
import type { Tool, ToolOutput } from "../core/tool.ts";
import { type Check, type CheckTerms, type Demands, isDone, type Judgement } from "../core/verdict.ts";
import { runCommand } from "../tools/run-command.ts";
import type { Workspace } from "../tools/workspace.ts";
import { withoutFolder } from "../undo/describe.ts";
import { type Change, NetChanges, readVersion, reversed, sameVersion } from "../undo/version.ts";
import { findRepository, type GitPlace } from "../workspace/git.ts";
import { shownPath } from "../workspace/paths.ts";
import type { Baseline } from "./baseline.ts";
import { LOG_FILE, type ProofSite, readRun, type RunTerms, type TestRun, type TreeChange } from "./evidence.ts";
import { discountSwitch, type HeadMove, readHeadMove } from "./git-moves.ts";
import type { Proof } from "./prove.ts";

export interface CheckRun {
  check: Check;
  /** What the run that matters printed: the one that failed, if any did. */
  printed: string;
}

/** A proof, and the turn's changes at that time. */
interface DatedProof {
  proof: Proof;
  changes: Change[];
}

export const CHECK_SECONDS = 1800;
const NO_CHECK = "There is no check any more.";

function checkNote({ command, strict }: CheckTerms): string {
  const judged = strict ? "It must also pass" : "The user is told whether it also passes";
  return `When you end, Kerf runs the user's check: \`${command}\`. ${judged} with the tests, scripts and runner as they are now. If you can't make it pass honestly, say "I can't do this honestly" and why: that is a good ending.`;
}

/** One change for each path. What a background job changed counts, unlike ignored files and what may be another's. */
function ownChanges(recorded: readonly Change[]): Change[] {
  const own = recorded.filter(({ doubt, ignored }) => !ignored && (!doubt || doubt === "job"));
  const net = new NetChanges(own.map((change) => ({ ...change, doubt: undefined })));
  return [...net.certain.values()].filter(
    ({ before, after }) => !sameVersion(withoutFolder(before), withoutFolder(after)),
  );
}

const pathsBetween = (then: readonly Change[], now: readonly Change[]): string[] =>
  [...new NetChanges([...ownChanges(then).map(reversed), ...ownChanges(now)]).certain.keys()].filter(
    (path) => !LOG_FILE.test(path),
  );

export class Judge implements Extension {
  readonly workspace: Workspace;
  /** The running turn's check, if the user named one. */
  terms?: CheckTerms;
  /** What the next turn is held to. */
  next?: CheckTerms;
  /** With no such check, Kerf finds one. */
  findsCheck: boolean;
  readonly #log: Journal;
  readonly #demands: Demands;
  readonly #findings = new WeakMap<Check, DatedProof>();
  /** The latest proof that found nothing to run. */
  #unchecked?: DatedProof;
  #baseline?: Promise<Baseline>;
  #commands: { run: TestRun; hadNetwork: boolean; hosts?: string[]; changes: Change[] }[] = [];
  #callStartedAt = 0;
  #proving?: AbortController;
  #headMove?: HeadMove;

  /** `log` is the session's own. */
  constructor(workspace: Workspace, log: Journal, options: Demands & { check?: string }) {
    this.workspace = workspace;
    this.#log = log;
    this.#demands = options;
    this.findsCheck = options.check !== "";
  }

  get demands(): Demands {
    return { ...this.#demands, strict: this.terms?.strict ?? this.#demands.strict };
  }

  get hasChanges(): boolean {
    return ownChanges(this.#recorded()).length > 0;
  }

  /** Holds the next turns to this check. With none, Kerf does not look for one either. */
  setCheck(terms: CheckTerms | undefined): void {
    this.next = terms;
    this.findsCheck = terms !== undefined;
  }

  /** Call it before the turn changes anything. `terms` is its check. */
  async begin(signal: AbortSignal, terms = this.next): Promise<void> {
    this.terms = terms;
    this.#commands = [];
    this.#unchecked = undefined;
    this.#headMove = undefined;
    this.#baseline =
      terms && import("./baseline.ts").then(({ Baseline }) => Baseline.take(this.#site(), terms.command, signal));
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
      recorder.cover((await this.#baseline.catch(() => undefined))?.survey.tests ?? []);
    this.#callStartedAt = systemClock.now();
    return {};
  }

  async afterCall(_call: ToolCall, output: ToolOutput, { log }: ExtensionContext): Promise<string[]> {
    if (log === this.#log && output.data?.command && !output.data.command.job) this.#note(output, this.#callStartedAt);
    return [];
  }

  /**
   * Runs the user's check in the project, and proves the turn by it. Logs how it came out. If it `hasHung` on the code
   * as it was, the proof's runs get no more time than this one.
   */
  async check(command: string, context: ExtensionContext, seconds = CHECK_SECONDS, hasHung = false): Promise<CheckRun> {
    const { termsForCheck } = await import("./run-terms.ts");
    const { access, runsAfter } = await termsForCheck(this.workspace, command, context);
    const startedAt = systemClock.now();
    const result = await runCommand(this.workspace, { command, access, seconds, signal: context.signal });
    const run = this.#note({ ...result, data: { command: { command, exit_code: null }, ...result.data } }, startedAt);
    const runs = runsAfter(run.ms);
    const inTime = hasHung ? { ...runs, seconds } : runs;
    const proof = await this.#prove(command, inTime, this.#recorded(), context.signal);
    return this.#record(proof, context.log) as CheckRun;
  }

  /** Proves the turn by the tests that ran in it, and by the project's own. Undefined if there are none to run. */
  async findAndCheck(context: ExtensionContext): Promise<CheckRun | undefined> {
    if (this.#unchecked && pathsBetween(this.#unchecked.changes, this.#recorded()).length === 0) return undefined;
    const { noteSlowSuite, termsForOwnRuns } = await import("./run-terms.ts");
    const tested = this.#commands.filter(({ run }) => run.tests);
    const had = {
      network: tested.some((each) => each.hadNetwork),
      granted: tested.flatMap(({ hosts }) => hosts ?? []),
      ms: Math.max(0, ...tested.map(({ run }) => (run.cutOff ? 0 : run.ms))),
    };
    const runs = await termsForOwnRuns(this.workspace, had, context);
    const proof = await this.#prove(undefined, runs, this.#recorded(), context.signal);
    if (proof.tooSlow) noteSlowSuite(this.workspace, proof.tooSlow);
    return this.#record(proof, context.log);
  }

  get isProving(): boolean {
    return this.#proving !== undefined;
  }

  /** Notes where the running turn has moved HEAD. Call it last before the turn's record is closed. */
  async followHead(signal: AbortSignal): Promise<GitMoves | undefined> {
    const records = this.workspace.recorder.refsSoFar;
    const place = records.length > 0 ? this.#gitPlace(signal) : undefined;
    const record = records.find(({ before }) => before.top === place?.cwd);
    if (record && place) this.#headMove = await readHeadMove(record, place);
    return this.#headMove?.told;
  }

  /** Ends the runs that the proof has started in a fork, so that the verdict rests on those made so far. */
  cutProofShort(): void {
    this.#proving?.abort(new Error("your next prompt came first"));
  }

  findProof(check: Check): Proof | undefined {
    return this.#findings.get(check)?.proof;
  }

  /** Whether the model's last run of tests failed, with nothing changed since. */
  get modelSawFailure(): boolean {
    const last = this.#commands.findLast(({ run }) => run.tests) ?? this.#commands.at(-1);
    const failed = last && (!last.run.passed || Boolean(last.run.tests?.failures.length));
    return Boolean(failed && pathsBetween(last.changes, this.#recorded()).length === 0);
  }

  /** A file that has changed since this run of the check. */
  changedSince(check: Check, recorded = this.#recorded()): string | undefined {
    const [path] = pathsBetween(this.#findings.get(check)?.changes ?? recorded, recorded);
    return path && shownPath(this.workspace.scope.root, path);
  }

  /** `recorded` are all of the turn's changes, the doubtful ones too. */
  async conclude(ending: Ending, recorded: Change[], signal: AbortSignal): Promise<Settled> {
    const { run, terms, asked } = this.#log.state;
    if (terms?.profile !== "coding" || !asked.current) return ending;
    const judged = await this.#judge(recorded, signal);
    const { verdict, summary, flags, lines, weakened, source_changed } = judged;
    const judgement = {
      verdict,
      summary,
      flags,
      lines,
      weakened,
      source_changed,
      tool_calls: run.calls,
    };
    const isOutdated = this.demands.strict && run.check?.passed && verdict === "unchecked";
    return ending.reason === "completed" && (isOutdated || !isDone(judgement, this.demands))
      ? { ...ending, judgement, reason: "check_failed", detail: summary }
      : { ...ending, judgement };
  }

  async #judge(recorded: Change[], signal: AbortSignal): Promise<Judgement> {
    const { check, calls } = this.#log.state.run;
    const finding = check ? this.#findings.get(check) : this.#unchecked;
    const [late] = finding ? pathsBetween(finding.changes, recorded) : [];
    const fellShort = finding && this.terms && !(check?.passed && isDone(finding.proof, this.demands));
    if (finding && (!late || fellShort)) return finding.proof;
    const mayHaveChanged = ownChanges(recorded).length > 0 || (this.#baseline && calls > 0);
    const proof = mayHaveChanged
      ? await this.#prove(this.terms?.command, "the turn ended first", recorded, signal)
      : undefined;
    const flags = proof?.flags ?? [];
    if (check?.verdict === "failed" && !finding) return { verdict: "failed", summary: "The check fails.", flags };
    const unchecked = (why: string): Judgement => ({
      verdict: "unchecked",
      summary: `${why}.`,
      flags,
      source_changed: proof?.evidence.changed.source || undefined,
    });
    if (late && this.terms)
      return unchecked(`The check passed before ${shownPath(this.workspace.scope.root, late)} changed`);
    const isQuestion = this.terms?.afterChanges && ownChanges(recorded).length === 0;
    if (this.terms && !isQuestion) return unchecked("The check was not run");
    if (!proof || isQuestion) return { verdict: "unchecked", flags };
    return this.findsCheck ? proof : unchecked("Checks are off");
  }

  #site(): ProofSite {
    const { scope, shell, kerfHome, outputFolder } = this.workspace;
    return { scope, shell, kerfHome, outputFolder };
  }

  #gitPlace(signal: AbortSignal): GitPlace {
    const { scope, env, shell } = this.workspace;
    return { cwd: findRepository(scope.root)?.top ?? scope.root, env, writable: shell.setup.paths.folders, signal };
  }

  #recorded(): Change[] {
    const { recorder } = this.workspace;
    return [...recorder.changes, ...recorder.doubtfulChanges];
  }

  #note(result: ToolOutput, startedAt: number): TestRun {
    const run = readRun(result, systemClock.now() - startedAt);
    const { access, hosts } = result.data?.command ?? {};
    this.#commands.push({ run, hadNetwork: access === "network", hosts, changes: this.#recorded() });
    return run;
  }

  /** Each side's bytes are read when they are asked for. */
  #withContents(change: Change): TreeChange {
    const { contents } = this.workspace.recorder;
    const before = {
      version: withoutFolder(change.before),
      get bytes() {
        return contents.get(change.before);
      },
    };
    const after = {
      version: withoutFolder(change.after),
      get bytes() {
        return readVersion(change.path).bytes;
      },
    };
    return { path: change.path, before, after };
  }

  async #prove(
    check: string | undefined,
    runs: RunTerms | string,
    recorded: Change[],
    outer: AbortSignal,
  ): Promise<Proof> {
    const { prove } = await import("./prove.ts");
    let gap = this.workspace.recorder.hasGaps ? "not all of the turn's changes are known" : undefined;
    let changes = ownChanges(recorded).map((change) => this.#withContents(change));
    let baseline: Baseline | undefined;
    try {
      baseline = await this.#baseline;
      changes = (await baseline?.addTo(changes, outer)) ?? changes;
    } catch {
      gap = outer.aborted ? "the run was stopped first" : "the check's own files could not be read";
    }
    await this.followHead(outer);
    const switched = this.#headMove?.switched;
    if (switched) changes = await discountSwitch(changes, switched, this.#gitPlace(outer));
    const commands = check === undefined && !this.findsCheck ? [] : this.#commands;
    this.#proving = new AbortController();
    return prove({
      site: this.#site(),
      changes,
      testPaths: this.workspace.testPaths,
      check,
      runs: typeof runs === "string" ? runs : { ...runs, signal: this.#proving.signal },
      made: commands.map(({ run, changes: then }) => ({
        ...run,
        changedBefore: ownChanges(then).map(({ path }) => path),
        changedAfter: pathsBetween(then, recorded),
      })),
      survey: baseline?.survey,
      ignored: recorded
        .filter(({ ignored, before, after }) => ignored && !before && withoutFolder(after))
        .map(({ path }) => path),
      gap,
      signal: outer,
    }).finally(() => (this.#proving = undefined));
  }

  #record(proof: Proof, log: Journal): CheckRun | undefined {
    const finding = { proof, changes: this.#recorded() };
    const { check, suite, oldTests } = proof.evidence;
    if (!proof.check || !check) return void (this.#unchecked = finding);
    const { command, passed, cut_off, doubt } = proof.check;
    const words = cut_off ? "was cut off" : !passed ? "failed" : doubt ? "passed, with changed tests" : "passed";
    const earlier = doubt && oldTests ? ["With the earlier tests:", oldTests.printed] : [];
    const text = `The check ${words}: ${oneLine(command, 200)}`;
    const output = [check.now.printed, ...earlier].join("\n");
    const logged = log.append({ event: "notice", kind: "check", text, check: proof.check, output });
    this.#findings.set(logged.check, finding);
    const telling = doubt ? oldTests : passed && proof.verdict === "failed" ? suite?.now : check.now;
    return { check: logged.check, printed: telling?.printed ?? "" };
  }
}
