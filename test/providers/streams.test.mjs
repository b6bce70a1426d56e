import { once } from "node:events";
import { createServer } from "node:http";
import { setImmediate as tick } from "node:timers/promises";
import fc from "fast-check";
import { describe, expect, onTestFinished, test } from "vitest";
import { remoteModel } from "../../src/providers/wire.ts";
import { read, write } from "../support/server.mjs";
import { frame, WIRES } from "../support/wires.mjs";
import { MODELS, workspace } from "../support/workspace.mjs";

const SOON = { "retry-after-ms": "1" };

describe.each(Object.keys(MODELS))("on the %s wire", (wire) => {
  test("a cut stream, an overload inside a 200 and a 529 are retried, with no partial call run and no text twice", async () => {
    const w = workspace();
    const broken = { text: "Half a thought. ".repeat(60), thinking: "Hm.", ...write("a", "x".repeat(2000)) };
    const run = await w.run([{ ...broken, cut: 5 }, { ...broken, fail: 3 }, { status: 529, headers: SOON }, "Whole."], {
      wire,
    });
    expect({
      code: run.code,
      result: run.result.result,
      num_turns: run.result.num_turns,
      "a exists": w.exists("a"),
    }).toEqual({ code: 0, result: "Whole.", num_turns: 4, "a exists": false });
    expect(new Set(run.requests.map(({ raw }) => raw)).size).toBe(1);
    expect(run.stderr.match(/Retrying in/g)).toHaveLength(3);
  });

  test("silence before the first byte or between bytes ends at the configured timeout, and a slow stream does not", async () => {
    const w = workspace();
    w.settings({ timeoutSeconds: 1.5 });
    const run = await w.run(
      [() => new Promise(() => {}), { text: "So", stall: 1 }, { text: "x".repeat(8000), pace: 100 }],
      { wire },
    );
    expect({ code: run.code, result: run.result.result.length }).toEqual({ code: 0, result: 8000 });
    expect(run.stderr.match(/sent nothing for 1.5 s/g).length).toBeGreaterThanOrEqual(2);
  });

  test("cached tokens cost the same on every wire, and effort is sent", async () => {
    const w = workspace();
    w.settings({ models: { [MODELS[wire]]: { price: { input: 10, output: 100, cacheRead: 1 } } } });
    const { result, requests } = await w.run([{ text: "Hi.", cachedTokens: 900, outputTokens: 50 }], {
      wire,
      flags: ["--effort", "high"],
    });
    const [{ tokens, body }] = requests;
    expect(result.usage).toMatchObject({ input_tokens: tokens - 900, cache_read_tokens: 900, output_tokens: 50 });
    expect(result.total_cost_usd).toBeCloseTo(((tokens - 900) * 10 + 900 + 5000) / 1e6, 9);
    expect(body.output_config?.effort ?? body.reasoning?.effort ?? body.reasoning_effort).toBe("high");
  });

  test("property: a stream split at any byte gives the same reply", async () => {
    const reply = {
      serial: 1,
      thinking: "Think 🤔",
      text: "Grüße 世界 😀\n\ndata: x",
      calls: [{ id: "c1", name: "read_file", input: { path: "é😀.txt" } }],
    };
    const events = WIRES[wire === "chat" ? "completions" : wire].stream(
      reply,
      { input: 9, output: 5, cached: 0 },
      { messages: [] },
    );
    const bytes = Buffer.from(events.map(frame).join(""));
    let cuts = [];
    const server = createServer(async (incoming, response) => {
      incoming.resume();
      for (const [at, end] of [...cuts, bytes.length].entries()) {
        await new Promise((written) => response.write(bytes.subarray(cuts[at - 1] ?? 0, end), written));
        await tick();
      }
      response.end();
    });
    await once(server.listen(0, "127.0.0.1"), "listening");
    onTestFinished(() => server.close().closeAllConnections());
    const model = remoteModel(
      { id: "x/y" },
      { wire, baseUrl: `http://127.0.0.1:${server.address().port}` },
      { proxy: {}, timeoutMs: 20_000 },
    );
    const complete = () =>
      model.complete(
        { system: "s", tools: [], messages: [], maxOutputTokens: 99, cacheKey: "" },
        { signal: new AbortController().signal, onDelta() {} },
      );
    const whole = await complete();
    expect(whole.blocks).toMatchObject([
      { text: reply.thinking },
      { text: reply.text },
      { input: reply.calls[0].input },
    ]);
    const everyByte = Array.from({ length: bytes.length - 1 }, (_, at) => at + 1);
    const property = fc.asyncProperty(
      fc.uniqueArray(fc.integer({ min: 1, max: bytes.length - 1 })),
      async (offsets) => {
        cuts = offsets.toSorted((a, b) => a - b);
        expect(await complete()).toEqual(whole);
      },
    );
    await fc.assert(property, { seed: 3, numRuns: 30, examples: [[everyByte]] });
  });
});

