import { spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import { createServer, request } from "node:http";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { hasBrowser, openPage } from "../support/browser.mjs";
import { read, write } from "../support/server.mjs";
import { eventually, workspace } from "../support/workspace.mjs";
import { node, TOP } from "./packed.mjs";

const example = (name) => join(TOP, "examples/smallest-agent", name);

async function inNode(args) {
  const { stdout, code = 0 } = await node([example("cli.mjs"), ...args], { env: {} }).catch((error) => error);
  const [{ model }, ...turns] = stdout
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
  return { code, model, end: turns.pop(), turns };
}

test("it is under 100 lines", () => {
  expect(fs.readFileSync(example("agent.mjs"), "utf8").trimEnd().split("\n").length).toBeLessThan(100);
});

test("in Node, the scripted model is labelled and each turn is logged", async () => {
  const { code, model, turns, end } = await inNode([]);
  expect({ code, model, turns: turns.length }).toEqual({ code: 0, model: "scripted, not a real model", turns: 3 });
  expect(turns[0]).toEqual({
    input: ["Fix the spelling in notes.txt."],
    text: "",
    calls: [{ name: "read_file", input: { path: "notes.txt" } }],
    outputs: ["Measure twise, cut once."],
    stop_reason: "tool_use",
    cost_usd: 0,
  });
  expect(end.files).toEqual({ "notes.txt": "Measure twice, cut once." });
});

test("a model that never stops gets five turns, and their cost is logged", async () => {
  const server = await workspace().serve(({ results }) => ({
    ...read(`${results.length}.txt`),
    usage: { cost: 0.25 },
  }));
  const { code, turns, end } = await inNode([`${server.url}/v1`, "any"]);
  expect(server.requests.map(({ problem }) => problem ?? "accepted")).toEqual(Array(5).fill("accepted"));
  expect(turns.map(({ cost_usd }) => cost_usd)).toEqual(Array(5).fill(0.25));
  expect({ code, reason: end.reason, total_cost_usd: end.total_cost_usd }).toEqual({
    code: 1,
    reason: "max_turns",
    total_cost_usd: 1.25,
  });
});

test("a server's refusal is shown", async () => {
  const server = await workspace().serve([{ status: 401, error: { message: "Wrong key." } }]);
  expect((await inNode([`${server.url}/v1`])).end.result).toMatch(/401.*Wrong key/);
});

test("an address with no scheme, or a wrong path, is named as that", async () => {
  const server = await workspace().serve([{ status: 404 }]);
  expect((await inNode([server.url.replace("http://", "")])).end.result).toContain("must start with http://");
  expect((await inNode([server.url])).end.result).toContain("Check the path");
});

describe.skipIf(!hasBrowser())("the page", () => {
  async function openExample() {
    const child = spawn(process.execPath, [example("serve.mjs")], { env: {}, stdio: ["ignore", "pipe", "inherit"] });
    onTestFinished(() => child.kill());
    const url = String((await once(child.stdout, "data"))[0]).trim();
    return { url, ...(await openPage(url)) };
  }

  /** The scripted server, behind the headers that let a page call it. */
  async function serveToPages(script) {
    const server = await workspace().serve(script);
    const front = createServer((incoming, response) => {
      response.setHeader("access-control-allow-origin", "*");
      response.setHeader("access-control-allow-headers", "authorization, content-type");
      if (incoming.method === "OPTIONS") return response.end();
      const passed = request(server.url + incoming.url, { method: "POST", headers: incoming.headers });
      incoming.pipe(passed.on("response", (reply) => reply.on("error", () => {}).pipe(response)));
    });
    await once(front.listen(0, "127.0.0.1"), "listening");
    onTestFinished(() => front.close().closeAllConnections());
    return { requests: server.requests, url: `http://127.0.0.1:${front.address().port}/v1` };
  }

  test("runs the scripted model with no request beyond its own files", async () => {
    const { url, page, problems, requests } = await openExample();
    await page.getByRole("button", { name: "Run" }).click();
    await page.getByText(/^completed: .*not a real model/).waitFor();
    expect(await page.locator("#turns dl").count()).toBe(3);
    expect(await page.locator("#turns dl").first().textContent()).toMatch(/Input.*Calls.*Outputs.*Stop reason.*Cost/);
    expect(await page.locator("#files").textContent()).toContain("Measure twice");
    expect({ problems, outsideRequests: requests.filter((asked) => !asked.startsWith(url)) }).toEqual({
      problems: [],
      outsideRequests: [],
    });
  });

  test("after Back it runs the model that it names, and an emptied file stays listed", async () => {
    const server = await serveToPages([write("notes.txt", ""), "Emptied."]);
    const { url, page } = await openExample();
    await page.getByRole("combobox").selectOption("server");
    await page.goto(`${url}agent.mjs`);
    await page.goBack();
    await page.getByLabel("Address").fill(server.url);
    await page.getByLabel("Model name").fill("m");
    await page.getByRole("button", { name: "Run" }).click();
    await page.getByText("completed: Emptied.").waitFor();
    expect(await page.locator("#files").textContent()).toBe("notes.txt(empty)");
  });

  test("runs the visitor's server, shows its words as text, and stops", async () => {
    const markup = "<img src=x onerror=alert(1)>";
    const server = await serveToPages([write("a.html", markup), markup, { text: "Slow", stall: 1 }]);
    const { page, problems } = await openExample();
    await page.getByRole("combobox").selectOption("server");
    for (const [label, value] of Object.entries({
      Address: server.url,
      "Model name": "m",
      Key: "dummy",
      Task: "Write.",
    }))
      await page.getByLabel(label).fill(value);
    await page.getByRole("button", { name: "Run" }).click();
    await page.getByText(`completed: ${markup}`).waitFor();
    expect(await page.locator("#files").textContent()).toContain(markup);
    expect(await page.locator("img").count()).toBe(0);
    expect(server.requests[0]).toMatchObject({ body: { model: "m" }, headers: { authorization: "Bearer dummy" } });

    await page.getByRole("button", { name: "Run" }).click();
    await eventually(() => server.requests.length === 3);
    await page.getByRole("button", { name: "Stop" }).click();
    await page.getByText(/^interrupted/).waitFor();
    expect(problems).toEqual([]);
  });
});
