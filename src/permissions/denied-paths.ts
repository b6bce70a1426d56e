import { readdirSync } from "node:fs";
import { join } from "node:path";
import { findRule, type Rule } from "./rules.ts";
import { attempt, realPath, statOf } from "../workspace/paths.ts";
import { findCheckouts } from "../workspace/git.ts";
import type { SandboxPaths } from "../shell/confinement.ts";
import { SANDBOX_NEEDS } from "../toolchains/index.ts";
import type { Bounds } from "./decide.ts";
import { ripgrep } from "../workspace/search.ts";

/** Each becomes a mount, and bubblewrap takes a limited number of arguments. */
const MOST_PATHS = 2000;
const INSTALLED = ["node_modules", "site-packages", "vendor", ".git"];

/** The paths that exist now and that rules of one family cover, so that the sandbox can close them. */
async function pathsCoveredBy(
  rules: readonly Rule[],
  family: "Read" | "Edit",
  root: string,
  skipped: readonly string[] = [],
): Promise<string[]> {
  const paths = new Set<string>();
  const searches = new Map<string, { rule: Rule; glob: string }[]>();
  const spellings = (text: string): string[] => [...new Set([text, text.normalize("NFC"), text.normalize("NFD")])];
  for (const rule of rules.filter((each) => each.family === family)) {
    const { bases = [], glob = "" } = rule.place ?? {};
    // A search from the top of the disk would never end.
    for (const folder of bases.flatMap((base) => (base === "/" ? root : spellings(base)))) {
      if (glob === "" || glob === "**") paths.add(folder);
      else if (statOf(folder)?.isDirectory()) {
        searches.set(folder, [
          ...(searches.get(folder) ?? []),
          ...spellings(glob).map((spelling) => ({ rule, glob: spelling })),
        ]);
        // ripgrep lists no links, and a file such as .env often is one.
        const links = (attempt(() => readdirSync(folder, { withFileTypes: true })) ?? []).filter((entry) =>
          entry.isSymbolicLink(),
        );
        for (const { name } of links) if (rule.matches?.(join(folder, name))) paths.add(join(folder, name));
      }
    }
  }
  for (const [folder, own] of searches) {
    const covered = (path: string): boolean => own.some(({ rule }) => rule.matches?.(path));
    const outermost = (path: string): string => {
      const parent = path.slice(0, path.lastIndexOf("/"));
      return parent.length > folder.length && covered(parent) ? outermost(parent) : path;
    };
    // This runs before every command, so ripgrep narrows the list before any of it reaches us.
    const globs = own.flatMap(({ glob }) => [`--glob=/${glob}`, `--glob=/${glob}/**`]);
    await ripgrep(
      {
        args: ["--files", "--null", ...globs, ...skipped.map((name) => `--glob=!${name}`), "--", folder],
        cwd: folder,
        everything: true,
      },
      "\0",
      (path) => {
        if (covered(path)) paths.add(outermost(path));
        return paths.size <= MOST_PATHS;
      },
    );
  }
  if (paths.size > MOST_PATHS)
    throw new Error(
      `The ${family} deny rules cover over ${MOST_PATHS} separate files, more than the sandbox can close. Deny their folders instead.`,
    );
  return [...paths].sort();
}

/** A rule such as `Read(./dist/**)` must not close each package's dist too, or nothing would run. */
async function closedPaths(rules: readonly Rule[], family: "Read" | "Edit", root: string): Promise<string[]> {
  const deeper = rules.flatMap((rule) => (rule.deeperPlace ? { ...rule, place: rule.deeperPlace } : []));
  const found = await Promise.all([
    pathsCoveredBy(rules, family, root),
    pathsCoveredBy(deeper, family, root, INSTALLED),
  ]);
  return [...new Set(found.flat())].sort();
}

/** The same bounds, as the sandbox takes them. `seen` gives the checkouts that a walk of the tree has come upon. */
export function listSandboxPaths(
  { root, writable, readable, hidden, guarded, rules }: Bounds,
  home: string,
  seen: () => Iterable<string> = () => [],
): SandboxPaths {
  // A folder of checkouts may be too large to walk.
  const near = new Map<string, string[]>();
  function repositories(): string[] {
    for (const folder of writable) if (!near.has(folder)) near.set(folder, findCheckouts(folder));
    return [...[...near.values()].flat(), ...seen()];
  }
  async function denied(): ReturnType<SandboxPaths["denied"]> {
    const exceptions = await pathsCoveredBy(
      rules.deny.flatMap((rule) => rule.exceptions ?? []),
      "Read",
      root,
    );
    return {
      read: await closedPaths(rules.deny, "Read", root),
      // Another rule may close what one leaves open, or where a link now leads.
      reopened: exceptions.filter(
        (path) => !findRule(rules.deny, "Read", [path, attempt(() => realPath(path)) ?? path]),
      ),
      write: [...guarded, ...(await closedPaths(rules.deny, "Edit", root))],
    };
  }
  return { root, folders: writable, home, hidden, readable, denied, repositories, needs: SANDBOX_NEEDS };
}
