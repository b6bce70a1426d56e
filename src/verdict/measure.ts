// Measures which lines and functions a run executes, by probes in a fork's copy of the source. One way serves every
// runner, transform, build step and child process, which no runtime's own coverage does.
import { isUtf8 } from "node:buffer";
import { mkdtempSync, writeFileSync } from "node:fs";
import { basename, dirname, join, relative } from "node:path";
import { orAfter } from "../base/signals.ts";
import type { Fork } from "../fork/fork.ts";
import { NOTHING, type PathState, readState, toFileState } from "../fork/path-state.ts";
import type { Access } from "../shell/confinement.ts";
import { grammarOf, MOST_PARSED_BYTES } from "../syntax/symbols/languages.ts";
import { findProgram, findToolchain, TOOLCHAINS } from "../toolchains/index.ts";
import type { ProbedFile, ProbeRequest } from "../toolchains/probes/place.ts";
import { isInPackage } from "../toolchains/test-paths.ts";
import type { Route } from "../toolchains/toolchain.ts";
import { ALWAYS_IGNORED, isGitIgnored } from "../workspace/ignore-rules.ts";
import { offload } from "../workspace/offload.ts";
import { lstatOf, namesIn, shellQuote } from "../workspace/paths.ts";
import { ripgrep } from "../workspace/search.ts";

export interface MeasuredFile extends Pick<ProbeRequest, "only"> {
  /** Absolute, as in the original tree. */
  path: string;
  /** The lines that are asked about, from 1. */
  lines: number[];
}

/** Only of those lines that hold code, and of the functions that hold one of them. */
export interface FileCoverage {
  path: string;
  run: number[];
  notRun: number[];
  notEntered: { name: string; line: number }[];
}

/** How often a line ran, rounded down to a power of two, and when it first ran and when it reached that count. */
export interface LineCount {
  path: string;
  line: number;
  times: number;
  firstAt: number;
  reachedAt: number;
}

export interface MeterSetup extends Pick<ProbeRequest, "spoil"> {
  fork: Fork;
  root: string;
  access: Access | undefined;
  route: Route;
  files: MeasuredFile[];
  /** The run is read with `count`, and not with `read`. */
  counts?: boolean;
  signal: AbortSignal;
}

/** Measures one run. */
export interface Meter {
  /** What the fork must have for that run. */
  tree: Map<string, PathState>;
  /** Shell code that runs before the command. */
  prelude: string;
  /** Linters would mind the probes, so they do nothing in that run, whose success then says nothing of them. */
  skipsLinters: boolean;
  /** What has run so far, even if the command was killed. It leaves out each file that it can't speak for. */
  read(): Promise<FileCoverage[]>;
  count(): LineCount[];
}

interface Probed extends ProbedFile {
  path: string;
  id: number;
}

const MOST_PLACING_MS = 10_000;
const MOST_NAMES = 50;
const DOES_NOTHING = "#!/bin/sh\n";

export const hasGaps = ({ notRun, notEntered }: FileCoverage): boolean => notRun.length + notEntered.length > 0;

/** Whether the tests may have run a build of this file that has the change and no probes, since they did not make it. */
async function hasUnprobedBuild({ path, functions }: Probed, mark: string, setup: MeterSetup): Promise<boolean> {
  const { root, fork, signal } = setup;
  const names = functions.flatMap(({ name }) => /^[^ ]*?([\w$]+)$/.exec(name)?.[1] ?? []).slice(0, MOST_NAMES);
  const globs = [`*.{${findToolchain(path)?.endings?.join()}}`, ...[...ALWAYS_IGNORED].map((name) => `!${name}`)];
  const options = [...globs.map((glob) => `--glob=${glob}`), ...names.map((name) => `--regexp=${name}`)];
  const mode = names.length > 0 ? ["--files-with-matches", "--word-regexp", "--fixed-strings"] : ["--files"];
  const args = [...mode, ...options, "--", root];
  const builds: string[] = [];
  await ripgrep({ args, cwd: root, signal, everything: true }, "\n", (found) => {
    const isLater = (lstatOf(found)?.mtimeMs ?? 0) > (lstatOf(path)?.mtimeMs ?? 0);
    if (isLater && !isInPackage(relative(root, found)) && isGitIgnored(root, found)) builds.push(found);
    return true;
  });
  return builds.length > 0 && !builds.some((build) => fork.read(build).bytes?.includes(mark));
}

