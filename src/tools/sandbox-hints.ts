// What to tell the model about a command that the sandbox may have stopped.
import { basename } from "node:path";
import type { Access } from "../shell/confinement.ts";
import { SANDBOX_NEEDS } from "../toolchains/index.ts";

export const NO_NETWORK =
  /Could not resolve|Couldn't connect|Can't reach database|Can't connect to|Failed to connect|Connection refused|ECONNREFUSED|Network is unreachable|ENETUNREACH|EAI_AGAIN|ENOTFOUND|name resolution|Name or service not known|getaddrinfo/i;
export const NO_WRITE =
  /Read-only file system|EROFS|Device or resource busy|EBUSY|could not (write|lock) config|unable to write upstream|Operation not permitted/i;
const NO_CREDENTIALS =
  /gpg failed to sign|failed to write commit object|Couldn't load public key|Permission denied \(publickey|Host key verification failed|could not read Username|authentication agent|docker\.sock|Docker daemon|No secret key|Unable to locate credentials|does not appear to be a git repository|remote unpack failed|unable to create temporary object/i;
const NO_TERMINAL = /\/dev\/tty|not a (tty|terminal)|terminal is required/i;
/** A database's client that has looked for its server's Unix socket. */
const NO_SOCKET = /server (on|through) socket ["']\//;
const NEW_WORKTREE = /\bgit\b.* worktree add /;
/** These need a sign-in as well as the network, so asking for the network first would cost a second approval. */
const SIGNED_IN = { command: /\bgit\b[^|;&]* push\b|(^|[\s;&|(])gh /, output: /^ssh: /m };
/** curl's and wget's codes for a host that can't be reached. With -s or -q they print nothing. */
const QUIET_FAILURES: [RegExp, number[]][] = [
  [/\bcurl\b/, [6, 7]],
  [/\bwget\b/, [4]],
];

const runAgainWith = (access: string): string => `run it again with access: "${access}", which needs approval.`;

export const OFFLINE_HINT = `The sandbox has no network. If the command needs it, ${runAgainWith("network")}`;

/** `status` is the exit code, or that of a stage that failed. A command that succeeded gets no hint, whatever it printed. */
export function findHint(
  command: string,
  output: string,
  status: number | null,
  access: Access | undefined,
  env: NodeJS.ProcessEnv,
): string | undefined {
  if (status === 0) return undefined;
  if (NO_TERMINAL.test(output)) return "Commands have no terminal and no input. Use flags that need neither.";
  if (output.includes("apply_patch: command not found"))
    return "apply_patch is a tool, not a program. Call it with the patch as its input.";
  if (/EXDEV|Invalid cross-device link/.test(output)) return "That can't be renamed in one step here. Move it with mv.";
  const [advice] = SANDBOX_NEEDS.flatMap(({ advise }) => advise?.(output, access) ?? []);
  if (advice || !access) return advice;
  if (output.includes("can only add regular files"))
    return "Git can't read a file that is closed to you, and so shows it as changed. Leave it out: git add -A -- ':!PATH'.";
  if (NO_SOCKET.test(output))
    return "The sandbox hides the user's Unix sockets. To reach their server, use TCP, as with -h 127.0.0.1.";
  const says = (kind: "offline" | "blocked"): boolean => SANDBOX_NEEDS.some((needs) => needs[kind]?.test(output));
  const offline =
    !access.network &&
    (NO_NETWORK.test(output) ||
      says("offline") ||
      QUIET_FAILURES.some(([program, codes]) => program.test(command) && codes.includes(status ?? 0)));
  const blocked = NO_WRITE.test(output) || NO_CREDENTIALS.test(output) || says("blocked");
  if (!offline && !blocked) return undefined;
  if (!access.write)
    return "The sandbox is read-only and has no network in this mode. workspace-write would allow writes.";
  if (SANDBOX_NEEDS.some(({ installsOutside }) => installsOutside?.(command, env)))
    return `This installs outside the project, where the sandbox can't write. Install in the project if that serves. If not, ${runAgainWith("unsandboxed")}`;
  if (offline && (SIGNED_IN.command.test(command) || SIGNED_IN.output.test(output)))
    return `The sandbox has no network and hides credentials. If the command needs them, ${runAgainWith("unsandboxed")}`;
  if (offline) return OFFLINE_HINT;
  if (access.kept?.some((path) => output.includes(basename(path))))
    return `Undo has no copy of that, so the sandbox keeps it as it is. If it must change, ${runAgainWith("unsandboxed")}`;
  if (NEW_WORKTREE.test(command))
    return "The sandbox can't write outside the project. Git may have made the branch before it failed: use that for a worktree under /tmp, or delete it. For a whole session in a worktree, the user can start Kerf with --worktree NAME.";
  return `The sandbox may have blocked this: it can't write outside the project or to git's config and hooks, and it hides credentials. If that is needed, ${runAgainWith("unsandboxed")}`;
}
