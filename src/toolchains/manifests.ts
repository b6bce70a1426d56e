// Files that describe both the project and its tests. Only the part that judges is put back, so a new dependency stays.
import { basename, dirname, join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { parse as parseToml, stringify as stringifyToml, TomlError } from "smol-toml";
import { parseRecord } from "../base/parse-record.ts";
import { isRecord, oneLine } from "../base/text.ts";
import { statOf } from "../workspace/paths.ts";
import { TOOLCHAINS } from "./index.ts";
import type { Manifest, Route, Table } from "./toolchain.ts";

/** A file with its tests as they were, and what had happened to them. */
export interface PutBack {
  text: string;
  detail: string;
  /** A script is among what had changed. */
  hasScripts?: boolean;
}

const MANIFESTS = new Map(TOOLCHAINS.flatMap(({ manifests = {} }) => Object.entries(manifests)));

export const isManifest = (path: string): boolean => MANIFESTS.has(basename(path));

export const listsDependencies = (path: string): boolean =>
  isManifest(path) || TOOLCHAINS.some(({ dependencyNames }) => dependencyNames?.test(basename(path)));

const valueAt = (table: unknown, keys: string[]): unknown =>
  keys.reduce((value, key) => (isRecord(value) && Object.hasOwn(value, key) ? value[key] : undefined), table);

function withValue(table: unknown, [key = "", ...rest]: string[], value: unknown): Table {
  const { [key]: inner, ...others } = isRecord(table) ? table : ({} as Table);
  const placed = rest.length > 0 ? withValue(inner, rest, value) : value;
  return placed === undefined ? others : { ...others, [key]: placed };
}

function differences(name: string, old: unknown, now: unknown): string[] {
  if (isDeepStrictEqual(old, now)) return [];
  const tables = [old, now].filter(isRecord);
  if (tables.length > 0)
    return [...new Set(tables.flatMap(Object.keys))].flatMap((key) =>
      differences(`${name}.${key}`, valueAt(old, [key]), valueAt(now, [key])),
    );
  const shown = (value: unknown): string => oneLine(JSON.stringify(value), 60);
  if (now === undefined) return [`${name} removed`];
  return [old === undefined ? `${name} added: ${shown(now)}` : `${name} was ${shown(old)}, is ${shown(now)}`];
}

function putBackKeys(
  file: string,
  [before, after]: [string, string],
  { format, judging, members = [] }: Manifest & { format: "json" | "toml" },
  route?: Route,
): PutBack | undefined {
  const [old, now] = [before, after].map((text) => (format === "json" ? parseRecord(text || "{}") : readToml(text)));
  if (!old || !now) return undefined;
  const { keys: memberKeys, earlier } = lostMembers(file, members, old, now);
  const keys = [...judging(route, old, now), ...memberKeys];
  const details = keys.flatMap((path) => differences(path.join("."), valueAt(old, path), valueAt(now, path)));
  if (details.length === 0) return undefined;
  const changed = keys.filter((path) => !isDeepStrictEqual(valueAt(old, path), valueAt(now, path)));
  const table = changed.reduce((sum, path) => withValue(sum, path, valueAt(earlier, path)), now);
  const text = format === "json" ? `${JSON.stringify(table, undefined, 2)}\n` : stringifyToml(table);
  return {
    text,
    detail: [...new Set(details)].join("; "),
    hasScripts: changed.some((path) => path.includes("scripts")),
  };
}

/** The lists of members that have lost a package which is still there, and `old` with the new members added to them. */
function lostMembers(path: string, lists: string[][], old: Table, now: Table): { keys: string[][]; earlier: Table } {
  const listAt = (table: Table, keys: string[]): string[] =>
    [valueAt(table, keys)].flat().filter((member) => typeof member === "string");
  const isThere = (member: string): boolean =>
    /[*!]/.test(member) || Boolean(statOf(join(dirname(path), member, basename(path))));
  const keys: string[][] = [];
  let earlier = old;
  for (const key of lists) {
    const were = listAt(old, key).filter(isThere);
    const are = listAt(now, key);
    const added = are.filter((member) => !were.includes(member));
    const isExclusion = (member: string): boolean => member.startsWith("!");
    if (were.every((member) => are.includes(member)) && !added.some(isExclusion)) continue;
    keys.push(key);
    earlier = withValue(earlier, key, [...were, ...added.filter((member) => !isExclusion(member))]);
  }
  return { keys, earlier };
}

function readToml(text: string): Table | undefined {
  try {
    return parseToml(text.replace(/^\ufeff/, ""));
  } catch (error) {
    if (error instanceof TomlError) return undefined;
    throw error;
  }
}

function putBackSections(before: string, after: string, tools: string[]): PutBack | undefined {
  const sections = (text: string): string[] => text.split(/^(?=\[)/m).map((section) => section.trimEnd());
  const judges = (section: string): boolean => tools.includes(/^\[(?:tool:)?(\w+)/.exec(section)?.[1] ?? "");
  const old = sections(before).filter(judges);
  if (isDeepStrictEqual(old, sections(after).filter(judges))) return undefined;
  const others = sections(after).filter((section) => !judges(section));
  return { text: `${[...others, ...old].join("\n\n")}\n`, detail: "the runner's settings changed" };
}

function putBackLines(
  before: string,
  after: string,
  { switches, declares }: Manifest & { format: "lines" },
): PutBack | undefined {
  const only = (text: string, other: string): string[] => text.split("\n").filter((line) => !other.includes(line));
  const line =
    only(after, before).find((each) => switches.test(each)) ??
    only(before, after).find((each) => switches.test(each) || declares?.test(each));
  return line ? { text: before, detail: `how tests run changed: ${oneLine(line, 60)}` } : undefined;
}

/** Undefined if the part that judges is the same. A new manifest is compared with an empty one. */
export function putBackManifest(path: string, before: string, after: string, route?: Route): PutBack | undefined {
  const manifest = MANIFESTS.get(basename(path));
  if (manifest?.format === "lines") return putBackLines(before, after, manifest);
  if (manifest?.format === "ini") return putBackSections(before, after, manifest.judging(route));
  return manifest && putBackKeys(path, [before, after], manifest, route);
}
