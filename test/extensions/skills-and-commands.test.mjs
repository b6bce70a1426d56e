import { describe, expect, test } from "vitest";
import { splitFrontMatter } from "../../src/extensions/front-matter.ts";
import { bash, call, read } from "../support/server.mjs";
import { expectEachExtendsTheLast, hasSandbox, workspace } from "../support/workspace.mjs";
import { FULL, noticesOf, promptOf } from "./support.mjs";

const skill = (description, body = "Body.", more = "") => `---\ndescription: ${description}\n${more}---\n${body}\n`;

test.each([
  ["description: Use when: x", "Use when: x"],
  ["description: Fix issue #12 # a comment", "Fix issue #12"],
  ['description: "Quoted: \\"x\\""', 'Quoted: "x"'],
  ['description: "Half" quoted', '"Half" quoted'],
  ["description: >-\n  Folded\n  text: here", "Folded text: here"],
  ["description:\n  On the\n  next line", "On the next line"],
  ["description: [file] [mode]", "[file] [mode]"],
  ["description:\n- a\n- b", "[a, b]"],
  ["Description : 12\n# a comment\nmetadata:\n  description: inner", "12"],
])("front matter: %j", async (header, expected) => {
  const { fields, body } = await splitFrontMatter(`---\n${header}\nname: n\n---\nBody\n---\nMore\n`);
  expect({ description: fields.get("description"), name: fields.get("name"), body }).toEqual({
    description: expected,
    name: "n",
    body: "Body\n---\nMore",
  });
});

describe("skills", () => {
  test("descriptions are sent once, a body only on use, and the project's skill wins", async () => {
    const w = workspace({
      ".agents/skills/release/SKILL.md": Buffer.from(
        `\ufeff${skill("Ships it", "BODY-MARK $ARGUMENTS")}`.replaceAll("\n", "\r\n"),
        "utf16le",
      ),
      "../home/.claude/skills/release/SKILL.md": skill("SHADOWED"),
      ".claude/skills/deploy/SKILL.md": skill("USER-ONLY", "Deploy.", "disable-model-invocation: true\n"),
      ".claude/skills/broken/SKILL.md": "---\ndescription: never closed",
    });
    const run = await w.run([call("skill", { name: "release", args: "v2" }), call("skill", { name: "deploy" })]);
    expect(run.requests[0].raw).toContain("release: Ships it");
    expect(run.requests[0].raw).not.toMatch(/BODY-MARK|SHADOWED|USER-ONLY/);
    expect(run.results).toEqual([
      expect.stringContaining("BODY-MARK v2"),
      expect.stringContaining("The skills are: release."),
    ]);
    expect(noticesOf(run).join()).toMatch(/broken.SKILL.md was not loaded.*no closing/);
    const resumed = await w.run([], { prompt: "/deploy", flags: ["-c"] });
    expect(promptOf(resumed)).toContain("Deploy.");
    expect(resumed.requests[0].raw.match(/Ships it/g)).toHaveLength(1);
    expectEachExtendsTheLast([...run.requests, ...resumed.requests]);
  });

  test.runIf(hasSandbox())("a personal skill's files can be read and run without asking, and not changed", async () => {
    const w = workspace({ "../home/.agents/skills/pdf/SKILL.md": skill("PDFs"), "../home/notes.txt": "private" });
    const script = w.write("../home/.agents/skills/pdf/run.sh", "echo RAN");
    const run = await w.run([read(script), bash(`sh ${script}; echo > ${script}`), read("~/notes.txt")]);
    expect(run.results).toEqual([
      "1|echo RAN",
      expect.stringMatching(/^RAN.*Read-only/s),
      expect.stringContaining("was refused"),
    ]);
  });

  test("a long skill says where it goes on", async () => {
    const rows = Array.from({ length: 5000 }, (_, n) => `step ${n} of many`).join("\n");
    const w = workspace({ ".agents/skills/long/SKILL.md": skill("Long", `\n${rows}`) });
    const next = ({ results }) =>
      read(".agents/skills/long/SKILL.md", { offset: /offset (\d+)/.exec(results[0])[1], limit: 1 });
    const { results } = await w.run([call("skill", { name: "long" }), next]);
    expect(results[1]).toContain(`|step ${Number(/(\d+) of many\n\[For/.exec(results[0])[1]) + 1} of`);
  });
});

test("a project's links expose nothing outside it", async () => {
  const w = workspace({ "../private/SKILL.md": skill("SECRET", "SECRET"), "docs/inside.md": "INSIDE" });
  w.sh(`mkdir -p .claude/{skills,agents,commands}; ln -s ../../../private .claude/skills/a
    for kind in agents commands; do ln -s ../../../private/SKILL.md .claude/$kind/b.md; done
    ln -s ../../docs/inside.md .claude/commands/inside.md`);
  const run = await w.run([read("../private/SKILL.md")], { prompt: "/inside" });
  expect({ prompt: promptOf(run), "has SECRET": run.requests[1].raw.includes("SECRET") }).toEqual({
    prompt: "INSIDE",
    "has SECRET": false,
  });
  expect(run.stderr.match(/outside the project/g)).toHaveLength(3);
});

describe("commands", () => {
  test.each([
    ["Fix $ARGUMENTS now", "/fix a $1 $&", "Fix a $1 $& now"],
    ["$2 before $1, for $100 or $3", '/fix "a b" c', "c before a b, for $100 or $3"],
    ["$0 then $1 then $ARGUMENTS[0]", "/fix a b", "a then b then a"],
    ["---\nargument-hint: [a] [b]\n---\nFix it.", "/fix one\ntwo", "Fix it.\n\nArguments: one\ntwo"],
    ["Say $ARGUMENTS", "/fix !`touch ran`", "Say !`touch ran`"],
    [
      "A !`printf '[%s]' $ARGUMENTS \"<$1>\" '<$1>'` B",
      "/fix it's;$(id) x",
      "A [it's;$(id)][x][<it's;$(id)>][<it's;$(id)>] B",
    ],
  ])("%j with %j", async (template, prompt, expected) => {
    const w = workspace({ "../home/.claude/commands/git/fix.md": template });
    expect(promptOf(await w.run([], { prompt, flags: FULL }))).toBe(expected);
  });

  test.runIf(hasSandbox())("a command line in one passes the gate and the sandbox", async () => {
    const w = workspace({
      ".kerf/commands/go.md":
        "---\nallowed-tools: Bash(touch:*)\n---\n!`echo hello` !`touch ../outside` !`touch inside`",
    });
    const run = await w.run([], { prompt: "/go", flags: ["--deny", "Bash(touch inside)"] });
    expect(promptOf(run)).toMatch(/^hello .*Read-only.*deny rule/s);
    expect({ "../outside exists": w.exists("../outside"), "inside exists": w.exists("inside") }).toEqual({
      "../outside exists": false,
      "inside exists": false,
    });
    expect(run.stderr).toContain("does not support allowed-tools");
    expect((await w.kerf(["replay"])).code).toBe(0);
  });

  test("a mistyped command costs no request, and a prompt that only starts with a slash goes through", async () => {
    const w = workspace({ ".kerf/commands/review.md": "Review." });
    const typo = await w.run([], { prompt: "/reveiw 12" });
    expect({ code: typo.code, requests: typo.requests.length, stderr: typo.stderr }).toEqual({
      code: 2,
      requests: 0,
      stderr: expect.stringContaining("Did you mean: /review"),
    });
    for (const prompt of ["/health gives a 500", "/usr/bin/env is odd"])
      expect(promptOf(await w.run([], { prompt }))).toBe(prompt);
  });
});
