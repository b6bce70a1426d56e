// From the editor's blocks to a prompt.
import { fileURLToPath } from "node:url";
import type { ContentBlock } from "@agentclientprotocol/sdk";
import type { GivenPrompt } from "../agent/prompt/prompts.ts";
import { UsageError } from "../base/errors.ts";
import { messageOf } from "../base/text.ts";
import type { ImageBlock } from "../core/messages.ts";
import { locate, type ResolvedPath, type Scope } from "../tools/scope.ts";
import { asImage } from "../workspace/images.ts";
import { attempt } from "../workspace/paths.ts";
import { fenced } from "./markdown.ts";

/** Undefined for an address that is no file on this machine. */
const locateUri = (uri: string, scope: Scope): ResolvedPath | undefined =>
  attempt(() => locate(scope, fileURLToPath(uri)));

/** A file's path, with the lines of a selection as `@path` has them. Editors write those as `#L3:9` or `#L3-L9`. */
function nameResource(uri: string, place: ResolvedPath | undefined): string {
  if (!place) return uri;
  const [, first, last = first] = /#L(\d+)(?:[-:]L?(\d+))?$/.exec(uri) ?? [];
  return first ? `${place.shown}#L${first}-${last}` : place.shown;
}

async function decodeImage(base64: string, name: string): Promise<ImageBlock> {
  const image = await asImage(Buffer.from(base64, "base64"), name).catch((error: unknown) => {
    throw new UsageError(messageOf(error));
  });
  if (!image) throw new UsageError(`${name} is not text, nor a PNG, JPEG, GIF or WebP image.`);
  return { type: "image", media_type: image.media_type, data: image.data };
}

/** Editors cut a sentence at each mention, with or without the spaces around it. */
const joined = (words: readonly string[]): string =>
  words.reduce((all, next) => (/\S$/.test(all) && /^\S/.test(next) ? `${all} ${next}` : all + next), "");

/** Throws a UsageError for what no model can be sent. */
export async function promptFrom(
  blocks: readonly ContentBlock[],
  scope: Scope,
  warn: (message: string) => void,
): Promise<GivenPrompt> {
  const words: string[] = [];
  const files: string[] = [];
  const images: ImageBlock[] = [];
  let attached = "";
  for (const block of blocks) {
    if (block.type === "audio") throw new UsageError("Kerf takes no audio.");
    if (block.type === "text") words.push(block.text);
    if (block.type === "image") images.push(await decodeImage(block.data, "The attachment"));
    if (block.type !== "resource" && block.type !== "resource_link") continue;
    const resource = block.type === "resource" ? block.resource : block;
    const place = locateUri(resource.uri, scope);
    const name = nameResource(resource.uri, place);
    const isDenied = place && !(scope.mayList(place.path) && scope.mayList(place.named));
    words.push(name);
    if (isDenied) warn(`Not attached: a rule denies ${place.shown}.`);
    else if ("text" in resource) attached += `\n\n${name}, as the editor has it:\n${fenced(resource.text)}`;
    else if ("blob" in resource) images.push(await decodeImage(resource.blob, name));
    else if (place) files.push(name);
  }
  return {
    text: joined(words) + attached,
    images: images.length > 0 ? images : undefined,
    files,
    piped: attached || undefined,
  };
}
