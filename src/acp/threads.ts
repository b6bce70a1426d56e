// The sessions that the editor has open, and those that it could open.
import { basename, isAbsolute, join } from "node:path";
import { type McpServer, RequestError, type ResumeSessionRequest, type SessionInfo } from "@agentclientprotocol/sdk";
import type { SessionOptions } from "../agent/options.ts";
import { systemClock } from "../base/clock.ts";
import { UsageError } from "../base/errors.ts";
import { realFolder } from "../config/project.ts";
import { Budget } from "../core/budget.ts";
import { allSessions, listSessions, sessionsFolder } from "../store/sessions.ts";
import { statOf } from "../workspace/paths.ts";
import { CODES } from "./outcome.ts";
import { makeSessionId, wasGivenFor } from "./session-ids.ts";
import { type ThreadHost, Thread } from "./thread.ts";

type ResumeRequest = Omit<ResumeSessionRequest, "sessionId">;

const byName = (pairs: readonly { name: string; value: string }[]): Record<string, string> =>
  Object.fromEntries(pairs.map(({ name, value }) => [name, value]));

function convertServers(servers: readonly McpServer[]): SessionOptions["mcpServers"] {
  const toConfig = (server: McpServer) =>
    "url" in server
      ? { type: server.type, url: server.url, headers: byName(server.headers) }
      : { command: server.command, args: server.args, env: byName(server.env) };
  return Object.fromEntries(servers.map((server) => [server.name, toConfig(server)]));
}

export class Threads {
  readonly #around: ThreadHost;
  readonly #defaults: SessionOptions;
  readonly #open = new Map<string, Thread>();
  /** Sessions that are being opened or closed. */
  readonly #changing = new Set<Promise<unknown>>();
  /** By session, and kept after it closes: its log lacks what /ask and /review cost, and what broken calls hold. */
  readonly #budgets = new Map<string, Budget>();

  constructor(around: ThreadHost, defaults: SessionOptions) {
    this.#around = around;
    this.#defaults = defaults;
  }

  find(sessionId: string): Thread | undefined {
    return this.#open.get(sessionId);
  }

  get(sessionId: string): Thread {
    const thread = this.find(sessionId);
    if (!thread)
      throw new RequestError(CODES.notFound, `No session "${sessionId}" is open. Load it, or start a new one.`);
    return thread;
  }

  create(opening: ResumeRequest, signal: AbortSignal): Promise<Thread> {
    return this.#start(makeSessionId(this.#folder(opening.cwd)), opening, signal);
  }

  /** A session that is already open goes on as it is, with its jobs and servers. */
  async resume({ sessionId, ...opening }: ResumeSessionRequest, signal: AbortSignal): Promise<Thread> {
    // Two loads may have waited for the same close, and the first has then begun to open the session.
    while (this.#changing.size > 0) await Promise.allSettled(this.#changing);
    const root = this.#folder(opening.cwd);
    const thread = this.find(sessionId);
    if (thread?.session.bounds.root === root) return thread;
    const log = join(sessionsFolder(this.#around.env.kerfHome, root), `${sessionId}.jsonl`);
    if (basename(sessionId) === sessionId && statOf(log)) return this.#start(sessionId, opening, signal, log);
    if (!wasGivenFor(root, sessionId))
      throw new RequestError(CODES.notFound, `There is no session "${sessionId}" in ${root}.`);
    const empty = await this.#start(sessionId, opening, signal);
    empty.warn("This session has no stored conversation, so it starts empty.");
    return empty;
  }

  /** Newest first. Without a folder, those of every workspace. */
  list(cwd?: string | null): SessionInfo[] {
    const { kerfHome } = this.#around.env;
    const isGone = cwd && isAbsolute(cwd) && !statOf(cwd);
    const found = cwd ? listSessions(kerfHome, isGone ? cwd : this.#folder(cwd)) : allSessions(kerfHome);
    return found.flatMap(({ id, root, name, title, modifiedMs }) => {
      const updatedAt = new Date(modifiedMs).toISOString();
      return root ? { sessionId: id, cwd: cwd ?? root, title: name ?? title, updatedAt } : [];
    });
  }

  async close(sessionId: string): Promise<void> {
    const thread = this.get(sessionId);
    this.#open.delete(sessionId);
    await this.#track(thread.close());
  }

  async closeAll(): Promise<void> {
    await Promise.allSettled(this.#changing);
    await Promise.allSettled([...this.#open.keys()].map((sessionId) => this.close(sessionId)));
  }

  #folder(path: string): string {
    if (!isAbsolute(path)) throw new UsageError(`A folder needs its absolute path, not "${path}".`);
    return realFolder(this.#around.env, path, "The folder");
  }

  #track<Value>(change: Promise<Value>): Promise<Value> {
    this.#changing.add(change);
    return change.finally(() => this.#changing.delete(change));
  }

  async #start(id: string, opening: ResumeRequest, signal: AbortSignal, log?: string): Promise<Thread> {
    const { cwd, additionalDirectories = [], mcpServers = [] } = opening;
    const { addDirs = [], limits } = this.#defaults;
    const budget = this.#budgets.get(id) ?? new Budget({ usd: limits?.usd }, systemClock.now());
    const options: SessionOptions = {
      ...this.#defaults,
      root: this.#folder(cwd),
      addDirs: [...addDirs, ...additionalDirectories.map((path) => this.#folder(path))],
      mcpServers: convertServers(mcpServers),
      ...(log ? { resume: log } : { id }),
      budget,
    };
    const opened = Thread.open(this.#around, options, signal).then((thread) => {
      this.#open.set(thread.session.id, thread);
      // Editors restart their agents unasked, which must not renew the limit either.
      budget.heldUsd = Math.max(budget.heldUsd, thread.session.state.costUsd);
      this.#budgets.set(id, budget);
      return thread;
    });
    return this.#track(opened);
  }
}
