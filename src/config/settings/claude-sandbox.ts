// Claude Code's `sandbox` key. Kerf has its own sandbox, so it takes only what deny rules can say.
import { isRecord } from "../../base/text.ts";

/** There `/x` is absolute and a bare name is at the top, which a rule spells `//x` and `./x`. */
function rulePath(path: string): string {
  if (path.startsWith("/")) return path.replace(/^\/+/, "//");
  return /^(~|\.{1,2})\//.test(path) ? path : `./${path}`;
}

const rulesFor = (family: string, paths: unknown): string[] =>
  [paths].flat().flatMap((path) => (typeof path === "string" && path ? `${family}(${rulePath(path)})` : []));

/** Rules as text. `reopened` are the places that `allowRead` takes out of the `unreadable` ones. */
export interface SandboxRules {
  denied: string[];
  unreadable: string[];
  reopened: string[];
}

export function sandboxRules(sandbox: unknown): SandboxRules | undefined {
  if (!isRecord(sandbox) || sandbox.enabled === false) return undefined;
  const { denyRead, allowRead, denyWrite } = isRecord(sandbox.filesystem) ? sandbox.filesystem : {};
  const unreadable = rulesFor("Read", denyRead);
  const confined = sandbox.allowUnsandboxedCommands === false ? ["Unsandboxed"] : [];
  const denied = [...unreadable, ...rulesFor("Edit", denyWrite), ...confined];
  return { denied, unreadable, reopened: rulesFor("Read", allowRead) };
}
