// A real disk that holds both the project and Kerf's home, and that a command fills.
import { spawnSync } from "node:child_process";
import fs from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { Undo } from "../../src/agent/undo.ts";
import { bash } from "../support/server.mjs";
import { readLog, workspace } from "../support/workspace.mjs";
import { kerfIn } from "./support.mjs";

test("undo restores the user's files, and leaves the one that filled the disk", async ({ skip }) => {
  const disk = workspace({}).root;
  if (spawnSync("mount", ["-t", "tmpfs", "-o", "size=8m", "tmpfs", disk]).status !== 0) skip();
  try {
    const [root, home] = [join(disk, "project"), join(disk, "home")];
    for (const folder of [root, home]) fs.mkdirSync(folder);
    fs.writeFileSync(join(root, ".env"), "mine\n");
    const { command, recorder, place } = kerfIn(root, home);
    await command(() => spawnSync("sh", ["-c", "rm .env; cat /dev/urandom > junk"], { cwd: root }));
    await recorder.endTurn();
    recorder.close();
    const undo = await Undo.ofTurn(place, { direction: "undo" });
    expect(await undo.run()).toEqual({ failed: false, text: expect.stringContaining("junk: the disk has no room") });
    expect(fs.readFileSync(join(root, ".env"), "utf8")).toBe("mine\n");
  } finally {
    spawnSync("umount", ["--lazy", disk]);
  }
});

test.for([
  { when: "by a command", before: "true", during: "cat /dev/urandom > ../disk/junk", isSpared: false },
  { when: "beforehand", before: "cat /dev/urandom > ../disk/junk", during: "true", isSpared: true },
])("a session loses no entry on a disk that was filled $when", async ({ before, during, isSpared }, { skip }) => {
  const w = workspace({ "../disk/made": "" });
  const disk = w.path("../disk");
  if (spawnSync("mount", ["-t", "tmpfs", "-o", "size=2m", "tmpfs", disk]).status !== 0) skip();
  try {
    const env = { KERF_HOME: join(disk, "kerf") };
    const flags = ["--permission-mode", "danger-full-access"];
    w.sh(`${before} 2>/dev/null || true`);
    const { stderr, result } = await w.run([bash(during), `${"long ".repeat(2000)}LAST-WORDS`], { env, flags });
    expect(stderr.includes("the whole session is kept in")).toBe(isSpared);
    fs.rmSync(join(disk, "junk"));
    const resumed = await w.run([], { env, flags: ["-c"] });
    expect(resumed.requests[0].raw).toContain("LAST-WORDS");
    const numbers = readLog(result.log_path).map(({ seq }) => seq);
    expect(numbers).toEqual([...numbers.keys()]);
  } finally {
    spawnSync("umount", ["--lazy", disk]);
  }
});
