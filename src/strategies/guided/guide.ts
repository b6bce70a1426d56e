// What each of guided mode's ways of working has to hand: the model, the files, and Kerf's own calls.
import { join } from "node:path";
import { clip } from "../../base/text.ts";
import type { Ending } from "../../core/entries.ts";
import { textOf } from "../../core/messages.ts";
import { tell } from "../../core/notes.ts";
import type { Driver } from "../../core/run.ts";
import type { Workspace } from "../../tools/workspace.ts";
import type { Judge } from "../../verdict/judge.ts";
import { describeFailure } from "./failure.ts";
import { readReply, type FencedReply, type RevisedFile, readRevisions } from "./fences.ts";
import { Sources } from "./sources.ts";
import { codeOf, type Unit } from "./units.ts";

interface Proposal {
  /** What the model says before its code. */
  said: string;
  hasCode: boolean;
  revisions: RevisedFile[];
}

const MOST_CHARACTERS = { prompt: 3000, instructions: 2000, earlier: 500, changes: 1500 };
/** Where a fence closes. What a small model writes after that takes as long again, and is of no use. */
const CLOSING_FENCE = "\n```\n";
const SPARE_TOKENS = 400;
const YES_OR_NO_TOKENS = 5;
const THOUGHT_TOKENS = 4000;
const EARLIER_PIN = "guided";

export class Guide {
  readonly driver: Driver;
  readonly judge: Judge;
  readonly workspace: Workspace;
  readonly sources: Sources;
  /** What the user wrote. */
  readonly prompt: string;
  /** The model has been seen to think, so its replies are left to run. */
  #needsRoom = false;
  readonly #instructions: string[];
  readonly #read = new Set<string>();
  readonly #closed = new Set<string>();
  readonly #diffs: string[] = [];

  static async open(driver: Driver, judge: Judge, instructions: string[]): Promise<Guide> {
    const sources = await Sources.list(judge.workspace.scope, judge.testPaths, driver.signal);
    return new Guide(driver, judge, instructions, sources);
  }

  private constructor(driver: Driver, judge: Judge, instructions: string[], sources: Sources) {
    this.#instructions = instructions;
    this.driver = driver;
    this.judge = judge;
    this.workspace = judge.workspace;
    this.sources = sources;
    this.prompt = driver.log.state.asked.texts.join("\n\n");
  }

  /** The prompt as a query shows it, after what came of the one before. */
  get task(): string {
    const earlier = this.driver.log.state.pins.get(EARLIER_PIN);
    return [earlier, clip(this.prompt.trim(), MOST_CHARACTERS.prompt)].filter(Boolean).join("\n\n");
  }

  /** Whether a query would hold all that the prompt may refer to. */
  get standsAlone(): boolean {
    return this.prompt.length <= MOST_CHARACTERS.prompt && this.driver.log.state.conversation.messages.length === 0;
  }

