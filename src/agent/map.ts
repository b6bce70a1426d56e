// The repository map. It looks at a fixed number of entries, breadth first, so its time does not grow with the tree.
import { type Dirent, opendirSync, readdirSync } from "node:fs";
import { extname, join, relative } from "node:path";
import { safeName } from "../base/text.ts";
import { readBranch, findRepository } from "../workspace/git.ts";
import { enterFolder, inheritedRules, isIgnored } from "../workspace/ignore-rules.ts";
import { readDeclared } from "../toolchains/index.ts";
import { isCollected } from "../toolchains/test-paths.ts";
import { TASKS } from "../toolchains/toolchain.ts";
import { attempt, statOf } from "../workspace/paths.ts";

const ROOM_FOR_AN_ITEM = 5;
const ROOM_FOR_ANY_ROW = 100;
/** What the tools and the prompt leave of a first request of 8,000 bytes. */
const ROOM_FOR_THE_MAP = 600;
/** For a row's label, and the count of what it leaves out. */
const ROOM_AROUND_A_ROW = 25;
const MOST = { entries: 3000, inOneFolder: 1000, folders: 250 };
const SMALL_FOLDER_BYTES = 4096;
const NOISY =
  /^(dist|build|out|target|vendor|coverage|venv|third_party|\.(next|nuxt|cache|gradle|idea|terraform|DS_Store))$/;
const ENTRY_POINT =
  /^((src|app|lib|bin|cmd\/[^/]+|src\/bin|[^/]+(?=\/__main__))\/)?(main|index|app|cli|server|lib|manage|__main__)\.\w+$/;
const TEST_FOLDER = /^(tests?|specs?|__tests__|e2e)$/;
const LANGUAGES = new Map(
  Object.entries({
    TypeScript: "ts tsx mts cts",
    JavaScript: "js jsx mjs cjs",
    Python: "py",
    Go: "go",
    Rust: "rs",
    Java: "java",
    Kotlin: "kt",
    C: "c h",
    "C++": "cc cpp cxx hpp",
    "C#": "cs",
    Ruby: "rb",
    PHP: "php",
    Swift: "swift",
    Scala: "scala",
    Elixir: "ex exs",
    Dart: "dart",
    Lua: "lua",
    Zig: "zig",
    Shell: "sh bash",
    SQL: "sql",
    HTML: "html",
    CSS: "css scss",
    Vue: "vue",
    Markdown: "md",
  }).flatMap(([language, endings]) => endings.split(" ").map((ending) => [`.${ending}`, language])),
);

function firstEntries(folder: string): Dirent[] {
  // One call is far quicker, where the folder's own size says that it holds few.
  const isSmall = (statOf(folder)?.size || Infinity) <= SMALL_FOLDER_BYTES;
  if (isSmall) return (attempt(() => readdirSync(folder, { withFileTypes: true })) ?? []).slice(0, MOST.inOneFolder);
  const entries: Dirent[] = [];
  const listing = attempt(() => opendirSync(folder, { bufferSize: 256 }));
  for (let entry; entries.length < MOST.inOneFolder && (entry = attempt(() => listing?.readSync()));)
    entries.push(entry);
  listing?.closeSync();
  return entries;
}

interface Survey {
  /** Relative paths. */
  files: string[];
  folders: string[];
  whole: boolean;
}

function survey(root: string): Survey {
  const found: Survey = { files: [], folders: [], whole: true };
  const queue = [{ prefix: "", outer: inheritedRules(root) }];
  let seen = 0;
  for (const [visited, { prefix, outer }] of queue.entries()) {
    if (visited >= MOST.folders || seen >= MOST.entries) return { ...found, whole: false };
    const folder = join(root, prefix && prefix.slice(0, -1));
    const entries = firstEntries(folder).sort((a, b) => (a.name < b.name ? -1 : 1));
    const rules = entries.some(({ name }) => name === ".gitignore") ? enterFolder(outer, folder) : outer;
    seen += entries.length;
    found.whole &&= entries.length < MOST.inOneFolder;
    for (const entry of entries) {
      if (NOISY.test(entry.name) || isIgnored(rules, `${folder}/${entry.name}`, entry.isDirectory())) continue;
      (entry.isDirectory() ? found.folders : found.files).push(prefix + entry.name);
      if (entry.isDirectory()) queue.push({ prefix: `${prefix}${entry.name}/`, outer: rules });
    }
  }
  return found;
}

