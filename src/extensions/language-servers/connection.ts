// One running language server: the documents that it has open, and the errors that it finds in them.
import type { ChildProcessWithoutNullStreams } from "node:child_process";
import { EventEmitter, once } from "node:events";
import { basename } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { createMessageConnection, type MessageConnection } from "vscode-jsonrpc/node";
import { isRecord, oneLine } from "../../base/text.ts";
import { attempt } from "../../workspace/paths.ts";
import { within } from "../../shell/command.ts";
import type { Problem } from "../../syntax/findings.ts";
import { signalGroup } from "../../workspace/process-identity.ts";
import type { LanguageServer } from "./config.ts";

const ERROR = 1;
const FILE_EVENTS = { created: 1, edited: 2, deleted: 3 };
/**
 * A server that sends its findings unasked may send them in rounds, does not say which is the last, and may send none
 * where nothing is different. A file's first findings may have to wait until it has loaded the project.
 */
const SILENCE_MS = { afterAll: 250, onChange: 2500, onOpening: 20_000 };
/** The protocol's codes for a request that should be made again. */
const TRY_AGAIN = new Set<unknown>([-32800, -32801, -32802]);

const CAPABILITIES = {
  workspace: { configuration: true, workspaceFolders: true, didChangeWatchedFiles: { dynamicRegistration: true } },
  textDocument: { synchronization: { didSave: true }, publishDiagnostics: { versionSupport: true }, diagnostic: {} },
};

interface Diagnostic {
  range?: { start?: { line?: number } };
  severity?: number;
  message?: string;
}

interface Document {
  text: string;
  version: number;
  /** The server has yet to say what it finds in this version. */
  awaited: boolean;
  /** When this version was shown, until the server has spoken of it. */
  shownMs?: number;
}

export type ProblemsByFile = Map<string, Problem[]>;

const uriOf = (path: string): string => pathToFileURL(path).href;

const readErrors = (diagnostics: unknown): Problem[] =>
  (Array.isArray(diagnostics) ? (diagnostics as Diagnostic[]) : [])
    .filter((diagnostic) => (diagnostic.severity ?? ERROR) === ERROR)
    .map(({ range, message }) => ({
      line: Number(range?.start?.line ?? 0) + 1,
      message: oneLine(String(message), 300),
    }));

export class ServerConnection {
  /** Resolves, to the server's last words, once its process has ended. */
  readonly ended: Promise<string>;
  readonly #child: ChildProcessWithoutNullStreams;
  readonly #rpc: MessageConnection;
  readonly #documents = new Map<string, Document>();
  readonly #published: ProblemsByFile = new Map();
  readonly #news = new EventEmitter();
  /** How long the server's latest findings took to come. */
  #lagMs = 0;
  #answersWhenAsked = false;
  #isStopped = false;

  constructor(child: ChildProcessWithoutNullStreams, settings: unknown) {
    this.#child = child;
    let complaint = "";
    child.stderr.setEncoding("utf8").on("data", (text: string) => (complaint = (complaint + text).slice(-300)));
    child.stdin.on("error", () => {});
    this.ended = new Promise((resolve) => {
      child.on("close", () => resolve(oneLine(complaint, 300))).on("error", ({ message }) => resolve(message));
    });
    this.#rpc = createMessageConnection(child.stdout, child.stdin);
    const section = (name = ""): unknown =>
      name.split(".").reduce((part, key) => (key && isRecord(part) ? part[key] : part), settings) ?? null;
    this.#rpc.onRequest("workspace/configuration", ({ items }: { items: { section?: string }[] }) =>
      items.map((item) => section(item.section)),
    );
    // Whatever else it asks for, such as an edit, is not done.
    this.#rpc.onRequest(() => null);
    this.#rpc.onNotification("textDocument/publishDiagnostics", this.#hear.bind(this));
    this.#rpc.listen();
    void this.ended.then(() => this.#rpc.dispose());
  }

