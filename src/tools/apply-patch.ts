import { isDeepStrictEqual } from "node:util";
import * as z from "zod/mini";
import type { Split, Tool, ToolContext } from "../core/tool.ts";
import { readSource } from "../workspace/files.ts";
import { lineAt } from "../workspace/lines.ts";
import { type FilePatch, type Hunk, parsePatch, sideOf } from "../workspace/patch/parse.ts";
import { lstatOf } from "../workspace/paths.ts";
import { MOST_EDIT_BYTES } from "../workspace/replace.ts";
import { placeHunk } from "../workspace/text-work.ts";
import { changeAction } from "./change-file.ts";
import { defineTool, filledText, rewrittenInput } from "./define.ts";
import { arrivalStep, type FileDraft, requireCurrent, type FileEdit, readDraftText } from "./drafts.ts";
import { editInput, editStep, explainMiss, MATCHED_LOOSELY } from "./edit-file.ts";
import { locateForWriting, type Scope } from "./scope.ts";
import type { Workspace } from "./workspace.ts";
import { writeInput, writeStep } from "./write-file.ts";

type Input = Record<string, unknown>;

/** One change of a patch, with the Edit or Write that hooks see in its place. */
interface PatchSection {
  seenAs: "edit" | "write";
  input: Input;
  step: FileEdit;
  /** The step for an input that a hook rewrote. A deletion and a move have none. */
  rewritten?(input: Input): FileEdit;
}

/** Each hunk is sought after the one before it. A hunk that is alone, with no anchor, must fit in one place only. */
function hunkChanges(scope: Scope, path: string, hunks: Hunk[]): PatchSection[] {
  let from = 0;
  async function apply(draft: FileDraft, hunk: Hunk, what: string, signal: AbortSignal): Promise<void> {
    const { shown } = draft.place;
    const text = readDraftText(scope, draft);
    let outcome = await placeHunk(text, hunk, from, signal);
    if (outcome.text === undefined && from > 0) {
      const above = await placeHunk(text, hunk, 0, signal);
      if (above.text !== undefined && above.rival !== undefined)
        throw new Error(`${what} is not below the hunk before it in ${shown}. Give hunks in the file's order.`);
      outcome = above;
    }
    if (outcome.text === undefined) {
      const { missingAnchor } = outcome;
      const wanted = missingAnchor ?? sideOf(hunk, "before").join("\n");
      throw new Error(explainMiss(missingAnchor ? `${what}'s @@ line` : what, shown, text, wanted));
    }
    if (outcome.rival !== undefined && hunk.anchors.length === 0) {
      const [first, second] = [outcome.start, outcome.rival].map((offset) => lineAt(text, offset));
      if (hunks.length === 1)
        throw new Error(`${what} fits ${shown} at lines ${first} and ${second}. Add context, or an @@ line above it.`);
      draft.remarks.add(`${what.toLowerCase()} at line ${first} (it also fits further down)`);
    }
    if (outcome.text !== text) draft.replacements++;
    if (outcome.loose) draft.remarks.add(MATCHED_LOOSELY);
    draft.text = outcome.text;
    from = outcome.next;
  }
  return hunks.map((hunk, at) => ({
    seenAs: "edit",
    input: { path, old_string: sideOf(hunk, "before").join("\n"), new_string: sideOf(hunk, "after").join("\n") },
    step: {
      place: locateForWriting(scope, path),
      apply: (draft, { signal }) => apply(draft, hunk, `Hunk ${at + 1}`, signal),
    },
    rewritten(input) {
      const step = editStep(scope, rewrittenInput(editInput, input));
      return {
        ...step,
        apply(draft, context) {
          from = 0;
          return step.apply(draft, context);
        },
      };
    },
  }));
}

