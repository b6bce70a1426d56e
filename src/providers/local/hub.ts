// Which files of a Hugging Face repository a name stands for.
import { existsSync, readdirSync } from "node:fs";
import { basename, join } from "node:path";
import { UsageError } from "../../base/errors.ts";
import { type HttpResponse, readBody, sendFollowing, type Transport } from "../../net/http.ts";

export interface Hub {
  url: string;
  token?: string;
  transport: Transport;
  signal: AbortSignal;
}

export interface HubName {
  repository: string;
  /** A quantisation such as `Q8_0`, or a file's path. */
  variant?: string;
}

export interface HubFile {
  path: string;
  size: number;
  sha256: string;
}

/** Four bits first: the usual balance of size and quality. */
const PREFERRED = ["Q4_K_M", "Q4_K_XL", "Q4_K_S", "Q4_0", "IQ4_XS", "MXFP4", "Q5_K_M", "Q6_K", "Q8_0"];
const PART = /-(\d{5})-of-(\d{5})(?=\.gguf$)/i;
/** GGUF files that accompany a model and are none. */
const COMPANION = /mmproj|imatrix\.gguf$|^(mtp|imatrix)[-_.]/i;

/** `OWNER/NAME`, `OWNER/NAME:QUANT` or `OWNER/NAME/FILE.gguf`, also as a page's address. */
export function parseHubName(text: string): HubName | undefined {
  const bare = text.replace(/^(https:\/\/)?(huggingface|hf)\.co\//, "").replace(/\/(blob|resolve)\/main\//, "/");
  const [, repository, quant, file] = /^(\w[\w-]*\/\w[\w.-]*)(?::([\w.-]+)|\/(.+\.gguf))?$/i.exec(bare) ?? [];
  return repository && !/\.gguf$/i.test(repository) ? { repository, variant: quant ?? file } : undefined;
}

const modelsAmong = (paths: readonly string[]): string[] =>
  paths.filter(
    (path) => /\.gguf$/i.test(path) && !COMPANION.test(basename(path)) && Number(PART.exec(path)?.[1] ?? 1) === 1,
  );

/** The paths of the model's parts, in order, or none if `paths` does not hold all of them. */
export function pickFiles(paths: readonly string[], variant?: string): string[] {
  const models = modelsAmong(paths).toSorted((a, b) => a.length - b.length);
  const named = (wanted: string): string | undefined =>
    models.find(
      (path) =>
        path === wanted ||
        `-${path.replace(PART, "").toLowerCase()}`.replace(/[./]/g, "-").endsWith(`-${wanted.toLowerCase()}-gguf`),
    );
  const first = variant
    ? named(variant)
    : (PREFERRED.map(named).find(Boolean) ?? (models.length === 1 ? models[0] : undefined));
  if (!first) return [];
  const parts = Array.from({ length: Number(PART.exec(first)?.[2] ?? 1) }, (_, at) =>
    first.replace(PART, `-${String(at + 1).padStart(5, "0")}-of-$2`),
  );
  return parts.every((part) => paths.includes(part)) ? parts : [];
}

/** The hub said no, and asking again won't help. */
export class HubRefusal extends Error {}

/** This model can't be had here, though another may be. */
export class Unavailable extends HubRefusal {
  /** The cause, in a few words. */
  readonly reason: string;

  constructor(reason: string, advice: string) {
    super(`${reason}${advice}`);
    this.reason = reason;
  }
}

export async function hubGet(hub: Hub, path: string, headers: Record<string, string> = {}): Promise<HttpResponse> {
  const url = new URL(`${hub.url.replace(/\/+$/, "")}/${path}`);
  const all = { ...headers, ...(hub.token && { authorization: `Bearer ${hub.token}` }) };
  const response = await sendFollowing(url, { headers: all, signal: hub.signal }, hub.transport);
  const { status } = response;
  if (status === 200 || status === 206) return response;
  response.discard();
  const answered = `${url.host} answered ${status}`;
  if (status === 404) throw new Unavailable(answered, ": it has nothing of that name");
  if (status === 401 || status === 403 || status === 451)
    throw new Unavailable(
      answered,
      `: the name is wrong, the network blocks it, or the repository is private or gated (${hub.token ? "check" : "set"} HF_TOKEN)`,
    );
  throw new Error(answered);
}

export const fileAddress = (repository: string, path: string): string =>
  `${repository}/resolve/main/${path.split("/").map(encodeURIComponent).join("/")}`;

export interface TreeEntry {
  path: string;
  size: number;
  /** Git's own hash. */
  oid?: string;
  /** A large file's SHA-256. */
  lfs?: { oid?: string };
}

export async function listRepository(hub: Hub, repository: string): Promise<TreeEntry[]> {
  const body = String(await readBody(await hubGet(hub, `api/models/${repository}/tree/main?recursive=true`)));
  if (!body.trimStart().startsWith("["))
    throw new Error(`${new URL(hub.url).host} did not answer with a list of files`);
  // A path becomes one on this disk, so it may not lead out of the repository's folder.
  return (JSON.parse(body) as TreeEntry[]).filter(({ path }) => !path.split("/").includes(".."));
}

export function withChecksum({ path, size, lfs }: TreeEntry): HubFile {
  if (!lfs?.oid || !/^[\da-f]{64}$/.test(lfs.oid))
    throw new Unavailable(`the repository gives no checksum for ${path}`, " (if it is gated, set HF_TOKEN)");
  return { path, size, sha256: lfs.oid };
}

/** The parts of the GGUF model that a name stands for. None if the repository has no such model at all. */
export function ggufFiles(entries: readonly TreeEntry[], { repository, variant }: HubName): HubFile[] {
  const paths = entries.map(({ path }) => path);
  const picked = pickFiles(paths, variant);
  const models = modelsAmong(paths).slice(0, 30).join(", ");
  if (picked.length === 0 && models)
    throw new UsageError(
      `${repository} has no ${variant ?? "usual quantisation"}. Name one of its files, as local/${repository}/FILE: ${models}`,
    );
  return picked.map((path) => withChecksum(entries[paths.indexOf(path)] as TreeEntry));
}

/** The first file of a model that is here in full. */
export function downloaded(folder: string, variant?: string): string | undefined {
  const [first] = pickFiles(
    existsSync(folder) ? readdirSync(folder, { recursive: true, encoding: "utf8" }) : [],
    variant,
  );
  return first && join(folder, first);
}