  /** The user's and the project's instructions go with each query. */
  async ask(role: string, text: string, outputTokens: number, stop?: string[]): Promise<FencedReply | Ending> {
    const { pins, terms } = this.driver.log.state;
    const pinned = [...pins].flatMap(([pin, note]) => (pin.startsWith("instructions ") ? note : []));
    const instructions = [...this.#instructions, ...pinned];
    const system = [role, clip(instructions.join("\n\n"), MOST_CHARACTERS.instructions)].filter(Boolean).join("\n\n");
    const mayThink = this.#needsRoom || (terms?.effort ?? "none") !== "none";
    const query = { system, text, stop: mayThink ? undefined : stop };
    const reply = await this.driver.query(query, Math.ceil(outputTokens) + (mayThink ? THOUGHT_TOKENS : 0));
    if ("reason" in reply) return reply;
    this.#needsRoom ||= reply.blocks.some(({ type }) => type === "thinking");
    return { text: textOf(reply.blocks), isCutOff: reply.stop_reason === "max_tokens" };
  }

  /** Asks for new code in place of `shown`. Definitions that it adds are taken if they are used, or `wanted`. */
  async askForCode(role: string, text: string, shown: Unit[], wanted: string[]): Promise<Proposal | Ending> {
    const code = shown.map(codeOf).join("\n");
    const askOnce = async (query: string, mayStop: boolean): Promise<Proposal | Ending> => {
      const stop = mayStop && !code.includes("```") ? [CLOSING_FENCE] : undefined;
      const reply = await this.ask(role, query, SPARE_TOKENS + code.length / 2, stop);
      if ("reason" in reply) return reply;
      const { said, fences } = readReply(reply);
      return { said, hasCode: fences.length > 0, revisions: await readRevisions(fences, shown, this.sources, wanted) };
    };
    const first = await askOnce(text, true);
    if ("reason" in first || first.revisions.length > 0 || (first.hasCode && !first.said)) return first;
    // It often ends after its sentence, or after quoting the fault. A fence with no language ends a reply too.
    const said = clip(first.said, MOST_CHARACTERS.earlier);
    return askOnce(
      [text, said, "Now give only the new code, in a code fence."].filter(Boolean).join("\n\n"),
      first.hasCode,
    );
  }

  /** Whether the gate lets the model see a file. It is read once, and a refusal holds for the turn. */
  async mayShow(path: string): Promise<boolean> {
    const isRead = this.#read.has(path) && this.driver.log.state.files.has(join(this.workspace.scope.root, path));
    return !this.#closed.has(path) && (isRead || (await this.read(path)) !== undefined);
  }

  /** Reads through the gate. Gives the numbered lines, or nothing if that is refused. */
  async read(path: string, start = 1, end?: number): Promise<string | undefined> {
    const window = end === undefined ? {} : { offset: start, limit: end - start + 1 };
    const { output, isError } = await this.driver.call("read_file", { path, ...window });
    (isError ? this.#closed : this.#read).add(path);
    return isError ? undefined : output;
  }

  /** Makes the smallest edit that gives the new text. Resolves to the error, if there is one. */
  apply({ source, lines }: RevisedFile): Promise<string | undefined> {
    return this.#change("edit_file", { path: source.path, ...makeEdit(source.lines, lines) });
  }

  /** Resolves to the error, if there is one. */
  create(path: string, content: string): Promise<string | undefined> {
    return this.#change("write_file", { path, content });
  }

  async #change(tool: string, input: Record<string, string>): Promise<string | undefined> {
    const { output, isError, data } = await this.driver.call(tool, input);
    this.#diffs.push(data?.diff ?? "");
    return isError ? output : undefined;
  }

  /** Undoes the turn's only edit. Resolves to the error, if there is one. */
  async takeBack({ source, lines }: RevisedFile): Promise<string | undefined> {
    const refusal = await this.apply({ source: { ...source, lines }, lines: source.lines, names: [] });
    if (!refusal) this.#diffs.length = 0;
    return refusal;
  }

  /** Asks the model whether the edits were all that the task needs, and runs the check. Empty if both agree. */
  async objections(): Promise<string[] | Ending> {
    const changes = `These changes have been made:\n${clip(this.#diffs.join("\n"), MOST_CHARACTERS.changes)}`;
    const text = `${this.task}\n\n${changes}\n\nDo they do what was asked? Answer yes or no.`;
    const reply = await this.ask("You review changes to code.", text, YES_OR_NO_TOKENS);
    if ("reason" in reply) return reply;
    if (!/^\W*yes/i.test(reply.text)) return [changes, "Do what is left of the task."];
    const { judge, driver } = this;
    const latest = driver.log.state.run.check;
    const isChecked = latest?.passed && !judge.changedSince(latest);
    const run = judge.terms && !isChecked ? await judge.check(judge.terms.command, driver) : undefined;
    if (!run || run.check.verdict === "verified" || run.check.verdict === "unproven") return [];
    const failure = describeFailure(run, this.workspace.scope.root).excerpt;
    return [changes, `You are not done: \`${run.check.command}\` fails.\n${failure}`];
  }

  /** Ends the work if nothing speaks against it. Otherwise the loop goes on from the edits. */
  async finish(ending: Ending, known?: string[] | Ending): Promise<Ending> {
    const objections = known ?? (await this.objections());
    if ("reason" in objections) return { ...objections, answer: ending.answer };
    return objections.length > 0 ? this.handOver(...objections) : this.conclude(ending);
  }

  /** Ends work that the conversation has not seen. If a hook hands it back, the loop goes on. */
  async conclude(ending: Ending): Promise<Ending> {
    const short = (text = ""): string => clip(text.trim(), MOST_CHARACTERS.earlier);
    const text = `An earlier request: ${short(this.prompt)}\nWhat came of it: ${short(ending.answer)}`;
    tell(this.driver.log, { kind: "guided", pin: EARLIER_PIN, text });
    return (await this.driver.conclude(ending)) ?? this.driver.loop();
  }

  /** Hands the task to the tool loop, with what Kerf has found so far. */
  handOver(...found: (string | undefined)[]): Promise<Ending> {
    const text = found.filter(Boolean).join("\n\n");
    if (text) tell(this.driver.log, { kind: "guided", text });
    return this.driver.loop();
  }
}

/** The lines that differ, with as many around them as make the old ones unique. */
function makeEdit(before: readonly string[], after: readonly string[]): { old_string: string; new_string: string } {
  const most = Math.min(before.length, after.length);
  let head = 0;
  let tail = 0;
  while (head < most && before[head] === after[head]) head++;
  while (tail < most - head && before.at(-1 - tail) === after.at(-1 - tail)) tail++;
  const whole = before.join("\n");
  for (let margin = 1; ; margin *= 2) {
    const part = (lines: readonly string[]): string =>
      lines.slice(Math.max(0, head - margin), lines.length - tail + margin).join("\n");
    const old_string = part(before);
    const isUnique = old_string.trim() && whole.indexOf(old_string) === whole.lastIndexOf(old_string);
    if (isUnique || old_string === whole) return { old_string, new_string: part(after) };
  }
}
