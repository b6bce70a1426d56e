// Finds a session's secrets in its variables and files, and keeps up as the files change.
import { readdirSync, type Stats } from "node:fs";
import { basename, join, relative } from "node:path";
import type { Secret, Secrets } from "../../core/secrets.ts";
import { Absences } from "../absences.ts";
import { readSource } from "../files.ts";
import { attempt, type Lull, statOf } from "../paths.ts";
import { ripgrep } from "../search.ts";
import { kindOfProjectFile, MAY_NAME_SECRET, secretsInConfig, secretsInSource } from "./project-files.ts";
import { kindOfFile, looksRandom, secretsInFile, secretsInVariable, unmistakableSecrets } from "./values.ts";

/** How many folders are searched, from the top down: before a call, after a program, and once in a turn. */
const MOST_FOLDERS = { top: 2, near: 64, all: 5000 };
const MOST_FILE_BYTES = 2 * 1024 * 1024;
/** A larger file holds data, or is generated. */
const MOST_BYTES = { config: 64 * 1024, source: 256 * 1024 };
const MOST_TRACED = { values: 50, files: 50, ms: 2000 };
/** A folder whose own entry is larger has thousands of files, and holds data. */
const MOST_FOLDER_BYTES = 256 * 1024;
const INSTALLED =
  "node_modules site-packages vendor target __pycache__ venv .venv .git .hg .cache .next .tox .gradle".split(" ");
/** A search or a wildcard can print a config file without naming it, so the first few of these are read unasked. */
const USUAL_CONFIG = /^(config|(app)?settings|application|database|credentials)[._-]|[._-](local|secrets?)\./;
const MOST_USUAL_CONFIGS = 50;
const DIFF_OF_FILE = /^--- "?(?:a\/)?([^\t\n"]+).*\n\+\+\+ .*\n((?:(?!--- )[-+ @\\].*\n?)*)/gm;

export interface SecretPlaces {
  /** Searched for .env files and the like. */
  folders: readonly string[];
  /** Settings files elsewhere, which need not exist. */
  files: readonly string[];
  variables: NodeJS.ProcessEnv;
  findLull?(): Promise<Lull | undefined>;
}

interface Listing {
  stamp: string;
  folders: string[];
  /** The one in which it was last found to be right. */
  lull?: Lull;
}

const secretsInProjectFile = (kind: keyof typeof MOST_BYTES, text: string): Secret[] =>
  kind === "config" ? secretsInConfig(text) : secretsInSource(text);

const stampOf = ({ ino, size, ctimeMs }: Stats): string => `${ino} ${size} ${ctimeMs}`;

/** As `cat` prints it from a file in UTF-16. */
const widened = ({ name, value, lead }: Secret): Secret => ({
  name,
  value: value.split("").join("\0"),
  lead: lead?.replace(/[^]/g, "$&\0"),
});

export class SecretFinder {
  readonly #secrets: Secrets;
  readonly #places: SecretPlaces;
  readonly #listings = new Map<string, Listing>();
  /** Each file that may hold secrets, with its stamp when it was last read. */
  readonly #files = new Map<string, string>();
  /** The same for config and source files. They are many, so each is looked at only when a call shows it. */
  readonly #projectFiles = new Map<string, string>();
  /** The values whose files have been sought. */
  readonly #traced = new Set<string>();
  readonly #absences = new Absences();
  readonly #usualConfigs: string[] = [];
  /** Text that is no secret: the templates, and the paths of the folders. */
  #published: string;
  #hasSearchedAll = false;

  constructor(secrets: Secrets, places: SecretPlaces) {
    this.#secrets = secrets;
    this.#places = places;
    this.#published = places.folders.join("\n");
    for (const path of places.files) this.#files.set(path, "");
    secrets.recognise = unmistakableSecrets;
  }

  /** The long search waits until something has to be read or run, so that it does not hold up the first request. */
  beginTurn(): Promise<void> {
    this.#hasSearchedAll = false;
    return this.#search("top");
  }

  /** Reads the files that are new or have changed. */
  async refresh(reach: "top" | "near"): Promise<void> {
    await this.#search(this.#hasSearchedAll ? reach : "all");
    this.#hasSearchedAll = true;
  }

