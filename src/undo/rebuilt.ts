// The one answer to "does a tool make this again?". All else may be the user's only copy.
import { join, relative } from "node:path";
import ignore from "ignore";
import { WORKTREES } from "../workspace/git.ts";
import { ALWAYS_IGNORED } from "../workspace/ignore-rules.ts";
import { isWithin, lstatOf } from "../workspace/paths.ts";

/** Dependencies, build output and caches, by their usual names. */
const FOLDERS = new Set(
  [
    "bower_components vendor Pods deps .pnpm-store .yarn .bundle .terraform .eggs .nox .pixi",
    "build _build .build dist dist-newstyle target obj DerivedData zig-out storybook-static _site",
    ".next .nuxt .output .svelte-kit .astro .angular .docusaurus .dart_tool .stack-work",
    ".cache .turbo .parcel-cache .vite .gradle .zig-cache .hypothesis coverage htmlcov .nyc_output",
  ].flatMap((names) => names.split(" ")),
);
const FOLDER_NAME = /\.egg-info$|^cmake-build-/;
/** A tool leaves one of these in a folder of its own, whatever that is called. */
const MARKERS = ["CACHEDIR.TAG", "pyvenv.cfg", "CMakeCache.txt", "conda-meta"];
const FILE_NAME = /\.(o|pyc|class|tsbuildinfo|swp)$|^\.(DS_Store|coverage|eslintcache)$/;
/** Each checkout here has an undo of its own, as in Kerf's folder of worktrees, which is ignored only from within. */
const CHECKOUTS = "/.claude/worktrees";

export interface PathFacts {
  isFolder: boolean;
  /** Git ignores it, and tracks nothing in it. A `build` or `dist` that holds source is not. */
  isIgnored: boolean;
  /** It lies deeper inside an ignored folder, where a name such as `data/target` says nothing. */
  isInIgnored?: boolean;
}

export type RebuiltTest = (path: string, facts: PathFacts) => boolean;

/** `patterns` are the `rebuilt` setting, written as in a .gitignore at `root`. They have the last word, and one with `!` always wins. */
export function rebuiltTest(root: string, patterns: readonly string[] = []): RebuiltTest {
  const inOrder = patterns.toSorted((a, b) => Number(a.startsWith("!")) - Number(b.startsWith("!")));
  const setting = ignore({ ignorecase: false, allowRelativePaths: true }).add(inOrder);
  return (path, { isFolder, isIgnored, isInIgnored }) => {
    const name = path.slice(path.lastIndexOf("/") + 1);
    if (patterns.length > 0 && path !== root && name !== ".git") {
      const { ignored, unignored } = setting.test(
        (isWithin(root, path) ? relative(root, path) : name) + (isFolder ? "/" : ""),
      );
      if (ignored || unignored) return ignored;
    }
    if (ALWAYS_IGNORED.has(name) || path.endsWith(`/${WORKTREES}`)) return true;
    if (!isIgnored) return false;
    if (!isFolder) return !isInIgnored && FILE_NAME.test(name);
    if (!isInIgnored && (FOLDERS.has(name) || FOLDER_NAME.test(name))) return true;
    return path.endsWith(CHECKOUTS) || MARKERS.some((marker) => lstatOf(join(path, marker)));
  };
}
