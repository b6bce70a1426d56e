import fs from "node:fs";
import { describe, expect, test } from "vitest";
import { runLoop } from "../../src/library/core.ts";
import { run } from "../../src/library/index.ts";
import { call, read, write } from "../support/server.mjs";
import { readLog, workspace } from "../support/workspace.mjs";

const never = () => new Promise(() => {});
const say = (text) => ({ blocks: [{ type: "text", text }], stopReason: "end_turn" });
const use = (name, input = {}) => ({ blocks: [{ type: "call", id: "c", name, input }], stopReason: "tool_use" });
const toolOf = (name, work, more) => ({ name, description: "A tool.", schema: { type: "object" }, run: work, ...more });

function modelOf(replies, info) {
  const requests = [];
  return {
    requests,
    info: { id: "own/model", window: 100_000, max_output: 1000, ...info },
    complete(request, context) {
      requests.push(structuredClone(request));
      const reply = replies.shift() ?? say("done");
      return typeof reply === "function" ? reply(context) : reply;
    },
    results: () =>
      requests.at(-1).messages.flatMap(({ blocks }) => blocks.flatMap((it) => (it.type === "result" ? it.text : []))),
  };
}

function inWorkspace(prompt, options) {
  const { root, env } = workspace();
  return run(prompt, { root, env, ...options });
}

