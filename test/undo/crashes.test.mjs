// Random turns, with a fault at each of Kerf's writes in turn. KERF_TEST_SEEDS=200 tries more of them.
import fs from "node:fs";
import { dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import fc from "fast-check";
import { expect, test } from "vitest";
import { Undo } from "../../src/agent/undo.ts";
import { attempt, realPath } from "../../src/workspace/paths.ts";
import { TURN_START } from "../../src/undo/recorder.ts";
import { CLOCK_TICK_MS } from "../../src/undo/version.ts";
import { workspace } from "../support/workspace.mjs";
import { faultyDisk } from "./faulty-disk.mjs";
import { kerfIn, markAsDead, namesOf, never, treeOf, withLimits, withSmallReserve } from "./support.mjs";

const SEEDS = Number(process.env.KERF_TEST_SEEDS ?? 2);
const COVERED = ["a", "b", "d/a", "d/e/f"];
const IGNORED = ["out/only", "out/too"];
const RULES = "/out\n*.tmp\n";

const put = (path, text) => {
  fs.mkdirSync(dirname(path), { recursive: true });
  fs.writeFileSync(path, text);
};
const wipe = (path) => fs.rmSync(path, { recursive: true, force: true });

/** What commands do, to `from` and `to` in the tree at `root`. Each text is written once. */
const DEEDS = {
  write: ({ from, text }) => fs.writeFileSync(from, text),
  remove: ({ from }) => wipe(from),
  move: ({ from, to }) => fs.renameSync(from, to),
  chmod: ({ from }) => fs.chmodSync(from, 0o750),
  symlink: ({ from, to }) => from !== to && (wipe(from), fs.symlinkSync(to, from)),
  hardLink: ({ from, to }) => from !== to && fs.lstatSync(from).isFile() && (wipe(to), fs.linkSync(from, to)),
  becomeFolder: ({ from, text }) => (wipe(from), put(join(from, "a"), text)),
  becomeFile: ({ from, text }) => (wipe(from), put(from, text)),
  moveInIgnored: ({ root, to }) => fs.renameSync(join(root, "out/only"), to),
  writeTemporary: ({ root, text }) => fs.writeFileSync(join(root, "new.tmp"), text),
  moveTemporary: ({ root, to }) => fs.renameSync(join(root, "new.tmp"), to),
  ignoreNothing: ({ root }) => fs.writeFileSync(join(root, ".gitignore"), ""),
  ignoreMore: ({ root }) => fs.appendFileSync(join(root, ".gitignore"), "/untouched\n"),
};

const name = fc.constantFrom("a", "b", "c", "d", "d/a", "d/e", "d/e/f");
const deed = fc.record({ kind: fc.constantFrom(...Object.keys(DEEDS)), from: name, to: name });
const step = fc.oneof(
  { weight: 3, arbitrary: fc.record({ write: name }) },
  { weight: 1, arbitrary: fc.record({ remove: name }) },
  { weight: 1, arbitrary: fc.constant({ rollBack: true }) },
  {
    weight: 8,
    arbitrary: fc.record({
      deeds: fc.array(deed, { minLength: 1, maxLength: 3 }),
      meanwhile: fc.constantFrom(undefined, undefined, "tool", "command"),
    }),
  },
);
const story = fc.record({
  turns: fc.array(fc.array(step, { minLength: 2, maxLength: 3 }), { minLength: 2, maxLength: 2 }),
  isWatched: fc.boolean(),
  otherWorkspace: fc.constantFrom("main", "theirs"),
});

/** Plays a story, undoes all of it, and returns what there is to judge. */
async function play({ turns, otherWorkspace }, top, disk, resumes) {
  const root = join(top, "project");
  const home = join(top, "home");
  await disk.spare(() => {
    for (const file of [...COVERED, ...IGNORED, "untouched/file"]) put(join(root, file), `first ${file}`);
    put(join(root, ".gitignore"), RULES);
    fs.mkdirSync(join(root, "theirs"));
  });
  await sleep(CLOCK_TICK_MS + 5);
  const seen = { original: treeOf(root), theirs: {}, claimed: [], said: [], left: [] };
  const theirRoot = otherWorkspace === "main" ? root : join(root, "theirs");
  const other = kerfIn(theirRoot, home, { session: "other", workspace: otherWorkspace });
  let own = kerfIn(root, home);
  let texts = 0;

  async function runOther(how) {
    const file = `theirs/${++texts}`;
    const path = join(root, file);
    await other.recorder.beginTurn();
    if (how === "tool") other.recorder.write(path, Buffer.from(file));
    else await other.command(() => put(path, file), `echo > ${path}`);
    await other.recorder.endTurn();
    seen.theirs[file] = `644 ${file}`;
  }

  async function take({ write, remove, rollBack, deeds, meanwhile }) {
    const target = attempt(() => realPath(join(root, write ?? remove ?? "")));
    const isFolder = attempt(() => fs.statSync(target).isDirectory());
    if (write && target && !isFolder) attempt(() => own.recorder.write(target, Buffer.from(`text ${++texts}`)));
    if (remove && target && isFolder === false) attempt(() => own.recorder.remove(target));
    if (rollBack) seen.left.push(...namesOf(root, (await own.recorder.rollBack(TURN_START, never)).left));
    const run = async () => {
      for (const { kind, from, to } of deeds)
        attempt(() => DEEDS[kind]({ root, from: join(root, from), to: join(root, to), text: `text ${++texts}` }));
      if (!meanwhile) return;
      await sleep(2 * CLOCK_TICK_MS + 5);
      await runOther(meanwhile);
    };
    if (deeds) await own.command(() => disk.isDead || disk.spare(run));
  }

  async function restart() {
    own.recorder.close();
    seen.said.push(...(disk.isDead ? [] : own.warnings));
    disk.mend();
    await disk.spare(() => markAsDead(own.place.store));
    own = kerfIn(root, home);
  }

  let wasKilled = false;
  for (const steps of turns) {
    // Only a kill with turns still to come leaves a choice.
    seen.couldResume ||= wasKilled;
    if (wasKilled && !resumes) break;
    await own.recorder.beginTurn();
    for (const each of steps) if (!disk.isDead) await take(each);
    if (!disk.isDead) seen.claimed.push(...namesOf(root, await own.recorder.endTurn()));
    wasKilled = disk.isDead;
    if (wasKilled) await restart();
    disk.mend();
  }
  await restart();
  await disk.spare(() => other.recorder.close());
  seen.beforeUndo = treeOf(root);

  for (let tries = 0; ; tries++) {
    expect(tries).toBeLessThan(turns.length + 3);
    const report = await Undo.ofTurn(own.place, { direction: "undo", log: own.log })
      .then((undo) => undo?.run())
      .catch((error) => ({ text: "", failed: /made to fail/.test(error.message) || expect.fail(error.stack) }));
    if (!report) break;
    seen.left.push(...(report.text.match(/(?<=left alone )[^:]+|(?<=is kept as )[^)]+/g) ?? []));
    seen.said.push(report.text);
    if (report.failed || disk.isDead) await restart();
  }
  return { ...seen, final: treeOf(root) };
}