  async #search(reach: keyof typeof MOST_FOLDERS): Promise<void> {
    const lull = reach === "near" ? await this.#places.findLull?.() : undefined;
    const isFirst = this.#listings.size === 0;
    const queue = [...this.#places.folders];
    for (let at = 0; at < Math.min(queue.length, MOST_FOLDERS[reach]); at++)
      for (const folder of this.#list(queue[at] as string, lull).folders) queue.push(folder);
    const inFiles = await this.#read([...this.#files.keys()]);
    const variables = isFirst ? Object.entries(this.#places.variables) : [];
    this.#add([...variables.flatMap(([name, value = ""]) => secretsInVariable(name, value)), ...inFiles]);
    await this.follow(this.#usualConfigs.splice(0).slice(0, MOST_USUAL_CONFIGS));
  }

  /** Follows those of these files that are of a kind to hold secrets, wherever they are. */
  async follow(paths: Iterable<string>): Promise<void> {
    const fresh = [...new Set(paths)].filter((path) => !this.#files.has(path));
    const kept = fresh.filter((path) => kindOfFile(basename(path)));
    if (kept.length > 0) this.#add(await this.#read(kept));
    for (const path of fresh) {
      const kind = this.#kindOf(path);
      const stats = kind && statOf(path);
      if (!stats || this.#projectFiles.get(path) === stampOf(stats)) continue;
      this.#add(secretsInProjectFile(kind, (await readSource(path, MOST_BYTES[kind])) ?? ""));
      this.#projectFiles.set(path, stampOf(stats));
    }
  }

  /**
   * A wildcard or a search prints files without naming them. So where output seems to hold a secret, this follows the
   * files that have that value. One that only tests have stays as it is.
   */
  async traceOutput(text: string): Promise<void> {
    const { folders } = this.#places;
    const suspects = MAY_NAME_SECRET.test(text) ? [...secretsInSource(text), ...secretsInConfig(text)] : [];
    const values = [...new Set(suspects.map(({ value }) => value))].filter((value) => !this.#traced.has(value));
    if (values.length === 0) return;
    const sought = values.slice(0, MOST_TRACED.values);
    for (const value of sought) this.#traced.add(value);
    const paths: string[] = [];
    const flags = [
      "--files-with-matches",
      "--null",
      "--fixed-strings",
      "--file=-",
      `--max-filesize=${MOST_BYTES.source}`,
    ];
    const search = {
      args: [...flags, ...INSTALLED.map((name) => `--glob=!${name}`), "--", ...folders],
      cwd: folders[0] ?? "/",
      input: sought.join("\n"),
      everything: true,
      signal: AbortSignal.timeout(MOST_TRACED.ms),
    };
    await ripgrep(search, "\0", (path) => !this.#kindOf(path) || paths.push(path) < MOST_TRACED.files).catch(() => {});
    await this.follow(paths);
  }

  /** Learns what files held from the diffs in a text. */
  noticeDiffs(text: string): void {
    for (const [, path = "", hunks = ""] of text.matchAll(DIFF_OF_FILE))
      for (const otherSide of [/^\+.*\n?|^[- ]/gm, /^-.*\n?|^[+ ]/gm])
        this.noticeFile(path, hunks.replace(otherSide, ""));
  }

  /** Learns from what a program is given besides the session's variables. */
  noticeVariables(variables: readonly (readonly [string, string])[]): void {
    this.#add(variables.flatMap(([name, value]) => secretsInVariable(name, value)));
  }

  /** Learns from a version of a file that is not on the disk. */
  noticeFile(path: string, text: string): void {
    const kind = kindOfFile(basename(path));
    if (kind && kind !== "template") this.#add(secretsInFile(path, text));
    const projectKind = kind ? undefined : kindOfProjectFile(path);
    if (projectKind) this.#add(secretsInProjectFile(projectKind, text));
  }

  #kindOf(path: string): keyof typeof MOST_BYTES | undefined {
    return kindOfProjectFile(relative(this.#places.folders[0] ?? "", path));
  }

  #list(folder: string, lull?: Lull): Listing {
    const known = this.#listings.get(folder);
    if (lull && known?.lull === lull && lull.covers(folder)) return known;
    const stats = statOf(folder);
    const stamp = stats ? stampOf(stats) : "";
    if (known?.stamp === stamp) return Object.assign(known, lull && { lull });
    const isData = !this.#places.folders.includes(folder) && (stats?.size ?? 0) > MOST_FOLDER_BYTES;
    const folders: string[] = [];
    const prefix = folder === "/" ? folder : `${folder}/`;
    for (const entry of (!isData && attempt(() => readdirSync(folder, { withFileTypes: true }))) || []) {
      const { name } = entry;
      const isFolder = entry.isDirectory();
      if (isFolder && !INSTALLED.includes(name)) folders.push(`${prefix}${name}`);
      // Test suites hold keys by the hundred, so a key's file is read only once a call names it.
      else if (name === ".git" || (kindOfFile(name) ?? "key") !== "key") {
        const path = name === ".git" ? join(folder, name, "config") : join(folder, name);
        if (!this.#files.has(path)) this.#files.set(path, "");
      } else if ((USUAL_CONFIG.test(name) || folder.endsWith("/config")) && kindOfProjectFile(name) === "config")
        this.#usualConfigs.push(join(folder, name));
    }
    const listing = { stamp, folders, lull };
    this.#listings.set(folder, listing);
    return listing;
  }

  async #read(paths: readonly string[]): Promise<Secret[]> {
    const found: Secret[][] = [];
    for (const [path, stats] of this.#absences.statAll(paths)) {
      if (this.#files.get(path) === stampOf(stats)) continue;
      const text = (await readSource(path, MOST_FILE_BYTES)) ?? "";
      const isWide = stats.size >= 2 * text.length;
      if (kindOfFile(basename(path)) === "template") this.#published += `\n${text}`;
      else found.push(secretsInFile(path, text).flatMap((secret) => (isWide ? [secret, widened(secret)] : secret)));
      this.#files.set(path, stampOf(stats));
    }
    return found.flat();
  }

  /** A random value in a template is a real one that was pasted there by mistake. */
  #add(found: readonly Secret[]): void {
    this.#secrets.add(found.filter(({ value }) => looksRandom(value) || !this.#published.includes(value)));
  }
}
