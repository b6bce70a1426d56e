import { isDeepStrictEqual } from "node:util";
import * as z from "zod/mini";
import { oneLine } from "../base/text.ts";
import type { Action, Tool, ToolContext, ToolOutput } from "../core/tool.ts";
import type { PlannedFile, Refactoring } from "../refactor/plan.ts";
import { offload } from "../workspace/offload.ts";
import { isWithin, shownPath } from "../workspace/paths.ts";
import { listFiles } from "../workspace/search.ts";
import { changeAction } from "./change-file.ts";
import { defineTool, filledText } from "./define.ts";
import type { FileDraft, FileEdit } from "./drafts.ts";
import { locateForWriting, type Scope } from "./scope.ts";
import type { Workspace } from "./workspace.ts";

const MOST_FILES = 200_000;
const MOST_NOTES = 20;

const input = z.object({
  op: z.enum(["rename", "move", "parameter"]),
  path: filledText(),
  names: z.optional(z.array(filledText())),
  to: filledText(),
  replaces: z.optional(z.string()),
  value: z.optional(z.string()),
  calls: z.optional(z.enum(["all", "source", "tests"])),
  keep_public: z.optional(z.boolean()),
  unsure: z.optional(z.enum(["change", "leave"])),
});

function listNotes(notes: readonly string[]): string[] {
  const more = notes.length > MOST_NOTES ? [`(and ${notes.length - MOST_NOTES} more)`] : [];
  return [...notes.slice(0, MOST_NOTES).map((note) => oneLine(note, 200)), ...more];
}

function relate(scope: Scope, given: string): string {
  const { path, shown } = locateForWriting(scope, given);
  if (!isWithin(scope.root, path)) throw new Error(`${shown} is outside the project.`);
  return shown;
}

/** Throws if the refactoring can't be done exactly. */
async function plan(
  scope: Scope,
  given: Refactoring,
  signal: AbortSignal,
): Promise<{ files: PlannedFile[]; notes: string[] }> {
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
  const job = { root, paths: paths.map((path) => shownPath(root, path)), refactoring };
  const planned = await offload("planRefactoring", job, signal);
  if ("refusal" in planned)
    throw new Error([`Nothing was changed. ${planned.refusal}`, ...listNotes(planned.notes)].join("\n"));
  if (planned.files.length === 0) throw new Error("Nothing was changed: the code is already so.");
  return planned;
}

function listSteps(scope: Scope, { path, before, after, movesTo, edits = 0 }: PlannedFile): FileEdit[] {
  const mask = (text?: string): string | undefined => text && scope.secrets.mask(text);
  const place = locateForWriting(scope, path);
  function change(draft: FileDraft): void {
    if (draft.text !== mask(before))
      throw new Error(`${place.shown} has just changed, or git ignores it. Try again, or edit it.`);
    Object.assign(draft, { text: movesTo ? undefined : mask(after), replacements: edits });
  }
  function arrive(draft: FileDraft, { source: origin }: { source?: FileDraft }): void {
    if (draft.text !== undefined) throw new Error(`${draft.place.shown} exists, so nothing was moved over it.`);
    Object.assign(draft, { text: mask(after), encode: origin?.encode, origin });
  }
  const arrival = movesTo
    ? [{ place: locateForWriting(scope, movesTo), source: place, apply: arrive, isExact: true }]
    : [];
  return [...arrival, { place, apply: change, isExact: true }];
}

async function act(workspace: Workspace, files: PlannedFile[], notes: string[], context: ToolContext): Promise<Action> {
  const action = await changeAction(
    workspace,
    files.flatMap((file) => listSteps(workspace.scope, file)),
    context,
  );
  async function run(): Promise<ToolOutput> {
    const result = await action.run();
    if (notes.length === 0) return result;
    return { ...result, output: [result.output, "Not changed, so check these:", ...listNotes(notes)].join("\n") };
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
parameter: add (or replaces: old) to, e.g. "log: bool = False"; calls pass value.`,
    input,
    example: { op: "rename", path: "cart.py", names: ["total"], to: "subtotal" },
    async prepare(given, context) {
      const { files, notes } = await plan(workspace.scope, given, context.signal);
      return act(workspace, files, notes, context);
    },
    async split(given, { signal }) {
      const { scope } = workspace;
      const { files, notes } = await plan(scope, given, signal);
      const writes = files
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
          return act(workspace, files, notes, context);
        },
      };
    },
  });
