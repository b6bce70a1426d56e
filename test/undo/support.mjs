// Drives the recorder and undo in this process, on real files.
import fs from "node:fs";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { Recorder } from "../../src/undo/recorder.ts";
import { recoverTurns } from "../../src/undo/recovery.ts";
import { pickTurn, takeBack } from "../../src/undo/take-back.ts";
import { turnsOfSessions } from "../../src/undo/turn.ts";
import { LIMITS } from "../../src/undo/version.ts";

export const never = new AbortController().signal;

/** Each path below `folder`, with what it is. */
export function treeOf(folder, prefix = "") {
  const tree = {};
  for (const name of fs.readdirSync(folder).filter((each) => each !== ".git")) {
    const path = join(folder, name);
    const stats = fs.lstatSync(path);
    const mode = (stats.mode & 0o777).toString(8);
    if (stats.isSymbolicLink()) tree[prefix + name] = `-> ${fs.readlinkSync(path)}`;
    else if (stats.isFile()) tree[prefix + name] = `${mode} ${fs.readFileSync(path, "latin1")}`;
    else Object.assign(tree, { [prefix + name]: `${mode}/` }, treeOf(path, `${prefix}${name}/`));
  }
  return tree;
}

/** Other limits, until the test ends. */
export function withLimits(limits) {
  const usual = { ...LIMITS };
  Object.assign(LIMITS, limits);
  onTestFinished(() => Object.assign(LIMITS, usual));
}

/** For tests that make hundreds of homes, and in none of which the disk is really full. */
export const withSmallReserve = () => withLimits({ reserveBytes: 4096 });

/** One session of a Kerf whose records are under `home`. */
export function kerfIn(root, home, { session = "own", workspace = "main" } = {}) {
  const place = {
    store: join(home, workspace),
    registry: join(home, "registry"),
    root,
    folders: [root],
    excluded: [],
  };
  const warnings = [];
  const log = join(home, `${session}.jsonl`);
  const recorder = new Recorder(place, {
    log,
    position: () => 0,
    prompt: () => "a prompt",
    warn: (message) => warnings.push(message),
  });
  const take = async (direction, paths) => {
    await recoverTurns(place);
    const absolute = paths?.map((path) => join(root, path));
    const turn = pickTurn(turnsOfSessions(place.store, [session]), direction, absolute);
    return turn && takeBack(place, { direction, turns: [turn], paths: absolute });
  };
  const command = async (work, text = "", signal = never) => {
    const run = async () => work();
    return (await recorder.aroundCommand(signal, () => false, run, text)).changes;
  };
  return {
    place,
    log,
    recorder,
    warnings,
    command,
    write: (name, text) => recorder.write(join(root, name), Buffer.from(text)),
    undo: (paths) => take("undo", paths),
    redo: (paths) => take("redo", paths),
  };
}

/** A killed process holds nothing. */
export function markAsDead(store) {
  const folder = join(store, "unfinished");
  for (const lease of fs.existsSync(folder) ? fs.readdirSync(folder) : [])
    fs.renameSync(join(folder, lease), join(folder, lease.replace(/@[^@]+/, "@4194303 1")));
  fs.rmSync(join(store, "restoring.lock"), { force: true });
}

export const namesOf = (root, changes) => changes.map(({ path }) => path.slice(root.length + 1)).sort();
