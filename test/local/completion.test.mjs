// The engine's process on a model with a template: replies, budgets, and what is not evaluated twice.
import fs from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { installEngine } from "../../src/providers/local/install.ts";
import { loadModel } from "../../src/providers/local/model.ts";
import { readLog, workspace } from "../support/workspace.mjs";
import { scriptedNpm, weights } from "./support.mjs";
import { CHANNELS, READ_TOOL, TEMPLATES, user } from "./templates.mjs";

const NO_THOUGHT = "<think>\n\n</think>\n";
const CALL = '<tool_call>\n{"name": "read", "arguments": {"path": "a.txt"}}\n</tool_call>';
const SYSTEM = "Be brief. ".repeat(30);
const QUESTION = "What is in the file? ".repeat(20);

function setUp(script = [], more) {
  const w = workspace({ "m.gguf": weights("m"), "a.txt": "first line\n" });
  const ENGINE_LOG = join(w.top, "engine.jsonl");
  const ENGINE_SCRIPT = JSON.stringify(script.map((turns) => ({ turns: [turns].flat() })));
  const env = { ...scriptedNpm(w), ENGINE_SCRIPT, ENGINE_LOG, ENGINE_TEMPLATE: TEMPLATES.smolLM3, ...more };
  const prefixFolder = join(w.top, "prompts");
  const statuses = [];
  const { signal } = new AbortController();

  /** A new process each time, as in a new run. */
  async function open(window = 4096) {
    const engineFolder = await installEngine({ folder: join(w.top, "engine"), env, signal, announce() {} });
    const load = { path: w.path("m.gguf"), window, threads: { atMost: 1 }, prefixFolder };
    const model = await loadModel({ engineFolder, env, load, status: (line) => statuses.push(line) }, signal);
    onTestFinished(() => model.close());
    const defaults = { system: SYSTEM, tools: [READ_TOOL], messages: [user(QUESTION)], effort: "none" };
    const ask = (request) =>
      model.complete({ ...defaults, maxOutputTokens: 400, ...request }, { signal, onDelta() {} });
    return { model, ask };
  }
  const saved = () => fs.readdirSync(prefixFolder).map((name) => join(prefixFolder, name));
  return { w, env, open, statuses, saved, prefixFolder, ENGINE_LOG };
}

test("a run makes a call in the model's syntax, and reads only the result anew", async () => {
  const { w, env, ENGINE_LOG } = setUp([NO_THOUGHT + CALL.replace("read", "read_file")]);
  const { result, log } = await w.run([], { env, flags: ["--model", "local/m.gguf", "--effort", "none"] });
  expect(result).toMatchObject({ complete: true, result: "done" });
  const [first, second] = log.filter(({ event }) => event === "reply").map(({ usage }) => usage);
  expect(second.cache_read_tokens).toBe(first.input_tokens + first.output_tokens);
  expect(readLog(ENGINE_LOG)[1].completion.prompt.body.join("")).toMatch(/"read_file"[^]*first line/);
});

test("a model that names channels is led from its thought to its answer", async () => {
  const thought = `${CHANNELS.toThought}Hm.`;
  const turns = [`${thought}<|end|><|start|>assistant<|channel|>commentary`, `${thought}${CHANNELS.toAnswer}${CALL}`];
  const { ask } = await setUp([turns], { ENGINE_TEMPLATE: CHANNELS.template }).open();
  expect((await ask({ effort: "high" })).blocks).toMatchObject([{ type: "thinking", text: "Hm." }, { name: "read" }]);
});

test("the model's size is reported", async () => {
  expect((await setUp().open()).model.parameters).toBe(9e9);
});

test("progress counts up and is cleared, and a prompt that is held shows none", async () => {
  const { open, statuses } = setUp();
  const { ask } = await open();
  await ask();
  const counts = statuses.slice(0, -1).map((line) => Number(/: (\d+) of/.exec(line)[1]));
  expect({ first: counts[0], grew: counts[1] > 0, last: statuses.at(-1) }).toEqual({ first: 0, grew: true, last: "" });
  statuses.length = 0;
  await ask();
  expect(statuses).toEqual([]);
});

test("a long reply shows how much of it is written, and then clears the line", async () => {
  const reply = "The loop adds each price once, whatever the quantity of the item.";
  const { open, statuses } = setUp([NO_THOUGHT + reply]);
  await (await open()).ask();
  const counts = statuses.flatMap((line) => /^Writing: (\d+) characters/.exec(line)?.[1] ?? []).map(Number);
  expect(counts[0]).toBeLessThan(reply.length);
  expect({ lastCount: counts.at(-1), lastStatus: statuses.at(-1) }).toEqual({
    lastCount: reply.length,
    lastStatus: "",
  });
});

