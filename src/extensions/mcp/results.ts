import { isDeepStrictEqual } from "node:util";
import type { CallToolResult } from "@modelcontextprotocol/client";
import type { ImageBlock } from "../../core/messages.ts";
import { bothEnds } from "../../base/cut.ts";
import { quoteLongIntegers } from "../../base/long-integers.ts";
import { isRecord, jsonOrText, messageOf, plain } from "../../base/text.ts";
import type { ToolOutput } from "../../core/tool.ts";
import { saveOutput } from "../../tools/command-output.ts";
import type { Workspace } from "../../tools/workspace.ts";
import { asImage } from "../../workspace/images.ts";

const MOST_IMAGES = 5;

function capped(given: string, { scope, outputFolder }: Workspace): string {
  scope.secrets.notice(given);
  const text = scope.secrets.mask(given);
  if (text.length <= scope.caps.characters) return text;
  const path = saveOutput(outputFolder, text);
  const saved = path && `The whole result is in ${path}: use grep or read_file.`;
  return bothEnds(text, scope.caps.characters, `[${saved ?? "The whole result could not be saved. Ask for less."}]`);
}

/** Whether the content already holds the data: as JSON, or as the one value that a server wrapped to make an object. */
function repeats(content: CallToolResult["content"], data: unknown): boolean {
  const texts = content.flatMap((block) => (block.type === "text" ? block.text : []));
  const parsed = texts.map((text) => jsonOrText(quoteLongIntegers(text)));
  const values = isRecord(data) ? Object.values(data) : [];
  const forms = values.length === 1 ? [data, values[0]] : [data];
  const shown = content.length > 0 ? [content, texts, parsed, ...texts, ...parsed] : [];
  return forms.some((form) => shown.some((each) => isDeepStrictEqual(form, each)));
}

/** A server's result as capped text and checked images. */
export async function convertResult(result: CallToolResult, workspace: Workspace): Promise<ToolOutput> {
  const images: ImageBlock[] = [];
  const attach = async (base64: string, type = "no stated type"): Promise<string> => {
    const bytes = Buffer.from(base64, "base64");
    if (/^text\/|json$/.test(type)) return bytes.toString();
    if (images.length === MOST_IMAGES) return `[Left out: a result carries ${MOST_IMAGES} images at most.]`;
    const image = await asImage(bytes, `Image ${images.length + 1}`);
    if (!image) return `[Left out: data of ${type} that is not a PNG, JPEG, GIF or WebP image.]`;
    images.push({ type: "image", media_type: image.media_type, data: image.data });
    return `[${image.description}]`;
  };
  const renderBlock = async (block: CallToolResult["content"][number]): Promise<string> => {
    if (block.type === "text") return block.text;
    if (block.type === "resource_link") return `[Resource ${block.name}: ${block.uri}] ${block.description ?? ""}`;
    if (block.type !== "resource") return attach(block.data, block.mimeType);
    const { resource } = block;
    return `[Resource ${resource.uri}]\n${"text" in resource ? resource.text : await attach(resource.blob, resource.mimeType)}`;
  };

  const { content, structuredContent, isError } = result;
  const parts: string[] = [];
  for (const block of content)
    parts.push(await renderBlock(block).catch((error: unknown) => `[Left out: ${messageOf(error)}]`));
  if (structuredContent !== undefined && !repeats(content, structuredContent))
    parts.push(JSON.stringify(structuredContent));
  return {
    output: capped(plain(parts.join("\n")), workspace),
    isError,
    images: images.length > 0 ? images : undefined,
  };
}
