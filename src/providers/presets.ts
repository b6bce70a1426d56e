// The services that Kerf knows by name. With no model named, the first that has a key and a default model is used.
import type { ServiceHabits, Wire } from "./endpoints.ts";

type Variables = Record<string, string | undefined>;

export interface Preset extends ServiceHabits {
  keyVariables: string[];
  keyOptional?: boolean;
  urlVariable: string;
  /** The address when that variable is not set, if there is a usual one. */
  baseUrl?: (variables: Variables) => string | undefined;
  /** What to say that the variable should look like, where there is none. */
  exampleUrl?: string;
  /** From an address as the service's own tools take it to the base of the wire's paths. */
  complete?(address: string, wire: Wire): string;
  /** For a service that speaks another wire for some models. */
  wireOf?(model: string): Wire;
  /** Headers that are sent when their variables are set. */
  headerVariables?: Record<string, string>;
  defaultModel?: string;
  /** It runs on the user's own hardware, so it costs nothing. */
  selfHosted?: boolean;
  /** Its command, by which Kerf can tell that it is installed. */
  program?: string;
}

/** OLLAMA_HOST may lack its scheme and port, and never has the path. */
function ollamaUrl(host: string): string {
  const bare = !host.includes("://");
  const url = new URL(bare ? `http://${host.startsWith(":") ? "127.0.0.1" : ""}${host}` : host);
  if (bare && !/:\d+/.test(host)) url.port = "11434";
  if (url.hostname === "0.0.0.0") url.hostname = "127.0.0.1";
  return `${url.href.replace(/(\/v1)?\/?$/, "")}/v1`;
}

const withPath = (address: string, path: string): string =>
  new URL(address).pathname === "/" ? new URL(path, address).href : address;

export const PRESETS: Record<string, Preset> = {
  anthropic: {
    wire: "messages",
    baseUrl: () => "https://api.anthropic.com",
    urlVariable: "ANTHROPIC_BASE_URL",
    keyVariables: ["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"],
    headerVariables: { "anthropic-workspace-id": "ANTHROPIC_WORKSPACE_ID" },
    defaultModel: "claude-sonnet-5-5",
    searches: true,
  },
  openai: {
    wire: "responses",
    baseUrl: () => "https://api.openai.com/v1",
    urlVariable: "OPENAI_BASE_URL",
    keyVariables: ["OPENAI_API_KEY"],
    defaultModel: "gpt-6.2-sol",
    searches: true,
  },
  gemini: {
    wire: "chat",
    baseUrl: () => "https://generativelanguage.googleapis.com/v1beta/openai",
    urlVariable: "GEMINI_BASE_URL",
    keyVariables: ["GEMINI_API_KEY", "GOOGLE_API_KEY"],
    defaultModel: "gemini-flash-latest",
    signsCalls: true,
    traits: { reasoning: "never", schemas: "simple" },
  },
  deepseek: {
    wire: "chat",
    baseUrl: () => "https://api.deepseek.com/v1",
    urlVariable: "DEEPSEEK_BASE_URL",
    keyVariables: ["DEEPSEEK_API_KEY"],
    defaultModel: "deepseek-v4-pro",
    traits: { reasoning: "always" },
  },
  openrouter: {
    wire: "chat",
    baseUrl: () => "https://openrouter.ai/api/v1",
    urlVariable: "OPENROUTER_BASE_URL",
    keyVariables: ["OPENROUTER_API_KEY"],
    defaultModel: "~anthropic/claude-sonnet-latest",
    routes: true,
  },
  mistral: {
    wire: "chat",
    baseUrl: () => "https://api.mistral.ai/v1",
    urlVariable: "MISTRAL_BASE_URL",
    keyVariables: ["MISTRAL_API_KEY"],
    defaultModel: "mistral-medium-latest",
    traits: { roles: "alternating", call_ids: "short", reasoning: "never", omit: ["stream_options"] },
  },
  groq: {
    wire: "chat",
    baseUrl: () => "https://api.groq.com",
    complete: (address) => withPath(address, "/openai/v1"),
    urlVariable: "GROQ_BASE_URL",
    keyVariables: ["GROQ_API_KEY"],
    defaultModel: "openai/gpt-oss-120b",
  },
  bedrock: {
    wire: "messages",
    wireOf: (model) => (model.includes("anthropic.") ? "messages" : "responses"),
    baseUrl: ({ AWS_REGION, AWS_DEFAULT_REGION }) =>
      `https://bedrock-mantle.${AWS_REGION || AWS_DEFAULT_REGION || "us-east-1"}.api.aws`,
    complete: (address, wire) =>
      address.replace(/(\/anthropic|\/openai\/v1)?\/?$/, wire === "messages" ? "/anthropic" : "/openai/v1"),
    urlVariable: "AWS_BEDROCK_BASE_URL",
    keyVariables: ["AWS_BEARER_TOKEN_BEDROCK"],
    keyHeader: "authorization",
    defaultModel: "anthropic.claude-sonnet-5-5",
    hasNoList: true,
  },
  azure: {
    wire: "responses",
    complete: (address) => address.replace(/(\/openai(\/.*)?)?\/?(\?.*)?$/, "/openai/v1"),
    urlVariable: "AZURE_OPENAI_ENDPOINT",
    exampleUrl: "https://RESOURCE.openai.azure.com",
    keyVariables: ["AZURE_OPENAI_API_KEY"],
    hasNoList: true,
  },
  foundry: {
    wire: "messages",
    baseUrl: ({ ANTHROPIC_FOUNDRY_RESOURCE: resource }) => resource && `https://${resource}.services.ai.azure.com`,
    complete: (address) => withPath(address, "/anthropic"),
    urlVariable: "ANTHROPIC_FOUNDRY_BASE_URL",
    exampleUrl: "https://RESOURCE.services.ai.azure.com",
    keyVariables: ["ANTHROPIC_FOUNDRY_API_KEY"],
    keyHeader: "x-api-key",
    defaultModel: "claude-sonnet-5-5",
    hasNoList: true,
  },
  ollama: {
    wire: "chat",
    baseUrl: () => "http://127.0.0.1:11434",
    complete: (address, wire) => (wire === "messages" ? ollamaUrl(address).replace(/\/v1$/, "") : ollamaUrl(address)),
    urlVariable: "OLLAMA_HOST",
    keyVariables: ["OLLAMA_API_KEY"],
    keyOptional: true,
    selfHosted: true,
    program: "ollama",
  },
  lmstudio: {
    wire: "chat",
    baseUrl: () => "http://127.0.0.1:1234",
    complete: (address) => withPath(address, "/v1"),
    urlVariable: "LMSTUDIO_BASE_URL",
    keyVariables: ["LM_API_TOKEN"],
    keyOptional: true,
    selfHosted: true,
    program: "lms",
  },
  compat: {
    wire: "chat",
    urlVariable: "KERF_BASE_URL",
    exampleUrl: "http://localhost:8080/v1",
    keyVariables: ["KERF_API_KEY"],
    keyOptional: true,
  },
};

/** Empty for a provider that only settings name. */
export const presetOf = (provider: string): Partial<Preset> =>
  (Object.hasOwn(PRESETS, provider) && PRESETS[provider]) || {};
