// Plugins in Claude Code's layout: those that it has installed, and those that --plugin-dir names.
import { basename, join, resolve } from "node:path";
import { getNodeValue } from "jsonc-parser";
import { UsageError } from "../base/errors.ts";
import { isRecord, messageOf } from "../base/text.ts";
import { readConfigText } from "../workspace/files.ts";
import { isWithin, realPath, statOf } from "../workspace/paths.ts";
import { claudeHome, type Environment } from "./environment.ts";
import { type Project, realFolder, settingsOwner } from "./project.ts";
import { parseJsonc, parseSettings, type SettingsFile } from "./settings/file.ts";
import type { PassedOver, Plugin } from "./source.ts";

export interface FoundPlugin {
  plugin: Plugin;
  /** Its hooks and servers. */
  files: SettingsFile[];
}

type Json = Record<string, unknown>;

const MANIFEST = ".claude-plugin/plugin.json";
/** What a plugin can hold and Kerf does not load: the manifest's key, and the usual place. */
const UNSUPPORTED = { lspServers: ".lsp.json", outputStyles: "output-styles", settings: "settings.json", bin: "bin" };

async function readJson(path: string): Promise<Json | undefined> {
  const text = await readConfigText(path);
  const tree = text === undefined ? undefined : parseJsonc(path, text);
  return tree && (getNodeValue(tree) as Json);
}

function inside(root: string, given: string): string {
  const path = resolve(root, given);
  if (!isWithin(root, path)) throw new Error(`${given} is outside the plugin`);
  return path;
}

/** The usual file, then what the manifest names or holds. Either may leave out the key around its content. */
async function programFiles(
  root: string,
  manifest: Json,
  key: "hooks" | "mcpServers",
  usual: string,
): Promise<SettingsFile[]> {
  const entries = [usual, manifest[key] ?? []]
    .flat()
    .map((entry) => (typeof entry === "string" ? inside(root, entry) : entry));
  const files: SettingsFile[] = [];
  for (const entry of new Set(entries)) {
    const content = typeof entry === "string" ? await readJson(entry) : entry;
    if (content === undefined && entry === join(root, usual)) continue;
    if (!isRecord(content)) throw new Error(`its manifest's ${key} names nothing that Kerf can read`);
    const path = typeof entry === "string" ? entry : join(root, MANIFEST);
    files.push(
      parseSettings(path, JSON.stringify({ [key]: content[key] ?? content }), { foreign: true, excerpt: true }),
    );
  }
  return files;
}

async function readPlugin(
  env: Environment,
  root: string,
  fallbackName: string,
  passedOver: PassedOver[],
): Promise<FoundPlugin> {
  const manifest = (await readJson(join(root, MANIFEST))) ?? {};
  const name = (typeof manifest.name === "string" && manifest.name ? manifest.name : fallbackName).replace(
    /[^\w-]/g,
    "-",
  );
  const listPlaces = (kind: string): string[] => [
    ...new Set(
      [kind, manifest[kind]].flat().flatMap((given) => (typeof given === "string" ? inside(root, given) : [])),
    ),
  ];
  const places = { skills: listPlaces("skills"), commands: listPlaces("commands"), agents: listPlaces("agents") };
  const files = [
    ...(await programFiles(root, manifest, "hooks", "hooks/hooks.json")),
    ...(await programFiles(root, manifest, "mcpServers", ".mcp.json")),
  ];
  const hasContent = files.length > 0 || Object.values(places).some((paths) => paths.some(statOf));
  if (!hasContent && !statOf(join(root, MANIFEST))) throw new Error(`it has no ${MANIFEST}, and nothing to load`);
  for (const [key, place] of Object.entries(UNSUPPORTED))
    if (manifest[key] !== undefined || statOf(join(root, place)))
      passedOver.push({
        path: root,
        name: `${name}'s ${key}`,
        why: "Kerf does not support it",
        matters: key !== "outputStyles",
      });
  return { plugin: { name, root, data: join(env.kerfHome, "plugins", name), places }, files };
}

/** An installation for this project comes before one for the user. The index's first format had one, not a list. */
function installedFolder(index: Json | undefined, id: string, { root, top }: Project): string {
  const installations = [isRecord(index?.plugins) ? index.plugins[id] : []].flat().filter(isRecord);
  const chosen =
    installations.find(({ projectPath }) => projectPath === root || projectPath === top) ??
    installations.find(({ projectPath }) => projectPath === undefined) ??
    installations[0];
  const folder = chosen?.installPath;
  if (typeof folder !== "string" || !statOf(folder)?.isDirectory())
    throw new Error("Claude Code has not installed it here");
  return realPath(folder);
}

/** Of two with one name, a folder that the user gave stays. Throws a UsageError if such a folder is no plugin. */
export async function findPlugins(
  env: Environment,
  project: Project,
  wanted: { ids: readonly string[]; folders: readonly string[] },
  passedOver: PassedOver[],
): Promise<FoundPlugin[]> {
  const found: FoundPlugin[] = [];
  const indexPath = join(claudeHome(env), "plugins/installed_plugins.json");
  let index: Json | undefined;
  for (const id of wanted.ids) {
    try {
      index ??= await readJson(indexPath);
      const root = installedFolder(index, id, settingsOwner(project));
      found.push(await readPlugin(env, root, id.replace(/@.*/, ""), passedOver));
    } catch (error) {
      passedOver.push({ path: indexPath, name: id, kind: "plugin", why: messageOf(error), matters: true });
    }
  }
  for (const given of wanted.folders) {
    const root = realFolder(env, given, "--plugin-dir");
    const plugin = await readPlugin(env, root, basename(root), passedOver).catch((error: unknown) => {
      throw new UsageError(`--plugin-dir ${root}: ${messageOf(error).replace(/\.$/, "")}.`);
    });
    found.push(plugin);
  }
  return [...new Map(found.map((each) => [each.plugin.name, each])).values()];
}
