import { setImmediate } from "node:timers/promises";
import { expect, test } from "vitest";
import { ChildProgram } from "../../src/extensions/program.ts";
import { workspace } from "../support/workspace.mjs";

const stall = (ms) => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, ms);

test("a program's output is in when it has ended, though Kerf was held up just after its exit", async () => {
  const w = workspace();
  const start = (script) => new ChildProgram("sh", ["-c", script], w.root, w.env);
  const first = start("echo first");
  const second = start("until [ -e go ]; do sleep 0.01; done; echo deny");
  let output = "";
  second.child.stdout.on("data", (text) => (output += text));
  // The second then exits while the first is being heard, so its exit is known before its output is.
  first.child.stdout.once("data", () => {
    w.write("go", "");
    stall(100);
  });
  second.child.once("exit", () => setImmediate().then(() => stall(150)));
  stall(100);
  expect({ code: await second.ended, output }).toEqual({ code: 0, output: "deny\n" });
  for (const program of [first, second]) program.forget();
});
