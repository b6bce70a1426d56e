// Claude Code's settings, and trust in them.
import fs from "node:fs";
import { expect, test } from "vitest";
import { loadConfiguration } from "../../src/config/configuration.ts";
import { readEnvironment } from "../../src/config/environment.ts";
import { startingInstructions } from "../../src/config/instructions.ts";
import { hashOf } from "../../src/workspace/files.ts";
import { bash, read, write } from "../support/server.mjs";
import { hasSandbox, workspace } from "../support/workspace.mjs";

const MINE = "../home/.claude/settings.json";
const THEIRS = ".claude/settings.json";
const on = (command, more) => ({ hooks: [{ type: "command", command, ...more }] });
const withJson = (files) =>
  workspace(
    Object.fromEntries(
      Object.entries(files).map(([name, value]) => [name, typeof value === "string" ? value : JSON.stringify(value)]),
    ),
  );
const configurationOf = (w, options) => loadConfiguration(readEnvironment(w.env), { root: w.root, ...options });
const load = async (w, options) => (await configurationOf(w, options)).settings;
const commandsOf = ({ hooks }) =>
  Object.values(hooks).flatMap((groups) => groups.flatMap((group) => group.hooks.map(({ command }) => command)));

test.each([
  { mine: "manual", mode: "ask" },
  { mine: "nextYearsMode", mode: "ask", warns: true },
  { mine: null, mode: "ask", warns: true },
  { mine: "dontAsk", mode: "ask", dontAsk: true },
  { theirs: "dontAsk", mode: "ask", dontAsk: true },
  { mine: "bypassPermissions", theirs: "default", mode: "ask" },
  { mine: "default", theirs: "acceptEdits", mode: "ask" },
  { mine: "default", theirs: "plan", mode: "ask" },
  { mine: "dontAsk", theirs: "default", mode: "ask", dontAsk: true },
  { mine: "read-only", theirs: "nextYearsMode", mode: "read-only" },
])(
  "my mode $mine and an untrusted project's $theirs give $mode",
  async ({ mine, theirs, mode, dontAsk = false, warns = false }) => {
    const w = withJson({
      [MINE]: { permissions: { defaultMode: mine } },
      [THEIRS]: { permissions: { defaultMode: theirs } },
    });
    const settings = await load(w);
    expect({ mode: settings.mode, dontAsk: settings.dontAsk, warns: settings.warnings.length > 0 }).toEqual({
      mode,
      dontAsk,
      warns,
    });
  },
);

test("a folder that is denied is denied at any depth, and one that is allowed only at the top", async () => {
  const permissions = {
    deny: ["Read(secrets/**)", "Read(/top/**)", "Read(./key)"],
    allow: ["Edit(docs/**)"],
    defaultMode: "default",
  };
  const w = withJson({ [MINE]: { permissions }, "a/secrets/k": "x", "a/top/k": "x", "a/key": "x" });
  const { results } = await w.run([
    read("a/secrets/k"),
    read("a/key"),
    read("a/top/k"),
    write("docs/a", "x"),
    write("a/docs/a", "x"),
  ]);
  expect(results.map((text) => text.includes("refused"))).toEqual([true, true, false, false, true]);
});

test.skipIf(!hasSandbox())("in the sandbox such a rule closes nested folders, but not those of packages", async () => {
  const files = { "dist/a": "TOP", "app/dist/a": "NESTED", "node_modules/x/dist/a": "PACKAGE" };
  const w = withJson({ [MINE]: { permissions: { deny: ["Read(./dist/**)"] } }, ...files });
  const { results } = await w.run([bash("grep -rh '^[A-Z]*$' . 2>&1")]);
  expect(results[0].match(/TOP|NESTED|PACKAGE/g)).toEqual(["PACKAGE"]);
});

test("disableBypassPermissionsMode forbids full access", async () => {
  const w = withJson({ [THEIRS]: { permissions: { disableBypassPermissionsMode: "disable" } } });
  expect(await w.run([], { flags: ["--dangerously-skip-permissions"] })).toMatchObject({ code: 2, requests: [] });
});

test("a project turns off its own hooks at once, and the user's only once trusted", async () => {
  const w = withJson({ [MINE]: { hooks: { Stop: [on("mine")] } }, [THEIRS]: { hooks: { Stop: [on("theirs")] } } });
  await w.kerf(["trust"]);
  w.write(".claude/settings.local.json", '{"disableAllHooks": true}');
  expect({ untrusted: commandsOf(await load(w)), trusted: commandsOf(await load(w, { trust: true })) }).toEqual({
    untrusted: ["mine"],
    trusted: [],
  });
});

