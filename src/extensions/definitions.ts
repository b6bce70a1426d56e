// Finds the Markdown files that define skills, commands and subagents.
import { basename, dirname, join, relative } from "node:path";
import { asClause, messageOf, oneLine, plain } from "../base/text.ts";
import { readConfigText } from "../workspace/files.ts";
import { warnOfSkipped } from "../workspace/instructions.ts";
import { isWithin, realPath } from "../workspace/paths.ts";
import type { ReadingScope } from "../config/instructions.ts";
import { claudeHome } from "../config/environment.ts";
import { markdownFiles, findSkillFiles } from "../config/markdown-files.ts";
import type { Source } from "../config/source.ts";
import { type Headed, splitFrontMatter } from "./front-matter.ts";

export type DefinitionKind = "skills" | "commands" | "agents";

export interface Definition extends Headed {
  kind: DefinitionKind;
  name: string;
  description: string;
  /** Real paths. */
  path: string;
  folder: string;
  source: Source;
}

const LONGEST_DESCRIPTION = 1024;

/** Fields that Kerf acts on, or that only describe the file. */
const INFORMATIVE = "name description license compatibility metadata version author tags category color".split(" ");
const UNDERSTOOD: Record<DefinitionKind, string[]> = {
  skills: ["argument-hint", "disable-model-invocation", "user-invocable", "when_to_use"],
  commands: ["argument-hint", "disable-model-invocation"],
  agents: ["tools", "disallowedtools", "maxturns", "model", "permissionmode"],
};

/** Strongest first: the project's, from its root up, then the user's, then the plugins'. */
function listSources({ env, project, plugins = [] }: ReadingScope, kind: DefinitionKind): Source[] {
  const own = kind === "skills" ? ".agents" : ".kerf";
  const personal = [kind === "skills" ? join(env.home, own) : env.kerfHome, claudeHome(env)];
  const shared = [project.root, project.top].flatMap((folder) => [join(folder, own), join(folder, ".claude")]);
  const folders = [...new Set([...shared, ...personal])].map((holder): Source => ({
    path: join(holder, kind),
    folder: personal.includes(holder) ? project.root : dirname(holder),
    owner: personal.includes(holder) ? "user" : "project",
  }));
  const ofPlugins = plugins.flatMap((plugin) =>
    plugin.places[kind].map((path): Source => ({ path, folder: project.root, owner: "user", plugin })),
  );
  return [...folders, ...ofPlugins];
}

const listDefinitionFiles = ({ path }: Source, kind: DefinitionKind): string[] =>
  kind === "skills" ? findSkillFiles(path) : markdownFiles(path);

/** A plugin's names start with its own. */
function chooseName(kind: DefinitionKind, source: Source, file: string, { fields }: Headed): string {
  const stem = (relative(source.path, file) || basename(file)).replace(/\.md$/i, "");
  const own =
    kind === "commands"
      ? stem.replaceAll("/", ":")
      : fields.get("name") || basename(kind === "skills" ? dirname(file) : stem);
  const prefix = source.plugin ? `${source.plugin.name}:` : "";
  return own.startsWith(prefix) ? own : prefix + own;
}

async function read(kind: DefinitionKind, source: Source, file: string, path: string): Promise<Definition | undefined> {
  const text = await readConfigText(path);
  if (text === undefined) throw new Error("it is a link to nothing");
  const headed = await splitFrontMatter(plain(text));
  const { fields, body } = headed;
  if (fields.size === 0 && /^readme\.md$/i.test(basename(file))) return undefined;
  if (!body && !fields.has("description")) throw new Error("it is empty");
  const description = [fields.get("description") ?? /^[#\s]*(.*)/.exec(body)?.[1], fields.get("when_to_use")];
  return {
    ...headed,
    kind,
    name: oneLine(chooseName(kind, source, file, headed), 100).replaceAll(" ", "-"),
    description: oneLine(description.join(" "), LONGEST_DESCRIPTION),
    path,
    folder: realPath(dirname(file)),
    source,
  };
}

/** Sorted by name. Of two with one name, the stronger stays. A file that can't be used is named and passed over. */
export async function findDefinitions(
  reading: ReadingScope,
  kind: DefinitionKind,
  onShadowed?: (weaker: Definition, stronger: Definition) => void,
): Promise<Definition[]> {
  const found = new Map<string, Definition>();
  for (const source of listSources(reading, kind))
    for (const file of listDefinitionFiles(source, kind)) {
      try {
        const path = realPath(file);
        // A cloned repository must not pull in the user's files by a link.
        const inside = [path, realPath(dirname(file))].every((each) => isWithin(reading.project.top, each));
        if (source.owner === "project" && !(inside && reading.mayList(path)))
          throw new Error("it is outside the project, or a rule denies it");
        const definition = await read(kind, source, file, path);
        if (!definition) continue;
        const stronger = found.get(definition.name);
        if (!stronger) found.set(definition.name, definition);
        else if (stronger.path !== path) onShadowed?.(definition, stronger);
      } catch (error) {
        warnOfSkipped(reading, { path: file, why: `not loaded: ${asClause(messageOf(error))}.` });
      }
    }
  return [...found.values()].sort((a, b) => (a.name < b.name ? -1 : 1));
}

/** A plugin's definition also answers to its short name, while no other has that. */
export function definitionNamed(definitions: readonly Definition[], name: string): Definition | undefined {
  const [short, ...others] = definitions.filter((each) => each.name.endsWith(`:${name}`));
  return definitions.find((each) => each.name === name) ?? (others.length === 0 ? short : undefined);
}

/** The fields that have no effect here. */
export const unsupportedFields = ({ kind, fields }: Definition): string[] =>
  [...fields]
    .filter(([name, value]) => !INFORMATIVE.includes(name) && !UNDERSTOOD[kind].includes(name) && value !== "inherit")
    .map(([name]) => name);

/** For when a definition is used, so that a large collection stays quiet. */
export function warnOfUnsupported(definition: Definition, warn: (message: string) => void): void {
  const names = unsupportedFields(definition);
  if (names.length > 0) warn(`${definition.path}: Kerf does not support ${names.join(", ")}.`);
}

/** One row each. Descriptions are shortened evenly to stay near `characters` in all. */
export function listing(items: readonly Pick<Definition, "name" | "description">[], characters: number): string {
  const each = Math.max(80, Math.floor(characters / items.length));
  return items.map(({ name, description }) => `- ${name}: ${oneLine(description, each)}`).join("\n");
}
