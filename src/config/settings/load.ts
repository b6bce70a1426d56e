// Reads every source of settings, and merges them, weakest first.
import { join } from "node:path";
import type { Environment } from "../environment.ts";
import { type Project, settingsOwner } from "../project.ts";
import type { Plugin, Source } from "../source.ts";
import { personalCandidates, readAll } from "./candidates.ts";
import { readClaudeState } from "./claude-state.ts";
import type { SettingsFile } from "./file.ts";
import { enforceLocks, readManaged } from "./managed.ts";
import { defaultSettings, dropHooks, merge, type Settings, usableValues } from "./merge.ts";
import { addProjectFile, readProjectFiles } from "./project-files.ts";

export { defaultSettings, type Settings };

/** What flags add to the files. */
export interface SettingsOptions {
  /** Trusts all of the project's settings, for this run. */
  trust?: boolean;
  /** Each is a file's path or JSON text. They are the user's own, and stronger than every file. */
  settings?: string[];
  pluginDirs?: string[];
}

/** The user's own settings for one project. Git ignores the file. */
export const localSettingsPath = ({ root }: Project): string => join(root, ".kerf/settings.local.json");

async function readGiven({ cwd }: Environment, given: readonly string[]): Promise<SettingsFile[]> {
  if (given.length === 0) return [];
  const { readGivenSettings } = await import("./file.ts");
  return Promise.all(given.map((each) => readGivenSettings("--settings", each, cwd, { foreign: true })));
}

const listEnabledPlugins = ({ enabledPlugins }: Settings): string[] =>
  Object.keys(enabledPlugins).filter((id) => enabledPlugins[id]);

function dropServers(settings: Settings, names: readonly string[]): void {
  for (const [name, { source }] of Object.entries(settings.mcpServers)) {
    if (!names.includes(name)) continue;
    delete settings.mcpServers[name];
    settings.passedOver.push({ path: source.path, name, kind: "server", why: "you turned it off", matters: false });
  }
}

export async function loadSettings(
  env: Environment,
  project: Project,
  options: SettingsOptions = {},
): Promise<Settings> {
  const { pluginDirs = [] } = options;
  const owner = settingsOwner(project);
  const state = await readClaudeState(env, owner);
  const personal = await readAll(personalCandidates(env));
  const shared = await readProjectFiles(env, owner);
  const given = await readGiven(env, options.settings ?? []);
  const managed = await readManaged(env);
  const settings = { ...defaultSettings(), passedOver: state.passedOver };

  function addOwn(file: SettingsFile | undefined, plugin?: Plugin): void {
    if (!file) return;
    const source: Source = { path: file.path, folder: project.root, owner: "user", plugin };
    merge(settings, file, usableValues(settings, file), env, source);
  }
  for (const file of [state.everywhere, ...personal]) addOwn(file);

  const plugins = listEnabledPlugins(settings);
  const hasHooks = plugins.length + pluginDirs.length > 0 || [...personal, ...given].some(({ values }) => values.hooks);
  const listsServers = [...personal, ...given, ...managed].some(({ values }) => values.allowedMcpServers);
  const turnedOff = [state.here, ...personal, ...shared, ...given, ...managed].flatMap(
    (file) => file?.values.disabledMcpjsonServers ?? [],
  );
  const own = { hasHooks, listsServers, plugins, turnedOff, trustsAll: options.trust ?? false };
  for (const file of shared) addProjectFile(settings, file, env, project, own);
  for (const file of [state.here, ...given]) addOwn(file);
  for (const file of managed) {
    const source: Source = { path: file.path, folder: project.root, owner: "organisation" };
    merge(settings, file, usableValues(settings, file, true), env, source);
  }

  const wanted = { ids: listEnabledPlugins(settings), folders: pluginDirs };
  if (wanted.ids.length + wanted.folders.length > 0) {
    const { findPlugins } = await import("../plugins.ts");
    for (const { plugin, files } of await findPlugins(env, project, wanted, settings.passedOver)) {
      settings.plugins.push(plugin);
      for (const file of files) addOwn(file, plugin);
    }
  }

  // A project may always turn off its own hooks, and only an organisation its own.
  const hooksOff = settings.hooksDisabledBy ?? shared.find(({ values }) => values.disableAllHooks)?.path;
  const isOff = (source: Source): boolean =>
    source.owner === "organisation"
      ? managed.some(({ path }) => path === hooksOff)
      : source.owner === "project" || Boolean(settings.hooksDisabledBy);
  if (hooksOff) dropHooks(settings, hooksOff, "disableAllHooks is set", isOff);
  enforceLocks(settings, managed);
  dropServers(settings, state.disabledServers);
  if (settings.fullAccessDisabledBy && settings.mode === "danger-full-access") settings.mode = "ask";
  if (options.trust) settings.grants = settings.grants.map((grant) => ({ ...grant, standing: "trusted" }));
  return settings;
}