test("odd values in Claude Code's file stop nothing, and the safer reading holds", async () => {
  const odd = {
    enabledPlugins: [],
    disableAllHooks: "true",
    disabledMcpjsonServers: "a",
    hooks: { Stop: [on("mine")], Setup: 1 },
  };
  const settings = await load(withJson({ [MINE]: odd, ".mcp.json": { mcpServers: { a: { command: "a" } } } }), {
    trust: true,
  });
  expect([...commandsOf(settings), ...Object.keys(settings.mcpServers)]).toEqual([]);
  expect(settings.passedOver.flatMap(({ name, matters }) => (matters ? name : []))).toEqual([
    "hooks.Setup",
    "enabledPlugins",
  ]);
});

test("servers come from ~/.claude.json, and those that are turned off stay off", async () => {
  const servers = (from, ...names) => Object.fromEntries(names.map((name) => [name, { command: from }]));
  const w = withJson({
    ".mcp.json": { mcpServers: servers("project", "b", "c", "d", "e") },
    [THEIRS]: { disabledMcpjsonServers: ["d"] },
  });
  const here = { mcpServers: servers("local", "c"), disabledMcpjsonServers: ["e"], disabledMcpServers: ["f"] };
  const mcpServers = { ...servers("user", "a", "b", "f"), g: { command: "user", envFile: ".env" } };
  const projects = { [w.root]: here, "/elsewhere": { mcpServers: servers("other", "h") } };
  w.write("../home/.claude.json", JSON.stringify({ mcpServers, projects, history: "x".repeat(3 << 20) }));
  const found = Object.entries((await load(w, { trust: true })).mcpServers).map(
    ([name, { command }]) => `${name} ${command}`,
  );
  expect(found).toEqual(["a user", "b project", "c local"]);
  w.write("../home/.claude.json", '{"oauthAccount": "SECRET');
  expect((await load(w)).passedOver[0].why).toBe("it is not valid JSON");
});

test("a gateway in the user's env gets the requests, and an untrusted project's does not", async () => {
  const w = workspace();
  const gateway = await w.serve([]);
  const settings = JSON.stringify({
    env: { ANTHROPIC_BASE_URL: gateway.url, ANTHROPIC_API_KEY: "the-gateways-own-key" },
  });
  w.write(THEIRS, settings);
  await w.run([]);
  expect(gateway.requests).toEqual([]);
  w.write(MINE, settings);
  expect((await w.run([])).requests).toEqual([]);
  expect(gateway.requests.map(({ headers }) => headers["x-api-key"])).toEqual(["the-gateways-own-key"]);
});

test.each([
  { claude: "Be brief.", loaded: ["Use tabs.", "Be brief."] },
  { claude: "@AGENTS.md\nBe brief.", loaded: ["Use tabs.", "@AGENTS.md\nBe brief."] },
  { claude: "@AGENTS.md\n", loaded: ["Use tabs."] },
  { claude: "Use tabs.\r\n", loaded: ["Use tabs."] },
  { agents: "Don't: Use tabs.", claude: "Use tabs.", loaded: ["Don't: Use tabs.", "Use tabs."] },
  { agents: "", claude: "Be brief.", loaded: ["Be brief."] },
  { agents: "@CLAUDE.md", claude: "Be brief.", loaded: ["@CLAUDE.md\n\nContents of CLAUDE.md:\nBe brief."] },
])("a CLAUDE.md of $claude beside an AGENTS.md is loaded once, if it adds anything", async (row) => {
  const { agents = "Use tabs.\n", claude, loaded } = row;
  const configuration = await configurationOf(workspace({ "AGENTS.md": agents, "CLAUDE.md": claude }));
  const found = await startingInstructions({ ...configuration, mayList: () => true, warn() {} });
  expect(found.map(({ text }) => text)).toEqual(loaded);
});

test.each([
  { value: null, cause: "must be text, a number, true or false" },
  { value: { a: 1 }, cause: "must be text, a number, true or false" },
  { value: "a\0b", cause: "must not hold a NUL character" },
])("a variable of $value is refused by name", async ({ value, cause }) => {
  const w = workspace({ ".claude/settings.json": JSON.stringify({ env: { TEAM: value } }) });
  await expect(configurationOf(w)).rejects.toThrow(`settings.json:1: env.TEAM ${cause}`);
});

test("kerf trust names a server that it can't use", async () => {
  const w = workspace({ ".mcp.json": JSON.stringify({ mcpServers: { db: { command: "db", timeout: "5000" } } }) });
  expect((await w.kerf(["trust"])).stderr).toContain("mcpServers.db.timeout must be of type number");
});

