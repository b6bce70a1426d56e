import fs from "node:fs";
import { syncBuiltinESMExports } from "node:module";
import { expect, test } from "vitest";
import { LogFile } from "../../src/store/log-file.ts";
import { Capture } from "../../src/shell/capture.ts";
import { read } from "../support/server.mjs";
import { eventually, expectEachExtendsTheLast, MODELS, readLog, workspace } from "../support/workspace.mjs";

const thoughtful = (path) => ({ thinking: `About ${path}.`, ...read(path) });

test("a resume appends what changed, and rewrites nothing", async () => {
  const w = workspace({ a: "A", "AGENTS.md": "Old rule." });
  const first = await w.run([thoughtful("a")], { env: { TZ: "Etc/GMT+12" } });
  w.write("new.py", "");
  w.write("AGENTS.md", "New rule.");
  const second = await w.run([thoughtful("a")], {
    flags: ["-c", "--permission-mode", "read-only"],
    env: { TZ: "Etc/GMT-14" },
  });
  expectEachExtendsTheLast([...first.requests, ...second.requests]);
  expect(second.requests[0].raw).toMatch(/Date: .*Old rule.*Date: .*New rule.*read-only/);
  expect(fs.statSync(second.result.log_path).mode & 0o777).toBe(0o600);
});

test("a session moves between all three wires, leaving its thinking behind, and remembers its model", async () => {
  const w = workspace({ a: "A" });
  await w.run([thoughtful("a")]);
  for (const wire of ["responses", "chat", "messages", "chat"]) {
    const { requests, code } = await w.run([thoughtful("a")], { wire, flags: ["-c"] });
    expect({
      code,
      inFirstRequest: requests[0].raw.includes("About a."),
      inSecondRequest: requests[1].raw.includes("About a."),
    }).toEqual({ code: 0, inFirstRequest: false, inSecondRequest: true });
  }
  const { requests } = await w.run([], { flags: ["-c"], env: { KERF_MODEL: "" } });
  expect(`compat/${requests[0].body.model}`).toBe(MODELS.chat);
});

test.each(["prefix", "user", "request", "reply", "result", "session"])(
  "a damaged %s line is skipped with a warning, and later turns are sent",
  async (event) => {
    const w = workspace({ a: "A", b: "B" });
    const { result } = await w.run([thoughtful("a"), thoughtful("b"), "Last words."]);
    const lines = fs.readFileSync(result.log_path, "utf8").split("\n");
    fs.writeFileSync(
      result.log_path,
      lines
        .with(
          lines.findIndex((line) => line.startsWith(`{"event":"${event}"`)),
          "\0".repeat(300),
        )
        .join("\n"),
    );
    const { code, stderr, requests } = await w.run([], { flags: ["-c"] });
    expect({ code, stderr }).toEqual({ code: 0, stderr: expect.stringContaining("1 damaged line") });
    expect(requests[0].raw).toMatch(/1\|B.*Last words/);
  },
);

test("a session has one writer; a fork needs none, and a dead writer's lock clears itself", async () => {
  const w = workspace();
  const meanwhile = async (child, server) => {
    await eventually(() => server.requests.length > 0);
    const refused = await w.run([], { flags: ["-c"] });
    expect({ code: refused.code, requests: refused.requests, stderr: refused.stderr }).toEqual({
      code: 2,
      requests: [],
      stderr: expect.stringContaining("--fork"),
    });
    const forked = await w.run([], { flags: ["--resume", "mine", "--fork", "--name", "copy"] });
    expect(forked.requests[0].raw).toContain("Held.");
    expect(forked.log[0]).toMatchObject({ id: forked.result.session_id, name: "copy" });
    child.kill("SIGKILL");
  };
  await w.run([{ stall: 0 }], { prompt: "Held.", flags: ["--name", "mine"], meanwhile });
  expect((await w.run([], { flags: ["--resume", "mine"] })).code).toBe(0);
  expect((await w.kerf(["sessions"])).stdout).toMatch(/\[mine\] Held.\n.*\[copy\] Held.\n$/);
});

test("after a rename the session is offered, resolves by id, and tells the model of the new root", async () => {
  const w = workspace();
  const { result } = await w.run([], { prompt: "Before." });
  const cwd = `${w.root}-renamed`;
  fs.renameSync(w.root, cwd);
  const hint = `--resume ${result.session_id.slice(0, 8)} --fork`;
  expect((await w.run([], { cwd, flags: ["-c"] })).stderr).toContain(hint);
  expect((await w.kerf(["sessions"], [], { cwd })).stderr).toContain(hint);
  expect((await w.run([], { cwd, flags: hint.split(" ") })).requests[0].raw).toMatch(
    /Before.*The root is now \S+-renamed/,
  );
});

test("an old session is never deleted, and a newer format is refused untouched", async () => {
  const w = workspace();
  const path = (await w.run([])).result.log_path;
  fs.writeFileSync(path, fs.readFileSync(path, "utf8").replace('"version":1', '"version":99'));
  fs.utimesSync(path, 1e9, 1e9);
  await w.run([]);
  const { code, stderr } = await w.run([], { flags: ["--resume", path] });
  expect({ code, stderr, mtimeMs: fs.statSync(path).mtimeMs }).toEqual({
    code: 2,
    stderr: expect.stringContaining("Upgrade Kerf"),
    mtimeMs: 1e12,
  });
});

test("on a full disk the log says so, and catches up whole once there is room", () => {
  const path = workspace().path("log.jsonl");
  const troubles = [];
  const file = new LogFile(path, (message) => troubles.push(message));
  const real = fs.writeSync;
  let room = 20;
  fs.writeSync = (descriptor, bytes) => {
    if (room === 0) throw Object.assign(new Error("no space left"), { code: "ENOSPC" });
    const written = real(descriptor, bytes.subarray(0, room));
    room -= written;
    return written;
  };
  syncBuiltinESMExports();
  try {
    for (const seq of [0, 1, 2]) file.append({ event: "note", seq });
  } finally {
    fs.writeSync = real;
    syncBuiltinESMExports();
  }
  file.append({ event: "note", seq: 3 });
  file.close();
  expect(readLog(path).map(({ seq }) => seq)).toEqual([0, 1, 2, 3]);
  expect(troubles).toEqual([expect.stringContaining("not being saved"), expect.stringContaining("Nothing was lost")]);
});

test("with nowhere to save, a run still answers with its usage, and a command's output still comes back", async () => {
  const w = workspace({ "../blocked": "" });
  const { code, result, stderr } = await w.run([], { env: { KERF_HOME: w.path("../blocked/kerf") } });
  expect({ code, output_tokens: result.usage.output_tokens, stderr }).toEqual({
    code: 0,
    output_tokens: 10,
    stderr: expect.stringContaining("not being saved"),
  });
  const capture = new Capture(w.path("../blocked/output.txt"), 2);
  capture.add(Buffer.from("output"));
  expect({ head: String(capture.take().head), saved: capture.saved }).toEqual({ head: "output", saved: undefined });
});

test("a session whose later name was only half saved is listed and goes on", async () => {
  const w = workspace();
  const { result } = await w.run([], { flags: ["--name", "first"] });
  fs.writeFileSync(`${result.log_path}.name`, '{"version":1,"na');
  expect((await w.kerf(["sessions"])).stdout).toContain("first");
  expect((await w.run([], { flags: ["-c"] })).result.session_id).toBe(result.session_id);
});
