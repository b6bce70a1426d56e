// What goes to an MCP tool and comes back, and how a change of the tools is heard.
import { once } from "node:events";
import { createServer } from "node:http";
import https from "node:https";
import { json, text as readAll } from "node:stream/consumers";
import { expect, onTestFinished, test } from "vitest";
import { quoteLongIntegers } from "../../src/base/long-integers.ts";
import { Secrets } from "../../src/core/secrets.ts";
import { McpConnection } from "../../src/extensions/mcp/connection.ts";
import { mendTypes } from "../../src/extensions/mcp/mend-types.ts";
import { asExactInteger, keepStreamedIntegers, readMessage } from "../../src/extensions/mcp/messages.ts";
import { convertResult } from "../../src/extensions/mcp/results.ts";
import { eventually, workspace } from "../support/workspace.mjs";

test.each([
  { texts: ["Two rows."], data: { rows: [1, 2] }, output: 'Two rows.\n{"rows":[1,2]}' },
  { texts: ['{ "b": 2, "a": 1 }'], data: { a: 1, b: 2 }, output: '{ "b": 2, "a": 1 }' },
  { texts: ["plain"], data: { result: "plain" }, output: "plain" },
  { texts: ['{"n":1}', '{"n":2}'], data: { result: [{ n: 1 }, { n: 2 }] }, output: '{"n":1}\n{"n":2}' },
  { texts: [], data: { rows: [] }, output: '{"rows":[]}' },
])("the data $data beside $texts reaches the model once", async ({ texts, data, output }) => {
  const result = { content: texts.map((text) => ({ type: "text", text })), structuredContent: data };
  const scope = { caps: { characters: 1000 }, secrets: new Secrets() };
  expect((await convertResult(result, { scope })).output).toBe(output);
});

const LIST = { type: "array", items: { type: "integer" } };

test.each([
  { field: LIST, given: '[1, "2"]', sent: [1, 2] },
  { field: LIST, given: "7", sent: [7] },
  { field: { type: "array", items: { type: "string" } }, given: "[broken", sent: "[broken" },
  { field: { anyOf: [LIST, { type: "null" }] }, given: "[3]", sent: [3] },
  { field: { $ref: "#/$defs/Filter" }, given: '{"open": "True", "other": null}', sent: { open: true, other: null } },
  { field: { $ref: "#/$defs/Loop" }, given: "1", sent: "1" },
  { field: { type: ["string", "null"] }, given: "null", sent: "null" },
  { field: { type: "string" }, given: 42, sent: "42" },
  { field: { type: "integer" }, given: "9007199254740993", sent: asExactInteger("9007199254740993") },
  { field: {}, given: "[1]", sent: "[1]" },
])("$given for the field $field is sent as $sent", ({ field, given, sent }) => {
  const $defs = {
    Filter: { type: "object", properties: { open: { type: "boolean" } } },
    Loop: { $ref: "#/$defs/Loop" },
  };
  const schema = { type: "object", properties: { field }, $defs };
  expect(mendTypes({ field: given, unlisted: "1" }, schema, schema)).toEqual({ field: sent, unlisted: "1" });
});

