import fs from "node:fs";
import { expect, test } from "vitest";
import { call, read, together } from "../support/server.mjs";
import { workspace } from "../support/workspace.mjs";
import { cite, finish, numbered } from "./support.mjs";

const FILES = { "a.md": numbered(30), "b.md": "other\n" };
const ask = (script, options) => workspace(FILES).run(script, { ask: true, ...options });
const TOP_AND_MIDDLE = together(read("a.md", { limit: 10 }), read("a.md", { offset: 20, limit: 3 }));

test.each([
  ["a file that was not read", [cite("b.md", 1, 1)], "b.md has not been shown to you"],
  ["lines past those shown", [cite("a.md", 9, 11)], "shown lines 1-10, 20-22, not 9-11"],
  ["a range across a hole", [cite("a.md", 10, 20)], "not 10-20"],
  ["a range that runs backwards", [cite("a.md", 5, 2)], "end_line 2 is before start_line 5"],
  ["a quote from other lines", [cite("a.md", 2, 3, "line 7")], 'the quote "line 7" is not in lines 2-3'],
  ["a quote from lines never shown", [{ path: "a.md", quote: "line 15" }], "is not in the lines shown"],
  ["one bad citation among good ones", [cite("a.md", 1, 1), cite("b.md", 1, 1)], "b.md has not been shown"],
  ["no citation", [], "the answer cites nothing"],
])("finish is refused for %s, and can be tried again", async (_name, citations, reason) => {
  const run = await ask([TOP_AND_MIDDLE, finish("Bad.", ...citations), finish("Good.", cite("a.md", 2, 3))]);
  expect(run.results.at(-1)).toContain(reason);
  expect(run.result).toMatchObject({ complete: true, result: "Good.", citations: [{ path: "a.md", start_line: 2 }] });
});

test("a citation with no lines stands for the lines shown, and its quote picks among them", async () => {
  const spans = async (citation) =>
    (await ask([TOP_AND_MIDDLE, finish("A.", citation)])).result.citations.map((c) => `${c.start_line}-${c.end_line}`);
  expect(await spans({ path: "a.md" })).toEqual(["1-10", "20-22"]);
  expect(await spans({ path: "a.md", quote: "line 21" })).toEqual(["20-22"]);
});

test("reads join, any spelling of the path holds, a quote may span lines, and repeats count once", async () => {
  const w = workspace({ "a.md": numbered(30).replaceAll("\n", "\r\n") });
  const reads = together(read("./a.md", { limit: 5 }), read("a.md", { offset: 6, limit: 5 }));
  const citations = [w.path("a.md"), "a.md"].map((path) => cite(path, 5, 6, "5|line 5\n6|line 6"));
  const run = await w.run([reads, finish("A.", ...citations)], { ask: true });
  expect(run.result).toMatchObject({ complete: true, citations: [{ path: "a.md", start_line: 5, end_line: 6 }] });
});

test("lines that grep showed can be cited, but not the next one, nor one that it cut", async () => {
  const w = workspace({ "c.md": `alpha one\nbetween\nalpha ${"x".repeat(400)}\n` });
  const script = [
    call("grep", { pattern: "alpha" }),
    finish("A.", cite("c.md", 1, 2), cite("c.md", 3, 3)),
    finish("A.", cite("c.md", 1, 1, "alpha one")),
  ];
  const { results, result } = await w.run(script, { ask: true });
  expect(results[1]).toMatch(/not 1-2.*not 3-3/);
  expect(result).toMatchObject({ complete: true, citations: [{ path: "c.md", start_line: 1 }] });
  await w.kerf(["trace", "--html", "page.html"]);
  expect(w.text("page.html")).toMatch(/<mark>.*alpha one/);
});

test("neither a read or a grep in the same reply, nor a read in an earlier run can be cited", async () => {
  const w = workspace(FILES);
  const citing = finish("A.", cite("b.md", 1, 1));
  const first = await w.run([together(call("grep", { pattern: "other" }), read("b.md"), citing), citing], {
    ask: true,
  });
  expect(first.results.map((text) => text.startsWith("Refused"))).toEqual([false, false, true]);
  expect(first.result.complete).toBe(true);
  const second = await w.run([citing], { ask: true, flags: ["--continue"] });
  expect(second.results.at(-1)).toContain("not been shown to you by read_file or grep in this run");
});

