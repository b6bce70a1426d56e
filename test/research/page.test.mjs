import { pathToFileURL } from "node:url";
import { describe, expect, test } from "vitest";
import { hasBrowser, openPage } from "../support/browser.mjs";
import { call, edit, read, together, write } from "../support/server.mjs";
import { workspace } from "../support/workspace.mjs";
import { cite, finish, numbered, offline, plan, saveLog } from "./support.mjs";

const RESEARCH = [{ text: "I expect numbers.", ...read("a.md") }, finish("It counts.", cite("a.md", 7, 8, "line 7"))];
const PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNkYPhfDwAChwGA60e6kgAAAABJRU5ErkJggg==";

async function open(w, { session = "latest", ...options } = {}) {
  expect((await offline(w, ["trace", session, "--html", "../trace.html"])).code).toBe(0);
  return openPage(pathToFileURL(w.path("../trace.html")).href, options);
}

async function asked() {
  const w = workspace({ "a.md": numbered(30) });
  return { w, log: (await w.run(RESEARCH, { ask: true })).log };
}

describe.skipIf(!hasBrowser())("the page, in Chromium", () => {
  test("by keyboard alone, a citation opens on the lines that were read, and leads to the call that read them", async () => {
    const { w } = await asked();
    w.write("a.md", "changed since\n");
    const { page, problems, requests } = await open(w);
    const [cited, result] = [page.locator("mark").first(), page.getByText("30|line 30")];
    expect({ showsCited: await cited.isVisible(), showsResult: await result.isVisible() }).toEqual({
      showsCited: false,
      showsResult: false,
    });
    for (const key of ["Tab", "Enter"]) await page.keyboard.press(key);
    await cited.waitFor();
    expect(await page.locator("mark").allTextContents()).toEqual(["7line 7\n", "8line 8\n"]);
    for (const key of ["Tab", "Enter"]) await page.keyboard.press(key);
    await result.waitFor();
    expect({ problems, requests: requests.length }).toEqual({ problems: [], requests: 1 });
  });

  test("bars stand where the log's times put them, and the charts reach its totals", async () => {
    const { w, log } = await asked();
    const [start, stop] = [Date.parse(log.at(-1).time) - 10_000, Object.assign(log.at(-1), { duration_ms: 10_000 })];
    Object.assign(
      log.find(({ event }) => event === "result"),
      { started_at: start + 2000, latency_ms: 5000 },
    );
    const { page } = await open(w, { session: saveLog(w, log) });
    const [track, bar] = await Promise.all(
      [".call .bar", ".call rect"].map((what) => page.locator(what).first().boundingBox()),
    );
    expect((bar.x - track.x) / track.width).toBeCloseTo(0.2);
    expect(bar.width / track.width).toBeCloseTo(0.5);
    const { input_tokens } = log.findLast(({ event }) => event === "reply").usage;
    expect(await page.locator(".scale :first-child").allTextContents()).toEqual([
      input_tokens.toLocaleString("en"),
      `$${stop.cost_usd.toFixed(4)}`,
    ]);
  });

  test("a diff and an image show, text is legible in light and dark, and a phone needs no sideways scroll", async () => {
    const w = workspace({ "a.md": "old\n", "dot.png": Buffer.from(PIXEL, "base64") });
    await w.run([together(read("a.md"), read("dot.png")), edit("a.md", "old", "new".repeat(200))]);
    const { page, problems } = await open(w, { viewport: { width: 390, height: 800 } });
    expect({ del: await page.innerText("del"), ins: await page.innerText("ins") }).toEqual({
      del: "-old\n",
      ins: `+${"new".repeat(200)}\n`,
    });
    expect(await page.$eval("img", (image) => image.naturalWidth)).toBe(1);
    expect(await page.$eval("html", (top) => top.scrollWidth)).toBe(390);

    const luminance = (colour) => {
      const [red, green, blue] = colour.match(/\d+/g).map((part) => ((part / 255 + 0.055) / 1.055) ** 2.4);
      return 0.2126 * red + 0.7152 * green + 0.0722 * blue + 0.05;
    };
    for (const colorScheme of ["light", "dark"]) {
      await page.emulateMedia({ colorScheme });
      const paper = luminance(await page.$eval("body", (body) => getComputedStyle(body).backgroundColor));
      const inks = await page.$$eval("body *", (all) => [...new Set(all.map((each) => getComputedStyle(each).color))]);
      for (const ink of inks.map(luminance))
        expect(colorScheme === "light" ? paper / ink : ink / paper).toBeGreaterThan(4.5);
    }
    expect(problems).toEqual([]);
  });

  test("markup from a prompt, a model, a file or a file's name stays text, and the policy would stop a script anyway", async () => {
    const hostile = `"'></title></style></pre><script>window.ran=1</script><img src=x onerror="window.ran=1" data-planted>&amp;`;
    const name = '"><b data-planted>.md';
    const w = workspace({ [name]: `${hostile}\n` });
    const script = [
      plan(hostile),
      { status: 529, error: { message: hostile }, headers: { "retry-after": "0" } },
      { text: hostile, thinking: hostile, ...together(read(name), call("grep", { [hostile]: hostile })) },
      finish(hostile, cite(name, 1, 1, hostile)),
    ];
    const { result } = await w.run(script, { ask: true, prompt: hostile, flags: ["--plan"] });
    await w.run([write("new.md", hostile), hostile], { flags: ["--resume", result.session_id] });
    const { page, problems, requests } = await open(w);
    expect(await page.locator("script, img, [data-planted]").count()).toBe(0);
    expect(await page.locator("h1, .answer").allTextContents()).toEqual([hostile, hostile, hostile]);
    expect({ mark: await page.textContent("mark"), ins: await page.textContent("ins") }).toEqual({
      mark: `1${hostile}\n`,
      ins: `+${hostile}\n`,
    });
    expect({ problems, requests: requests.length }).toEqual({ problems: [], requests: 1 });

    await page.$eval("body", (body) =>
      body.append(Object.assign(document.createElement("script"), { text: "window.ran=1" })),
    );
    expect(await page.evaluate("window.ran")).toBeUndefined();
  });

  test("2,000 entries make a page of modest size, and its last rows can be reached", async () => {
    const { w, log } = await asked();
    const first = log.findIndex(({ event }) => event === "request");
    const round = JSON.stringify(log.slice(first, first + 4));
    const rounds = Array.from({ length: 500 }, (_, n) => JSON.parse(round.replace(/call_\d+_0/g, `c${n}`)));
    const long = [...log.slice(0, first), ...rounds.flat(), ...log.slice(first + 4)].map((entry, seq) => ({
      ...entry,
      seq,
    }));
    const { page } = await open(w, { session: saveLog(w, long) });
    expect(await page.locator(".step").count()).toBe(501);
    expect(await page.locator("*").count()).toBeLessThan(long.length * 12);
    await page.locator("summary").last().press("Enter");
    await page.getByText("The citations hold.").waitFor();
  });
});
