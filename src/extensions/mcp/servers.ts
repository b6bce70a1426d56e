import { clip, duration } from "../../base/text.ts";
import type { Tool } from "../../core/tool.ts";
import { within } from "../../shell/command.ts";
import type { Prompt } from "../../core/entries.ts";
import type { CustomCommand, Extension, RunContext } from "../../core/extension.ts";
import type { Note } from "../../core/notes.ts";
import type { Workspace } from "../../tools/workspace.ts";
import { unlistedText } from "./on-demand.ts";
import { parseMilliseconds, type ServerConfig } from "./config.ts";
import { McpConnection, signInNotice } from "./connection.ts";
import { oneAtATime } from "./forms.ts";
import { promptCommands } from "./prompts.ts";
import { attachMentioned, resourceTools } from "./resources.ts";
import type { TransportContext } from "./transports.ts";
import { makeTools } from "./tools.ts";

const WAIT_MS = 10_000;
/** The share of a run's time that may go to waiting for servers. */
const WAITING_SHARE = 1 / 4;
const LONGEST_INSTRUCTIONS = 2000;

/** A session's MCP servers. They start at once, side by side and in the background. */
export class Servers implements Extension {
  readonly connections: McpConnection[] = [];
  readonly surroundings: TransportContext;
  readonly #starting = new Map<McpConnection, Promise<unknown>>();
  readonly #workspace: Workspace;
  readonly #warn: (message: string) => void;
  #waited = false;
  #tools: Tool[] = [];

  constructor(
    configs: readonly ServerConfig[],
    workspace: Workspace,
    surroundings: TransportContext,
    warn: (message: string) => void,
  ) {
    this.#workspace = workspace;
    this.surroundings = { ...surroundings, fillForm: surroundings.fillForm && oneAtATime(surroundings.fillForm) };
    this.#warn = warn;
    for (const { env, headers, url = "", args = [] } of configs) {
      const unnamed = [url, ...args].map((value) => ["SERVER", value] as const);
      workspace.scope.finder.noticeVariables([...Object.entries({ ...env, ...headers }), ...unnamed]);
    }
    for (const config of configs) this.connections.push(this.#start(config));
  }

  /** Only the first prompt waits for servers. */
  async refresh({ signal, msLeft }: { signal: AbortSignal; msLeft: number }): Promise<void> {
    if (!this.#waited) {
      const wait = Math.min(msLeft * WAITING_SHARE, this.#waitMs);
      await within(wait, Promise.all(this.#starting.values()), signal);
      this.#waited = !signal.aborted;
      for (const { config } of this.#waited ? this.#starting.keys() : [])
        this.#warn(
          `MCP server ${config.name} is not ready after ${duration(wait)}, so this prompt goes on without it. MCP_TIMEOUT sets the wait.`,
        );
    }
    const signedOut = this.connections.filter(({ state }) => state === "needs sign-in");
    if (signedOut.length > 0) this.#warn(signInNotice(signedOut.map(({ config }) => config.name)));
    this.#tools = [
      ...resourceTools(this.connections, this.#workspace),
      ...makeTools(this.connections, this.#workspace),
    ];
  }

  /** Ends a server's connection and makes a new one. Its tools change at the next prompt. */
  async restart(old: McpConnection): Promise<McpConnection> {
    await old.close();
    const connection = this.#start(old.config);
    this.connections.splice(this.connections.indexOf(old), 1, connection);
    await within(this.#waitMs, Promise.resolve(this.#starting.get(connection)));
    return connection;
  }

  async commands(wanted?: string): Promise<CustomCommand[]> {
    if (wanted?.startsWith("mcp__")) await within(this.#waitMs, Promise.all(this.#starting.values()));
    return promptCommands(this.connections, this.#workspace);
  }

  /** Piped text is not the user's own, so no mention in it is followed. */
  async onPrompt(prompt: Prompt & { piped?: string }, context: RunContext): Promise<Prompt> {
    const { text, piped = "" } = prompt;
    await attachMentioned(this.connections, text.slice(0, text.length - piped.length), context);
    return prompt;
  }

  tools(): Tool[] {
    return this.#tools;
  }

  /** How to reach the unlisted tools, and what servers say about the use of theirs. */
  notes(tools: readonly Tool[]): Note[] {
    const remote = tools.filter(({ onDemand }) => onDemand);
    const unlisted = remote.filter((tool) => tool.unlisted);
    const texts = unlisted.length > 0 ? [unlistedText(unlisted, this.#workspace.scope)] : [];
    for (const { config, instructions, tools: own } of this.connections)
      if (instructions?.trim() && own.length > 0)
        texts.push(`MCP server ${config.name} says of its tools:\n${clip(instructions.trim(), LONGEST_INSTRUCTIONS)}`);
    return remote.length > 0 && texts.length > 0 ? [{ kind: "mcp", pin: "mcp", text: texts.join("\n\n") }] : [];
  }

  async close(): Promise<void> {
    await Promise.all(this.connections.map((connection) => connection.close()));
  }

  get #waitMs(): number {
    return parseMilliseconds(this.#workspace.env.MCP_TIMEOUT) ?? WAIT_MS;
  }

  #start(config: ServerConfig): McpConnection {
    const connection = new McpConnection(config, this.surroundings, this.#warn);
    this.#starting.set(
      connection,
      connection.start().then(() => this.#starting.delete(connection)),
    );
    return connection;
  }
}
