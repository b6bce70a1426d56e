import { expect, test } from "vitest";
import { readEnvironment } from "../../src/config/environment.ts";
import { chooseModel } from "../../src/models/choose.ts";
import { askServer, isNearby } from "../../src/providers/server-window.ts";
import { remoteModel } from "../../src/providers/wire.ts";
import { read } from "../support/server.mjs";
import { workspace } from "../support/workspace.mjs";
import { listen } from "./support.mjs";

const llama = (n_ctx, more) => ({ "/props": { default_generation_settings: { n_ctx }, ...more } });
const ollama = (context_length) => ({
  "/api/generate": { done: true },
  "/api/ps": {
    models: [
      { name: "other:latest", context_length: 999 },
      { name: "scripted:latest", context_length },
    ],
  },
});

async function windowWith(routes, model, ...flags) {
  const env = ({ url }) => ({ OLLAMA_HOST: url });
  const { code, log, stderr } = await workspace().run([], { routes, env, flags: ["--model", model, ...flags] });
  expect(code).toBe(0);
  return { window: log.find(({ event }) => event === "run").model.window, stderr };
}

const probe = ({ url }, more) =>
  askServer({ endpoint: { baseUrl: `${url}/v1` }, model: "m", transport: { proxy: {}, timeoutMs: 600_000 }, ...more });

test.each(["compat", "anthropic", "openai"])("llama.cpp's window is read behind %s/", async (provider) => {
  expect((await windowWith(llama(20_000), `${provider}/scripted`)).window).toBe(20_000);
});

test("a template that knows no tools is named", async () => {
  const routes = llama(20_000, { chat_template_caps: { supports_tools: false } });
  expect((await windowWith(routes, "compat/scripted")).stderr).toContain("knows no tools");
});

test.each(["ollama", "compat"])("Ollama's small window is used behind %s/, with a warning", async (provider) => {
  const stderr = expect.stringMatching(/only 4096 tokens.*OLLAMA_CONTEXT_LENGTH/);
  expect(await windowWith(ollama(4096), `${provider}/scripted`)).toEqual({ window: 4096, stderr });
});

test("a given window can lower the server's, and never raise it", async () => {
  const given = (tokens) => windowWith(ollama(32_768), "ollama/scripted", "--context-window", String(tokens));
  expect(await given(20_000)).toEqual({ window: 20_000, stderr: expect.not.stringContaining("Ollama") });
  expect(await given(100_000)).toEqual({ window: 32_768, stderr: expect.stringContaining("drops the oldest") });
});

test("an Ollama that does not tell is taken to have its usual window", async () => {
  const stderr = expect.stringContaining("--context-window");
  expect(await windowWith(ollama(undefined), "ollama/scripted")).toEqual({ window: 4096, stderr });
});

test("Ollama is made to load the model first", async () => {
  const models = [];
  const server = await listen(({ url }, response) => {
    if (url === "/api/generate") models.push({ name: "m:latest", context_length: 8192 });
    response.end(JSON.stringify({ models }));
  });
  expect(await probe(server, { isOllama: true })).toEqual({ server: "ollama", window: 8192 });
});

test.each([
  {
    says: "Ollama's count",
    routes: { ...ollama(8192), "/api/show": { model_info: { "general.parameter_count": 7_990_000_001 } } },
    parameters: 7_990_000_001,
  },
  {
    says: "Ollama's rounded size",
    routes: { ...ollama(8192), "/api/show": { details: { parameter_size: "134.52M" } } },
    parameters: 134_520_000,
  },
  {
    says: "the size of a loaded model",
    routes: { "/api/ps": { models: [{ name: "scripted", context_length: 9, details: { parameter_size: "3.1B" } }] } },
    parameters: 3.1e9,
  },
  {
    says: "llama.cpp's only model",
    routes: { ...llama(8192), "/v1/models": { data: [{ id: "m.gguf", meta: { n_params: 3e9 } }] } },
    parameters: 3e9,
  },
  {
    says: "one of llama.cpp's models",
    routes: {
      ...llama(8192),
      "/v1/models": {
        data: [
          { id: "a", meta: { n_params: 1 } },
          { id: "scripted", meta: { n_params: 9e9 } },
        ],
      },
    },
    parameters: 9e9,
  },
  { says: "nothing", routes: { ...llama(8192), "/v1/models": { data: 7 } }, parameters: undefined },
])("the number of parameters is taken from $says", async ({ routes, parameters }) => {
  const server = await listen(({ url }, response) => {
    const answer = routes[url.split("?")[0]];
    response.writeHead(answer ? 200 : 404).end(JSON.stringify(answer));
  });
  const env = readEnvironment({ KERF_BASE_URL: `${server.url}/v1` });
  const { traits } = await chooseModel("compat/scripted", { env, settings: { endpoints: {}, models: {} }, warn() {} });
  expect(traits.parameters).toBe(parameters);
});

