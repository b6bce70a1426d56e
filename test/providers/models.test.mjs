// Names, lists, presets, headers and key commands.
import fs from "node:fs";
import { describe, expect, test } from "vitest";
import { defaultSettings } from "../../src/config/settings/load.ts";
import { resolveEndpoint } from "../../src/models/endpoint.ts";
import { qualifiedName } from "../../src/models/names.ts";
import { findListing } from "../../src/providers/catalog.ts";
import { PRESETS } from "../../src/providers/presets.ts";
import { bash, read } from "../support/server.mjs";
import { workspace } from "../support/workspace.mjs";

const providersWith = (variables, settings = {}) => ({
  env: { variables, home: "/nowhere", kerfHome: "/nowhere", proxy: {} },
  settings: { ...defaultSettings(), ...settings },
});
const list = (...rows) => ({
  "/v1/models": { data: rows.map((row) => (typeof row === "string" ? { id: row } : row)) },
});
const ONLY_COMPAT = { ANTHROPIC_API_KEY: "", OPENAI_API_KEY: "", KERF_MODEL: "" };

describe("the catalogue", () => {
  test.each([
    ["claude-sonnet-5-6", { input: 2, output: 10, cache_read: 0.1 }],
    ["claude-opus-5-6", { input: 4, output: 20, cache_read: 0.2 }],
  ])("has the published figures of %s", (id, price) => {
    expect(findListing("anthropic", id)).toMatchObject({ price, window: 1_000_000, maxOutput: 128_000 });
  });

  test("is searched with a dot or a dash in a version", async () => {
    const { stdout } = await workspace().kerf(["models", "--search", "Opus 4.8"]);
    expect(stdout).toContain("anthropic/claude-opus-4-8");
  });

  test("has a price, a window and a cap for each preset's default model", () => {
    const defaults = Object.entries(PRESETS).filter(([, { defaultModel }]) => defaultModel);
    const incomplete = defaults.filter(([provider, { defaultModel }]) => {
      const { price, window, maxOutput } = findListing(provider, defaultModel);
      return !(price?.input > 0 && price.output > 0 && window > 0 && maxOutput > 0);
    });
    expect(incomplete).toEqual([]);
  });

  test("keeps a window below the point where its price doubles, unless the user gives one", async () => {
    const windowOf = async (...flags) =>
      (await workspace().run([], { flags: ["--model", "openai/gpt-5.5-pro", ...flags] })).log.find(
        ({ event }) => event === "run",
      ).model.window;
    expect(findListing("openai", "gpt-5.5-pro").window).toBeGreaterThan(1e6);
    expect({ usual: await windowOf(), given: await windowOf("--context-window", "900000") }).toEqual({
      usual: 272_000,
      given: 900_000,
    });
  });
});

