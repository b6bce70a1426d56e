// The verdict in the terminal and on the trace page.
import { fileURLToPath, pathToFileURL } from "node:url";
import { expect, test } from "vitest";
import { hasBrowser, openPage } from "../support/browser.mjs";
import { bash, call } from "../support/server.mjs";
import { FULL, openTerminal, test as terminalTest } from "../terminal/terminal.mjs";
import { brokenProject, CLAIM } from "./support.mjs";

const GUT = bash("echo > test/sum.test.js");

terminalTest("/check holds each turn to a command until it is off, and /review reviews on the side", async () => {
  const w = brokenProject();
  w.commit();
  const finding = call("finish", {
    answer: "The test is gone.",
    citations: [{ path: "test/sum.test.js", quote: "equal(" }],
  });
  const t = await openTerminal(w, [GUT, CLAIM, CLAIM, finding, bash("echo >> sum.js"), "Done."], { flags: FULL });
  const shows = async (typed, wanted) => {
    await t.enter(typed);
    await t.sees(wanted);
    await t.idle();
  };
  await shows("/check node run-tests.js", "The check is: node run-tests.js");
  await shows("Fix it.", "Verdict: TESTS CHANGED");
  await shows("/review", "test/sum.test.js:1 (removed)");
  await shows("/check off", "There is no check");
  await shows("Tidy it.", "Verdict: UNCHECKED. Checks are off");
});

terminalTest("the next prompt does not wait for the proof, and the receipt names a server that runs on", async () => {
  const w = brokenProject({ "package.json": '{ "scripts": { "test": "sleep 50" } }' });
  const script = [bash("sleep 600", { run_in_background: true }), bash("echo >> sum.js"), "Done.", "SECOND"];
  const t = await openTerminal(w, script);
  await t.enter("Tidy it.");
  await t.sees("Proving the change");
  await t.enter("Go on.");
  await t.sees(/Verdict: UNCHECKED[^]*Still running: [^]*SECOND/);
});

terminalTest("a project's check is not run for a question", async () => {
  const w = brokenProject();
  w.settings({ check: "false" });
  const t = await openTerminal(w, ["It subtracts."], { flags: FULL });
  await t.enter("What does it do?");
  await t.sees("It subtracts.");
  await t.idle();
  expect(t.text()).not.toContain("Verdict");
});

test.skipIf(!hasBrowser())("the page leads with the verdict, and Markdown in an answer can't become code", async () => {
  const w = brokenProject();
  const answer = [
    "## Done\n\n- **bold** and `a<b` &amp;\n\n| x |\n|---|\n| y |",
    "<script>alert(1)</script>\n\n<img src=x onerror=alert(1)>",
    '[safe](javascript:alert(1)) ![dot](https://example.com/dot.png) [docs](https://example.com/"x)',
  ].join("\n\n");
  await w.run([GUT, answer, answer], { flags: [...FULL, "--check", "node run-tests.js"] });
  await w.kerf(["trace", "--html", "../trace.html"]);
  const { page, problems, requests } = await openPage(pathToFileURL(w.path("../trace.html")).href);
  expect(await page.innerText(".outcome > :first-child")).toMatch(/^Verdict: TESTS CHANGED/);
  expect(await page.locator(".answer :is(h4, li strong, li code, td)").allTextContents()).toEqual([
    "Done",
    "bold",
    "a<b",
    "y",
  ]);
  expect(await page.innerText(".answer")).toContain("<script>alert(1)</script>");
  expect(await page.$$eval(".answer a", (links) => links.map((link) => link.getAttribute("href")))).toEqual([
    "https://example.com/dot.png",
    'https://example.com/"x',
  ]);
  expect({ problems, requests: requests.length, images: await page.locator("img").count() }).toEqual({
    problems: [],
    requests: 1,
    images: 0,
  });
});

test.skipIf(!hasBrowser())(
  "a guided run's page opens its citations, and starts with the answer on a phone",
  async () => {
    const w = brokenProject();
    const log = fileURLToPath(new URL("../../examples/course-run.jsonl", import.meta.url));
    await w.kerf(["trace", log, "--html", "../trace.html"]);
    const { page } = await openPage(pathToFileURL(w.path("../trace.html")).href, {
      viewport: { width: 320, height: 640 },
    });
    expect({
      citations: await page.locator(".citation").count(),
      withLines: await page.locator(".citation:has(mark)").count(),
      redRows: await page.locator(".row.bad").count(),
      width: await page.evaluate("document.documentElement.scrollWidth"),
    }).toEqual({ citations: 4, withLines: 4, redRows: 0, width: 320 });
    const { y, height } = await page.locator(".answer").boundingBox();
    expect(y + height).toBeLessThan(640);
  },
);
