// The Linux sandbox.
import { readFileSync } from "node:fs";
import { delimiter, dirname } from "node:path";
import { attempt, isWithin, lstatOf, realPath, statOf } from "../workspace/paths.ts";
import type { Confinement } from "./confinement.ts";
import type { Enclosure } from "./runner.ts";

const CONTROL = "/run/kerf";
/** These are replaced, which hides the sockets and other people's files in them. */
const REPLACED = ["/tmp", "/run"];
const isReplaced = (path: string): boolean => REPLACED.some((folder) => isWithin(folder, path));

/** What root needs to work on another user's files, as in a container. None of them lifts a mount. */
const OWNERS_POWERS = ["CAP_DAC_OVERRIDE", "CAP_FOWNER", "CAP_CHOWN"];
const CAP_SYS_ADMIN = 21n;

let capabilities: bigint | undefined;

/** Whether this process may make namespaces without a user namespace. Root in a container may not. */
export function isSystemAdmin(): boolean {
  const readStatus = (): string => attempt(() => readFileSync("/proc/self/status", "utf8")) ?? "";
  capabilities ??= BigInt(`0x${/^CapEff:\s*(\w+)/m.exec(readStatus())?.[1] ?? 0}`);
  return ((capabilities >> CAP_SYS_ADMIN) & 1n) === 1n;
}

export const isContainersRoot = (): boolean => process.getuid?.() === 0 && !isSystemAdmin();

/** `hasEntered` says that the sandbox starts in the session's user namespace. */
function privilegeFlags(hasEntered: boolean): string[] {
  if (process.getuid?.() !== 0) return [];
  const powers = OWNERS_POWERS.flatMap((name) => ["--cap-add", name]);
  return hasEntered || isSystemAdmin() ? powers : ["--unshare-user", ...powers];
}

/** The host's listening Unix sockets that a command could otherwise see. A read-only mount doesn't stop a connection. */
export function hostSockets({ folders, hidden }: Confinement): string[] {
  const table = attempt(() => readFileSync("/proc/net/unix", "utf8")) ?? "";
  const named = new Set([...table.matchAll(/ (\/.*)$/gm)].map(([, path = ""]) => path));
  const visible = (path: string): boolean =>
    (!isReplaced(path) || folders.some((folder) => isWithin(folder, path))) &&
    !hidden.some((folder) => isWithin(folder, path));
  return [...named]
    .filter((path) => visible(path) && lstatOf(path)?.isSocket())
    .map((path) => realPath(path))
    .filter(visible)
    .sort();
}

/** Programs and the resolver's settings that live in a replaced folder. */
function neededPaths(env: NodeJS.ProcessEnv): string[] {
  const programs = [...(env.PATH ?? "").split(delimiter), dirname(process.execPath)].filter(isReplaced);
  const installs = programs.map((folder) =>
    folder.endsWith("/bin") && !REPLACED.includes(dirname(folder)) ? dirname(folder) : folder,
  );
  return [...new Set([...installs, realPath("/etc/resolv.conf")])].filter(
    (path) => isReplaced(path) && !REPLACED.includes(path) && statOf(path),
  );
}

interface LinuxPlace {
  control: string;
  temp: string;
  env: NodeJS.ProcessEnv;
  /** The words that enter the session's namespaces. Without them, a sandbox with no network makes a loopback of its own. */
  entry?: string[];
  /** The words that then enter a fork's mounts. */
  forkEntry?: string[];
}

export function bubblewrap(program: string, confinement: Confinement, sockets: string[], place: LinuxPlace): Enclosure {
  const bind = (flag: string) => (path: string) => ({ path, args: [flag, path, path] });
  const emptied: string[] = [];
  const mask = (path: string) => {
    if (!statOf(path)?.isDirectory()) return { path, args: ["--ro-bind", "/dev/null", path] };
    emptied.push(path);
    return { path, args: ["--tmpfs", path] };
  };
  const open = [...confinement.folders, ...confinement.caches];
  const isIn = (places: readonly string[], path: string): boolean => places.some((place) => isWithin(place, path));
  const { reopened = [] } = confinement;
  const isDenied = (path: string): boolean =>
    confinement.denied.some(
      (place) => isWithin(place, path) && !reopened.some((hole) => isWithin(place, hole) && isWithin(hole, path)),
    );
  const denied = confinement.denied.filter((path) => isDenied(path) && (path === "/" || !isDenied(dirname(path))));
  const isHidden = (path: string): boolean => isIn(confinement.hidden, path);
  // An exception shows no more than the sandbox would without its rule.
  const holes = reopened.filter(
    (path) => !isHidden(path) && (isIn(open, path) || !isIn([...REPLACED, "/proc", "/dev"], path)),
  );
  const isWritable = (path: string): boolean =>
    isIn(confinement.write ? open : confinement.caches, path) && !isIn(confinement.frozen, path);
  const freeze = (path: string) => {
    const standIn = confinement.standIns?.[path];
    return standIn ? { path, args: ["--bind", standIn, path] } : bind("--ro-bind-try")(path);
  };
  const mounts = [
    { path: "/tmp", args: ["--bind", place.temp, "/tmp"] },
    ...holes.map((path) => bind(isWritable(path) ? "--bind" : "--ro-bind")(path)),
    ...neededPaths(place.env)
      .filter((path) => !isIn(open, path))
      .map(bind("--ro-bind")),
    ...confinement.folders.map(bind(confinement.write ? "--bind" : "--ro-bind")),
    ...confinement.caches.map(bind("--bind-try")),
    ...confinement.pinned.filter((path) => !isHidden(path)).map(bind("--bind-try")),
    ...confinement.frozen.filter((path) => !isHidden(path)).map(freeze),
    ...confinement.readable
      .filter((path) => isHidden(path) || (isReplaced(path) && !isIn(open, path)))
      .map(bind("--ro-bind-try")),
    ...[...confinement.hidden, ...sockets].filter((path) => !isDenied(path)).map(mask),
  ].filter(({ path }) => !isDenied(path));
  mounts.push(...denied.map(mask));
  // A mount covers what was mounted below it before, so outer paths go first.
  mounts.sort((a, b) => a.path.length - b.path.length);
  const prefix = [
    place.entry ?? [],
    place.forkEntry ?? [],
    [program, "--die-with-parent", "--new-session", "--cap-drop", "ALL", ...privilegeFlags(place.entry !== undefined)],
    ["--unshare-pid", "--unshare-ipc", "--unshare-uts"],
    confinement.network || place.entry ? [] : ["--unshare-net"],
    ["--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc", "--tmpfs", "/run", "--ro-bind", place.control, CONTROL],
    ...mounts.map(({ args }) => args),
    ...(confinement.placeholders ?? []).map((path) => ["--ro-bind", "/dev/null", path]),
    ...emptied.map((path) => ["--remount-ro", path]),
    ["--"],
  ].flat();
  return {
    prefix,
    control: CONTROL,
    env: { TMPDIR: "/tmp" },
    endsItsProcesses: true,
    loopback: confinement.network ? undefined : place.entry ? "session" : place.control,
  };
}
