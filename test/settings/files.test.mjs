import { execFile } from "node:child_process";
import { createHash } from "node:crypto";
import fs from "node:fs";
import { promisify } from "node:util";
import { build } from "esbuild";
import { expect, test } from "vitest";
import { readEnvironment } from "../../src/config/environment.ts";
import { findProject } from "../../src/config/project.ts";
import { saveDefaults } from "../../src/config/settings/edit.ts";
import { loadSettings } from "../../src/config/settings/load.ts";
import { saveRules } from "../../src/config/settings/save-rules.ts";
import { read, write } from "../support/server.mjs";
import { workspace } from "../support/workspace.mjs";

const SAVED_AS = {
  plain: (text) => text,
  "a mark and CRLF": (text) => `\ufeff${text.replaceAll("\n", "\r\n")}`,
  "UTF-16LE": (text) => Buffer.from(`\ufeff${text.replaceAll("\n", "\r\n")}`, "utf16le"),
  "UTF-16BE": (text) => Buffer.from(`\ufeff${text}`, "utf16le").swap16(),
};
const SETTINGS = '{\n  // No café secrets\n  "permissions": { "deny": ["Read(café)",], /* so */ },\n}\n';

function place(w) {
  const env = readEnvironment(w.env);
  const project = findProject(env, w.root);
  return { save: (...rules) => saveRules(env, project, rules), load: () => loadSettings(env, project) };
}
const texts = (rules) => rules.map(({ text }) => text);

test("a few words in an old encoding stop settings, and get a warning in instructions", async () => {
  const old = (text) => Buffer.from(text, "latin1");
  const settings = await workspace({ ".kerf/settings.json": old(SETTINGS) }).run([]);
  expect(settings).toMatchObject({ code: 2, stderr: expect.stringContaining("settings.json:2: this is not UTF-8") });
  const instructions = await workspace({ "AGENTS.md": old("Use the café style.") }).run([]);
  expect(instructions).toMatchObject({ code: 0, stderr: expect.stringContaining("AGENTS.md:1: this is not UTF-8") });
});

test.each(Object.keys(SAVED_AS))(
  "settings and instructions saved with %s read the same, and a saved rule keeps that form",
  async (form) => {
    const w = workspace({
      ".kerf/settings.local.json": SAVED_AS[form](SETTINGS),
      "AGENTS.md": SAVED_AS[form]("Use the café style.\nAlways.\n"),
      café: "x",
    });
    const { requests, results } = await w.run([read("café")]);
    expect(requests[0].raw).toContain("them:\\nUse the café style.\\nAlways.");
    expect(results[0]).toContain("deny rule Read(café)");

    await place(w).save("Bash(ls)");
    const { rules } = await place(w).load();
    expect({ allow: texts(rules.allow), deny: texts(rules.deny) }).toEqual({
      allow: ["Bash(ls)"],
      deny: ["Read(café)"],
    });
    const start = Buffer.from(SAVED_AS[form](SETTINGS.slice(0, SETTINGS.indexOf('"'))));
    expect(w.bytes(".kerf/settings.local.json").subarray(0, start.length)).toEqual(start);
  },
);

test.each(
  [
    ['{\n"model": "a/b"\n"effort": "low"}', /settings.json:3: this is not valid JSON \(comma expected\)/],
    ['{\n\n"permissions": {"deny": "Bash(rm *)"}}', /settings.json:3: permissions.deny must be of type array/],
    ['{"permissions": {"deny": [],\n"deny": []}}', /settings.json:2: "deny" is set twice/],
    ['{"permissions": {"deny": ["Read(a)",\n"Bash(rm *"]}}', /settings.json:2: "Bash\(rm \*" is not a rule.*deny rule/],
    ['{"permissions": {"ask": [".env"]}}', /settings.json:1: ".env" is not a rule.*ask rule/],
    ['{"permissions": {"deny": ["//etc/passwd"]}}', /settings.json:1: "\/\/etc\/passwd" is not a rule/],
    ["[]", /settings.json:1: settings must be a JSON object/],
    [" ".repeat(3 << 20), /over the limit of 2 MB/],
  ].map(([text, message]) => [message, text]),
)("settings that are wrong stop the run, and are never overwritten: %s", async (message, text) => {
  const w = workspace({ ".kerf/settings.json": text });
  const { code, stderr, requests } = await w.run([]);
  expect({ code, stderr, requests }).toEqual({ code: 2, stderr: expect.stringMatching(message), requests: [] });
  await expect(place(w).save("Bash(ls)")).rejects.toThrow(message);
  expect(w.text(".kerf/settings.json")).toBe(text);
});

