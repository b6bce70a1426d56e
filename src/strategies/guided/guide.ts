// What each step of guided mode has to hand: the model, the files, and Kerf's own calls.
import { join } from "node:path";
import { asList, clip, jsonOrText } from "../../base/text.ts";
import type { Ending, QueryDraft } from "../../core/entries.ts";
import { textOf } from "../../core/messages.ts";
import type { Departure, DepartureWish, ModelTraits } from "../../core/model.ts";
import { INSTRUCTIONS_PIN, tell } from "../../core/notes.ts";
import type { Driver } from "../../core/run.ts";
import type { Workspace } from "../../tools/workspace.ts";
import type { Judge } from "../../verdict/judge.ts";
import type { RevisedFile } from "./fences.ts";
import type { FencedReply } from "./replies.ts";
import { Sources } from "./sources.ts";

const MOST_CHARACTERS = { prompt: 3000, instructions: 2000, earlier: 500 };
/** Room for the quotes or the few words that a model may put around its choice. */
const SPARE_TOKENS = 8;
const THOUGHT_TOKENS = 4000;
const DEPARTURE_TOKENS = 60;
const EARLIER_PIN = "guided";

/** `role` stands in for the turn's own. */
type QueryForm = Omit<QueryDraft, "event" | "system" | "text"> & { role?: string };

export interface GuideSetup extends Pick<ModelTraits, "departs"> {
  judge: Judge;
  /** What the user gave as a system prompt. */
  instructions: string[];
}

/** A limit, an interrupt or a failure leaves a question unanswered, and the run ends. */
class Unanswered extends Error {
  readonly ending: Ending;

  constructor(ending: Ending) {
    super(ending.reason);
    this.ending = ending;
  }
}

/** The ending of work that asks questions. What fails because the run is stopped is no fault. */
export const orUnanswered = <Result>(driver: Driver, work: Promise<Result>): Promise<Result | Ending> =>
  work.catch((error: unknown) => {
    if (error instanceof Unanswered) return error.ending;
    if (driver.signal.aborted) return driver.stopped();
    throw error;
  });

