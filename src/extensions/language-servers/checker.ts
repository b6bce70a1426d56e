// Asks one language server what is wrong before a change and after it. The difference is what the change brought in.
import { dirname, join } from "node:path";
import { groupBy } from "../../base/lists.ts";
import { messageOf } from "../../base/text.ts";
import type { FileChange } from "../../core/entries.ts";
import type { EditedFile } from "../../core/tool.ts";
import type { Workspace } from "../../tools/workspace.ts";
import { readSource } from "../../workspace/files.ts";
import { within } from "../../shell/command.ts";
import { MOST_PARSED_BYTES } from "../../syntax/symbols/languages.ts";
import type { Problem } from "../../syntax/findings.ts";
import { type LanguageServer, languageOf } from "./config.ts";
import { ServerConnection, type ProblemsByFile } from "./connection.ts";

/** The files that the model saw last stay open, so that an edit that breaks one of them is noticed. */
const MOST_OPEN = 10;
/** A server that takes longer over one piece of work is ended. */
const MOST_WORK_MS = 60_000;

export interface FileProblem extends Problem {
  path: string;
}

interface Sides {
  old: Problem[];
  fresh: Problem[];
}

/** An error is known by its words, since lines move. Of several alike, those on lines that the old text had are the old ones. */
function newProblems(old: Problem[], fresh: Problem[], file?: EditedFile): Problem[] {
  const lines = { before: file?.before?.split("\n"), after: file?.after?.split("\n") };
  const wording = ({ message }: Problem): string => message.replace(/\b(line |:)\d+(:\d+)?/g, "");
  const placed = (problem: Problem, side: "before" | "after"): string =>
    `${wording(problem)}\n${lines[side]?.[problem.line - 1]?.trim() ?? problem.line}`;
  /** Takes from each side the problems that have a partner of the same key on the other. */
  function unpaired(sides: Sides, keyOf: typeof placed): Sides {
    const waiting = new Map(groupBy(sides.old, (problem) => keyOf(problem, "before")));
    const alone = sides.fresh.filter((problem) => !waiting.get(keyOf(problem, "after"))?.pop());
    return { old: [...waiting.values()].flat(), fresh: alone };
  }
  return unpaired(unpaired({ old, fresh }, placed), wording).fresh;
}

function findNewProblems(
  before: ProblemsByFile,
  after: ProblemsByFile,
  files: readonly EditedFile[],
  open: string[],
): FileProblem[] {
  const edited = new Map(files.map((file) => [file.path, file]));
  // What a server says of a far file may be its first word on it, and no news of the edit.
  const isNear = (path: string): boolean =>
    open.includes(path) || (!edited.has(path) && files.some((file) => dirname(file.path) === dirname(path)));
  return [...after]
    .filter(([path]) => isNear(path))
    .sort(([a], [b]) => Number(edited.has(b)) - Number(edited.has(a)))
    .flatMap(([path, fresh]) =>
      newProblems(before.get(path) ?? [], fresh, edited.get(path)).map((problem) => ({ ...problem, path })),
    );
}

export class ServerChecker {
  readonly name: string;
  /** It has not finished with an earlier edit, so there is no use in waiting for it. */
  isBehind = false;
  readonly #server: LanguageServer;
  readonly #workspace: Workspace;
  readonly #warn: (message: string) => void;
  readonly #fileEvents = new Map<string, FileChange["change"]>();
  #connection?: ServerConnection;
  #queue: Promise<unknown> = Promise.resolve();
  #isOver = false;

  constructor(name: string, server: LanguageServer, workspace: Workspace, warn: (message: string) => void) {
    this.name = name;
    this.#server = server;
    this.#workspace = workspace;
    this.#warn = warn;
  }

  takes(path: string): boolean {
    return !this.#isOver && languageOf(this.#server, path) !== undefined;
  }

