// One server, through the official client.
import { setTimeout as sleep } from "node:timers/promises";
import {
  type CallToolResult,
  Client,
  type GetPromptResult,
  InsufficientScopeError,
  ProtocolError,
  type ReadResourceResult,
  SseError,
  SdkHttpError,
  StreamableHTTPClientTransport,
  type Transport,
  UnauthorizedError,
} from "@modelcontextprotocol/client";
import { aborted, LONGEST_TIMER_MS } from "../../base/signals.ts";
import { messageOf, oneLine } from "../../base/text.ts";
import { withCertificateRemedy } from "../../net/certificates.ts";
import { within } from "../../shell/command.ts";
import type { ServerConfig } from "./config.ts";
import { savedCredentials, type SharedCredentialStore } from "./credentials.ts";
import { RunningCalls } from "./forms.ts";
import { noteWantedScope, sessionProvider, takesSignIn } from "./oauth-provider.ts";
import {
  listPrompts,
  listResources,
  listTools,
  type RemotePrompt,
  type RemoteResource,
  type RemoteTool,
} from "./offers.ts";
import { ProgramTransport, type TransportContext, makeTransport } from "./transports.ts";

export type ServerState = "starting" | "ready" | "needs sign-in" | "failed";

type Ask<Result> = (client: Client, options: { signal: AbortSignal; timeout: number }) => Promise<Result>;

const LISTEN_AGAIN_MS = 5000;
const START_MS = 120_000;
const PARTING_MS = 300;

const statusOf = (error: unknown): number | undefined =>
  error instanceof SdkHttpError ? error.status : error instanceof SseError ? error.code : undefined;
const isRefusal = (error: unknown): boolean =>
  error instanceof UnauthorizedError || error instanceof InsufficientScopeError || statusOf(error) === 401;
const needsSignIn = (config: ServerConfig, error: unknown): boolean =>
  !config.isHosts && takesSignIn(config) && isRefusal(error);

export const signInNotice = (names: readonly string[]): string =>
  `To use ${names.join(", ")}, sign in: /mcp login NAME, or \`kerf mcp login NAME\`.`;

export class McpConnection {
  readonly config: ServerConfig;
  /** They stay listed if the server dies: the next call starts it again. */
  tools: RemoteTool[] = [];
  prompts: RemotePrompt[] = [];
  resources: RemoteResource[] = [];
  instructions?: string;
  state: ServerState = "starting";
  /** Why it is not ready. */
  problem?: string;
  readonly #surroundings: TransportContext;
  readonly #warn: (message: string) => void;
  readonly #credentials: SharedCredentialStore;
  readonly #calls = new RunningCalls();
  #client?: Promise<Client>;
  #transport?: Transport;
  #closed = false;

  constructor(config: ServerConfig, surroundings: TransportContext, warn: (message: string) => void) {
    this.config = config;
    this.#surroundings = surroundings;
    this.#warn = warn;
    this.#credentials = savedCredentials(surroundings.kerfHome, config.url ?? "");
  }

  get hasResources(): boolean {
    return this.resources.length > 0;
  }

  /** Never rejects: a server that can't be used gets a notice, unless it only needs a sign-in. */
  async start(): Promise<void> {
    this.state = "starting";
    try {
      const client = await this.#connected();
      this.instructions = client.getInstructions();
      await this.#listAll(client);
      this.state = "ready";
    } catch (error) {
      this.#noteScope(error);
      this.problem = this.#explain(error);
      this.state = needsSignIn(this.config, error) ? "needs sign-in" : "failed";
      if (!this.#closed && this.state === "failed")
        this.#warn(`MCP server ${this.config.name} is not available: ${this.problem}.`);
      await this.close();
    }
  }

  call(
    { name, schema }: RemoteTool,
    input: Record<string, unknown>,
    signal: AbortSignal,
    progress: (text: string) => void,
  ): Promise<CallToolResult> {
    return this.#request(signal, (client, options) =>
      client.callTool(
        { name, arguments: input },
        {
          ...options,
          // Without an output schema, since a result that strays from it is still of use to the model.
          toolDefinition: { name, inputSchema: { ...schema, type: "object" } },
          onprogress: ({ message, progress: done, total }) => progress(message ?? `${done} of ${total ?? "?"}`),
        },
      ),
    );
  }

  readResource(uri: string, signal: AbortSignal): Promise<ReadResourceResult> {
    return this.#request(signal, (client, options) => client.readResource({ uri }, options));
  }

  getPrompt(name: string, values: Record<string, string>, signal: AbortSignal): Promise<GetPromptResult> {
    return this.#request(signal, (client, options) => client.getPrompt({ name, arguments: values }, options));
  }

  async close(): Promise<void> {
    this.#closed = true;
    const transport = this.#transport;
    if (transport instanceof StreamableHTTPClientTransport)
      await within(
        PARTING_MS,
        transport.terminateSession().catch(() => {}),
      );
    await transport?.close();
  }

