// Adds to an edit's result the errors that the user's language servers say it brought in.
import { resolve } from "node:path";
import { keepFirst } from "../../base/lists.ts";
import { plain } from "../../base/text.ts";
import type { Extension, ToolCall } from "../../core/extension.ts";
import type { Journal } from "../../core/log.ts";
import { tell } from "../../core/notes.ts";
import type { EditedFile, ToolOutput } from "../../core/tool.ts";
import { listedName } from "../../tools/scope.ts";
import type { Workspace } from "../../tools/workspace.ts";
import { readSource } from "../../workspace/files.ts";
import { isWithin } from "../../workspace/paths.ts";
import { within } from "../../shell/command.ts";
import { MOST_PARSED_BYTES } from "../../syntax/symbols/languages.ts";
import { ServerChecker, type FileProblem } from "./checker.ts";
import type { LanguageServer } from "./config.ts";

/** What takes longer is told at a later step. */
const MOST_WAIT_MS = 3000;
const MOST_ROWS = 10;

interface LateReport {
  log: Journal;
  checker: ServerChecker;
  files: EditedFile[];
  problems: FileProblem[];
}

export function languageServers(
  servers: Record<string, LanguageServer>,
  workspace: Workspace,
  warn: (message: string) => void,
): Extension {
  const { scope, bounds } = workspace;
  const checkers = Object.entries(servers).map(([name, server]) => new ServerChecker(name, server, workspace, warn));
  const checked = new WeakSet<ToolOutput>();
  let late: LateReport[] = [];
  const isInProject = (path: string): boolean => bounds.writable.some((folder) => isWithin(folder, path));

  function describeProblems(title: string, problems: readonly FileProblem[]): string[] {
    const rows = problems
      .filter(({ path }) => isInProject(path) && scope.mayList(path))
      .map(({ path, line, message }) => `${listedName(scope, path)}:${line}: ${plain(message)}`);
    return rows.length === 0 ? [] : [[title, ...keepFirst(rows, MOST_ROWS)].join("\n")];
  }

  async function awaitRemarks(
    checker: ServerChecker,
    files: EditedFile[],
    log: Journal,
    signal: AbortSignal,
  ): Promise<string[]> {
    const checking = checker.check(files);
    if (!checker.isBehind && (await within(MOST_WAIT_MS, checking, signal)))
      return describeProblems(`It brought in errors, says ${checker.name}:`, await checking);
    checker.isBehind = true;
    void checking.then((problems) => {
      checker.isBehind = false;
      late.push({ log, checker, files, problems });
    });
    return [];
  }

  function follow({ tool }: ToolCall, { data }: ToolOutput): void {
    for (const checker of checkers) {
      for (const { path, change } of data?.changes ?? []) checker.noteChange(resolve(scope.root, path), change);
      const read = tool.kind === "read" ? data?.file?.path : undefined;
      if (read && isInProject(read) && checker.takes(read)) void checker.warmUp(read);
    }
  }

  return {
    async afterCall(call, output, { log, signal }) {
      // A call of several parts is seen once for each.
      if (checked.has(output)) return [];
      checked.add(output);
      follow(call, output);
      const edited = (output.edited ?? []).filter(
        ({ path, before = "", after = "" }) =>
          isInProject(path) && Math.max(before.length, after.length) <= MOST_PARSED_BYTES,
      );
      const remarks = checkers.map(async (checker) => {
        const files = edited.filter(({ path }) => checker.takes(path));
        return files.length > 0 ? awaitRemarks(checker, files, log, signal) : [];
      });
      return (await Promise.all(remarks)).flat();
    },
    async beforeStep({ log }) {
      const due = late.filter((report) => report.log === log);
      late = late.filter((report) => report.log !== log);
      for (const { checker, files, problems } of due) {
        const now = await Promise.all(files.map(({ path }) => readSource(path, MOST_PARSED_BYTES)));
        const since = files.every(({ after }, at) => after === now[at]) ? "" : " (a later one may have mended them)";
        const title = `An earlier edit brought in errors${since}, says ${checker.name}:`;
        for (const text of describeProblems(title, problems)) tell(log, { kind: "diagnostics", text });
      }
      return undefined;
    },
    async close() {
      for (const checker of checkers) checker.close();
    },
  };
}
