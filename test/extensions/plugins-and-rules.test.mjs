import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";
import { fillIn } from "../../src/extensions/placeholders.ts";
import { bash, call, read } from "../support/server.mjs";
import { workspace } from "../support/workspace.mjs";
import { noticesOf, promptOf } from "./support.mjs";

const SERVER = fileURLToPath(new URL("mcp-server.mjs", import.meta.url));
const guard = { type: "command", command: "bash", args: ["${CLAUDE_PLUGIN_ROOT}/guard.sh"] };
const KIT = {
  ".claude-plugin/plugin.json": JSON.stringify({
    name: "kit",
    commands: ["./more/ship.md"],
    hooks: "./hooks/hooks.json",
  }),
  "skills/tidy/SKILL.md": "---\ndescription: SKILL-MARK\n---\nRead ${CLAUDE_PLUGIN_ROOT}/notes.txt.",
  "notes.txt": "NOTES-MARK",
  "more/ship.md": "Ship $ARGUMENTS.",
  "agents/scout.md": "---\ndescription: AGENT-MARK\n---\nLook.",
  "guard.sh": 'echo ran >> "$CLAUDE_PLUGIN_DATA/runs"; echo GUARD-MARK >&2; exit 2',
  "hooks/hooks.json": JSON.stringify({
    description: "A guard",
    hooks: { PreToolUse: [{ matcher: "Bash", hooks: [guard] }] },
  }),
  ".mcp.json": JSON.stringify({ calc: { command: "node", args: [SERVER] } }),
};
const KIT_PATH = "../home/.claude/plugins/cache/kit";
const ENABLED = JSON.stringify({ enabledPlugins: { "kit@market": true } });

function withKit(files) {
  const w = workspace(files);
  for (const [name, text] of Object.entries(KIT)) w.write(`${KIT_PATH}/${name}`, text);
  const plugins = { "kit@market": [{ scope: "user", installPath: w.path(KIT_PATH) }] };
  w.write("../home/.claude/plugins/installed_plugins.json", JSON.stringify({ version: 2, plugins }));
  return w;
}

test("an enabled plugin brings its skills, commands, subagents, hooks and servers", async () => {
  const w = withKit({ "../home/.claude/settings.json": ENABLED });
  const script = [
    call("skill", { name: "tidy" }),
    read(w.path(`${KIT_PATH}/notes.txt`)),
    bash("true"),
    call("mcp__plugin_kit_calc__double", { n: 4 }),
  ];
  const run = await w.run(script, { prompt: "/kit:ship v2", flags: ["--allow", "mcp__plugin_kit_calc"] });
  expect(promptOf(run)).toBe("Ship v2.");
  expect(run.requests[0].raw).toMatch(/kit:tidy: SKILL-MARK.*kit:scout: AGENT-MARK/);
  expect(run.results).toEqual(
    [w.path(`${KIT_PATH}/notes.txt`), "NOTES-MARK", "GUARD-MARK", "8"].map((part) => expect.stringContaining(part)),
  );
  expect(w.text("../home/.kerf/plugins/kit/runs")).toBe("ran\n");
});

test("a project enables a plugin only once trusted, and --plugin-dir needs a plugin", async () => {
  const w = withKit({ ".claude/settings.json": ENABLED, "empty/file": "" });
  const loads = async (...flags) => (await w.run([], { flags })).requests[0].raw.includes("SKILL-MARK");
  expect({
    byDefault: await loads(),
    trusted: await loads("--trust"),
    named: await loads("--plugin-dir", KIT_PATH),
  }).toEqual({ byDefault: false, trusted: true, named: true });
  expect(await w.run([], { flags: ["--plugin-dir", "empty"] })).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("plugin.json"),
  });
});

