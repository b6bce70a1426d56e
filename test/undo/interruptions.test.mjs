// Restores that are cut short, in random histories with the user's saves. KERF_TEST_SEEDS=200 tries more of them.
import fs from "node:fs";
import { dirname, join } from "node:path";
import fc from "fast-check";
import { expect, onTestFinished, test, vi } from "vitest";
import { finishRestore, Undo } from "../../src/agent/undo.ts";
import { readIntent } from "../../src/undo/intent.ts";
import { Pace } from "../../src/undo/pace.ts";
import { isDirect } from "../../src/undo/plan.ts";
import { TURN_START } from "../../src/undo/recorder.ts";
import { attempt, lstatOf } from "../../src/workspace/paths.ts";
import { workspace } from "../support/workspace.mjs";
import { faultyDisk, limitRoom } from "./faulty-disk.mjs";
import { kerfIn, markAsDead, never, treeOf, withSmallReserve } from "./support.mjs";

const SEEDS = Number(process.env.KERF_TEST_SEEDS ?? 2);
const RUNS_A_SEED = 15;

const wipe = (path) => fs.rmSync(path, { recursive: true, force: true });
const put = (path, text) => {
  fs.mkdirSync(dirname(path), { recursive: true });
  fs.writeFileSync(path, text);
};
const takesText = (path) => isDirect(path) && (lstatOf(path)?.isFile() ?? true);

/** There are few texts, so that a turn often writes what it has written before. */
const DEEDS = {
  write: (from, _to, text) => takesText(from) && put(from, text),
  remove: (from) => wipe(from),
  move: (from, to) => fs.renameSync(from, to),
  chmod: (from) => fs.chmodSync(from, 0o750),
  symlink: (from) => (wipe(from), fs.symlinkSync("nowhere", from)),
  becomeFolder: (from, _to, text) => (wipe(from), put(join(from, "a"), text)),
  becomeFile: (from, _to, text) => (wipe(from), put(from, text)),
};

const name = fc.constantFrom("a", "b", "d", "d/a", "d/e", "d/e/f");
const text = fc.constantFrom("one", "two");
const step = fc.oneof(fc.record({ tool: name, text }), fc.record({ save: name }), {
  weight: 3,
  arbitrary: fc.record({ deed: fc.constantFrom(...Object.keys(DEEDS)), from: name, to: name, text }),
});
const turns = fc.array(fc.array(step, { minLength: 2, maxLength: 6 }), { minLength: 1, maxLength: 3 });
const interruption = {
  fault: fc.constantFrom("kill", "kill", "stop", "full", "error"),
  at: fc.integer({ min: 0, max: 34 }),
};
const evenly = (arbitrary) => fc.noBias(arbitrary);

/** A project with one session, whose one prompt has set off all the turns. */
function project(top) {
  const root = join(top, "project");
  for (const file of ["a", "b", "d/a", "d/e/f"]) put(join(root, file), `first ${file}`);
  let kerf = kerfIn(root, top);
  const time = new Date(0).toISOString();
  const entries = [
    { event: "run", seq: 0, time, profile: "coding", model: { id: "a/model", window: 4096 }, limits: {} },
    { event: "user", seq: 1, time, text: "a prompt" },
  ];
  put(kerf.log, entries.map((entry) => `${JSON.stringify(entry)}\n`).join(""));
  const saves = [];

  function save(file) {
    const saved = `the user's ${saves.length}`;
    if (takesText(join(root, file)) && attempt(() => put(join(root, file), saved) ?? true)) saves.push({ file, saved });
  }

  async function take(steps) {
    for (const each of steps) {
      const path = join(root, each.tool ?? each.from ?? "");
      if (each.save) save(each.save);
      else if (each.deed)
        await kerf.command(() => attempt(() => DEEDS[each.deed](path, join(root, each.to), each.text)));
      else if (takesText(path)) attempt(() => kerf.write(each.tool, each.text));
    }
  }

  async function restore(kind, signal) {
    const { place, log } = kerf;
    if (kind === "prompt") return kerf.recorder.beginTurn().then(() => finishRestore(place, {}));
    const undo = await (kind === "rewind" ? Undo.backTo(place, log, 1) : Undo.ofTurn(place, { direction: kind, log }));
    return undo?.run(undefined, { signal });
  }

  return {
    saves,
    save,
    take,
    restore,
    tree: () => treeOf(root),
    rollBack: (signal = never) => kerf.recorder.rollBack(TURN_START, signal),
    isCutShort: () => readIntent(kerf.place.store) !== undefined,
    async play(history) {
      for (const steps of history) await take(steps).then(() => kerf.recorder.endTurn());
    },
    /** Runs `work` on a disk that fails, and then starts a new Kerf. */
    async suffering(disk, { fault, at }, work) {
      disk.plan(fault, at);
      const report = await work(disk.signal).catch((error) => ({ failed: true, error }));
      if (disk.isDead) attempt(() => kerf.recorder.close());
      disk.plan(undefined, Infinity);
      expect(report?.error?.stack ?? "made to fail").toContain("made to fail");
      await kerf.recorder.endTurn();
      kerf.recorder.close();
      markAsDead(kerf.place.store);
      kerf = kerfIn(root, top);
      return report;
    },
    close: () => kerf.recorder.close(),
  };
}

