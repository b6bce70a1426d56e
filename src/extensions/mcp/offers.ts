// What a server lists: tools, prompts and resources. Read more loosely than the protocol, so that one odd entry does
// not take the others with it.
import type { Client } from "@modelcontextprotocol/client";
import * as z from "zod/mini";
import { asList, asRecord, isRecord } from "../../base/text.ts";

export interface RemoteTool {
  name: string;
  description: string;
  schema: Record<string, unknown>;
  /** The server's own claim. */
  readOnly: boolean;
}

export interface RemotePrompt {
  name: string;
  description: string;
  parameters: { name: string; required: boolean }[];
}

export interface RemoteResource {
  /** A template has `{parts}` to fill in. */
  uri: string;
  isTemplate: boolean;
  description: string;
}

type NamedOffer = Record<string, unknown> & { name: string };

const MOST_PAGES = 1000;
const page = z.looseObject({ nextCursor: z.nullish(z.string()) });

const asText = (value: unknown): string => (typeof value === "string" ? value : "");
const readNamedOffers = (list: unknown): NamedOffer[] =>
  asList(list).filter((entry): entry is NamedOffer => isRecord(entry) && typeof entry.name === "string");
const byName = (entries: NamedOffer[]): NamedOffer[] =>
  [...new Map(entries.map((entry) => [entry.name, entry])).values()].sort((a, b) => (a.name < b.name ? -1 : 1));

async function fetchOffers(client: Client, method: string, key: string, timeout: number): Promise<NamedOffer[]> {
  const entries: NamedOffer[] = [];
  const cursors = new Set<string | undefined>();
  for (let cursor: string | undefined; !cursors.has(cursor) && cursors.size < MOST_PAGES;) {
    cursors.add(cursor);
    const answer = await client.request({ method, params: cursor === undefined ? {} : { cursor } }, page, { timeout });
    entries.push(...readNamedOffers(answer[key]));
    cursor = answer.nextCursor || undefined;
  }
  return entries;
}

export async function listTools(client: Client, timeout: number): Promise<RemoteTool[]> {
  return byName(await fetchOffers(client, "tools/list", "tools", timeout)).map(
    ({ name, description, inputSchema, annotations }) => ({
      name,
      description: asText(description),
      schema: asRecord(inputSchema),
      readOnly: asRecord(annotations).readOnlyHint === true,
    }),
  );
}

export async function listPrompts(client: Client, timeout: number): Promise<RemotePrompt[]> {
  return byName(await fetchOffers(client, "prompts/list", "prompts", timeout)).map((prompt) => ({
    name: prompt.name,
    description: asText(prompt.description),
    parameters: readNamedOffers(prompt.arguments).map(({ name, required }) => ({ name, required: required === true })),
  }));
}

export async function listResources(client: Client, timeout: number): Promise<RemoteResource[]> {
  const [fixed, templates] = await Promise.all([
    fetchOffers(client, "resources/list", "resources", timeout),
    // Many servers with resources don't know this method.
    fetchOffers(client, "resources/templates/list", "resourceTemplates", timeout).catch(() => []),
  ]);
  return [...fixed, ...templates].flatMap(({ name, uri, uriTemplate, description }) => {
    const address = asText(uri ?? uriTemplate);
    return address ? { uri: address, isTemplate: uri === undefined, description: asText(description) || name } : [];
  });
}
