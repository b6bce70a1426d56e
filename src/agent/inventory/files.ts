// The rows for instructions and definitions, and for the files beside them that nothing loads.
import { readdirSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { groupBy } from "../../base/lists.ts";
import { count, oneLine } from "../../base/text.ts";
import { type ReadingScope, startingInstructions } from "../../config/instructions.ts";
import {
  type Definition,
  type DefinitionKind,
  findDefinitions,
  unsupportedFields,
} from "../../extensions/definitions.ts";
import { findRules } from "../../extensions/rules.ts";
import { mayList } from "../../permissions/decide.ts";
import type { SkippedFile } from "../../workspace/instructions.ts";
import { attempt, formatBytes, isWithin, realPath } from "../../workspace/paths.ts";
import { mayChooseModel } from "../subagents/subagent-model.ts";
import { distinct, describeOrigin, shortenPath, type InventoryRow, type InventorySubject } from "./rows.ts";

const MOST_FILES = 5000;
const LONGEST_DESCRIPTION = 110;

function modelWords(definition: Definition, subject: InventorySubject): string | undefined {
  const name = definition.fields.get("model");
  if (!name || name === "inherit") return undefined;
  return mayChooseModel(definition, name, subject) ? name : `${name}, once trusted`;
}

/** Reads what a session would, and notes each path that it meets and each problem. */
export class FileSurvey {
  readonly problems: InventoryRow[] = [];
  readonly #subject: InventorySubject;
  readonly #reading: ReadingScope;
  readonly #met: string[] = [];

  constructor(subject: InventorySubject) {
    const { env, project, settings, bounds } = subject;
    this.#subject = subject;
    this.#reading = {
      env,
      project,
      plugins: settings.plugins,
      confined: false,
      mayList: (path) => mayList({ ...bounds, mode: "ask", planning: false }, path),
      warn: this.warn,
    };
  }

  readonly warn = (message: string, skipped?: SkippedFile): void => {
    const { path, why = message } = skipped ?? {};
    if (path) this.#met.push(path);
    this.problems.push({ name: path ? shortenPath(this.#subject, path) : "", detail: why, state: "missed" });
  };

  async instructionRows(): Promise<InventoryRow[]> {
    const always = (await startingInstructions(this.#reading)).map((found) => ({ ...found, globs: [] }));
    return [...always, ...(await findRules(this.#reading))].map(({ path, text, globs }) => {
      this.#met.push(path);
      const detail = formatBytes(Buffer.byteLength(text)) + (globs.length > 0 ? `, for ${distinct(globs)}` : "");
      return { name: shortenPath(this.#subject, path), detail };
    });
  }

  /** A row for each folder, or in full, for each definition. */
  async definitionRows(kind: DefinitionKind, inFull: boolean): Promise<InventoryRow[]> {
    const subject = this.#subject;
    const meet = ({ path, folder }: Definition): unknown => this.#met.push(kind === "skills" ? folder : path);
    const definitions = await findDefinitions(this.#reading, kind, (weaker, stronger) => {
      meet(weaker);
      const detail = `${shortenPath(subject, stronger.path)} has the same name, and wins`;
      this.problems.push({ name: shortenPath(subject, weaker.path), detail, state: "idle" });
    });
    definitions.forEach(meet);
    if (!inFull)
      return groupBy(definitions, ({ source }) => describeOrigin(subject, source)).map(([name, own]) => ({
        name,
        detail: distinct(
          own.map(({ name: full, source: { plugin } }) => (plugin ? full.slice(plugin.name.length + 1) : full)),
        ),
      }));
    return definitions.map((definition) => {
      const { name, description, source } = definition;
      const ignored = unsupportedFields(definition);
      const facts = [
        describeOrigin(subject, source),
        kind === "agents" && modelWords(definition, subject),
        ignored.length > 0 && `ignores ${distinct(ignored)}`,
      ];
      return { name, detail: `${oneLine(description, LONGEST_DESCRIPTION)} (${facts.filter(Boolean).join("; ")})` };
    });
  }

  /** Call it last: it gives the files of the project's set-up and of plugins that no other row stands for. */
  otherRows(known: readonly string[]): InventoryRow[] {
    const subject = this.#subject;
    const { env, project, settings, bounds } = subject;
    const met = [...this.#met, ...known];
    const own = [project.top, project.root]
      .filter((folder) => folder !== env.home)
      .map((folder) => join(folder, ".claude"));
    const holders = [...new Set([...own, ...settings.plugins.map(({ root }) => root)])];
    return holders.flatMap((holder) => {
      const others = filesBelow(holder).filter(
        (path) => !met.some((each) => isWithin(each, path) || isWithin(each, attempt(() => realPath(path)) ?? path)),
      );
      const groups = groupBy(others, (path) => relative(holder, path).replace(/\/.*/s, "/"));
      const labels = groups.map(([name, files]) => {
        if (!name.endsWith("/")) return name;
        const isForHooks =
          files.some((path) => bounds.guarded.some((guarded) => isWithin(guarded, path))) || name === "hooks/";
        return `${name} (${count(files.length, "file")}${isForHooks ? ", for hooks to run" : ""})`;
      });
      return labels.length > 0
        ? { name: shortenPath(subject, holder), detail: distinct(labels), state: "idle" as const }
        : [];
    });
  }
}

/** Links are not followed. Worktrees and packages are trees of their own. */
function filesBelow(top: string): string[] {
  const files: string[] = [];
  const folders = [top];
  for (const folder of folders)
    for (const entry of attempt(() => readdirSync(folder, { withFileTypes: true })) ?? []) {
      const path = join(folder, entry.name);
      if (entry.name === ".git" || files.length >= MOST_FILES) continue;
      const isTree = entry.name === "node_modules" || (entry.name === "worktrees" && dirname(path) === top);
      (entry.isDirectory() && !isTree ? folders : files).push(path);
    }
  return files.sort();
}
