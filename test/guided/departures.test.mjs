// A guided repair on the embedded engine, whose scripted model copies the code but is tempted to write other things.
import { join } from "node:path";
import { expect, test } from "vitest";
import { scriptedNpm, weights } from "../local/support.mjs";
import { workspace } from "../support/workspace.mjs";

const CODE = `def share(total, people):
    """What each gets."""
    each = divide(total, people)
    return each
`;
const FILES = {
  "m.gguf": weights("m"),
  "share.py": `from operator import floordiv as divide\n\n\n${CODE}`,
  "test_share.py": "from share import share\nassert share(6, 2) == 3\nassert share(6, 0) == 99\n",
};
const COPY = `Here is the fixed code:

\`\`\`python
from operator import floordiv as divide

def share(total, people):
    each = divide(total, people)
    return each
\`\`\`
`;
const GUARD = "    if not people:\n        return 99\n";
const guarded = (text) => text.replace("    each =", `${GUARD}    each =`);
const FITS = "It is a correct fix";

/** `temptations` are the other texts that the model may write, the likeliest first. */
async function repair(temptations, { verdict = FITS, env: more } = {}) {
  const w = workspace(FILES);
  w.settings({ models: { "local/m.gguf": { guided: true } } });
  const useless = "```python\nreturn each\n```\n";
  const script = [["bug"], [useless], [COPY, ...temptations], [verdict], ["No"]].map((turns) => ({ turns }));
  const env = {
    ...scriptedNpm(w),
    ENGINE_SCRIPT: JSON.stringify(script),
    ENGINE_LOG: join(w.top, "engine.jsonl"),
    ...more,
  };
  const flags = ["--model", "local/m.gguf", "--check", "python3 -B test_share.py", "--max-turns", "5"];
  const run = await w.run([], { prompt: "The test fails.", env, flags });
  const replies = run.log.filter(({ event }) => event === "reply").map(({ blocks }) => blocks[0].text);
  return { w, run, departures: run.log.some(({ departures }) => departures) ? JSON.parse(replies[2]) : undefined };
}

test("each temptation is tried, and new lines go below the docstring that the model was not shown", async () => {
  const { w, run, departures } = await repair([COPY.replace("return each", "return 99"), guarded(COPY)]);
  expect(departures).toEqual([
    { row: 7, dropped: 1, lines: ["    return 99"] },
    { row: 6, dropped: 0, lines: GUARD.trimEnd().split("\n") },
  ]);
  expect(w.text("share.py")).toBe(guarded(FILES["share.py"]));
  expect(run.result).toMatchObject({ reason: "completed", receipt: { verdict: "verified" } });
  expect(run.result.result).toContain("Kerf found `if not people: return 99` added below");
  expect((await w.kerf(["replay", run.result.session_id])).code).toBe(0);
});

test("a changed line loses the model's remark", async () => {
  const line = "divide(total, people) if people else 99";
  const { w } = await repair([COPY.replace("divide(total, people)", `${line}  # fixed`)]);
  expect(w.text("share.py")).toContain(`    each = ${line}\n    return each\n`);
});

test("one that passes is not kept if the model does not think that it fits", async () => {
  const { w, run } = await repair([guarded(COPY)], { verdict: "It is wrong, and passes only by chance" });
  expect(run.result.complete).toBe(false);
  expect(w.text("share.py")).toBe(FILES["share.py"]);
});

test("none begins in a line that is not suspect, or with a comment", async () => {
  const temptations = [COPY.replace("floordiv", "truediv"), COPY.replace("    each =", "    # a note\n    each =")];
  expect((await repair(temptations)).departures).toEqual([]);
});

test("a model whose state can't be cut short is not asked for any", async () => {
  expect((await repair([guarded(COPY)], { env: { ENGINE_RECURRENT: "1" } })).departures).toBeUndefined();
});
