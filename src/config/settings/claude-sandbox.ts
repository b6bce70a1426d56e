// Claude Code's `sandbox` key. Kerf has its own sandbox, so it takes only what rules can say.
import { isRecord } from "../../base/text.ts";

/** There `/x` is absolute and a bare name is at the top, which a rule spells `//x` and `./x`. */
function rulePath(path: string): string {
  if (path.startsWith("/")) return path.replace(/^\/+/, "//");
  return /^(~|\.{1,2})\//.test(path) ? path : `./${path}`;
}

const toRules = (family: string, paths: unknown): string[] =>
  [paths].flat().flatMap((path) => (typeof path === "string" && path ? `${family}(${rulePath(path)})` : []));

const connectRules = (hosts: unknown): string[] =>
  [hosts].flat().flatMap((host) => (typeof host === "string" && host ? `Connect(${host})` : []));

/** Rules as text. `reopened` are the places that `allowRead` takes out of the `unreadable` ones. */
export interface SandboxRules {
  allow: string[];
  deny: string[];
  unreadable: string[];
  reopened: string[];
  /** `allowManagedDomainsOnly`, which counts only in a managed file. */
  locksHosts?: boolean;
}

export function sandboxRules(sandbox: unknown): SandboxRules | undefined {
  if (!isRecord(sandbox) || sandbox.enabled === false) return undefined;
  const { denyRead, allowRead, denyWrite } = isRecord(sandbox.filesystem) ? sandbox.filesystem : {};
  const { allowedDomains, deniedDomains, allowManagedDomainsOnly } = isRecord(sandbox.network) ? sandbox.network : {};
  const unreadable = toRules("Read", denyRead);
  const confined = sandbox.allowUnsandboxedCommands === false ? ["Unsandboxed"] : [];
  return {
    allow: connectRules(allowedDomains),
    deny: [...unreadable, ...toRules("Edit", denyWrite), ...connectRules(deniedDomains), ...confined],
    unreadable,
    reopened: toRules("Read", allowRead),
    locksHosts: allowManagedDomainsOnly === undefined ? undefined : allowManagedDomainsOnly !== false,
  };
}
