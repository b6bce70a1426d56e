// The variables that fit programs to where they run.
import { join } from "node:path";
import type { Access } from "./confinement.ts";

/** Nobody is there to answer a pager, an editor or a prompt. */
export const UNATTENDED = {
  PAGER: "cat",
  GIT_PAGER: "cat",
  MANPAGER: "cat",
  PSQL_PAGER: "cat",
  AWS_PAGER: "",
  GIT_EDITOR: `sh -c 'echo "There is no editor here: give the text in a flag, such as -m or --no-edit." >&2; exit 1'`,
  EDITOR: "false",
  VISUAL: "false",
  GIT_TERMINAL_PROMPT: "0",
  SSH_ASKPASS_REQUIRE: "never",
  DEBIAN_FRONTEND: "noninteractive",
  PYTHONUNBUFFERED: "1",
  TERM: "dumb",
};

/** With no network a second try is no use, and package managers would wait a minute or more for it. */
const OFFLINE = {
  npm_config_fetch_retries: "0",
  pnpm_config_fetch_retries: "0",
  PIP_RETRIES: "0",
  UV_HTTP_RETRIES: "0",
  CARGO_NET_RETRY: "0",
};

/** Git LFS stores each changed file that git looks at, also for `git status`. */
function moveLargeFileStore(env: NodeJS.ProcessEnv, temp: string): NodeJS.ProcessEnv {
  const at = Number(env.GIT_CONFIG_COUNT) || 0;
  return {
    GIT_CONFIG_COUNT: String(at + 1),
    [`GIT_CONFIG_KEY_${at}`]: "lfs.storage",
    [`GIT_CONFIG_VALUE_${at}`]: join(temp, ".git-lfs"),
  };
}

/** What a sandbox with this access adds to `env`. `temp` is a folder that it can write in. */
export function sandboxVariables(
  { write, network }: Access,
  env: NodeJS.ProcessEnv,
  temp: string,
  platform = process.platform,
): NodeJS.ProcessEnv {
  // Java dials ::ffff:127.0.0.1 for the loopback, and no rule of the Mac's sandbox can name that address.
  const java = { JAVA_TOOL_OPTIONS: `-Djava.net.preferIPv4Stack=true ${env.JAVA_TOOL_OPTIONS ?? ""}`.trim() };
  return {
    ...(network ? {} : OFFLINE),
    ...(!network && platform === "darwin" ? java : {}),
    ...(write ? {} : moveLargeFileStore(env, temp)),
  };
}