test("Chat calls are assembled whatever their shape", async () => {
  const [a, b] = ['{"path":"a"}', '{"path":"b"}'];
  const piece = (fields, name, json) => ({ tool_calls: [{ ...fields, function: { name, arguments: json } }] });
  const name = "read_file";
  const shapes = [
    [piece({ id: "x" }, name, '{"path"'), piece({ id: "y" }, name, b), piece({ id: "x" }, undefined, ':"a"}')],
    [piece({ index: 0 }, name, ""), piece({ index: 1 }, name, b), piece({ index: 0 }, undefined, a)],
    [piece({ index: 0, id: "p" }, name, a), piece({ index: 0, id: "q" }, name, b)],
    [piece({ index: 0 }, name, a), piece({ index: 0 }, name, b)],
    [piece({ index: 0, id: "r" }, name, a), piece({ index: 1, id: "r" }, name, b)],
    [piece({}, name, '{"path"'), piece({}, undefined, ':"a"}'), piece({}, name, b)],
    [
      piece({ index: 0 }, undefined, a),
      piece({ index: 0, id: "late" }, name),
      piece({ index: 1 }, "read_"),
      piece({ index: 1 }, "file", b),
    ],
    [
      piece({ index: 0, id: "s" }, name, '{"path"'),
      piece({ index: 0, id: "s" }, name, ':"a"}'),
      piece({ index: 1, id: "" }, name, { path: "b" }),
    ],
  ];
  for (const batch of [shapes.slice(0, 4), shapes.slice(4)]) {
    const { results } = await workspace({ a: "A", b: "B" }).run(
      batch.map((deltas) => ({ deltas })),
      { wire: "chat" },
    );
    expect(results).toEqual(batch.flatMap(() => ["1|A", "1|B"]));
  }
});

test("Chat: [DONE] alone ends a reply whose calls parse, a finish of error does not, and empty arguments mean none", async () => {
  const script = [
    { text: "x", stop: "error" },
    { calls: [{ name: "glob", arguments: "{" }], stop: "none" },
    { calls: [{ name: "list_dir", arguments: "" }], stop: "none" },
  ];
  const run = await workspace({ a: "" }).run(script, { wire: "chat" });
  expect({ results: run.results, num_turns: run.result.num_turns }).toEqual({ results: ["a  0 B"], num_turns: 4 });
});

test("Chat: missing usage is estimated and labelled, and a reported cost is the cost", async () => {
  const estimated = await workspace().run([{ text: "Hi.", usage: null }], { wire: "chat" });
  expect(estimated.result.estimated).toBe(true);
  expect(estimated.result.usage.input_tokens / estimated.requests[0].tokens).toBeCloseTo(1, 0);
  expect(
    (await workspace().run([{ text: "Hi.", usage: { cost: 0.25 } }], { wire: "chat" })).result.total_cost_usd,
  ).toBe(0.25);
});

test("each preset sends back what its service requires, also after a resume", async () => {
  const lastReply = async (provider, first) => {
    const w = workspace({ a: "A" });
    const env = ({ url }) => ({
      KERF_MODEL: `${provider}/m`,
      [`${provider.toUpperCase()}_BASE_URL`]: url,
      [`${provider.toUpperCase()}_API_KEY`]: "k",
    });
    await w.run([first], { env });
    return (await w.run([], { env, flags: ["-c"] })).requests[0].body.messages.filter(
      ({ role }) => role === "assistant",
    );
  };
  expect(await lastReply("deepseek", { thinking: "Why.", ...read("a") })).toMatchObject([
    { reasoning_content: "Why." },
    { reasoning_content: "" },
  ]);
  const extra_content = { google: { thought_signature: "sig" } };
  const signed = { tool_calls: [{ id: "g", extra_content, function: { name: "list_dir", arguments: "{}" } }] };
  expect((await lastReply("gemini", { deltas: [signed] }))[0].tool_calls).toMatchObject([{ extra_content }]);
  const detail = (text, signature) => ({ reasoning_details: [{ type: "reasoning.text", index: 0, text, signature }] });
  expect((await lastReply("openrouter", { deltas: [detail("a"), detail("b", "sig")], ...read("a") }))[0]).toMatchObject(
    detail("ab", "sig"),
  );
});
