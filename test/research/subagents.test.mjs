import fs from "node:fs";
import { pathToFileURL } from "node:url";
import { expect, test } from "vitest";
import { hasBrowser, openPage } from "../support/browser.mjs";
import { call, read, together } from "../support/server.mjs";
import { eventually, workspace } from "../support/workspace.mjs";
import { cite, finish, offline, saveLog, traceOf } from "./support.mjs";

const FILES = { "a.md": "alpha\n", "b.md": "beta\n" };
const task = (name) => call("task", { prompt: `Look into ${name}` });

/** The parent asks for both files at once, and each subagent reads and cites its own. */
function script({ raw, results }) {
  if (raw.includes("Do the task.")) return results.length === 0 ? together(task("a.md"), task("b.md")) : "Done.";
  const [, name] = /Look into (\w\.md)/.exec(raw);
  return results.length === 0 ? read(name) : finish(`About ${name}.`, cite(name, 1, 1));
}

test("subagents are told inside the calls that started them, and replayed, also in a fork", async () => {
  const w = workspace(FILES);
  await w.run(script);
  expect(await traceOf(w)).toMatch(
    /> task Look into a\.md[^]*┆.*1\|alpha[^]*> task Look into b\.md[^]*┆.*1\|beta[^]*\n6 calls · /,
  );
  await w.run([], { flags: ["--fork"] });
  const replay = await offline(w, ["replay"]);
  expect({ code: replay.code, subagents: replay.stdout.match(/^Subagent \w+: 2 requests replayed/gm).length }).toEqual({
    code: 0,
    subagents: 2,
  });
});

test("a change in a subagent's log is noticed", async () => {
  const w = workspace(FILES);
  const { result, log } = await w.run(script);
  const child = result.log_path.replace(
    /\.jsonl$/,
    `/${log.find(({ data }) => data?.subagent).data.subagent.id}.jsonl`,
  );
  fs.writeFileSync(child, fs.readFileSync(child, "utf8").replace("1|alpha", "1|omega"));
  expect(await offline(w, ["replay"])).toMatchObject({
    code: 1,
    stdout: expect.stringMatching(/Subagent \w+: request 2 differs/),
  });
});

test("a copy of the log says that its subagents' logs are elsewhere", async () => {
  const w = workspace(FILES);
  const copy = saveLog(w, (await w.run(script)).log);
  expect(await traceOf(w, copy)).toContain("Its log is not beside this one.");
  expect(await offline(w, ["replay", copy])).toMatchObject({ code: 0, stderr: expect.stringContaining("2 subagents") });
});

test("a subagent that was killed before it could report is still told", async () => {
  const w = workspace(FILES);
  async function meanwhile(child, server) {
    await eventually(() => server.requests.length === 3);
    child.kill("SIGKILL");
  }
  await w.run([task("a.md"), read("a.md"), { text: "So far", stall: 3 }], { meanwhile });
  expect(await traceOf(w)).toMatch(/no result[^]*A subagent that never reported[^]*┆.*1\|alpha/);
});

test.skipIf(!hasBrowser())("on the page, each subagent's citation leads to its own read", async () => {
  const w = workspace(FILES);
  await w.run(script);
  await offline(w, ["trace", "--html", "t.html"]);
  const { page } = await openPage(pathToFileURL(w.path("t.html")).href);
  const targets = await page.$$eval(".citation a", (links) =>
    links.map(({ hash }) => document.querySelector(hash).textContent),
  );
  expect(targets).toEqual(["1|alpha", "1|beta"]);
});
