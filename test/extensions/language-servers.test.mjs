import { fileURLToPath } from "node:url";
import { describe, expect, test } from "vitest";
import { bash, edit, read, together, write } from "../support/server.mjs";
import { hasSandbox, workspace } from "../support/workspace.mjs";

const pathOf = (name) => fileURLToPath(new URL(name, import.meta.url));
const fake = (...args) => ({
  lspServers: {
    fake: {
      command: "node",
      args: [fileURLToPath(new URL("./language-server.mjs", import.meta.url)), ...args],
      extensionToLanguage: { ".x": "x" },
    },
  },
});
/** The sandbox shows this checkout even if it is under /tmp. */
const flags = ["--add-dir", pathOf("../..")];

function served(settings, files = { "a.x": "BAD one\ntwo\n" }) {
  const here = workspace(files);
  here.settings(settings);
  return here;
}

/** All that the model was told by the end, whether with a result or later. */
const told = ({ requests }) => JSON.stringify(requests.at(-1).body.messages);

describe.runIf(hasSandbox())("a language server", () => {
  test.each(["push", "pull"])(
    "of the %s kind names the errors that an edit brought in, and no others",
    async (style) => {
      const here = served(fake(style));
      const script = [
        read("a.x"),
        edit("a.x", "BAD one", "POOR\nBAD 1"),
        edit("a.x", "POOR", "BAD first"),
        write("b.y", "BAD"),
      ];
      const { results } = await here.run(script, { flags });
      expect(results.slice(1).map((text) => text.split("\n").slice(2))).toEqual([
        [],
        ["It brought in errors, says fake:", "a.x:1: bad word"],
        [],
      ]);
      expect(here.exists("written-by-server")).toBe(false);
    },
  );

  test.each(["pull", "push"])("that is slow is heard at a later step, by %s", async (style) => {
    const run = await served(fake(style, "slow")).run([read("a.x"), edit("a.x", "two", "BAD two"), bash("sleep 7")], {
      flags,
    });
    expect(run.results[1]).toBe("Edited a.x (+1 -1).");
    expect(told(run)).toContain("An earlier edit brought in errors, says fake:\\na.x:2: bad word");
  });

  test.each([
    ["dies", fake("pull", "dies"), /fake is not used from here on/],
    ["hangs", fake("pull", "hangs"), /^(?!.*fake)/s],
    [
      "is missing",
      { lspServers: { fake: { command: "no-such-server", extensionToLanguage: { ".x": "x" } } } },
      /no-such-server/,
    ],
  ])("that %s leaves the edits as they are", async (_name, settings, warning) => {
    const run = await served(settings).run([read("a.x"), edit("a.x", "two", "BAD"), edit("a.x", "one", "1")], {
      flags,
    });
    expect(run.results.slice(1)).toEqual(Array(2).fill("Edited a.x (+1 -1)."));
    expect(run.stderr).toMatch(warning);
  });

  test("that a project names waits for trust", async () => {
    const here = workspace({ ".kerf/settings.json": JSON.stringify(fake("pull")) });
    const run = await here.run([write("a.x", "BAD")], { flags });
    expect(run.results).toEqual(["Created a.x (+1 -0)."]);
    expect(run.stderr).toMatch(/kerf trust/);
  });

  test("TypeScript's own finds what an edit broke in another file", async () => {
    const tsc = { command: pathOf("../../node_modules/.bin/tsc"), args: ["--lsp", "--stdio"] };
    const here = served(
      { lspServers: { tsc: { ...tsc, extensionToLanguage: { ".ts": "typescript" } } } },
      {
        "tsconfig.json": "{}",
        "a.ts": "export const f = (n: number) => n;\n",
        "b.ts": 'import { f } from "./a";\nf(1);\nconst old: string = 1;\n',
      },
    );
    const script = [
      together(read("a.ts"), read("b.ts")),
      bash("sleep 2"),
      edit("a.ts", "number", "string"),
      bash("sleep 2"),
    ];
    const words = told(await here.run(script, { flags }));
    expect(words).toContain("b.ts:2: Argument of type 'number'");
    expect(words).not.toContain("b.ts:3");
  });
});
