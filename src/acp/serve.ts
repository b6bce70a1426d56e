// The Agent Client Protocol, version 1, on standard input and output.
import { Readable, Writable } from "node:stream";
import {
  agent,
  type AgentRequestContext,
  type AuthMethod,
  type InitializeRequest,
  type InitializeResponse,
  ndJsonStream,
  PROTOCOL_VERSION,
} from "@agentclientprotocol/sdk";
import { effortNamed, setMode } from "../agent/hosting/controls.ts";
import type { SessionOptions } from "../agent/options.ts";
import { UsageError } from "../base/errors.ts";
import { aborted } from "../base/signals.ts";
import { protocolError } from "./outcome.ts";
import type { ThreadHost, Thread } from "./thread.ts";
import { Threads } from "./threads.ts";

/** The SDK ends the connection at a longer line. This is far above any prompt, which gets an error of its own. */
const MOST_MESSAGE_BYTES = 256 * 1024 * 1024;

const INTRODUCTION: InitializeResponse = {
  protocolVersion: PROTOCOL_VERSION,
  agentInfo: { name: "kerf", title: "Kerf", version: KERF_VERSION },
  agentCapabilities: {
    loadSession: true,
    promptCapabilities: { image: true, embeddedContext: true },
    mcpCapabilities: { http: true, sse: true },
    sessionCapabilities: { list: {}, resume: {}, close: {}, additionalDirectories: {} },
  },
};

/** The editor adds `args` to the command that it starts Kerf with, and runs that in a terminal. */
const SIGN_IN: AuthMethod = {
  type: "terminal",
  id: "key",
  name: "Save a provider's key",
  args: ["--login"],
};

/** A handler whose errors reach the editor with their cause. */
const handling =
  <Params, Response>(handle: (params: Params, signal: AbortSignal) => Promise<Response> | Response) =>
  async ({ params, signal }: AgentRequestContext<Params>): Promise<Response> => {
    try {
      return await handle(params, signal);
    } catch (error) {
      throw protocolError(error);
    }
  };

/** An editor drops updates to a session until it has the response that opens it. */
function welcome(thread: Thread): Thread["choices"] {
  setImmediate(() => void thread.announce());
  return thread.choices;
}

/** Resolves once the editor has gone or `interrupt` has aborted, and every session is closed. */
export async function serve(
  around: Omit<ThreadHost, "client" | "introduction">,
  defaults: SessionOptions,
  interrupt: AbortSignal,
): Promise<void> {
  const stream = ndJsonStream(Writable.toWeb(process.stdout), Readable.toWeb(process.stdin) as ReadableStream, {
    maxMessageBytes: MOST_MESSAGE_BYTES,
  });
  let introduction: InitializeRequest | undefined;
  const connection = agent({ name: "kerf" })
    .onRequest("initialize", ({ params }) => {
      introduction = params;
      return { ...INTRODUCTION, authMethods: params.clientCapabilities?.auth?.terminal ? [SIGN_IN] : [] };
    })
    .onRequest(
      "session/new",
      handling(async (opening, signal) => {
        const thread = await threads.create(opening, signal);
        return { sessionId: thread.session.id, ...welcome(thread) };
      }),
    )
    .onRequest(
      "session/load",
      handling(async (opening, signal) => {
        const thread = await threads.resume(opening, signal);
        thread.replay();
        return welcome(thread);
      }),
    )
    .onRequest(
      "session/resume",
      handling(async (opening, signal) => welcome(await threads.resume(opening, signal))),
    )
    .onRequest(
      "session/list",
      handling(({ cwd, cursor }) => {
        if (cursor) throw new UsageError("Kerf lists all sessions at once, so there is no cursor to follow.");
        return { sessions: threads.list(cwd) };
      }),
    )
    .onRequest(
      "session/close",
      handling(({ sessionId }) => threads.close(sessionId)),
    )
    .onRequest(
      "session/set_mode",
      handling(({ sessionId, modeId }) => {
        const thread = threads.get(sessionId);
        setMode(thread.session, modeId);
        thread.announceChoices();
      }),
    )
    .onRequest(
      "session/set_config_option",
      handling(async ({ sessionId, configId, value }, signal) => {
        const thread = threads.get(sessionId);
        if (configId === "mode") setMode(thread.session, String(value));
        else if (configId === "model") await thread.setModel(String(value), signal);
        else if (configId === "effort") thread.session.setEffort(effortNamed(String(value)));
        else throw new UsageError(`The options are mode, model and effort; not "${configId}".`);
        thread.announceChoices();
        return { configOptions: thread.choices.configOptions };
      }),
    )
    .onRequest(
      "session/prompt",
      handling(({ sessionId, prompt }, signal) => threads.get(sessionId).prompt(prompt, signal)),
    )
    .onNotification("session/cancel", ({ params }) => threads.find(params.sessionId)?.cancel())
    .connect(stream);
  const threads: Threads = new Threads(
    { ...around, client: connection.client, introduction: () => introduction },
    defaults,
  );

  await Promise.race([connection.closed, aborted(interrupt)]);
  connection.close();
  await threads.closeAll();
}
