// An organisation's settings, read from a folder of the test's own, and the lists of MCP servers.
import { expect, test } from "vitest";
import { computeBounds } from "../../src/config/bounds.ts";
import { checkMode, loadConfiguration } from "../../src/config/configuration.ts";
import { readEnvironment } from "../../src/config/environment.ts";
import { startingInstructions } from "../../src/config/instructions.ts";
import { startingNotices } from "../../src/config/notices.ts";
import { saveRules } from "../../src/config/settings/save-rules.ts";
import { serverConfigs } from "../../src/extensions/mcp/config.ts";
import { chooseModel, modelName, suppliedModel } from "../../src/models/choose.ts";
import { reachableModels } from "../../src/models/reachable.ts";
import { decide } from "../../src/permissions/decide.ts";
import { workspace } from "../support/workspace.mjs";

const MANAGED = "../managed/managed-settings.json";
const MINE = "../home/.claude/settings.json";
const THEIRS = ".claude/settings.json";
const hooks = (command) => ({ Stop: [{ hooks: [{ type: "command", command }] }] });
const commandsOf = ({ settings }) => settings.hooks.Stop.flatMap((group) => group.hooks.map(({ command }) => command));
const textsOf = (rules) => rules.map(({ text }) => text);

function configured(files, options) {
  const w = workspace();
  for (const [name, value] of Object.entries(files))
    w.write(name, typeof value === "string" ? value : JSON.stringify(value));
  const env = { ...readEnvironment(w.env), managedFolder: w.path("../managed") };
  return loadConfiguration(env, { root: w.root, ...options });
}

async function serversOf(configuration, options = {}) {
  return (await serverConfigs(configuration, options, { HOST: "corp.test" }, () => {})).map(({ name }) => name);
}

test("managed files need no trust, and win over the others and --settings", async () => {
  const configuration = await configured(
    {
      [MANAGED]: { env: { A: "base", B: "base" }, permissions: { disableBypassPermissionsMode: "disable" } },
      "../managed/managed-settings.d/20.json": { env: { B: "20" }, permissions: { deny: ["Bash(curl *)"] } },
      "../managed/managed-settings.d/10.json": { env: { B: "10" }, forceLoginMethod: "console" },
      "../managed/managed-settings.d/.hidden.json": "{",
      "../managed/CLAUDE.md": "COMPANY",
    },
    { settings: ['{"env":{"A":"flag"}}'] },
  );
  expect(configuration.settings.env).toEqual({ A: "base", B: "20" });
  expect(textsOf(computeBounds(configuration, {}).rules.deny)).toEqual(["Bash(curl *)"]);
  expect(() => checkMode(configuration, "danger-full-access")).toThrow(/managed-settings.json forbids/);
  expect(startingNotices(configuration)).toEqual([expect.stringContaining("forceLoginMethod")]);
  const instructions = await startingInstructions({ ...configuration, mayList: () => true, warn() {} });
  expect(JSON.stringify(instructions)).toContain("COMPANY");
});

test("allowManagedDomainsOnly leaves commands the managed hosts, and no way to ask for more", async () => {
  const domains = (allowedDomains, more) => ({ sandbox: { network: { allowedDomains, ...more } } });
  const configuration = await configured({
    [MANAGED]: domains(["corp.test"], { allowManagedDomainsOnly: true }),
    [MINE]: domains(["mine.test"]),
  });
  const policy = { ...computeBounds(configuration, { allow: ["Connect(flag.test)", "Network"] }), mode: "ask" };
  const judge = (effect) => decide(policy, { effects: [effect] }).decision;
  const reach = (host) => judge({ kind: "connect", host, port: 443 });
  const command = { kind: "command", command: "x", parts: [], reads: [], writes: [], sandboxed: true };
  expect({
    managed: reach("corp.test"),
    mine: reach("mine.test"),
    flag: reach("flag.test"),
    whole: judge({ ...command, access: "network" }),
  }).toEqual({ managed: "allow", mine: "deny", flag: "deny", whole: "deny" });
  expect(() => computeBounds(configuration, { allowNetwork: true })).toThrow(/managed-settings.json allows only/);
});

test("a managed file that does not parse stops the run", async () => {
  await expect(configured({ [MANAGED]: "{\n,,}" })).rejects.toThrow(/managed-settings.json:2/);
});

test.each([
  { left: ["mine", "managed"] },
  { mine: { disableAllHooks: true }, left: ["managed"] },
  { managed: { allowManagedHooksOnly: true }, left: ["managed"] },
  { managed: { disableAllHooks: true }, mine: { disableAllHooks: false }, left: [] },
  { mine: { allowManagedHooksOnly: true }, left: ["mine", "managed"] },
])("hooks under managed $managed and my $mine", async ({ managed, mine, left }) => {
  const files = { [MANAGED]: { hooks: hooks("managed"), ...managed }, [MINE]: { hooks: hooks("mine"), ...mine } };
  expect(commandsOf(await configured(files))).toEqual(left);
});

