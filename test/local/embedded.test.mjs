// local/ from the command line down to the engine's process, with a scripted engine in it. Its model has no template,
// and so gets the library's own format.
import fs from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { functionsOf, withoutPlaceholders } from "../../src/providers/local/library-chat/functions.ts";
import { toBlocks, toHistory } from "../../src/providers/local/library-chat/history.ts";
import { listBuilds } from "../../src/providers/local/install.ts";
import { eventually, readLog, workspace } from "../support/workspace.mjs";
import { scriptedNpm, weights } from "./support.mjs";

function setUp(script = [], npmDoes) {
  const w = workspace({ "m.gguf": weights("m"), "a.txt": "first line\n" });
  const ENGINE_LOG = join(w.top, "engine.jsonl");
  const env = {
    ...scriptedNpm(w, npmDoes),
    ENGINE_SCRIPT: JSON.stringify(script),
    ENGINE_LOG,
    KERF_MODEL: "local/m.gguf",
  };
  return {
    w,
    env,
    run: (options) => w.run([], { env, ...options }),
    seen: () => (fs.existsSync(ENGINE_LOG) ? readLog(ENGINE_LOG) : []),
  };
}

const isGone = (pid) =>
  !fs.existsSync(`/proc/${pid}`) || /^State:\s+Z/m.test(fs.readFileSync(`/proc/${pid}/status`, "utf8"));

test("a call runs, and goes back in the model's own words with its result", async () => {
  const { run, seen } = setUp([{ calls: [["read_file", { path: "a.txt", offset: null, limit: 1 }]] }]);
  const { result, log } = await run();
  expect(result).toMatchObject({ complete: true, result: "done", total_cost_usd: 0 });
  expect(log.find(({ event }) => event === "reply").blocks[0].input).toEqual({ path: "a.txt", limit: 1 });
  expect(seen()[1].history.at(-1).response).toMatchObject([
    { rawCall: "raw read_file", result: expect.stringContaining("first line") },
  ]);
});

test("kerf ask ends in a checked citation", async () => {
  const finish = {
    answer: "It says first line.",
    citations: [{ path: "a.txt", start_line: 1, end_line: null, quote: null }],
  };
  const { run } = setUp([{ calls: [["read_file", { path: "a.txt" }]] }, { calls: [["finish", finish]] }]);
  expect((await run({ ask: true })).result).toMatchObject({ complete: true, citations: [{ path: "a.txt" }] });
});

test("the engine is installed once, and neither it nor npm gets a key", async () => {
  const { w, run, seen } = setUp();
  expect((await run()).stderr).toContain("Installing the local engine");
  expect((await run()).stderr).not.toContain("Installing");
  for (const env of [w.text("../npm-env"), JSON.stringify(seen()[0].env)]) {
    expect(env).toContain(w.home);
    expect(env).not.toMatch(/dummy-(anthropic|openai)-key/);
  }
});

test("a failed install says why and leaves nothing", async () => {
  const { w, run } = setUp([], "echo 'npm error network is down' >&2; exit 1");
  expect(await run()).toMatchObject({ code: 1, stderr: expect.stringContaining("network is down") });
  expect(fs.readdirSync(join(w.kerfHome, "engine"))).toEqual([]);
});

test("a file that is missing, no GGUF or not loadable gets its own message", async () => {
  const { w, run } = setUp();
  w.write("page.gguf", "<html>");
  w.write("odd.gguf", weights("broken"));
  const tried = async (name) => {
    const { code, result } = await run({ flags: ["--model", `local/${name}`] });
    return `${code} ${result.result}`;
  };
  expect(await tried("models/none.gguf")).toMatch(/^2 There is no file .*models\/none\.gguf/);
  expect(await tried("page.gguf")).toMatch(/^2 .*not a GGUF file/);
  expect(w.exists("../npm-env")).toBe(false);
  expect(await tried(w.path("odd.gguf").slice(1))).toMatch(
    /^1 .*could not load .*odd\.gguf.*unknown model architecture/,
  );
});

test("a crash of the engine costs one call", async () => {
  const { result, log } = await setUp([{ crash: true }]).run();
  expect(result).toMatchObject({ complete: true, num_turns: 2 });
  expect(log.find(({ event }) => event === "failure").message).toContain("SIGABRT");
});

