// `.claude/rules`: instructions in many files, each for all of the work or for the paths in its header.
import { join } from "node:path";
import { asClause, messageOf } from "../base/text.ts";
import { claudeHome } from "../config/environment.ts";
import { projectScope, type ReadingScope, topOf } from "../config/instructions.ts";
import { markdownFiles } from "../config/markdown-files.ts";
import { parseRule } from "../permissions/rules.ts";
import { type Instructions, loadInstructions, warnOfSkipped } from "../workspace/instructions.ts";
import { splitFrontMatter } from "./front-matter.ts";

export interface RuleFile extends Instructions {
  /** Empty for a rule that always applies. */
  globs: string[];
  covers(file: string): boolean;
}

/** From `[a, b]`, `a, b` or a list that is no valid YAML, such as one with a bare `**`. Braces keep their commas. */
const parseGlobs = (value = ""): string[] =>
  (
    value
      .replace(/^\[(.*)\]$/s, "$1")
      .replace(/(^|\s)- /g, ",")
      .match(/(?:\{[^}]*\}|[^,])+/g) ?? []
  )
    .map((glob) => glob.trim().replace(/^(["'])(.*)\1$/, "$2"))
    .filter(Boolean);

/** The user's, then the project's from its top down. */
export async function findRules(reading: ReadingScope): Promise<RuleFile[]> {
  const { env, project, confined, warn } = reading;
  const own = {
    folder: join(claudeHome(env), "rules"),
    base: project.root,
    scope: { home: env.home, warn, mayRead: () => true },
  };
  const shared = [...new Set([topOf(reading), project.root])]
    .map((base) => ({ folder: join(base, ".claude/rules"), base, scope: projectScope(reading) }))
    .filter(({ folder }) => confined || folder !== own.folder);
  const rules: RuleFile[] = [];
  for (const { folder, base, scope } of confined ? shared : [own, ...shared])
    for (const path of markdownFiles(folder)) {
      try {
        const [found] = await loadInstructions([path], scope);
        const { fields, body } = await splitFrontMatter(found?.text ?? "");
        const globs = parseGlobs(fields.get("paths"));
        const matchers = globs.map((glob) => parseRule(`Read(${glob})`, { root: base, home: env.home }).matches);
        if (body)
          rules.push({
            path,
            text: body,
            globs,
            covers: (file) => matchers.some((matches) => matches?.(file) ?? true),
          });
      } catch (error) {
        warnOfSkipped(reading, { path, why: `not loaded: ${asClause(messageOf(error))}.` });
      }
    }
  return rules;
}

/** The rules for a file, or without one, those that always apply. */
export async function matchRules(reading: ReadingScope, file?: string): Promise<Instructions[]> {
  return (await findRules(reading)).filter((rule) =>
    file === undefined ? rule.globs.length === 0 : rule.covers(file),
  );
}
