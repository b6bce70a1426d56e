// Makes the nth write of this process go wrong, as a kill, a passing error, a full disk or Ctrl-C would.
import fs from "node:fs";
import { syncBuiltinESMExports } from "node:module";
import { join } from "node:path";
import { onTestFinished } from "vitest";

const NEED_ROOM = ["writeSync", "writeFileSync", "appendFileSync", "symlinkSync"];
const OTHER_WRITES = ["openSync", "mkdirSync", "renameSync", "rmSync", "rmdirSync", "linkSync", "chmodSync"];
const NEVER_COUNTED = ["utimesSync", "ftruncateSync"];

const failure = (code) => Object.assign(new Error(`${code}: made to fail`), { code });

function isWrite(name, [path, flags]) {
  if (name === "openSync") return flags !== "r";
  if (name === "mkdirSync") return !fs.existsSync(path);
  return name !== "rmSync" || fs.lstatSync(path, { throwIfNoEntry: false }) !== undefined;
}

/** Does half of a write that is cut short. */
function tear(name, real, args) {
  const [target, data, offset, length, position] = args;
  if (name === "writeSync") real(target, data, offset, Math.floor(length / 2), position);
  else if (name.endsWith("FileSync")) real(target, data.slice(0, Math.floor(data.length / 2)), args[2]);
}

export function faultyDisk() {
  const real = { ...fs };
  let depth = 0;
  let interrupt = new AbortController();
  const disk = {
    /**
     * `fault` is "kill", "error", "full" or "stop". A full disk lasts until `mend`, and so does a kill, as nothing is
     * written after it. A stop aborts `signal`, and lets the write through.
     */
    plan(fault, at) {
      Object.assign(disk, { fault, at, writes: 0, isStruck: false, isSpared: false });
      interrupt = new AbortController();
    },
    mend() {
      if (disk.isStruck) disk.fault = undefined;
    },
    get signal() {
      return interrupt.signal;
    },
    get isDead() {
      return disk.fault === "kill" && disk.isStruck;
    },
    /** Runs what other processes do. */
    async spare(work) {
      disk.isSpared = true;
      try {
        return await work();
      } finally {
        disk.isSpared = false;
      }
    },
  };
  for (const name of [...NEED_ROOM, ...OTHER_WRITES, ...NEVER_COUNTED]) {
    fs[name] = (...args) => {
      depth++;
      try {
        if (depth > 1 || disk.isSpared || !isWrite(name, args)) return real[name](...args);
        if (disk.isDead) throw failure("EIO");
        if (NEVER_COUNTED.includes(name)) return real[name](...args);
        const isNow = disk.writes++ === disk.at;
        disk.isStruck ||= isNow;
        if (isNow && disk.fault === "stop") interrupt.abort(failure("ABORT_ERR"));
        const fails =
          disk.fault === "full" ? disk.isStruck && NEED_ROOM.includes(name) : isNow && disk.fault !== "stop";
        if (!fails) return real[name](...args);
        if (isNow) tear(name, real[name], args);
        else if (name === "appendFileSync") real[name](args[0], "");
        throw failure(disk.fault === "full" ? "ENOSPC" : "EIO");
      } finally {
        depth--;
      }
    };
  }
  // Nothing here outlives a power cut, and waiting for the disk would take most of the time.
  fs.fsyncSync = () => {};
  syncBuiltinESMExports();
  onTestFinished(() => {
    for (const name of [...NEED_ROOM, ...OTHER_WRITES, ...NEVER_COUNTED, "fsyncSync"]) fs[name] = real[name];
    syncBuiltinESMExports();
  });
  return disk;
}

/** Until the test ends, the files in `folder` can't be written past `bytes` in all. */
export function limitRoom(folder, bytes) {
  const { writeSync } = fs;
  const sizes = () => fs.readdirSync(folder, { recursive: true }).map((name) => fs.lstatSync(join(folder, name)));
  fs.writeSync = (file, ...rest) => {
    const written = writeSync(file, ...rest);
    const files = [...new Map(sizes().flatMap((stats) => (stats.isFile() ? [[stats.ino, stats]] : []))).values()];
    const isInFolder = files.some(({ ino }) => ino === fs.fstatSync(file).ino);
    if (isInFolder && files.reduce((sum, { size }) => sum + size, 0) > bytes) throw failure("ENOSPC");
    return written;
  };
  syncBuiltinESMExports();
  onTestFinished(() => {
    fs.writeSync = writeSync;
    syncBuiltinESMExports();
  });
}
