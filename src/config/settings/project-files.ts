// A project's settings files. They may have come with a clone, so what the user has not trusted is held back.
import { dirname, join } from "node:path";
import type { Environment } from "../environment.ts";
import { ownFolder, type Project, settingsOwner } from "../project.ts";
import type { Source } from "../source.ts";
import { subagentModelFiles } from "../subagent-models.ts";
import { type Candidate, CLAUDE, personalCandidates, readAll, SERVERS_ONLY } from "./candidates.ts";
import type { SettingsFile } from "./file.ts";
import { type Grant, splitByTrust } from "./grants.ts";
import { merge, type Settings, usableValues } from "./merge.ts";
import { DEFAULT_MODE, isWider, modeNamed } from "./modes.ts";
import { readStandings } from "./trust.ts";

/** What the user has set up and said, against which a project's settings are judged. */
interface UserSetUp {
  hasHooks: boolean;
  /** Has a list of allowed servers. */
  listsServers: boolean;
  plugins: string[];
  /** Names of servers in .mcp.json. */
  turnedOff: string[];
  trustsAll: boolean;
}

/** Weakest first. */
export async function readProjectFiles(env: Environment, project: Project): Promise<SettingsFile[]> {
  const downTo = (folder: string): string[] =>
    folder === project.top ? [folder] : [...downTo(dirname(folder)), folder];
  const candidates = downTo(project.root).flatMap((folder): Candidate[] => [
    [join(folder, ".mcp.json"), SERVERS_ONLY],
    [join(folder, ".claude/settings.json"), CLAUDE],
    [join(folder, ".claude/settings.local.json"), CLAUDE],
    [join(folder, ".kerf/settings.json")],
    [join(folder, ".kerf/settings.local.json")],
  ]);
  const files = await readAll(candidates.filter(([path]) => !personalCandidates(env).some(([own]) => own === path)));
  for (const folder of new Set([project.top, project.root]))
    if (folder !== env.home) files.push(...(await subagentModelFiles(folder)));
  return files;
}

/** The project folder that a settings file speaks for. */
const folderOf = ({ path }: SettingsFile): string => dirname(path.endsWith("/.mcp.json") ? path : dirname(path));

/** Whether it can only take away. The user's own hooks and plugins may be guards, so turning those off is not that. */
function onlyNarrows({ values }: Grant, settings: Settings, own: UserSetUp): boolean {
  const { permissions: { defaultMode } = {}, enabledPlugins, disableAllHooks, allowedMcpServers } = values;
  if (allowedMcpServers) return !own.listsServers;
  if (disableAllHooks !== undefined) return !disableAllHooks || !own.hasHooks;
  if (enabledPlugins) return Object.entries(enabledPlugins).every(([id, on]) => on === own.plugins.includes(id));
  if (defaultMode === undefined) return false;
  const { mode, planning, dontAsk } = modeNamed(defaultMode) ?? { mode: "ask" };
  if ((settings.dontAsk && !dontAsk && mode !== "read-only") || (settings.planning && !planning))
    return mode === "read-only";
  return planning === true || !isWider(mode, settings.mode ?? DEFAULT_MODE);
}

/** Merges what is harmless or trusted, and records each grant that needs trust. */
export function addProjectFile(
  settings: Settings,
  file: SettingsFile,
  env: Environment,
  project: Project,
  own: UserSetUp,
): void {
  const { path } = file;
  const source: Source = { path, folder: ownFolder(project, folderOf(file)), owner: "project" };
  const values = usableValues(settings, file);
  for (const name of path.endsWith("/.mcp.json") ? own.turnedOff : []) {
    if (!values.mcpServers?.[name]) continue;
    delete values.mcpServers[name];
    settings.passedOver.push({ path, name, kind: "server", why: "it is in disabledMcpjsonServers", matters: false });
  }
  const { harmless, grants } = splitByTrust(values);
  const standingOf = readStandings(settingsOwner(project), file);
  merge(settings, file, harmless, env, source);
  for (const grant of grants) {
    const needsTrust = !onlyNarrows(grant, settings, own);
    const standing = standingOf(grant);
    if (needsTrust) settings.grants.push({ ...grant, file: path, standing });
    if (!needsTrust || own.trustsAll || standing === "trusted") merge(settings, file, grant.values, env, source);
  }
}
