// Runs the check with the tests as the turn found them. It runs in a fork, so the user's files are never touched.
import { dirname } from "node:path";
import { ranNoTest } from "../core/test-report.ts";
import { printedBy, type ToolOutput } from "../core/tool.ts";
import { Fork } from "../fork/fork.ts";
import { type CommandRequest, execute } from "../tools/run-command.ts";
import type { Workspace } from "../tools/workspace.ts";
import { isWithin, outermost, shownPath } from "../workspace/paths.ts";
import type { Content } from "./baseline.ts";
import type { TestChange } from "./test-changes.ts";

/**
 * A link or a file that the turn made into a folder takes that folder's contents away when it is put back. They are
 * left out, since their paths would then lead through the link, to the user's own files.
 */
function earlierContents(changes: readonly TestChange[], root: string): Map<string, Content> {
  const restored = new Set(changes.filter(({ earlier }) => earlier?.version).map(({ path }) => path));
  const isBelowRestored = (path: string): boolean =>
    dirname(path) !== path && (restored.has(dirname(path)) || isBelowRestored(dirname(path)));
  const contents = new Map<string, Content>();
  for (const { path, earlier } of changes) {
    if (earlier && !isBelowRestored(path)) contents.set(path, earlier);
    else if (!earlier || earlier.version) throw new Error(`${shownPath(root, path)} can't be put back`);
  }
  return contents;
}

async function runWith(workspace: Workspace, request: CommandRequest, changes: TestChange[]): Promise<ToolOutput> {
  const { scope, bounds, shell, kerfHome } = workspace;
  const earlier = earlierContents(changes, scope.root);
  const folders = outermost(bounds.writable).filter((folder) => isWithin(folder, scope.root));
  const { signal } = request;
  const fork = await Fork.open(shell, { kerfHome, folders, sharesLoopback: true, sharesPackages: true, signal });
  try {
    for (const [path, content] of earlier) await fork.put(path, content);
    const result = await execute({ ...workspace, shell: fork.shell }, request);
    if (result.isError) throw new Error("the second run did not end in time");
    return result;
  } finally {
    await fork.close();
  }
}

/** Resolves to the output if the check fails without these changes. Rejects, with the reason, if Kerf can't try. */
export async function failureWithEarlierTests(
  workspace: Workspace,
  request: CommandRequest,
  changes: TestChange[],
  hasPassed: (result: ToolOutput) => boolean,
): Promise<string | undefined> {
  if (changes.length === 0) return undefined;
  const result = await runWith(workspace, request, changes);
  if (hasPassed(result)) return undefined;
  const edits = changes.filter(({ isAddition }) => !isAddition);
  // Where the turn wrote the first tests, there were none to weaken.
  const tests = result.data?.command?.tests;
  const wereTheFirst = edits.length < changes.length && tests && ranNoTest(tests);
  return wereTheFirst ? failureWithEarlierTests(workspace, request, edits, hasPassed) : printedBy(result);
}
