// For each wire: how to read a request, what the real service would refuse in it, and how to stream a reply.
import { createHash } from "node:crypto";

const listOf = (content) => (typeof content === "string" ? [{ type: "text", text: content }] : (content ?? []));
const joined = (content) =>
  listOf(content)
    .map((part) => part.text ?? "")
    .join("");
const slices = (text) => text.match(/.{1,400}/gsu) ?? [];
const jsonOf = (call) => call.arguments ?? JSON.stringify(call.input);

function withoutMarkers(value) {
  const text = JSON.stringify(value);
  // A replacer is several times slower, and few parts have a marker.
  if (!text?.includes('"cache_control"')) return text;
  return JSON.stringify(value, (key, inner) => (key === "cache_control" ? undefined : inner));
}

/** `steps` is the conversation as calls, results and anything else, in order. */
function pairingProblem(steps) {
  const used = new Set();
  let open = [];
  let answering = false;
  for (const { call, result, aside } of [...steps, {}]) {
    if (result !== undefined) {
      if (!open.includes(result)) return `result ${result} has no call`;
      open = open.filter((id) => id !== result);
      answering = open.length > 0;
    } else if (open.length > 0 && (answering || (call === undefined && !aside))) return `call ${open[0]} has no result`;
    if (call === undefined) continue;
    if (!/^[\w-]{1,40}$/.test(call) || used.has(call)) return `call id "${call}" is bad or repeated`;
    used.add(call);
    open.push(call);
  }
  return undefined;
}

const messages = {
  /** The request as a list that a later request must start with. */
  sequence: (body) =>
    [
      body.tools,
      body.system,
      ...body.messages.flatMap(({ role, content }) => listOf(content).map((part) => [role, part])),
    ].map(withoutMarkers),
  signature: (body, length) =>
    createHash("sha1")
      .update(body.model + messages.sequence({ ...body, messages: body.messages.slice(0, length) }).join())
      .digest("hex"),
  tools: (body) => body.tools.map(({ name }) => name),
  results: (body) =>
    body.messages
      .flatMap(({ content }) => listOf(content))
      .filter(({ type }) => type === "tool_result")
      .map(({ content }) => joined(content)),
  problem(body) {
    if (body.messages[0]?.role !== "user" || body.messages.at(-1).role !== "user")
      return "it must start and end with the user";
    if (withoutMarkers(body).length < JSON.stringify(body).length - 4 * 38) return "too many cache markers";
    const steps = [];
    for (const [at, { role, content }] of body.messages.entries()) {
      if (listOf(content).length === 0) return "a message is empty";
      for (const part of listOf(content)) {
        if (part.type === "text" && !/\S/.test(part.text)) return "a text block is blank";
        if (part.type === "thinking" && part.signature !== messages.signature(body, at))
          return "a thinking block is bound to a different conversation";
        steps.push({
          call: part.type === "tool_use" ? part.id : undefined,
          result: part.tool_use_id,
          aside: role === "assistant",
        });
      }
    }
    return pairingProblem(steps);
  },
  stream({ text, thinking, calls, stop, sources }, { input, output, cached }, body) {
    const parts = [];
    if (sources) {
      const content = sources.map((source) => ({ type: "web_search_result", encrypted_content: "sealed", ...source }));
      parts.push(
        [
          { type: "server_tool_use", id: "srvtoolu_1", name: "web_search", input: {} },
          [{ type: "input_json_delta", partial_json: '{"query":"q"}' }],
        ],
        [{ type: "web_search_tool_result", tool_use_id: "srvtoolu_1", content }, []],
      );
    }
    if (thinking) {
      const signature = messages.signature(body, body.messages.length);
      parts.push([
        { type: "thinking", thinking: "" },
        [
          { type: "thinking_delta", thinking },
          { type: "signature_delta", signature },
        ],
      ]);
    }
    if (text !== undefined)
      parts.push([{ type: "text", text: "" }, slices(text).map((piece) => ({ type: "text_delta", text: piece }))]);
    for (const call of calls)
      parts.push([
        { type: "tool_use", id: call.id, name: call.name, input: {} },
        slices(jsonOf(call)).map((piece) => ({ type: "input_json_delta", partial_json: piece })),
      ]);
    return [
      {
        type: "message_start",
        message: {
          content: [],
          usage: { input_tokens: input - cached, cache_read_input_tokens: cached, output_tokens: 0 },
        },
      },
      ...parts.flatMap(([start, deltas], index) => [
        { type: "content_block_start", index, content_block: start },
        ...deltas.map((delta) => ({ type: "content_block_delta", index, delta })),
        { type: "content_block_stop", index },
      ]),
      {
        type: "message_delta",
        delta: { stop_reason: stop ?? (calls.length > 0 ? "tool_use" : "end_turn") },
        usage: { output_tokens: output, server_tool_use: sources && { web_search_requests: 1 } },
      },
      { type: "message_stop" },
    ];
  },
};

