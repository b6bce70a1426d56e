// local/ from the command line down to the engine's process, with a scripted engine in it. Its model has no template,
// and so gets ChatML.
import fs from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { JSON_CALLS, writeCalls } from "../../src/providers/local/chat/call-syntax.ts";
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

const calling = (name, input) => ({ turns: [writeCalls(JSON_CALLS, [{ name, input }])] });

test("a call runs, and goes back in the model's own words with its result", async () => {
  const reply = calling("read_file", { path: "a.txt", limit: 1 });
  const { run, seen } = setUp([reply]);
  expect((await run()).result).toMatchObject({ complete: true, result: "done", total_cost_usd: 0 });
  expect(seen()[1].completion.prompt.body.join("")).toContain(
    `${reply.turns[0]}<|im_end|>\n<|im_start|>user\n1|first line`,
  );
});

test("kerf ask ends in a checked citation", async () => {
  const finish = { answer: "It says first line.", citations: [{ path: "a.txt", start_line: 1 }] };
  const { run } = setUp([calling("read_file", { path: "a.txt" }), calling("finish", finish)]);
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
  const { run, seen } = setUp([{ repeat: "The test is wrong.\n" }]);
  expect((await run()).result).toMatchObject({ complete: true, result: "done", num_turns: 2 });
  expect(seen()[1]).toMatchObject({ completion: { prompt: seen()[0].completion.prompt }, pid: seen()[0].pid });
});

test.each([
  ["SIGINT", 130],
  ["SIGKILL", null],
])("%s ends a reply, and the engine with Kerf", async (signal, code) => {
  const { run, seen } = setUp([{ repeat: "<think>" }]);
  const meanwhile = (child) => eventually(() => seen().length > 0).then(() => child.kill(signal));
  expect((await run({ meanwhile })).code).toBe(code);
  await eventually(() => isGone(seen()[0].pid));
});

test("with no key and no model, the error gives the command that needs neither", async () => {
  const env = { KERF_MODEL: "", ANTHROPIC_API_KEY: "", OPENAI_API_KEY: "" };
  const { code, stderr } = await workspace().kerf(["-p", "hello"], [], { env });
  expect({ code, stderr }).toEqual({ code: 2, stderr: expect.stringContaining("kerf --model local/auto -p") });
});

test("a machine gets the builds for its GPU, and one that needs none", () => {
  const linux = { platform: "linux", arch: "x64" };
  expect(listBuilds(linux)).toEqual(["linux-x64"]);
  expect(listBuilds({ ...linux, gpu: "other" })).toEqual(["linux-x64", "linux-x64-vulkan"]);
  expect(listBuilds({ ...linux, gpu: "nvidia" })).toEqual(expect.arrayContaining(["linux-x64", "linux-x64-cuda"]));
  expect(listBuilds({ platform: "darwin", arch: "arm64" })).toEqual(["mac-arm64-metal"]);
  expect(() => listBuilds({ platform: "freebsd", arch: "x64" })).toThrow("freebsd");
});
