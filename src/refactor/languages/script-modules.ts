// How JavaScript and TypeScript name their modules.
import { readFileSync } from "node:fs";
import { posix } from "node:path";
import { parse } from "jsonc-parser";
import { type ImportForm, type ItemText, type Language, type ProjectFiles, UNTRACED } from "../module.ts";
import { readScript } from "./script.ts";

const { basename, dirname, join, relative } = posix;
const ENDINGS = [".ts", ".tsx", ".js", ".jsx", ".mts", ".mjs", ".cts", ".cjs", ".d.ts"];
const ENDING = /(\.d)?\.[cm]?[jt]sx?$/;

interface Manifest {
  name?: string;
  main?: string;
  compilerOptions?: { baseUrl?: string; paths?: Record<string, string[]> };
}

const manifests = new WeakMap<ProjectFiles, Map<string, Manifest>>();

/** The project's `package.json` and `tsconfig` files, by path. */
function readManifests(files: ProjectFiles): Map<string, Manifest> {
  const read = (path: string): Manifest => (parse(readFileSync(join(files.root, path), "utf8")) as Manifest) ?? {};
  const isManifest = (path: string): boolean => /(^|\/)(package|[jt]sconfig[\w.-]*)\.json$/.test(path);
  const all = manifests.get(files) ?? new Map([...files.paths].filter(isManifest).map((path) => [path, read(path)]));
  manifests.set(files, all);
  return all;
}

/** Each prefix that stands for a folder, by the settings of the folders around a file, the nearest first. */
function listAliases(from: string, files: ProjectFiles): { prefix: string; folder: string }[] {
  const isAround = (path: string): boolean => dirname(path) === "." || from.startsWith(`${dirname(path)}/`);
  const around = [...readManifests(files)].filter(([path]) => isAround(path));
  return around
    .sort(([a], [b]) => dirname(b).length - dirname(a).length)
    .flatMap(([path, { compilerOptions: { baseUrl, paths = {} } = {} }]) =>
      Object.entries({ ...paths, ...(baseUrl && { "*": ["*"] }) }).map(([pattern, [target = ""]]) => ({
        prefix: pattern.replace(/\*$/, ""),
        folder: join(dirname(path), baseUrl ?? ".", target.replace(/\*$/, "./")),
      })),
    );
}

function findFile(stem: string, files: ProjectFiles): string | undefined {
  const typed = stem.replace(/\.([cm]?)js(x?)$/, ".$1ts$2");
  const main = readManifests(files).get(join(stem, "package.json"))?.main;
  const stems = [stem.replace(/\/$/, ""), ...(main ? [join(stem, main)] : []), join(stem, "index")];
  const names = [typed, `${typed}x`, ...stems.flatMap((each) => ["", ...ENDINGS].map((ending) => each + ending))];
  return [stem, ...names].find((name) => files.paths.has(name));
}

function locate(specifier: string, from: string, files: ProjectFiles): string | undefined {
  if (specifier.startsWith(".")) return findFile(join(dirname(from), specifier), files) ?? UNTRACED;
  for (const { prefix, folder } of listAliases(from, files)) {
    const found = specifier.startsWith(prefix) && findFile(folder + specifier.slice(prefix.length), files);
    if (found) return found;
  }
  const isOwn = [...readManifests(files).values()].some(({ name }) => `${specifier}/`.startsWith(`${name}/`));
  return isOwn || /^([#~]|@\/)/.test(specifier) ? UNTRACED : undefined;
}

function specify(path: string, from: string, like: string | undefined, files: ProjectFiles): string {
  const ending = like === undefined ? ".js" : ENDING.exec(like)?.[0];
  const built = ending?.includes("j") ? path.replace(/\.([cm]?)tsx?$/, ".$1js") : path;
  const named = ending || !ENDING.test(path) ? built : path.replace(/(\/index)?\.[jt]sx?$/, "");
  const alias =
    like?.startsWith(".") === false &&
    listAliases(from, files).find(({ prefix, folder }) => like.startsWith(prefix) && named.startsWith(folder));
  if (alias) return alias.prefix + named.slice(alias.folder.length);
  const way = relative(dirname(from), named) || ".";
  return /^\.\.?(\/|$)/.test(way) ? way : `./${way}`;
}

const isCall = (form: ImportForm): boolean => form === "require" || form === "await import";

function writeItem({ source, alias, isType }: ItemText, form: ImportForm): string {
  const name = source === alias ? source : `${source}${isCall(form) ? ":" : " as"} ${alias}`;
  return isType && !form.endsWith("type") ? `type ${name}` : name;
}

export const script: Language = {
  constructorName: "constructor",
  skippedArgument: "undefined",
  gap: "\n\n",
  isIndex: (path) => basename(path).replace(ENDING, "") === "index",
  read: readScript,
  locate,
  specify,
  writeItem,
  writeImport(form, specifier, items, { text, imports: [model], statements }) {
    const quote = (model ? text[model.specifier.start - 1] : /["']/.exec(text)?.[0]) ?? '"';
    const end = statements.length === 0 || /;\r?$/m.test(text) ? ";" : "";
    const named = items.filter(({ binds }) => !binds).map((item) => writeItem(item, form));
    const whole = items.flatMap(({ binds, alias }) =>
      binds === "module" && !isCall(form) ? `* as ${alias}` : binds ? alias : [],
    );
    const names = [...whole, ...(named.length > 0 ? [`{ ${named.join(", ")} }`] : [])].join(", ");
    const module = quote + specifier + quote;
    if (isCall(form)) return `const ${names} = ${form}(${module})${end}`;
    return `${form} ${names || "*"} from ${module}${end}`;
  },
};
