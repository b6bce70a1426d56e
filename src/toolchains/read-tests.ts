// Reads a command's output as a test report.
import { join, resolve } from "node:path";
import { head, tail } from "../base/text.ts";
import type { TestFailure, TestReport } from "../core/test-report.ts";
import { isWithin, namesIn, realPath, smallText } from "../workspace/paths.ts";
import { TOOLCHAINS } from "./index.ts";
import type { FailureText, Reading } from "./toolchain.ts";

/** The log keeps a report, so it is bounded. Beyond `described`, a failure has only its name. */
const MOST = { failures: 1000, described: 5, lines: 10, places: 8, characters: 200, shared: 80 };
/** No runner's own line is longer, and no pattern is given the time that a longer one could take. */
const LONG_LINE = /^(.{2000}).+/gm;
const PLACE = /(?<![\w./@~+-])([\w./@~+-]+\.[a-z]\w*):\[?(\d+)/;
const COMPARISON = /^(.+?) ([!=]==? .+)/;
/** Such as `expected:`, or a margin's mark. */
const LABEL = /^\S{1,9} +/;

/** Where a path leads, and where its file is read. A fork has its own answers. */
const OWN_TREE = { resolve: (path: string) => realPath(path), locate: (path: string) => path };

const withoutRoot = (text: string, root: string): string => text.replaceAll("file://", "").replaceAll(`${root}/`, "");

/** The lines of an output that may tell something of the project's code, trimmed, and each once. */
export function tellingLines(output: string, root: string): string[] {
  const isNoise = (line: string): boolean =>
    !/[\p{L}\p{N}]/u.test(line) || TOOLCHAINS.some(({ noise }) => noise?.test(line));
  const lines = output.split("\n").map((line) => line.trim());
  return [...new Set(lines.filter((line) => !isNoise(line)).map((line) => withoutRoot(line, root)))];
}

/** Whether a program that ran the command says that it was ended for taking too long. */
export const tellsOfTimeout = (output: string): boolean => TOOLCHAINS.some(({ timedOut }) => timedOut?.test(output));

/** The lines of the project that a text names. */
export function findPlaces(text: string, root: string): TestFailure["places"] {
  const places = new Map<string, TestFailure["places"][number]>();
  const named = withoutRoot(text, root);
  const patterns = [PLACE, ...TOOLCHAINS.flatMap(({ place }) => place ?? [])];
  const found = patterns.flatMap((pattern) => [...named.matchAll(new RegExp(pattern, "g"))]);
  for (const [, written = "", number] of found.sort((a, b) => a.index - b.index)) {
    const path = written.replace(/^\.\//, "");
    const line = Number(number);
    const isOutside = /^(\/|\.\.\/|<)/.test(path) || TOOLCHAINS.some(({ installs }) => installs?.folder.test(path));
    if (!isOutside) places.set(`${path}:${line}`, { path, line });
  }
  return [...places.values()].slice(0, MOST.places);
}

/** Two long values may differ only far in, so the start that they share is cut first. */
function shorten(lines: readonly string[]): string[] {
  const rows = lines
    .flatMap((line) => (line.length > MOST.characters && COMPARISON.exec(line)?.slice(1)) || line)
    .map((line) => ({ line, value: line.replace(LABEL, "") }));
  return rows.map(({ line, value }) => {
    const others = rows.filter((other) => other.value !== value);
    const shared = Math.max(
      ...others.map((other) => value.split("").findIndex((unit, at) => unit !== other.value[at])),
    );
    if (line.length <= MOST.characters || shared <= MOST.shared) return head(line, MOST.characters);
    const end = tail(value.slice(0, shared), MOST.shared) + value.slice(shared);
    return head(`${line.slice(0, -value.length)}…${end}`, MOST.characters);
  });
}

function describeFailure({ name, text, unloaded }: FailureText, isDescribed: boolean, root: string): TestFailure {
  const lines = isDescribed ? tellingLines(text, root).slice(0, MOST.lines) : [];
  return {
    name: name ? head(withoutRoot(name, root), MOST.characters) : undefined,
    message: shorten(lines).join("\n"),
    places: isDescribed ? findPlaces(text, root) : [],
    unloaded,
  };
}

/** Undefined for output that no known runner wrote. Where several did, their reports are added up. */
export function readTests(printed: string, root: string, tree = OWN_TREE): TestReport | undefined {
  const output = printed.replace(LONG_LINE, "$1");
  function readAt(written: string): string[] {
    const place = resolve(root, written);
    // The command may have left a link there, to a file that it could not read itself.
    return [place, ...namesIn(tree.locate(place)).map((name) => join(place, name))]
      .map((path) => tree.resolve(path))
      .flatMap((path) => (isWithin(root, path) && smallText(tree.locate(path))) || []);
  }
  const readings = new Map<string, Reading>();
  for (const [runner, read] of TOOLCHAINS.flatMap(({ readers = {} }) => Object.entries(readers))) {
    const reading = read(output, { uncut: printed, read: readAt });
    if (reading) readings.set(runner, reading);
  }
  if (readings.size === 0) return undefined;
  const all = [...readings.values()];
  const add = (amounts: (number | undefined)[]): number | undefined =>
    amounts.includes(undefined) ? undefined : amounts.reduce((sum: number, amount = 0) => sum + amount, 0);
  const failures = all.flatMap((reading) => reading.failures).slice(0, MOST.failures);
  return {
    runners: [...readings.keys()],
    passed: add(all.map(({ passed }) => passed)),
    failed: add(all.map(({ failed }) => failed)),
    skipped: add(all.map(({ skipped }) => skipped)),
    scripts: add(all.map(({ scripts = 0 }) => scripts)) || undefined,
    failures: failures.map((failure, at) => describeFailure(failure, at < MOST.described, root)),
  };
}
