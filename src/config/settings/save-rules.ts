import { appendFileSync, mkdirSync } from "node:fs";
import { dirname, join } from "node:path";
import { findNodeAtLocation } from "jsonc-parser";
import { withLock } from "../../workspace/lock.ts";
import { isWithin, lstatOf, realPath, smallText } from "../../workspace/paths.ts";
import type { Environment } from "../environment.ts";
import { type Project, settingsOwner } from "../project.ts";
import { editSettings, withValue } from "./edit.ts";
import { parseJsonc } from "./file.ts";
import { loadSettings, localSettingsPath } from "./load.ts";
import { type ProjectGrant, saveTrust } from "./trust.ts";

const ALLOW = ["permissions", "allow"];
const IGNORED = "/settings.local.json";

function withRule(path: string, text: string, rule: string): string {
  const tree = parseJsonc(path, text);
  const rules = (tree && findNodeAtLocation(tree, ALLOW)?.children) ?? [];
  return rules.some(({ value }) => value === rule) ? text : withValue(path, text, [...ALLOW, -1], rule);
}

/** A new .gitignore ignores itself too, so that the answer leaves nothing to commit. */
function keepFromGit(folder: string): void {
  const path = join(folder, ".gitignore");
  if (lstatOf(path)?.isSymbolicLink()) throw new Error(`${path} is a link, which git does not read`);
  const text = smallText(path);
  if (text?.split(/\r?\n/).some((line) => ["*", IGNORED, IGNORED.slice(1)].includes(line))) return;
  const start = text === undefined ? "/.gitignore\n" : text.endsWith("\n") ? "" : "\n";
  appendFileSync(path, `${start}${IGNORED}\n`);
}

/** Saves allow rules as the user's own for this project, and trusts those alone. Resolves to the file's path. */
export async function saveRules(env: Environment, here: Project, rules: readonly string[]): Promise<string> {
  const project = settingsOwner(here);
  const path = localSettingsPath(project);
  mkdirSync(project.store, { recursive: true, mode: 0o700 });
  await withLock(join(project.store, "settings.lock"), async () => {
    const { rulesLockedBy } = await loadSettings(env, project);
    if (rulesLockedBy) throw new Error(`${rulesLockedBy} forbids allow rules other than its own`);
    // A clone could bring a link to the user's own settings, where the rule would hold in every project.
    if (!isWithin(project.top, realPath(path))) throw new Error(`${path} leads outside the project`);
    mkdirSync(dirname(path), { recursive: true });
    keepFromGit(dirname(path));
    await editSettings(path, (text) => rules.reduce((edited, rule) => withRule(path, edited, rule), text));
    const answered = (grant: ProjectGrant): ProjectGrant =>
      grant.kind === "allow rule" && rules.includes(grant.detail ?? "") ? { ...grant, standing: "trusted" } : grant;
    const { grants } = await loadSettings(env, project);
    await saveTrust(project, grants.filter(({ file }) => file === path).map(answered));
  });
  return path;
}