function deletion(scope: Scope, path: string): PatchSection {
  const place = locateForWriting(scope, path);
  function apply(draft: FileDraft): void {
    readDraftText(scope, draft);
    if (lstatOf(place.named)?.isSymbolicLink()) throw new Error(`${path} is a link. Remove or move it with a command.`);
    requireCurrent(draft, "removed");
    draft.text = undefined;
  }
  return { seenAs: "write", input: { path, content: "" }, step: { place, apply } };
}

async function copy(scope: Scope, path: string, to: string, { log, wouldRefuse }: ToolContext): Promise<PatchSection> {
  const source = locateForWriting(scope, path);
  // Hooks come before the gate, so they are not shown a file that is unread or denied. Moving one fails anyway.
  const mayShow = log.state.files.has(source.path) && !wouldRefuse({ effects: [{ kind: "read", ...source }] });
  const content = (mayShow && (await readSource(source.path, MOST_EDIT_BYTES))) || "";
  return {
    seenAs: "write",
    input: { path: to, content },
    step: arrivalStep(scope, source, locateForWriting(scope, to)),
  };
}

async function changesOfFile(scope: Scope, file: FilePatch, context: ToolContext): Promise<PatchSection[]> {
  const { path } = file;
  if (file.action === "delete") return [deletion(scope, path)];
  if (file.action === "add") {
    const input = { path, content: file.content };
    const rewritten = (given: Input): FileEdit => writeStep(scope, rewrittenInput(writeInput, given));
    return [{ seenAs: "write", input, step: writeStep(scope, input), rewritten }];
  }
  const { moveTo = path, hunks } = file;
  if (moveTo === path) return hunkChanges(scope, path, hunks);
  return [await copy(scope, path, moveTo, context), deletion(scope, path), ...hunkChanges(scope, moveTo, hunks)];
}

async function resolveSections(scope: Scope, patch: string, context: ToolContext): Promise<PatchSection[]> {
  const changes: PatchSection[] = [];
  for (const file of parsePatch(patch)) changes.push(...(await changesOfFile(scope, file, context)));
  return changes;
}

function toFileEdit({ input, step, rewritten }: PatchSection, given = input): FileEdit {
  if (isDeepStrictEqual(given, input)) return step;
  if (rewritten) return rewritten(given);
  throw new Error(`A hook rewrote the deletion or move of ${step.place.shown}, so nothing was changed.`);
}

/** `singles` are the tools whose calls it amounts to. It is listed, in place of `edit`, only if `listed` is set. */
export function applyPatchTool(workspace: Workspace, singles: { edit: Tool; write: Tool }, listed: boolean): Tool {
  const { scope } = workspace;
  const name = "apply_patch";
  const alsoNamed = (tool: Tool): Tool => ({ ...tool, aliases: [...(tool.aliases ?? []), name] });
  return defineTool({
    name,
    title: "Patch",
    kind: "edit",
    madeOf: [singles.edit, singles.write],
    unlisted: !listed,
    replaces: listed ? singles.edit.name : undefined,
    description: `Patch files that you have read, all or none:
*** Begin Patch
*** Update File: PATH
*** Move to: PATH (optional)
@@ a line above the change (optional)
 context
-old
+new
*** Add File: PATH
+line
*** Delete File: PATH
*** End Patch`,
    input: z.object({ input: filledText() }),
    example: { input: "*** Begin Patch\n*** Update File: sum.js\n@@\n-return a - b;\n+return a + b;\n*** End Patch" },
    async prepare({ input }, context) {
      const steps = (await resolveSections(scope, input, context)).map(({ step }) => step);
      return changeAction(workspace, steps, context);
    },
    async split({ input: patch }, splitting): Promise<Split> {
      const changes = await resolveSections(scope, patch, splitting);
      return {
        parts: changes.map(({ seenAs, input }) => ({ tool: alsoNamed(singles[seenAs]), input })),
        prepare(inputs, context) {
          const steps = changes.map((change, at) => toFileEdit(change, inputs[at]));
          return changeAction(workspace, steps, context);
        },
      };
    },
  });
}
