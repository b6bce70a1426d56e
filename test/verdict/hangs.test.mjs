import { describe, expect, test } from "vitest";
import { prove } from "../../src/verdict/prove.ts";
import { hasSandbox, workspace } from "../support/workspace.mjs";
import { openSite } from "./support.mjs";

const { signal } = new AbortController();
const access = hasSandbox() ? { write: true, network: false } : undefined;

describe("a run without the change that is cut off", () => {
  /** The test runs count.sh, which used to take a minute. `checkMs` is what the check is said to have taken. */
  async function proveFix(checkMs) {
    const w = workspace({ "count.sh": "echo 3\n", "test.sh": 'test "$(sh count.sh)" = 3\n' });
    const stateOf = (text) => ({ version: { kind: "file", mode: 0o644, size: text.length }, bytes: Buffer.from(text) });
    const path = w.path("count.sh");
    const check = "sh test.sh";
    const changes = [{ path, before: stateOf("sleep 60\n"), after: stateOf(w.text("count.sh")) }];
    const run = { command: check, passed: true, exitCode: 0, printed: "", ms: checkMs };
    const made = [{ ...run, changedBefore: [path], changedAfter: [] }];
    const runs = { access, seconds: 120, secondsAfter: () => 1 };
    return prove({ site: openSite(w), changes, testPaths: [], check, runs, made, signal });
  }

  test("is a hang, and so a failure, where it took five times as long as the check", async () => {
    expect(await proveFix(10)).toMatchObject({ verdict: "verified" });
  });

  test("shows nothing where the check is slow anyway", async () => {
    const summary = expect.stringContaining("did not end in time");
    expect(await proveFix(60_000)).toMatchObject({ verdict: "unproven", summary });
  });
});
