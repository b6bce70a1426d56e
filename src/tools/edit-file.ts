import * as z from "zod/mini";
import { clip, head } from "../base/text.ts";
import type { Tool } from "../core/tool.ts";
import { nearestLines } from "../workspace/nearest.ts";
import { MOST_COUNTED, type Replacement } from "../workspace/replace.ts";
import { replaceIn } from "../workspace/text-work.ts";
import { changeAction } from "./change-file.ts";
import { defineTool, described, rewrittenInput } from "./define.ts";
import { type FileEdit, readDraftText } from "./drafts.ts";
import { makeSeals } from "./masked-text.ts";
import { locateForWriting, type Scope } from "./scope.ts";
import type { Workspace } from "./workspace.ts";

const GUTTER = /^ *\d+\|/gm;
const NOT_EMPTY = "must not be empty (write_file creates files)";
export const MATCHED_LOOSELY = "matched loosely (quotes, dashes or spaces differed)";

const oneEdit = z.object({
  old_string: z.string().check(z.minLength(1, NOT_EMPTY)),
  new_string: z.string(),
  replace_all: z.optional(z.boolean()),
});
export const editInput = z.extend(oneEdit, { path: z.string() });
type Edit = z.output<typeof editInput>;

const input = z
  .object({
    path: z.string(),
    old_string: z.optional(z.string()),
    new_string: z.optional(z.string()),
    replace_all: z.optional(z.boolean()),
    edits: z.optional(described(z.array(oneEdit), "Or several, all or none")),
  })
  .check(
    z.superRefine(({ old_string, new_string, replace_all, edits = [] }, context) => {
      const refuse = (field: string, message: string): void =>
        context.addIssue({ code: "custom", path: [field], message });
      if (edits.length > 0) {
        if (old_string || new_string || replace_all) refuse("edits", "takes the place of the other fields but path");
        return;
      }
      if (!old_string) refuse("old_string", old_string === undefined ? "is missing" : NOT_EMPTY);
      if (new_string === undefined) refuse("new_string", "is missing");
    }),
  );

function readEdits({ path, edits, old_string = "", new_string = "", replace_all }: z.output<typeof input>): Edit[] {
  return (edits?.length ? edits : [{ old_string, new_string, replace_all }]).map((edit) => ({ path, ...edit }));
}

/** Whether every line starts with a number, as read_file prints them. */
const hasGutter = (text: string): boolean => text.match(GUTTER)?.length === text.replace(/\n$/, "").split("\n").length;

/** `what` is the caller's word for the wanted text. */
export function explainMiss(what: string, name: string, text: string, wanted: string): string {
  const near = nearestLines(text, wanted, what);
  if (!near) return `${what} is not in ${name}, nor anything like it. Read the file again.`;
  const rows = near.lines.map((line, at) => `${near.start + at}|${head(line, 300)}`).join("\n");
  return `${what} is not in ${name}. ${near.whitespace ?? "Copy it exactly."} The nearest lines:\n${clip(rows, 3000)}`;
}

async function replaced(text: string, edit: Edit, signal: AbortSignal): Promise<Replacement> {
  const { old_string, new_string, replace_all = false } = edit;
  const asGiven = await replaceIn([text, old_string, new_string, replace_all], signal);
  const bare = old_string.replace(GUTTER, "");
  if (asGiven.count > 0 || bare === old_string || !bare) return asGiven;
  // A long read numbers only some lines, so only some may have been copied with theirs.
  const copied = new Set(old_string.match(GUTTER));
  const isAllNumbered = hasGutter(new_string);
  const bareNew = new_string.replace(GUTTER, (gutter) => (isAllNumbered || copied.has(gutter) ? "" : gutter));
  return replaceIn([text, bare, bareNew, replace_all], signal);
}

/** `what` names the edit's old text in an error. */
export const editStep = (scope: Scope, edit: Edit, what = "old_string"): FileEdit => ({
  place: locateForWriting(scope, edit.path),
  async apply(draft, { signal }) {
    const { shown } = draft.place;
    if (edit.old_string === edit.new_string)
      throw new Error(`${what} and new_string are the same, so there is nothing to change.`);
    const text = readDraftText(scope, draft);
    const { seal, unseal } = makeSeals(text, scope.secrets);
    // Guided mode's edits hold values, and so may those of a model that made the value up.
    const strings = { old_string: seal(scope.secrets.mask(edit.old_string)), new_string: seal(edit.new_string) };
    const outcome = await replaced(seal(text), { ...edit, ...strings }, signal);
    if (outcome.count === 0) throw new Error(explainMiss(what, shown, text, edit.old_string));
    if (outcome.text === undefined) {
      const times = `${outcome.count}${outcome.count === MOST_COUNTED ? " or more" : ""} times`;
      throw new Error(
        `${what} matches ${times} in ${shown}, at lines ${outcome.lines.join(", ")}. Add lines around it to make it unique, or set replace_all.`,
      );
    }
    const changed = unseal(outcome.text);
    if (changed === text)
      throw new Error("That edit changes nothing: the file already reads that way, and keeps its own line endings.");
    draft.text = changed;
    draft.replacements += outcome.count;
    if (outcome.loose) draft.remarks.add(MATCHED_LOOSELY);
  },
});

const toFileEdits = (scope: Scope, edits: Edit[]): FileEdit[] =>
  edits.map((edit, at) => editStep(scope, edit, edits.length > 1 ? `old_string of edit ${at + 1}` : undefined));

export function editFileTool(workspace: Workspace): Tool {
  const { scope } = workspace;
  const tool: Tool = defineTool({
    name: "edit_file",
    title: "Edit",
    kind: "edit",
    aliases: ["Edit", "MultiEdit"],
    hookFields: { path: "file_path" },
    rareFields: ["edits"],
    requiredIfShort: ["path", "old_string", "new_string"],
    description: "Replace exact text in a file you have read. It must match once, unless replace_all.",
    input,
    example: { path: "src/sum.js", old_string: "return a - b;", new_string: "return a + b;" },
    prepare: (given, context) => changeAction(workspace, toFileEdits(scope, readEdits(given)), context),
    split(given) {
      if (!given.edits?.length) return undefined;
      return {
        parts: readEdits(given).map((edit) => ({ tool, input: edit })),
        prepare(inputs, context) {
          const edits = inputs.map((each) => rewrittenInput(editInput, each));
          return changeAction(workspace, toFileEdits(scope, edits), context);
        },
      };
    },
  });
  return tool;
}