describe("a short name", () => {
  test.each([
    ["sonnet", "ANTHROPIC_API_KEY", /^anthropic\/claude-sonnet-5-/],
    ["sonnet[1m]", "ANTHROPIC_API_KEY", /^anthropic\/claude-sonnet-5-\d+$/],
    ["Opus", "OPENROUTER_API_KEY", /^openrouter\/anthropic\/claude-opus-5\./],
    ["haiku", "AWS_BEARER_TOKEN_BEDROCK", /^bedrock\/anthropic\.claude-haiku-5-/],
    ["Opus 4.8", "ANTHROPIC_API_KEY", /^anthropic\/claude-opus-4-8$/],
    ["sonnet-4-6", "OPENROUTER_API_KEY", /^openrouter\/anthropic\/claude-sonnet-4\.6$/],
    ["claude-sonnet-4-6", "OPENROUTER_API_KEY", /^openrouter\/anthropic\/claude-sonnet-4\.6$/],
    ["claude-haiku-4-5-20251001", "ANTHROPIC_API_KEY", /^anthropic\/claude-haiku-4-5-20251001$/],
    ["gpt-5.5", "OPENAI_API_KEY", /^openai\/gpt-5\.5$/],
    ["gpt-oss-120b", "GROQ_API_KEY", /^groq\/openai\/gpt-oss-120b$/],
    ["qwen/qwen3.8-27b", "GROQ_API_KEY", /^groq\/qwen\/qwen3\.8-27b$/],
  ])("%s, with %s, is %s", async (name, variable, full) => {
    const { provider, id } = await qualifiedName(name, providersWith({ [variable]: "k" }));
    expect(`${provider}/${id}`).toMatch(full);
  });

  test("that ends in [1m] gets the window past the point where the price rises", async () => {
    const windowOf = async (name) => {
      const { requests, log } = await workspace().run([], { flags: ["--model", name] });
      expect(requests[0].body.model).toBe("gpt-5.5-pro");
      return log.find(({ event }) => event === "run").model.window;
    };
    expect(await windowOf("gpt-5.5-pro")).toBe(272_000);
    expect(await windowOf("gpt-5.5-pro[1m]")).toBeGreaterThan(1e6);
  });

  test("that stands for two models is refused with the nearest thing", async () => {
    const { code, stderr } = await workspace().run([], { flags: ["--model", "opusplan"] });
    expect({ code, stderr }).toEqual({ code: 2, stderr: expect.stringContaining("/model sonnet") });
  });

  test("whose provider has no key says which to set", async () => {
    await expect(qualifiedName("opus", providersWith({}))).rejects.toThrow(/Set ANTHROPIC_API_KEY/);
  });

  test("is looked for in the endpoint's own list, and is logged in full", async () => {
    const options = { env: ONLY_COMPAT, routes: list("team/coder:7b"), flags: ["--model", "coder:7b"] };
    const { requests, log } = await workspace().run([], options);
    expect(requests[0].body.model).toBe("team/coder:7b");
    expect(log.find(({ event }) => event === "run").model.id).toBe("compat/team/coder:7b");
  });

  test("that is newer than the catalogue goes to its maker, and a mistyped one sends nothing", async () => {
    const newer = await workspace().run([], { flags: ["--model", "claude-sonnet-9"] });
    const typo = await workspace().run([], { flags: ["--model", "sonet"] });
    expect({ sent: newer.requests[0].path, code: typo.code, requests: typo.requests }).toEqual({
      sent: "/v1/messages",
      code: 2,
      requests: [],
    });
    expect(typo.stderr).toContain("Did you mean sonnet?");
    expect((await workspace().run([], { flags: ["--model", "nope"] })).stderr).not.toContain("Did you mean");
  });
});

