// An editor for tests: the SDK's own client on the built `kerf acp`. Each line that Kerf writes must fit the schema.
import { once } from "node:events";
import { createRequire } from "node:module";
import { createInterface } from "node:readline";
import { Readable, Writable } from "node:stream";
import { client, ndJsonStream } from "@agentclientprotocol/sdk";
import { Ajv2020 } from "ajv/dist/2020.js";
import { expect, onTestFinished } from "vitest";

const { $defs } = createRequire(import.meta.url)("@agentclientprotocol/sdk/schema/v1/schema.json");
const ajv = new Ajv2020({ strict: false, validateFormats: false }).addSchema({ $defs }, "acp");

const typeFor = (method, ending) =>
  Object.keys($defs).find((name) => $defs[name]["x-method"] === method && name.endsWith(ending));

/** What is wrong with a line. `asked` has the method of each request by its id, as a response's type depends on it. */
export function problemWith(line, asked) {
  if (!line.startsWith('{"jsonrpc":"2.0"')) return `not the protocol: ${line}`;
  const { id, method, params, result, error } = JSON.parse(line);
  const check = (type, value) => (ajv.validate(`acp#/$defs/${type}`, value) ? undefined : `not a ${type}: ${line}`);
  if (method) return check(typeFor(method, id === undefined ? "Notification" : "Request"), params);
  return error ? check("Error", error) : check(typeFor(asked.get(id), "Response"), result);
}

export const selected = (option) => ({ outcome: { outcome: "selected", optionId: option.optionId } });
export const choosing = (kind) => (question) => selected(question.options.find((option) => option.kind === kind));

/** Starts Kerf in the home folder, as editors start it anywhere. Set `answer` or `fillIn` to reply otherwise. */
export async function startEditor(w, script = [], options = {}) {
  const { flags = [], env, capabilities = {}, clientInfo, spawned, ...serving } = options;
  const server = await w.serve(script, serving);
  const child = w.start(["acp", ...flags], { cwd: w.home, env: { ...server.env, ...env }, spawned });
  const exited = once(child, "close").then(([code]) => code);
  const editor = { child, exited, requests: server.requests, lines: [], updates: [], questions: [], stderr: "" };
  editor.answer = choosing("allow_once");
  child.stderr.setEncoding("utf8").on("data", (text) => (editor.stderr += text));
  createInterface({ input: child.stdout }).on("line", (line) => editor.lines.push(line));

  const asked = new Map();
  const wire = ndJsonStream(Writable.toWeb(child.stdin), Readable.toWeb(child.stdout));
  const writer = wire.writable.getWriter();
  const writable = new WritableStream({
    write(message) {
      if (message.method) asked.set(message.id, message.method);
      return writer.write(message);
    },
  });
  const { agent } = client()
    .onNotification("session/update", ({ params }) => {
      editor.updates.push({ sessionId: params.sessionId, ...params.update });
    })
    .onRequest("session/request_permission", ({ params }) => {
      editor.questions.push(params);
      return editor.answer(params);
    })
    .onRequest("elicitation/create", ({ params }) => {
      editor.questions.push(params);
      return editor.fillIn(params);
    })
    .connect({ readable: wire.readable, writable });

  onTestFinished(async () => {
    await editor.leave();
    expect(editor.lines.flatMap((line) => problemWith(line, asked) ?? [])).toEqual([]);
    expect(server.requests.flatMap(({ problem }) => problem ?? [])).toEqual([]);
  });
  const of = (kind) => editor.updates.filter(({ sessionUpdate }) => sessionUpdate === kind);
  return Object.assign(editor, {
    of,
    hello: await agent.request("initialize", { protocolVersion: 1, clientCapabilities: capabilities, clientInfo }),
    ask: (method, params) => agent.request(method, params),
    open: async (more) => (await agent.request("session/new", { cwd: w.root, mcpServers: [], ...more })).sessionId,
    load: (sessionId) => agent.request("session/load", { sessionId, cwd: w.root, mcpServers: [] }),
    /** A part of the prompt is a text or a block. */
    prompt(sessionId, ...parts) {
      const prompt = parts.map((part) => (typeof part === "string" ? { type: "text", text: part } : part));
      return agent.request("session/prompt", { sessionId, prompt });
    },
    cancel: (sessionId) => agent.notify("session/cancel", { sessionId }),
    leave() {
      child.stdin.end();
      return exited;
    },
    said: (kind = "agent_message_chunk") => of(kind).reduce((all, { content }) => all + (content.text ?? ""), ""),
    /** Each call, with its updates applied. */
    calls: () =>
      of("tool_call").map((call) =>
        Object.assign(
          { ...call },
          ...of("tool_call_update").filter(({ toolCallId }) => toolCallId === call.toolCallId),
        ),
      ),
  });
}
