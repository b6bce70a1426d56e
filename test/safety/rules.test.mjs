import { execFileSync } from "node:child_process";
import fc from "fast-check";
import { expect, test } from "vitest";
import { decide } from "../../src/permissions/decide.ts";
import { parseRule } from "../../src/permissions/rules.ts";
import { parseLine } from "../../src/shell/parse.ts";

const PLACE = { root: "/p", home: "/h" };

function decisionOn(effect, { mode = "ask", allow = [], ask = [], deny = [], tool = "bash", advice, ...more } = {}) {
  const parsed = (texts) => texts.map((text) => parseRule(text, PLACE));
  const rules = { allow: parsed(allow), ask: parsed(ask), deny: parsed(deny) };
  const bounds = { rules, root: "/p", writable: ["/p"], readable: [], hidden: ["/h/.ssh"], guarded: [] };
  const use = { kind: "use", names: [tool] };
  const effects = effect.kind === "unknown" ? [{ ...use, declared: "nothing" }] : [use, effect];
  return decide({ mode, ...bounds, ...more }, { effects, advice });
}

function command(text, more) {
  const { commands, ...line } = parseLine(text, PLACE.root, PLACE.home);
  const parts = commands.map((simple) => ({
    text: simple.text,
    aliases: simple.forms.map((words) => words.join(" ")),
  }));
  return { kind: "command", command: text, ...line, parts, sandboxed: true, ...more };
}
const file = (kind, path, named = path) => ({ kind, path, named });

test.each([
  "rm x",
  "a && rm x",
  "a | b; rm x &",
  "echo $(rm x)",
  "echo `rm x`",
  'echo "${y:-$(rm x)}"',
  "cat <(rm x)",
  "(cd a; rm x)",
  "if a; then rm x; fi",
  "for f in *; do rm $f; done",
  "f() { rm x; }; f",
  "A=1 rm x",
  "/bin/rm x",
  "'r'\\m x",
  "env -u A B=1 rm x",
  "sudo -u me rm x",
  "timeout 5 nice rm x",
  "ls | xargs -n 1 rm",
  "find . -exec rm {} +",
  "bash -lc 'rm x'",
  'eval "rm x"',
  "sh <<E\nrm x\nE",
  "cat <<E\n$(rm x)\nE",
  "a\nrm x\nif (",
  "a > $(rm x)",
  "$'\\x72m' x",
])("a deny rule sees the rm in %j, in every mode", (text) => {
  expect(
    decisionOn(command(text), { mode: "danger-full-access", allow: ["Bash"], deny: ["Bash(rm *)"] }).decision,
  ).toBe("deny");
});

test.each(["echo 'rm x'", "rmdir x", "git rm x", "cat <<'E'\n$(rm x)\nE", "# rm x", "command -v rm"])(
  "and sees none in %j",
  (text) => {
    expect(decisionOn(command(text), { mode: "workspace-write", deny: ["Bash(rm:*)"] }).decision).toBe("allow");
  },
);

test.each([
  ["cd sub && git status 2>/dev/null | head", "allow"],
  ["echo a 2>&1 >&2", "allow"],
  ["git status", "allow"],
  ["git statusx", "ask"],
  ["git -c core.pager=evil status", "ask"],
  ["PATH=. git status", "ask"],
  ["./git status", "ask"],
  ["echo $(make)", "ask"],
  ["echo x > keep.txt", "ask"],
  ["echo x > docs/a.md", "allow"],
  ["cd src && echo x > docs/a.md", "ask"],
  ["echo x > docs/$NAME", "ask"],
  ["{ echo x; } >> ~/.bashrc", "ask"],
  ["echo 'unclosed", "ask"],
  ["true", "ask"],
])("with some parts allowed, %j is %s", (text, decision) => {
  expect(
    decisionOn(command(text), { allow: ["Bash(git status *)", "Bash(head *)", "Bash(echo *)", "Edit(docs/**)"] })
      .decision,
  ).toBe(decision);
});

test("a question is only about the part that no rule covers", () => {
  expect(decisionOn(command("git status | tac"), { allow: ["Bash(git status *)"] })).toMatchObject({
    why: expect.stringMatching(/\(tac\)$/),
    rules: ["Bash(tac)"],
  });
});

test("redirects and plain reads answer to Edit and Read rules, and git's own options hide nothing", () => {
  const terms = { mode: "danger-full-access", deny: ["Read(.env)", "Edit(/locked)", "Bash(git push *)"] };
  const texts = ["wc < sub/.env", "cat .env", "echo > locked/a", "a | tee locked/a", "git -C sub push"];
  expect(texts.map((text) => decisionOn(command(text), terms).decision)).toEqual(texts.map(() => "deny"));
});