test("lines past the cap, and words past the cut in a long line, were not shown", async () => {
  const w = workspace({ long: numbered(2000), wide: `${"x".repeat(3000)} hidden\n` });
  const citations = [cite("long", 1900, 1900), cite("wide", 1, 1, "hidden"), cite("wide", 1, 1, "line cut")];
  const run = await w.run([together(read("long"), read("wide")), finish("A.", ...citations)], { ask: true });
  expect(run.results[2]).toMatch(/not 1900-1900.*"hidden" is not in.*"line cut" is not in/);
});

test("a citation is checked against what was shown, though the file has changed since", async () => {
  const w = workspace(FILES);
  const later = () => (fs.writeFileSync(w.path("b.md"), "new\n"), finish("A.", cite("b.md", 1, 1, "new")));
  const run = await w.run([read("b.md"), later, finish("B.", cite("b.md", 1, 1, "other"))], { ask: true });
  expect({ result: run.result.result, complete: run.result.complete }).toEqual({ result: "B.", complete: true });
});

test("a third refusal ends the run as unverified, with the answer and only the citations that held", async () => {
  const bad = (answer) => finish(answer, cite("a.md", 1, 1), cite("b.md", 1, 1));
  const run = await ask([read("a.md"), bad("One."), bad("Two."), call("list_dir"), bad("Three.")]);
  expect({ code: run.code, requests: run.requests.length }).toEqual({ code: 3, requests: 5 });
  expect(run.result).toMatchObject({ reason: "unverified", result: "Three.", citations: [{ path: "a.md" }] });
});

test("three finish calls of the wrong shape end the run too, and their answer is kept", async () => {
  const run = await ask(() => call("finish", { answer: "It counts.", citations: 7 }));
  expect({ reason: run.result.reason, result: run.result.result, requests: run.requests.length }).toEqual({
    reason: "unverified",
    result: "It counts.",
    requests: 3,
  });
});

test("an empty answer is refused, unless nothing was found", async () => {
  const run = await ask([read("b.md"), finish(" ", cite("b.md")), call("finish", { answer: "", found: false })]);
  expect(run.results[1]).toContain("the answer is empty");
  expect(run.result).toMatchObject({ reason: "not_found", result: expect.stringContaining("Files read: b.md") });
});

test("references can be followed from the current folder, and the spend comes after them", async () => {
  const w = workspace({ "docs/a.md": numbered(9) });
  const run = await w.kerf(
    ["ask", "What?", "--root", "docs"],
    [read("a.md"), finish("So.", cite("a.md", 7, 8, "line 7"))],
  );
  expect(run.stdout).toBe('So.\n\ndocs/a.md:7 (to line 8)  "line 7"\n');
  expect(run.stderr).toMatch(/2 calls · .* · \$0\.\d+ · [\d.]+ m?s\n$/);
});

test("lines that a compaction cut before they were sent were not shown", async () => {
  const names = Array.from({ length: 8 }, (_, n) => `f${n}`);
  const w = workspace(Object.fromEntries(names.map((name) => [name, numbered(3000)])));
  const script = [together(...names.map((name) => read(name))), finish("A.", cite("f0", 150, 150))];
  const run = await w.run([...script, finish("B.", cite("f0", 1, 1))], {
    ask: true,
    flags: ["--context-window", "4000"],
  });
  expect({ result: run.result.result, complete: run.result.complete }).toEqual({ result: "B.", complete: true });
});

test("found: false ends the run at once, whatever else the call holds", async () => {
  const { result } = await workspace().run([call("finish", { found: false, citations: [{ start_line: 0 }] })], {
    ask: true,
  });
  expect({ reason: result.reason, num_turns: result.num_turns }).toEqual({ reason: "not_found", num_turns: 1 });
});