describe.each([
  ["run", inWorkspace],
  ["runLoop", runLoop],
])("%s", (_name, start) => {
  test("gives each call of an own tool one result, whatever the tool does", async () => {
    const schema = { type: "object", required: ["id"] };
    const tools = [
      toolOf("strict", () => "ran", { schema }),
      toolOf("broken", () => Promise.reject(new Error("It broke."))),
      toolOf("data", () => ({ rows: 2 })),
      toolOf("long", () => "x".repeat(100_000)),
    ];
    const model = modelOf(tools.map(({ name }) => use(name)));
    expect((await start("Go.", { model, tools, approve: () => true })).complete).toBe(true);
    const [strict, broken, data, long] = model.results();
    expect({ strict, broken, data }).toEqual({
      strict: "Bad input for strict: it lacks id.",
      broken: "It broke.",
      data: '{"rows":2}',
    });
    expect(long).toMatch(/^x{30000}\n\[Cut: the result has 100000/);
  });

  test.each([[false], [undefined], ["yes"], [{ allowed: true }]])("takes the answer %j as no", async (answer) => {
    const ran = [];
    const tools = [toolOf("send", () => ran.push("send")), toolOf("look", () => ran.push("look"), { readOnly: true })];
    await start("Go.", { model: modelOf([use("send"), use("look")]), tools, approve: () => answer });
    expect(ran).toEqual(["look"]);
  });

  test.each(["model", "tool", "approval"])("aborts while the %s hangs", async (where) => {
    const stopper = new AbortController();
    const hang = () => (stopper.abort(), never());
    const result = await start("Go.", {
      model: modelOf([where === "model" ? hang : use("slow")]),
      tools: [toolOf("slow", hang)],
      approve: where === "approval" ? hang : () => true,
      signal: stopper.signal,
    });
    expect(result).toMatchObject({ reason: "interrupted", complete: false });
  });

  test("sends nothing when it is aborted from the start", async () => {
    const model = modelOf([]);
    expect((await start("Go.", { model, signal: AbortSignal.abort() })).reason).toBe("interrupted");
    expect(model.requests).toEqual([]);
  });

  test("streams text, retries a transient failure, and gives entries that are safe to change", async () => {
    const [texts, events] = [[], []];
    const streaming = ({ onDelta }) => (onDelta({ type: "text", text: "Hi" }), say("Hi"));
    const model = modelOf([{ failure: "transient", message: "Busy.", billable: false, retryAfterMs: 0 }, streaming]);
    const onEntry = (entry) => (events.push(entry.event), entry.blocks?.splice(0));
    const { result } = await start("Go.", { model, onEntry, onText: (text) => texts.push(text) });
    expect({ result, texts }).toEqual({ result: "Hi", texts: ["Hi"] });
    expect(events.join(" ")).toMatch(/^session run prefix .*user .*failure .*reply .*stop$/);
  });

  test("ends with the cause when the model throws or gives nonsense", async () => {
    const throwing = () => {
      throw new Error("No route.");
    };
    expect(await start("Go.", { model: modelOf([throwing]) })).toMatchObject({ reason: "error", result: "No route." });
    const { result } = await start("Go.", { model: modelOf([{ ...say("x"), usage: { input_tokens: 1 } }]) });
    expect(result).toContain("usage.output_tokens must be a whole number");
    const failure = { failure: "transient", message: "Busy.", billable: true, usage: { input_tokens: 1 } };
    const failed = await start("Go.", { model: modelOf([failure, say("x")]) });
    expect(failed.result).toContain("usage.output_tokens must be a whole number");
  });

  test("stops in good order and rejects when a callback throws", async () => {
    const [mistake, events, ran] = [new Error("My mistake."), [], []];
    const onEntry = ({ event }) => {
      events.push(event);
      if (event === "reply") throw mistake;
    };
    const tools = [toolOf("look", () => ran.push("look"), { readOnly: true })];
    await expect(start("Go.", { model: modelOf([use("look")]), tools, onEntry })).rejects.toBe(mistake);
    expect({ ran, lastEvent: events.at(-1) }).toEqual({ ran: [], lastEvent: "stop" });
  });

  test("keeps its limits", async () => {
    const tools = [toolOf("look", () => "seen", { readOnly: true })];
    const model = modelOf([use("look"), use("look"), use("look")]);
    expect(await start("Go.", { model, tools, limits: { calls: 2 } })).toMatchObject({
      reason: "max_turns",
      num_turns: 2,
    });
    const dear = modelOf([], { price: { input: 1e6, output: 1e6, cache_read: 1e6, cache_write: 1e6 } });
    expect(await start("Go.", { model: dear, limits: { usd: 1 } })).toMatchObject({
      reason: "max_budget",
      num_turns: 0,
    });
  });

  test.each([
    [{ permissionMode: "ask" }, "There is no options.permissionMode"],
    [{ limits: { turns: 3 } }, "There is no options.limits.turns"],
    [{ limits: { calls: NaN } }, "options.limits.calls must be a whole number"],
    [{ limits: { usd: 1 } }, "can't be kept"],
    [{ model: { info: { id: "a" } } }, "options.model.info.window must be"],
    [{ tools: [toolOf("a b", never)] }, "options.tools[0].name must be"],
    [{ tools: [toolOf("a", never), toolOf("a", never)] }, "already a tool named a"],
    [{ signal: {} }, "options.signal must be an AbortSignal"],
  ])("refuses %j", async (options, message) => {
    const model = modelOf([]);
    const wanted = { name: "UsageError", message: expect.stringContaining(message) };
    await expect(start("Go.", { model, ...options })).rejects.toMatchObject(wanted);
    expect(model.requests).toEqual([]);
  });
});

describe("run alone", () => {
  test("gives the command's result object, and entries that are the log's lines", async () => {
    const here = workspace();
    const { env } = await here.serve([write("a.txt", "a"), "Written."]);
    const entries = [];
    const result = await run("Go.", { root: here.root, env, onEntry: (entry) => entries.push(entry) });
    expect(entries).toEqual(readLog(result.log_path));
    expect((await here.kerf(["undo"])).code).toBe(0);
    expect(here.exists("a.txt")).toBe(false);
    const resumed = await here.run(["Again."], { flags: ["--resume", result.session_id] });
    expect(Object.keys(result)).toEqual(Object.keys(resumed.result));
    expect(resumed.requests[0].raw).toContain("Written.");
  });

  test("puts own tools to the gate", async () => {
    const send = async (options) => {
      const model = modelOf([use("send")]);
      await inWorkspace("Go.", { model, tools: [toolOf("send", () => "sent")], ...options });
      return model.results()[0];
    };
    expect(await send({})).toContain("nobody to ask");
    expect(await send({ allow: ["send"] })).toBe("sent");
    expect(await send({ deny: ["send"], approve: () => true })).toContain("deny rule");
  });

  test.each(["bash", "task", "symbols"])("a program's tool named %s takes the built-in one's place", async (name) => {
    const model = modelOf([use(name)]);
    await inWorkspace("Go.", { model, tools: [toolOf(name, () => "own", { readOnly: true })] });
    expect(model.results()).toEqual(["own"]);
    expect(model.requests[0].tools.filter((tool) => tool.name === name)).toHaveLength(1);
  });

  test("asks a program about each change of a patch, in the fields that it knows", async () => {
    const input = "*** Begin Patch\n*** Add File: a.txt\n+a\n*** Add File: secret.txt\n+b\n*** End Patch";
    const model = modelOf([use("apply_patch", { input })]);
    const asked = [];
    function approve({ tool, input: { path } }) {
      asked.push(`${tool} ${path}`);
      return path !== "secret.txt";
    }
    await inWorkspace("Go.", { model, approve, mode: "ask" });
    expect(asked).toEqual(["write_file a.txt", "write_file secret.txt"]);
    expect(model.results()[0]).toContain("did not allow");
  });

  test("researches with checked citations", async () => {
    const here = workspace({ "a.txt": "The sky is green.\n" });
    const { env } = await here.serve([
      read("a.txt"),
      call("finish", { answer: "Green.", citations: [{ path: "a.txt" }] }),
    ]);
    const result = await run("What colour?", { root: here.root, env, research: true });
    expect(result).toMatchObject({ result: "Green.", citations: [{ path: "a.txt", start_line: 1 }] });
  });

  test("runs sessions side by side, and refuses a second writer of one", async () => {
    const { root, env } = workspace();
    let others;
    const meanwhile = async () => {
      const more = [{ resume: "first" }, {}].map((it) => run("Go.", { root, env, model: modelOf([]), ...it }));
      others = await Promise.allSettled(more);
      return say("done");
    };
    await run("Go.", { root, env, name: "first", model: modelOf([meanwhile]) });
    expect(others).toMatchObject([{ reason: { name: "UsageError" } }, { value: { complete: true } }]);
  });

  test("leaves nothing on disk after a wrong call", async () => {
    const { root, env, home } = workspace();
    await expect(run(" ", { root, env })).rejects.toThrow("The prompt must be");
    await expect(run("Go.", { root, env, deny: "Bash" })).rejects.toThrow("options.deny must be an array");
    await expect(run("Go.", { root, env, research: true, check: "x" })).rejects.toThrow("does not apply to research");
    expect(fs.readdirSync(home)).toEqual([]);
  });
});

describe("runLoop alone", () => {
  test("names no flag for a limit", async () => {
    const options = { model: modelOf([use("look"), use("look")]), tools: [toolOf("look", () => "seen")] };
    const { detail } = await runLoop("Go.", { ...options, limits: { calls: 2 } });
    expect(detail).toBe("It reached the limit of 2 model calls.");
  });

  test("goes on from stored entries, even if they were cut in a call", async () => {
    const tools = [toolOf("send", () => "sent")];
    const { entries } = await runLoop("First.", { model: modelOf([use("send")]), tools });
    expect(entries.find(({ event }) => event === "result").output).toBe("sent");
    const history = JSON.parse(
      JSON.stringify(
        entries.slice(
          0,
          entries.findIndex(({ event }) => event === "result"),
        ),
      ),
    );
    const model = modelOf([]);
    const next = await runLoop("Second.", { model, tools, history, system: "New words." });
    expect(model.results()).toEqual([expect.stringMatching(/unknown/i)]);
    expect(model.requests[0].system).toBe("New words.");
    expect(next.entries.map(({ seq }) => seq)).toEqual([...next.entries.keys()]);
    await expect(runLoop("x", { model, history: entries.slice(3) })).rejects.toThrow("must be a whole log");
  });
});

test("what an own tool changes in the project is in the receipt and in undo", async () => {
  const w = workspace({ "a.txt": "mine" });
  const tools = [toolOf("tidy", () => fs.rmSync(w.path("a.txt")))];
  const result = await run("Go.", {
    root: w.root,
    env: w.env,
    model: modelOf([use("tidy")]),
    tools,
    allow: ["tidy"],
  });
  expect(result.receipt.files_changed).toEqual(["a.txt"]);
  await w.kerf(["undo"]);
  expect(w.text("a.txt")).toBe("mine");
});
