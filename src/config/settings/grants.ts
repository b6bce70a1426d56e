// A project's settings, cut into the single things that a user can trust or not.
import { isRecord } from "../../base/text.ts";
import { shellQuote } from "../../workspace/paths.ts";
import { modeNamed } from "./modes.ts";
import type { HookSetting, McpServer, SettingsValues } from "./schema.ts";

export interface Grant {
  kind: "hook" | "MCP server" | "plugin" | "allow rule" | "setting";
  /** What it would do, such as "run `lint.sh`". Grants that share this are shown together. */
  does: string;
  /** What sets it apart from those, such as a hook's event. */
  detail?: string;
  /** This part of the settings alone. */
  values: SettingsValues;
}

export const commandLine = ({ command = "", args }: HookSetting | McpServer): string =>
  args ? [command, ...args].map(shellQuote).join(" ") : command;

const pairs = (values: Record<string, string> = {}, joint: string): string[] =>
  Object.entries(values).map(([name, value]) => `${name}${joint}${value}`);

function serverWords(name: string, server: McpServer): string {
  const { url, command, cwd, env, headers, oauth } = server;
  const extras = [...pairs(env, "="), ...pairs(headers, ": "), ...(oauth ? [`oauth ${JSON.stringify(oauth)}`] : [])];
  const ways = [command && `start \`${commandLine(server)}\`${cwd ? ` in ${cwd}` : ""}`, url && `connect to ${url}`];
  return `${ways.filter(Boolean).join(" or ") || "list nothing"} as the MCP server ${name}${extras.length > 0 ? `, with ${extras.join(", ")}` : ""}`;
}

function otherWords(key: string, value: unknown): string {
  const text = typeof value === "string" ? value : JSON.stringify(value);
  if (key.startsWith("endpoints."))
    return `send requests for ${key.replace("endpoints.", "")}/ models as set here: ${text}`;
  if (key.startsWith("lspServers.")) return `start the language server ${text}`;
  if (key === "model") return `use the model ${text}`;
  if (key === "check") return `run \`${text}\` to check the work`;
  if (key === "allowNetwork" && value) return "give sandboxed commands the network";
  if (key === "disableAllHooks") return "turn off your own hooks";
  return `set ${key} to ${text}`;
}

const setting = (does: string, values: SettingsValues, detail?: string): Grant => ({
  kind: "setting",
  does,
  detail,
  values,
});

/** A table, such as that of endpoints, gives a grant for each of its entries. */
function settingGrants(key: string, value: unknown): Grant[] {
  if (isRecord(value))
    return Object.entries(value).map(([name, entry]) =>
      setting(otherWords(`${key}.${name}`, entry), { [key]: { [name]: entry } }),
    );
  // An empty list of allowed servers allows none.
  const saysNothing = Array.isArray(value) && value.length === 0 && key !== "allowedMcpServers";
  return saysNothing ? [] : [setting(otherWords(key, value), { [key]: value })];
}

function permissionGrants({
  allow = [],
  additionalDirectories = [],
  defaultMode,
}: SettingsValues["permissions"] & {}): Grant[] {
  const mode = defaultMode && modeNamed(defaultMode)?.mode;
  return [
    ...(defaultMode ? [setting(`start in ${mode ?? "ask"} mode`, { permissions: { defaultMode } })] : []),
    ...additionalDirectories.map((folder) =>
      setting("read and write in", { permissions: { additionalDirectories: [folder] } }, folder),
    ),
    ...allow.map((rule): Grant => {
      const detail = typeof rule === "string" ? rule : JSON.stringify(rule);
      return { kind: "allow rule", does: "allow without asking", detail, values: { permissions: { allow: [rule] } } };
    }),
  ];
}

function hookGrants(hooks: SettingsValues["hooks"] = {}): Grant[] {
  return Object.entries(hooks).flatMap(([event, groups]) =>
    groups.flatMap(({ matcher, hooks: own }) =>
      own.map((hook): Grant => ({
        kind: "hook",
        does: `run \`${commandLine(hook)}\``,
        detail: matcher ? `${event} (${matcher})` : event,
        values: { hooks: { [event]: [{ matcher, hooks: [hook] }] } },
      })),
    ),
  );
}

/** Only what is named here is harmless, so a new setting needs trust until someone decides otherwise. */
export function splitByTrust(values: SettingsValues): { harmless: SettingsValues; grants: Grant[] } {
  const {
    $schema: _schema,
    effort,
    compaction,
    disabledMcpjsonServers,
    deniedMcpServers,
    rebuilt = [],
    permissions = {},
    ...sensitive
  } = values;
  const { deny, ask, disableBypassPermissionsMode } = permissions;
  const {
    hooks,
    mcpServers = {},
    enabledPlugins = {},
    env = {},
    providerEnv = {},
    subagentModels = [],
    ...rest
  } = sensitive;
  const grants = [
    ...hookGrants(hooks),
    ...Object.entries(mcpServers).map(([name, server]): Grant => ({
      kind: "MCP server",
      does: server.disabled ? `turn off the MCP server ${name}` : serverWords(name, server),
      values: { mcpServers: { [name]: server } },
    })),
    ...Object.entries(enabledPlugins).map(([id, on]): Grant => ({
      kind: "plugin",
      does: `turn ${on ? "on" : "off"} the plugin ${id}, with its hooks and servers`,
      values: { enabledPlugins: { [id]: on } },
    })),
    ...Object.entries(providerEnv).map(([name, value]) =>
      setting("send your key and prompts with", { providerEnv: { [name]: value } }, `${name}=${value}`),
    ),
    ...Object.entries(rest).flatMap(([key, value]) => settingGrants(key, value)),
    ...Object.entries(env).map(([name, value]) =>
      setting("give commands, hooks and servers", { env: { [name]: value } }, `${name}=${value}`),
    ),
    ...subagentModels.map((name) => setting("let its subagents use the model", { subagentModels: [name] }, name)),
    ...rebuilt
      .filter((pattern) => !pattern.startsWith("!"))
      .map((pattern) => setting("leave out of undo and receipts", { rebuilt: [pattern] }, pattern)),
    ...permissionGrants(permissions),
  ];
  return {
    harmless: {
      effort,
      compaction,
      disabledMcpjsonServers,
      deniedMcpServers,
      rebuilt: rebuilt.filter((pattern) => pattern.startsWith("!")),
      permissions: { deny, ask, disableBypassPermissionsMode },
    },
    grants,
  };
}

/** One sentence for each thing that would be done. A hook's command may be long, so its events come first. */
export function inWords(grants: readonly Grant[]): string[] {
  const firsts = grants.filter(({ does }, at) => grants.findIndex((other) => other.does === does) === at);
  return firsts.map(({ kind, does }) => {
    const own = grants.flatMap((grant) => (grant.does === does ? (grant.detail ?? []) : []));
    const details = [...new Set(own)].join(", ");
    if (kind === "hook") return `at ${details}: ${does}`;
    return details ? `${does}: ${details}` : does;
  });
}
