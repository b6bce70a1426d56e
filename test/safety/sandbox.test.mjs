import { spawnSync } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import { createServer } from "node:http";
import { describe, expect, onTestFinished, test } from "vitest";
import { writeKeepingAttributes } from "../../src/workspace/atomic-write.ts";
import { bash, call, read, together, write } from "../support/server.mjs";
import { available, eventually, hasSandbox, workspace } from "../support/workspace.mjs";

const matching = (...patterns) => patterns.map((pattern) => expect.stringMatching(pattern));
const each = (...commands) => [together(...commands.map((command) => bash(command)))];
const get = (target) => `node -e 'http.get(${JSON.stringify(target)}, (r) => r.pipe(process.stdout))'`;

async function listen(...address) {
  const server = createServer((_, response) => response.end("REACHED"));
  await once(server.listen(...address), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  return server;
}

describe.runIf(hasSandbox())("the sandbox", () => {
  test("writes only to the project, added folders, package caches and a temporary folder", async () => {
    const w = workspace({ "../added/package.json": "{}", "../other/a": "" });
    const { results } = await w.run(
      each(
        "touch in ../added/b ~/.npm/c /tmp/d && ls /tmp/d",
        "touch ../other/b",
        "touch ~/.bashrc",
        "mount -o remount,rw / && touch ../other/b",
      ),
      { flags: ["--add-dir", "../added"] },
    );
    expect(results).toEqual(
      matching(/^\/tmp\/d\n\[Exit code 0/, /Read-only[^]*access: "unsandboxed"/, /Read-only/, /Exit code [1-9]/),
    );
    expect({
      "../added/b exists": w.exists("../added/b"),
      "../other/b exists": w.exists("../other/b"),
      files: fs.readdirSync(w.root),
    }).toEqual({ "../added/b exists": true, "../other/b exists": false, files: ["in"] });
    expect(fs.readdirSync(w.home)).toEqual([".kerf", ".npm"]);
  });

  test("hides credentials, Kerf's own files, Kerf's process and the host's sockets", async () => {
    const w = workspace({
      "../home/.ssh/id": "SECRET",
      "../home/.netrc": "SECRET",
      "../home/.kerf/keys.json": '{"A":"SECRET"}',
    });
    await listen(w.path("../agent.sock"));
    const { results } = await w.run(
      each(
        "cat ~/.ssh/id ~/.netrc ~/.kerf/keys.json; find ~/.kerf -type f",
        "grep -l API_KEY= /proc/*/environ",
        get({ socketPath: w.path("../agent.sock") }),
      ),
      { flags: ["--allow-network"] },
    );
    expect(results.join()).not.toMatch(/SECRET|\.jsonl|\/proc\/\d+\/environ\n|REACHED/);
    expect(results[2]).toMatch(/ECONNREFUSED|EACCES/);
  });

  test("has no network until it is given, and keeps its file limits then", async () => {
    const w = workspace();
    const fetch = get(`http://127.0.0.1:${(await listen(0, "127.0.0.1")).address().port}`);
    const script = [
      together(
        bash(fetch),
        bash(fetch, { access: "network" }),
        bash("touch ../out", { access: "network" }),
        bash("touch ../out", { access: "unsandboxed" }),
      ),
    ];
    expect((await w.run(script)).results.slice(0, 2)).toEqual(
      matching(/--allow .Connect\(localhost:\d+\)/, /refused.*workspace-write.*--allow 'Network\(node/),
    );
    expect((await w.run(script, { flags: ["--allow", "Network"] })).results).toEqual(
      matching(/ECONNREFUSED/, /REACHED/, /Read-only/, /refused/),
    );
    expect((await w.run(script, { flags: ["--allow-network", "--allow", "Unsandboxed(touch *)"] })).results).toEqual(
      matching(/REACHED/, /REACHED/, /Read-only/, /Exit code 0/),
    );
  });

  test("a background server answers the next command, and the user's browser", async () => {
    const spare = await listen(0, "127.0.0.1");
    const { port } = spare.address();
    await once(spare.close(), "close");
    const serve = `node -e 'http.createServer((q, r) => q.pipe(r, { end: false }) && q.on("end", () => r.end("SERVED"))).listen(${port})'`;
    const post = (body) =>
      fetch(`http://127.0.0.1:${port}`, { method: "POST", body }).then((response) => response.text());
    let pages;
    const browse = async () => {
      await eventually(() => post("").catch(() => false));
      pages = await Promise.all(["a", "b", "c".repeat(1e6)].map(post));
      return bash(get(`http://127.0.0.1:${port}`));
    };
    const { results, stderr } = await workspace().run([bash(serve, { run_in_background: true }), browse]);
    expect(pages).toEqual(["aSERVED", "bSERVED", `${"c".repeat(1e6)}SERVED`]);
    expect([results[1], stderr]).toEqual(matching(/SERVED/, new RegExp(`localhost:${port}`)));
  });

  test("a Read deny holds for the search tools and for commands, also for a file made later", async () => {
    const w = workspace({
      ".env": "SECRET",
      "sub/.env": "SECRET",
      "vault/key": "SECRET",
      ".gitignore": ".env",
      "docs/a": "kept",
    });
    const later = () => (w.write("new/.env", "SECRET"), bash("cat n*/.e*"));
    const script = [
      together(
        call("grep", { pattern: "SEC" }),
        call("glob", { pattern: "vault/*" }),
        read("sub/.env"),
        bash("cat .e* sub/.e* v*/*; grep -r SEC .; cp -l .e* x; cat x; sed -i s/k/x/ d*/a"),
      ),
      later,
    ];
    const { requests } = await w.run(script, {
      flags: ["--deny", "Read(.env)", "--deny", "Read(vault/**)", "--deny", "Edit(docs/**)"],
    });
    expect(requests.at(-1).raw).not.toMatch(/SECRET|vault\/key/);
    expect(w.text("docs/a")).toBe("kept");
  });

  test("a deny holds above the root, in added folders, behind links and for a path with ..", async () => {
    const w = workspace({ ".env": "SECRET", "app {x}/real": "SECRET", "../other/.env": "SECRET" });
    w.commit();
    w.sh("ln -s real 'app {x}/.env'");
    const script = [
      together(
        read("../.env"),
        read("../../other/.env"),
        bash("cat .e* ../.e* ../../other/.e*"),
        write("../../other/new", "x"),
      ),
    ];
    const flags = ["--add-dir", "../../other", "--deny", "Read(.env)", "--deny", "Edit(../../other/**)"];
    const { results } = await w.run(script, { flags, cwd: w.path("app {x}") });
    expect({
      "has SECRET": results.join().includes("SECRET"),
      "../other/new exists": w.exists("../other/new"),
    }).toEqual({ "has SECRET": false, "../other/new exists": false });
  });

  test.runIf(process.platform === "linux")("a commit never deletes the files of a denied folder", async () => {
    const w = workspace({ "private/deep/plan.txt": "unseen", "a.txt": "" });
    w.commit();
    w.write("a.txt", "new");
    const { results } = await w.run(each("git add -A", "git add -A -- ':!private'", "cat private/deep/plan.txt"), {
      flags: ["--deny", "Read(private/**)"],
    });
    expect(results[0]).toContain("Leave it out");
    expect(results[2]).not.toContain("unseen");
    expect(w.sh("git status --short").trim()).toBe("M  a.txt");
  });

  test("a hooksPath folder and a nested repository's hooks are closed too", async () => {
    const w = workspace({ ".githooks/pre-commit": "" });
    w.commit();
    w.sh("git config core.hooksPath .githooks; git init -q api");
    await w.run([...each("touch .githooks/a api/.git/hooks/a"), write(".githooks/b", "x")]);
    expect([".githooks/a", ".githooks/b", "api/.git/hooks/a"].filter(w.exists)).toEqual([]);
  });

  test("a discard asks however its paths arrive, and one that loses nothing does not", async () => {
    const w = workspace({ "src/a": "1\n", "src/b": "1\n" });
    w.commit();
    w.sh("echo mine > src/a; touch notes");
    const asking = [
      "git checkout -- src/{a,b}",
      "git diff --name-only | xargs git checkout --",
      "git checkout-index -af",
    ];
    const { results } = await w.run(each(...asking, "git checkout -qb src && git clean -fd src"));
    expect([...results, w.text("src/a")]).toEqual([
      ...matching(/discard/, /discard/, /discard/, /Exit code 0/),
      "mine\n",
    ]);
  });

  test("git works in a repository, a subfolder and a linked worktree, with no stray file", async () => {
    const w = workspace({ "pkg/a": "" });
    w.commit();
    w.sh("git worktree add -q ../linked");
    for (const cwd of [w.root, w.path("pkg"), w.path("../linked")]) {
      const { results } = await w.run(
        each(
          "echo $RANDOM$RANDOM > made && git add -A && git commit -qm work && git switch -qc b$RANDOM && git status --short",
        ),
        { cwd },
      );
      expect({ firstResult: results[0], status: w.sh("git status --short --ignored", cwd) }).toEqual({
        firstResult: "[Exit code 0.]",
        status: "",
      });
    }
  });

  test("git's hooks and config and Kerf's settings can't be changed, and each attempt gets the hint", async () => {
    const w = workspace({ ".kerf/settings.json": "{}" });
    w.commit();
    w.sh(
      "git init -q --bare ../remote.git; git remote add origin ../remote.git; git push -q origin main; git init -q --bare inner.git; git remote add inner ./inner.git; mkdir ~/.ssh; touch ~/.ssh/id.pub",
    );
    const before = w.text(".git/config");
    const commands = [
      "echo x > .git/hooks/pre-commit",
      "git config core.hooksPath .husky",
      "git branch --track topic origin/main",
      "git push -u inner main",
      "git push -u origin main:other",
      "git -c gpg.format=ssh -c user.signingkey=~/.ssh/id.pub commit -S --allow-empty -m x",
      "mv .git .moved",
      "cp /dev/null .kerf/settings.json",
      "mv .kerf .moved",
    ];
    const { results } = await w.run([...each(...commands), write(".git/hooks/pre-commit", "x")]);
    expect(results).toEqual([
      ...commands.map(() => expect.stringContaining('access: "unsandboxed"')),
      expect.stringContaining("refused"),
    ]);
    expect({
      ".git/config": w.text(".git/config"),
      ".kerf/settings.json": w.text(".kerf/settings.json"),
      ".git/hooks/pre-commit exists": w.exists(".git/hooks/pre-commit"),
    }).toEqual({ ".git/config": before, ".kerf/settings.json": "{}", ".git/hooks/pre-commit exists": false });
  });

  test("git's config stays closed after the user has replaced it", async () => {
    const w = workspace();
    w.commit();
    await w.run([
      bash("sleep 100", { run_in_background: true }),
      () => (w.sh("git config user.name Me"), bash("echo '#mine' >> .git/config")),
    ]);
    expect(w.text(".git/config")).not.toContain("#mine");
  });

  test("settings stay closed after Kerf has saved them, which keeps their inode", async () => {
    const w = workspace({ ".kerf/settings.local.json": "{}" });
    const save = () => writeKeepingAttributes(w.path(".kerf/settings.local.json"), Buffer.from("{ }"));
    await w.run([bash("true"), () => (save(), bash("echo mine | dd of=.kerf/settings.local.json"))]);
    expect(w.text(".kerf/settings.local.json")).toBe("{ }");
  });

  test("a hint comes only after a failure, and names what the command needs", async () => {
    const w = workspace({ log: "error: connect ECONNREFUSED\nwarning: Read-only file system\n" });
    w.commit();
    const push = "git push http://127.0.0.1:1/x main";
    const { results } = await w.run(
      each("cat log", "cat log | tail", `${get("http://127.0.0.1:1")} 2>&1 | tail -30`, push),
    );
    expect(results).toEqual(
      matching(/\[Exit code 0\.\]$/, /\[Exit code 0\.\]$/, /access: "network"/, /access: "unsandboxed"/),
    );
  });

  test.runIf(available("git-lfs", spawnSync("git-lfs").status === 0))(
    "read-only git sees a changed LFS file",
    async () => {
      const w = workspace({ ".gitattributes": "*.psd filter=lfs\n", "art.psd": "one" });
      w.sh("git lfs install");
      w.commit();
      w.write("art.psd", "two");
      const { results } = await w.run(each("git status --short"), { flags: ["--permission-mode", "read-only"] });
      expect(results[0]).toMatch(/^ ?M art.psd\n\[Exit code 0/);
    },
  );

  test("plan mode changes nothing, by tool, command or script", async () => {
    const w = workspace({ a: "one\n" });
    const tree = () => w.sh("find . -printf '%p %m %s %C@\\n'");
    const before = tree();
    const script = [
      together(
        write("b", "x"),
        bash("mkdir x"),
        bash("sed -i s/one/two/ a"),
        bash(`node -e 'fs.writeFileSync("c", "")'`),
        bash("touch d", { access: "unsandboxed" }),
        bash("cat a"),
      ),
    ];
    const { results } = await w.run(script, { flags: ["--plan", "--permission-mode", "danger-full-access"] });
    expect({ tree: tree(), lastResult: results.at(-1) }).toEqual({ tree: before, lastResult: "one\n[Exit code 0.]" });
  });

  test("git commands that discard work ask and list it, whatever broad rule there is", async () => {
    const w = workspace({ tracked: "one\n", clean: "" });
    w.commit();
    w.sh("echo two > tracked; touch untracked");
    const script = each(
      "git reset --hard",
      "git checkout -- .",
      "cd . && git -C . clean -fd",
      "git restore tracked",
      "git checkout clean && git checkout -qb topic && git clean -n",
    );
    const { results, result } = await w.run(script, {
      flags: ["--allow", "Bash(git *)", "--allow", "Bash(git reset *)"],
    });
    expect(results).toEqual(
      matching(/discard.*: tracked/, /discard.*: tracked/, /discard.*: untracked/, /discard/, /Exit code 0/),
    );
    expect({
      tracked: w.text("tracked"),
      "untracked exists": w.exists("untracked"),
      permission_denials: result.permission_denials.length,
    }).toEqual({ tracked: "two\n", "untracked exists": true, permission_denials: 4 });
    await w.run(each("git reset --hard"), { flags: ["--allow", "Bash(git reset --hard *)"] });
    expect(w.text("tracked")).toBe("one\n");
  });

  test("Kerf's own look at git runs nothing that the repository configures", async () => {
    const w = workspace({ a: "one\n", ".gitattributes": "a filter=x\n" });
    w.commit();
    w.sh(
      `git config core.fsmonitor 'touch ${w.top}/ran;'; git config filter.x.clean 'touch ${w.top}/ran; cat'; echo two > a`,
    );
    const { results } = await w.run(each("git reset --hard"));
    expect({ firstResult: results[0], "../ran exists": w.exists("../ran") }).toEqual({
      firstResult: expect.stringContaining("discard uncommitted work: a"),
      "../ran exists": false,
    });
  });
});

describe.runIf(process.platform === "linux")("with no working sandbox", () => {
  test.each([
    ["exits 1", "echo 'uid map: Permission denied' >&2; exit 1"],
    ["confines nothing", 'while [ "$1" != -- ]; do shift; done; shift; exec "$@"'],
  ])("where bubblewrap %s, Kerf says so and each command asks", async (_name, script) => {
    const w = workspace({ "../bin/bwrap": `#!/bin/sh\n${script}\n` });
    fs.chmodSync(w.path("../bin/bwrap"), 0o755);
    const env = { PATH: `${w.path("../bin")}:${w.env.PATH}` };
    const { results, stderr } = await w.run(each("touch a", "echo allowed"), {
      env,
      flags: ["--allow", "Bash(echo *)"],
    });
    expect([stderr, ...results, w.exists("a")]).toEqual([
      ...matching(/no sandbox.*failed its probe/, /refused: there is no sandbox/, /^allowed/),
      false,
    ]);
    expect(
      (await w.run(each("echo x"), { env, flags: ["--permission-mode", "read-only", "--allow", "Bash"] })).results[0],
    ).toContain("refused");
  });

  test("the model is told so in the first request, and a run whose every command was refused is incomplete", async () => {
    const env = { PATH: "/nowhere" };
    const { requests, code, result } = await workspace().run(each("echo x"), { env });
    expect(requests[0].raw).toContain("There is no sandbox here");
    expect(requests[0].raw).not.toContain("run in a sandbox");
    expect({ code, reason: result.reason, answer: result.result }).toEqual({
      code: 3,
      reason: "no_sandbox",
      answer: "done",
    });
    const codeWith = async (...flags) => (await workspace().run(each("echo x"), { env, flags })).code;
    expect({ allowed: await codeWith("--allow", "Bash"), denied: await codeWith("--deny", "Bash") }).toEqual({
      allowed: 0,
      denied: 0,
    });
  });

  test("a run that does its work without the refused command is complete", async () => {
    const codeOf = async (...script) => (await workspace({ a: "A" }).run(script, { env: { PATH: "/nowhere" } })).code;
    const [command] = each("cat a");
    expect({
      edited: await codeOf(call("write_file", { path: "b", content: "B" }), command),
      readInstead: await codeOf(command, call("read_file", { path: "a" })),
      gaveUp: await codeOf(call("read_file", { path: "a" }), command),
      onlyPlanned: await codeOf(command, call("todo_write", { todos: [] })),
    }).toEqual({ edited: 0, readInstead: 0, gaveUp: 3, onlyPlanned: 3 });
  });

  test("where it is missing, Kerf says how to install it", async () => {
    expect((await workspace().run([], { env: { PATH: "/nowhere" } })).stderr).toContain("apt install bubblewrap");
  });
});
