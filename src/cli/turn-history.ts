import { changedPath, undoStoreOf } from "../agent/turns.ts";
import type { Environment } from "../config/environment.ts";
import { findProject, type Project } from "../config/project.ts";
import { coding } from "../profiles/coding.ts";
import { readLogHeader } from "../store/branches.ts";
import { findSession, latestSession } from "../store/sessions.ts";
import { isWithin, realPath } from "../workspace/paths.ts";
import type { UndoStore } from "../undo/store.ts";
import type { Invocation } from "./arguments.ts";

interface History {
  project: Project;
  place: UndoStore;
  log?: string;
  paths?: string[];
}

/** The workspace, session and paths that undo, redo or diff is asked about. A session is looked up in its own workspace. */
export function historyNamedBy({ flags, operands }: Invocation, env: Environment, session = flags.session): History {
  const here = findProject(env, flags.root);
  const latest = session === "latest" ? latestSession(env.kerfHome, here.root, coding.name) : undefined;
  const log = session && (latest ?? findSession(env.kerfHome, here.root, session, env.cwd));
  const root = log && readLogHeader(log)?.root;
  const project = root && root !== here.root ? findProject(env, root) : here;
  const base = isWithin(project.root, realPath(env.cwd)) ? env.cwd : project.root;
  const paths = operands.length > 0 ? operands.map((name) => changedPath(base, name)) : undefined;
  return { project, place: undoStoreOf(env, project), log, paths };
}
