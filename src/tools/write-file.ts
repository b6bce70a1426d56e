import * as z from "zod/mini";
import type { Tool } from "../core/tool.ts";
import { keepEndings } from "../workspace/text-work.ts";
import { changeAction } from "./change-file.ts";
import { defineTool, filledText } from "./define.ts";
import { requireCurrent, type FileEdit } from "./drafts.ts";
import { locateForWriting, type Scope } from "./scope.ts";
import type { Workspace } from "./workspace.ts";

export const writeInput = z.object({ path: filledText(), content: z.string() });

export const writeStep = (scope: Scope, { path, content }: z.output<typeof writeInput>): FileEdit => ({
  place: locateForWriting(scope, path),
  async apply(draft, { signal }) {
    if (path.endsWith("/")) throw new Error(`${path} names a folder. Give the path of a file.`);
    requireCurrent(draft, "overwritten");
    const before = draft.existing?.decoded.text;
    draft.text = before === undefined ? content : await keepEndings(before, content.replace(/^\ufeff/, ""), signal);
  },
});

export const writeFileTool = (workspace: Workspace): Tool =>
  defineTool({
    name: "write_file",
    title: "Write",
    kind: "edit",
    aliases: ["Write"],
    hookFields: { path: "file_path" },
    description: "Create a file and its folders, or replace one you have read.",
    input: writeInput,
    example: { path: "notes/todo.md", content: "# To do\n" },
    prepare: (input, context) => changeAction(workspace, [writeStep(workspace.scope, input)], context),
  });