test.each([undefined, "<html>", "null", '{"models":7,"default_generation_settings":{"n_ctx":0}}'])(
  "a server that hangs or says something else is left alone: %s",
  async (body) => {
    const methods = new Set();
    const server = await listen(({ method }, response) => (methods.add(method), body && response.end(body)));
    expect(await probe(server)).toBeUndefined();
    expect(methods).not.toContain("POST");
  },
);

test("only servers nearby are asked", () => {
  const hosts = ["localhost:8080", "192.168.1.4", "gpubox", "api.example.com", "10.example.com", "172.32.0.1"];
  expect(hosts.map((host) => isNearby(`http://${host}/v1`))).toEqual([true, true, true, false, false, false]);
});

test("a reply that llama.cpp cut off on the Responses wire is not taken for an answer", async () => {
  const server = await listen((_request, response) => {
    const output = [{ type: "message", content: [{ type: "output_text", text: "Half an ans" }] }];
    const usage = { input_tokens: 5, output_tokens: 50 };
    const event = { type: "response.completed", response: { status: "completed", output, usage } };
    response.writeHead(200, { server: "llama.cpp" }).end(`data: ${JSON.stringify(event)}\n\n`);
  });
  const model = remoteModel(
    { id: "openai/m" },
    { wire: "responses", baseUrl: server.url },
    { proxy: {}, timeoutMs: 600_000 },
  );
  const stopWith = async (maxOutputTokens) =>
    (await model.complete({ tools: [], messages: [], maxOutputTokens }, { signal: new AbortController().signal }))
      .stopReason;
  expect({ at50: await stopWith(50), at51: await stopWith(51) }).toEqual({ at50: "max_tokens", at51: "end_turn" });
});

test("the window that vLLM lists is used", async () => {
  const routes = {
    "/v1/models": {
      data: [
        { id: "other", max_model_len: 4096 },
        { id: "scripted", max_model_len: 24_000 },
      ],
    },
  };
  expect((await windowWith(routes, "compat/scripted")).window).toBe(24_000);
});

/** Counts a digit as a token, as most small models do, and drops the oldest messages of a request that is too long. */
function dropping(window, replies) {
  const count = (value) => {
    const text = JSON.stringify(value);
    const digits = text.replace(/\D/g, "").length;
    return digits + Math.ceil((text.length - digits) / 4);
  };
  return ({ body: { tools = [], messages } }) => {
    const kept = [...messages];
    while (count([tools, kept]) > window && kept.length > 2) kept.splice(1, 1);
    const inputTokens = Math.min(window, count([tools, kept]));
    if (count([tools, messages]) > window) return { text: "FROM A CUT REQUEST", inputTokens };
    return {
      ...((!/summar/i.test(JSON.stringify(messages.at(-1)).slice(-1500)) && replies.shift()) || { text: "whole" }),
      inputTokens,
    };
  };
}

const lmStudio = (context_length) => ({
  "/api/v0/models": { data: [{ id: "scripted", state: "loaded", loaded_context_length: context_length }] },
});

test.each([
  { server: "Ollama", routes: ollama(8192), line: "31415926535 27182818284\n", overflows: true },
  { server: "LM Studio", routes: lmStudio(8192), line: "31415926535 27182818284\n", overflows: true },
  { server: "Ollama", routes: ollama(8192), line: "these are common words.\n", overflows: false },
])("$server never has the last word on a request that it cut (overflows: $overflows)", async (each) => {
  const names = ["a.txt", "b.txt"];
  const w = workspace(Object.fromEntries(names.map((name) => [name, each.line.repeat(170)])));
  const script = dropping(
    8192,
    names.map((name) => read(name)),
  );
  const { code, result, log } = await w.run(script, { wire: "chat", routes: each.routes });
  expect({
    code,
    answer: result.result,
    overflows: log.some(({ event, kind }) => event === "failure" && kind === "overflow"),
  }).toEqual({ code: 0, answer: "whole", overflows: each.overflows });
});
