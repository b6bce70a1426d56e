// Each way by which a text reaches the model, the log or a page.
import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";
import { bash, call, read } from "../support/server.mjs";
import { workspace } from "../support/workspace.mjs";
import { openTerminal } from "../terminal/terminal.mjs";

const FULL = ["--permission-mode", "danger-full-access"];
const SERVER = fileURLToPath(new URL("../extensions/mcp-server.mjs", import.meta.url));
const SECRET = "Unseen1q7x2Lm9Vt4Rk8Wn3Bp6";
const ENV = `DB_PASSWORD=${SECRET}\n`;
const KEY = `-----BEGIN PRIVATE KEY-----\n${`${SECRET}${SECRET}\n`.repeat(3)}-----END PRIVATE KEY-----\n`;
const URL_FILE = `url: postgres://app:${SECRET}@db.internal/app\n`;
const hook = (event, command) => ({ hooks: { [event]: [{ hooks: [{ type: "command", command }] }] } });
const job = (command) => [
  bash(`until [ -e go ]; do sleep 0.02; done; ${command}`, { run_in_background: true }),
  call("write_file", { path: "go", content: "" }),
  call("job", { id: "1", action: "wait" }),
];
const deep = Object.fromEntries(Array.from({ length: 70 }, (_, at) => [`a${at}/file`, ""]));

test.each([
  { route: "a prompt", prompt: "Why does postgres://app:Unseen7cXz1aSd5fG@db.corp.io/x refuse me?" },
  { route: "a mention", prompt: "Look at @.env" },
  { route: "a custom command", files: { ".kerf/commands/go.md": "See !`cat .env`" }, prompt: "/go" },
  { route: "the check", flags: ["--check", "cat .env; exit 1"], script: [bash("touch a")] },
  { route: "a subagent", script: [call("task", { prompt: "Look.", kind: "coding" }), bash("cat .env"), "Seen."] },
  { route: "a starting hook", settings: hook("SessionStart", "cat .env") },
  {
    route: "a hook, from a .env far down",
    files: { ...deep, "z/y/.env": `API_KEY=${SECRET.replace("1", "2")}\n` },
    settings: hook("UserPromptSubmit", "cat z/y/.env"),
  },
  { route: "a hook that prints a key", files: { ".env": "", k: KEY }, settings: hook("SessionStart", "cat k") },
  {
    route: "a command that prints a plain word",
    files: { ".env": "DB_PASSWORD=Unseen\n" },
    script: [bash(". ./.env; echo $DB_PASSWORD")],
  },
  {
    route: "a config file",
    files: { ".env": "", "mail.yml": `smtp_password: ${SECRET}\n` },
    script: [read("mail.yml")],
  },
  {
    route: "a config file that no call names",
    files: { ".env": "", "config/mail.yml": `smtp_password: ${SECRET}\n` },
    script: [bash("grep -r password .")],
  },
  { route: "a source file", files: { ".env": "", "app.py": `API_KEY = "${SECRET}"\n` }, script: [read("app.py")] },
  {
    route: "a source file that no call names",
    files: { ".env": "", "src/app.py": `API_KEY = "${SECRET}"\n` },
    script: [bash("cat src/*")],
  },
  {
    route: "a plain word in a config file that no call names",
    files: { ".env": "", "deploy/mail.yml": "smtp_password: Unseen\n" },
    script: [bash("grep -rh password .")],
  },
  { route: "a job", script: job("cat .env") },
  { route: "a job that prints a key", files: { ".env": "", k: KEY }, script: job("cat k") },
  { route: "the start of a key", files: { ".env": "", k: KEY }, script: [bash("head -3 k | cat -n")] },
  {
    route: "a search in a key's file",
    files: { ".env": "", "tls/a.pem": KEY },
    script: [call("grep", { pattern: "q7x" })],
  },
  { route: "a key that is a whole file", files: { ".env": "", "master.key": SECRET }, script: [read("master.key")] },
  {
    route: "a token that a program prints",
    files: { ".env": "", t: SECRET },
    script: [bash("echo gho_$(cat t)")],
  },
  {
    route: "the middle of a long output",
    files: { ".env": "", u: URL_FILE },
    script: [bash("seq 30000; cat u; seq 30000")],
  },
  {
    route: "an MCP server's own variable",
    files: { ".env": "" },
    settings: { mcpServers: { calc: { command: "node", args: [SERVER], env: { TRACKER_TOKEN: SECRET } } } },
    script: [call("mcp__calc__environment")],
  },
  {
    route: "a .env in UTF-16",
    files: { ".env": Buffer.from(`\ufeff${ENV}`, "utf16le") },
    script: [bash("seq 2000; cat .env")],
  },
  {
    route: "a .env of over 256 KB",
    files: { ".env": `${"# a note\n".repeat(40_000)}${ENV}` },
    script: [bash("tail -1 .env")],
  },
])("a secret is masked in $route", async ({ files, settings, script = [], flags = [], prompt }) => {
  const w = workspace({ ".env": ENV, ...files });
  if (settings) w.settings(settings);
  const run = await w.run(script, { flags: [...FULL, ...flags], prompt });
  await w.kerf(["trace", "--html", "page.html"]);
  const stored = w.sh(`find ${w.kerfHome}/sessions page.html -type f -exec cat {} + | grep -aE 'Unseen|secret:' || :`);
  const shown = [...run.requests.map(({ raw }) => raw), run.stdout, run.stderr].join();
  expect({ isMasked: stored.includes("[secret:"), leaks: (stored + shown).match(/Unseen\w*/g) }).toEqual({
    isMasked: true,
    leaks: null,
  });
});

test("the user's own command shows no secret to the model or in an export", async () => {
  const w = workspace({ ...deep, "z/y/.env": ENV });
  const t = await openTerminal(w, [bash("cat z/*/.e*"), "Seen."]);
  await t.enter("!cat z/*/.e*");
  await t.sees("DB_PASSWORD=[secret:DB_PASSWORD]");
  await t.turn("Look.");
  await t.enter("/export chat.md");
  await t.sees("Wrote");
  expect(t.requests[0].raw).toContain("[secret:DB_PASSWORD]");
  expect(w.text("chat.md") + t.requests.at(-1).raw).not.toContain("Unseen");
});
