// Changes one value of a settings file, and keeps the file's comments, layout, encoding and link.
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { applyEdits, type JSONPath, modify } from "jsonc-parser";
import { withLock } from "../../workspace/lock.ts";
import { isReadOnly, writeKeepingAttributes } from "../../workspace/atomic-write.ts";
import { asUtf8, decode } from "../../workspace/encoding.ts";
import { MOST_CONFIG_BYTES, readBytes } from "../../workspace/files.ts";
import { realPath } from "../../workspace/paths.ts";
import { usualEnding } from "../../workspace/lines.ts";
import type { Environment } from "../environment.ts";
import { parseJsonc } from "./file.ts";

/** A last step of -1 adds to a list. Throws if the text does not parse, before or after. */
export function withValue(path: string, text: string, place: JSONPath, value: unknown): string {
  parseJsonc(path, text);
  const indent = /^[ \t]+(?=")/m.exec(text)?.[0] ?? "  ";
  const formattingOptions = { insertSpaces: !indent.includes("\t"), tabSize: indent.length, eol: usualEnding(text) };
  const edited = applyEdits(text, modify(text, place, value, { formattingOptions }));
  parseJsonc(path, edited);
  return edited;
}

export async function editSettings(path: string, edit: (text: string) => string): Promise<void> {
  const target = realPath(path);
  if (isReadOnly(target)) throw new Error(`${path} is read-only`);
  const bytes = readBytes(target, path, MOST_CONFIG_BYTES);
  const decoded = bytes ? await decode(bytes) : asUtf8("{}\n");
  if (!decoded) throw new Error(`${path} is not a text file`);
  writeKeepingAttributes(target, decoded.encode(edit(decoded.text)));
}

/** Sets these keys of the user's own settings, and removes those that are undefined. Resolves to the file's path. */
export async function saveDefaults(env: Environment, values: Record<string, string | undefined>): Promise<string> {
  const path = join(env.kerfHome, "settings.json");
  const edit = (text: string): string =>
    Object.entries(values).reduce((edited, [key, value]) => withValue(path, edited, [key], value), text);
  mkdirSync(env.kerfHome, { recursive: true, mode: 0o700 });
  await withLock(join(env.kerfHome, "settings.lock"), () => editSettings(path, edit));
  return path;
}
