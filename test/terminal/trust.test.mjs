import { expect } from "vitest";
import { BROWSER, protectedServer } from "../extensions/oauth-server.mjs";
import { call, write } from "../support/server.mjs";
import { eventually, workspace } from "../support/workspace.mjs";
import { ASK, DOWN, openTerminal, test } from "./terminal.mjs";

const QUESTION = "Which of these do you trust?";
const on = (command, more) => ({ hooks: [{ type: "command", command, ...more }] });
const withSettings = (settings, files) => workspace({ ".claude/settings.json": JSON.stringify(settings), ...files });

test("the start lists what a project would run and takes a yes for some; /trust changes it in the session", async () => {
  const w = withSettings({ hooks: { Stop: [on("touch ../first"), on("touch ../second # \x1b[2K")] } });
  const t = await openTerminal(w, [], { ready: QUESTION });
  await t.sees(/at Stop: run `touch ..\/first`\n.*run `touch ..\/second # \\u\{1b\}\[2K`/);
  await t.answer(QUESTION, "2");
  await t.answer("Mark those", `${DOWN} \r`);
  await t.idle();
  await t.turn("One.");
  expect({ "../first exists": w.exists("../first"), "../second exists": w.exists("../second") }).toEqual({
    "../first exists": false,
    "../second exists": true,
  });

  await t.enter("/trust");
  await t.answer(QUESTION, "3");
  await t.sees("You trust 2 of 2");
  await t.idle();
  await t.turn("Two.");
  expect({ ran: w.exists("../first"), logs: t.logs().length }).toEqual({ ran: true, logs: 1 });
});

test("a no is remembered, and /status accounts for it and for every file", async () => {
  const w = withSettings(
    { hooks: { Stop: [on("touch ../ran")], Setup: [on("true")] }, fileSuggestion: {}, env: { TOKEN: "SECRET-MARK" } },
    {
      ".claude/rules/api.md": "---\npaths: api/**\n---\nx",
      ".claude/commands/ship.md": "Ship.",
      ".claude/output-styles/a.md": "x",
    },
  );
  const first = await openTerminal(w, [], { ready: QUESTION });
  await first.answer(QUESTION, "1");
  await first.sees("You trust 0 of 2");
  const t = await openTerminal(w);
  await t.enter("/status");
  await t.sees(
    /api.md.*for api\/\*\*[^]*ship[^]*1 hook that you declined[^]*env.TOKEN[^]*fileSuggestion[^]*Setup[^]*output-styles/,
  );
  expect(t.lines().join("\n")).not.toContain("SECRET-MARK");
});

test("a slow hook says that it is running, and a question sends a notification", async () => {
  const w = workspace();
  const slow = on("until test -e ../go; do sleep 0.05; done", { statusMessage: "Checking the change" });
  w.settings({
    hooks: { PreToolUse: [slow], Notification: [{ matcher: "permission_prompt", ...on("cat > ../told") }] },
  });
  const t = await openTerminal(w, [write("new.txt", "x")], { flags: ASK });
  await t.enter("Write it.");
  await t.sees("Checking the change", t.screen);
  w.write("../go", "");
  await eventually(() => w.exists("../told") && w.text("../told").includes("write_file"));
});

test("/mcp login signs in, and the server's tools join the session", async () => {
  const w = workspace();
  w.settings({ mcpServers: { calc: { url: (await protectedServer()).url } }, permissions: { allow: ["mcp__calc"] } });
  const t = await openTerminal(w, [call("mcp__calc__double", { n: 21 })], { env: { BROWSER } });
  await t.enter("/mcp login calc");
  await t.sees(/calc +\d+ tools/);
  expect(t.raw, "the address is in one piece").toMatch(/http:\S+\/authorize\?\S+&resource=\S+mcp/);
  await t.idle();
  await t.turn("Double it.");
  expect(t.requests.at(-1).results).toEqual(["42"]);
});
