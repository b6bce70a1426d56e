import { expect, test } from "vitest";
import { call, read, write } from "../support/server.mjs";
import { workspace } from "../support/workspace.mjs";

const LINES = Array.from({ length: 40 }, (_, at) => `step(${at + 1});\n`).join("");
const finish = (answer, ...citations) => call("finish", { answer, citations });

function changed() {
  const w = workspace({ "a.js": LINES, "gone.js": "guard();\n", "naïve name.js": "one\n", ".env": "OLD\n" });
  w.commit();
  w.write("a.js", LINES.replace("step(20);", "risky(20);\n\nmore();"));
  w.write("naïve name.js", "two\n");
  w.sh("rm gone.js; echo 'fresh();' > new.js; echo SECRET > .env");
  return w;
}

async function review(w, script, ...args) {
  const run = await w.kerf(["review", "--output-format", "json", ...args], script);
  return { ...run, result: JSON.parse(run.stdout) };
}

test("a finding is placed by its quote: in the diff, among removed lines, or in what was read", async () => {
  const citations = [
    { path: "a.js", start_line: 18, quote: "+risky(20);\n+\n+more();" },
    { path: "a.js", quote: "step(20);" },
    { path: "gone.js", quote: "-guard();" },
    { path: "b/new.js", quote: "fresh()" },
    { path: "naïve name.js", quote: "two" },
    { path: "a.js", start_line: 3, quote: "step(1);" },
  ];
  const run = await review(changed(), [finish("Early.", ...citations), read("a.js"), finish("Six.", ...citations)]);
  expect(run.results[0]).toMatch(/^Refused: a.js: the quote "step\(1\);" is neither/);
  expect(run.result).toMatchObject({ reason: "completed", result: "Six." });
  expect(run.result.citations.map(({ quote: _quote, ...place }) => place)).toEqual([
    { path: "a.js", start_line: 20, end_line: 22 },
    { path: "a.js", start_line: 20, end_line: 20, removed: true },
    { path: "gone.js", start_line: 1, end_line: 1, removed: true },
    { path: "new.js", start_line: 1, end_line: 1 },
    { path: "naïve name.js", start_line: 1, end_line: 1 },
    { path: "a.js", start_line: 1, end_line: 1 },
  ]);
});

test("a review can't write, shows no denied file, needs quotes, and is complete with no finding", async () => {
  const w = changed();
  const unquoted = finish("Bad.", { path: "a.js", start_line: 20 }, { path: "a.js", quote: "+" });
  const run = await review(w, [write("x", ""), unquoted, finish("Nothing is wrong.")], "--deny", "Read(.env)");
  expect(run.results[1]).toMatch(/needs a quote.*"\+" is neither/);
  expect(run.requests[0].raw).not.toMatch(/SECRET|OLD/);
  expect({ code: run.code, wrote: w.exists("x") }).toEqual({ code: 0, wrote: false });
  expect((await w.kerf(["replay"])).code).toBe(0);
});

test("--base reviews what the branch has added since it left, and a wrong one sends nothing", async () => {
  const w = changed();
  w.sh("git checkout -qb topic; git add -A; git commit -qm work; git checkout -q main");
  w.sh("echo LATER > later; git add -A; git commit -qm later; git checkout -q topic");
  expect(await review(w, [])).toMatchObject({
    code: 0,
    requests: [],
    result: { result: "There is no change to review." },
  });
  const { requests } = await review(w, [finish("Fine.")], "--base", "main");
  expect(requests[0].raw).toContain("+risky(20);");
  expect(requests[0].raw).not.toContain("LATER");
  expect(await review(w, [], "--base", "nope")).toMatchObject({ code: 2, stderr: expect.stringContaining('"nope"') });
  expect(await review(workspace(), [])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("no git repository"),
  });
});

test("a diff too large for the window is named and left out, also before the first commit", async () => {
  const w = workspace({ "a-lock.json": LINES.repeat(100), "b.js": "small();\n" });
  w.sh("git init -q; git add b.js");
  const run = await review(w, [finish("Fine.")], "--context-window", "16000");
  expect(run.requests[0].raw).toMatch(/\+small\(\);.*don't fit: a-lock.json/);
  expect(run.stderr).toContain("a-lock.json");
});

test("with further words it is a prompt", async () => {
  const { requests } = await workspace().kerf(["review", "the", "login", "code"]);
  expect(requests[0].raw).toContain("review the login code");
  expect(requests[0].tools).toContain("bash");
});

test("in research too, a quote that is only a line number is no quote", async () => {
  const script = [
    read("codes"),
    finish("A.", { path: "codes", quote: "404|" }),
    finish("B.", { path: "codes", quote: "200|" }),
  ];
  const { result } = await workspace({ codes: "200|ok\n" }).run(script, { ask: true });
  expect(result.result).toBe("B.");
});

test("a review runs no filter of a repository inside the project", async () => {
  const w = workspace({ "a.js": "one\n", "inner/.gitattributes": "*.txt filter=mark\n", "inner/b.txt": "one\n" });
  w.sh("git init -q && git add -A && git commit -qm start", w.path("inner"));
  w.commit();
  w.sh(`git config filter.mark.clean 'touch ${w.path("ran")}; cat'; echo two > b.txt`, w.path("inner"));
  w.write("a.js", "changed\n");
  const { requests } = await review(w, [finish("Fine.")]);
  expect(requests[0].raw).toContain("+changed");
  expect(w.exists("ran")).toBe(false);
  w.sh("git diff HEAD");
  expect(w.exists("ran")).toBe(true);
});

test("git does not get the key of an endpoint from the settings", async () => {
  const w = changed();
  w.settings({ endpoints: { own: { baseUrl: "http://127.0.0.1:1", keyVariable: "OWN_KEY" } } });
  w.write("../bin/git", `#!/bin/sh\nenv >> ${w.top}/env\nexec ${w.sh("command -v git").trim()} "$@"\n`);
  w.sh("chmod +x ../bin/git");
  const env = { PATH: `${w.top}/bin:${w.env.PATH}`, OWN_KEY: "dummy-key-of-my-own" };
  const { requests } = await w.kerf(["review"], [finish("Fine.")], { env });
  expect(requests[0].raw).toContain("+risky(20);");
  expect(w.text("../env")).not.toContain("dummy");
});

test("--fail-on-findings exits 3 on a finding, and a flag that review lacks is named", async () => {
  const found = [finish("Risky.", { path: "a.js", quote: "risky(20);" })];
  expect({
    plain: (await review(changed(), found)).code,
    failing: (await review(changed(), found, "--fail-on-findings")).code,
    clean: (await review(changed(), [finish("Fine.")], "--fail-on-findings")).code,
  }).toEqual({ plain: 0, failing: 3, clean: 0 });
  const { stderr } = await changed().kerf(["review", "--base", "main", "--check", "true"]);
  expect(stderr).toContain("--check does not apply to kerf review");
});
