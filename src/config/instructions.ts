// Which instruction files apply to a session, and to a file in it.
import { dirname, join } from "node:path";
import {
  type Instructions,
  instructionsBetween,
  type InstructionScope,
  loadInstructions,
} from "../workspace/instructions.ts";
import { isWithin } from "../workspace/paths.ts";
import { claudeHome, type Environment } from "./environment.ts";
import type { Project } from "./project.ts";
import type { Plugin } from "./source.ts";

/** What is needed to read instructions and definitions within a session's bounds. */
export interface ReadingScope {
  env: Environment;
  project: Project;
  plugins?: readonly Plugin[];
  /** Only what is inside the root counts. */
  confined: boolean;
  mayList(path: string): boolean;
  warn: InstructionScope["warn"];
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
  const personal = await loadInstructions(confined ? [] : paths, own);
  return [...personal, ...(await instructionsBetween(topOf(reading), project.root, projectScope(reading)))];
}

/** The instructions of the folders between the project's own and a file. */
export function nestedInstructions(reading: ReadingScope, file: string): Promise<Instructions[]> {
  const isBelowRoot = (folder: string): boolean => !isWithin(folder, reading.project.root);
  return instructionsBetween(topOf(reading), dirname(file), projectScope(reading), isBelowRoot);
}