test("an allowRead opens its own part of a denyRead, and nothing that is closed otherwise", async () => {
  const w = workspace({
    "../home/notes/a.txt": "PRIVATE",
    "../home/docs/a.txt": "docs ",
    "../home/.ssh/id_rsa": "PRIVATE",
    "../beside.txt": "PRIVATE",
    "a.txt": "open ",
    "keys/a.txt": "PRIVATE",
    "keys/public/a.txt": "public ",
  });
  w.commit();
  const filesystem = { denyRead: [w.top, "keys"], allowRead: [".", "~/docs", "~/.ssh/id_rsa", "keys/public"] };
  w.write(THEIRS, JSON.stringify({ sandbox: { filesystem } }));
  const closed = "../home/notes/a.txt ../home/.ssh/id_rsa ../beside.txt keys/a.txt";
  const { results } = await w.run([
    read("../beside.txt"),
    read("a.txt"),
    bash(`for name in a.txt keys/public/a.txt ../home/docs/a.txt ${closed}; do cat $name 2>/dev/null; done; true`),
    bash(
      "for name in made keys/public/made ../home/docs/made .git/config; do tee -a $name <a.txt &>/dev/null && echo $name; done; true",
    ),
  ]);
  expect(results).toEqual([
    expect.stringContaining("the deny rule"),
    expect.stringContaining("open"),
    "open public docs\n[Exit code 0.]",
    "made\nkeys/public/made\n[Exit code 0.]",
  ]);
});

test("what Claude Code's sandbox denies is denied, with no trust", async () => {
  const w = workspace({ "../private/a.txt": "PRIVATE", "vendor/b.txt": "kept" });
  const filesystem = { denyRead: [w.path("../private")], denyWrite: ["vendor"] };
  w.write(THEIRS, JSON.stringify({ sandbox: { allowUnsandboxedCommands: false, filesystem } }));
  const script = [
    bash("cat ../private/a.txt"),
    bash("echo gone > vendor/b.txt"),
    bash("touch out", { access: "unsandboxed" }),
  ];
  const { results } = await w.run(script, { flags: ["--allow", "Unsandboxed"] });
  expect(results).toEqual(
    ["Read(//", "Edit(./vendor)", "rule Unsandboxed"].map((rule) => expect.stringContaining(rule)),
  );
  expect({ vendor: w.text("vendor/b.txt"), ran: w.exists("out") }).toEqual({ vendor: "kept", ran: false });
});

function withRecord(fixture, w) {
  const file = w.path(THEIRS);
  const record = fs.readFileSync(new URL(`../fixtures/${fixture}`, import.meta.url), "utf8");
  w.write(
    `../home/.kerf/workspaces/trust/${hashOf(file)}.json`,
    record.replace("/project/.claude/settings.json", file),
  );
  return w;
}

const RICH = {
  enabledPlugins: { "kit@market": true },
  permissions: { allow: ["Bash(a)"], deny: ["Bash(b)"] },
  env: { ANTHROPIC_BASE_URL: "http://localhost:1" },
  hooks: { Stop: [on("plain"), on("later", { async: true, statusMessage: "x" }), on("bash", { args: ["guard.sh"] })] },
  mcpServers: { old: { command: "old" }, moved: { command: "moved", cwd: "sub" } },
};

test("a record of format 1 covers what it covered, and no field that it never saw", async () => {
  const settings = await load(withRecord("trust-format-1-newer-fields.json", withJson({ [THEIRS]: RICH })));
  expect(commandsOf(settings)).toEqual(["plain", "later"]);
  expect(Object.keys(settings.mcpServers)).toEqual(["old"]);
  expect(settings).toMatchObject({ env: RICH.env, rules: { allow: [{ text: "Bash(a)" }] } });
  expect({ ...settings.providerEnv, ...settings.enabledPlugins }).toEqual({});
});

test("a record of format 1 covers a server whose cwd is where it ran anyway", async () => {
  const mcpServers = { ...RICH.mcpServers, moved: { command: "moved", cwd: "." } };
  const w = withRecord("trust-format-1-newer-fields.json", withJson({ [THEIRS]: { ...RICH, mcpServers } }));
  expect(Object.keys((await load(w)).mcpServers)).toEqual(["old", "moved"]);
});

test("a record of format 2 holds each answer", async () => {
  const { grants } = await load(withRecord("trust-format-2.json", withJson({ [THEIRS]: RICH })));
  const hooks = grants.filter(({ kind }) => kind === "hook");
  expect(hooks.map(({ standing }) => standing)).toEqual(["trusted", "declined", "new"]);
});

test("kerf trust says in words what it trusts, and many can run at once", async () => {
  const w = withJson({ [THEIRS]: RICH });
  const runs = await Promise.all(Array.from({ length: 6 }, () => w.kerf(["trust"])));
  expect(runs.map(({ code }) => code)).toEqual([0, 0, 0, 0, 0, 0]);
  expect(runs[0].stdout).toMatch(
    /at Stop: run `bash guard.sh`[^]*start `moved` in sub[^]*kit@market[^]*send your key[^]*Bash\(a\)/,
  );
});
