// Undo never changes `.git`. It writes a script that brings history back, which is the user's to run.
import { mkdirSync, writeFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { hashOf } from "../workspace/files.ts";
import { shellQuote } from "../workspace/paths.ts";
import { keptFolder } from "./git-objects.ts";
import type { MovedHistory, MovedRef } from "./git-refs.ts";

const MOST_REFS_NAMED = 8;

/** Every git command names its folder. Left to search, git would find the repository above a removed one. */
const FUNCTIONS = String.raw`set -e
here() { git --git-dir="$git_dir" --work-tree="$top" "$@"; }
value_of() {
  if name=$(here symbolic-ref -q "$1"); then echo "ref: $name"; else here rev-parse -q --verify "$1" || true; fi
}
# move_back NAME WAS BECAME. A ref that has moved again since is left alone.
move_back() {
  now=$(value_of "$1")
  if [ "$now" = "$2" ]; then return; fi
  if [ -n "$now" ] && [ "$now" != "$3" ]; then
    echo "Left $1 alone in $top: it has moved since. Before the turn it was $2." >&2
    return
  fi
  # Git refuses to write a ref whose file is empty.
  if [ "$1" != HEAD ] && [ -f "$common_dir/$1" ] && [ ! -s "$common_dir/$1" ]; then rm "$common_dir/$1"; fi
  case $2 in
    "ref: "*) here symbolic-ref "$1" "$(echo "$2" | cut -c 6-)" ;;
    *) here update-ref --create-reflog --no-deref "$1" "$2" ;;
  esac
}
# rebuild HEAD. Makes whatever is missing of the git folder, and of the work tree's link to it.
rebuild() {
  mkdir -p "$top" "$git_dir" "$common_dir/objects" "$common_dir/refs"
  [ -e "$common_dir/config" ] || cp "$kept/config" "$common_dir/"
  if [ ! -e "$common_dir/HEAD" ]; then
    [ ! -s "$kept/shallow" ] || cp "$kept/shallow" "$common_dir/"
    echo "$1" > "$common_dir/HEAD"
  fi
  if [ ! -e "$git_dir/HEAD" ]; then
    echo ../.. > "$git_dir/commondir"
    printf '%s\n' "$top/.git" > "$git_dir/gitdir"
    echo "$1" > "$git_dir/HEAD"
  fi
  [ -e "$top/.git" ] || printf 'gitdir: %s\n' "$git_dir" > "$top/.git"
  (cd "$kept/objects" && find . -type f) | while read -r name; do
    object=$common_dir/objects/$name
    [ -e "$object" ] || { mkdir -p "$(dirname "$object")" && cp "$kept/objects/$name" "$object"; }
  done
}
# relink GIT_DIR TOP HEAD. Gives another work tree its git folder back, if it still points there.
relink() {
  if [ -e "$1/HEAD" ] || ! grep -qsF "/worktrees/$(basename "$1")" "$2/.git"; then return; fi
  mkdir -p "$1"
  echo ../.. > "$1/commondir"
  printf '%s\n' "$2/.git" > "$1/gitdir"
  echo "$3" > "$1/HEAD"
  git --git-dir="$1" --work-tree="$2" reset -q
}
# Once HEAD is at another commit, or the index is gone, the index is made to match. Files are not touched.
match_index() {
  if [ "$(here rev-parse -q --verify HEAD || true)" != "$1" ] || [ ! -e "$git_dir/index" ]; then here reset -q; fi
}`;

/** The name is short, so that the command fits one row of a terminal and can be copied. */
export const scriptFor = (store: string, turnPath: string): string =>
  join(store, "git", `${hashOf(basename(turnPath)).slice(0, 8)}.sh`);

function planSteps({ top, gitDir, commonDir, refs, moved, isLost, worktrees }: MovedHistory, store: string): string[] {
  const variables = { top, git_dir: gitDir, common_dir: commonDir, kept: keptFolder(store, top) };
  return [
    "",
    ...Object.entries(variables).map(([name, value]) => `${name}=${shellQuote(value)}`),
    `rebuild ${shellQuote(refs.HEAD ?? "ref: refs/heads/main")}`,
    "head=$(here rev-parse -q --verify HEAD || true)",
    ...moved.map(({ name, was, became }) => `move_back ${[name, was, became ?? ""].map(shellQuote).join(" ")}`),
    'match_index "$head"',
    ...(isLost ? worktrees : []).map(
      (other) => `relink ${[other.gitDir, other.top, other.head].map(shellQuote).join(" ")}`,
    ),
  ];
}

const brief = (target: string): string => (target.startsWith("ref: ") ? target.slice(5) : target.slice(0, 12));

const refInWords = ({ name, was, became }: MovedRef): string =>
  `${became ? "moved" : "lost"} ${name} (it was ${brief(was)})`;

export function historyInWords({ top, moved, isLost }: MovedHistory): string {
  const what = isLost ? "deleted .git" : moved.slice(0, MOST_REFS_NAMED).map(refInWords).join(", ");
  return `In ${top}, the turn ${what}.`;
}

export const lateRefsInWords = (top: string, late: readonly MovedRef[]): string =>
  `In ${top}, these moved after Kerf had stopped watching, so they stay: ${late
    .slice(0, MOST_REFS_NAMED)
    .map(({ name, was }) => `${name} (it was ${brief(was)})`)
    .join(", ")}.`;

/** Writes the script, and returns the advice to run it. */
export function offerScript(histories: readonly MovedHistory[], store: string, turnPath: string): string {
  const script = scriptFor(store, turnPath);
  for (const { top } of histories) mkdirSync(join(keptFolder(store, top), "objects"), { recursive: true, mode: 0o700 });
  mkdirSync(dirname(script), { recursive: true, mode: 0o700 });
  writeFileSync(script, `${[FUNCTIONS, ...histories.flatMap((history) => planSteps(history, store))].join("\n")}\n`);
  return `Undo never changes .git. To bring the history back, run:\n  sh ${shellQuote(script)}`;
}
