// Adds one source's values to the settings in force.
import { UsageError } from "../../base/errors.ts";
import { messageOf } from "../../base/text.ts";
import { DEFAULT_COMPACTION } from "../../core/compaction.ts";
import type { Mode } from "../../core/entries.ts";
import type { CompactionSettings } from "../../core/run.ts";
import { escapeGlob, parseRule, type Rule, type Rules } from "../../permissions/rules.ts";
import type { Environment } from "../environment.ts";
import { realFolder } from "../project.ts";
import type { PassedOver, Plugin, Source, Sourced } from "../source.ts";
import type { SettingsFile } from "./file.ts";
import { DEFAULT_MODE, isWider, modeNamed } from "./modes.ts";
import { hookFlaw, serverFlaw, STATUS_LINE } from "./programs.ts";
import type { HookGroup, McpServer, ServerPattern, SettingsValues } from "./schema.ts";
import type { ProjectGrant } from "./trust.ts";

/** Of these, the strongest source's value holds. */
const REPLACED = ["model", "effort", "allowNetwork", "check", "timeoutSeconds", "parallelSubagents"] as const;
/** Of these, each entry is taken by itself. */
const MERGED = ["env", "providerEnv", "endpoints", "models", "lspServers", "enabledPlugins"] as const;
/** These add up. */
const LISTS = ["disabledMcpjsonServers", "subagentModels", "testPaths", "rebuilt"] as const;

/** The settings in force, from all sources. */
export interface Settings
  extends
    Pick<SettingsValues, (typeof REPLACED)[number]>,
    Required<Pick<SettingsValues, (typeof MERGED)[number] | (typeof LISTS)[number]>> {
  hooks: Record<string, Sourced<HookGroup>[]>;
  mcpServers: Record<string, Sourced<McpServer>>;
  plugins: Plugin[];
  mode?: Mode;
  /** Sessions start in plan mode. */
  planning?: boolean;
  dontAsk?: boolean;
  /** The files that turn off all hooks, and that forbid danger-full-access. */
  hooksDisabledBy?: string;
  fullAccessDisabledBy?: string;
  /** Absent, any server that is not denied may run. */
  allowedMcpServers?: ServerPattern[];
  deniedMcpServers: ServerPattern[];
  /** The managed files that leave no allow rules, and no servers, but their own. */
  rulesLockedBy?: string;
  serversLockedBy?: string;
  /** The managed file that lets commands reach no hosts but those of the managed rules. */
  managedHosts?: { path: string; rules: Rule[] };
  /** The only models that the organisation lets anyone use, and the managed file that says so. */
  availableModels?: { names: string[]; path: string };
  rules: Rules;
  addedFolders: string[];
  compaction: CompactionSettings;
  /** The files that were read. */
  files: string[];
  /** All that the project's settings need trust for, given or not. */
  grants: ProjectGrant[];
  passedOver: PassedOver[];
  /** Mistakes that the user should mend. */
  warnings: string[];
}

export const defaultSettings = (): Settings => ({
  rules: { allow: [], ask: [], deny: [] },
  addedFolders: [],
  compaction: { ...DEFAULT_COMPACTION },
  env: {},
  providerEnv: {},
  endpoints: {},
  models: {},
  lspServers: {},
  testPaths: [],
  rebuilt: [],
  enabledPlugins: {},
  disabledMcpjsonServers: [],
  deniedMcpServers: [],
  subagentModels: [],
  hooks: {},
  mcpServers: {},
  plugins: [],
  files: [],
  grants: [],
  passedOver: [],
  warnings: [],
});

/** Claude Code's keys whose absence changes what the agent does or may do. The others set up that program itself. */
const MATTERS =
  /^(permissions\.|hooks\.|enabledPlugins|(sandbox|model|agent|apiKeyHelper|claudeMdExcludes|(allowed|denied)McpServers\..*)$)/;

/** Of the `env` setting, these also decide where Kerf's own requests go, and with what key. */
const PROVIDER_VARIABLE = /^ANTHROPIC_(BASE_URL|API_KEY|AUTH_TOKEN|CUSTOM_HEADERS)$/;

/** Records that a file was read, and what of it has no effect. Gives its values without those, and with `providerEnv`. */
export function usableValues(settings: Settings, file: SettingsFile, allMatter = false): SettingsValues {
  const { path, values, unsupported, foreign } = file;
  const works = (name: string, kind: PassedOver["kind"], flaw?: string): boolean => {
    if (flaw) settings.passedOver.push({ path, name, kind, why: flaw, matters: true });
    return !flaw;
  };
  if (!settings.files.includes(path) && !values.subagentModels) settings.files.push(path);
  if (!foreign && unsupported.length > 0)
    settings.warnings.push(`${path}: Kerf does not support ${unsupported.join(", ")}.`);
  for (const name of foreign ? unsupported : [])
    settings.passedOver.push({
      path,
      name,
      why:
        name === "sandbox"
          ? "Kerf has its own, and takes only its domains and some denials, as rules"
          : "Kerf does not read this key",
      matters: allMatter || MATTERS.test(name),
    });
  const { statusLine, ...others } = values;
  const written = { ...values.hooks, ...(statusLine?.command && { [STATUS_LINE]: [{ hooks: [statusLine] }] }) };
  const hooks = Object.entries(written).map(([event, groups]): [string, HookGroup[]] => [
    event,
    groups.map((group) => ({
      ...group,
      hooks: group.hooks.filter((hook) => works(event, "hook", hookFlaw(event, hook))),
    })),
  ]);
  const servers = Object.entries(values.mcpServers ?? {}).filter(
    ([name, server]) => server.disabled || works(name, "server", serverFlaw(server)),
  );
  const providerEnv = Object.entries(values.env ?? {}).filter(([name]) => PROVIDER_VARIABLE.test(name));
  return {
    ...others,
    hooks: Object.fromEntries(hooks),
    mcpServers: Object.fromEntries(servers),
    providerEnv: Object.fromEntries(providerEnv),
  };
}

