// The fixture of log format 1, and the README's recorded run. If a test here fails, mend the code: never record anew.
import fs from "node:fs";
import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";
import { read } from "../support/server.mjs";
import { readLog, workspace } from "../support/workspace.mjs";
import { cite, finish, offline, traceOf } from "./support.mjs";

const COURSE = fileURLToPath(new URL("../../examples/course", import.meta.url));
const RECORDED = fileURLToPath(new URL("../fixtures/log-format-1.jsonl", import.meta.url));
const REAL_RUN = `${COURSE}-run.jsonl`;

test("the log of format 1 is told", async () => {
  const trace = await traceOf(workspace(), RECORDED);
  expect(trace).toMatch(
    /compat\/scripted-example[^]*Plan \(recorded\)[^]*Refused: labs\/lab-f\.md[^]*Answer: Module 6/,
  );
  expect(trace).toContain(
    "6 calls · 8,579 tokens in (78% cached), 506 out · $0.0153 · 3.5 s · parallel calls saved 79 ms",
  );
});

test("it replays, at its own prices", async () => {
  expect(await offline(workspace(), ["replay", RECORDED])).toMatchObject({
    code: 0,
    stdout: "Session: 6 requests replayed, each as recorded. At the recorded prices: $0.0153.\n",
  });
});

test("it resumes in a fork, on another model, and the whole then replays", async () => {
  const w = workspace();
  fs.cpSync(COURSE, w.root, { recursive: true });
  const before = fs.readFileSync(RECORDED, "utf8");
  const script = [read("modules/07-evaluation.md"), finish("Evaluation.", cite("modules/07-evaluation.md", 1, 1))];
  const run = await w.run(script, { ask: true, prompt: "What comes next?", flags: ["--resume", RECORDED, "--fork"] });
  expect({ code: run.code, text: fs.readFileSync(RECORDED, "utf8") }).toEqual({ code: 0, text: before });
  expect(run.requests[0].raw).toContain("The poisoned inbox");
  expect((await offline(w, ["replay"])).stdout).toContain("8 requests replayed, each as recorded");
});

test("the README's real run is told, and replays", async () => {
  expect(await traceOf(workspace(), REAL_RUN)).toMatch(/local\/auto[^]*Kerf asked the model[^]*Answer: .*Module 6/);
  expect((await offline(workspace(), ["replay", REAL_RUN])).stdout).toContain("2 requests replayed, each as recorded");
});

test.each([RECORDED, REAL_RUN])("the citations of %s still hold in the course", (log) => {
  const { citations } = readLog(log).at(-1);
  expect(new Set(citations.map(({ path }) => path)).size).toBe(2);
  for (const { path, start_line, end_line, quote } of citations) {
    const lines = fs.readFileSync(`${COURSE}/${path}`, "utf8").split("\n");
    expect(lines.slice(start_line - 1, end_line).join("\n")).toContain(quote);
  }
});
