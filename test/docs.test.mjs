import fs from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { settingsSchema } from "../src/config/settings/schema.ts";
import { COMMANDS, FLAGS } from "../src/cli/flags.ts";
import { workspace } from "./support/workspace.mjs";

const page = (path) => fs.readFileSync(path, "utf8");
const section = (path, heading) =>
  page(path)
    .split(/^## /m)
    .find((part) => part.startsWith(`${heading}\n`));
const sorted = (names) => [...names].sort((a, b) => a.localeCompare(b));
const found = (text, pattern) => sorted(new Set([...text.matchAll(pattern)].map((match) => match[1])));
/** What stands in backticks in the first column of a table. */
const firstColumn = (text) => found(found(text, /^\| (.*?) \|/gm).join(" "), /`(.*?)`/g);

test("the reference lists exactly the real commands and flags", () => {
  expect(found(section("docs/scripts.md", "Commands"), /`kerf ([a-z]+)/g)).toEqual(sorted(Object.keys(COMMANDS)));
  expect(found(section("docs/scripts.md", "Flags"), /`--([a-z-]+)/g)).toEqual(sorted(Object.keys(FLAGS)));
});

test("the reference lists exactly the real settings", () => {
  const keysOf = (schema) =>
    Object.entries((schema.def.innerType ?? schema).shape ?? {}).flatMap(([key, inner]) => {
      const below = keysOf(inner);
      return below.length > 0 ? below.map((name) => `${key}.${name}`) : [key];
    });
  expect(firstColumn(section("docs/settings.md", "Keys"))).toEqual(
    sorted(keysOf(settingsSchema).filter((key) => key !== "$schema")),
  );
});

test("the reference lists exactly the real result fields and tools, and all tools fit a lean request", async () => {
  const w = workspace();
  const [coding, research] = [await w.run([], { flags: ["--plan"] }), await w.run([], { ask: true })];
  expect(firstColumn(section("docs/scripts.md", "JSON"))).toEqual(sorted(Object.keys(coding.result)));
  const patching = await w.run([], { wire: "responses" });
  const tools = new Set([coding, patching, research].flatMap(({ requests }) => requests[0].tools));
  expect(firstColumn(section("docs/tools.md", "Tools"))).toEqual(sorted(tools));
  expect(coding.requests[0].raw.length).toBeLessThanOrEqual(8000);
});

test("every link between pages leads somewhere, and the README lists every page", () => {
  const manual = fs.readdirSync("docs").flatMap((name) => (name.endsWith(".md") ? `docs/${name}` : []));
  const anchorOf = (heading) =>
    heading
      .toLowerCase()
      .replaceAll(" ", "-")
      .replace(/[^\w-]/g, "");
  function leadsSomewhere(from, link) {
    const [file, anchor] = link.split("#");
    const path = file ? join(dirname(from), file) : from;
    return (
      fs.existsSync(path) &&
      (!anchor ||
        found(page(path), /^#+ (.*)/gm)
          .map(anchorOf)
          .includes(anchor))
    );
  }
  const broken = ["README.md", "CONTRIBUTING.md", ...manual].flatMap((from) =>
    found(page(from), /\]\((?!http)([^)]+)\)/g)
      .filter((link) => !leadsSomewhere(from, link))
      .map((link) => `${from}: ${link}`),
  );
  expect(broken).toEqual([]);
  expect(manual.filter((path) => !page("README.md").includes(`](${path})`))).toEqual([]);
});
