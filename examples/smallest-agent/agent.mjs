// The smallest agent: two tools over a Map, five turns at most, and a record of each turn.
import { runLoop } from "kerf-agent/core";

export const TASK = "Fix the spelling in notes.txt.";
export const FILES = [["notes.txt", "Measure twise, cut once."]];

function tool(name, description, required, run) {
  const properties = Object.fromEntries(required.map((field) => [field, { type: "string" }]));
  return { name, description, schema: { type: "object", properties, required }, run };
}

const toolsOver = (files) => [
  tool("read_file", "Read a file.", ["path"], ({ path }) => {
    if (!files.has(path)) throw new Error(`There is no ${path}. The files are: ${[...files.keys()].join(", ")}`);
    return files.get(path);
  }),
  tool("write_file", "Create or replace a file.", ["path", "content"], ({ path, content }) => {
    files.set(String(path), String(content));
    return `Wrote ${path}.`;
  }),
];

export async function runAgent({ task, model, files, onTurn, signal }) {
  let [turn, input] = [undefined, [task]];
  function onEntry(entry) {
    if (entry.event === "result") turn.outputs.push(entry.output);
    if (turn && (entry.event === "request" || entry.event === "stop")) {
      onTurn(turn);
      [turn, input] = [undefined, turn.outputs];
    }
    if (entry.instruction) input = [...input, entry.instruction];
    if (entry.event !== "reply") return;
    const { blocks, stop_reason, cost_usd } = entry;
    const calls = blocks.filter(({ type }) => type === "call").map(({ name, input }) => ({ name, input }));
    turn = { input, text: textOf(blocks), calls, outputs: [], stop_reason, cost_usd };
  }
  return runLoop(task, { model, tools: toolsOver(files), limits: { calls: 5 }, onEntry, signal });
}

const textOf = (blocks) => blocks.flatMap((block) => (block.type === "text" ? block.text : [])).join("\n");
const infoOf = (id) => ({ id, window: 8000, max_output: 1000 });

/** Not a real model: it plays these three replies, whatever the task. */
export const scriptedModel = {
  info: infoOf("scripted, not a real model"),
  complete({ messages }) {
    const content = messages.at(-1).blocks[0].text.replace("twise", "twice");
    const block = [
      { type: "call", id: "1", name: "read_file", input: { path: "notes.txt" } },
      { type: "call", id: "2", name: "write_file", input: { path: "notes.txt", content } },
      { type: "text", text: 'I changed "twise" to "twice".' },
    ][(messages.length - 1) / 2];
    return { blocks: [block], stopReason: block.type === "call" ? "tool_use" : "end_turn" };
  },
};

function toChat({ role, blocks }) {
  const [content, calls] = [textOf(blocks), blocks.filter(({ type }) => type === "call")];
  const results = blocks.filter(({ type }) => type === "result");
  const asCall = ({ id, name, input }) => ({
    id,
    type: "function",
    function: { name, arguments: JSON.stringify(input) },
  });
  return [
    ...results.map(({ call_id, text }) => ({ role: "tool", tool_call_id: call_id, content: text })),
    ...(calls.length > 0 ? [{ role, content, tool_calls: calls.map(asCall) }] : content ? [{ role, content }] : []),
  ];
}

/** Any Chat Completions server. `url` ends in /v1. The cost is the one that the server reports, or else 0. */
export const chatModel = ({ url, name, key }) => ({
  info: infoOf(name),
  async complete({ system, messages, tools, maxOutputTokens }, { signal }) {
    if (!/^https?:\/\//i.test(url)) throw new Error(`The address ${url} must start with http:// or https://.`);
    const body = { model: name, max_tokens: maxOutputTokens, stream: true, stream_options: { include_usage: true } };
    body.messages = [{ role: "system", content: system }, ...messages.flatMap(toChat)];
    body.tools = tools.map(({ schema, ...rest }) => ({ type: "function", function: { ...rest, parameters: schema } }));
    const headers = { "content-type": "application/json", ...(key && { authorization: `Bearer ${key}` }) };
    const request = { method: "POST", headers, body: JSON.stringify(body), signal };
    const response = await fetch(`${url.replace(/\/$/, "")}/chat/completions`, request).catch(() => undefined);
    if (!response) throw new Error(`${url} can't be reached. Check its port and path, and for a page its CORS.`);
    const stream = await response.text();
    if (response.status === 404) throw new Error(`Check the path (often /v1) and model. 404: ${stream.slice(0, 200)}`);
    const chunks = [...stream.matchAll(/^data: ?(\{[^\n]*)/gm)].map(([, json]) => JSON.parse(json));
    const choices = chunks.flatMap((chunk) => chunk.choices ?? []);
    const finish = choices.findLast((choice) => choice.finish_reason)?.finish_reason;
    if (!finish) throw new Error(`${url} gave no whole reply (${response.status}): ${stream.slice(-300)}`);
    const calls = [];
    for (const { index = calls.length, id, function: part } of choices.flatMap(({ delta }) => delta?.tool_calls ?? []))
      (calls[index] ??= { id, name: part.name, json: "" }).json += part?.arguments ?? "";
    const blocks = calls.map(({ json, ...call }) => ({ type: "call", ...call, input: JSON.parse(json || "{}") }));
    const text = choices.map(({ delta }) => delta?.content ?? "").join("");
    const stopReason = finish === "length" ? "max_tokens" : calls.length > 0 ? "tool_use" : "end_turn";
    return { blocks: [{ type: "text", text }, ...blocks], stopReason, costUsd: chunks.at(-1).usage?.cost };
  },
});
