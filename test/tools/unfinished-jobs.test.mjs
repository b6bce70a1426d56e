import { expect, test } from "vitest";
import { bash, call } from "../support/server.mjs";
import { workspace } from "../support/workspace.mjs";

const flags = ["--permission-mode", "danger-full-access"];
const BUILD = "until [ -e go ]; do sleep 0.05; done; touch built";

test("before a -p run stops a job, the model is told, and can wait for it", async () => {
  const w = workspace();
  const wait = () => (w.write("go", ""), call("job", { id: "1", action: "wait" }));
  const { requests, result } = await w.run([bash(BUILD, { run_in_background: true }), { text: "Soon." }, wait], {
    flags,
  });
  expect(requests[2].raw).toContain("still running: job 1");
  expect({ built: w.exists("built"), stopped: result.receipt.stopped_jobs }).toEqual({
    built: true,
    stopped: undefined,
  });
});

test("it is told once, also of what `&` started, and the receipt names what was stopped", async () => {
  const command = `(${BUILD}) >/dev/null 2>&1 &`;
  const { requests, result, stderr } = await workspace().run([bash(command)], { flags });
  expect({ requests: requests.length, stopped: result.receipt.stopped_jobs }).toEqual({
    requests: 3,
    stopped: [command],
  });
  expect(stderr).toContain(`Stopped while still running:\n  ${command}`);
});