  noteChange(path: string, change: FileChange["change"]): void {
    const isStillNew = change === "edited" && this.#fileEvents.get(path) === "created";
    if (this.#connection && !isStillNew) this.#fileEvents.set(path, change);
  }

  /** Starts the server on a file that is likely to be edited. */
  async warmUp(path: string): Promise<void> {
    const text = await readSource(path, MOST_PARSED_BYTES);
    await this.#enqueue(async (connection) => {
      await this.#show(connection, path, text);
      for (const oldest of connection.openPaths.slice(0, -MOST_OPEN)) await connection.close(oldest);
    });
  }

  /** Never rejects. It finds nothing if the server fails. */
  async check(files: readonly EditedFile[]): Promise<FileProblem[]> {
    const others = await this.#textsOfOthers(files);
    const found = await this.#enqueue(async (connection) => {
      for (const [path, text] of others) await this.#show(connection, path, text);
      for (const { path, before = "" } of files) await this.#show(connection, path, before);
      for (const path of connection.openPaths.slice(0, -MOST_OPEN))
        if (!files.some((file) => file.path === path)) await connection.close(path);
      const events = new Map(this.#fileEvents);
      this.#fileEvents.clear();
      await connection.tellOfFiles(events);
      const before = await connection.errors();
      for (const { path, after } of files) await this.#show(connection, path, after);
      return findNewProblems(before, await connection.errors(), files, connection.openPaths);
    });
    return found ?? [];
  }

  close(): void {
    this.#isOver = true;
    this.#connection?.stop();
  }

  /** Commands may have changed the other open files. They are read now, since the work may have to wait. */
  async #textsOfOthers(files: readonly EditedFile[]): Promise<Map<string, string | undefined>> {
    const texts = new Map<string, string | undefined>();
    for (const path of this.#connection?.openPaths ?? [])
      if (!files.some((file) => file.path === path)) texts.set(path, await readSource(path, MOST_PARSED_BYTES));
    return texts;
  }

  #show(connection: ServerConnection, path: string, text: string | undefined): Promise<void> {
    return text === undefined
      ? connection.close(path)
      : connection.show(path, languageOf(this.#server, path) ?? "", text);
  }

  async #start(): Promise<ServerConnection> {
    const { shell, scope } = this.#workspace;
    const { command, args = [], env, settings } = this.#server;
    // The project and the user's caches are closed to its writes.
    const cache = join(process.platform === "linux" ? "/tmp" : shell.tempFolder, ".language-servers");
    const caches = { XDG_CACHE_HOME: cache, GOCACHE: join(cache, "go"), CARGO_TARGET_DIR: join(cache, "cargo") };
    const variables = Object.entries({ ...caches, ...env }).map(([name, value]) => `${name}=${value}`);
    const argv = ["/usr/bin/env", ...variables, command, ...args];
    const connection = new ServerConnection(
      await shell.spawnConfined(argv, { write: false, network: false }),
      settings,
    );
    this.#connection = connection;
    void connection.ended.then((words) => this.#giveUp(words || "it exited"));
    if (this.#isOver) connection.stop();
    await connection.initialize(scope.root, this.#server);
    return connection;
  }

  #enqueue<Value>(work: (connection: ServerConnection) => Promise<Value>): Promise<Value | undefined> {
    const done = this.#queue.then(async () => {
      if (this.#isOver) return undefined;
      let value: Value | undefined;
      const working = (async (): Promise<void> => {
        value = await work(this.#connection ?? (await this.#start()));
      })().catch(async (error: unknown) => {
        // If the process has ended, its own words say more.
        if (this.#connection) await within(200, this.#connection.ended);
        this.#giveUp(messageOf(error));
      });
      if (!(await within(MOST_WORK_MS, working))) this.#giveUp(`it gave no answer in ${MOST_WORK_MS / 1000} s`);
      return value;
    });
    this.#queue = done;
    return done;
  }

  #giveUp(why: string): void {
    if (!this.#isOver) this.#warn(`The language server ${this.name} is not used from here on: ${why}`);
    this.close();
  }
}
