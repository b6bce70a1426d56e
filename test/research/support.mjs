import fs from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { call } from "../support/server.mjs";

export const numbered = (lines) => Array.from({ length: lines }, (_, at) => `line ${at + 1}\n`).join("");

export const cite = (path, start_line, end_line, quote) => ({ path, start_line, end_line, quote });
export const finish = (answer, ...citations) => call("finish", { answer, citations });
export const plan = (summary) =>
  call("submit_plan", { summary, steps: [{ action: "inspect", target: "a.md", reason: "It may hold the answer" }] });

/** Runs a command that reads a log, with no key, and fails if it asks a model for anything. */
export async function offline(w, args, options) {
  const run = await w.kerf(args, [], {
    env: { ANTHROPIC_API_KEY: "", OPENAI_API_KEY: "", KERF_MODEL: "" },
    ...options,
  });
  expect(run.requests).toEqual([]);
  return run;
}

export async function traceOf(w, session = "latest") {
  const { code, stdout, stderr } = await offline(w, ["trace", session]);
  expect({ code, stderr }).toEqual({ code: 0, stderr: "" });
  return stdout;
}

/** Saves entries, or raw lines, as a log outside the project. */
export function saveLog(w, entries, name = "copy.jsonl") {
  const lines = entries.map((entry) => `${typeof entry === "string" ? entry : JSON.stringify(entry)}\n`);
  fs.writeFileSync(join(w.top, name), lines.join(""));
  return join(w.top, name);
}
