// Follows a command through package scripts, makefiles and shell scripts, to all that it goes through. It runs nothing.
import { basename, dirname, join, relative, resolve } from "node:path";
import { parseRecord } from "../base/parse-record.ts";
import { isRecord } from "../base/text.ts";
import { smallText, statOf } from "../workspace/paths.ts";
import { parseLine } from "../shell/parse.ts";
import { isCode, isNamedAsJudge, isTestPath } from "./test-paths.ts";

/** Paths are absolute, and need not exist: a file that appears at one of them changes what the command does. */
export interface Route {
  /** The names of the programs and Python modules that it starts. */
  tools: Set<string>;
  /** The names of the package scripts that it runs, or would run if they existed. */
  packageScripts: Set<string>;
  scripts: Set<string>;
  configs: Set<string>;
  /** Programs that it names by their paths. */
  programs: Set<string>;
  /** Each of its words, read as a path. */
  named: Set<string>;
  /** The folders that it runs in. */
  folders: Set<string>;
}

const PACKAGE_MANAGERS = new Set(["npm", "pnpm", "yarn", "bun"]);
const SCRIPT_RUNNERS = /^(npm-run-all2?|run-[sp]|turbo|lerna|nx)$/;
/** With one of these, a package manager runs the scripts of other packages. */
const ACROSS_PACKAGES = /^(-(ws?|r|F)|--(workspaces?|ws|recursive|filter)(=.*)?|workspaces?|turbo|lerna|nx)$/;
const SHELLS = new Set(["bash", "sh", "zsh", "dash", "source", "."]);
const INTERPRETERS = /^(python[\d.]*|pypy3?|node|tsx|ts-node|deno|bun|ruby|perl|php|lua)$/;
/** These start the command that follows their own words. */
const LAUNCHERS =
  /^(npx|bunx|uvx|c8|nyc|cross-env|(uv|poetry|pdm|pipenv|hatch|coverage) run|(npm|pnpm|yarn|bundle) exec)( |$)/;
const CONFIG_FLAG = /^(-c|-r|--config(-file)?|--rcfile|--require|--import|--loader|--setupFiles\w*|--env-file)$/;
const TOOLING = /\b(scripts|ci|tools)\//;
const TASK_FILES: Record<string, string[] | undefined> = {
  make: ["GNUmakefile", "makefile", "Makefile"],
  just: ["justfile", "Justfile", ".justfile"],
  task: ["Taskfile.yml", "Taskfile.yaml"],
  rake: ["Rakefile"],
  invoke: ["tasks.py"],
};
/** What changes how a program starts others. */
const LAUNCH_CONFIGS: Record<string, string[] | undefined> = {
  npm: [".npmrc"],
  pnpm: [".npmrc", "pnpm-workspace.yaml"],
  turbo: ["turbo.json"],
  lerna: ["lerna.json"],
  nx: ["nx.json"],
  yarn: [".yarnrc", ".yarnrc.yml"],
  bun: ["bunfig.toml"],
  cargo: [".cargo/config.toml", ".cargo/config", "rust-toolchain.toml"],
  go: ["go.work"],
  vitest: ["vite.config.ts", "vite.config.js", "vite.config.mts", "vite.config.mjs"],
  tsc: ["tsconfig.json"],
};

const isOperand = (word: string): boolean => !/^-|^\w+=/.test(word);

/** The words that follow these flags, given as `-f x` or `-f=x`. */
const valuesOf = (args: string[], flag: RegExp): string[] =>
  args
    .flatMap((word) => (word.startsWith("-") ? word.split(/=(.*)/s, 2) : word))
    .filter((_word, at, words) => flag.test(words[at - 1] ?? ""));

