import { readdirSync } from "node:fs";
import { join } from "node:path";
import { attempt, statOf } from "../workspace/paths.ts";

const MOST_DEPTH = 4;

function listMarkdownNames(folder: string, depth: number): string[] {
  if (depth > MOST_DEPTH || !statOf(folder)?.isDirectory()) return [];
  return (attempt(() => readdirSync(folder)) ?? []).filter((name) => !/^(\.|node_modules$)/.test(name)).sort();
}

/** The Markdown files in and below a folder. `path` may also be one itself. */
export function markdownFiles(path: string, depth = 0): string[] {
  if (/\.md$/i.test(path)) return [path];
  return listMarkdownNames(path, depth).flatMap((name) => markdownFiles(join(path, name), depth + 1));
}

/** Each SKILL.md in and below a folder. What is below a skill belongs to it. */
export function findSkillFiles(folder: string, depth = 0): string[] {
  const names = listMarkdownNames(folder, depth);
  const skill = names.find((name) => /^skill\.md$/i.test(name));
  if (skill && (depth > 0 || !folder.endsWith("/skills"))) return [join(folder, skill)];
  return names.flatMap((name) => findSkillFiles(join(folder, name), depth + 1));
}