test("allowManagedPermissionRulesOnly leaves no other way to add an allow rule", async () => {
  const configuration = await configured({
    [MANAGED]: { allowManagedPermissionRulesOnly: true, permissions: { allow: ["Bash(a)"] } },
    [MINE]: { permissions: { allow: ["Bash(b)"], deny: ["Bash(c)"] } },
  });
  const { allow, deny } = computeBounds(configuration, {}).rules;
  expect({ allow: textsOf(allow), deny: textsOf(deny) }).toEqual({ allow: ["Bash(a)"], deny: ["Bash(c)"] });
  expect(() => computeBounds(configuration, { allow: ["Bash"] })).toThrow(/forbids allow rules/);
  await expect(saveRules(configuration.env, configuration.project, ["Bash"])).rejects.toThrow(/forbids allow rules/);
});

test("managed-mcp.json leaves no other server, from a file, a flag or a host", async () => {
  const configuration = await configured({
    "../managed/managed-mcp.json": { mcpServers: { company: { command: "a" } } },
    [MINE]: { mcpServers: { mine: { command: "b" } } },
  });
  const more = { mcpConfig: ['{"mcpServers":{"company2":{"command":"c"}}}'], mcpServers: { host: { command: "d" } } };
  expect(await serversOf(configuration, more)).toEqual(["company"]);
});

const mcpServers = {
  local: { command: "npx", args: ["x"] },
  remote: { url: "https://MCP.${HOST}/v1" },
  sly: { url: "https://other.test/.corp.test/v1" },
};
const named = (serverName) => [{ serverName }];

test.each([
  { mine: { deniedMcpServers: named("local") }, left: ["remote", "sly"] },
  { theirs: { deniedMcpServers: [{ serverCommand: ["npx", "x"] }] }, left: ["remote", "sly"] },
  { managed: { deniedMcpServers: [{ serverUrl: "*://*.corp.test" }] }, left: ["local", "sly"] },
  { theirs: { allowedMcpServers: [{ nextYear: 1 }, ...named("sly")] }, left: ["sly"] },
  { theirs: { allowedMcpServers: [] }, left: [] },
  { managed: { allowedMcpServers: [{ serverUrl: "https://*.corp.test/*" }, ...named("sly")] }, left: ["remote"] },
  { managed: { allowedMcpServers: [{ serverCommand: ["npx"] }, ...named("local")] }, left: [] },
  { managed: { allowedMcpServers: [] }, theirs: { allowedMcpServers: named("local") }, left: [] },
  { managed: { allowedMcpServers: [] }, mine: { allowedMcpServers: named("local") }, left: ["local"] },
  {
    managed: { allowedMcpServers: [], allowManagedMcpServersOnly: true },
    mine: { allowedMcpServers: named("local") },
    left: [],
  },
])("the lists of servers, case %#, leave $left", async ({ managed = {}, mine, theirs = {}, left }) => {
  const files = { [MANAGED]: managed, [MINE]: { mcpServers, ...mine }, [THEIRS]: theirs };
  expect(await serversOf(await configured(files))).toEqual(left);
});

async function limitedTo(availableModels) {
  const configuration = await configured({ [MANAGED]: { availableModels }, [MINE]: { availableModels: ["opus"] } });
  const variables = { ANTHROPIC_API_KEY: "k", ANTHROPIC_BASE_URL: "http://127.0.0.1:9", AWS_BEARER_TOKEN_BEDROCK: "k" };
  return { ...configuration, env: { ...configuration.env, variables }, warn() {} };
}

test.each([
  { list: ["haiku"], name: "anthropic/claude-haiku-4-5", allowed: true },
  { list: ["haiku"], name: "opus", allowed: false },
  { list: ["haiku"], name: "local/auto", allowed: false },
  { list: ["Sonnet 4.6"], name: "bedrock/us.anthropic.claude-sonnet-4-6", allowed: true },
  { list: ["claude-sonnet-4-6"], name: "sonnet", allowed: false },
  { list: ["sonnet[1m]"], name: "sonnet", allowed: true },
  { list: ["bedrock/*"], name: "anthropic/claude-haiku-4-5", allowed: false },
  { list: [], name: "haiku", allowed: false },
])("availableModels of $list allows $name: $allowed", async ({ list, name, allowed }) => {
  const outcome = await chooseModel(name, await limitedTo(list)).then(() => "chosen", String);
  expect(outcome).toMatch(allowed ? /^chosen$/ : /managed-settings.json does not allow/);
});

test("availableModels also decides the default, the lists, and a program's own model", async () => {
  const choice = await limitedTo(["haiku"]);
  expect(modelName(choice)).toMatch(/^anthropic\/claude-haiku/);
  const { models } = await reachableModels(choice, AbortSignal.abort(), ["anthropic"]);
  expect([...new Set(models.map(({ name }) => name.includes("haiku")))]).toEqual([true]);
  expect(() => suppliedModel({ info: { id: "mine/big" } }, choice)).toThrow("does not allow mine/big");
});
