import { linkSync, readFileSync, renameSync, rmSync, statSync, writeFileSync } from "node:fs";
import { codeOf } from "./paths.ts";
import { isAlive, ownIdentity } from "./process-identity.ts";

/** The locks that this process is done with but could not remove. It must not wait for itself. */
const stuck = new Set<string>();

function unlock(path: string): void {
  stuck.add(path);
  rmSync(path, { force: true });
  stuck.delete(path);
}

/** Takes the lock and returns its release, or returns the id of the live process that holds it. */
export function tryLock(path: string): (() => void) | number {
  const mine = ownIdentity();
  for (let attempt = 0; ; attempt++) {
    try {
      writeFileSync(path, mine, { flag: "wx", mode: 0o600 });
      stuck.delete(path);
      return () => unlock(path);
    } catch (error) {
      // A full disk takes the file, but not its text.
      if (codeOf(error) === "ENOSPC") rmSync(path, { force: true });
      if (codeOf(error) !== "EEXIST" || attempt === 20) throw error;
    }
    try {
      const claim = readFileSync(path, "latin1");
      // An empty lock that is new belongs to a process that is about to write its id.
      const isHeld = claim ? isAlive(claim) : Date.now() - statSync(path).mtimeMs < 1000;
      if (isHeld && !(claim === mine && stuck.has(path))) return Number.parseInt(claim) || 0;
      // Move it aside before deleting: of two processes that find it dead, one may already have replaced it.
      const aside = `${path}.${process.pid}`;
      renameSync(path, aside);
      try {
        if (readFileSync(aside, "latin1") !== claim) linkSync(aside, path);
      } finally {
        rmSync(aside);
      }
    } catch {
      // It was released meanwhile.
    }
  }
}

export async function withLock<Value>(
  path: string,
  work: () => Value | Promise<Value>,
  mostMs = 10_000,
): Promise<Value> {
  for (let waited = 0; waited < mostMs; waited += 20) {
    const release = tryLock(path);
    if (typeof release === "function") {
      try {
        return await work();
      } finally {
        release();
      }
    }
    await new Promise((resolve) => setTimeout(resolve, 20));
  }
  throw new Error(`Another Kerf has held ${path} for ${mostMs / 1000} s.`);
}
