// A scan can't see who wrote a file. This tells which databases and logs a program outside Kerf was probably writing.
import { readFileSync, readlinkSync } from "node:fs";
import { dirname } from "node:path";
import { listOpenFiles } from "../workspace/open-files.ts";
import { attempt, isWithin, lstatOf } from "../workspace/paths.ts";
import { plainWrites } from "./plain-writes.ts";
import type { UndoPlace } from "./store.ts";
import type { Turn } from "./turn.ts";
import type { Change } from "./version.ts";

export interface RunningServers {
  /** The files in the folders that programs outside Kerf have open for writing. */
  openFiles: Set<string>;
  /** One of those programs was started in the folders, and listens on a port. */
  isListening: boolean;
}

const DATABASE_OR_LOG = /\.(db|sqlite3?|duckdb|mdb|rdb|aof|log|wal)(-wal|-shm|-journal)?$/;
const SIDE_FILE = /-(wal|shm|journal)$/;
const LISTENING = "0A";
const OWNER_MAY_WRITE = 0o200;

const readProc = (name: string): string => attempt(() => readFileSync(`/proc/${name}`, "latin1")) ?? "";

function isKerfs(pid: string): boolean {
  if (pid === String(process.pid)) return true;
  const parent = /^PPid:\s*([1-9]\d*)/m.exec(readProc(`${pid}/status`))?.[1];
  return parent !== undefined && isKerfs(parent);
}

function listeningSockets(): Set<string> {
  const rows = `${readProc("net/tcp")}${readProc("net/tcp6")}`.split("\n").map((row) => row.trim().split(/\s+/));
  return new Set(rows.filter((row) => row[3] === LISTENING).map((row) => `socket:[${row[9]}]`));
}

/** Finds none where there is no /proc. */
export function findServers(folders: readonly string[]): RunningServers {
  const isInside = (path: string): boolean => folders.some((folder) => isWithin(folder, path));
  const targetOf = (link: string): string => attempt(() => readlinkSync(link)) ?? "";
  const sockets = listeningSockets();
  const servers: RunningServers = { openFiles: new Set(), isListening: false };
  for (const { pid, link, target } of listOpenFiles()) {
    const listens = sockets.has(target) && isInside(targetOf(`/proc/${pid}/cwd`));
    const writes = target.startsWith("/") && isInside(target) && (lstatOf(link)?.mode ?? 0) & OWNER_MAY_WRITE;
    if ((!listens && !writes) || isKerfs(pid)) continue;
    if (listens) servers.isListening = true;
    else servers.openFiles.add(target);
  }
  return servers;
}

const mainFileOf = (path: string): string => path.replace(SIDE_FILE, "");

export class ServerWatch {
  readonly #place: UndoPlace;
  /** The databases and logs that changed between two commands of a turn. */
  readonly #writtenMeanwhile = new WeakMap<Turn, Set<string>>();

  constructor(place: UndoPlace) {
    this.#place = place;
  }

  /** For what a scan saw while nothing of the turn's ran. */
  noteWrittenMeanwhile(sightings: readonly Change[], turn: Turn): void {
    if (turn.commands.length === 0) return;
    const written = this.#writtenMeanwhile.get(turn) ?? new Set();
    for (const { path } of sightings) if (DATABASE_OR_LOG.test(path)) written.add(mainFileOf(path));
    this.#writtenMeanwhile.set(turn, written);
  }

  /** Marks what may be a server's work, unless the command says outright that it changes that path. */
  withDoubts<Seen extends Change>(sightings: Seen[], turn: Turn, ignoredPaths: ReadonlySet<string>): Seen[] {
    const isData = ({ path, ignored }: Change): boolean => ignored === true || DATABASE_OR_LOG.test(path);
    if (!sightings.some(isData)) return sightings;
    const { root, folders } = this.#place;
    const { openFiles, isListening } = findServers(folders);
    const written = this.#writtenMeanwhile.get(turn);
    const open = [...openFiles];
    // A server's files only make sense together, so all of the ignored folder that holds one is its own.
    const outermost = (path: string): string => (ignoredPaths.has(dirname(path)) ? outermost(dirname(path)) : path);
    const holders = [...new Set(open.map(outermost))];
    const isServers = ({ path, before, after, ignored }: Change): boolean => {
      if (open.some((file) => mainFileOf(file) === mainFileOf(path))) return true;
      if (ignored && holders.some((folder) => isWithin(folder, path))) return true;
      // Many servers open their database for each request. They don't make or remove it.
      const isInUse = DATABASE_OR_LOG.test(path) && (SIDE_FILE.test(path) || (before !== null && after !== null));
      return isInUse && (isListening || written?.has(mainFileOf(path)) === true);
    };
    let targets: string[] | undefined;
    const isNamed = ({ path }: Change): boolean => {
      targets ??= turn.runningCommands.flatMap(({ text }) => plainWrites(text, root));
      return targets.some((target) => isWithin(target, path));
    };
    return sightings.map((sighting) =>
      isData(sighting) && isServers(sighting) && !isNamed(sighting) ? { ...sighting, doubt: "server" } : sighting,
    );
  }
}