test("a bad rule and an unknown setting are named, and the other rules hold", async () => {
  const w = workspace({ "../home/.claude/settings.json": '{"model": "opus", "fileSuggestion": {}}' });
  w.settings('{"permissions": {"allow": [\n"Bash(oops", 7], "deny": ["Bash(rm *)"], "dney": []}}');
  const { rules, warnings, model, passedOver } = await place(w).load();
  expect({ deny: texts(rules.deny), allow: rules.allow, model }).toEqual({
    deny: ["Bash(rm *)"],
    allow: [],
    model: undefined,
  });
  expect(warnings.join("\n")).toMatch(/support permissions.dney.\n.*json:2: "Bash\(oops" is not a rule/);
  expect(passedOver).toMatchObject([
    { name: "model", matters: true },
    { name: "fileSuggestion", matters: false },
  ]);
});

test("a deny rule of Claude Code's that can't be read stops Kerf, and its headings and odd tool names do not", async () => {
  const withDenied = (deny) => place(workspace({ ".claude/settings.json": JSON.stringify({ permissions: { deny } }) }));
  await expect(withDenied(["Bash (rm *)"]).load()).rejects.toThrow(/\.claude\/settings.json:1: "Bash \(rm \*\)"/);
  const rules = ["mcp__my.db__drop", "Agent(Explore)", "Bash(git push:*)"];
  const loaded = await withDenied(["// Servers", "# Git", "--- More ---", "", ...rules]).load();
  expect(texts(loaded.rules.deny)).toEqual(rules);
});

test("eight processes each save a rule, and all eight stay", async () => {
  const w = workspace();
  const contents = `import { readEnvironment } from "./src/config/environment.ts"; import { findProject } from "./src/config/project.ts";
    import { saveRules } from "./src/config/settings/save-rules.ts";
    const env = readEnvironment(); void saveRules(env, findProject(env), [process.argv[2]]);`;
  const outfile = w.path("../save.cjs");
  await build({
    stdin: { contents, resolveDir: "." },
    bundle: true,
    platform: "node",
    mainFields: ["module", "main"],
    external: ["iconv-lite", "jschardet"],
    outfile,
  });
  const wanted = Array.from({ length: 8 }, (_, n) => `Bash(job${n})`);
  await Promise.all(
    wanted.map((rule) => promisify(execFile)(process.execPath, [outfile, rule], { cwd: w.root, env: w.env })),
  );
  expect(texts((await place(w).load()).rules.allow).sort()).toEqual(wanted);
});

test("a rule is saved through a link inside the project, but not to a read-only file or outside", async () => {
  const w = workspace({ "config/kerf.json": "// mine\n", "../home/.kerf/settings.json": "{}" });
  const link = w.path(".kerf/settings.local.json");
  w.sh(`mkdir .kerf; ln -s ../config/kerf.json ${link}`);
  await place(w).save("Bash(ls)");
  expect(fs.lstatSync(link).isSymbolicLink()).toBe(true);
  expect(w.text("config/kerf.json")).toMatch(/(?=[^]*mine)[^]*Bash\(ls\)/);
  fs.chmodSync(w.path("config/kerf.json"), 0o444);
  await expect(place(w).save("Bash(pwd)")).rejects.toThrow("read-only");
  w.sh(`ln -sf ~/.kerf/settings.json ${link}`);
  await expect(place(w).save("Bash(pwd)")).rejects.toThrow("outside the project");
});

test("a saved rule leaves nothing to commit, and trusts nothing else in its file", async () => {
  const w = workspace({ ".kerf/settings.json": '{"permissions": {"allow": ["Bash(old)"]}}' });
  w.commit();
  await w.kerf(["trust"]);
  w.write(".kerf/settings.local.json", '{"allowNetwork": true}');
  await place(w).save("Bash(ls)");
  const { rules, allowNetwork } = await place(w).load();
  expect({ allow: texts(rules.allow), allowNetwork }).toEqual({ allow: ["Bash(old)", "Bash(ls)"] });
  expect(w.sh("git status --porcelain")).toBe("");
});

