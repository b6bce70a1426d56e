// What spares the model a call when it works with commands.
import fs from "node:fs";
import { basename } from "node:path";
import { describe, expect, test } from "vitest";
import { parseLine } from "../../src/shell/parse.ts";
import { bash, call, edit, read, together, write } from "../support/server.mjs";
import { hasSandbox, workspace } from "../support/workspace.mjs";

const FULL = ["--permission-mode", "danger-full-access"];
const background = (command) => bash(command, { run_in_background: true });
const wait = (more) => call("job", { id: "1", action: "wait", ...more });
const told = (request) => JSON.stringify(request.body.messages);

test.each([
  [
    true,
    ["tail -5", "head -n 20", "grep -iv 'a*'", "grep -A 3 x 2>&1", "sort -rn -k2", "wc -l", "sed -n '1,9p'", "tr -d x"],
  ],
  [
    false,
    ["tail .env", "tail -n 1 .env", "grep -f .env", "grep -r x", "grep x .env", "grep *", "grep x -i", "sort -o f"],
  ],
  [
    false,
    ["sort --compress-program=sh", "uniq - out", "sed 's/a/b/e'", "./tail", "A=1 tail", "tail $F", "tail < .env", "sh"],
  ],
])("whether a stage only filters is %s for %j", (expected, stages) => {
  for (const stage of stages)
    expect({ stage, onlyFilters: parseLine(`x | ${stage}`, "/r", "/h").commands[1].onlyFilters }).toEqual({
      stage,
      onlyFilters: expected,
    });
});

test("a job is waited for until its output matches, the time is over, or it ends", async () => {
  const job = background("sleep 0.3; echo ready; until [ -e go ]; do sleep 0.05; done; echo over; exit 4");
  const script = [
    job,
    wait({ pattern: "^rea+dy$" }),
    wait({ timeout: 0.2 }),
    wait({ pattern: "(" }),
    together(write("go", ""), wait()),
  ];
  const run = await workspace().run(script, { flags: FULL });
  expect(run.results.slice(1).filter((text) => !text.startsWith("Created"))).toEqual([
    expect.stringMatching(/^ready\n\[The output matches.*still running/),
    expect.stringMatching(/^\(no new output\)\n.*still running/),
    expect.stringMatching(/must be a regular expression/),
    "over\n[Job 1 has ended. Exit code 4.]",
  ]);
  expect(told(run.requests.at(-1)).match(/has ended/g)).toHaveLength(1);
});

test("a job's end is announced once, at the next step", async () => {
  const script = [background("until [ -e go ]; do sleep 0.05; done; exit 4"), bash("touch go; sleep 2"), bash("true")];
  const { requests } = await workspace().run(script, { flags: FULL });
  expect(requests.map((request) => told(request).match(/has ended. Exit code 4/g)?.length)).toEqual([
    undefined,
    undefined,
    1,
    1,
  ]);
});

test("one long line of output is cut, and is whole in a file", async () => {
  const { results } = await workspace().run([bash("printf 'a%09000db\\nend\\n' 0")], { flags: FULL });
  expect(results[0]).toMatch(/^a0{900,1000}\[… \d+ characters cut …\]0+b\nend\n/);
  expect(fs.readFileSync(/is in (\S+):/.exec(results[0])[1], "utf8")).toHaveLength(9007);
});

test("the model is told what nobody can approve, and from the second request what is uncommitted", async () => {
  const here = workspace({ "draft.txt": "1", "hidden.txt": "1" });
  here.commit();
  here.sh("echo 2 | tee draft.txt hidden.txt");
  const flags = [...FULL, "--allow", "Network(npm *)", "--deny", "Read(hidden.txt)"];
  const { requests } = await here.run([write("own.txt", ""), bash("sleep 1")], { flags });
  expect(told(requests[0])).toContain(
    "Nobody can be asked, so what needs approval is refused, except: Network(npm *).",
  );
  expect(told(requests[0])).not.toContain("uncommitted changes");
  expect(told(requests[2])).toContain("uncommitted changes before this prompt: draft.txt.");
});

describe.runIf(hasSandbox())("in the sandbox", () => {
  test("the file tools have the same /tmp as commands, and it is no part of the receipt", async () => {
    const here = workspace({ "../outside.txt": "secret" });
    const folder = `/tmp/${basename(here.top)}`;
    const run = await here.run([
      write(`${folder}/a.txt`, "one\n"),
      bash(`cd ${folder}; cp a.txt b.txt; ln -s ${here.top}/outside.txt link`),
      together(call("grep", { pattern: "one", path: folder }), call("glob", { pattern: `${folder}/b*` })),
      together(edit(`${folder}/b.txt`, "one", "two"), bash(`cat ${folder}/b.txt; rm ${folder}/?.txt`)),
      together(read(`${folder}/link`), write(`${folder}/link`, "x")),
    ]);
    expect(run.results.slice(2)).toEqual([
      `${folder}/a.txt:1: one\n${folder}/b.txt:1: one`,
      `${folder}/b.txt`,
      expect.stringMatching(/^Edited/),
      expect.stringMatching(/^two/),
      expect.stringMatching(/refused.*outside the root/),
      expect.stringContaining("you have not read it"),
    ]);
    expect(here.text("../outside.txt")).toBe("secret");
    expect(run.result.receipt.files_changed).toEqual([]);
  });

  test("git may discard the model's own change, but not one that is partly the user's", async () => {
    const here = workspace({ own: "one\n", shared: "one\n" });
    here.commit();
    here.write("shared", "one\nmine\n");
    const edits = ["own", "shared"].flatMap((name) => [read(name), edit(name, "one", "two")]);
    await here.run([together(...edits, bash("git checkout -- own"), bash("git checkout -- shared"))]);
    expect({ own: here.text("own"), shared: here.text("shared") }).toEqual({ own: "one\n", shared: "two\nmine\n" });
  });

  test("rg is on the path, and Python's own parser checks an edit's indentation", async () => {
    const here = workspace({ "a.py": "if x:\n    a = 1\n    b = 2\n" });
    const { results } = await here.run([
      together(bash("rg -c = a.py; command -v python3"), read("a.py"), edit("a.py", "    b", "   b")),
    ]);
    expect(results[0]).toMatch(/^2\n/);
    expect(/a.py:3: unindent/.test(results[2])).toBe(results[0].includes("/python3"));
  });
});
