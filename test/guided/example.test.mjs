import { execFile } from "node:child_process";
import fs from "node:fs";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { fence, guidedWorkspace } from "./support.mjs";

test("the README's first command mends a copy of the example, and leaves the clone as it is", async () => {
  const w = guidedWorkspace({});
  const before = fs.readFileSync("examples/shop/src/basket.js", "utf8");
  const { env } = await w.serve(["bug", fence(before.replace("item.price", "item.price * item.quantity"))], {
    wire: "chat",
  });
  const args = ["scripts/example.mjs", "--model", env.KERF_MODEL];
  const { stdout } = await promisify(execFile)(process.execPath, args, { env: { ...env, TMPDIR: w.top } });
  expect(stdout).toContain("+    cents += item.price * item.quantity;");
  expect(fs.readFileSync("examples/shop/src/basket.js", "utf8")).toBe(before);
});
