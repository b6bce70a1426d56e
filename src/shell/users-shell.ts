// Runs a command that the user typed in their own shell, where their aliases and functions are.
import { randomUUID } from "node:crypto";
import { basename, join } from "node:path";
import { shellQuote } from "../workspace/paths.ts";

const KNOWN_SHELLS = /^(bash|zsh|ksh|fish)$/;

/**
 * The prelude that hands `command` to an interactive `shell`, and drops what that prints as it starts. The command's own
 * bash goes on to run it only if that shell never got so far, as when its start-up file ends in `exec tmux`.
 */
export function handToUsersShell(command: string, shell: string | undefined, temp: string): string {
  if (!shell || !KNOWN_SHELLS.test(basename(shell))) return "";
  const begun = shellQuote(join(temp, `.kerf-begun-${randomUUID()}`));
  const script = 'cd "$KERF_FOLDER"; true >"$KERF_BEGUN"; eval "$KERF_TYPED" >&3 2>&3';
  const variables = `KERF_FOLDER="$PWD" KERF_BEGUN=${begun} KERF_TYPED=${shellQuote(command)}`;
  const run = `${variables} ${shellQuote(shell)} -i -c ${shellQuote(script)} 3>&1 >/dev/null 2>&1`;
  return `${run}; kerf_status=$?; [ -e ${begun} ] && exit $kerf_status\n`;
}
