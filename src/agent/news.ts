// What the model is told between steps, because no call of its own would show it.
import { join } from "node:path";
import { firstNames } from "../base/lists.ts";
import { oneLine } from "../base/text.ts";
import type { Extension } from "../core/extension.ts";
import type { Journal } from "../core/log.ts";
import { tell } from "../core/notes.ts";
import { renderTodos } from "../core/render.ts";
import type { Bounds } from "../permissions/decide.ts";
import { listConnectRules } from "../permissions/open-hosts.ts";
import { knownEnds } from "../tools/job.ts";
import { exitLine } from "../tools/run-command.ts";
import { listedName } from "../tools/scope.ts";
import type { Workspace } from "../tools/workspace.ts";
import { findRepository, readGit } from "../workspace/git.ts";
import { within } from "../shell/command.ts";
import type { OpenLog } from "../store/open-session.ts";
import { attempt, isWithin } from "../workspace/paths.ts";
import { THINKING_MS } from "./sandbox-status.ts";

const MOST_FILES_NAMED = 20;
const MOST_STATUS_WAIT_MS = 500;
const MOST_RULES_CHARACTERS = 300;

/** Says once that a job has ended, unless a call has shown that. */
export const jobEnds = ({ shell }: Workspace, sessionLog: Journal): Extension => ({
  async afterCall(_call, { data }) {
    const started = shell.jobs.get(data?.command?.job ?? "");
    if (started && !started.running && data?.command?.exit_code !== null) knownEnds.add(started);
    return [];
  },
  async beforeStep({ log }) {
    for (const [id, job] of log === sessionLog ? shell.jobs : []) {
      if (job.running || knownEnds.has(job)) continue;
      knownEnds.add(job);
      const unread = job.output.hasUnread ? " The job tool has its output." : "";
      tell(log, { kind: "job", text: `Job ${id} (${oneLine(job.text, 60)}) has ended. ${exitLine(job)}${unread}` });
    }
    return undefined;
  },
});

/** A prompt that finds open todos brings a reminder. If the next finds them untouched, the fold of this note drops them. */
export const forgottenTodos: Extension = {
  notes(_tools, { log: { state } }) {
    if (state.todos.length === 0) return [];
    const text = state.todosAreOld
      ? "Your todo list has not changed for a whole turn, so it was dropped."
      : `Your todo list is still open. If that work goes on, keep the list up to date:\n${renderTodos(state.todos)}`;
    return [{ kind: "todos", text }];
  },
};

/** After a summary, saves the conversation as text where the model's tools can search it, and says where. */
export function droppedText({ outputFolder }: Workspace, { log: sessionLog, path: logPath }: OpenLog): Extension {
  let savedFor = "";
  return {
    async beforeStep({ log }) {
      if (log !== sessionLog || log.state.summary === savedFor) return undefined;
      savedFor = log.state.summary;
      const { saveTranscript } = await import("../store/transcript.ts");
      const path = attempt(() => saveTranscript(logPath, outputFolder));
      const text = `For a detail that the summary lacks, grep the conversation before it: ${path}`;
      if (path) tell(log, { kind: "transcript", pin: "transcript", text });
      return undefined;
    },
  };
}

async function uncommittedPaths({ scope, env, bounds }: Workspace, signal: AbortSignal): Promise<string[]> {
  const top = findRepository(scope.root)?.top;
  if (!top) return [];
  const args = ["status", "--porcelain", "-z", "--no-renames", "--ignore-submodules=all", "--", "."];
  const status = await readGit({ cwd: scope.root, env, writable: bounds.writable, signal }, args);
  return (status?.split("\0").filter(Boolean) ?? []).map((row) => join(top, row.slice(3)));
}

/** Names the files that the user has changed and not committed, from the second request on. */
export function uncommittedWork(workspace: Workspace, sessionLog: Journal): Extension {
  const { scope, recorder } = workspace;
  const closing = new AbortController();
  let timer: NodeJS.Timeout | undefined;
  let status: Promise<void> | undefined;
  let waited: Promise<unknown> | undefined;
  let found: string[] = [];
  const start = (): Promise<void> =>
    (status ??= uncommittedPaths(workspace, closing.signal).then((paths) => {
      // Git may have been slower than the first edit.
      found = paths.filter((path) => recorder.original(path) === undefined);
    }));
  const briefly = (signal: AbortSignal): Promise<unknown> => (waited ??= within(MOST_STATUS_WAIT_MS, start(), signal));

  return {
    async beforeCall({ tool }, { signal }) {
      // What the model changes from here on is not the user's work.
      if (!tool.onlyReads) await briefly(signal);
      return {};
    },
    async beforeStep({ log, signal }) {
      if (log !== sessionLog) return undefined;
      if (timer) await briefly(signal);
      timer ??= setTimeout(() => void start(), THINKING_MS).unref();
      const names = found
        .splice(0)
        .filter((path) => scope.mayList(path))
        .map((path) => listedName(scope, path));
      if (names.length === 0) return undefined;
      const text = `These had uncommitted changes before this prompt: ${firstNames(names, MOST_FILES_NAMED)}.`;
      tell(log, { kind: "uncommitted", pin: "uncommitted", text });
      return undefined;
    },
    async close() {
      clearTimeout(timer);
      closing.abort();
    },
  };
}

/** Names the folders that the user has added, and says so if a resumed session has lost them. */
export const addedFolders = ({ writable, root }: Bounds): Extension => ({
  notes(_tools, { log }) {
    const added = writable.filter((folder) => !isWithin(folder, root));
    if (added.length === 0 && !log.state.pins.has("folders")) return [];
    const text = `Beside the root, you may work in: ${firstNames(added, MOST_FILES_NAMED) || "no other folder"}.`;
    return [{ kind: "folders", pin: "folders", text }];
  },
});

/** The hosts and ports that rules open, which the model would otherwise take for closed. */
export const openHosts = (bounds: Bounds): Extension => ({
  notes(_tools, { log }) {
    const names = listConnectRules(bounds).map(({ text }) => /\((.*)\)/.exec(text)?.[1] ?? "*");
    if (names.length === 0 && !log.state.pins.has("hosts")) return [];
    const listed = oneLine(names.join(", "), MOST_RULES_CHARACTERS) || "no host";
    return [{ kind: "hosts", pin: "hosts", text: `Commands in the sandbox can reach: ${listed}.` }];
  },
});

/** Where nobody can approve a call, the model is told so, and what the rules allow. */
export const whoApproves = ({ rules }: Bounds, canAsk: () => boolean): Extension => ({
  notes(_tools, { log }) {
    const note = { kind: "approval", pin: "approval" };
    if (canAsk()) return log.state.pins.has(note.pin) ? [{ ...note, text: "The user can be asked for approval." }] : [];
    const allowed = oneLine(rules.allow.map(({ text }) => text).join(", "), MOST_RULES_CHARACTERS);
    const except = allowed && `, except: ${allowed}`;
    return [{ ...note, text: `Nobody can be asked, so what needs approval is refused${except}.` }];
  },
});
