// What particular services refuse, each in the shape of its own errors. A rule gives an answer for a body that breaks it.
const error = (status, message, more) => ({ status, body: { error: { message, ...more } } });
const forbiddenField = (...loc) => ({
  status: 422,
  body: {
    object: "error",
    message: { detail: [{ type: "extra_forbidden", loc, msg: "Extra inputs are not permitted" }] },
  },
});
const capOf = (body) => body.max_tokens ?? body.max_completion_tokens ?? body.max_output_tokens;

function breaksRoleOrder({ messages }) {
  const roles = messages.map(({ role }) => role);
  return roles.some((role, at) => role === "user" && ["tool", "user"].includes(roles[at - 1]));
}

export const REFUSALS = {
  "OpenAI: a summary, for an unverified organisation": {
    wire: "responses",
    rule: (body) =>
      body.reasoning?.summary &&
      error(400, "Your organization must be verified to generate reasoning summaries.", { param: "reasoning.summary" }),
  },
  "OpenAI: a level of effort": {
    wire: "responses",
    effort: "xhigh",
    rule: (body) =>
      body.reasoning?.effort === "xhigh" &&
      error(
        400,
        "Unsupported value: 'xhigh' is not supported with this model. Supported values are: 'low', 'medium', and 'high'.",
        {
          param: "reasoning.effort",
        },
      ),
  },
  "Bedrock: too high a cap": {
    wire: "messages",
    rule: (body) =>
      capOf(body) > 10_000 && {
        status: 400,
        body: { message: "The maximum tokens you requested exceeds the model limit of 10000." },
      },
  },
  "OpenAI: any effort": {
    wire: "responses",
    effort: "low",
    rule: (body) =>
      body.reasoning && error(400, "Unsupported parameter: 'reasoning.effort' is not supported with this model."),
  },
  "OpenAI: encrypted reasoning": {
    wire: "responses",
    rule: (body) =>
      body.include && error(400, "Encrypted content is not supported with this model.", { param: "include" }),
  },
  "Anthropic: a level of effort": {
    wire: "messages",
    effort: "max",
    rule: (body) =>
      body.output_config?.effort === "max" &&
      error(400, "This model does not support effort level 'max'. Supported levels: high, low, medium."),
  },
  "Anthropic: adaptive thinking": {
    wire: "messages",
    rule: (body) =>
      body.thinking?.type === "adaptive" && error(400, "adaptive thinking is not supported on this model"),
  },
  "Anthropic: a cap above the model's": {
    wire: "messages",
    rule: (body) =>
      body.max_tokens > 8192 &&
      error(
        400,
        `max_tokens: ${body.max_tokens} > 8192, which is the maximum allowed number of output tokens for claude-x-20241022`,
      ),
  },
  "A gateway: eager streaming": {
    wire: "messages",
    rule: (body) =>
      body.tools.some((tool) => "eager_input_streaming" in tool) &&
      error(400, "tools.0.custom.eager_input_streaming: Extra inputs are not permitted"),
  },
  "Azure: max_tokens": {
    wire: "chat",
    rule: (body) =>
      body.max_tokens &&
      error(
        400,
        "Unsupported parameter: 'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead.",
      ),
  },
  "Groq: a cap above the model's": {
    wire: "chat",
    rule: (body) =>
      capOf(body) > 8192 &&
      error(
        400,
        "`max_tokens` must be less than or equal to `8192`, the maximum value for `max_tokens` is less than the `context_window` for this model",
      ),
  },
  "Groq: a request above a minute's tokens": {
    wire: "chat",
    rule: (body, { tokens }) =>
      tokens + capOf(body) > 8000 &&
      error(
        413,
        `Request too large for model \`m\` in organization \`org_1\` service tier \`on_demand\` on tokens per minute (TPM): Limit 8000, Requested ${tokens + capOf(body)}, please reduce your message size and try again.`,
        {
          code: "rate_limit_exceeded",
        },
      ),
  },
  "Ollama: an effort, for a model that does not think": {
    wire: "chat",
    effort: "high",
    rule: (body) => body.reasoning_effort && error(400, '"small:3b" does not support thinking'),
  },
  "OpenRouter: an image, for a model of text alone": {
    wire: "chat",
    rule: (_body, { raw }) => raw.includes('"image_url"') && error(404, "No endpoints found that support image input"),
  },
  "Mistral: a user message after a result": {
    wire: "chat",
    rule: (body) =>
      breaksRoleOrder(body) && {
        status: 400,
        body: {
          object: "error",
          message: "Unexpected role 'user' after role 'tool'",
          type: "invalid_request_message_order",
        },
      },
  },
  "llama.cpp: a template that wants roles to alternate": {
    wire: "chat",
    rule: (body) =>
      breaksRoleOrder(body) &&
      error(500, "After the optional system message, conversation roles must alternate user and assistant roles"),
  },
  "Mistral: thinking that is sent back": {
    wire: "chat",
    rule: (body) =>
      body.messages.some((message) => "reasoning_content" in message) &&
      forbiddenField("body", "messages", 2, "assistant", "reasoning_content"),
  },
  "Mistral: stream_options": {
    wire: "chat",
    rule: (body) => body.stream_options && forbiddenField("body", "stream_options"),
  },
  "Mistral: a long call id": {
    wire: "chat",
    rule: (body) =>
      body.messages.some(({ tool_call_id: id }) => id && !/^[a-z\d]{9}$/i.test(id)) &&
      error(400, "Tool call id was call_1 but must be a-z, A-Z, 0-9, with a length of 9."),
  },
  "DeepSeek: a turn without its thinking": {
    wire: "chat",
    rule: (body) =>
      body.messages.some((message) => message.role === "assistant" && !("reasoning_content" in message)) &&
      error(400, "The `reasoning_content` in the thinking mode must be passed back to the API."),
  },
  "Anthropic: one tool's schema": {
    wire: "messages",
    mcpTools: "bounded",
    rule({ tools }) {
      const at = tools.findIndex(({ input_schema }) => input_schema.properties.n);
      return at >= 0 && error(400, `tools.${at}.custom.input_schema: JSON schema is invalid.`);
    },
  },
  "OpenAI: the schemas of a server's tools": {
    wire: "responses",
    mcpTools: "usual",
    rule({ tools }) {
      const refused = tools.find(({ parameters }) => parameters?.properties.n);
      return refused && error(400, `Invalid schema for function '${refused.name}': unsupported pattern.`);
    },
  },
  "Gemini: a schema's keyword": {
    wire: "chat",
    mcpTools: "bounded",
    rule: (body) =>
      /"(\$ref|const|exclusiveMinimum)":/.test(JSON.stringify(body.tools)) && {
        status: 400,
        body: [
          error(
            400,
            `Invalid JSON payload received. Unknown name "exclusiveMinimum" at 'tools[0].function_declarations[6].parameters.properties[1].value': Cannot find field.`,
          ).body,
        ],
      },
  },
};
