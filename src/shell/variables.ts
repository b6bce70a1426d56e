// The variables that fit programs to where they run.
import { join } from "node:path";
import type { Confinement } from "./confinement.ts";
import type { SandboxNeeds } from "./needs.ts";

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
  confinement: Confinement,
  needs: readonly SandboxNeeds[] | undefined,
  env: NodeJS.ProcessEnv,
  temp: string,
): NodeJS.ProcessEnv {
  const wanted = (needs ?? []).flatMap(({ variables }) =>
    Object.entries(variables?.(confinement, env, process.platform) ?? {}),
  );
  return {
    ...Object.fromEntries(wanted),
    ...confinement.variables,
    ...(confinement.write ? {} : moveLargeFileStore(env, temp)),
  };
}
