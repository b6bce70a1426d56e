// The ecosystems that Kerf knows, and the questions that are put to all of them.
import { extname, join } from "node:path";
import { smallText, statOf } from "../workspace/paths.ts";
import { c } from "./c.ts";
import { go } from "./go.ts";
import { jvm } from "./jvm.ts";
import { make } from "./make.ts";
import { node } from "./node.ts";
import { others } from "./others.ts";
import { python } from "./python.ts";
import { ruby } from "./ruby.ts";
import { rust } from "./rust.ts";
import { shell } from "./shell.ts";
import type { Declared, Markers, Program, Toolchain } from "./toolchain.ts";

/** Where several declare a command for the same task, the first is the project's own. */
export const TOOLCHAINS: readonly Toolchain[] = [node, python, rust, go, jvm, ruby, c, others, make, shell];

export const SANDBOX_NEEDS = TOOLCHAINS.flatMap(({ sandbox }) => sandbox ?? []);

export function findToolchain(path: string): Toolchain | undefined {
  const ending = extname(path).slice(1);
  return TOOLCHAINS.find(({ endings }) => endings?.includes(ending));
}

export function findProgram(name: string): Program | undefined {
  for (const key of [name, name.replace(/(?<=[a-z])[\d.]+$/, "")])
    for (const { programs } of TOOLCHAINS) if (Object.hasOwn(programs, key)) return programs[key];
  return undefined;
}

/** Whether a trimmed line of this file has the marker. A file in no known language may have any toolchain's. */
export function markerTest(path: string, marker: keyof Markers): (line: string) => boolean {
  const own = findToolchain(path);
  const patterns = (own ? [own] : TOOLCHAINS).flatMap(({ markers }) => markers?.[marker] ?? []);
  return (line) => patterns.some((pattern) => pattern.test(line));
}

/** What the manifests in a folder say about building, testing and starting the project. */
export function listDeclared(root: string): { toolchain: Toolchain; commands: Declared }[] {
  const folder = {
    has: (name: string) => statOf(join(root, name)) !== undefined,
    text: (name: string) => smallText(join(root, name)) ?? "",
  };
  return TOOLCHAINS.map((toolchain) => ({ toolchain, commands: toolchain.declared?.(folder) ?? {} }));
}

export const readDeclared = (root: string): Declared[] => listDeclared(root).map(({ commands }) => commands);
