// Sends the files that a prompt names along with it.
import { count, messageOf, oneLine } from "../../base/text.ts";
import type { RunContext } from "../../core/extension.ts";
import type { ImageBlock } from "../../core/messages.ts";
import { tell } from "../../core/notes.ts";
import { locate, type Scope } from "../../tools/scope.ts";
import { readBytes } from "../../workspace/files.ts";
import { asImage } from "../../workspace/images.ts";
import { attempt, statOf } from "../../workspace/paths.ts";
import { findDroppedImages, hasImageName, type Mention, makeMention, findMentions } from "./named-paths.ts";

/** The parts of a prompt, by who wrote them. */
export interface Wording {
  /** The user's own words, and the paths that their host gave. */
  typed: string;
  files: readonly string[];
  /** What a custom command made of the prompt. */
  expanded: string;
  /** Piped input and commands' output. No file is sent because one of these names it. */
  foreign: readonly string[];
}

const MOST_FILES = 20;
const MOST_IMAGE_FILE_BYTES = 64 * 1024 * 1024;
/** No further file is sent once there is this much, or a character for each token of the window. */
const MOST_CHARACTERS = 90_000;

const tryLocate = (scope: Scope, path: string): string | undefined => attempt(() => locate(scope, path).path);

/** What is neither there nor named like an image is no file: `@types/node`, or a colleague. */
export function collectMentions({ typed, files, expanded, foreign }: Wording, scope: Scope): Mention[] {
  const exists = (path: string): boolean => statOf(tryLocate(scope, path) ?? "") !== undefined;
  const ofCommand = findMentions(expanded, exists).filter(({ path }) => !foreign.some((text) => text.includes(path)));
  const written = [...findMentions(typed, exists), ...findDroppedImages(typed, exists), ...ofCommand];
  const all = [
    ...files.map((name) => makeMention(name, exists)),
    ...written.filter(({ path }) => exists(path) || hasImageName(path)),
  ];
  return [...new Map(all.map((each) => [JSON.stringify([tryLocate(scope, each.path), each.lines]), each])).values()];
}

/** It may be anywhere, as screenshots are, unless a rule or a credential folder keeps it out. */
async function imageAt(scope: Scope, name: string): Promise<ImageBlock> {
  const { path, named } = locate(scope, name);
  const bytes = scope.mayList(path) && scope.mayList(named) ? readBytes(path, name, MOST_IMAGE_FILE_BYTES) : undefined;
  const image = bytes && (await asImage(bytes, name));
  if (!image) throw new Error(bytes ? `${name} is not an image.` : `${name} does not exist, or a rule denies it.`);
  return { type: "image", media_type: image.media_type, data: image.data };
}

function chooseCall({ path, lines }: Mention, scope: Scope): [string, Record<string, unknown>] {
  if (statOf(tryLocate(scope, path) ?? "")?.isDirectory()) return ["list_dir", { path }];
  return ["read_file", lines ? { path, offset: lines.first, limit: lines.last - lines.first + 1 } : { path }];
}

/**
 * Tells the model each file's text, and resolves to the images. Text is read by a call of Kerf's own, so the gate,
 * hooks and caps hold, and the model may edit the file without reading it again.
 */
export async function sendMentioned(
  mentions: readonly Mention[],
  scope: Scope,
  context: RunContext,
  warn: (message: string) => void,
): Promise<ImageBlock[]> {
  const images: ImageBlock[] = [];
  const leftOut: string[] = [];
  let room = Math.min(MOST_CHARACTERS, context.log.state.terms?.model.window ?? Infinity);

  async function sendText(mention: Mention): Promise<void> {
    const [tool, input] = chooseCall(mention, scope);
    const result = await context.call(tool, input);
    if (result.isError) return; // The call's result says why, to the user.
    room -= result.output.length;
    images.push(...(result.images ?? []));
    tell(context.log, { kind: "file", text: `The user names ${mention.path}. ${tool} gives:\n${result.output}` });
  }

  for (const [at, mention] of mentions.entries()) {
    if (context.signal.aborted) break;
    const isImage = hasImageName(mention.path);
    try {
      if (at >= MOST_FILES || (room <= 0 && !isImage)) leftOut.push(mention.path);
      else if (isImage) images.push(await imageAt(scope, mention.path));
      else await sendText(mention);
    } catch (error) {
      warn(`Not attached: ${messageOf(error)}`);
    }
  }
  if (leftOut.length > 0)
    warn(`The prompt has no room for ${count(leftOut.length, "more file")}: ${oneLine(leftOut.join(", "), 200)}`);
  return images;
}
