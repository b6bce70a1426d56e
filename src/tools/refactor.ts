import { isDeepStrictEqual } from "node:util";
import * as z from "zod/mini";
import { keepFirst } from "../base/lists.ts";
import { oneLine } from "../base/text.ts";
import type { Action, Tool, ToolContext, ToolOutput } from "../core/tool.ts";
import type { PlannedFile, Refactoring, RefactorPlan } from "../refactor/plan.ts";
import { offload } from "../workspace/offload.ts";
import { isWithin, shownPath } from "../workspace/paths.ts";
import { listFiles } from "../workspace/search.ts";
import { changeAction } from "./change-file.ts";
import { defineTool, filledText } from "./define.ts";
import { arrivalStep, type FileDraft, type FileEdit } from "./drafts.ts";
import { locateForWriting, type Scope } from "./scope.ts";
import type { Workspace } from "./workspace.ts";

const MOST_FILES = 200_000;
const MOST_NOTES = 20;

const input = z.object({
  op: z.enum(["rename", "move", "parameter", "group", "merge"]),
  path: filledText(),
  names: z.optional(z.array(filledText())),
  to: filledText(),
  replaces: z.optional(z.string()),
  value: z.optional(z.string()),
  calls: z.optional(z.enum(["all", "source", "tests"])),
  keep_public: z.optional(z.boolean()),
  unsure: z.optional(z.enum(["change", "leave"])),
});

const listNotes = (notes: readonly string[]): string[] =>
  keepFirst(notes, MOST_NOTES).map((note) => oneLine(note, 200));

function relate(scope: Scope, given: string): string {
  const { path, shown } = locateForWriting(scope, given);
  if (!isWithin(scope.root, path)) throw new Error(`${shown} is outside the project.`);
  return shown;
}

async function plan({ scope, testPaths }: Workspace, given: Refactoring, signal: AbortSignal): Promise<RefactorPlan> {
  const { root } = scope;
  const { paths, whole } = await listFiles(root, (all) => all.filter((path) => scope.mayList(path)), MOST_FILES, {
    signal,
  });
  if (!whole) throw new Error(`The project has over ${MOST_FILES} files, too many to refactor at once.`);
  const to = given.op === "move" ? relate(scope, given.to) : given.to;
  const refactoring = {
    ...given,
    path: relate(scope, given.path),
    to,
    names: given.names?.length ? given.names : undefined,
  };
  const job = { root, paths: paths.map((path) => shownPath(root, path)), testPaths, refactoring };
  return offload("planRefactoring", job, signal);
}

function listSteps(scope: Scope, { path, before, after, movesTo, edits = 0 }: PlannedFile): FileEdit[] {
  const mask = (text?: string): string | undefined => text && scope.secrets.mask(text);
  const place = locateForWriting(scope, path);
  function change(draft: FileDraft): void {
    if (draft.text !== mask(before))
      throw new Error(`${place.shown} has just changed, or git ignores it. Try again, or edit it.`);
    Object.assign(draft, { text: mask(after), replacements: edits });
  }
  const steps: FileEdit[] = [{ place, apply: change }];
  if (movesTo)
    steps.push(arrivalStep(scope, place, locateForWriting(scope, movesTo)), {
      place,
      apply: (draft) => void (draft.text = undefined),
    });
  return steps.map((step) => ({ ...step, isExact: true }));
}

function refuse(refused: "inexact" | "already so", reason: string, unsure?: string[]): Action {
  const output = [`Nothing was changed. ${reason}`, ...(unsure ?? [])].join("\n");
  return { effects: [], run: () => ({ output, isError: true, data: { refactor: { refused, unsure } } }) };
}

async function act(workspace: Workspace, planned: RefactorPlan, context: ToolContext): Promise<Action> {
  if ("refusal" in planned) return refuse("inexact", planned.refusal, planned.unsure && listNotes(planned.unsure));
  if (planned.files.length === 0) return refuse("already so", "The code is already so.");
  const steps = planned.files.flatMap((file) => listSteps(workspace.scope, file));
  const action = await changeAction(workspace, steps, context);
  const unchanged = listNotes(planned.notes);
  async function run(): Promise<ToolOutput> {
    const result = await action.run();
    if (unchanged.length === 0) return result;
    const output = [result.output, "Not changed, so check these:", ...unchanged].join("\n");
    return { ...result, output, data: { ...result.data, refactor: { unchanged } } };
  }
  return { ...action, run };
}

/** `write` is the tool whose calls hooks see in its place. */
export const refactorTool = (workspace: Workspace, write: Tool): Tool =>
  defineTool({
    name: "refactor",
    title: "Refactor",
    kind: "edit",
    madeOf: [write],
    dispensable: true,
    subject: ({ op, path, names, to }) =>
      `${String(op)} ${String(Array.isArray(names) ? names.join(", ") : path)} → ${String(to)}`,
    description: `Python, JS, TS: change a definition in path and all its uses, unread.
rename: names [f] or [Class.m], to a name.
move: names (none: the file), to a path.
parameter: add (or replaces: old) to, e.g. "log: bool = False"; calls pass value.
Python: group names to a class; merge names to a function (value: a flag, true for the first).`,
    input,
    example: { op: "rename", path: "cart.py", names: ["total"], to: "subtotal" },
    async prepare(given, context) {
      return act(workspace, await plan(workspace, given, context.signal), context);
    },
    async split(given, { signal }) {
      const { scope } = workspace;
      const planned = await plan(workspace, given, signal);
      const writes = ("files" in planned ? planned.files : [])
        .flatMap(({ path, after = "", movesTo }) =>
          movesTo
            ? [
                { path: movesTo, content: after },
                { path, content: "" },
              ]
            : { path, content: after },
        )
        .map(({ path, content }) => ({ path, content: scope.secrets.mask(content) }));
      const tool = { ...write, aliases: [...(write.aliases ?? []), "refactor"] };
      return {
        parts: writes.map((each) => ({ tool, input: each })),
        prepare(inputs, context) {
          if (!isDeepStrictEqual(inputs, writes))
            throw new Error("A hook rewrote a part of it, so nothing was changed.");
          return act(workspace, planned, context);
        },
      };
    },
  });
