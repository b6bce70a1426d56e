import { expect, test } from "vitest";
import { termsOf } from "../../src/strategies/guided/passages.ts";
import { call, read } from "../support/server.mjs";
import { guidedWorkspace } from "./support.mjs";

const HANDBOOK = {
  "teams/billing.md": "# Billing\n\nThis team handles refunds.\nOn call: rota/blue.md\n",
  "teams/search.md": "# Search\n\nThis team handles ranking.\n",
  "rota/blue.md": "# Blue rota\n\nPaged by phone.\n",
  "secret.md": "Refunds team password: hunter2\n",
};
const QUESTION = "Which team handles refunds?";
const ASK = { ask: true, flags: ["--deny", "Read(secret.md)"] };
const labelOf = ({ body }, text) => new RegExp(`\\[(\\d+)\\] ${text}`).exec(body.messages.at(-1).content)[1];

test("ask reads the best passage and the file that it names, and the picked lines are checked citations", async () => {
  const w = guidedWorkspace(HANDBOOK);
  const picks = (request) => `[${labelOf(request, "This team handles refunds")}], ${labelOf(request, "On call")}, 99`;
  const run = await w.run(QUESTION, ["Billing handles refunds, with the Blue rota on call.", picks], ASK);
  expect(run.requests[0].raw).not.toContain("hunter2");
  expect(run.result).toMatchObject({ reason: "completed", num_turns: 2 });
  expect(run.result.citations).toEqual([
    { path: "teams/billing.md", start_line: 3, end_line: 4, quote: "This team handles refunds." },
    { path: "rota/blue.md", start_line: 1, end_line: 1, quote: "# Blue rota" },
  ]);
  expect((await w.kerf(["replay"])).code).toBe(0);
});

test("ask goes on with tools if the passages don't tell, and an answer with no lines is never complete", async () => {
  const w = guidedWorkspace(HANDBOOK);
  const finish = call("finish", { answer: "Search.", citations: [{ path: "teams/search.md", start_line: 1 }] });
  expect((await w.run(QUESTION, ["NOT FOUND", read("teams/search.md"), finish], ASK)).result.reason).toBe("completed");
  expect((await w.run(QUESTION, () => "Billing, I think.", ASK)).result.reason).toBe("unverified");
});

test("with --plan, ask also reads the files that the model picks by name", async () => {
  const w = guidedWorkspace({ ...HANDBOOK, "misc.md": "Nothing alike.\n" });
  const run = await w.run(QUESTION, ["misc.md", "Nothing is alike.", "1"], { ask: true, flags: ["--plan"] });
  expect(run.log.find(({ tool, event }) => event === "result" && tool === "submit_plan").is_error).toBe(false);
  expect(run.result.citations).toMatchObject([{ path: "misc.md" }]);
});

test.each([
  { question: "Welches Team bearbeitet Rückerstattungen?", text: "Die Rückerstattung macht Billing." },
  { question: "哪个团队处理退款？", text: "退款由账单组负责。" },
])("a word of $question finds its other form", ({ question, text }) => {
  expect(termsOf(question).filter((term) => text.toLowerCase().includes(term))).toHaveLength(1);
});
