// Claude Code's managed settings: an organisation's files, which need no trust and win over all others.
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { UsageError } from "../../base/errors.ts";
import { messageOf } from "../../base/text.ts";
import { statOf } from "../../workspace/paths.ts";
import type { Environment } from "../environment.ts";
import { type Candidate, CLAUDE_KEYS, LOCKS, readAll, SERVERS_ONLY } from "./candidates.ts";
import type { Dialect, SettingsFile } from "./file.ts";
import { dropHooks, type Settings } from "./merge.ts";

const MANAGED: Dialect = { foreign: true, only: [...CLAUDE_KEYS, ...LOCKS, "availableModels"] };
const SERVERS_FILE = "managed-mcp.json";

function dropIns(folder: string): string[] {
  if (!statOf(folder)?.isDirectory()) return [];
  try {
    const names = readdirSync(folder).filter((name) => /^[^.].*\.json$/.test(name));
    return names.sort().map((name) => join(folder, name));
  } catch (error) {
    throw new UsageError(`The managed settings can't be read: ${messageOf(error)}`);
  }
}

/** Weakest first. Throws a UsageError for a file that can't be read, since it may hold a restriction. */
export function readManaged({ managedFolder }: Environment): Promise<SettingsFile[]> {
  const paths = [join(managedFolder, "managed-settings.json"), ...dropIns(join(managedFolder, "managed-settings.d"))];
  return readAll([
    ...paths.map((path): Candidate => [path, MANAGED]),
    [join(managedFolder, SERVERS_FILE), SERVERS_ONLY],
  ]);
}

/** Takes out of the merged settings what the organisation keeps for itself. Anyone's deny and ask rules stay. */
export function enforceLocks(settings: Settings, managed: readonly SettingsFile[]): void {
  function lockedBy(lock: (typeof LOCKS)[number]): string | undefined {
    const last = managed.findLast(({ values }) => values[lock] !== undefined);
    return last?.values[lock] ? last.path : undefined;
  }
  const hooksLockedBy = lockedBy("allowManagedHooksOnly");
  if (hooksLockedBy)
    dropHooks(settings, hooksLockedBy, "allowManagedHooksOnly is set", ({ owner }) => owner !== "organisation");

  settings.rulesLockedBy = lockedBy("allowManagedPermissionRulesOnly");
  const managedRules = settings.rules.allow.filter(({ file }) => managed.some(({ path }) => path === file));
  if (settings.rulesLockedBy) settings.rules.allow = [...managedRules];
  const hostsLock = managed.findLast(({ sandbox }) => sandbox?.locksHosts !== undefined);
  if (hostsLock?.sandbox?.locksHosts) settings.managedHosts = { path: hostsLock.path, rules: managedRules };

  if (lockedBy("allowManagedMcpServersOnly")) {
    const lists = managed.map(({ values }) => values.allowedMcpServers).filter((list) => list !== undefined);
    if (lists.length > 0) settings.allowedMcpServers = lists.flat();
  }
  const limiting = managed.filter(({ values }) => values.availableModels);
  const names = limiting.flatMap(({ values }) => values.availableModels ?? []);
  if (limiting[0]) settings.availableModels = { names, path: limiting[0].path };
  settings.serversLockedBy = managed.find(({ path }) => path.endsWith(`/${SERVERS_FILE}`))?.path;
}
