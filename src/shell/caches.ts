// The package caches that the sandbox may write to.
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { attempt, isWithin, statOf } from "../workspace/paths.ts";
import { existing, type SandboxPaths } from "./confinement.ts";

/** The programs that use them, the file that shows a project to use those, and the folders under the home folder. */
const CACHES: [programs: RegExp, manifest: string, folders: string[]][] = [
  [/\bnp[mx]\b/, "package.json", [".npm"]],
  [/\bpnpm\b/, "pnpm-lock.yaml", [".local/share/pnpm/store", ".cache/pnpm", ".cache/node"]],
  [/\byarn\b/, "yarn.lock", [".cache/yarn", ".yarn/berry", ".cache/node"]],
  [/\bbun\b/, "bun.lock", [".bun/install/cache"]],
  [/\bdeno\b/, "deno.json", [".cache/deno"]],
  [/\bnode-gyp\b/, "binding.gyp", [".cache/node-gyp"]],
  [/\bpip3?\b/, "requirements.txt", [".cache/pip"]],
  [/\buvx?\b/, "uv.lock", [".cache/uv"]],
  [/\bpoetry\b/, "poetry.lock", [".cache/pypoetry"]],
  [/\bgo (build|test|run|vet|mod|get|generate|list)\b/, "go.mod", [".cache/go-build", "go/pkg"]],
  [/\bgolangci-lint\b/, ".golangci.yml", [".cache/golangci-lint"]],
  [/\bcargo\b/, "Cargo.toml", [".cargo/registry", ".cargo/git"]],
  [/\bmvnw?\b/, "pom.xml", [".m2/repository"]],
  [/\bgradlew?\b/, "gradlew", [".gradle/caches", ".gradle/wrapper", ".gradle/native", ".gradle/daemon"]],
  [/\bcomposer\b/, "composer.json", [".cache/composer"]],
  [/\bpre-commit\b/, ".pre-commit-config.yaml", [".cache/pre-commit"]],
  [/\bcypress\b/, "cypress", [".cache/Cypress"]],
  [/\bplaywright\b/, "playwright.config.ts", [".cache/ms-playwright"]],
  [/\bccache\b/, "ccache.conf", [".cache/ccache"]],
];
const VARIABLES = [
  "npm_config_cache",
  "PIP_CACHE_DIR",
  "UV_CACHE_DIR",
  "PRE_COMMIT_HOME",
  "CYPRESS_CACHE_FOLDER",
  "PLAYWRIGHT_BROWSERS_PATH",
  "GOCACHE",
  "GOMODCACHE",
  "CARGO_TARGET_DIR",
];
/** On a Mac, these stay out of ~/Library/Caches. */
const XDG_EVERYWHERE = new Set([".cache/uv", ".cache/pre-commit", ".cache/node"]);

/** Where a folder of that table is on this system, with this environment. */
export function cacheFolder(name: string, home: string, env: NodeJS.ProcessEnv, platform = process.platform): string {
  const onMac = platform === "darwin";
  const moved: Record<string, string | undefined> = {
    ".cache": onMac && !XDG_EVERYWHERE.has(name) ? join(home, "Library/Caches") : env.XDG_CACHE_HOME,
    ".local/share": env.XDG_DATA_HOME || (onMac ? join(home, "Library") : undefined),
    ".cargo": env.CARGO_HOME,
    go: env.GOPATH?.split(":")[0],
  };
  for (const [usual, actual] of Object.entries(moved))
    if (actual && isWithin(usual, name)) return join(actual, name.slice(usual.length));
  return join(home, name);
}

/**
 * Returns what gives the caches for a command. A program can't create its cache from inside the sandbox, so those that
 * the project or the command needs are made first.
 */
export function packageCaches({ home, folders }: SandboxPaths, env: NodeJS.ProcessEnv): (command: string) => string[] {
  const place = (name: string): string => cacheFolder(name, home, env);
  const named = VARIABLES.flatMap((name) => (env[name]?.startsWith("/") ? env[name] : []));
  const made = new Set<string>();
  let caches: string[] | undefined;
  return (command) => {
    for (const [programs, manifest, names] of CACHES) {
      if (made.has(manifest) || !(programs.test(command) || folders.some((folder) => statOf(`${folder}/${manifest}`))))
        continue;
      for (const name of names) attempt(() => mkdirSync(place(name), { recursive: true }));
      made.add(manifest);
      caches = undefined;
    }
    const all = (): string[] => [...CACHES.flatMap(([, , names]) => names.map(place)), ...named];
    return (caches ??= existing(all()).filter((path) => !isWithin(path, home)));
  };
}