describe.each([
  { kind: "attention", env: {} },
  { kind: "recurrent", env: { ENGINE_RECURRENT: "1" } },
])("a model of $kind layers", ({ env }) => {
  test("samples a repeated request afresh, and reads only its last token again", async () => {
    const { open, ENGINE_LOG } = setUp([], env);
    const { ask } = await open();
    const seedsOfReply = async () => {
      fs.rmSync(`${ENGINE_LOG}.seeds`, { force: true });
      const { usage } = await ask();
      return { read: usage.input_tokens, seeds: readLog(`${ENGINE_LOG}.seeds`) };
    };
    const first = await seedsOfReply();
    const second = await seedsOfReply();
    expect(second.read).toBe(1);
    expect(second.seeds.filter((seed) => first.seeds.includes(seed))).toEqual([]);
  });

  test("keeps the system text for another run, and a conversation while another one goes on", async () => {
    const { open } = setUp([], env);
    await (await open()).ask();
    const { ask } = await open();
    const other = await ask({ messages: [user("Something else. ".repeat(20))] });
    expect(other.usage.cache_read_tokens).toBeGreaterThan(SYSTEM.length);
    expect((await ask()).usage.input_tokens).toBe(1);
  });
});

test("the context grows within a reply, for a longer prompt and for a saved state, and loses nothing", async () => {
  const long = Array.from({ length: 200 }, (_, at) => at).join();
  const { open } = setUp([NO_THOUGHT + long]);
  const { ask } = await open(20_000);
  const messages = [user("q".repeat(3200))];
  const first = await ask({ messages, maxOutputTokens: 2000 });
  expect(first).toMatchObject({ blocks: [{ text: long }], usage: { input_tokens: expect.toSatisfy((n) => n < 4000) } });
  const second = await ask({ messages: [...messages, { role: "assistant", ...first }, user("r".repeat(5000))] });
  expect(second.usage.cache_read_tokens).toBe(first.usage.input_tokens + first.usage.output_tokens);
  expect((await (await open(20_000)).ask()).usage.cache_read_tokens).toBeGreaterThan(SYSTEM.length);
});

test("a saved state is private, is replaced by a longer one, and serves no other weights", async () => {
  const { w, open, saved, prefixFolder } = setUp();
  const { ask } = await open();
  const { blocks } = await ask();
  await ask({ messages: [user(QUESTION), { role: "assistant", blocks }, user(QUESTION)] });
  expect({ files: saved().length, mode: fs.statSync(prefixFolder).mode & 0o777 }).toEqual({ files: 1, mode: 0o700 });
  w.write("m.gguf", weights("n", 1000));
  expect((await (await open()).ask()).usage.cache_read_tokens).toBe(0);
});

test("a damaged state, or a folder that can't be made, costs only time", async () => {
  const { open, saved, prefixFolder } = setUp();
  const readAfresh = { stopReason: "end_turn", usage: { cache_read_tokens: 0 } };
  await (await open()).ask();
  fs.truncateSync(saved()[0], 2000);
  expect(await (await open()).ask()).toMatchObject(readAfresh);
  fs.rmSync(prefixFolder, { recursive: true });
  fs.writeFileSync(prefixFolder, "");
  expect(await (await open()).ask()).toMatchObject(readAfresh);
});

test("the oldest states go when the store is full", async () => {
  const { open, saved, prefixFolder } = setUp();
  const old = join(prefixFolder, "another-model.state");
  fs.mkdirSync(prefixFolder);
  fs.writeFileSync(old, "");
  fs.truncateSync(old, 2e9);
  fs.utimesSync(old, 1, 1);
  await (await open()).ask();
  expect({ files: saved().length, old: fs.existsSync(old) }).toEqual({ files: 1, old: false });
});

test("drafts from the prompt change nothing in a reply that departs from it", async () => {
  const code = "def area(width, height):\n    return width + height  # é\n";
  const fixed = code.replace("+", "*").repeat(2).trim();
  const { ask } = await setUp([NO_THOUGHT + fixed]).open();
  expect(await ask({ messages: [user(code)] })).toMatchObject({ blocks: [{ text: fixed }], stopReason: "end_turn" });
});

test("a thought is closed at its budget, and the reply goes on", async () => {
  const thought = `<think>${"a".repeat(49)}`;
  const { ask } = await setUp([[`${thought}${"a".repeat(99)}`, `${thought}\n</think>\n\nAnswer.`]]).open();
  expect((await ask({ effort: "high", maxOutputTokens: 100 })).blocks).toMatchObject([
    { type: "thinking", text: "a".repeat(49) },
    { type: "text", text: "Answer." },
  ]);
});

test("a reply that must call does so, at once or where it would have ended", async () => {
  const afterThought = "<think>Hm.</think>Prose.";
  const script = [
    [`${NO_THOUGHT}Prose.`, NO_THOUGHT + CALL],
    [afterThought, `${afterThought}\n${CALL}`],
  ];
  const { ask } = await setUp(script).open();
  const kinds = async (effort) => (await ask({ toolChoice: "required", effort })).blocks.map(({ type }) => type);
  expect(await kinds("none")).toEqual(["call"]);
  expect(await kinds("high")).toEqual(["thinking", "text", "call"]);
});

test("a reply ends at a stop text or at its limit, and a prompt that leaves no room is an overflow", async () => {
  const { ask } = await setUp(Array(2).fill(`${NO_THOUGHT}One. Two. Three.`)).open(2048);
  expect(await ask({ stop: [" Three"] })).toMatchObject({ blocks: [{ text: "One. Two." }], stopReason: "end_turn" });
  expect(await ask({ maxOutputTokens: 4 })).toMatchObject({
    blocks: [{ text: "One." }],
    stopReason: "max_tokens",
    usage: { output_tokens: 4 },
  });
  expect(await ask({ system: "x".repeat(2000) })).toMatchObject({ failure: "overflow", tokens: { allowed: 2048 } });
});
