// What a sandbox opens and closes, whatever the system that enforces it.
import { mkdirSync } from "node:fs";
import { dirname, join } from "node:path";
import type { Decision } from "../core/run.ts";
import type { ConnectEffect } from "../core/tool.ts";
import type { Target } from "../net/hosts.ts";
import type { ProxySettings } from "../net/proxy.ts";
import { Absences } from "../workspace/absences.ts";
import { Derived } from "../workspace/derived.ts";
import { findRepository, listTracked, type Repository } from "../workspace/git.ts";
import { attempt, isWithin, lstatOf, namesIn, realPath, statOf } from "../workspace/paths.ts";
import type { SandboxNeeds } from "./needs.ts";

export interface Access {
  write: boolean;
  network: boolean;
  /** Hosts and ports that no rule may open, but that the user has said yes to. */
  granted?: readonly string[];
  /** Files and folders that must stay as they are, since undo has no copy of them. */
  kept?: readonly string[];
}

/** Where commands with no network may connect all the same. */
export interface ConnectionRules {
  judge(effect: ConnectEffect): Decision;
  /** The deny rule that names this place, if one does. */
  findDenial(target: Target): string | undefined;
  /** The user's own ports that rules open, and those that they deny. */
  openPorts(): number[];
  deniedPorts(): number[];
  /** Whether a rule opens any other host. */
  opensHosts(): boolean;
  /** The proxies that the user's own programs go through. */
  upstream: ProxySettings;
  /** Tells the user and the log, once for each text. */
  report(text: string): void;
}

interface DeniedPaths {
  read: string[];
  write: string[];
  /** The places inside those closed to reading that the rules leave open. */
  reopened?: string[];
}

export interface SandboxPaths {
  root: string;
  /** The root and the added folders. */
  folders: readonly string[];
  home: string;
  /** Credentials and Kerf's own files. */
  hidden: readonly string[];
  /** Folders that stay readable, even inside hidden ones. */
  readable: readonly string[];
  /** Paths that are closed to reading and to writing, as they are now. */
  denied(): Promise<DeniedPaths>;
  /** The tops of the checkouts inside the folders, as far as they are known. */
  repositories?(): string[];
  needs?: readonly SandboxNeeds[];
  connections?: ConnectionRules;
}

export interface Confinement extends Access {
  /** Visible even under /tmp. Writable if `write` is set. */
  folders: string[];
  caches: string[];
  /** What leads programs to those caches. */
  variables?: NodeJS.ProcessEnv;
  /** Folders that can be written in but not renamed, and paths that can't be changed at all. */
  pinned: string[];
  frozen: string[];
  /** For a frozen folder, a copy that commands see and write in its place. Only Linux can show one. */
  standIns?: Record<string, string>;
  hidden: string[];
  readable: string[];
  /** Closed by a rule, whatever contains them. */
  denied: string[];
  /** Places inside those that are as they would be without the rule. */
  reopened?: string[];
  /** Ports of the user's to close where the sandbox has their loopback, as on a Mac. */
  deniedPorts?: number[];
  /** Tracked files in closed folders. Linux shows those folders as empty, and git would commit the files as deleted. */
  placeholders?: string[];
}

const absences = new Absences();

export const existing = (paths: readonly string[]): string[] => [
  ...new Set([...absences.statAll(paths).keys()].map((path) => realPath(path))),
];

/** The repositories whose git folders commands may write in. One that spans the home folder holds far more than this project. */
export const findOwnRepositories = ({ folders, home }: SandboxPaths): Repository[] =>
  folders
    .flatMap((folder) => findRepository(folder) ?? [])
    .filter(({ top }) => folders.includes(top) || !isWithin(top, home));

/** Root reads past permissions, so what is private in its own home is hidden in the others too. */
function hiddenInOtherHomes({ home, hidden, folders }: SandboxPaths): string[] {
  const homes = process.getuid?.() === 0 ? namesIn("/home") : [];
  const names = hidden.filter((path) => isWithin(home, path)).map((path) => path.slice(home.length));
  return homes
    .flatMap((other) => names.map((name) => `/home/${other}${name}`))
    .filter((path) => !folders.some((folder) => isWithin(path, folder)));
}

const MOST_SIBLINGS = 20;

