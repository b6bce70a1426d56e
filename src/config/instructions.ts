// Which instruction files apply to a session, and to a file in it.
import { dirname, join } from "node:path";
import {
  firstInstructions,
  type Instructions,
  instructionsBetween,
  type InstructionScope,
} from "../workspace/instructions.ts";
import { MOST_CONFIG_BYTES, readSource } from "../workspace/files.ts";
import { isWithin, shownPath, statOf } from "../workspace/paths.ts";
import { claudeHome, type Environment } from "./environment.ts";
import type { Project } from "./project.ts";
import type { PassedOver, Plugin } from "./source.ts";

/** What is needed to read instructions and definitions within a session's bounds. */
export interface ReadingScope {
  env: Environment;
  project: Project;
  plugins?: readonly Plugin[];
  /** Only what is inside the root counts. */
  confined: boolean;
  mayList(path: string): boolean;
  warn(message: string): void;
}

export const topOf = ({ project, confined }: ReadingScope): string => (confined ? project.root : project.top);

export const projectScope = (reading: ReadingScope): InstructionScope => ({
  home: reading.env.home,
  warn: reading.warn,
  mayRead: (path) => isWithin(topOf(reading), path) && reading.mayList(path),
});

/** The organisation's and the user's own instructions, then the project's from its top down to the root. */
export async function startingInstructions(reading: ReadingScope): Promise<Instructions[]> {
  const { env, project, confined, warn } = reading;
  const own: InstructionScope = { home: env.home, warn, mayRead: () => true };
  const paths = [
    join(env.managedFolder, "CLAUDE.md"),
    join(claudeHome(env), "CLAUDE.md"),
    join(env.kerfHome, "AGENTS.md"),
  ];
  const personal = confined ? [] : paths;
  const found = await Promise.all(personal.map((path) => firstInstructions([path], own)));
  return [...found.flat(), ...(await instructionsBetween(topOf(reading), project.root, projectScope(reading)))];
}

/** The instructions of the folders between the project's own and a file. */
export function nestedInstructions(reading: ReadingScope, file: string): Promise<Instructions[]> {
  const isBelowRoot = (folder: string): boolean => !isWithin(folder, reading.project.root);
  return instructionsBetween(topOf(reading), dirname(file), projectScope(reading), isBelowRoot);
}

/** Each CLAUDE.md that gives way to another file of its folder, and says something that the other does not. */
export async function shadowedInstructions({ root, top }: Project): Promise<PassedOver[]> {
  const textOf = async (path: string): Promise<string> => (await readSource(path, MOST_CONFIG_BYTES))?.trim() ?? "";
  const found: PassedOver[] = [];
  for (let folder = root; isWithin(top, folder); folder = dirname(folder)) {
    const names = ["AGENTS.md", "CLAUDE.md", ".claude/CLAUDE.md"];
    const [read = "", ...others] = names.filter((name) => statOf(join(folder, name))?.isFile());
    for (const name of others) {
      const path = join(folder, name);
      const winner = await textOf(join(folder, read));
      const own = (await textOf(path)).replace(/^@[./]*(AGENTS|CLAUDE)\.md\s*$/m, "").trim();
      if (winner.includes(own) || winner.includes(`@${name}`) || winner.includes(`@./${name}`)) continue;
      const why = `${read} is read in its place; put the line @${name} there to have both`;
      found.push({ path, name: shownPath(root, path), why, matters: true });
    }
    if (folder === top) break;
  }
  return found;
}