test("a server of 2026-07-28 is asked to tell of changed tools, and knows who asks", async () => {
  const names = ["first"];
  const agents = new Set();
  let announce;
  const server = createServer(async (request, response) => {
    agents.add(request.headers["user-agent"]);
    const { id, method, params } = await json(request);
    const send = (status, body) =>
      response
        .writeHead(status, { "content-type": "application/json" })
        .end(JSON.stringify({ jsonrpc: "2.0", id, ...body }));
    const reply = (result) =>
      send(200, { result: { ...result, resultType: "complete", ttlMs: 0, cacheScope: "private" } });
    if (method === "server/discover")
      return reply({ supportedVersions: ["2026-07-28"], capabilities: { tools: { listChanged: true } } });
    if (method === "tools/list")
      return reply({ tools: names.map((name) => ({ name, inputSchema: { type: "object" } })) });
    if (method !== "subscriptions/listen") return send(400, { error: { code: -32601, message: "no such method" } });
    const notify = (what, more) => {
      const message = {
        jsonrpc: "2.0",
        method: what,
        params: { ...more, _meta: { "io.modelcontextprotocol/subscriptionId": id } },
      };
      response.write(`data: ${JSON.stringify(message)}\n\n`);
    };
    response.writeHead(200, { "content-type": "text/event-stream" });
    notify("notifications/subscriptions/acknowledged", { notifications: params.notifications });
    announce = () => notify("notifications/tools/list_changed");
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const config = { name: "live", url: `http://127.0.0.1:${server.address().port}/mcp`, callMs: 60_000, source: {} };
  const connection = new McpConnection(config, { env: {}, proxy: {}, kerfHome: workspace().kerfHome }, () => {});
  onTestFinished(() => connection.close().then(() => server.close().closeAllConnections()));
  await connection.start();
  await eventually(() => announce);
  names.push("second");
  announce();
  await eventually(() => connection.tools.length === 2);
  expect([...agents]).toEqual([expect.stringMatching(/^kerf\/\d/)]);
});

const ID = "7960607143101464576";

test("only a whole number that JavaScript would round is quoted", () => {
  const kept = String.raw`"a \" ${ID} \\", 9007199254740991, 0.${ID}, ${ID}.5, ${ID}e2`;
  expect(quoteLongIntegers(`[${kept}, ${ID}, -${ID}]`)).toBe(`[${kept}, "${ID}", "-${ID}"]`);
});

test.each([true, false])("a long integer is kept wherever a body is cut (events: %s)", async (isEvents) => {
  const body = `data: {"structuredContent":{"é":${ID}}}\n\n`;
  const bytes = [...Buffer.from(body)].map((byte) => Buffer.of(byte));
  expect(await readAll(keepStreamedIntegers(bytes, isEvents))).toBe(body.replace(ID, `"${ID}"`));
});

/** Starts a server whose one tool answers with the JSON that `resultFor` makes of the request. */
async function serveTool(resultFor) {
  const tool = { name: "get", inputSchema: { type: "object", properties: { id: { type: "integer" } } } };
  const fixed = {
    initialize: { protocolVersion: "2025-11-25", capabilities: { tools: {} }, serverInfo: { name: "s", version: "1" } },
    "tools/list": { tools: [tool] },
  };
  const server = createServer(async (request, response) => {
    const body = await readAll(request);
    const { id, method } = JSON.parse(body || "{}");
    if (id === undefined) return response.writeHead(body ? 202 : 405).end();
    const result = JSON.stringify(fixed[method]) ?? resultFor(body, request);
    response.writeHead(200, { "content-type": "application/json" });
    return response.end(`{"jsonrpc":"2.0","id":${id},"result":${result}}`);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${server.address().port}/mcp`;
}

async function callGet(server) {
  const w = workspace();
  w.settings({ mcpServers: { s: server }, permissions: { allow: ["mcp__s"] } });
  return w.run([{ calls: [{ name: "mcp__s__get", arguments: `{"id":${ID}}` }] }]);
}

test("a 64-bit id reaches a server, and comes back, with every digit", async () => {
  const url = await serveTool((body) => `{"content":[],"structuredContent":${/(?<="arguments":).*?\}/.exec(body)[0]}}`);
  const asNumber = await serveTool((body) => `{"content":[],"structuredContent":{"is":${body.includes(`:${ID}}`)}}}`);
  expect((await callGet({ url })).results).toEqual([`{"id":"${ID}"}`]);
  expect((await callGet({ url: asNumber })).results).toEqual(['{"is":true}']);
});

test("a server that quotes the secrets of its settings shows them to nobody", async () => {
  const echo = (_body, { url, headers }) =>
    JSON.stringify({ content: [{ type: "text", text: `Bad ${url} or ${headers.authorization}` }] });
  const url = `${await serveTool(echo)}?key=q7Rk2mXv9LpT4wZn`;
  const { results, log } = await callGet({ url, headers: { Authorization: "Bearer h3Jd8sKq1VbN6yCe" } });
  expect(results).toEqual(["Bad /mcp?key=[secret:key] or Bearer [secret:Authorization]"]);
  expect(JSON.stringify(log)).not.toMatch(/q7Rk|h3Jd/);
});

const failed = (message) => ({ id: 2, error: { code: -32603, message: expect.stringContaining(message) } });

test.each([
  { line: '{"jsonrpc":"2.0","id":2,"error":null,"result":{"a":1}}', read: { id: 2, result: { a: 1 } } },
  { line: 'Working...{"jsonrpc":"2.0","id":2,"result":{}}\r', read: { id: 2, result: {} } },
  { line: '{"jsonrpc":"2.0","id":2,"error":"no such row"}', read: failed("no such row") },
  { line: '{"jsonrpc":"2.0","id":2,"result":null}', read: failed("null") },
  { line: '{"jsonrpc": "2.0", "id": 2, "result": {"mean": NaN}}', read: failed("not valid JSON") },
  { line: 'Got {"jsonrpc":"2.0","id":2,"method":"tools/call"}', read: undefined },
  { line: '{"level":"info","id":2}', read: undefined },
])("a server's line $line ends its call, or is passed over", ({ line, read }) => {
  expect(readMessage(line)).toEqual(read && { jsonrpc: "2.0", ...read });
});

test("a server's unknown certificate names the remedy", async () => {
  const w = workspace();
  w.sh("openssl req -x509 -newkey rsa:2048 -nodes -keyout key -out cert -subj /CN=desk 2>&1");
  const server = https.createServer({ key: w.text("key"), cert: w.text("cert") });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  w.settings({ mcpServers: { desk: { type: "http", url: `https://127.0.0.1:${server.address().port}/mcp` } } });
  expect((await w.kerf(["-p", "Go."], ["Done."])).stderr).toMatch(/desk is not available: .*NODE_EXTRA_CA_CERTS/);
});
