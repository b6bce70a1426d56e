import { expect, test } from "vitest";
import { call, read } from "../support/server.mjs";
import { workspace } from "../support/workspace.mjs";

const todos = (status) =>
  call("todo_write", { todos: [{ content: "Port the lexer", active_form: "Porting", status }] });
const todoNotes = ({ log }) => log.filter(({ kind }) => kind === "todos").map(({ text }) => text);
const again = { flags: ["-c"] };

test("a forgotten todo list brings one reminder, and is then dropped", async () => {
  const w = workspace();
  await w.run([todos("pending")]);
  await w.run([todos("in_progress")], again);
  for (let turn = 0; turn < 2; turn++) await w.run([], again);
  expect(todoNotes(await w.run([], again))).toEqual([
    expect.stringMatching(/still open[^]*Port the lexer/),
    expect.stringMatching(/still open[^]*Port the lexer/),
    expect.stringContaining("dropped"),
  ]);
});

test("what a summary dropped can be searched, with no question, and the run replays", async () => {
  const w = workspace({ "ports.txt": "billing listens on 48213\n", "long.txt": "Filler text.\n".repeat(1500) });
  let isSummarised = false;
  let hasSearched = false;
  const step = ({ raw }) => {
    if (raw.includes("Summarize this conversation") && !isSummarised) {
      isSummarised = true;
      return "The gist.";
    }
    if (!isSummarised) return read("long.txt");
    if (hasSearched) return "Done.";
    hasSearched = true;
    expect(raw).not.toContain("48213");
    return call("grep", { pattern: "billing listens", path: /before it: (\S+\.txt)/.exec(raw)[1] });
  };
  const script = [read("ports.txt"), ...Array.from({ length: 8 }, () => step)];
  const { requests } = await w.run(script, { flags: ["--context-window", "12000"] });
  expect(requests[0].raw).not.toContain("conversation.txt");
  expect(requests.at(-1).results.at(-1)).toContain("billing listens on 48213");
  expect((await w.kerf(["replay"])).code).toBe(0);
});