test("property: the rules that are offered cover the call that made them", () => {
  const word = fc.constantFrom(
    "'a b'",
    "*",
    "\\*",
    '"(x)"',
    "a:*",
    "'\\'",
    "-E",
    "'a.*\"b\"'",
    "$HOME",
    "é",
    "''",
    "$(date)",
    "> 'o [1].txt'",
    "'x\ny'",
    "\\\\*",
  );
  const line = fc
    .tuple(
      fc.constantFrom("grep", "A=1 grep", "git commit", "npm run", "'./my script'"),
      fc.array(word, { maxLength: 4 }),
    )
    .map(([program, words]) => [program, ...words].join(" "));
  const property = fc.property(
    fc.array(line, { minLength: 1, maxLength: 2 }),
    fc.constantFrom(undefined, "network", "unsandboxed"),
    (lines, access) => {
      const effect = command(lines.join(" && "), { access });
      const { rules } = decisionOn(effect);
      expect(decisionOn(effect, { allow: JSON.parse(JSON.stringify(rules)) }).decision).toBe("allow");
    },
  );
  fc.assert(property, { seed: 7, numRuns: 500 });
});

test("a commit's message does not end up in its rule", () => {
  expect(decisionOn(command("git commit -m \"$(cat <<'E'\nLong message\nE\n)\"")).rules).toEqual([
    "Bash(git commit *)",
    "Bash(cat)",
  ]);
});

test("only a rule of its own answers for an access, and read-only refuses both", () => {
  const install = (access) => command("npm install x", { access });
  const decisions = (access, terms) => decisionOn(install(access), { mode: "workspace-write", ...terms }).decision;
  expect(decisions("network", { allow: ["Bash", "Unsandboxed"] })).toBe("ask");
  expect(decisions("network", { allow: ["Network(npm install *)"] })).toBe("allow");
  expect(decisions("network", { allowNetwork: true })).toBe("allow");
  expect(decisions("unsandboxed", { allow: ["Bash", "Network"], allowNetwork: true })).toBe("ask");
  expect(decisions("unsandboxed", { allow: ["Unsandboxed(npm *)"] })).toBe("allow");
  for (const access of ["network", "unsandboxed"])
    expect(decisions(access, { mode: "read-only", allow: ["Network", "Unsandboxed"] })).toBe("deny");
});

test.each([
  [file("read", "/p/a"), { mode: "read-only" }, "allow"],
  [file("read", "/p2/a"), {}, "ask"],
  [file("read", "/p2/a"), { allow: ["Read(//p2/**)"] }, "allow"],
  [file("read", "/p2/a"), { mode: "danger-full-access" }, "allow"],
  [file("read", "/p2/a"), { confined: true, allow: ["Read"] }, "deny"],
  [file("read", "/h/.ssh/id"), { writable: ["/h"] }, "ask"],
  [file("read", "/p/real", "/p/.env"), { deny: ["read_file(./.env)"] }, "deny"],
  [file("read", "/h/notes/a"), { mode: "danger-full-access", deny: ["Read(~/notes)"] }, "deny"],
  [file("read", "/p/caf\u00e9"), { deny: ["Read(cafe\u0301)"] }, "deny"],
  [file("write", "/p/a"), { mode: "workspace-write" }, "allow"],
  [file("write", "/p/a"), { mode: "workspace-write", planning: true, allow: ["Edit"] }, "deny"],
  [file("write", "/p/a"), { mode: "danger-full-access", ask: ["Write(a)"], allow: ["Edit"] }, "ask"],
  [file("write", "/q/a"), { mode: "danger-full-access", allow: ["Edit(//q/**)"] }, "deny"],
  [file("write", "/p/.git/hooks/pre-commit"), { mode: "workspace-write", allow: ["Edit", "Edit(**)"] }, "ask"],
  [file("write", "/p/.git/hooks/pre-commit"), { mode: "workspace-write", allow: ["Edit(.git/hooks/**)"] }, "allow"],
  [file("write", "/p/.kerf/settings.json"), { mode: "workspace-write" }, "ask"],
  [command("echo {} > .kerf/settings.json"), { mode: "workspace-write" }, "ask"],
  [{ kind: "unknown" }, { tool: "mcp__db__query", allow: ["mcp__db"] }, "allow"],
  [{ kind: "unknown" }, { tool: "mcp__db2__query", allow: ["mcp__db"] }, "ask"],
  [
    { kind: "unknown" },
    { tool: "mcp__db__query", deny: ["mcp__db__*"], advice: { decision: "allow", why: "hook" } },
    "deny",
  ],
])("%j under %j is %s", (effect, terms, decision) => {
  expect(decisionOn(effect, { tool: "some_tool", ...terms }).decision).toBe(decision);
});

test("a bare NotebookEdit rule is about notebooks alone", () => {
  const decisions = (options) =>
    ["/p/a.ts", "/p/deep/a.ipynb"].map(
      (path) => decisionOn(file("write", path), { tool: "write_file", ...options }).decision,
    );
  expect(decisions({ mode: "workspace-write", deny: ["NotebookEdit"] })).toEqual(["allow", "deny"]);
  expect(decisions({ mode: "ask", allow: ["NotebookEdit"] })).toEqual(["ask", "allow"]);
});

test("the flag that a refusal offers can be pasted into a shell", () => {
  const { rules, remedy } = decisionOn(command(`touch "it's" '$HOME'`));
  const flags = remedy.slice(0, remedy.indexOf(" or --permission-mode"));
  expect(rules.join()).toContain("it's");
  expect(execFileSync("bash", ["-c", `printf '%s\\n' ${flags}`], { encoding: "utf8" })).toBe(`--allow\n${rules[0]}\n`);
});
