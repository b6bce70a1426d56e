import fs from "node:fs";
import { expect, test } from "vitest";
import { bash, call, read, together, write } from "../support/server.mjs";
import { workspace } from "../support/workspace.mjs";
import { FULL } from "./support.mjs";

test("a subagent keeps to the patterns in its tools, even with full access", async () => {
  const w = workspace({
    ".claude/agents/scribe.md": "---\ntools: read(docs/**), Write(docs/**), Bash(git log:*), Bash(echo *)\n---\nWrite.",
    "docs/a.md": "a\n",
    "main.c": "main\n",
  });
  const allowed = [
    bash("cd docs && echo hi | head -1"),
    bash("echo b > docs/b.md"),
    read("docs/a.md"),
    write("docs/c.md", "c"),
  ];
  const refused = [
    ...["rm main.c", "echo $(rm main.c)", "git log; rm main.c", "echo > main.c", "> main.c", "echo 'open"].map((line) =>
      bash(line),
    ),
    read("main.c"),
    write("other.c", "x"),
  ];
  const script = [call("task", { kind: "scribe", prompt: "Go." }), together(...allowed, ...refused)];
  const { requests } = await w.run(script, { flags: FULL });
  expect(requests[2].results.map((text) => text.includes("this subagent keeps to read(docs/**), "))).toEqual([
    ...allowed.map(() => false),
    ...refused.map(() => true),
  ]);
  expect({ main: w.text("main.c"), docs: fs.readdirSync(w.path("docs")) }).toEqual({
    main: "main\n",
    docs: ["a.md", "b.md", "c.md"],
  });
});
