// A real disk that holds both the project and Kerf's home, and that a command fills.
import { spawnSync } from "node:child_process";
import fs from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { Undo } from "../../src/agent/undo.ts";
import { workspace } from "../support/workspace.mjs";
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
