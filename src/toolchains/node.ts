// JavaScript and TypeScript.
import { basename, dirname, join, resolve } from "node:path";
import type { PackageCache, Places, SandboxNeeds } from "../shell/needs.ts";
import { parseRecord } from "../base/parse-record.ts";
import { isRecord } from "../base/text.ts";
import { realPath, smallText } from "../workspace/paths.ts";
import { NODE_READERS } from "./node-readers.ts";
import type { Declared, Program, ProgramCall, ProjectFolder, Route, Toolchain, Walk } from "./toolchain.ts";
import { TASKS } from "./toolchain.ts";
import { afterWord, alike, anyOf, isOperand, narrowing, toAlternatives, readFlagValues, wholeLines } from "./words.ts";

const LOCKFILES = { "pnpm-lock.yaml": "pnpm", "yarn.lock": "yarn", "bun.lock": "bun run", "bun.lockb": "bun run" };
/** With one of these, a package manager runs the scripts of other packages. */
const ACROSS_PACKAGES = /^(-(ws?|r|F)|--(workspaces?|ws|recursive|filter)(=.*)?|workspaces?|turbo|lerna|nx)$/;
const INSTALLS = /^(i|install|ci|add|remove|uninstall|update|view|info|ls|why|pkg)$/;
const FILTER = /^(-[tgf]$|--(test-?name-?pattern|testPath|grep|fgrep|shard|changed|only|test-only|project|filter))/i;
const SETUP_FILES =
  /\b(?:setupFiles\w*|global(?:Setup|Teardown)|testEnvironment|testRunner|require)["']?\s*:\s*(\[[^\]]*\]|\S+)/g;
/** The packages that hold the code of a program of another name. */
const PACKAGES: Record<string, string[] | undefined> = {
  jest: ["jest", "jest-cli", "jest-circus", "@jest/core", "expect"],
  vitest: ["vitest", "@vitest/runner", "@vitest/expect"],
};

function declared({ has, text }: ProjectFolder): Declared {
  const { scripts, main, bin } = parseRecord(text("package.json")) ?? {};
  const manager = Object.entries(LOCKFILES).find(([lockfile]) => has(lockfile))?.[1] ?? "npm run";
  // `npm init` writes a test script that only complains.
  const tasks = TASKS.filter(
    (task) => isRecord(scripts) && scripts[task] && !/no test specified/.test(JSON.stringify(scripts[task])),
  );
  return {
    ...Object.fromEntries(tasks.map((task) => [task, `${manager} ${task}`.replace("npm run test", "npm test")])),
    entryPoints: [main, ...(isRecord(bin) ? Object.values(bin) : [bin])]
      .filter((path) => typeof path === "string")
      .map((path) => path.replace(/^\.\//, "")),
  };
}

function followScript(name: string, passedOn: string[], folder: string, walk: Walk): void {
  if (!walk.isNew(`${folder}\0${name}\0read`)) return;
  const { scripts } = parseRecord(smallText(join(folder, "package.json"))) ?? {};
  const bodies = isRecord(scripts) ? scripts : {};
  const [start = "", end] = name.split(/\*+/);
  const names = end === undefined ? [name] : Object.keys(bodies).filter((key) => key.startsWith(start));
  for (const each of names.flatMap((key) => [`pre${key}`, key, `post${key}`])) {
    walk.route.packageScripts.add(each);
    const body = bodies[each];
    const words = each === name ? passedOn.map((word) => JSON.stringify(word)) : [];
    if (typeof body === "string" && walk.isNew(`${folder}\0${each}`))
      walk.task(each, [[body, ...words].join(" ")], folder);
  }
}

function followScripts({ tool, args, cwd, isSubject }: ProgramCall, walk: Walk): void {
  const operands = args.filter(isOperand);
  if (INSTALLS.test(operands[0] ?? "")) return;
  const folder = resolve(cwd, readFlagValues(args, /^(--prefix|-C|--cwd|--dir)$/)[0] ?? ".");
  walk.route.folders.add(folder);
  const isAcross = [tool, ...args].some((arg) => ACROSS_PACKAGES.test(arg));
  const others = isAcross ? walk.files.filter((path) => basename(path) === "package.json").map(dirname) : [];
  const takesMany = isAcross || /^(npm-run-all|run-)/.test(tool);
  for (const each of [folder, ...others])
    for (const name of operands) {
      const passedOn = takesMany ? [] : args.slice(args.indexOf(name) + 1).filter((word) => word !== "--");
      followScript(name === "t" ? "test" : name, passedOn, each, walk);
    }
  // These also start an installed program by its name.
  if (/^(pnpm|yarn|bun)$/.test(tool) && operands[0]) walk.start(args.slice(args.indexOf(operands[0])), cwd, isSubject);
}

const manager = (...configs: string[]): Program => ({ configs, launches: ["exec", "dlx"], follow: followScripts });
const runner: Program = { selects: (args) => narrowing(args, FILTER) };
const byFileAnd =
  (nameFlag: string): Program["narrow"] =>
  ({ files, names }) => [
    ...(names ? [`${nameFlag}=${toAlternatives(names.map((name) => name.split(/ [>›] /).at(-1) ?? ""))}`] : []),
    ...files,
  ];
const interpreter: Program = {
  narrow: byFileAnd("--test-name-pattern"),
  interprets: true,
  selects: afterWord(/^--test$/, FILTER),
  follow: (call, walk) => call.args[0] === "--run" && followScripts(call, walk),
};

const upFrom = (folder: string): string[] =>
  dirname(folder) === folder ? [folder] : [folder, ...upFrom(dirname(folder))];

const moduleFolders = ({ folders }: Route): string[] =>
  [...new Set([...folders].flatMap(upFrom))].map((folder) => join(folder, "node_modules"));

function isInstalled(path: string): boolean {
  if (!dirname(path).endsWith("/node_modules/.bin")) return path.includes("/node_modules/");
  // npm and yarn link to the package. pnpm writes a script that names it.
  const target = /"\$basedir\/(\.\.\/[^"]+)"/.exec(smallText(path) ?? "")?.[1] ?? basename(path);
  const folder = /^.*\/node_modules\/(@[^/]+\/)?[^/.][^/]*/.exec(realPath(resolve(dirname(path), target)))?.[0];
  return folder !== undefined && parseRecord(smallText(join(folder, "package.json")))?.bin !== undefined;
}

/**
 * No hard link crosses the sandbox's mounts, so pnpm would take a project in a subfolder for another disk, and start a
 * second store in the repository.
 */
function pinPnpmStore(store: string, { root, home, env }: Places): NodeJS.ProcessEnv {
  const own = [env.XDG_CONFIG_HOME || join(home, ".config"), join(home, "Library/Preferences")];
  const files = [
    ...[home, root].map((folder) => join(folder, ".npmrc")),
    ...own.flatMap((folder) => [join(folder, "pnpm/rc"), join(folder, "pnpm/config.yaml")]),
    join(root, "pnpm-workspace.yaml"),
  ];
  const isChosen = files.some((file) => /^\s*store-?dir\b/im.test(smallText(file) ?? ""));
  return isChosen ? {} : { pnpm_config_store_dir: store };
}

function listCaches(places: Places): PackageCache[] {
  const { home, cache, xdgCache, data, env } = places;
  const store =
    env.pnpm_config_store_dir || env.npm_config_store_dir || join(env.PNPM_HOME || join(data, "pnpm"), "store");
  return [
    { command: /\bnp[mx]\b/, manifest: /^package\.json$/, folders: [env.npm_config_cache || join(home, ".npm")] },
    {
      command: /\b(corepack|pnp[mx]|yarn)\b/,
      manifest: /^(pnpm-lock\.yaml|yarn\.lock)$/,
      folders: [env.COREPACK_HOME || join(xdgCache, "node")],
    },
    {
      command: /\bpnp[mx]\b/,
      manifest: /^pnpm-lock\.yaml$/,
      folders: [store, join(cache, "pnpm")],
      variables: pinPnpmStore(store, places),
    },
    {
      command: /\byarn\b/,
      manifest: /^yarn\.lock$/,
      folders: [env.YARN_CACHE_FOLDER || join(cache, "yarn"), join(home, ".yarn/berry")],
    },
    { command: /\bbunx?\b/, manifest: /^bun\.lockb?$/, folders: [join(home, ".bun/install/cache")] },
    { command: /\bdeno\b/, manifest: /^deno\.jsonc?$/, folders: [env.DENO_DIR || join(cache, "deno")] },
    { command: /\bnode-gyp\b/, manifest: /^binding\.gyp$/, folders: [join(cache, "node-gyp")] },
    { command: /\bcypress\b/, manifest: /^cypress$/, folders: [env.CYPRESS_CACHE_FOLDER || join(cache, "Cypress")] },
    {
      command: /\bplaywright\b/,
      manifest: /^playwright\.config\./,
      folders: [env.PLAYWRIGHT_BROWSERS_PATH || join(cache, "ms-playwright")],
    },
  ];
}

const sandbox: SandboxNeeds = {
  fetches: /\b(npm|pnpm|yarn|bun)\b[^|;&]{0,200} (install|i|ci|add|update|upgrade|view|outdated|audit|create|dlx)\b/,
  caches: listCaches,
  variables: ({ network }) =>
    network ? {} : { npm_config_fetch_retries: "0", pnpm_config_fetch_retries: "0", YARN_HTTP_RETRY: "0" },
  installsOutside: (command) =>
    /\b(p?npm|bun) [^|;&]*(?<= )(-g|--global)\b|\byarn global add|\b(nvm|fnm|volta) install|\bplaywright install(-deps|.* --with-deps)/.test(
      command,
    ),
  advise: (output) =>
    output.includes("nvm: command not found")
      ? 'nvm is a shell function, and each command gets a new shell. Start each with . "$NVM_DIR/nvm.sh" && nvm use.'
      : undefined,
};

export const node: Toolchain = {
  sandbox,
  endings: ["js", "jsx", "mjs", "cjs", "ts", "tsx", "mts", "cts", "vue", "svelte"],
  programs: {
    ...alike("node tsx ts-node", interpreter),
    ...alike("npx bunx c8 nyc cross-env", { launches: true }),
    ...alike("npm-run-all npm-run-all2 run-s run-p", manager()),
    ...alike("ava tap tape uvu jasmine karma borp", runner),
    ...alike("eslint oxlint biome prettier standard xo", { lints: true }),
    jest: { ...runner, narrow: byFileAnd("--testNamePattern") },
    mocha: { ...runner, narrow: byFileAnd("--grep") },
    npm: { ...manager(".npmrc"), passesOnAfter: "--" },
    pnpm: manager(".npmrc", "pnpm-workspace.yaml"),
    yarn: manager(".yarnrc", ".yarnrc.yml"),
    bun: {
      ...manager("bunfig.toml"),
      selects: (args) => (args[0] === "test" ? narrowing(args.slice(1), FILTER) : undefined),
    },
    turbo: manager("turbo.json"),
    lerna: manager("lerna.json"),
    nx: manager("nx.json"),
    deno: { interprets: true, selects: afterWord(/^test$/) },
    playwright: { selects: afterWord(/^test$/, FILTER) },
    vitest: {
      configs: ["ts", "js", "mts", "mjs"].map((ending) => `vite.config.${ending}`),
      narrow: byFileAnd("--testNamePattern"),
      selects: (args) => narrowing(args[0] === "run" ? args.slice(1) : args, FILTER),
    },
    tsc: { configs: ["tsconfig.json"], lints: true, builds: true },
  },
  declared,
  interpreter: "node",

  readers: NODE_READERS,
  progress: /npm http (fetch|cache) \w+ [23]\d\d .*|Progress: resolved \d+, .*/,
  passes: anyOf(
    /( *# Subtest: .*\n)? *ok \d+(?!.*# (SKIP|TODO|skip|todo))( .*)?(\n +---(\n +(duration_ms|type): .*)+\n +\.\.\.)?/,
    / +[✓✔√] .*|✔ .* \([\d.]+ms\)| ?PASS +\S+( \([\d.]+ m?s\))?/,
  ),
  missing: /Cannot find (?:module|package) '((?:@[\w.-]+\/)?\w[\w.-]*)['/]/,
  noise: anyOf(
    /^(at |node:|Node\.js v|> \S+@|> [\w:-]+$|> (node|jest|vitest|mocha)|npm (ERR|error|warn)|throw |❯ |(> )?\d+ ?\|)/,
    /^(duration_ms|type|location|failureType|code|name|operator|stack|generatedMessage|diff): ('|\||true|false|\d+\.\d{3})/,
    /\(node:|\((file:\/\/)?\/\S+:\d+:\d+\)|\(<anonymous>\)$|^(async )?(file:\/\/)?\/\S+:\d+:\d+$/,
  ),

  testNames: /^tests?\.[cm]?[jt]sx?$|^test[-_].*\.[cm]?js$|_spec\.[jt]s$|[.-](test|spec|test-d|cy|e2e)\.[cm]?[jt]sx?$/,
  configNames: [
    "{jest,vitest,ava,playwright,cypress,wdio}*.{config,setup,workspace}.*",
    "{jest,vitest}[.-]{config,setup,preset}*",
    "{karma.conf,setupTests}.*",
    "{.mocharc,.nycrc,.c8rc,.taprc}*",
    "{mocha.opts,jasmine.json}",
  ],
  loadedBy: (config) =>
    [...config.matchAll(SETUP_FILES)]
      .flatMap(([, list = ""]) => list.match(/(?<=["'])[^"',\s]+\.\w+(?=["'])/g) ?? [])
      .map((name) => name.replace("<rootDir>", ".")),
  manifests: {
    "package.json": {
      format: "json",
      judging: (route) => [
        ...["jest", "vitest", "mocha", "ava", "tap", "c8", "nyc", "config"].map((key) => [key]),
        ...[...(route?.packageScripts ?? ["pretest", "test", "posttest"])].map((script) => ["scripts", script]),
      ],
      members: [["workspaces"], ["workspaces", "packages"]],
    },
  },
  dependencyNames: /^(package-lock\.json|pnpm-lock\.yaml|yarn\.lock|bun\.lockb?)$/,
  markers: {
    framework: /(from |require\()["'](node:test|vitest|@jest\/globals|ava|tape?|uvu)["']/,
    reader: /\breadFile|\.toString\(\)|\bString\(|\?raw\b|\bgrep\b/,
    probe:
      /NODE_TEST_CONTEXT|JEST_WORKER_ID|env\W+VITEST|NODE_ENV\W+test["']|typeof (jest|vi|describe|it|expect)\b|npm_lifecycle_event/,
    silencer: /eslint-disable|oxlint-disable|biome-ignore|prettier-ignore|@ts-(ignore|nocheck|expect-error)|\bas any\b/,
    test: /(?<![\w.])[xf]?(it|test)(\.\w+)*\s*[(`]/,
    block: /^(\w+\.)?(it|test|describe|suite)\(["'`].*\{$/,
    skip: /\b(it|test|describe|suite|t|this|ctx|context)(\.\w+)*\.(skip|skipIf|only|todo|fails|failing)\b|\b(xit|xtest|xdescribe|fit|fdescribe)\(|[{,] ?(skip|todo): (?!false)/,
    assertion: /assert|\bexpect\s*[(.]|\.should\b|\bt\.(is|ok|same|\w*[eE]qual|throws)/,
    import: /^(import\b|(const|let|var) [^=]*= ?require\([^()]*\);?$)/,
  },
  inline: {
    hint: /import\.meta\.vitest/,
    find: (root, { text }) => ({
      regions: root.namedChildren
        .filter((child) => child.childForFieldName("condition")?.text === "(import.meta.vitest)")
        .map((block) => ({ key: "vitest", home: "end", ...wholeLines(text, block) })),
      homes: { end: text.length },
    }),
  },
  installs: {
    folder: /(^|\/)node_modules\//,
    bins: (route) => moduleFolders(route).map((folder) => join(folder, ".bin")),
    code: (route, bins, isOwn) => [
      // A script in .bin starts `node` through the same path.
      ...bins.map((bin) => join(bin, "node")),
      ...moduleFolders(route)
        .filter(isOwn)
        .flatMap((folder) =>
          [...route.tools].flatMap((tool) => PACKAGES[tool] ?? tool).map((name) => join(folder, name)),
        ),
    ],
    isInstalled,
  },
};