/** The map is in every request, so a row is bounded in bytes as well as in items. */
function row(label: string, items: readonly string[], most: number, mostBytes = Infinity): string[] {
  const shown: string[] = [];
  let room = Math.min(most * ROOM_FOR_AN_ITEM + ROOM_FOR_ANY_ROW, mostBytes - ROOM_AROUND_A_ROW);
  for (const item of items.slice(0, most)) {
    const name = safeName(item);
    room -= Buffer.byteLength(name) + ", ".length;
    if (room < 0 && shown.length > 0) break;
    shown.push(name);
  }
  const more = items.length > shown.length ? ` and ${items.length - shown.length} more` : "";
  return items.length === 0 ? [] : [`${label}: ${shown.join(", ")}${more}`];
}

function countLanguages(files: readonly string[]): string[] {
  const counts = new Map<string, number>();
  for (const file of files) {
    const language = LANGUAGES.get(extname(file));
    if (language) counts.set(language, (counts.get(language) ?? 0) + 1);
  }
  return [...counts].sort((a, b) => b[1] - a[1]).map(([language, amount]) => `${language} (${amount})`);
}

export function repositoryMap(root: string): string {
  const { files, folders, whole } = survey(root);
  const nameOf = (path: string): string => path.slice(path.lastIndexOf("/") + 1);
  const topFiles = files.filter((path) => !path.includes("/"));
  const declared = readDeclared(root);
  const testFolders = folders.filter((path) => TEST_FOLDER.test(nameOf(path))).map((path) => `${path}/`);
  const testFiles = files.filter((path) => !testFolders.some((folder) => path.startsWith(folder)) && isCollected(path));
  const repository = findRepository(root);
  const below =
    repository && repository.top !== root ? `; the root is ${relative(repository.top, root)}/ in that repository` : "";
  const above = [
    `Root: ${root}`,
    repository ? `Git branch: ${readBranch(repository)}${below}` : "Not a git repository",
    `Size: ${whole ? "" : "over "}${files.length} files in ${folders.length} folders${whole ? "" : " (only the top of the tree was counted)"}`,
    ...row("Languages", countLanguages(files), 6),
  ];
  const beneath = [
    ...row(
      "Entry points",
      [
        ...new Set([
          ...declared.flatMap(({ entryPoints = [] }) => entryPoints),
          ...files.filter((path) => ENTRY_POINT.test(path)),
        ]),
      ],
      8,
    ),
    ...row("Tests", [...testFolders, ...testFiles], 8),
    ...row(
      "Commands",
      declared.flatMap((commands) => TASKS.flatMap((task) => commands[task] ?? [])),
      10,
    ),
  ];
  // The names get the room that is left, since a listing gives the rest of them in one call.
  const roomBeside = (...rows: string[]): number =>
    ROOM_FOR_THE_MAP - Buffer.byteLength([...above, ...beneath, ...rows].join("\n"));
  const topFolders = folders.filter((path) => !path.includes("/")).map((path) => `${path}/`);
  const besideAllFiles = roomBeside(...row("Files", topFiles, 40));
  const folderRow = row("Folders", topFolders, 40, Math.max(roomBeside() / 2, besideAllFiles));
  return [...above, ...folderRow, ...row("Files", topFiles, 40, roomBeside(...folderRow)), ...beneath].join("\n");
}