/** A makefile's recipes for these targets and their prerequisites, with plain variables filled in. */
function recipesFor(text: string, targets: string[]): string[] {
  const lines = text.replace(/\\\r?\n/g, " ").split(/\r?\n/);
  const variables = new Map([["MAKE", "make"]]);
  const rules: { names: string[]; needs: string[]; recipe: string[] }[] = [];
  const filled = (line: string): string =>
    line.replace(/\$[({](\w+)[)}]/g, (_whole, name: string) => variables.get(name) ?? "");
  for (const line of lines) {
    const variable = /^(?:export\s+)?(\w+)\s*[:?]*=\s*(.*)/.exec(line);
    const rule = /^([^\s#:][^#:]*):+([^;#]*);?(.*)/.exec(filled(line));
    if (variable) variables.set(variable[1] ?? "", filled(variable[2] ?? ""));
    else if (/^\s/.test(line)) rules.at(-1)?.recipe.push(line);
    else if (rule) {
      const [names = [], needs = []] = [rule[1], rule[2]].map((words = "") => words.trim().split(/\s+/));
      rules.push({ names, needs, recipe: [rule[3] ?? ""] });
    }
  }
  const first = rules.find(({ names }) => !names[0]?.startsWith("."))?.names ?? [];
  const wanted = new Set(targets.length > 0 ? targets : first);
  const recipes: string[] = [];
  for (const target of wanted)
    for (const { needs, recipe } of rules.filter(({ names }) => names.includes(target))) {
      for (const need of needs) wanted.add(need);
      recipes.push(...recipe.map((line) => filled(line).replace(/^[\s@+-]+/, "")));
    }
  return recipes;
}

/** `packages` are the project's folders that have a package.json. */
export function followCommand(command: string, root: string, home: string, packages: readonly string[]): Route {
  const route: Route = {
    tools: new Set(),
    packageScripts: new Set(),
    scripts: new Set(),
    configs: new Set(),
    programs: new Set(),
    named: new Set(),
    folders: new Set([root]),
  };
  const followed = new Set<string>();
  const isNew = (key: string): boolean => !followed.has(key) && Boolean(followed.add(key));

  function packageScript(name: string, folder: string): void {
    if (!isNew(`${folder}\0${name}\0read`)) return;
    const { scripts } = parseRecord(smallText(join(folder, "package.json"))) ?? {};
    const bodies = isRecord(scripts) ? scripts : {};
    const [start = "", end] = name.split(/\*+/);
    const names = end === undefined ? [name] : Object.keys(bodies).filter((key) => key.startsWith(start));
    for (const each of names.flatMap((key) => [`pre${key}`, key, `post${key}`])) {
      route.packageScripts.add(each);
      const body = bodies[each];
      if (typeof body === "string" && isNew(`${folder}\0${each}`)) follow(body, folder);
    }
  }

  function taskFile(tool: string, args: string[], cwd: string): void {
    const [inner = "."] = valuesOf(args, /^(-C|--directory)$/);
    const given = valuesOf(args, /^(-f|--file|--makefile|--justfile)$/);
    const folder = resolve(cwd, inner);
    const targets = args.filter((word) => isOperand(word) && word !== inner && !given.includes(word));
    const files = (given.length > 0 ? given : (TASK_FILES[tool] ?? [])).map((name) => resolve(folder, name));
    const texts: string[] = [];
    for (const file of files) {
      route.scripts.add(file);
      const text = smallText(file) ?? "";
      texts.push(text);
      for (const [, names = ""] of text.matchAll(/^-?include\s+(.*)/gm))
        files.push(
          ...(names.match(/\S+/g) ?? []).map((name) => resolve(folder, name)).filter((path) => !files.includes(path)),
        );
    }
    if (!isNew(JSON.stringify([files, targets]))) return;
    for (const recipe of recipesFor(texts.join("\n"), targets)) follow(recipe, folder);
  }

  /** `isSubject`: something else judges what it does, so it is the work unless its name says otherwise. */
  function script(path: string, cwd: string, isShell: boolean, isSubject: boolean): void {
    const name = relative(root, path);
    // What a package script or a recipe starts from such a folder is part of it, in whatever language.
    const isTooling = isShell || (followed.size > 0 && TOOLING.test(name));
    if (!isNamedAsJudge(name) && (isSubject || !isTooling)) return;
    route.scripts.add(path);
    const text = isShell ? smallText(path) : undefined;
    if (!text || !isNew(path)) return;
    const located = text.replace(/\$\(dirname "?\$(0|\{?BASH_SOURCE(\[0\])?\}?)"?\)/g, () => dirname(path));
    follow(located, cwd, isTestPath(relative(root, path)));
  }

  function program(word: string, cwd: string, isSubject: boolean): void {
    const path = resolve(cwd, word);
    const start = statOf(path)?.size ? smallText(path)?.slice(0, 200) : undefined;
    const isShell = path.endsWith(".sh") || /^#!.*\b(ba|z|da)?sh\b/.test(start ?? "");
    const isInstalled = /\/(\.bin|[^/]*env[^/]*\/bin|node_modules)\//.test(path);
    if (isInstalled) route.programs.add(path);
    else if (isShell || isCode(path)) script(path, cwd, isShell, isSubject);
    else if (!isSubject || isNamedAsJudge(basename(path))) route.programs.add(path);
  }

  function simple([word = "", ...args]: string[], cwd: string, isSubject: boolean): void {
    const tool = basename(word);
    const operands = args.filter(isOperand);
    route.tools.add(tool);
    route.folders.add(cwd);
    for (const arg of args) route.named.add(resolve(cwd, arg.replace(/::.*/, "")));
    for (const name of LAUNCH_CONFIGS[tool] ?? []) route.configs.add(join(cwd, name));
    if (word.includes("/")) program(word, cwd, isSubject);

    const launcher = LAUNCHERS.exec([tool, ...args].join(" "))?.[1];
    if (launcher) {
      const rest = args.slice(launcher.split(" ").length - 1);
      if (rest.some(isOperand)) simple(rest.slice(rest.findIndex(isOperand)), cwd, isSubject);
    } else if (PACKAGE_MANAGERS.has(tool) || SCRIPT_RUNNERS.test(tool) || args[0] === "--run") {
      const [inner = "."] = valuesOf(args, /^(--prefix|-C|--cwd|--dir)$/);
      route.folders.add(resolve(cwd, inner));
      const others = [tool, ...args].some((arg) => ACROSS_PACKAGES.test(arg)) ? packages : [];
      for (const folder of [resolve(cwd, inner), ...others])
        for (const name of operands) packageScript(name === "t" ? "test" : name, folder);
      // All but npm also start an installed program by its name.
      if (tool !== "npm" && operands[0]) simple(args.slice(args.indexOf(operands[0])), cwd, isSubject);
    } else if (TASK_FILES[tool]) taskFile(tool, args, cwd);
    else if (SHELLS.has(tool)) {
      if (operands[0] && !args.some((arg) => /^-\w*c/.test(arg)))
        script(resolve(cwd, operands[0]), cwd, true, isSubject);
    } else if (INTERPRETERS.test(tool) && args.includes("-m")) simple(args.slice(args.indexOf("-m") + 1), cwd, true);
    else if (INTERPRETERS.test(tool) || /^(pytest|jest|vitest|mocha|ava|eslint|mypy|ruff|phpunit)$/.test(tool)) {
      const configs = valuesOf(args, CONFIG_FLAG).map((name) => resolve(cwd, name));
      for (const path of configs) if (statOf(path)?.isFile()) route.configs.add(path);
      const main = operands.map((name) => resolve(cwd, name)).find((path) => !configs.includes(path));
      if (!main || !INTERPRETERS.test(tool)) return;
      if (main.includes("/node_modules/")) route.programs.add(main);
      else if (statOf(main)?.isFile() && !isTestPath(relative(root, main))) script(main, cwd, false, false);
    }
  }

  function follow(source: string, folder: string, isTest = false): void {
    const { commands } = parseLine(source, folder, home);
    const compares = /\b(grep|diff|cmp|test)\s|\[\s/.test(source);
    const steps = source.split(/\n|;|&&|\|\|/);
    for (const { text, forms, cwd = folder } of commands)
      for (const [name = "", ...args] of forms) {
        // A form has only the last part of its program's path.
        const word = text.split(" ").find((each) => each.endsWith(`/${name}`) && !args.includes(each)) ?? name;
        const step = steps.find((each) => each.includes(args.find(isOperand) ?? word) && each.includes(name)) ?? "";
        const isCompared = compares && (/\$\(|`|\||>/.test(step) || name === "." || name === "source");
        simple([word, ...args], cwd, isCompared || (isTest && !TOOLING.test(text)));
      }
  }

  follow(command, root);
  return route;
}
