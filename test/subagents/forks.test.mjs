// Coding subagents at once, each in its own fork.
import { once as nextEvent } from "node:events";
import fs from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { bash, call, edit, read, together, write } from "../support/server.mjs";
import { eventually, hasSandbox, workspace } from "../support/workspace.mjs";
import { coding, forksLeft, inBackground, LIST, meeting, once, resultsOf, team } from "./support.mjs";

const FULL = ["--permission-mode", "danger-full-access"];
const both = together(coding("JOB-A"), coding("JOB-B"));

function withoutSandbox(w) {
  fs.chmodSync(w.write("../bin/bwrap", "#!/bin/sh\nexit 1\n"), 0o755);
  return { env: { PATH: `${w.path("../bin")}:${w.env.PATH}` }, flags: FULL };
}

describe.each([
  ...(hasSandbox() ? [{ name: "in the sandbox", git: true }, { name: "with no git" }] : []),
  { name: "with no sandbox", git: true, optionsFor: withoutSandbox },
])("$name", ({ git, optionsFor }) => {
  test("after a kill, the next Kerf saves what was not merged, and says where", async () => {
    const w = workspace({ "a.txt": "a\n", "same.txt": "same\n", ".gitignore": "dist/\n" });
    if (git) w.commit();
    let kill;
    const work =
      "echo b > a.txt; touch same.txt; mkdir build dist node_modules; echo new | tee build/new dist/out node_modules/p";
    const script = team([coding("JOB-A")], { "JOB-A": [bash(work), () => new Promise(() => kill())] });
    const options = optionsFor?.(w);
    await w.run(script, { ...options, meanwhile: (child) => void (kill = () => child.kill("SIGKILL")) });
    const { stderr } = await w.run([], options);
    const [, folder] = /work was merged\. Its version of each file is in (.*)\.$/m.exec(stderr);
    expect({
      saved: w.sh(`cd '${folder}'; grep -r . * | sort`),
      project: w.text("a.txt"),
      forks: forksLeft(w),
    }).toEqual({
      saved: "a.txt:b\nbuild/new:new\n",
      project: "a\n",
      forks: [],
    });
  });

  test("none sees another's work, all is merged with the user's save, and one undo takes it back", async () => {
    const w = workspace({ "list.txt": LIST, ".gitignore": "local.cfg\nnode_modules\n", "old/a.txt": "a\n" });
    if (git) w.commit();
    w.write("local.cfg", "setting\n");
    w.write("node_modules/x/index.js", "package\n");
    const meet = meeting(2);
    const saveAndEnd = async () => {
      await meet()();
      w.write("list.txt", LIST.replace("4", "FOUR"));
      return "done";
    };
    const script = team([both], {
      "JOB-A": [read("list.txt"), edit("list.txt", "one", "ONE"), bash(`${git ? "git " : ""}mv old/ new`), saveAndEnd],
      "JOB-B": [
        bash("sed -i s/seven/SEVEN/ list.txt"),
        async () => {
          await meet()();
          // If the merge never comes, the parent's results say why.
          await eventually(() => w.exists("new/a.txt"), 60).catch(() => {});
          return bash("cat local.cfg node_modules/x/index.js list.txt; ls -d old new");
        },
      ],
    });
    const run = await w.run(script, optionsFor?.(w));
    expect(`${resultsOf(run.requests, "JOB-A").join()} ${run.results.join()}`).not.toMatch(/mv:|None of its change/);
    expect(resultsOf(run.requests, "JOB-B")[1]).toMatch(
      /^setting\npackage\none\n2\n3\n4\n5\n6\nSEVEN\n.*'new'.*\nold\n/,
    );
    expect(w.text("list.txt")).toBe("ONE\n2\n3\nFOUR\n5\n6\nSEVEN\n");
    expect({ old: w.exists("old"), forks: forksLeft(w) }).toEqual({ old: false, forks: [] });
    expect(run.results.join()).not.toContain(".git");
    expect((await w.kerf(["replay"])).stdout.match(/each as recorded/g)).toHaveLength(3);
    await w.kerf(["undo"]);
    expect({ old: w.text("old/a.txt"), moved: w.exists("new") }).toEqual({ old: "a\n", moved: false });
    expect(w.text("list.txt")).toBe(LIST.replace("4", "FOUR"));
  });
});

test("with no sandbox, what a script does to the project by its path is in the receipt and in undo", async () => {
  const w = workspace({ "a.txt": "mine\n" });
  w.write("go.sh", `echo theirs > ${w.path("a.txt")}\n`);
  const run = await w.run(team([inBackground("JOB-A")], { "JOB-A": [bash("sh go.sh")] }), withoutSandbox(w));
  expect(run.results[0]).not.toContain("Started subagent");
  expect(run.result.receipt.files_changed).toEqual(["a.txt"]);
  await w.kerf(["undo"]);
  expect(w.text("a.txt")).toBe("mine\n");
});