describe("kerf models", () => {
  test("lists the catalogue and the endpoint's own models, with price and window, and no key's", async () => {
    const priced = { id: "priced", context_length: 64_000, pricing: { prompt: "0.0000004", completion: "0.0000016" } };
    const routes = list("claude-sonnet-4-6", priced, "text-embedding-3", "odd\u001b[2J\nname");
    const { code, stdout, requests } = await workspace().kerf(["models"], [], { routes, env: { OPENAI_API_KEY: "" } });
    expect({ code, requests }).toEqual({ code: 0, requests: [] });
    expect(stdout).toMatch(/^anthropic\/claude-sonnet-4-6 +\$3 \/ \$15 +1M +the default$/m);
    expect(stdout).toMatch(/^compat\/priced +\$0\.4 \/ \$1\.6 +64k$/m);
    expect(stdout).toMatch(/^anthropic\/claude-opus-5-5 .*not in the endpoint's list$/m);
    expect(stdout).toMatch(/^compat\/odd name /m);
    expect(stdout).not.toMatch(/embedding|^openai/m);
  });

  test("searches, prints JSON, and names a key that is refused", async () => {
    const args = ["models", "--search", "HAIKU 4-5-2", "--output-format", "json"];
    const { stdout, stderr } = await workspace().kerf(args, [], { routes: { "/v1/models": () => undefined } });
    expect(JSON.parse(stdout)).toMatchObject([{ model: "anthropic/claude-haiku-4-5-20251001", window: 200_000 }]);
    expect(stderr).toMatch(/anthropic\/: .* refuses the key \(401\)\. Check ANTHROPIC_API_KEY/);
  });

  test.each([[["models", "are", "slow"]], [["models", "-p"]], [["-p", "models"]]])(
    "%j stays a prompt",
    async (args) => {
      const { stdout, requests } = await workspace().kerf(args);
      expect(stdout).toBe("done\n");
      expect(requests[0].raw).toContain(`"text":"${args.filter((word) => word !== "-p").join(" ")}"`);
    },
  );

  test("--default keeps a choice in settings as they were saved, and refuses one that can't be used", async () => {
    const w = workspace();
    const path = w.settings('\ufeff{\r\n\t// mine\r\n\t"effort": "low"\r\n}');
    const env = { KERF_MODEL: "" };
    await w.kerf(["models", "--default", "haiku"], [], { env });
    const saved = fs.readFileSync(path, "utf8");
    expect(saved).toMatch(
      /^\ufeff\{\r\n\t\/\/ mine\r\n\t"effort": "low",\r\n\t"model": "anthropic\/claude-haiku-[\d-]+"\r\n\}$/,
    );
    expect((await w.run([], { env })).requests[0].body.model).toMatch(/^claude-haiku/);
    const refused = await w.kerf(["models", "--default", "groq/x"], [], { env });
    expect({ code: refused.code, text: fs.readFileSync(path, "utf8") }).toEqual({ code: 2, text: saved });
  });
});

describe("a preset", () => {
  test.each([
    [
      "bedrock",
      "anthropic.claude-opus-5-5",
      { AWS_REGION: "eu-west-1" },
      "https://bedrock-mantle.eu-west-1.api.aws/anthropic",
    ],
    ["bedrock", "openai.gpt-5.5", {}, "https://bedrock-mantle.us-east-1.api.aws/openai/v1"],
    ["azure", "mine", { AZURE_OPENAI_ENDPOINT: "https://r.openai.azure.com/" }, "https://r.openai.azure.com/openai/v1"],
    [
      "azure",
      "mine",
      { AZURE_OPENAI_ENDPOINT: "https://openai.example/openai/responses?api-version=1" },
      "https://openai.example/openai/v1",
    ],
    ["foundry", "claude-opus-5-5", { ANTHROPIC_FOUNDRY_RESOURCE: "r" }, "https://r.services.ai.azure.com/anthropic"],
    ["groq", "m", {}, "https://api.groq.com/openai/v1"],
    ["lmstudio", "m", {}, "http://127.0.0.1:1234/v1"],
  ])("%s has for %s, with %j, the address %s", (provider, model, variables, baseUrl) => {
    const providers = providersWith({ ...variables, [PRESETS[provider].keyVariables[0]]: "k" });
    expect(resolveEndpoint(provider, providers, model).baseUrl).toBe(baseUrl);
  });

  test.each([
    ["bedrock/anthropic.claude-sonnet-5-5", "/anthropic/v1/messages", { authorization: "Bearer the-key" }],
    ["bedrock/openai.gpt-5.5", "/openai/v1/responses", { authorization: "Bearer the-key" }],
    ["azure/mine", "/openai/v1/responses", { authorization: "Bearer the-key" }],
    ["foundry/claude-sonnet-5-5", "/anthropic/v1/messages", { "x-api-key": "the-key" }],
    ["groq/m", "/openai/v1/chat/completions", { authorization: "Bearer the-key" }],
  ])("%s goes to %s with %j alone, and commands get no key", async (model, path, headers) => {
    const { urlVariable, keyVariables } = PRESETS[model.split("/")[0]];
    const env = ({ url }) => ({ KERF_MODEL: model, [urlVariable]: url, [keyVariables[0]]: "the-key" });
    const flags = ["--permission-mode", "danger-full-access"];
    const { requests, results } = await workspace().run([bash("env")], { env, flags });
    const { authorization, "x-api-key": apiKey } = requests[0].headers;
    expect({ path: requests[0].path, authorization, "x-api-key": apiKey }).toEqual({ path, ...headers });
    expect(results[0]).not.toContain("the-key");
  });

  test.each([
    { name: "azure", own: { baseUrl: "https://gateway.example/v1", wire: "chat" }, found: {} },
    { name: "groq", own: { baseUrl: "https://gateway.example/v1" }, found: { wire: "chat" } },
    { name: "anthropic", own: { baseUrl: "https://gateway.example/claude" }, found: { wire: "messages" } },
    { name: "lmstudio", own: { baseUrl: "http://box:1234" }, found: { baseUrl: "http://box:1234/v1" } },
  ])("takes what settings say of $name, and needs no key at the user's own address", ({ name, own, found }) => {
    expect(resolveEndpoint(name, providersWith({}, { endpoints: { [name]: own } }))).toMatchObject({
      ...own,
      ...found,
    });
  });

  test.each([
    [
      "0.4",
      {
        "/api/v1/models": {
          models: [
            { key: "m", max_context_length: 1e5, loaded_instances: [{ id: "m", config: { context_length: 8192 } }] },
          ],
        },
      },
    ],
    [
      "0.3",
      {
        "/api/v0/models": {
          data: [{ id: "m", state: "loaded", max_context_length: 1e5, loaded_context_length: 8192 }],
        },
      },
    ],
  ])("LM Studio %s is asked for the window that it loaded", async (_version, routes) => {
    for (const model of ["lmstudio/m", "compat/m"]) {
      const env = ({ url }) => ({ KERF_MODEL: model, LMSTUDIO_BASE_URL: url });
      const { log, stderr } = await workspace().run([], { env, routes });
      expect(log.find(({ event }) => event === "run").model.window).toBe(8192);
      expect(stderr).toContain("LM Studio runs m with a window of only 8192");
    }
  });

  test("LM Studio is made to load a model that has no window yet", async () => {
    const instances = [];
    const routes = {
      "/api/v1/models": () => ({ models: [{ key: "m", loaded_instances: instances }] }),
      "/api/v1/models/load": (_headers, raw) =>
        instances.push({ id: JSON.parse(raw).model, config: { context_length: 20_000 } }),
    };
    const { log } = await workspace().run([], {
      env: ({ url }) => ({ KERF_MODEL: "lmstudio/m", LMSTUDIO_BASE_URL: url }),
      routes,
    });
    expect(log.find(({ event }) => event === "run").model.window).toBe(20_000);
  });

  test("OpenRouter gets the session's id, shows a provider's own error, and counts what the user's key is billed", async () => {
    const env = ({ url }) => ({ KERF_MODEL: "openrouter/m", OPENROUTER_BASE_URL: url, OPENROUTER_API_KEY: "k" });
    const priceUsage = async (usage) =>
      (await workspace().run([{ text: "Hi.", usage }], { env })).result.total_cost_usd;
    const cost_details = { upstream_inference_cost: 0.5 };
    expect({
      ownKey: await priceUsage({ cost: 0.25, is_byok: true, cost_details }),
      credits: await priceUsage({ cost: 0.5, is_byok: false, cost_details }),
    }).toEqual({ ownKey: 0.75, credits: 0.5 });
    const error = { message: "Provider returned error", metadata: { raw: '{"error":{"message":"The real cause"}}' } };
    const { result, requests } = await workspace().run([{ status: 400, error }], { env });
    expect(result.result).toContain("Provider returned error: The real cause");
    expect(requests[0].headers["x-session-id"]).toBe(result.session_id);
  });

  test("OpenRouter's refusal of a cap that the credit does not cover names the setting", async () => {
    const env = ({ url }) => ({ KERF_MODEL: "openrouter/m", OPENROUTER_BASE_URL: url, OPENROUTER_API_KEY: "k" });
    const message = "This request requires more credits, or fewer max_tokens. You can only afford 3000.";
    const { result } = await workspace().run([{ status: 402, error: { message } }], { env });
    expect(result.result).toContain('models["openrouter/m"].maxOutput');
  });

  test("Anthropic gets the workspace and eager streaming, and its refusal names the variable", async () => {
    const { requests } = await workspace().run([], { env: { ANTHROPIC_WORKSPACE_ID: "wrkspc_1" } });
    expect(requests[0].headers["anthropic-workspace-id"]).toBe("wrkspc_1");
    expect(requests[0].body.tools.find(({ name }) => name === "write_file").eager_input_streaming).toBe(true);
    const refused = await workspace().run([{ status: 400, error: { message: "anthropic-workspace-id is required" } }]);
    expect(refused.result.result).toContain("Set ANTHROPIC_WORKSPACE_ID");
  });
});

describe("an endpoint", () => {
  const atGateway =
    (w, endpoint, variables) =>
    ({ url }) => {
      w.settings({ endpoints: { gate: { baseUrl: `${url}/v1`, ...endpoint } } });
      return { KERF_MODEL: "gate/m", ...variables };
    };
  const FULL_ACCESS = ["--permission-mode", "danger-full-access"];
  /** Prints a new token each time. */
  const COUNTING = 'echo >> runs; echo "minted-token-$(wc -l < runs | tr -d " ")"; echo said-aside >&2';

  test("sends further headers, and keeps those that hold a key from commands and the log", async () => {
    const w = workspace({ leak: "sealed-gateway-key written-down-secret" });
    const headers = { "X-Team": "${TEAM}", "X-Gateway-Key": "${GATE}", "X-Auth": "Bearer written-down-secret" };
    const env = atGateway(w, { headers }, { TEAM: "the-platform-team", GATE: "sealed-gateway-key" });
    const run = await w.run([bash("echo $TEAM $GATE"), read("leak")], { env, flags: FULL_ACCESS });
    expect(run.requests[0].headers).toMatchObject({
      "x-team": "the-platform-team",
      "x-gateway-key": "sealed-gateway-key",
    });
    expect(run.results).toEqual(["the-platform-team\n[Exit code 0.]", "1|[secret:GATE] [secret:HEADER]"]);
  });

  test("keeps a variable that is named as a key secret, whatever its header is called", async () => {
    const w = workspace({ leak: "sealed-gateway-key" });
    const env = atGateway(w, { headers: { "X-Gate": "${GATE_TOKEN}" } }, { GATE_TOKEN: "sealed-gateway-key" });
    const { results } = await w.run([bash("echo ${#GATE_TOKEN}"), read("leak")], { env, flags: FULL_ACCESS });
    expect(results).toEqual(["0\n[Exit code 0.]", "1|[secret:GATE_TOKEN]"]);
  });

  test.each([
    [{ "X-A": "${UNSET}" }, /needs the variable UNSET/],
    [{ "X A": "b" }, /no header may have/],
    [{ "X-A": "b\r\nX-B: hidden" }, /no header may have/],
  ])("with the headers %j sends nothing", async (headers, message) => {
    const w = workspace();
    const { code, stderr, requests } = await w.run([], { env: atGateway(w, { headers }) });
    expect({ code, requests }).toEqual({ code: 2, requests: [] });
    expect(stderr).toMatch(message);
    expect(stderr).not.toContain("hidden");
  });

  test("runs its key command once, again after a 401, and lets no token reach the log", async () => {
    const w = workspace({ leak: "minted-token-1 minted-token-2" });
    const expired = { status: 401, error: { message: "minted-token-1 has expired" } };
    const run = await w.run([read("../home/runs"), expired, read("leak")], {
      env: atGateway(w, { keyCommand: COUNTING }),
      flags: FULL_ACCESS,
    });
    expect(run.requests.map(({ headers }) => headers.authorization.at(-1))).toEqual(["1", "1", "2", "2"]);
    expect(JSON.stringify(run.log) + run.stderr + run.requests.at(-1).raw).not.toMatch(/minted-token|said-aside/);
  });

  test.each([
    ["echo half-a-secret; exit 3", /keyCommand failed with exit code 3/],
    ["echo half-a-secret; echo more", /the key alone/],
    ["true", /printed no key/],
  ])("whose key command is `%s` fails with none of its output", async (keyCommand, message) => {
    const w = workspace();
    const { code, result, requests, log } = await w.run([], { env: atGateway(w, { keyCommand }) });
    expect({ code, requests }).toEqual({ code: 1, requests: [] });
    expect(result.result).toMatch(message);
    expect(JSON.stringify(log)).not.toContain("half-a-secret");
  });

  test("whose new key is refused does not ask for another", async () => {
    const w = workspace();
    const { requests, result } = await w.run(() => ({ status: 401 }), { env: atGateway(w, { keyCommand: COUNTING }) });
    expect(requests).toHaveLength(1);
    expect(result.result).toContain("Check the endpoint's keyCommand");
  });

  test("in a project's settings runs no key command until it is trusted", async () => {
    const w = workspace({
      ".kerf/settings.json": JSON.stringify({ endpoints: { anthropic: { keyCommand: COUNTING } } }),
    });
    for (const args of [["-p", "hi"], ["models"], ["doctor"]]) await w.kerf(args);
    expect(w.exists("../home/runs")).toBe(false);
    expect((await w.run([], { flags: ["--trust"] })).requests[0].headers.authorization).toBe("Bearer minted-token-1");
  });
});
