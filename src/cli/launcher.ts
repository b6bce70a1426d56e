// The `kerf` command. It loads the bundles through V8's code cache, which is made on this machine and safe to lose.
import {
  closeSync,
  fstatSync,
  mkdirSync,
  openSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { Script } from "node:vm";

const { KERF_HOME, HOME } = process.env;
const kerfHome = KERF_HOME || (HOME && join(HOME, ".kerf"));
const cacheFolder = kerfHome && join(kerfHome, "cache/code");
const loaded = new Map<string, { exports: unknown }>();
/** Opened at once, so that an upgrade during a session can't give it a part of another build. */
const opened = new Map(["./later.cjs"].map((part) => [part, openSync(join(__dirname, part), "r")]));
/** All that a command such as `--help` or `diff` loads. It runs too little of the main bundle to leave a good cache. */
const OF_QUICK_COMMANDS = new Set(["./main.cjs", "./later.cjs", "./marked.cjs", "./diff.cjs"]);

const isWorthCaching = (specifier: string): boolean =>
  specifier !== "./main.cjs" || [...loaded.keys()].some((other) => !OF_QUICK_COMMANDS.has(other));

function save(script: Script, folder: string, bundle: string, name: string): void {
  try {
    mkdirSync(folder, { recursive: true, mode: 0o700 });
    const older = readdirSync(folder).filter((other) => other.startsWith(`${bundle}-`));
    for (const other of older.length > 3 ? older : []) rmSync(join(folder, other), { force: true });
    const temporary = join(folder, `${name}.${process.pid}`);
    // V8 trusts a cache's body, so it must be on the disk in full before it gets its name.
    writeFileSync(temporary, script.createCachedData(), { mode: 0o600, flush: true });
    renameSync(temporary, join(folder, name));
  } catch {
    // The next start is only slower.
  }
}

/** How to save each bundle that has no cache yet. */
const uncached = new Map<string, () => void>();
// At exit a cache also holds every function that the run has used. With a listener for each, Node would print a warning.
process.on("exit", (code) => {
  for (const [specifier, saveCache] of uncached) if (code === 0 && isWorthCaching(specifier)) saveCache();
});

function load(specifier: string): unknown {
  if (!specifier.startsWith("./")) return require(specifier);
  const known = loaded.get(specifier);
  if (known) return known.exports;
  const bundle = specifier.slice(2);
  const filename = join(__dirname, specifier);
  const file = opened.get(specifier) ?? openSync(filename, "r");
  const { size, mtimeMs } = fstatSync(file);
  const name = `${bundle}-${KERF_BUILD}-${size}-${Math.round(mtimeMs)}-${process.version}-${process.arch}`;
  let cachedData: Buffer | undefined;
  try {
    cachedData = cacheFolder ? readFileSync(join(cacheFolder, name)) : undefined;
  } catch {
    // There is none yet.
  }
  // The build writes ASCII, which is quickest to read as Latin-1.
  const source = `(function (module, exports, require, __filename, __dirname) {${readFileSync(file, "latin1")}\n})`;
  closeSync(file);
  const script = new Script(source, { filename, cachedData });
  if (cacheFolder && (!cachedData || script.cachedDataRejected))
    uncached.set(specifier, () => save(script, cacheFolder, bundle, name));
  const module = { exports: {} };
  loaded.set(specifier, module);
  (script.runInThisContext() as (...parameters: unknown[]) => void)(
    module,
    module.exports,
    Object.assign(load, require),
    filename,
    __dirname,
  );
  return module.exports;
}

void (load("./main.cjs") as typeof import("./main.ts")).start();
