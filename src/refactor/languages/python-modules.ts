// How Python names its modules.
import { posix } from "node:path";
import type { Language, ProjectFiles } from "../module.ts";
import { PYTHON_BUILTINS } from "./python-builtins.ts";
import { readPython } from "./python.ts";

const { dirname, join, relative } = posix;
const INDEX = "__init__.py";

interface Layout {
  /** Those that hold Python, at any depth. */
  folders: Set<string>;
  /** The folders that may be on the import path. */
  roots: string[];
}

const layouts = new WeakMap<ProjectFiles, Layout>();
const isPackage = (folder: string, { paths }: ProjectFiles): boolean => paths.has(join(folder, INDEX));
const isBelow = (path: string, folder: string): boolean => folder === "." || path.startsWith(`${folder}/`);

function findLayout(files: ProjectFiles): Layout {
  const known = layouts.get(files);
  if (known) return known;
  const folders = new Set<string>();
  for (const path of files.paths)
    for (let folder = dirname(path); path.endsWith(".py") && !folders.has(folder); folder = dirname(folder))
      folders.add(folder);
  const tops = [...folders].filter((folder) => isPackage(folder, files) && !isPackage(dirname(folder), files));
  const layout = { folders, roots: [...new Set([".", "src", ...tops.map((folder) => dirname(folder))])] };
  layouts.set(files, layout);
  return layout;
}

/** A script's own folder first, then those around the file from the nearest, then the project's other roots. */
function listRoots(from: string, files: ProjectFiles): string[] {
  const { roots } = findLayout(files);
  const around = roots.filter((root) => isBelow(from, root)).sort((a, b) => b.length - a.length);
  const others = roots.filter((root) => !isBelow(from, root)).sort((a, b) => a.length - b.length);
  const isInPackage = listAncestors(from).some((folder) => isPackage(folder, files));
  return [...(isInPackage ? [] : [dirname(from)]), ...around, ...others];
}

const listAncestors = (path: string): string[] =>
  dirname(path) === "." ? [] : [dirname(path), ...listAncestors(dirname(path))];

function locate(specifier: string, from: string, files: ProjectFiles): string | undefined {
  const [, dots = "", rest = ""] = /^(\.*)(.*)$/.exec(specifier) ?? [];
  const roots = dots ? [join(from, ...Array.from(dots, () => ".."))] : listRoots(from, files);
  const stems = roots.map((root) => join(root, ...rest.split(".")));
  const file = stems.flatMap((stem) => [join(stem, INDEX), ...(rest ? [`${stem}.py`] : [])]);
  // A folder with no `__init__.py` is a package too, but only where nothing else has the name.
  const folder = stems.find((stem) => findLayout(files).folders.has(stem));
  return file.find((path) => files.paths.has(path)) ?? (folder && join(folder, INDEX));
}

const dotted = (path: string): string => path.replace(/\/?__init__\.py$|\.pyi?$/, "").replaceAll("/", ".");

/** The outermost folder of the nearest package around a file. */
function findPackage(path: string, files: ProjectFiles): string | undefined {
  const folders = listAncestors(path);
  return folders.find((folder, at) => isPackage(folder, files) && !isPackage(folders[at + 1] ?? "/", files));
}

function specify(path: string, from: string, like: string | undefined, files: ProjectFiles): string {
  const top = findPackage(path, files);
  if (like?.startsWith(".") && top === findPackage(from, files)) {
    const [, ups = "", rest = ""] = /^((?:\.\.\/)*)(.*)$/.exec(relative(dirname(from), path)) ?? [];
    return ".".repeat(ups.length / "../".length + 1) + dotted(rest);
  }
  const roots = listRoots(from, files).filter((root) => isBelow(path, root));
  const named = roots.map((root) => dotted(relative(root, path)));
  const own = top ? dotted(relative(dirname(top), path)) : named.toSorted((a, b) => a.length - b.length)[0];
  return named.find((name) => name.split(".")[0] === like?.split(".")[0]) ?? own ?? dotted(path);
}

export const python: Language = {
  constructorName: "__init__",
  builtIns: PYTHON_BUILTINS,
  gap: "\n\n\n",
  isIndex: (path) => posix.basename(path) === INDEX,
  read: readPython,
  locate,
  specify,
  writeItem: ({ source, alias, isRestated }) => (source === alias && !isRestated ? source : `${source} as ${alias}`),
  writeImport(form, specifier, items) {
    const [first] = items;
    if (first?.binds) return `import ${specifier}${first.binds === "module" ? ` as ${first.alias}` : ""}`;
    return `from ${specifier} import ${items.map((item) => python.writeItem(item, form)).join(", ") || "*"}`;
  },
};