/** `check` gets two equal projects. */
async function forAll(story, check) {
  const w = workspace();
  withSmallReserve();
  const disk = faultyDisk();
  disk.plan(undefined, Infinity);
  // These restores are too short to pause by themselves, and so to notice a stop or to let another Kerf in.
  const pauses = vi.spyOn(Pace.prototype, "isDue", "get").mockImplementation(function () {
    return this.signal !== undefined;
  });
  onTestFinished(() => pauses.mockRestore());
  const property = fc.asyncProperty(evenly(story), async (told) => {
    const [struck, spared] = ["struck", "spared"].map((folder) => project(w.path(`run/${folder}`)));
    try {
      await check(told, { struck, spared, disk });
    } finally {
      for (const each of [struck, spared]) each.close();
      wipe(w.path("run"));
    }
  });
  await fc.assert(property, { seed: 23, numRuns: SEEDS * RUNS_A_SEED });
}

const kind = fc.constantFrom("undo", "undo", "redo", "rewind");
const PATIENCE_MS = SEEDS * 60_000;

test(
  "property: a restore that is cut short and then finished or reversed is as one that ran whole, or never ran",
  () => {
    const restore = fc.record({ kind, ...interruption, next: fc.constantFrom("again", "opposite", "prompt") });
    const story = fc.record({ turns, restores: fc.array(restore, { minLength: 2, maxLength: 5 }) });
    return forAll(story, async (told, { struck, spared, disk }) => {
      for (const each of [struck, spared]) await each.play(told.turns);
      for (const { kind: own, next, ...fault } of told.restores) {
        const report = await struck.suffering(disk, fault, (signal) => struck.restore(own, signal));
        const isCutShort = struck.isCutShort();
        const following = { again: own, opposite: own === "redo" ? "undo" : "redo", prompt: "prompt" }[next];
        if (isCutShort) await struck.restore(following);
        if (isCutShort ? next !== "opposite" : !report?.failed) await spared.restore(own);
        expect({ tree: struck.tree(), isCutShort: struck.isCutShort() }).toEqual({
          tree: spared.tree(),
          isCutShort: false,
        });
      }
    });
  },
  PATIENCE_MS,
);

test(
  "property: the turn after a rollback that was cut short finishes it",
  () => {
    const story = fc.record({ turns, ...interruption });
    return forAll(story, async ({ turns: [attempted, ...earlier], ...fault }, { struck, spared, disk }) => {
      for (const each of [struck, spared]) await each.play(earlier).then(() => each.take(attempted));
      const { failed } = await struck.suffering(disk, fault, struck.rollBack);
      if (!failed || struck.isCutShort()) await spared.rollBack();
      await spared.play([[]]);
      for (const following of ["prompt", "rewind"]) {
        for (const each of [struck, spared]) await each.restore(following);
        expect(struck.tree()).toEqual(spared.tree());
      }
    });
  },
  PATIENCE_MS,
);