function judge({ original, beforeUndo, final, theirs, claimed, said, left }, fault) {
  const isAbout = (named, path) => `${path}/`.startsWith(`${named}/`);
  const isExcused = (path) =>
    left.some((named) => isAbout(named, path)) || /^out\/|\.tmp$|\.kerf-kept/.test(path) || path in theirs;
  const unexplained = [...new Set([...Object.keys(original), ...Object.keys(final)])].filter(
    (path) => original[path] !== final[path] && !isExcused(path),
  );
  // A kill costs nothing. A disk that refuses may cost a record, but never in silence.
  const hasWarned = fault !== "kill" && said.some((text) => /can't cover|could not be saved|unfinished/.test(text));
  const holds = (tree, file) => Object.values(tree).some((state) => state.endsWith(` first ${file}`));
  expect({
    unexplained: hasWarned ? [] : unexplained,
    onlyCopiesLost: [...COVERED, ...IGNORED].filter((file) => holds(beforeUndo, file) && !holds(final, file)),
    theirsTaken: Object.keys(theirs).filter((file) => final[file] !== theirs[file]),
    theirsClaimed: claimed.filter((file) => file in theirs),
  }).toEqual({ unexplained: [], onlyCopiesLost: [], theirsTaken: [], theirsClaimed: [] });
}

const stories = fc.sample(story, { seed: 14, numRuns: SEEDS }).map((each, number) => ({ ...each, number }));

test.each(stories)(
  "story $number: whichever write fails, undo restores the tree or names what it left",
  async (told) => {
    const w = workspace();
    const disk = faultyDisk();
    withSmallReserve();
    withLimits({ unwatchedEntries: told.isWatched ? 0 : Infinity });
    const run = async (fault, at, resumes) => {
      disk.plan(fault, at);
      const top = w.path(`${fault}-${at}-${resumes}`);
      const seen = await play(told, top, disk, resumes);
      try {
        judge(seen, fault);
      } catch (error) {
        error.message = `${fault} at write ${at}, resumed: ${resumes}\n${JSON.stringify({ told, seen })}\n${error.message}`;
        throw error;
      }
      await disk.spare(() => wipe(top));
      return seen;
    };
    await run("kill", Infinity, true);
    const { writes } = disk;
    expect(writes).toBeGreaterThan(10);
    for (let at = 0; at < writes; at++) {
      const { couldResume } = await run("kill", at, true);
      if (couldResume) await run("kill", at, false);
      await run(at % 2 ? "full" : "error", at, true);
    }
  },
  300_000,
);