test("instructions come whole from the top down, with real imports only, and a subfolder's joins once", async () => {
  const w = workspace({
    "../home/.kerf/AGENTS.md": "MINE",
    "../secret.md": "SECRET",
    "AGENTS.md": `> Use @scope/pkg and @param.\nSee @docs/style.md, not \`@docs/code.md\` or @../secret.md\n${"filler ".repeat(6000)}TOP-END`,
    "CLAUDE.md": "BESIDE",
    "docs/style.md": "IMPORTED @../AGENTS.md",
    "docs/code.md": "IN-CODE",
    "app/CLAUDE.md": "ROOT",
    "app/CLAUDE.local.md": "LOCAL",
    "app/deep/AGENTS.md": "NESTED",
    "app/deep/er/a": "A",
  });
  w.commit();
  const { requests, stderr } = await w.run([read("deep/er/a"), read("deep/er/a", { limit: 1 })], {
    cwd: w.path("app"),
  });
  expect(requests[0].raw).toMatch(/MINE.*> Use @scope\/pkg and @param.*TOP-END.*IMPORTED.*BESIDE.*ROOT.*LOCAL/);
  expect(requests[0].raw).not.toMatch(/SECRET|IN-CODE|NESTED/);
  expect({ copies: requests[2].raw.match(/NESTED/g).length, stderr }).toEqual({
    copies: 1,
    stderr: expect.stringContaining("secret.md was not loaded"),
  });
});

test("a project's settings widen nothing until trusted, and a change needs trust again", async () => {
  const settings = (rule) =>
    JSON.stringify({
      model: "compat/theirs",
      permissions: { allow: [rule], deny: ["Read(private)"], defaultMode: "bypassPermissions" },
    });
  const w = workspace({ ".kerf/settings.json": settings("Bash(a)") });
  const inForce = async () =>
    (({ model, mode, rules }) => [model, mode, rules.allow.length, rules.deny.length])(await place(w).load());
  expect(await inForce()).toEqual([undefined, undefined, 0, 1]);
  expect((await w.run([])).stderr).toContain("kerf trust");
  expect((await w.run([], { flags: ["--trust"] })).requests[0].raw).toContain("danger-full-access");
  expect((await w.kerf(["trust"])).stdout).toContain("Bash(a)");
  expect(await inForce()).toEqual(["compat/theirs", "danger-full-access", 1, 1]);
  w.write(".kerf/settings.json", settings("Bash(b)"));
  expect(await inForce()).toEqual(["compat/theirs", "danger-full-access", 0, 1]);
});

test("a trust record of format 1 still holds", async () => {
  const permissions = { allow: ["Bash(a)"], defaultMode: "bypassPermissions" };
  const w = workspace({ ".kerf/settings.json": JSON.stringify({ permissions, model: "compat/theirs" }) });
  const file = w.path(".kerf/settings.json");
  const name = createHash("sha256").update(file).digest("hex").slice(0, 32);
  const record = fs.readFileSync(new URL("../fixtures/trust-format-1.json", import.meta.url), "utf8");
  expect((await place(w).load()).model).toBeUndefined();
  fs.mkdirSync(`${w.kerfHome}/workspaces/trust`, { recursive: true });
  fs.writeFileSync(`${w.kerfHome}/workspaces/trust/${name}.json`, record.replace("/project/.kerf/settings.json", file));
  expect(await place(w).load()).toMatchObject({ model: "compat/theirs", mode: "danger-full-access" });
});

test("trust given at the top holds in a subfolder, and a read-only mode needs none", async () => {
  const w = workspace({
    ".kerf/settings.json": '{"model": "compat/theirs"}',
    "a/.kerf/settings.json": '{"permissions": {"defaultMode": "read-only"}}',
    "a/b/c": "",
  });
  w.commit();
  await w.kerf(["trust"]);
  const env = readEnvironment(w.env);
  expect(await loadSettings(env, findProject(env, w.path("a/b")))).toMatchObject({
    model: "compat/theirs",
    mode: "read-only",
    warnings: [],
  });
});

test("creating a file brings in its folder's instructions", async () => {
  const { requests } = await workspace({ "sub/AGENTS.md": "NESTED" }).run([write("sub/new", "x")]);
  expect(requests.map(({ raw }) => raw.includes("NESTED"))).toEqual([false, true]);
});

test("saving a default leaves a settings file that is no longer text as it is", async () => {
  const w = workspace();
  const damaged = Buffer.from('{ "model": "a/b" }\0\0\0\x01');
  w.settings(damaged);
  await expect(saveDefaults(readEnvironment(w.env), { model: "c/d" })).rejects.toThrow("not a text file");
  expect(w.bytes("../home/.kerf/settings.json")).toEqual(damaged);
});
