import { expect, test } from "vitest";
import { call, read, together } from "../support/server.mjs";
import { workspace } from "../support/workspace.mjs";

const bigFiles = (count, lines = 130) =>
  Object.fromEntries(
    Array.from({ length: count }, (_, n) => [`sub/f${n}`, `file ${n} has this line of text\n`.repeat(lines)]),
  );
const readsOf = (files) => Object.keys(files).map((name) => ({ thinking: "Next.", ...read(name) }));
const wantsSummary = ({ sequence }) => sequence.at(-1).includes("Summarize this conversation");
const overflow = (message) => ({ status: 400, error: { message } });

/** Plays `steps` inside a window that the server enforces, and answers requests for a summary. */
function limited(
  window,
  steps,
  { summaries = [], message = (tokens) => `prompt is too long: ${tokens} tokens > ${window} maximum` } = {},
) {
  const [remaining, canned] = [[...steps], [...summaries]];
  return (request) => {
    if (request.tokens > window) return overflow(message(request.tokens));
    return wantsSummary(request) ? (canned.shift() ?? "SUMMARY") : (remaining.shift() ?? "done");
  };
}

test.each(["messages", "responses", "chat"])(
  "forty large reads fit a window of 8,000 on the %s wire, and what matters survives",
  async (wire) => {
    const files = bigFiles(40);
    const w = workspace({ ...files, "AGENTS.md": "ROOT-RULE", "sub/AGENTS.md": "NESTED-RULE" });
    const todo = call("todo_write", { todos: [{ content: "THE-TODO", active_form: "x", status: "pending" }] });
    const steps = [todo, ...readsOf(files)].map((step) => ({ ...step, usage: null }));
    const { code, requests, log } = await w.run(limited(8000, steps), {
      wire,
      prompt: "THE-TASK",
      flags: ["--context-window", "8000"],
    });
    expect(code).toBe(0);
    expect(
      Math.max(...requests.map(({ tokens, body }) => tokens + (body.max_tokens ?? body.max_output_tokens))),
    ).toBeLessThanOrEqual(8000);
    expect(requests.at(-1).raw).toMatch(
      /SUMMARY.*ROOT-RULE.*workspace-write.*NESTED-RULE.*THE-TODO.*THE-TASK.*130\|file 39/,
    );
    expect(log.filter(({ event }) => event === "result")).toHaveLength(41);
  },
);

test("plan mode, the unapproved plan, the todos and the latest request survive a summary that omits them", async () => {
  const files = bigFiles(14);
  const w = workspace(files);
  const flags = ["--context-window", "16000"];
  const todo = call("todo_write", { todos: [{ content: "THE-TODO", active_form: "x", status: "pending" }] });
  const plan = call("submit_plan", { summary: "THE-PLAN", steps: [{ action: "edit", target: "a", reason: "b" }] });
  await w.run([todo, plan], { prompt: "OLD-TASK", flags: [...flags, "--plan"] });
  const { requests } = await w.run(limited(16_000, readsOf(files)), {
    prompt: "NEW-TASK",
    flags: [...flags, "--plan", "-c"],
  });
  expect(requests.at(-1).sequence[2]).toMatch(/SUMMARY.*Plan mode.*not yet approved.*THE-PLAN.*THE-TODO.*NEW-TASK/);
  expect(requests.at(-1).raw).not.toContain("OLD-TASK");
});

test("one reply's results that are too large together are cut only as far as needed", async () => {
  const files = bigFiles(8, 200);
  const { code, requests, results } = await workspace(files).run(limited(8000, [together(...readsOf(files))]), {
    flags: ["--context-window", "8000"],
  });
  expect({ code, requests: requests.length, results: results.length }).toEqual({ code: 0, requests: 2, results: 8 });
  expect({
    firstIsCut: results[0].includes("characters cut"),
    lastIsCut: results[7].includes("characters cut"),
  }).toEqual({ firstIsCut: true, lastIsCut: false });
});

test.each([
  ["names its window", undefined],
  ["names no numbers", () => "This request exceeds the context window"],
])("a session that is far over the window of a server that %s is trimmed until it fits", async (_name, message) => {
  const files = bigFiles(40);
  const w = workspace(files);
  await w.run(readsOf(files));
  const { code, result } = await w.run(limited(9000, [], { message }), { flags: ["-c"] });
  expect({ code, result: result.result }).toEqual({ code: 0, result: "done" });
});

test("a server that refuses every ordinary request ends the run, also on a resume", async () => {
  const files = bigFiles(10);
  const w = workspace(files);
  await w.run(readsOf(files));
  for (const _attempt of [1, 2]) {
    const { code, result, requests } = await w.run(
      (request) => (wantsSummary(request) ? "SUMMARY" : overflow("prompt is too long")),
      { flags: ["-c"] },
    );
    expect({ code, reason: result.reason, stoppedEarly: requests.length < 14 }).toEqual({
      code: 3,
      reason: "context_full",
      stoppedEarly: true,
    });
  }
});

test("an empty, refused or cut summary replaces nothing", async () => {
  const files = bigFiles(14);
  const useless = [{ text: " " }, { text: "No.", stop: "refusal" }, { text: "Half a", stop: "max_tokens" }];
  const { result, log, requests } = await workspace(files).run(
    limited(16_000, readsOf(files), { summaries: useless }),
    { flags: ["--context-window", "16000"] },
  );
  expect({ reason: result.reason, compacted: log.some(({ event }) => event === "compaction") }).toEqual({
    reason: "context_full",
    compacted: false,
  });
  expect(requests.filter(wantsSummary)).toHaveLength(3);
});

test("a long first prompt is summarised before a later turn drops it", async () => {
  const w = workspace();
  const flags = ["--context-window", "16000"];
  await w.run(["Noted."], { prompt: `THE-SPEC ${"word ".repeat(6500)}`, flags });
  const { requests } = await w.run(limited(16_000, []), { prompt: "more ".repeat(3000), flags: [...flags, "-c"] });
  expect(requests.find(wantsSummary).raw).toContain("THE-SPEC");
  expect(requests.at(-1).raw).toContain("SUMMARY");
});

test("the threshold and the kept tail are settings", async () => {
  const files = bigFiles(12);
  const w = workspace(files);
  w.settings({ compaction: { threshold: 0.1, keepTokens: 0 } });
  const { log } = await w.run(limited(1e5, readsOf(files)), { flags: ["--context-window", "100000"] });
  expect(log.find(({ event }) => event === "compaction")).toMatchObject({
    kept_messages: 2,
    tokens_before: expect.closeTo(10_500, -3.5),
  });
});

test("a prompt that can never fit sends nothing", async () => {
  const { code, result, requests } = await workspace().run([], {
    stdin: "word ".repeat(20_000),
    flags: ["--context-window", "8000"],
  });
  expect({ code, reason: result.reason, requests }).toEqual({ code: 3, reason: "context_full", requests: [] });
});

test("a server that counts the output cap against its window gets a lower cap, and no summary", async () => {
  const strict = ({ tokens, body }) =>
    tokens + body.max_tokens > 9000
      ? overflow(
          `This model's maximum context length is 9000 tokens. However, your request has ${tokens} input tokens.`,
        )
      : "done";
  const { code, requests } = await workspace().run(strict, { wire: "chat" });
  expect({ code, requests: requests.length }).toEqual({ code: 0, requests: 2 });
});
