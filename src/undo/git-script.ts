// Undo never changes git's history. It writes a script that brings history back, which is the user's to run.
import { mkdirSync, writeFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { hashOf } from "../workspace/files.ts";
import { shellQuote } from "../workspace/paths.ts";
import { Contents } from "./contents.ts";
import { keptFolder } from "./git-objects.ts";
import { resolveHead, INDEX, isStash, type MovedHistory, type MovedRef } from "./git-refs.ts";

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
# restash ID. Puts a stash back on top of the list.
restash() {
  here rev-list -g refs/stash -- 2>/dev/null | grep -qx "$1" ||
    here update-ref --create-reflog -m "$(here log -1 --format=%s "$1")" refs/stash "$1"
}
staged_in() { [ -f "$1" ] && (export GIT_INDEX_FILE="$1" && here ls-files --stage --full-name :/ 2>/dev/null); }
# restage WAS BECAME COMMIT. WAS and BECAME are copies of the index. What has been staged or committed since is left alone.
restage() {
  was=$(staged_in "$1") || { match_index "$head"; return; }
  if now=$(staged_in "$git_dir/index"); then
    if [ "$now" = "$was" ]; then return; fi
    if [ "$(here rev-parse -q --verify HEAD || true)" != "$3" ] ||
      { [ "$now" != "$(staged_in "$2")" ] && ! here diff-index --cached --quiet HEAD --; }; then
      echo "Left what is staged alone in $top: it has changed since. The index from before the turn is $1." >&2
      return
    fi
  fi
  cat "$1" > "$git_dir/index.kerf" && mv "$git_dir/index.kerf" "$git_dir/index"
  here update-index -q --refresh > /dev/null || true
}
# For an index that has no copy. Once HEAD is at another commit, or the index is gone, it is made to match.
match_index() {
  if [ "$(here rev-parse -q --verify HEAD || true)" != "$1" ] || [ ! -e "$git_dir/index" ]; then here reset -q; fi
}`;

/** The name is short, so that the command fits one row of a terminal and can be copied. */
export const scriptFor = (store: string, turnPath: string): string =>
  join(store, "git", `${hashOf(basename(turnPath)).slice(0, 8)}.sh`);

function writeRefCommands({ name, was, became }: MovedRef): string[] {
  if (name === INDEX) return [];
  return [
    isStash(name) ? `restash ${shellQuote(was)}` : `move_back ${[name, was, became ?? ""].map(shellQuote).join(" ")}`,
  ];
}

function indexSteps({ refs, moved }: MovedHistory, contents: Contents): string[] {
  const index = moved.find(({ name }) => name === INDEX);
  if (!index) return refs[INDEX] ? [] : ['match_index "$head"'];
  const commit = resolveHead({ ...refs, ...Object.fromEntries(moved.map(({ name, was }) => [name, was])) });
  const copies = [index.was, index.became].map((hash) => (hash ? contents.pathOf(hash) : ""));
  return [`restage ${[...copies, commit ?? ""].map(shellQuote).join(" ")}`];
}

function planSteps(history: MovedHistory, store: string): string[] {
  const { top, gitDir, commonDir, refs, moved, isLost, worktrees } = history;
  const variables = { top, git_dir: gitDir, common_dir: commonDir, kept: keptFolder(store, top) };
  return [
    "",
    ...Object.entries(variables).map(([name, value]) => `${name}=${shellQuote(value)}`),
    `rebuild ${shellQuote(refs.HEAD ?? "ref: refs/heads/main")}`,
    "head=$(here rev-parse -q --verify HEAD || true)",
    ...moved.flatMap(writeRefCommands),
    ...indexSteps(history, new Contents(store)),
    ...(isLost ? worktrees : []).map(
      (other) => `relink ${[other.gitDir, other.top, other.head].map(shellQuote).join(" ")}`,
    ),
  ];
}

const brief = (target: string): string => (target.startsWith("ref: ") ? target.slice(5) : target.slice(0, 12));

function refInWords({ name, was, became }: MovedRef): string {
  if (name === INDEX) return "changed what was staged";
  return isStash(name)
    ? `dropped a stash (${brief(was)})`
    : `${became ? "moved" : "lost"} ${name} (it was ${brief(was)})`;
}

export function historyInWords({ top, moved, isLost }: MovedHistory): string {
  const what = isLost ? "deleted .git" : moved.slice(0, MOST_REFS_NAMED).map(refInWords).join(", ");
  return `In ${top}, the turn ${what}.`;
}

export const lateRefsInWords = (top: string, late: readonly MovedRef[]): string =>
  `In ${top}, these moved after Kerf had stopped watching, so they stay: ${late
    .slice(0, MOST_REFS_NAMED)
    .map(({ name, was }) => (name === INDEX ? "what is staged" : `${name} (it was ${brief(was)})`))
    .join(", ")}.`;

/** Writes the script, and returns the advice to run it. */
export function offerScript(histories: readonly MovedHistory[], store: string, turnPath: string): string {
  const script = scriptFor(store, turnPath);
  for (const { top } of histories) mkdirSync(join(keptFolder(store, top), "objects"), { recursive: true, mode: 0o700 });
  mkdirSync(dirname(script), { recursive: true, mode: 0o700 });
  writeFileSync(script, `${[FUNCTIONS, ...histories.flatMap((history) => planSteps(history, store))].join("\n")}\n`);
  return `Undo moves no branch. To bring the history back, run:\n  sh ${shellQuote(script)}`;
}
