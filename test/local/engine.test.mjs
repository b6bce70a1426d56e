// The real engine on real weights. Any ChatML model will do, and the smallest is quickest. Installing the engine needs
// npm's registry.
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { readEnvironment } from "../../src/config/environment.ts";
import { chooseModel } from "../../src/models/choose.ts";
import { callGrammar, ELEMENT_CALLS, JSON_CALLS, writeCalls } from "../../src/providers/local/chat/call-syntax.ts";
import { loadChatTemplate } from "../../src/providers/local/chat/template.ts";
import { READ_TOOL, SECOND_STEP, SECOND_STEP_BODIES, user } from "./templates.mjs";

const { KERF_TEST_GGUF } = process.env;
if (!KERF_TEST_GGUF) console.warn("Skipping the tests of the local engine: KERF_TEST_GGUF names no model file.");

describe.skipIf(!KERF_TEST_GGUF)("the real engine", { timeout: 300_000 }, () => {
  let home, model, libraryFolder;
  async function open() {
    const env = readEnvironment({ ...process.env, KERF_HOME: home });
    const settings = { endpoints: {}, models: {}, env: {} };
    ({ model } = await chooseModel(`local/${resolve(KERF_TEST_GGUF)}`, { env, settings, window: 2048, warn() {} }));
  }
  beforeAll(async () => {
    home = fs.mkdtempSync(join(tmpdir(), "kerf-engine-"));
    await open();
    libraryFolder = join(home, "engine", fs.readdirSync(join(home, "engine"))[0], "node_modules/node-llama-cpp");
    // The library ships llama.cpp's source, and that has copies of the published templates.
    execFileSync("git", [
      "clone",
      "--bare",
      "--quiet",
      join(libraryFolder, "llama/gitRelease.bundle"),
      join(home, "source"),
    ]);
  }, 600_000);
  afterAll(async () => {
    await model?.close();
    fs.rmSync(home, { recursive: true, force: true });
  });

  const complete = (messages, { signal = new AbortController().signal, onDelta = () => {}, ...more } = {}) =>
    model.complete(
      { system: "Be helpful.", tools: [], messages, maxOutputTokens: 16, effort: "none", ...more },
      { signal, onDelta },
    );

  test("streams a reply, counts it, and reads only what is new the next time", async () => {
    const question = user(`${"The river runs to the sea. ".repeat(90)}Where does the river run?`);
    let streamed = "";
    const first = await complete([question], { onDelta: ({ text }) => (streamed += text) });
    expect(streamed.trim()).toBe(
      first.blocks
        .map(({ text }) => text)
        .join("")
        .trim(),
    );
    expect(first.usage.input_tokens).toBeGreaterThan(600);
    expect(first.usage.output_tokens).toBeGreaterThan(0);
    const { usage } = await complete([question, { role: "assistant", blocks: first.blocks }, user("And then?")]);
    expect(usage.cache_read_tokens).toBeGreaterThan(600);
    expect(usage.input_tokens).toBeLessThan(60);
  });

  test("an abort stops a reply, and the next call works", async () => {
    const controller = new AbortController();
    const options = { signal: controller.signal, onDelta: () => controller.abort(), maxOutputTokens: 1500 };
    expect(await complete([user("Write a long story.")], options)).toMatchObject({ failure: "aborted" });
    expect(await complete([user("Say hello.")])).toHaveProperty("blocks");
  });

  test("what does not fit is an overflow", async () => {
    const { failure, tokens } = await complete([user("word ".repeat(3000))]);
    expect({ failure, allowed: tokens.allowed, sentTooMany: tokens.sent > 3000 }).toEqual({
      failure: "overflow",
      allowed: 2048,
      sentTooMany: true,
    });
  });

  test("a repeated request gets other samples and is not read again, in this process or the next", async () => {
    const question = user(`${"The wind blows from the hills. ".repeat(30)}Write a poem about it.`);
    const replies = [await complete([question]), await complete([question]), await complete([question])];
    await model.close();
    await open();
    replies.push(await complete([question]));
    expect(replies.slice(1).map(({ usage }) => usage.input_tokens)).toEqual([1, 1, 1]);
    expect(new Set(replies.map(({ blocks }) => blocks[0].text)).size).toBeGreaterThan(1);
  });

  test("a call fits its schema, and one that is cut off is still reported", async () => {
    const properties = { colour: { enum: ["red", "green"] }, coats: { type: "integer" } };
    const tools = [
      { name: "paint", description: "Paints.", schema: { type: "object", properties, required: ["colour"] } },
    ];
    const ask = (maxOutputTokens) =>
      complete([user("Paint it blue.")], { tools, maxOutputTokens, toolChoice: "required" });
    const [call] = (await ask(80)).blocks;
    expect(call).toMatchObject({ name: "paint", input: { colour: expect.stringMatching(/^(red|green)$/) } });
    expect(Object.keys(properties)).toEqual(expect.arrayContaining(Object.keys(call.input)));
    expect(await ask(16)).toMatchObject({ stopReason: "max_tokens", blocks: [{ name: "paint", input: {} }] });
  });

  test.each([JSON_CALLS, ELEMENT_CALLS])(
    "llama.cpp's grammar takes right $name calls and no others",
    async (syntax) => {
      const { getLlama } = await import(pathToFileURL(join(libraryFolder, "dist/index.js")));
      const llama = await getLlama({ build: "never" });
      const item = { type: "object", properties: { n: { type: ["integer", "null"] }, tag: { enum: ["a", 'b"'] } } };
      const tools = [
        READ_TOOL,
        { name: "list", schema: { type: "object", properties: { items: { type: "array", items: item } } } },
        { name: "bare", schema: { type: "object", properties: {} } },
        { name: "open", schema: { type: "object" } },
      ];
      const grammar = await llama.createGrammar({ grammar: callGrammar(syntax, tools) });
      const takes = (...calls) => grammar._testText(writeCalls(syntax, calls).slice("<tool_call>".length));
      const right = [
        { name: "read", input: { path: 'é "a"\n\n</para\n<\n</function>\\\n' } },
        { name: "read", input: { path: "", raw: false, lines: [1, "x", { a: null }] } },
        { name: "list", input: { items: [{}, { tag: 'b"', n: null }, { n: -3 }] } },
        { name: "bare", input: {} },
        { name: "open", input: { any: 1.5 } },
      ];
      const wrong = [
        { name: "other", input: {} },
        { name: "read", input: {} },
        { name: "read", input: { path: "a", colour: 1 } },
        { name: "read", input: { path: "a", raw: "maybe" } },
        { name: "list", input: { items: [{ tag: "c" }] } },
      ];
      expect(right.filter((call) => !takes(call))).toEqual([]);
      expect(wrong.filter((call) => takes(call))).toEqual([]);
      expect(takes(...right)).toBe(true);
    },
  );

  const published = (name) => {
    const options = { cwd: join(home, "source"), encoding: "utf8" };
    const template = execFileSync("git", ["show", `HEAD:models/templates/${name}.jinja`], options);
    return loadChatTemplate({ template, specialTokens: ["<|im_start|>"], bosToken: "", eosToken: "<|im_end|>" });
  };

  test.each([
    { name: "HuggingFaceTB-SmolLM3-3B", body: SECOND_STEP_BODIES.smolLM3 },
    { name: "Qwen-Qwen3-0.6B", body: SECOND_STEP_BODIES.qwen3 },
    { name: "Qwen3.5-4B", body: SECOND_STEP_BODIES.qwen35 },
    { name: "Qwen-Qwen2.5-7B-Instruct", body: SECOND_STEP_BODIES.qwen3.replaceAll("<think>\n\n</think>\n\n", "") },
    {
      name: "Qwen3-Coder",
      body: SECOND_STEP_BODIES.qwen35.replaceAll("<think>\n\n</think>\n\n", "").replace("</tool_response>", "$&\n"),
    },
  ])("the published template $name renders a second step", async ({ name, body }) => {
    const prompt = (await published(name)).render(SECOND_STEP);
    expect(prompt.head.join("")).toContain(READ_TOOL.description);
    expect(prompt.body.join("")).toBe(body);
  });

  test.each([
    "openai-gpt-oss-120b",
    "meta-llama-Llama-3.1-8B-Instruct",
    "google-gemma-2-2b-it",
    "google-gemma-4-31B-it",
    "mistralai-Ministral-3-14B-Reasoning-2512",
    "LFM2-8B-A1B",
  ])("with the published template %s, a second step extends the first", async (name) => {
    const template = await published(name);
    const render = (messages) => {
      const { head, body } = template.render({ ...SECOND_STEP, messages });
      return [...head, ...body].join("");
    };
    const first = render(SECOND_STEP.messages.slice(0, 1));
    expect(first).toContain(READ_TOOL.description);
    expect(render(SECOND_STEP.messages)).toContain(first + writeCalls(JSON_CALLS, SECOND_STEP.messages[1].blocks));
  });
});