test("rules load always, or once a file of their paths is touched", async () => {
  const w = workspace({
    "../home/.claude/rules/mine.md": "MINE",
    "../secret.md": "SECRET",
    ".claude/rules/deep/style.md": "ALWAYS",
    ".claude/rules/api.md": '\ufeff---\r\npaths:\r\n  - "api/**/*.{js,ts}"\r\n  - lib\r\n---\r\nAPI',
    ".claude/rules/tests.md": "---\npaths:\n  - **/*.test.ts\n  - spec/**\n---\nTESTS",
    ".claude/rules/docs.md": "---\npaths: docs/**, *.md\n---\nDOCS",
    "api/a.ts": "x",
    "api/a.test.ts": "x",
    "api/notes.md": "x",
  });
  w.sh("ln -s ../../../secret.md .claude/rules/linked.md");
  const { requests } = await w.run(["api/a.ts", "api/a.test.ts", "api/notes.md"].map((path) => read(path)));
  expect(requests.map(({ raw }) => raw.match(/(?<=them:\\n)[A-Z]+/g).join(" "))).toEqual([
    "MINE ALWAYS",
    "MINE ALWAYS API",
    "MINE ALWAYS API TESTS",
    "MINE ALWAYS API TESTS DOCS",
  ]);
});

test.each([
  ["skills", "Cut `awk '{print $2}'` for $1.", "a b", "Cut `awk '{print $2}'` for a.\n\nArguments: a b"],
  ["skills", "```sh\nawk '{print $0, \\$1}' $ARGUMENTS\n```\n$1", "a", "```sh\nawk '{print $0, \\$1}' a\n```\na"],
  ["skills", "~~~\n!`ls $1` $1\n~~~", "'a b'", "~~~\nls 'a b' $1\n~~~"],
  ["skills", "It costs \\$2, not $1.50.", "x y", "It costs $2, not $1.50.\n\nArguments: x y"],
  ["commands", "Run `git show $1`, then `awk \\$2`.", "HEAD", "Run `git show HEAD`, then `awk $2`."],
])("%s: %j with %j", (kind, body, given, wanted) => {
  const { pieces, leftOver } = fillIn({ kind, body, folder: "/s", source: { folder: "/p" } }, given, "/p");
  expect(pieces.map(({ text }) => text).join("") + leftOver).toBe(wanted);
});

test("a skill in use comes back after each summary, within a cap, also in a resumed session", async () => {
  const files = Array.from({ length: 16 }, (_, n) => [`f${n}.txt`, `file ${n} has this line\n`.repeat(250)]);
  const body = `STEP-MARK\n${"A further step.\n".repeat(700)}END-MARK`;
  const w = workspace({
    ".claude/skills/migrate/SKILL.md": body.replace(/^/, "---\ndescription: x\n---\n"),
    ...Object.fromEntries(files),
  });
  await w.run([call("skill", { name: "migrate" })]);
  const reads = files.map(([name]) => read(name));
  const script = ({ raw }) => (raw.includes("Summarize this conversation") ? "A summary." : (reads.shift() ?? "done"));
  const run = await w.run(script, { flags: ["-c", "--context-window", "16000"] });
  const { raw } = run.requests.at(-1);
  expect((await w.kerf(["replay"])).code).toBe(0);
  expect(run.log.filter(({ event }) => event === "compaction").length).toBeGreaterThan(1);
  expect(raw.match(/STEP-MARK|END-MARK|For the rest, use read_file/g)).toEqual([
    "STEP-MARK",
    "For the rest, use read_file",
  ]);
});

test.each([
  { where: "../home/.claude", flags: [], model: "haiku" },
  { where: ".claude", flags: ["--trust"], model: "haiku" },
  { where: ".claude", flags: [], model: "sonnet", notice: "kerf trust" },
  { where: "../home/.claude", flags: [], wire: "responses", model: "gpt", notice: "openai has no model" },
])("a subagent's model from $where with $flags is $model", async ({ where, flags, wire, model, notice }) => {
  const w = workspace({ [`${where}/agents/scout.md`]: "---\nmodel: haiku\n---\nLook." });
  const run = await w.run([call("task", { prompt: "Look.", kind: "scout" })], { flags, wire });
  expect(run.requests[1].body.model).toContain(model);
  expect(noticesOf(run)).toEqual(notice ? [expect.stringContaining(notice)] : []);
});

test("a subagent's model that has no price is not used under a dollar limit", async () => {
  const w = workspace({ "../home/.kerf/agents/scout.md": "---\nmodel: far/unpriced\n---\nLook." });
  w.settings({ endpoints: { far: { baseUrl: "https://models.example.com/v1" } } });
  const run = await w.run([call("task", { prompt: "Look.", kind: "scout" })], { flags: ["--max-budget-usd", "5"] });
  expect(run.requests[1].body.model).toContain("sonnet");
  expect(noticesOf(run)).toEqual([expect.stringContaining("price of far/unpriced is unknown")]);
});
