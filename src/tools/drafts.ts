// Files as a call would leave them. Nothing is written here.
import type { State } from "../core/state.ts";
import { isReadOnly } from "../workspace/atomic-write.ts";
import { asUtf8, type Decoded, decodeForEditing } from "../workspace/encoding.ts";
import { hashOf, readBytes } from "../workspace/files.ts";
import { MOST_EDIT_BYTES } from "../workspace/replace.ts";
import { withPlaceholders } from "./masked-text.ts";
import { notFound, type ResolvedPath, type Scope } from "./scope.ts";

export interface Existing {
  decoded: Decoded;
  hash: string;
  /** What the model has seen of it: this very version, an earlier one, only lines from a search, or nothing. */
  seen: "current" | "earlier" | "lines" | "nothing";
}

export interface FileDraft {
  place: ResolvedPath;
  existing?: Existing;
  /** Undefined where there is to be no file. */
  text: string | undefined;
  encode(text: string): Buffer;
  /** For a file that was moved here. */
  origin?: FileDraft;
  replacements: number;
  /** What the model should know of how its changes were matched. */
  remarks: Set<string>;
}

/** One change of one file. */
export interface FileEdit {
  place: ResolvedPath;
  /** A file that it takes the content of. */
  source?: ResolvedPath;
  /** Kerf has worked it out from the whole file, so the model need not have read that. */
  isExact?: boolean;
  /** Throws, in words for the model, if the change can't be made. */
  apply(draft: FileDraft, context: { source?: FileDraft; signal: AbortSignal }): Promise<void> | void;
}

const unread = ({ shown }: ResolvedPath): Error =>
  new Error(`${shown} exists and you have not read it. Read it with read_file first.`);

async function openExisting(
  place: ResolvedPath,
  { files, seenLines }: State,
  isExact: boolean,
): Promise<Existing | undefined> {
  const { path, shown } = place;
  const bytes = readBytes(path, shown, MOST_EDIT_BYTES, "Change it with a command.");
  if (!bytes) return undefined;
  const known = files.get(path);
  if (!known && !isExact && !seenLines.has(path)) throw unread(place);
  if (isReadOnly(path)) throw new Error(`${shown} is marked read-only, so it was not changed.`);
  const decoded = await decodeForEditing(bytes, path);
  if (!decoded) throw new Error(`${shown} is a binary file, so it was not changed. A command can move or remove it.`);
  const hash = hashOf(bytes);
  if (!known) return { decoded, hash, seen: isExact ? "nothing" : "lines" };
  return { decoded, hash, seen: known === hash ? "current" : "earlier" };
}

/** Its text has placeholders for secrets. Throws for a file that exists and that the model has seen nothing of. */
export async function openDraft(
  { secrets, finder }: Scope,
  place: ResolvedPath,
  state: State,
  isExact = false,
): Promise<FileDraft> {
  const found = await openExisting(place, state, isExact);
  await finder.follow([place.path, place.named]);
  secrets.notice(found?.decoded.text ?? "");
  const plain = found?.decoded ?? (await decodeForEditing(Buffer.of(), place.path)) ?? asUtf8();
  const decoded = withPlaceholders(plain, secrets, place.shown);
  const existing = found && { ...found, decoded };
  const { encode } = decoded;
  return { place, existing, text: existing?.decoded.text, encode, replacements: 0, remarks: new Set() };
}

export function readDraftText(scope: Scope, { text, place }: FileDraft): string {
  if (text === undefined) throw notFound(scope, place);
  return text;
}

/** Puts the text of `source` at `place`, in its encoding and with its mode. Another step removes the source. */
export function arrivalStep(scope: Scope, source: ResolvedPath, place: ResolvedPath): FileEdit {
  function apply(draft: FileDraft, { source: origin = draft }: { source?: FileDraft }): void {
    if (draft.text !== undefined) throw new Error(`${place.shown} exists, so nothing was moved over it.`);
    Object.assign(draft, { text: readDraftText(scope, origin), encode: origin.encode, origin });
  }
  return { place, source, apply };
}

/** For a change that would lose all of a file's text. */
export function requireCurrent({ existing, place }: FileDraft, undone: string): void {
  if (existing?.seen === "lines") throw unread(place);
  if (existing?.seen === "earlier")
    throw new Error(`${place.shown} has changed since you read it, so it was not ${undone}. Read it again.`);
}