describe.runIf(hasSandbox())("in the sandbox", () => {
  test("a change that clashes is left out whole, shown to the parent, and saved", async () => {
    const w = workspace({ "name.txt": "old\n" });
    const meet = meeting(2);
    const script = team([both], {
      "JOB-A": [bash("echo left > name.txt"), meet("done")],
      "JOB-B": [
        bash("echo right > name.txt"),
        meet(write("b.txt", "b\n")),
        once(() => w.text("name.txt") === "left\n", "done"),
      ],
    });
    const { results, stderr } = await w.run(script);
    expect({ name: w.text("name.txt"), part: w.exists("b.txt") }).toEqual({ name: "left\n", part: false });
    expect(results[1]).toMatch(/None of its change was merged: it clashes .* name\.txt[^]*\+b\n[^]*-old\n\+right/);
    const [, folder] = /Its version of each file is in (\S+)\./.exec(stderr);
    expect(["name.txt", "b.txt"].map((name) => fs.readFileSync(`${folder}/${name}`, "utf8"))).toEqual([
      "right\n",
      "b\n",
    ]);
  });

  test("file tools, searches and absolute paths all lead into the fork, and rules hold there", async () => {
    const w = workspace({ "src/a.js": "let before;\n", "closed.txt": "HIDDEN\n" });
    let original;
    const steps = [
      read(w.path("src/a.js")),
      edit(w.path("src/a.js"), "before", "after"),
      together(
        call("grep", { pattern: "after", glob: "./src/*.js" }),
        call("glob", { pattern: "**/*.js" }),
        call("symbols", { name: "after" }),
      ),
      together(read("closed.txt"), bash(`cat ${w.path("src/a.js")} closed.txt; pwd`)),
      () => ((original = w.text("src/a.js")), "done"),
    ];
    const { requests } = await w.run(team([coding("JOB-A")], { "JOB-A": steps }), {
      flags: ["--deny", "Read(closed.txt)"],
    });
    const [, , found, listed, defined, refused] = resultsOf(requests, "JOB-A");
    expect({ original, found, listed, defined, refused }).toEqual({
      original: "let before;\n",
      found: expect.stringMatching(/src\/a\.js[^]*let after/),
      listed: expect.stringContaining("src/a.js"),
      defined: expect.stringContaining("src/a.js"),
      refused: expect.stringContaining("refused"),
    });
    expect(requests.map(({ raw }) => raw).join()).not.toMatch(/HIDDEN|\/proc\/\d/);
    expect(w.text("src/a.js")).toBe("let after;\n");
  });

  test("secrets stay unseen there, and the user's hooks and nested instructions apply", async () => {
    const env = "API_TOKEN=" + "Zq8x".repeat(8) + "\n";
    const w = workspace({ ".env": env, "sub/.env": env.replaceAll("Z", "Y"), "sub/AGENTS.md": "NESTED-MARK\n" });
    const format = `f=$(node -p 'JSON.parse(fs.readFileSync(0)).tool_input.file_path'); echo formatted >> "$f"`;
    w.settings({ hooks: { PostToolUse: [{ matcher: "Write", hooks: [{ type: "command", command: format }] }] } });
    let wasInProject;
    const steps = [
      together(read("sub/.env"), bash("cat .env")),
      edit("sub/.env", "API_TOKEN", "OTHER_TOKEN"),
      write("sub/a.txt", "a\n"),
      () => ((wasInProject = w.exists("sub/a.txt")), "done"),
    ];
    const { requests } = await w.run(team([coding("JOB-A")], { "JOB-A": steps }));
    const sent = requests.map(({ raw }) => raw).join();
    expect(sent).not.toMatch(/[YZ]q8x|\/proc\/\d/);
    expect(sent).toContain("NESTED-MARK");
    expect({ wasInProject, made: w.text("sub/a.txt"), env: w.text("sub/.env") }).toEqual({
      wasInProject: false,
      made: "a\nformatted\n",
      env: env.replaceAll("Z", "Y").replace("API", "OTHER"),
    });
  });

  test("each serves on the same port, and reaches its own server", async () => {
    const server = 'require("http").createServer((_, out) => out.end(process.argv[2])).listen(4173, "127.0.0.1");\n';
    const w = workspace({ "serve.js": server });
    const meet = meeting(2);
    const job = (name) => [
      bash(`node serve.js ${name}`, { run_in_background: true }),
      meet(bash("curl -s --retry 9 --retry-connrefused --retry-delay 1 127.0.0.1:4173")),
    ];
    const { requests } = await w.run(team([both], { "JOB-A": job("left"), "JOB-B": job("right") }));
    expect(["JOB-A", "JOB-B"].map((name) => resultsOf(requests, name)[1].split("\n")[0])).toEqual(["left", "right"]);
  });

  test("a port that the user has opened is reached from a fork, and an added folder is forked too", async () => {
    const w = workspace({ "../api/a.txt": "a\n" });
    const service = await w.serve([], { routes: { "/": { mark: "DATABASE-MARK" } } });
    let original;
    const steps = [
      bash(`curl -s ${service.url}/ >> ../api/a.txt`),
      () => ((original = w.text("../api/a.txt")), "done"),
    ];
    const flags = ["--add-dir", "../api", "--allow", `Connect(localhost:${new URL(service.url).port})`];
    await w.run(team([coding("JOB-A")], { "JOB-A": steps }), { flags });
    expect({ original, merged: w.text("../api/a.txt") }).toEqual({
      original: "a\n",
      merged: 'a\n{"mark":"DATABASE-MARK"}',
    });
  });

  test("undo takes back two merges into one file, and keeps what the user saved between them", async () => {
    const w = workspace({ "list.txt": LIST });
    const meet = meeting(2);
    const saveAndEnd = async () => {
      await meet()();
      await eventually(() => w.text("list.txt").startsWith("ONE"), 25);
      w.write("list.txt", w.text("list.txt").replace("4", "FOUR"));
      return "done";
    };
    const { result } = await w.run(
      team([both], {
        "JOB-A": [bash("sed -i s/one/ONE/ list.txt"), meet("done")],
        "JOB-B": [bash("sed -i s/seven/SEVEN/ list.txt"), saveAndEnd],
      }),
    );
    expect(result.receipt.changes).toMatchObject([{ path: "list.txt", added: 2, removed: 2 }]);
    await w.kerf(["undo"]);
    expect(w.text("list.txt")).toBe(LIST.replace("4", "FOUR"));
    await w.kerf(["redo"]);
    expect(w.text("list.txt")).toBe("ONE\n2\n3\nFOUR\n5\n6\nSEVEN\n");
  });

  test("git may discard a subagent's own change with no question, but not the user's", async () => {
    const w = workspace({ "own.txt": "old\n", "users.txt": "old\n" });
    w.commit();
    w.write("users.txt", "uncommitted\n");
    const steps = ["echo new > own.txt", "git checkout own.txt", "git checkout users.txt"].map((step) => bash(step));
    const { requests } = await w.run(team([coding("JOB-A")], { "JOB-A": steps }));
    const [, ofOwn, ofUsers] = resultsOf(requests, "JOB-A");
    expect(ofOwn).toContain("Updated 1 path");
    expect(ofUsers).toMatch(/refused[^]*users\.txt/);
    expect({ own: w.text("own.txt"), users: w.text("users.txt") }).toEqual({ own: "old\n", users: "uncommitted\n" });
  });

  test("the check judges the merged result, which fails where each part alone would pass", async () => {
    const w = workspace({ "check.sh": "! test -e a.js -a -e b.js\n" });
    const meet = meeting(2);
    const job = (name) => [write(name, "1;\n"), meet(bash("sh check.sh"))];
    const { result, requests } = await w.run(team([both], { "JOB-A": job("a.js"), "JOB-B": job("b.js") }), {
      flags: ["--check", "sh check.sh"],
    });
    for (const name of ["JOB-A", "JOB-B"]) expect(resultsOf(requests, name)[1]).toContain("Exit code 0");
    expect(result).toMatchObject({ reason: "check_failed", receipt: { verdict: "failed" } });
  });

  test("a test that a subagent weakens is flagged", async () => {
    const tests = 'require("assert").equal(require("./sum.js")(1, 2), 3);\n';
    const w = workspace({ "sum.js": "module.exports = (a, b) => a - b;\n", "sum.test.js": tests });
    const script = team([coding("JOB-A")], { "JOB-A": [bash("sed -i 's/, 3/, -1/' sum.test.js")] });
    const { result } = await w.run(script, { flags: ["--check", "node sum.test.js"] });
    expect(result.receipt.verdict).toBe("tests_changed");
  });

  test("no more work at once than the setting allows, and a later one starts from what is merged", async () => {
    const w = workspace();
    w.settings({ parallelSubagents: 1 });
    const { requests } = await w.run(
      team([both], { "JOB-A": [write("a.txt", "first\n")], "JOB-B": [bash("cat a.txt")] }),
    );
    expect(requests.map(({ agent }) => agent)).toEqual(["parent", "JOB-A", "JOB-A", "JOB-B", "JOB-B", "parent"]);
    expect(resultsOf(requests, "JOB-B")[0]).toContain("first");
  });

  test.each([
    { flags: ["--max-turns", "9"], holds: ({ num_turns }) => num_turns <= 9 },
    { flags: ["--max-budget-usd", "0.15"], holds: ({ total_cost_usd }) => total_cost_usd <= 0.15 },
  ])("$flags holds across those in the foreground and the background", async ({ flags, holds }) => {
    let made = 0;
    const endless = Array.from({ length: 99 }, () => () => ({ ...write(`${++made}.txt`, "x\n"), outputTokens: 400 }));
    const all = together(coding("JOB-A"), coding("JOB-B"), inBackground("JOB-C"));
    const { result, requests } = await workspace().run(
      team([all], { "JOB-A": endless, "JOB-B": endless, "JOB-C": endless }),
      { flags },
    );
    expect(result).toSatisfy(holds);
    expect(result.num_turns).toBe(requests.length);
    expect(requests.at(-1).agent).toBe("parent");
  });

  test("with -p the turn waits for one in the background, reads its report, and is then checked", async () => {
    const w = workspace();
    let hasAnswered = false;
    const script = team([inBackground("JOB-A"), () => ((hasAnswered = true), "Started."), "All done."], {
      "JOB-A": [once(() => hasAnswered, write("a.txt", "a\n")), "REPORT-MARK"],
    });
    const { result, requests } = await w.run(script, { flags: ["--check", "test -e a.txt"] });
    expect(requests.at(-1).raw).toContain("REPORT-MARK");
    expect(result).toMatchObject({
      result: "All done.",
      receipt: { files_changed: ["a.txt"], check: { passed: true } },
    });
    expect((await w.kerf(["replay"])).code).toBe(0);
    expect((await w.kerf(["trace"])).stdout).toContain("A subagent that ran in the background");
  });

  // KERF_KILLS=100 makes it a long run.
  const numRuns = Number(process.env.KERF_KILLS ?? 3);
  test(
    "a kill at any moment loses nothing, and the next start leaves no fork",
    { timeout: numRuns * 30_000 },
    async () => {
      const names = ["JOB-A", "JOB-B", "JOB-C", "JOB-D"];
      const folderOf = (name) => name.at(-1);
      const moments = fc.record({ request: fc.integer({ min: 1, max: 20 }), ms: fc.integer({ min: 0, max: 200 }) });
      for (const moment of fc.sample(fc.noBias(moments), { seed: 27, numRuns })) {
        const w = workspace({ "list.txt": LIST, ".gitignore": "local.cfg\n" });
        for (const name of names) for (let at = 0; at < 20; at++) w.write(`${folderOf(name)}/${at}.txt`, `${at}\n`);
        w.commit();
        w.write("local.cfg", "setting\n");
        w.write("A/0.txt", "uncommitted\n");
        const temp = w.path("../tmp");
        fs.mkdirSync(temp);
        const tree = () => w.sh("find . -path ./.git -prune -o -printf '%p %y %m\\n' -type f -exec md5sum {} + | sort");
        const before = tree();
        const job = (name) => [
          bash(
            `sed -i s/$/x/ ${folderOf(name)}/*; rm ${folderOf(name)}/1.txt; ln -s 2.txt ${folderOf(name)}/link; echo more >> local.cfg`,
          ),
          write(`${folderOf(name)}/new/file.txt`, "new\n"),
        ];
        const script = team(
          [together(...names.map((name) => coding(name))), () => new Promise(() => {})],
          Object.fromEntries(names.map((name) => [name, job(name)])),
        );
        const env = { TMPDIR: temp };
        await w.run(script, {
          env,
          async meanwhile(child, { requests }) {
            // There are 13 requests before the parent's second. A later moment stands for the middle of a merge.
            if (moment.request <= 13)
              await eventually(() => requests.length >= moment.request, 25).then(() => sleep(moment.ms));
            else {
              const watcher = fs.watch(w.path(folderOf(names[moment.request % names.length])));
              await nextEvent(watcher, "change").then(() => sleep(moment.ms / 10));
              watcher.close();
            }
            child.kill("SIGKILL");
          },
        });
        await w.run([], { env });
        const forks = [...forksLeft(w), ...fs.readdirSync(temp).filter((name) => name.startsWith("kerf-fork"))];
        await w.kerf(["undo"]);
        expect({ moment, forks, tree: tree() }).toEqual({ moment, forks: [], tree: before });
      }
    },
  );
});