/** Each path takes a mount, so a crowd of them, as in a folder of skills, is opened by its folder. */
function gatherSiblings(paths: readonly string[], hidden: readonly string[]): string[] {
  const byFolder = new Map<string, string[]>();
  for (const path of paths) if (!byFolder.get(dirname(path))?.push(path)) byFolder.set(dirname(path), [path]);
  const showsMore = (folder: string): boolean => [...hidden, "/tmp"].some((closed) => isWithin(folder, closed));
  return [...byFolder].flatMap(([folder, own]) => (own.length > MOST_SIBLINGS && !showsMore(folder) ? folder : own));
}

type ForWrites = Pick<Confinement, "caches" | "variables" | "standIns"> & { gitControls: string[] };

const lastPlan = new Derived<Confinement>();

export async function planConfinement(paths: SandboxPaths, access: Access, forWrites: ForWrites): Promise<Confinement> {
  const denied = await paths.denied();
  const { home, folders, hidden, readable } = paths;
  const inputs = [home, folders, hidden, readable, access, forWrites, denied];
  return {
    ...lastPlan.get(inputs, () => resolvePaths(paths, access, forWrites, denied)),
    deniedPorts: process.platform === "darwin" ? paths.connections?.deniedPorts() : undefined,
  };
}

function resolvePaths(
  paths: SandboxPaths,
  access: Access,
  { gitControls, ...forWrites }: ForWrites,
  denied: DeniedPaths,
): Confinement {
  const own = findOwnRepositories(paths);
  const readable = gatherSiblings(paths.readable, paths.hidden);
  for (const folder of readable)
    if (!statOf(folder)) attempt(() => mkdirSync(folder, { recursive: true, mode: 0o700 }));

  const folders = existing([...paths.folders, ...own.map(({ commonDir }) => commonDir)]);
  const settings = [
    ".kerf/settings.json",
    ".kerf/settings.local.json",
    ".claude/settings.json",
    ".claude/settings.local.json",
    ".mcp.json",
  ];
  const frozen = existing([
    ...gitControls,
    ...own.map(({ gitDir }) => join(gitDir, "commondir")),
    ...own.map(({ top }) => join(top, ".git")).filter((path) => lstatOf(path)?.isFile()),
    ...paths.folders.flatMap((folder) => settings.map((name) => join(folder, name))),
    ...denied.write,
    ...(access.kept ?? []),
  ]).filter((path) => folders.some((folder) => isWithin(folder, path)));
  const holders = frozen
    .map(dirname)
    .filter((path) => /\/\.(git|kerf|claude)(\/|$)/.test(path) && folders.some((folder) => isWithin(folder, path)));
  return {
    ...access,
    // The gateway opens these, so they need no new sandbox.
    granted: undefined,
    // These are among the frozen. Even an empty list would make this differ from the sandbox that was started ahead.
    kept: undefined,
    ...forWrites,
    folders,
    pinned: access.write ? [...new Set(holders)] : [],
    frozen: access.write ? frozen : [],
    hidden: existing([...paths.hidden, ...hiddenInOtherHomes(paths)]),
    readable: existing(readable),
    denied: existing(denied.read),
    reopened: existing(denied.reopened ?? []),
  };
}

const MOST_PLACEHOLDERS = 200;

/** Git refuses to add a placeholder, so one is enough to stop `git add -A`. */
export async function withPlaceholders(confinement: Confinement, env: NodeJS.ProcessEnv): Promise<Confinement> {
  const { hidden, denied, readable, reopened = [], folders } = confinement;
  const closed = [...hidden, ...denied].filter(
    (path) => folders.some((folder) => isWithin(folder, path)) && statOf(path)?.isDirectory(),
  );
  const tops = closed.map((path) => findRepository(dirname(path))?.top);
  const listings = [...new Set(tops)].map(async (top) => {
    const own = closed.filter((_, at) => tops[at] === top).map((path) => `:(literal)${path}`);
    return (top && (await listTracked({ cwd: top, env, writable: folders }, ["--", ...own]))) || [];
  });
  // A command can write the index, so its names are not trusted.
  const isIn = (places: string[], path: string): boolean => places.some((folder) => isWithin(folder, path));
  const tracked = [...new Set((await Promise.all(listings)).flat())];
  const unseen = tracked.filter(
    (path) => isIn(closed, dirname(path)) && !isIn([...readable, ...reopened], path) && lstatOf(path),
  );
  return { ...confinement, placeholders: unseen.slice(0, MOST_PLACEHOLDERS) };
}
