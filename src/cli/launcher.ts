// The `kerf` command. It loads the bundles through V8's code cache, which is made on this machine and safe to lose.
import {
  closeSync,
  fstatSync,
  mkdirSync,
  openSync,
  readdirSync,
  readFileSync,
  readSync,
  renameSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { Script } from "node:vm";

const { KERF_HOME, HOME } = process.env;
const kerfHome = KERF_HOME || (HOME && join(HOME, ".kerf"));
const cacheFolder = kerfHome && join(kerfHome, "cache/code");
/** Opened at once, so that an upgrade during a session can't give it a part of another build. */
const opened = new Map(PART_FILES.split(",").map((part) => [part, openSync(join(__dirname, part), "r")]));
/** A session may be killed, or end in an error. */
const SAVE_AFTER_MS = 10_000;
/** Until then, no code is old enough for V8 to drop. */
const YOUNG_MS = 2000;

const now = (): number => process.uptime() * 1000;
/** All that Kerf's own code and the Anthropic SDK use of the global `performance`, which takes Node a millisecond to load. */
const timing = { now, timeOrigin: Date.now() - now() };

interface Bundle {
  script: Script;
  module: { exports: unknown };
  cacheName: string;
  cachedBytes: number;
}

const loaded = new Map<string, Bundle>();
let saving: NodeJS.Timeout | undefined;
let keepsCode = false;

/**
 * A busy V8 drops the code that ran only at the start, and a cache without it would slow every later start. So a run
 * that starts with a bundle that has no cache keeps all its code.
 */
function keepCode(keeps: boolean): void {
  keepsCode = keeps;
  (require("node:v8") as typeof import("node:v8")).setFlagsFromString(`--${keeps ? "no-" : ""}flush-bytecode`);
}

/** A cache is good only under the flags that it was made with. */
function withUsualFlags<Value>(work: () => Value): Value {
  if (!keepsCode) return work();
  keepCode(false);
  try {
    return work();
  } finally {
    keepCode(true);
  }
}

function saveCache(folder: string, name: string, bundle: Bundle): void {
  const data = withUsualFlags(() => bundle.script.createCachedData());
  if (data.length <= bundle.cachedBytes) return;
  bundle.cachedBytes = data.length;
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  const older = readdirSync(folder).filter((other) => other.startsWith(`${name}-`));
  for (const other of older.length > 3 ? older : []) rmSync(join(folder, other), { force: true });
  const temporary = join(folder, `${bundle.cacheName}.${process.pid}`);
  // V8 trusts a cache's body, so it must be on the disk in full before it gets its name.
  writeFileSync(temporary, data, { mode: 0o600, flush: true });
  renameSync(temporary, join(folder, bundle.cacheName));
}

/** A cache holds the functions that have run so far. A run that needs a new bundle has found new ones in the others too. */
function saveCaches(): void {
  try {
    if (cacheFolder) for (const [name, bundle] of loaded) saveCache(cacheFolder, name, bundle);
  } catch {
    // The next start is only slower.
  }
}

process.on("exit", (code) => code === 0 && saving && saveCaches());

/** The build writes ASCII, which is quickest to read as Latin-1. Joining strings would copy it once more. */
function readWrapped(file: number, size: number, start: string, end: string): string {
  const bytes = Buffer.allocUnsafe(start.length + size + end.length);
  bytes.write(start);
  const length = start.length + readSync(file, bytes, start.length, size, 0);
  return bytes.toString("latin1", 0, length + bytes.write(end, length));
}

/** Apart from `load`, so that the cache's bytes are freed before the bundle runs, and not at the first full collection. */
function compile(name: string, filename: string): Bundle {
  const file = opened.get(name) ?? openSync(filename, "r");
  const { size, mtimeMs } = fstatSync(file);
  const cacheName = `${name}-${KERF_BUILD}-${size}-${Math.round(mtimeMs)}-${process.version}-${process.arch}`;
  let cachedData: Buffer | undefined;
  try {
    cachedData = cacheFolder ? readFileSync(join(cacheFolder, cacheName)) : undefined;
  } catch {
    // There is none yet.
  }
  const takesTiming = opened.has(name) || name === "anthropic.cjs";
  const parameters = `module, exports, require, __filename, __dirname${takesTiming ? ", performance" : ""}`;
  const source = readWrapped(file, size, `(function (${parameters}) {`, "\n})");
  closeSync(file);
  const script = withUsualFlags(() => new Script(source, { filename, cachedData }));
  const cachedBytes = cachedData && !script.cachedDataRejected ? cachedData.length : 0;
  return { script, module: { exports: {} }, cacheName, cachedBytes };
}

function load(specifier: string): unknown {
  if (!specifier.startsWith("./")) return require(specifier);
  const name = specifier.slice("./".length);
  const known = loaded.get(name);
  if (known) return known.module.exports;
  const filename = join(__dirname, name);
  const bundle = compile(name, filename);
  const { script, module, cachedBytes } = bundle;
  if (cachedBytes === 0) saving ??= setTimeout(saveCaches, SAVE_AFTER_MS).unref();
  // Later, a collection may be about to drop code, and the flag must not change under it.
  if (cachedBytes === 0 && (name === "main.cjs" || now() < YOUNG_MS)) keepCode(true);
  loaded.set(name, bundle);
  const run = script.runInThisContext() as (...given: unknown[]) => void;
  run(module, module.exports, load, filename, __dirname, timing);
  return module.exports;
}

Object.assign(load, require);
void (load("./main.cjs") as typeof import("./main.ts")).start();