  /** The handshake comes first, as nearly every server takes it and some older ones die of any other opening. */
  #connected(): Promise<Client> {
    return (this.#client ??= this.#connect("legacy")
      .catch((error: unknown) => {
        if (error instanceof ProtocolError || statusOf(error) === 400) return this.#connect("auto");
        throw error;
      })
      .catch((error: unknown) => {
        this.#client = undefined;
        throw error;
      }));
  }

  async #connect(mode: "legacy" | "auto"): Promise<Client> {
    await this.#transport?.close();
    if (this.#closed) throw new Error("the session has ended");
    const provider = sessionProvider(this.config, this.#credentials, this.#surroundings.conceal);
    const transport = makeTransport(this.config, this.#surroundings, provider);
    this.#transport = transport;
    const { fillForm } = this.#surroundings;
    const capabilities = fillForm && { elicitation: { form: { applyDefaults: true } } };
    const client = new Client(
      { name: "kerf", version: KERF_VERSION },
      { capabilities, versionNegotiation: { mode }, logger: {} },
    );
    if (fillForm)
      client.setRequestHandler("elicitation/create", ({ params }, { mcpReq }) => {
        if (params.mode === "url") return { action: "decline" };
        const form = { server: this.config.name, message: params.message, schema: params.requestedSchema };
        return this.#calls.ask(fillForm, form, mcpReq.signal);
      });
    client.setNotificationHandler("notifications/tools/list_changed", () => this.#listTools(client).catch(() => {}));
    client.setNotificationHandler("notifications/prompts/list_changed", () => this.#listPrompts(client));
    client.setNotificationHandler("notifications/resources/list_changed", () => this.#listResources(client));
    await client.connect(transport, { timeout: START_MS });
    this.#listen(client).catch(() => {});
    client.onclose = () => {
      if (this.#transport !== transport) return;
      this.#client = undefined;
      if (!this.#closed && transport instanceof ProgramTransport)
        this.#warn(`MCP server ${this.config.name} stopped: ${transport.fate}.`);
    };
    return client;
  }

  /** From 2026-07-28 on, a server tells of changes only on a stream that the client holds open. */
  async #listen(client: Client): Promise<void> {
    const { tools, prompts, resources } = client.getServerCapabilities() ?? {};
    const filter = {
      toolsListChanged: tools?.listChanged,
      promptsListChanged: prompts?.listChanged,
      resourcesListChanged: resources?.listChanged,
    };
    if (client.getProtocolEra() !== "modern" || !Object.values(filter).includes(true)) return;
    for (let isFirst = true; client.transport; isFirst = false) {
      const { closed } = await client.listen(filter);
      if (!isFirst) await this.#listAll(client);
      if ((await closed) === "local") return;
      await sleep(LISTEN_AGAIN_MS, undefined, { ref: false });
    }
  }

  #request<Result>(signal: AbortSignal, ask: Ask<Result>): Promise<Result> {
    return this.#calls.run(this.config.callMs, (timeUp) => this.#send(signal, timeUp, ask));
  }

  async #send<Result>(signal: AbortSignal, timeUp: AbortSignal, ask: Ask<Result>): Promise<Result> {
    const { callMs, name: server } = this.config;
    const stop = AbortSignal.any([signal, timeUp]);
    const send = async (): Promise<Result> => {
      const client = await Promise.race([this.#connected(), aborted(stop)]);
      if (!client) throw new Error("it was still starting");
      return ask(client, { signal: stop, timeout: LONGEST_TIMER_MS });
    };
    try {
      return await send().catch(async (error: unknown) => {
        // A server that has lost the session has not run the call.
        if (statusOf(error) !== 404) throw error;
        await this.#transport?.close();
        return send();
      });
    } catch (error) {
      if (signal.aborted) throw new Error("The call was stopped before the server answered. It may have had effects.");
      if (timeUp.aborted)
        throw new Error(
          `The call timed out: MCP server ${server} gave no answer in ${callMs / 1000} s. It may have had effects.`,
        );
      if (error instanceof ProtocolError)
        throw new Error(`MCP server ${server} answered with an error: ${oneLine(error.message, 2000)}`);
      this.#noteScope(error);
      const cause = this.#explain(error);
      await this.#transport?.close();
      if (needsSignIn(this.config, error)) {
        this.#warn(signInNotice([server]));
        throw new Error(`MCP server ${server} refused the call: ${cause}. Only the user can sign in.`);
      }
      throw new Error(
        `MCP server ${server} failed: ${cause}. The call may have had effects. The next one connects anew.`,
      );
    }
  }

  async #listAll(client: Client): Promise<void> {
    await Promise.all([this.#listTools(client), this.#listPrompts(client), this.#listResources(client)]);
  }

  async #listTools(client: Client): Promise<void> {
    if (client.getServerCapabilities()?.tools) this.tools = await listTools(client, START_MS);
  }

  /** A server's tools are of use even if its other lists fail. */
  async #listPrompts(client: Client): Promise<void> {
    if (client.getServerCapabilities()?.prompts) this.prompts = await listPrompts(client, START_MS).catch(() => []);
  }

  async #listResources(client: Client): Promise<void> {
    if (client.getServerCapabilities()?.resources)
      this.resources = await listResources(client, START_MS).catch(() => []);
  }

  #noteScope(error: unknown): void {
    if (error instanceof InsufficientScopeError && needsSignIn(this.config, error))
      noteWantedScope(this.#credentials, error.requiredScope);
  }

  #explain(error: unknown): string {
    if (needsSignIn(this.config, error)) return "it needs a sign-in";
    const status = statusOf(error);
    if (isRefusal(error) || status === 403) return `it refused the credentials (HTTP ${status ?? 401})`;
    const fate =
      this.#transport instanceof ProgramTransport && !(error instanceof ProtocolError) && this.#transport.fate;
    const why = withCertificateRemedy(oneLine(messageOf(error), 400).replace(/[.:]$/, ""));
    return fate || `${why}${status ? ` (HTTP ${status})` : ""}`;
  }
}