function mergeMode(settings: Settings, file: SettingsFile, name: string): void {
  const named = modeNamed(name);
  const { mode, planning = false, dontAsk = false } = named ?? { mode: "ask" };
  // Neither a plan nor a guess may widen what holds so far.
  const mayWiden = named && !planning;
  if (mayWiden || !isWider(mode, settings.mode ?? DEFAULT_MODE)) settings.mode = mode;
  Object.assign(settings, { planning, dontAsk });
  if (!named)
    settings.warnings.push(
      `${file.where(["permissions", "defaultMode"])}: Kerf does not know the mode "${name}", and takes ${settings.mode}.`,
    );
}

type List = keyof Rules | "additionalDirectories";
/** JSON has no comments, so people head the parts of a long list with entries such as "// Git" or "--- Git ---". */
const HEADING = /^\s*($|#|\/\/(?!\S*\/)|[-=_]{2})/;

function mergePermissions(
  settings: Settings,
  file: SettingsFile,
  values: SettingsValues,
  env: Environment,
  base: string,
): void {
  const { permissions = {} } = values;
  if (permissions.defaultMode) mergeMode(settings, file, permissions.defaultMode);
  if (permissions.disableBypassPermissionsMode) settings.fullAccessDisabledBy = file.path;
  const locate = (key: List, text: unknown): string =>
    file.where(["permissions", key, ((file.values.permissions?.[key] ?? []) as unknown[]).indexOf(text)]);
  const each = (key: List, take: (text: string) => unknown): void => {
    for (const text of permissions[key] ?? []) {
      if (typeof text === "string" && key !== "additionalDirectories" && HEADING.test(text)) continue;
      try {
        take(typeof text === "string" ? text : `<${JSON.stringify(text)}>`);
      } catch (error) {
        const [where, why] = [locate(key, text), messageOf(error)];
        if (key === "deny" || key === "ask")
          throw new UsageError(`${where}: ${why} Kerf will not run without this ${key} rule, so mend or remove it.`);
        // Less is allowed without it, which is safe, and another program's lists are long.
        if (file.foreign) settings.passedOver.push({ path: where, name: `permissions.${key}`, why, matters: true });
        else settings.warnings.push(`${where}: ${why} It is not in force.`);
      }
    }
  };
  const anchors = { root: base, home: env.home };
  // Kerf's sessions hold the output that the model is told to read. The rest of them is hidden in any case.
  const sessions = `Read(/${escapeGlob(env.kerfHome)}/sessions)`;
  const reopened = file.sandbox?.reopened.length ? [...file.sandbox.reopened, sessions] : undefined;
  for (const kind of ["allow", "ask", "deny"] as const)
    each(kind, (text) => {
      const except = kind === "deny" && file.sandbox?.unreadable.includes(text) ? reopened : undefined;
      settings.rules[kind].push({
        ...parseRule(text, { ...anchors, allows: kind === "allow", except }),
        file: file.path,
      });
    });
  each("additionalDirectories", (text) => settings.addedFolders.push(realFolder(env, text, "The folder", base)));
}

/** `values` are all or part of the file's. */
export function merge(
  settings: Settings,
  file: SettingsFile,
  values: SettingsValues,
  env: Environment,
  source: Source,
): void {
  const { hooks = {}, mcpServers = {} } = values;
  for (const key of REPLACED) Object.assign(settings, { [key]: values[key] ?? settings[key] });
  for (const key of [...MERGED, "compaction"] as const) Object.assign(settings[key], values[key]);
  for (const key of LISTS) settings[key].push(...(values[key] ?? []));
  settings.deniedMcpServers.push(...(values.deniedMcpServers ?? []));
  if (values.allowedMcpServers)
    settings.allowedMcpServers = [...(settings.allowedMcpServers ?? []), ...values.allowedMcpServers];
  for (const [event, groups] of Object.entries(hooks))
    settings.hooks[event] = [...(settings.hooks[event] ?? []), ...groups.map((group) => ({ ...group, source }))];
  for (const [name, server] of Object.entries(mcpServers))
    settings.mcpServers[source.plugin ? `plugin:${source.plugin.name}:${name}` : name] = { ...server, source };
  if (values.disableAllHooks) settings.hooksDisabledBy = file.path;
  mergePermissions(settings, file, values, env, source.folder);
}

/** Takes hooks out again, and records why. */
export function dropHooks(settings: Settings, path: string, why: string, isOff: (source: Source) => boolean): void {
  for (const [event, groups] of Object.entries(settings.hooks)) {
    settings.hooks[event] = groups.filter(({ source }) => !isOff(source));
    for (const _hook of groups.flatMap(({ source, hooks }) => (isOff(source) ? hooks : [])))
      settings.passedOver.push({ path, name: event, kind: "hook", why, matters: false });
  }
}