/** Not every server holds a model to the choices, so a reply counts if it starts with one, or is one in quotes. */
export function readChoice<Choice extends string>(reply: string, choices: readonly Choice[]): Choice | undefined {
  const text = reply.trim().replace(/^["'`*]+(?!`)/, "");
  const leads = (choice: string, said: string): boolean =>
    said.startsWith(choice) && !/^[./-]?[\p{L}\p{N}_]/u.test(said.slice(choice.length));
  const longestFirst = choices.toSorted((a, b) => b.length - a.length);
  return (
    choices.find((choice) => [choice, JSON.stringify(choice)].includes(reply.trim())) ??
    longestFirst.find((choice) => leads(choice, text)) ??
    longestFirst.find((choice) => leads(choice.toLowerCase(), text.toLowerCase()))
  );
}

export class Guide {
  readonly driver: Driver;
  readonly judge: Judge;
  readonly workspace: Workspace;
  readonly sources: Sources;
  /** What the user wrote. */
  readonly prompt: string;
  /** The model has been seen to think, so its replies are left to run. */
  #needsRoom = false;
  readonly #departs: boolean;
  readonly #role: string;
  /** The user's and the project's. */
  readonly #instructions: string;
  readonly #replies = new Map<string, FencedReply>();
  readonly #read = new Set<string>();
  readonly #closed = new Set<string>();

  /** `role` and the user's and the project's instructions start each query. */
  static async open(driver: Driver, role: string, setup: GuideSetup): Promise<Guide> {
    return new Guide(driver, role, setup, await Sources.list(setup.judge.workspace, driver.signal));
  }

  private constructor(
    driver: Driver,
    role: string,
    { judge, instructions, departs = false }: GuideSetup,
    sources: Sources,
  ) {
    const pinned = [...driver.log.state.pins].flatMap(([pin, note]) => (pin.startsWith(INSTRUCTIONS_PIN) ? note : []));
    this.#instructions = clip([...instructions, ...pinned].join("\n\n"), MOST_CHARACTERS.instructions);
    this.#role = role;
    this.#departs = departs;
    this.driver = driver;
    this.judge = judge;
    this.workspace = judge.workspace;
    this.sources = sources;
    this.prompt = driver.log.state.asked.texts.join("\n\n");
  }

  get request(): string {
    return clip(this.prompt.trim(), MOST_CHARACTERS.prompt);
  }

  /** The prompt, after what came of the one before. Questions start with it, so that the engine reads it only once. */
  get task(): string {
    const earlier = this.driver.log.state.pins.get(EARLIER_PIN);
    return paragraphs(earlier, `Request: ${this.request}`);
  }

  /** Whether a query would hold all that the prompt may refer to. */
  get standsAlone(): boolean {
    return this.prompt.length <= MOST_CHARACTERS.prompt && this.driver.log.state.conversation.messages.length === 0;
  }

  get #mayThink(): boolean {
    return this.#needsRoom || (this.driver.log.state.terms?.effort ?? "none") !== "none";
  }

  /** A given reply can't follow a thought. */
  get canDepart(): boolean {
    return this.#departs && !this.#mayThink;
  }

  hasAsked(text: string): boolean {
    return this.#replies.has(text);
  }

  /** No question is put twice: the first reply stands. Call it only under `orUnanswered`. */
  async ask(text: string, outputTokens: number, form: QueryForm = {}): Promise<FencedReply> {
    const known = this.#replies.get(text);
    if (known) return known;
    const mayThink = this.#mayThink;
    const { role = this.#role, examples, ...limits } = form;
    const query = { system: paragraphs(role, this.#instructions), examples, text, ...(!mayThink && limits) };
    const entry = await this.driver.query(query, Math.ceil(outputTokens) + (mayThink ? THOUGHT_TOKENS : 0));
    if ("reason" in entry) throw new Unanswered(entry);
    const thinks = entry.blocks.some(({ type }) => type === "thinking");
    this.#needsRoom ||= thinks;
    const reply = { text: textOf(entry.blocks), isCutOff: entry.stop_reason === "max_tokens" };
    // A model that thinks unasked has spent all its room on that.
    if (thinks && !mayThink && reply.isCutOff) return this.ask(text, outputTokens, form);
    this.#replies.set(text, reply);
    return reply;
  }

  /** Call it only if it `canDepart`, and under `orUnanswered`. */
  async depart(text: string, departures: DepartureWish): Promise<Departure[]> {
    const query = { system: paragraphs(this.#role, this.#instructions), text, departures };
    const entry = await this.driver.query(query, departures.count * DEPARTURE_TOKENS);
    if ("reason" in entry) throw new Unanswered(entry);
    return asList(jsonOrText(textOf(entry.blocks))) as Departure[];
  }

  /** A closed question about the task. It is not put if it has one answer only. Undefined if the reply is none of them. */
  async choose<Choice extends string>(question: string, offered: readonly Choice[]): Promise<Choice | undefined> {
    const choices = [...new Set(offered)];
    if (choices.length < 2) return choices[0];
    const tokens = SPARE_TOKENS + Math.max(...choices.map(({ length }) => length));
    return readChoice(
      (await this.ask(paragraphs(this.task, question), tokens, { choices, likeliest: true })).text,
      choices,
    );
  }

  /** The same, with the choices listed. */
  pick<Choice extends string>(question: string, offered: readonly Choice[]): Promise<Choice | undefined> {
    return this.choose(`${question} Answer with one of these:\n${[...new Set(offered)].join("\n")}`, offered);
  }

  /** The same, with each choice explained. */
  classify<Choice extends string>(question: string, meanings: Record<Choice, string>): Promise<Choice | undefined> {
    const rows = Object.entries<string>(meanings).map(([choice, meaning]) => `${choice}: ${meaning}`);
    return this.choose(`${question}\n${rows.join("\n")}\nAnswer with one word.`, Object.keys(meanings) as Choice[]);
  }

  /** A model starts its reply with a capital. Held to small letters, SmolLM3 says no where it means yes. */
  async agrees(question: string): Promise<boolean> {
    return (await this.choose(`${question} Answer yes or no.`, ["Yes", "No"])) === "Yes";
  }

  /** Tells the user what Kerf has found or decided. */
  note(text: string): void {
    this.driver.log.append({ event: "notice", kind: "guided", text });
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
  async apply({ source: { path, lines: before }, lines }: RevisedFile): Promise<string | undefined> {
    const { output, isError } = await (before.join("")
      ? this.driver.call("edit_file", { path, ...makeEdit(before, lines) })
      : this.driver.call("write_file", { path, content: lines.join("\n") }));
    this.sources.forget();
    return isError ? output : undefined;
  }

  /** Ends work that the conversation has not seen. If a hook or the check hands it back, the loop goes on. */
  async conclude(ending: Ending): Promise<Ending> {
    const short = (text = ""): string => clip(text.trim(), MOST_CHARACTERS.earlier);
    const text = `An earlier request: ${short(this.prompt)}\nWhat came of it: ${short(ending.answer)}`;
    tell(this.driver.log, { kind: "guided", pin: EARLIER_PIN, text });
    return (await this.driver.conclude(ending)) ?? this.driver.loop();
  }

  /** Hands the task to the tool loop, with what Kerf has found so far. */
  handOver(...found: (string | undefined)[]): Promise<Ending> {
    const text = paragraphs(...found);
    if (text) tell(this.driver.log, { kind: "guided", text });
    return this.driver.loop();
  }
}

export const paragraphs = (...parts: (string | false | undefined)[]): string => parts.filter(Boolean).join("\n\n");

/** How many lines two texts share at their start, and how many more at their end. */
export function measureOverlap(before: readonly string[], after: readonly string[]): { head: number; tail: number } {
  const most = Math.min(before.length, after.length);
  let head = 0;
  let tail = 0;
  while (head < most && before[head] === after[head]) head++;
  while (tail < most - head && before.at(-1 - tail) === after.at(-1 - tail)) tail++;
  return { head, tail };
}

/** The lines that differ, with as many around them as make the old ones unique. */
function makeEdit(before: readonly string[], after: readonly string[]): { old_string: string; new_string: string } {
  const { head, tail } = measureOverlap(before, after);
  const whole = before.join("\n");
  for (let margin = 1; ; margin *= 2) {
    const part = (lines: readonly string[]): string =>
      lines.slice(Math.max(0, head - margin), lines.length - tail + margin).join("\n");
    const old_string = part(before);
    const isUnique = old_string.trim() && whole.indexOf(old_string) === whole.lastIndexOf(old_string);
    if (isUnique || old_string === whole) return { old_string, new_string: part(after) };
  }
}
