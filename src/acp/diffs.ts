// From the unified diffs of previews and logs to the protocol's pairs of old and new text.
import { resolve } from "node:path";
import type { ToolCallContent, ToolCallLocation } from "@agentclientprotocol/sdk";
import { parsePatch, type StructuredPatch, type StructuredPatchHunk } from "diff";
import { codeBlock } from "./markdown.ts";

const NO_FILE = "/dev/null";
/** Stands, on both sides, for the unchanged lines between two hunks. */
const GAP = "⋯\n";

/** A hunk's text without the lines of the other side. */
function rebuildSide({ lines }: StructuredPatchHunk, otherSign: "+" | "-"): string {
  const kept = lines.map((line, at) => {
    if (line.startsWith(otherSign) || line.startsWith("\\")) return "";
    const hasNoNewline = lines[at + 1]?.startsWith("\\");
    return hasNoNewline ? line.slice(1) : `${line.slice(1)}\n`;
  });
  return kept.join("");
}

function readPatchPath({ oldFileName = "", newFileName = "" }: StructuredPatch, root: string): string {
  const name = newFileName === NO_FILE ? oldFileName : newFileName;
  return resolve(root, name.replace(/^[ab]\//, ""));
}

function firstChangedLine({ hunks: [hunk] }: StructuredPatch): number | undefined {
  return hunk && Math.max(1, hunk.newStart + hunk.lines.findIndex((line) => !line.startsWith(" ")));
}

/** Undefined for a diff that was cut, or that has no lines for some file. */
function splitDiff(diff: string): StructuredPatch[] | undefined {
  try {
    const files = parsePatch(diff);
    return files.every(({ hunks }) => hunks.length > 0) ? files : undefined;
  } catch {
    return undefined;
  }
}

/** One block for each file, as some editors show only the first when they ask. */
export function showDiff(diff: string, root: string): { content: ToolCallContent[]; locations?: ToolCallLocation[] } {
  const files = splitDiff(diff);
  if (!files) return { content: [{ type: "content", content: { type: "text", text: codeBlock(diff, "diff") } }] };
  return {
    content: files.map((file) => ({
      type: "diff",
      path: readPatchPath(file, root),
      oldText: file.oldFileName === NO_FILE ? null : file.hunks.map((hunk) => rebuildSide(hunk, "+")).join(GAP),
      newText: file.hunks.map((hunk) => rebuildSide(hunk, "-")).join(GAP),
    })),
    locations: files.map((file) => ({ path: readPatchPath(file, root), line: firstChangedLine(file) })),
  };
}
