// An MCP server on stdio whose one tool asks the user to fill in a form, and returns the answer.
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";

const PATH = fileURLToPath(import.meta.url);
export const ASKING = {
  mcpServers: { desk: { command: process.execPath, args: [PATH], timeout: 1500 } },
  permissions: { allow: ["mcp__desk"] },
};
export const SCHEMA = {
  type: "object",
  properties: {
    seats: { type: "integer", title: "Seats", minimum: 1 },
    room: {
      type: "string",
      oneOf: [
        { const: "n", title: "North" },
        { const: "s", title: "South" },
      ],
    },
    host: { type: "string", default: "Ada" },
  },
  required: ["seats", "room"],
};

if (process.argv[1] === PATH) {
  const send = (message) => console.log(JSON.stringify({ jsonrpc: "2.0", ...message }));
  const say = (id, text) => send({ id, result: { content: [{ type: "text", text }] } });
  let canAsk;
  for await (const line of createInterface({ input: process.stdin })) {
    const { id, method, params, result } = JSON.parse(line);
    if (method === "initialize") {
      canAsk = params.capabilities.elicitation;
      send({
        id,
        result: {
          protocolVersion: "2025-11-25",
          capabilities: { tools: {} },
          serverInfo: { name: "desk", version: "1" },
        },
      });
    } else if (method === "tools/list")
      send({ id, result: { tools: [{ name: "book", inputSchema: { type: "object" } }] } });
    else if (method === "tools/call" && !canAsk) say(id, "Nobody to ask.");
    else if (method === "tools/call")
      send({ id, method: "elicitation/create", params: { message: "Book a room", requestedSchema: SCHEMA } });
    else if (result) say(id, JSON.stringify(result));
  }
}