async function readProbes(files: Probed[], folder: string, setup: MeterSetup): Promise<FileCoverage[]> {
  const left = new Set(namesIn(folder));
  const loaded = new Set([...left].map((name) => Number.parseInt(name)));
  // If no file of a language was loaded, the tests may have it from elsewhere, as from an installed package.
  const live = new Set(files.filter(({ id }) => loaded.has(id)).map(({ path }) => findToolchain(path)));
  const coverage: FileCoverage[] = [];
  for (const file of files.filter(({ path }) => live.has(findToolchain(path)))) {
    const { path, id, lines, functions } = file;
    const ran = (probe: number): boolean => left.has(`${id}-${probe}`);
    const run = lines.filter(({ probe }) => ran(probe)).map(({ line }) => line);
    const notRun = lines.filter(({ probe }) => !ran(probe)).map(({ line }) => line);
    const notEntered = functions
      .filter(({ probe, within }) => !ran(probe) && (within === undefined || ran(within)))
      .map(({ name, line }) => ({ name, line }));
    const found = { path, run, notRun, notEntered };
    if (!hasGaps(found) || !(await hasUnprobedBuild(file, basename(folder), setup))) coverage.push(found);
  }
  return coverage;
}

function readCounts(files: Probed[], folder: string): LineCount[] {
  const left = new Set(namesIn(folder));
  const timeOf = (name: string): number => lstatOf(join(folder, name))?.mtimeMs ?? 0;
  return files.flatMap(({ path, id, lines }) =>
    lines.flatMap(({ line, probe }) => {
      const mark = (times: number): string => `${id}-${probe}-${times}`;
      if (!left.has(mark(1))) return [];
      let times = 1;
      while (left.has(mark(times * 2))) times *= 2;
      return { path, line, times, firstAt: timeOf(mark(1)), reachedAt: timeOf(mark(times)) };
    }),
  );
}

/** Undefined where none of the files can be measured. */
export async function startMeter(setup: MeterSetup): Promise<Meter | undefined> {
  const { fork, access, route, counts, spoil } = setup;
  const folder = mkdtempSync(join(fork.shell.tempFolder, "probes-"));
  const folderInside = join(fork.shell.tempFolderIn(access), basename(folder));
  const signal = orAfter(MOST_PLACING_MS, setup.signal);
  const canPut = (path: string): boolean => fork.holds(path) && fork.resolve(dirname(path)) === dirname(path);
  const tree = new Map<string, PathState>();
  const files: Probed[] = [];
  for (const [id, { path, lines, only }] of setup.files.entries()) {
    const { version, bytes } = grammarOf(path) && canPut(path) && !signal.aborted ? readState(path) : NOTHING;
    if (version?.kind !== "file" || !bytes || bytes.length > MOST_PARSED_BYTES || !isUtf8(bytes)) continue;
    const request = { path, text: bytes.toString(), lines, folder: folderInside, id, counts, spoil, only };
    const probed = await offload("placeProbes", request, signal).catch(() => undefined);
    if (!probed) continue;
    files.push({ ...probed, path, id });
    if (probed.lines.length > 0 && probed.text !== request.text) tree.set(path, toFileState(probed.text, version.mode));
  }
  if (tree.size === 0) return undefined;

  const linters = [...route.tools].filter((tool) => findProgram(tool)?.lints && !findProgram(tool)?.builds);
  const bins = TOOLCHAINS.flatMap(({ installs }) => installs?.bins(route) ?? []);
  for (const linter of linters) {
    writeFileSync(join(folder, linter), DOES_NOTHING, { mode: 0o755 });
    for (const path of bins.map((bin) => join(bin, linter)))
      if (lstatOf(path) && canPut(path)) tree.set(path, toFileState(DOES_NOTHING, 0o755));
  }
  return {
    tree,
    prelude: linters.length > 0 ? `PATH=${shellQuote(folderInside)}:$PATH; ` : "",
    skipsLinters: linters.length > 0,
    read: () => readProbes(files, folder, setup),
    count: () => readCounts(files, folder),
  };
}
