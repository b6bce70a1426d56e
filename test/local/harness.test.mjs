import { expect, test } from "vitest";
import { shortened } from "../../src/core/tool.ts";
import { parseWrittenCalls, withWrittenCalls } from "../../src/providers/written-calls.ts";
import { call } from "../support/server.mjs";
import { workspace } from "../support/workspace.mjs";

const inWindow = (tokens, script = [], ...flags) =>
  workspace().run(script, { wire: "chat", flags: ["--context-window", String(tokens), ...flags] });
const namesIn = ({ requests }) => requests[0].body.tools.map((tool) => tool.function.name);

test("a small window gets a shorter prefix, and 16,000 tokens is not small", async () => {
  const [small, usual] = [await inWindow(8000), await inWindow(16_000)];
  expect(namesIn(usual)).toContain("todo_write");
  expect(namesIn(small).filter((name) => name === "todo_write" || name === "task")).toEqual([]);
  expect(small.requests[0].tokens).toBeLessThan(usual.requests[0].tokens * 0.75);
});

test("plan mode works in a small window, and tools that were added stay", async () => {
  const plan = { summary: "Fix it", steps: [{ action: "edit", target: "a.js", reason: "It is wrong" }] };
  expect((await inWindow(4096, [call("submit_plan", plan)], "--plan")).result.reason).toBe("planned");
  const tools = ["mcp__db__query", "deploy", "constructor"].map((name) => ({ name, schema: {} }));
  expect(tools.map(shortened)).toEqual(tools);
});

const TOOLS = [
  { name: "write_file", schema: { properties: { path: { type: "string" }, lines: { type: "integer" } } } },
];
const INPUT = { path: "7", lines: 2 };
const JSON_CALL = JSON.stringify({ name: "write_file", arguments: INPUT });

test.each([
  JSON_CALL,
  `\`\`\`json\n${JSON_CALL}\n\`\`\``,
  `<tool_call>\n${JSON_CALL}\n</tool_call>`,
  `<tool_call>${JSON_CALL}`,
  `[TOOL_CALLS] [${JSON_CALL}]`,
  JSON.stringify({ name: "write_file", parameters: INPUT }),
  JSON.stringify({ type: "function", function: { name: "write_file", arguments: JSON.stringify(INPUT) } }),
  `<function=write_file>${JSON.stringify(INPUT)}</function>`,
  "<tool_call>\n<function=write_file>\n<parameter=path>\n7\n</parameter>\n<parameter=lines>\n2\n</parameter>\n</function>\n</tool_call>",
  '<function_calls><invoke name="write_file"><parameter name="path">7</parameter><parameter name="lines">2</parameter></invoke></function_calls>',
])("a written call is read: %s", (text) => {
  expect(parseWrittenCalls(text, TOOLS)).toEqual([{ type: "call", id: "", name: "write_file", input: INPUT }]);
});

test.each([
  `For example: <tool_call>${JSON_CALL}</tool_call>`,
  `<tool_call>${JSON_CALL}</tool_call> is how it looks.`,
  `<tool_call>${JSON_CALL}</tool_call> or else <tool_call>${JSON_CALL}</tool_call>`,
  `\`\`\`\n${JSON_CALL}\n\`\`\`\nor\n\`\`\`\n${JSON_CALL}\n\`\`\``,
  `> ${JSON_CALL}`,
  `\`${JSON_CALL}\``,
  `{"example": ${JSON_CALL}}`,
  JSON.stringify({ name: "write_file", description: "Writes a file", parameters: INPUT }),
  JSON.stringify({ name: "my-package", arguments: {} }),
  JSON_CALL.slice(0, -3),
])("anything more or less is no call: %s", (text) => {
  expect(parseWrittenCalls(text, TOOLS)).toEqual([]);
});

test("a written call runs only with textToolCalls, and then through the gate", async () => {
  const w = workspace();
  const written = `<tool_call>${JSON.stringify({ name: "write_file", arguments: { path: "new.txt", content: "hi" } })}</tool_call>`;
  const run = (script, ...flags) => w.run(script, { wire: "chat", flags });
  expect((await run([written, written])).result.reason).toBe("no_progress");
  w.settings({ models: { "compat/scripted": { textToolCalls: true } } });
  expect((await run([written], "--permission-mode", "read-only")).result.permission_denials).toHaveLength(1);
  await run([{ text: written, stop: "length" }]);
  expect(w.exists("new.txt")).toBe(false);
  const { result } = await run([written]);
  expect({ result: result.result, "new.txt": w.text("new.txt") }).toEqual({ result: "done", "new.txt": "hi" });
  expect((await w.kerf(["replay"])).code).toBe(0);
});

test.each([
  [JSON_CALL, ""],
  ["{ not a call }", "{ not a call }"],
  [" Hello", " Hello"],
])("of %s, the screen gets '%s'", async (text, expected) => {
  const complete = async (_request, { onDelta }) => {
    for (const char of text) onDelta({ type: "text", text: char });
    return { blocks: [{ type: "text", text }], stopReason: "end_turn" };
  };
  let shown = "";
  await withWrittenCalls({ complete }).complete({ tools: TOOLS }, { onDelta: (delta) => (shown += delta.text) });
  expect(shown).toBe(expected);
});
