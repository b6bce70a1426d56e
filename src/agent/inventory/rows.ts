import type { Configuration } from "../../config/bounds.ts";
import type { Source } from "../../config/source.ts";
import type { Servers } from "../../extensions/mcp/servers.ts";
import type { Bounds } from "../../permissions/decide.ts";
import { isWithin, shownPath } from "../../workspace/paths.ts";

/** What an inventory is taken of. Without `servers`, none has been started. */
export interface InventorySubject extends Configuration {
  bounds: Readonly<Bounds>;
  servers?: Servers;
}

export interface InventoryRow {
  name: string;
  detail: string;
  /** Absent for what is in force. `idle` is not, and that changes nothing or is as the user wants it. */
  state?: "idle" | "missed";
}

export interface Section {
  title: string;
  rows: InventoryRow[];
}

export function shortenPath({ env, project }: Configuration, path: string): string {
  const isInHome = !isWithin(project.root, path) && isWithin(env.home, path);
  return isInHome ? `~${path.slice(env.home.length)}` : shownPath(project.root, path);
}

export const describeOrigin = (subject: Configuration, { path, plugin }: Source): string =>
  plugin ? `plugin ${plugin.name}` : shortenPath(subject, path);

export const distinct = (names: readonly string[]): string => [...new Set(names)].join(", ");