test("a reply that has fallen into a loop is dropped and made again", async () => {
  const { run, seen } = setUp([{ text: "The test is wrong.\n", repeat: true }]);
  expect((await run()).result).toMatchObject({ complete: true, result: "done", num_turns: 2 });
  expect(seen()[1]).toMatchObject({ history: seen()[0].history, pid: seen()[0].pid });
});

test.each([
  ["SIGINT", 130],
  ["SIGKILL", null],
])("%s ends a reply, and the engine with Kerf", async (signal, code) => {
  const { run, seen } = setUp([{ repeat: true }]);
  const meanwhile = (child) => eventually(() => seen().length > 0).then(() => child.kill(signal));
  expect((await run({ meanwhile })).code).toBe(code);
  await eventually(() => isGone(seen()[0].pid));
});

test("with no key and no model, the error gives the command that needs neither", async () => {
  const env = { KERF_MODEL: "", ANTHROPIC_API_KEY: "", OPENAI_API_KEY: "" };
  const { code, stderr } = await workspace().kerf(["-p", "hello"], [], { env });
  expect([code, stderr]).toEqual([2, expect.stringContaining("kerf --model local/auto -p")]);
});

test("a machine gets the builds for its GPU, and one that needs none", () => {
  const linux = { platform: "linux", arch: "x64" };
  expect(listBuilds(linux)).toEqual(["linux-x64"]);
  expect(listBuilds({ ...linux, gpu: "other" })).toEqual(["linux-x64", "linux-x64-vulkan"]);
  expect(listBuilds({ ...linux, gpu: "nvidia" })).toEqual(expect.arrayContaining(["linux-x64", "linux-x64-cuda"]));
  expect(listBuilds({ platform: "darwin", arch: "arm64" })).toEqual(["mac-arm64-metal"]);
  expect(() => listBuilds({ platform: "freebsd", arch: "x64" })).toThrow("freebsd");
});

test("a reply goes back as it was written: thought, white space and calls", () => {
  const thought = { type: "segment", segmentType: "thought", text: "Hm.", ended: true, raw: ["<think>Hm.</think>"] };
  const functionCalls = ["a", "b"].map((name) => ({ functionName: name, params: {}, raw: [name] }));
  const blocks = toBlocks({ fullResponse: [thought, "\n\n"], functionCalls }, []).map((block) => ({
    ...block,
    id: block.name,
  }));
  const results = ["a", "b"].map((id) => ({ type: "result", call_id: id, text: `of ${id}` }));
  const messages = [
    { role: "assistant", blocks },
    { role: "user", blocks: [...results, { type: "text", text: "Hurry." }] },
  ];
  const call = (name, startsNewChunk) => ({ rawCall: [name], result: `of ${name}`, startsNewChunk });
  expect(toHistory({ system: "", messages }).slice(1)).toMatchObject([
    { type: "model", response: [thought, "\n\n", call("a", true), call("b", false)] },
    { type: "user", text: "Hurry." },
    { type: "model", response: [] },
  ]);
});

test("the grammar lets optional fields be left out, and a null that was asked for stays", () => {
  const properties = { mode: { enum: ["a"] }, parent: { type: ["string", "null"] }, extra: { $ref: "#/x" } };
  const schema = { type: "object", properties, required: ["parent"] };
  const list = { type: "object", properties: { all: { type: "array", items: schema } } };
  const { t, nested } = functionsOf([
    { name: "t", schema },
    { name: "nested", schema: list },
  ]).allowed;
  for (const { oneOf } of [t.params, nested.params.oneOf[1].properties.all.oneOf[0].items]) {
    expect(oneOf.map((ending) => Object.keys(ending.properties).join())).toEqual([
      "parent",
      "parent,mode",
      "parent,mode,extra",
    ]);
    expect(oneOf[2].properties.mode.enum).toEqual(["a", null]);
  }
  expect(withoutPlaceholders({ parent: null, mode: null, extra: { a: null } }, schema)).toEqual({
    parent: null,
    extra: { a: null },
  });
});
