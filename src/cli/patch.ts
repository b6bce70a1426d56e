// Changes as a patch that `git apply` takes, exact to the byte.
import { createHash } from "node:crypto";
import { relative } from "node:path";
import { deflateSync } from "node:zlib";
import { writeHunks } from "../workspace/diff.ts";
import { isWithin } from "../workspace/paths.ts";
import type { Contents } from "../undo/contents.ts";
import { withoutFolder } from "../undo/describe.ts";
import type { Left } from "../undo/plan.ts";
import { byPath, type Change, isLarge, type Version } from "../undo/version.ts";

/** A file as git sees it. */
interface Blob {
  mode: "100644" | "100755" | "120000";
  bytes: Buffer;
}

const BASE_85 = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz!#$%&()*+-;<=>?@^_`{|}~";
const BYTES_IN_ROW = 52;

/** As git writes a name: quoted, with octal escapes, unless it is plain. */
function quoted(name: string): string {
  const bytes = Buffer.from(name).toString("latin1");
  const escaped = bytes.replace(/["\\]|[^ -~]/g, (byte) =>
    byte === '"' || byte === "\\" ? `\\${byte}` : `\\${byte.charCodeAt(0).toString(8).padStart(3, "0")}`,
  );
  return escaped === bytes ? bytes : `"${escaped}"`;
}

function hashBlob(blob: Blob | null): string {
  if (!blob) return "0".repeat(40);
  return createHash("sha1").update(`blob ${blob.bytes.length}\0`).update(blob.bytes).digest("hex");
}

function binaryRows(bytes: Buffer): string[] {
  const packed = deflateSync(bytes);
  const rows = [`literal ${bytes.length}`];
  for (let at = 0; at < packed.length; at += BYTES_IN_ROW) {
    const piece = packed.subarray(at, at + BYTES_IN_ROW);
    const padded = Buffer.concat([piece], Math.ceil(piece.length / 4) * 4);
    // A row starts with its length, as a letter: A is 1 and z is 52.
    let row = BASE_85.charAt(9 + piece.length);
    for (let word = 0; word < padded.length; word += 4)
      for (let power = 4; power >= 0; power--)
        row += BASE_85.charAt(Math.floor(padded.readUInt32BE(word) / 85 ** power) % 85);
    rows.push(row);
  }
  return [...rows, ""];
}

function modeRows(before: Blob | null, after: Blob | null): string[] {
  if (!before) return [`new file mode ${after?.mode}`];
  if (!after) return [`deleted file mode ${before.mode}`];
  return before.mode === after.mode ? [] : [`old mode ${before.mode}`, `new mode ${after.mode}`];
}

/** Each character of a row stands for one byte. */
function formatRows(name: string, before: Blob | null, after: Blob | null): string[] {
  const isLink = (blob: Blob): boolean => blob.mode === "120000";
  if (before && after && isLink(before) !== isLink(after))
    return [...formatRows(name, before, null), ...formatRows(name, null, after)];
  const old = before?.bytes ?? Buffer.alloc(0);
  const fresh = after?.bytes ?? Buffer.alloc(0);
  const modes = modeRows(before, after);
  const header = [`diff --git ${quoted(`a/${name}`)} ${quoted(`b/${name}`)}`, ...modes];
  if (old.equals(fresh)) return modes.length > 0 ? header : [];
  if (old.includes(0) || fresh.includes(0)) {
    const ids = `index ${hashBlob(before)}..${hashBlob(after)}`;
    return [...header, ids, "GIT binary patch", ...binaryRows(fresh), ...binaryRows(old)];
  }
  // The tab marks the end of a name that has spaces.
  const label = (side: string): string => quoted(`${side}/${name}`) + (name.includes(" ") ? "\t" : "");
  return [
    ...header,
    `--- ${before ? label("a") : "/dev/null"}`,
    `+++ ${after ? label("b") : "/dev/null"}`,
    writeHunks(old.toString("latin1"), fresh.toString("latin1")).slice(0, -1),
  ];
}

/** Null for nothing, and undefined for a file with no copy. */
function readBlob(version: Version, contents: Contents): Blob | null | undefined {
  if (version?.kind === "link") return { mode: "120000", bytes: Buffer.from(version.target) };
  if (version?.kind !== "file") return null;
  const bytes = contents.get(version);
  return bytes && { mode: version.mode & 0o100 ? "100755" : "100644", bytes };
}

function whyLeftOut({ path, before, after, ignored, seenByScan }: Change, top: string): string | undefined {
  if (!isWithin(top, path)) return `it is outside ${top}`;
  if (ignored) return "git ignores it";
  return seenByScan && [before, after].some(isLarge) ? "it is too large for a patch" : undefined;
}

/** Each file's part of the patch, named from `top`, or why it has none. */
export function* writePatch(changes: readonly Change[], top: string, contents: Contents): Generator<Buffer | Left> {
  for (const change of changes.toSorted(byPath)) {
    const { path } = change;
    if (!withoutFolder(change.before) && !withoutFolder(change.after)) continue;
    const why = whyLeftOut(change, top);
    const before = why ? undefined : readBlob(change.before, contents);
    const after = why ? undefined : readBlob(change.after, contents);
    if (before === undefined || after === undefined) yield { path, why: why ?? "there is no copy of it" };
    else
      yield Buffer.from(
        formatRows(relative(top, path), before, after)
          .map((row) => `${row}\n`)
          .join(""),
        "latin1",
      );
  }
}