  get openPaths(): string[] {
    return [...this.#documents.keys()];
  }

  async initialize(root: string, { initializationOptions, settings }: LanguageServer): Promise<void> {
    const { capabilities } = await this.#rpc.sendRequest<{ capabilities: { diagnosticProvider?: unknown } }>(
      "initialize",
      {
        // Kerf's own id means nothing inside the sandbox, and a server that can't find it exits.
        processId: null,
        rootUri: uriOf(root),
        workspaceFolders: [{ uri: uriOf(root), name: basename(root) }],
        capabilities: CAPABILITIES,
        initializationOptions,
      },
    );
    this.#answersWhenAsked = Boolean(capabilities.diagnosticProvider);
    await this.#rpc.sendNotification("initialized", {});
    await this.#rpc.sendNotification("workspace/didChangeConfiguration", { settings: settings ?? {} });
  }

  /** Makes the server see this text at `path`, whatever is on disk. */
  async show(path: string, languageId: string, text: string): Promise<void> {
    const known = this.#documents.get(path);
    if (known?.text === text) return;
    const version = (known?.version ?? 0) + 1;
    // The latest to change comes last.
    this.#documents.delete(path);
    this.#documents.set(path, { text, version, awaited: true, shownMs: performance.now() });
    const textDocument = { uri: uriOf(path), version };
    if (known) await this.#rpc.sendNotification("textDocument/didChange", { textDocument, contentChanges: [{ text }] });
    else
      await this.#rpc.sendNotification("textDocument/didOpen", { textDocument: { ...textDocument, languageId, text } });
  }

  async close(path: string): Promise<void> {
    if (!this.#documents.delete(path)) return;
    await this.#rpc.sendNotification("textDocument/didClose", { textDocument: { uri: uriOf(path) } });
  }

  async tellOfFiles(events: ReadonlyMap<string, keyof typeof FILE_EVENTS>): Promise<void> {
    const changes = [...events].map(([path, event]) => ({ uri: uriOf(path), type: FILE_EVENTS[event] }));
    if (changes.length > 0) await this.#rpc.sendNotification("workspace/didChangeWatchedFiles", { changes });
  }

  /** The errors in the texts as they were last shown, by file. */
  async errors(): Promise<ProblemsByFile> {
    if (this.#answersWhenAsked) {
      const found: ProblemsByFile = new Map();
      for (const path of this.openPaths) found.set(path, await this.#ask(path));
      return found;
    }
    const documents = [...this.#documents.values()];
    let maySayMore = documents.some(({ awaited }) => awaited);
    while (maySayMore && !this.#isStopped) maySayMore = await within(this.#patience, once(this.#news, "published"));
    for (const document of documents) document.awaited = false;
    this.#news.removeAllListeners();
    return new Map(this.#published);
  }

  stop(): void {
    signalGroup(this.#child.pid);
    this.#isStopped = true;
    this.#news.emit("published");
  }

  /** How long a silence must last to mean that the server has said all. */
  get #patience(): number {
    const awaited = [...this.#documents].filter(([, document]) => document.awaited);
    if (awaited.length === 0) return SILENCE_MS.afterAll;
    if (!awaited.every(([path]) => this.#published.has(path))) return SILENCE_MS.onOpening;
    return Math.min(Math.max(SILENCE_MS.onChange, 2 * this.#lagMs), SILENCE_MS.onOpening);
  }

  async #ask(path: string, triesLeft = 3): Promise<Problem[]> {
    try {
      const params = { textDocument: { uri: uriOf(path) } };
      return readErrors(
        (await this.#rpc.sendRequest<{ items?: unknown } | null>("textDocument/diagnostic", params))?.items,
      );
    } catch (error) {
      if (triesLeft > 0 && isRecord(error) && TRY_AGAIN.has(error.code)) return this.#ask(path, triesLeft - 1);
      throw error;
    }
  }

  #hear({ uri, version, diagnostics }: { uri: string; version?: number; diagnostics: unknown }): void {
    const path = attempt(() => fileURLToPath(uri));
    if (!path) return;
    const document = this.#documents.get(path);
    if (document && (version ?? Infinity) < document.version) return;
    if (document?.shownMs !== undefined) {
      this.#lagMs = performance.now() - document.shownMs;
      document.shownMs = undefined;
      document.awaited = false;
    }
    this.#published.set(path, readErrors(diagnostics));
    this.#news.emit("published");
  }
}
