// The macOS sandbox: a profile for sandbox-exec, in which a later line wins.
import { spawnSync } from "node:child_process";
import { dirname } from "node:path";
import { isWithin } from "../workspace/paths.ts";
import { type Confinement, existing } from "./confinement.ts";
import type { Enclosure } from "./runner.ts";

/** Starts the name of each session's folder for its runners, by which the profile closes all of them. */
export const SCRATCH_PREFIX = "kerf-shell-";

const SERVICES = [
  "com.apple.system.opendirectoryd.libinfo",
  "com.apple.system.opendirectoryd.membership",
  "com.apple.system.logger",
  "com.apple.logd",
  "com.apple.system.notification_center",
  "com.apple.bsd.dirhelper",
  "com.apple.SecurityServer",
  "com.apple.SystemConfiguration.configd",
  "com.apple.cfprefsd.agent",
  "com.apple.cfprefsd.daemon",
  "com.apple.FSEvents",
  "com.apple.PowerManagement.control",
];
/** Each of these can be made to contact another host. */
const NETWORK_SERVICES = [
  "com.apple.trustd",
  "com.apple.trustd.agent",
  "com.apple.ocspd",
  "com.apple.networkd",
  "com.apple.SystemConfiguration.DNSConfiguration",
  "com.apple.dnssd.service",
];
/** The folders of ssh-agent's and tmux's sockets. Moved into the session's own folder, a socket could be dialled. */
const SOCKET_FOLDERS = String.raw`^/private/tmp/(com\.apple\.launchd\.|tmux-|ssh-)`;

export interface MacPlace {
  control: string;
  /** The session's own temporary folder. */
  temp: string;
  sharedTemps: readonly string[];
}

/** /tmp and the user's folder under /var/folders. `mktemp`, here-documents and compilers use them whatever TMPDIR says. */
export function sharedTemps(): string[] {
  const { stdout } = spawnSync("/usr/bin/getconf", ["DARWIN_USER_TEMP_DIR"], { encoding: "utf8", env: {} });
  const userTemp = /^\/var\/folders\/[^/]+\/[^/]+\/T\b/.exec(stdout ?? "")?.[0];
  return existing(["/tmp", ...(userTemp ? [dirname(userTemp)] : [])]);
}

/** The folders above `path`, as far up as a shared temporary folder. Renaming one would move `path` from under its rule. */
function listHolders(path: string, temps: readonly string[]): string[] {
  const parent = dirname(path);
  return parent !== path && temps.some((temp) => isWithin(temp, parent)) ? [parent, ...listHolders(parent, temps)] : [];
}

export function seatbelt(program: string, confinement: Confinement, place: MacPlace): Enclosure {
  // Paths go in as parameters, so that no file name can change the profile.
  const paths: string[] = [];
  const rule = (verb: string, list: readonly string[], filter = "subpath"): string[] =>
    list.map((path) => `(${verb} (${filter} (param "P${paths.push(path)}")))`);
  const { write, network, folders, caches, pinned, frozen, hidden, readable, denied } = confinement;
  const deny = (path: string): string[] => {
    const holes = confinement.reopened?.filter((hole) => isWithin(path, hole)) ?? [];
    if (holes.length === 0) return rule("deny file-read* file-write*", [path]);
    const filters = [`(subpath (param "P${paths.push(path)}"))`, ...rule("require-not", holes)];
    // A path can't be resolved without a look at each folder on its way.
    const ways = holes.flatMap((hole) => listHolders(hole, [path]));
    return [
      `(deny file-read* file-write* (require-all ${filters.join(" ")}))`,
      ...rule("allow file-read-metadata", ways, "literal"),
    ];
  };
  const guarded = [place.control, ...folders, ...hidden, ...frozen, ...denied];
  const holders = new Set(guarded.flatMap((path) => listHolders(path, place.sharedTemps)));
  const profile = [
    "(version 1)",
    "(deny default)",
    "(allow process-exec process-fork sysctl-read file-read* ipc-posix-sem ipc-posix-shm pseudo-tty system-socket)",
    "(allow signal process-info* (target same-sandbox))",
    "(allow user-preference-read)",
    // Java and V8 ask about the processor in a way that counts as a write.
    '(allow sysctl-write (sysctl-name "kern.grade_cputype") (sysctl-name "kern.tcsm_enable"))',
    '(allow iokit-open (iokit-registry-entry-class "RootDomainUserClient"))',
    '(allow mach-lookup (local-name "com.apple.cfprefsd.agent"))',
    ...[...SERVICES, ...(network ? NETWORK_SERVICES : [])].map((name) => `(allow mach-lookup (global-name "${name}"))`),
    '(allow file-write-data file-ioctl (regex #"^/dev/(null|zero|stdout|stderr|fd/[0-9]+|ptmx|ttys[0-9]+)$"))',
    ...rule("allow file-write*", place.sharedTemps),
    // A read-only project may itself be in a temporary folder.
    ...(write ? rule("allow file-write*", [...folders, ...caches]) : rule("deny file-write*", folders)),
    `(deny file-write* (regex #"/${SCRATCH_PREFIX}[^/]+(/|$)") (regex #"${SOCKET_FOLDERS}"))`,
    ...rule("allow file-write*", [place.temp]),
    ...rule("deny file-write-unlink", [...pinned, ...holders], "literal"),
    ...rule("deny file-write*", frozen),
    ...rule("deny file-read* file-write*", hidden),
    ...rule("allow file-read*", readable),
    ...denied.flatMap(deny),
    ...rule("allow network*", [place.temp]),
    network
      ? '(allow network* (local ip "*:*") (remote ip "*:*") (literal "/private/var/run/mDNSResponder"))'
      : // A socket for both kinds of address binds to ::ffff:127.0.0.1, which "localhost" does not match.
        '(allow network-bind network-inbound (local ip "*:*")) (allow network-outbound (remote ip "localhost:*"))',
    ...(confinement.deniedPorts ?? []).map((port) => `(deny network-outbound (remote ip "localhost:${port}"))`),
  ].join("\n");
  const parameters = paths.flatMap((path, at) => ["-D", `P${at + 1}=${path}`]);
  return { prefix: [program, ...parameters, "-p", profile], control: place.control, env: { TMPDIR: place.temp } };
}
