// What goes to an MCP tool and comes back, and how a change of the tools is heard.
import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { expect, onTestFinished, test } from "vitest";
import { McpConnection } from "../../src/extensions/mcp/connection.ts";
import { mendTypes } from "../../src/extensions/mcp/mend-types.ts";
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
  const scope = { caps: { characters: 1000 }, secrets: { mask: (text) => text } };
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
  { field: { type: "integer" }, given: "9007199254740993", sent: "9007199254740993" },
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