const chat = {
  sequence: (body) => [body.tools, ...body.messages].map(withoutMarkers),
  tools: (body) => (body.tools ?? []).map((tool) => tool.function.name),
  results: (body) => body.messages.filter(({ role }) => role === "tool").map(({ content }) => joined(content)),
  problem(body) {
    const calls = body.messages.flatMap((message) => message.tool_calls ?? []);
    if (calls.some((call) => !/^\{.*\}$/s.test(call.function.arguments))) return "arguments are not a JSON object";
    if (body.messages.at(-1).role === "assistant") return "it ends with the assistant";
    return pairingProblem(
      body.messages.flatMap((message) => [
        { result: message.tool_call_id },
        ...(message.tool_calls ?? []).map(({ id }) => ({ call: id })),
      ]),
    );
  },
  stream({ text = "", thinking, calls, stop, deltas = [], usage }, { input, output, cached }) {
    const pieces = [
      ...(thinking ? [{ reasoning_content: thinking }] : []),
      ...slices(text).map((content) => ({ content })),
      ...deltas,
      ...calls.flatMap((call, index) => [
        { tool_calls: [{ index, id: call.id, function: { name: call.name } }] },
        ...slices(jsonOf(call)).map((piece) => ({ tool_calls: [{ index, function: { arguments: piece } }] })),
      ]),
    ];
    const finish =
      { max_tokens: "length", refusal: "content_filter" }[stop] ?? stop ?? (calls.length > 0 ? "tool_calls" : "stop");
    const counts = {
      prompt_tokens: input,
      completion_tokens: output,
      prompt_tokens_details: { cached_tokens: cached },
      ...usage,
    };
    return [
      ...pieces.map((delta) => ({ choices: [{ delta }] })),
      ...(stop === "none" ? [] : [{ choices: [{ delta: {}, finish_reason: finish }] }]),
      ...(usage === null ? [] : [{ choices: [], usage: counts }]),
      "[DONE]",
    ];
  },
};

const responses = {
  sequence: (body) => [body.tools, body.instructions, ...body.input].map(withoutMarkers),
  tools: messages.tools,
  results: (body) =>
    body.input.filter(({ type }) => type === "function_call_output").map(({ output }) => joined(output)),
  problem(body) {
    if (body.store !== false || body.max_output_tokens < 16)
      return "store must be false, and the output cap 16 or more";
    const stranded = body.input.some((item, at) => item.type === "reasoning" && !body.input[at + 1]?.id);
    if (stranded) return "a reasoning item lacks its following item";
    const step = ({ type, call_id, role }) =>
      type === "function_call" ? { call: call_id } : { result: call_id, aside: role === "assistant" };
    return pairingProblem(body.input.map(step));
  },
  stream({ text, thinking, calls, stop, serial, sources }, { input, output, cached }) {
    const annotations = sources?.map((source) => ({ type: "url_citation", ...source }));
    const items = [
      ...(sources
        ? [{ type: "web_search_call", id: `ws_${serial}`, status: "completed", action: { type: "search" } }]
        : []),
      ...(thinking
        ? [
            {
              type: "reasoning",
              id: `rs_${serial}`,
              summary: [{ type: "summary_text", text: thinking }],
              encrypted_content: `sealed-${serial}`,
            },
          ]
        : []),
      ...(text === undefined
        ? []
        : [
            {
              type: "message",
              id: `msg_${serial}`,
              phase: "commentary",
              content: [{ type: "output_text", text, annotations }],
            },
          ]),
      ...calls.map((call) => ({
        type: "function_call",
        id: `fc_${call.id}`,
        call_id: call.id,
        name: call.name,
        arguments: jsonOf(call),
      })),
    ];
    const reason = { max_tokens: "max_output_tokens", refusal: "content_filter" }[stop];
    const usage = { input_tokens: input, output_tokens: output, input_tokens_details: { cached_tokens: cached } };
    return [
      { type: "response.created", response: {} },
      ...slices(text ?? "").map((delta) => ({ type: "response.output_text.delta", delta })),
      ...items.map((item) => ({ type: "response.output_item.done", item })),
      {
        type: reason ? "response.incomplete" : "response.completed",
        response: { output: items, usage, incomplete_details: reason && { reason } },
      },
    ];
  },
};

/** By the last part of the request's path. */
export const WIRES = { messages, completions: chat, responses };

export const frame = (event) =>
  typeof event === "string"
    ? `data: ${event}\n\n`
    : `${event.type ? `event: ${event.type}\n` : ""}data: ${JSON.stringify(event)}\n\n`;
