// The machine's own Chromium, driven by playwright-core. No browser is downloaded.
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { onTestFinished } from "vitest";
import { available } from "./workspace.mjs";

// The headless shell starts at a fraction of the cost, since it has no windows of its own to draw.
const NAMES = ["chromium-headless-shell", "chromium", "google-chrome", "google-chrome-stable", "chromium-browser"];
const folders = (process.env.PATH ?? "").split(delimiter).filter(Boolean);
const executablePath = NAMES.flatMap((name) => folders.map((folder) => join(folder, name))).find(existsSync);

export const hasBrowser = () => available("Chromium on PATH", executablePath);

let launched;

/** The tests of one file share a browser. */
export async function closeBrowser() {
  const browser = launched;
  launched = undefined;
  await (await browser)?.close();
}

/**
 * Opens `url` in a profile that ends with the test. `options` are Playwright's for a page, such as `colorScheme`.
 * `problems` gathers the page's errors, breaches of its security policy among them, and `requests` each address it asks for.
 */
export async function openPage(url, options = {}) {
  launched ??= import("playwright-core").then(({ chromium }) => chromium.launch({ executablePath }));
  const page = await (await launched).newPage(options);
  onTestFinished(() => page.close());
  const [problems, requests] = [[], []];
  page.on("pageerror", (error) => problems.push(error.message));
  page.on("console", (message) => message.type() === "error" && problems.push(message.text()));
  page.on("request", (request) => requests.push(request.url()));
  await page.goto(url);
  return { page, problems, requests };
}
