import type { Environment } from "../config/environment.ts";
import { findSessions, type SessionSummary } from "../report/recording.ts";
import { findProject } from "../config/project.ts";
import { oneLine } from "../base/text.ts";
import { titlePrefixOf } from "../profiles/profile.ts";
import { type Invocation, wantsJson } from "./arguments.ts";
import { print, printJson, report } from "./output.ts";

function formatSession({ id, name, title, profile, modifiedMs }: SessionSummary): string {
  const local = new Date(modifiedMs - new Date(modifiedMs).getTimezoneOffset() * 60_000)
    .toISOString()
    .slice(0, 16)
    .replace("T", " ");
  return `${id}  ${local}  ${name ? `[${name}] ` : ""}${titlePrefixOf(profile)}${oneLine(title, 60)}`;
}

export function sessions({ flags }: Invocation, env: Environment): number {
  const { root } = findProject(env, flags.root);
  const { here, stranded } = findSessions(env, root);
  if (wantsJson(flags)) {
    printJson(
      here.map(({ id, name, title, path, modifiedMs }) => ({
        session_id: id,
        name: name ?? null,
        title,
        log_path: path,
        modified: new Date(modifiedMs).toISOString(),
      })),
    );
    return 0;
  }
  if (here.length > 0) print(here.map(formatSession).join("\n"));
  else report(`There is no session in ${root} yet.`);
  for (const { id, root: former } of here.length > 0 ? [] : stranded.slice(0, 5))
    report(`If this folder used to be ${former}: kerf --resume ${id.slice(0, 8)} --fork`);
  return 0;
}