test(
  "property: wherever the user saves, their last save is there once all is undone",
  () => {
    const restore = fc.record({ kind, ...interruption, save: name });
    const story = fc.record({ turns, restores: fc.array(restore, { maxLength: 3 }) });
    return forAll(story, async (told, { struck, disk }) => {
      await struck.play(told.turns);
      for (const { kind: own, save, ...fault } of told.restores) {
        await struck.suffering(disk, fault, (signal) => struck.restore(own, signal));
        struck.save(save);
      }
      await struck.restore("rewind");
      const tree = struck.tree();
      // A later save may stand where an earlier one, or its folder, would come back.
      const overlap = (a, b) => `${a}/`.startsWith(`${b}/`) || `${b}/`.startsWith(`${a}/`);
      const due = struck.saves.filter(
        ({ file }, at, all) => !all.slice(at + 1).some((later) => overlap(file, later.file)),
      );
      const lost = due.filter(({ file, saved }) => !tree[file]?.endsWith(` ${saved}`));
      expect(lost).toEqual([]);
    });
  },
  PATIENCE_MS,
);

test(
  "property: two Kerfs that restore at once come to the same as one after the other",
  () => {
    const story = fc.record({ turns, kinds: fc.array(kind, { minLength: 1, maxLength: 3 }) });
    return forAll(story, async (told, { struck, spared }) => {
      for (const each of [struck, spared]) await each.play(told.turns);
      for (const own of told.kinds) {
        await Promise.all([struck.restore(own, never), struck.restore(own, never)]);
        await spared.restore(own).then(() => spared.restore(own));
        expect(struck.tree()).toEqual(spared.tree());
      }
    });
  },
  PATIENCE_MS,
);

async function twoTurns() {
  const w = workspace({ a: "first", b: "first" });
  const kerf = kerfIn(w.root, w.home);
  for (const line of ["echo -n second > a", "echo -n third | tee a > b"])
    await kerf.command(() => w.sh(line)).then(() => kerf.recorder.endTurn());
  return { w, choose: (more) => Undo.ofTurn(kerf.place, { direction: "undo", ...more }), place: kerf.place };
}

test("of two undos at once, one waits, and then takes the turn before", async () => {
  const { w, choose } = await twoTurns();
  const warnings = [];
  const both = [await choose(), await choose()];
  await Promise.all(both.map((undo) => undo.run(undefined, { warn: (message) => warnings.push(message) })));
  expect({ files: w.sh("cat a b"), warnings }).toEqual({
    files: "firstfirst",
    warnings: [expect.stringContaining("Waiting for another Kerf")],
  });
});

test("an undo that was shown does not go on to another turn", async () => {
  const { w, choose } = await twoTurns();
  const shown = await choose();
  await shown.preview();
  await (await choose()).run();
  expect({ failed: (await shown.run()).failed, a: w.sh("cat a") }).toEqual({ failed: true, a: "second" });
});

test("a file that can't be written holds up no later turn, and undo comes back for it", async () => {
  const { w, choose, place } = await twoTurns();
  fs.mkdirSync(w.path(".b.kerf-tmp/in the way"), { recursive: true });
  expect((await (await choose()).run()).text).toMatch(/run undo again, or redo/);
  const warnings = [];
  await finishRestore(place, { warn: (message) => warnings.push(message) });
  expect({ warnings, intent: readIntent(place.store) }).toEqual({
    warnings: [expect.stringMatching(/could not be finished[^]*left alone b/)],
    intent: undefined,
  });
  wipe(w.path(".b.kerf-tmp"));
  await (await choose()).run();
  expect(w.sh("cat a b")).toBe("secondfirst");
});

test.each([
  { filler: "a new file", line: "echo -n changed > a; head -c 9000 /dev/zero > runaway" },
  { filler: "the very file to restore", line: "head -c 9000 /dev/zero >> a" },
  { filler: "a file that is restored later", line: "echo -n > a; head -c 9000 /dev/zero >> b" },
])("undo makes room on a disk that the turn filled with $filler", async ({ line }) => {
  const w = workspace({ a: "first", b: "first" });
  const before = treeOf(w.root);
  const { command, recorder, undo } = kerfIn(w.root, w.home);
  await command(() => w.sh(line));
  await recorder.endTurn();
  limitRoom(w.root, 9000);
  expect({ failure: (await undo()).failure, tree: treeOf(w.root) }).toEqual({ failure: undefined, tree: before });
});
