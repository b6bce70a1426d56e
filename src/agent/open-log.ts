import { writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { UsageError } from "../base/errors.ts";
import { messageOf } from "../base/text.ts";
import { LogFile } from "../store/log-file.ts";
import { createLog, branchLog, type OpenLog, resumeLog } from "../store/open-session.ts";
import { readEntries } from "../store/read-log.ts";
import { findSession, latestSession, sessionsFolder } from "../store/sessions.ts";
import { realPath, statOf } from "../workspace/paths.ts";
import type { Environment } from "../config/environment.ts";
import type { SessionOptions } from "./options.ts";
import { rewindLog, type RewoundLog, sweepRewinds } from "./rewind.ts";

type Warn = (message: string) => void;

/** Adds a live copy of the log, from its first line. */
function withTrace(opened: OpenLog, path: string, warn: Warn): OpenLog {
  try {
    if (statOf(path) && realPath(path) === realPath(opened.path)) throw new Error("it is the session's own log");
    if (statOf(path)?.isFile() !== false || statOf(path)?.isDirectory()) writeFileSync(path, "", { mode: 0o600 });
  } catch (error) {
    opened.close();
    throw new UsageError(`--trace can't write ${path}: ${messageOf(error)}`);
  }
  const copy = new LogFile(path, (message) => warn(`--trace: ${message}`));
  if (opened.log.state.seq >= 0) for (const entry of readEntries(opened.path)) copy.append(entry);
  opened.log.subscribe((entry) => copy.append(entry));
  return {
    ...opened,
    close() {
      opened.close();
      copy.close();
    },
  };
}

/** A new, resumed, forked or rewound log, as the options say. */
export function openLog(
  env: Environment,
  root: string,
  profile: string,
  options: SessionOptions,
  warn: Warn,
): RewoundLog {
  const { fork, name, id, trace, rewind } = options;
  if (rewind) sweepRewinds(sessionsFolder(env.kerfHome, root));
  const resume = options.resume ?? (fork ? "latest" : undefined);
  const latest = resume === "latest" ? latestSession(env.kerfHome, root, profile) : undefined;
  const source = resume === undefined ? undefined : (latest ?? findSession(env.kerfHome, root, resume, env.cwd));
  if (source && !fork && !rewind && name)
    throw new UsageError("--name names a new session. Add --fork to go on in a copy with that name.");
  if (id && source && !fork && !rewind)
    throw new UsageError("--session-id is for a new session. Add --fork to go on in a copy with that id.");
  if (id && statOf(join(sessionsFolder(env.kerfHome, root), `${id}.jsonl`)))
    throw new UsageError(`There is a session ${id} already. --resume goes on with it.`);
  let opened: OpenLog;
  if (!source) opened = createLog(sessionsFolder(env.kerfHome, root), warn, id);
  else if (rewind) opened = rewindLog({ ...rewind, source, home: env.kerfHome, root, name, id, warn });
  else opened = fork ? branchLog(source, env.kerfHome, root, name, warn, { id }) : resumeLog(source, root, warn);
  return trace ? withTrace(opened, resolve(env.cwd, trace), warn) : opened;
}
