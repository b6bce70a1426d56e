// The files by which a repository makes git start a program, and how each is made harmless.
import { chmodSync, renameSync, writeFileSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { commonDirOf, findControls, findRepository, type Repository } from "../workspace/git.ts";
import { attempt, isWithin, lstatOf, namesIn, realPath, smallText, statOf } from "../workspace/paths.ts";

export interface GitControl {
  /** A `link` is a `.git` file that leads where Kerf does not follow. */
  kind: "config" | "hooks" | "commondir" | "link";
  path: string;
  /** The git folder that it belongs to, and the `.git` by which that was found. */
  gitDir: string;
  marker: string;
}

export const HELD_ENDING = ".kerf-held";
const HOOK_NAME = /^(pre|post|prepare|applypatch|commit|update|proc|reference|push|sendemail|fsmonitor|p4)(-[a-z-]+)?$/;
/** What init, clone and everyday commands write. None of these names a program or another file of settings. */
const HARMLESS_SETTINGS = [
  /^core\.(repositoryformatversion|filemode|bare|logallrefupdates|ignorecase|precomposeunicode|symlinks|worktree)$/,
  /^core\.(autocrlf|safecrlf|eol|quotepath|longpaths|sparsecheckout(cone)?)$/,
  /^remote\.(url|pushurl|fetch|push|promisor|partialclonefilter|tagopt|mirror)$/,
  /^(submodule\.(url|active)|(commit|tag)\.gpgsign|gc\.auto|merge\.(ff|conflictstyle))$/,
  /^lfs\.(repositoryformatversion|access|locksverify)$/,
  /^(user|branch|extensions|index|advice|color|push|pull|fetch)\.|^init\.defaultbranch$/,
];

/** A repository's git folder with those of its submodules and linked worktrees. */
function listGitFolders(folder: string): string[] {
  const listFolders = (parent: string): string[] =>
    lstatOf(parent)?.isDirectory() ? namesIn(parent).map((name) => join(parent, name)) : [];
  const below = (path: string): string[] =>
    lstatOf(path)?.isDirectory() && statOf(join(path, "HEAD"))
      ? listGitFolders(path)
      : listFolders(path).flatMap(below);
  return [folder, ...["modules", "worktrees"].flatMap((name) => listFolders(join(folder, name))).flatMap(below)];
}

function listOwnControls(repository: Repository, home: string, folders: readonly string[]): GitControl[] {
  const marker = join(repository.top, ".git");
  const place =
    (kind: GitControl["kind"], gitDir: string) =>
    (path: string): GitControl => ({ kind, path, gitDir, marker });
  const inFolders = listGitFolders(repository.commonDir).flatMap((gitDir) => [
    ...["config", "config.worktree"].map((name) => place("config", gitDir)(join(gitDir, name))),
    ...(["commondir", "hooks"] as const).map((kind) => place(kind, gitDir)(join(gitDir, kind))),
  ]);
  const isFurther = (path: string): boolean =>
    !inFolders.some((control) => control.path === path) &&
    lstatOf(path) !== undefined &&
    folders.some((folder) => isWithin(folder, attempt(() => realPath(dirname(path))) ?? ""));
  const { configs, hooks } = findControls(repository, home);
  return [
    ...inFolders,
    ...configs.filter(isFurther).map(place("config", repository.commonDir)),
    ...hooks.filter(isFurther).map(place("hooks", repository.commonDir)),
  ];
}

/** The controls that exist now, for the checkout at `top`. Of those outside its git folder, only the ones in `folders`. */
export function listGitControls(top: string, home: string, folders: readonly string[]): GitControl[] {
  const marker = join(top, ".git");
  const repository = findRepository(top);
  const unknown: GitControl[] = lstatOf(marker)?.isDirectory()
    ? []
    : [{ kind: "link", path: marker, gitDir: marker, marker }];
  const controls = repository?.top === top ? listOwnControls(repository, home, folders) : unknown;
  return controls.filter(({ path }) => lstatOf(path));
}

/** The same text, with each line that is not known to be harmless made a comment. */
export function disarmConfig(text: string): string {
  let section = "";
  const isHarmless = (line: string): boolean => {
    const header = /^\s*\[([a-z]+)(?: "[^"\\]*")?\]\s*$/i.exec(line)?.[1];
    if (header) section = header;
    // A backslash at the end would join the next line on.
    const key = /^\s*([a-z][\w-]*)[ \t]*(?:=.*(?<!\\))?\r?$/i.exec(line)?.[1];
    const name = `${section}.${key}`.toLowerCase();
    return Boolean(header || /^\s*([#;]|$)/.test(line) || (key && HARMLESS_SETTINGS.some((known) => known.test(name))));
  };
  return text
    .split("\n")
    .map((line) => (isHarmless(line) ? line : `# kerf-held: ${line.trim()}`))
    .join("\n");
}

export const listHooks = (folder: string): string[] =>
  namesIn(folder).flatMap((name) => (HOOK_NAME.test(name) ? join(folder, name) : []));

/** The files of a control that could make git start a program. */
export function findArmedFiles({ kind, path, gitDir }: GitControl): string[] {
  if (kind === "link" || lstatOf(path)?.isSymbolicLink()) return [path];
  if (kind === "hooks") return listHooks(path);
  const text = smallText(path);
  if (text === undefined) return [path];
  const isHarmless =
    kind === "config" ? disarmConfig(text) === text : resolve(gitDir, text.trim()) === commonDirOf(gitDir, "");
  return isHarmless ? [] : [path];
}

/** Keeps an armed file under another name, and puts what is harmless in it back. */
export function disarm({ kind, gitDir }: GitControl, path: string): void {
  const text = lstatOf(path)?.isFile() ? smallText(path) : undefined;
  let held = path + HELD_ENDING;
  while (lstatOf(held)) held += "~";
  // A command may have locked the folder against its owner.
  attempt(() => chmodSync(dirname(path), (statOf(dirname(path))?.mode ?? 0) | 0o700));
  renameSync(path, held);
  if (kind === "config" && text) writeFileSync(path, disarmConfig(text), { flag: "wx" });
  if (kind === "commondir" && basename(dirname(gitDir)) === "worktrees") writeFileSync(path, "../..\n", { flag: "wx" });
}
