// Which of the project's files hooks run. A file that a hook only reads or checks is not among them.
import { basename, join, resolve } from "node:path";
import { attempt, isWithin, realPath, statOf } from "../workspace/paths.ts";
import type { Project } from "./project.ts";
import { commandLine } from "./settings/grants.ts";
import type { Settings } from "./settings/load.ts";
import { placeVariables, type Source } from "./source.ts";

/** Programs that run their first operand, and the words that may stand between. */
const RUNNER =
  /^(source|\.|(ba|z|da|k)?sh|fish|python[\d.]*|pypy3?|node(js)?|tsx|ts-node|deno|bunx?|npx|ruby|perl|php|lua|pwsh|Rscript|java|go|swift|uvx?|pipx|poetry|pdm|pipenv|pnpm|npm|yarn|bundle|mise|env|exec|command|nohup|nice|time|timeout|sudo|xargs|eval)$/;
const INTERPRETER = /^((ba|z)?sh|python[\d.]*|node|tsx|ruby|perl|php)$/;
const LEADING = /^(\w+=.*|if|then|elif|else|while|until|do|run|exec|x|dlx|!|\{|[\d.]+[smh]?)$/s;
/** Programs that take a script after -f. */
const READS_SCRIPT = /^([gm]?awk|sed|jq|make)$/;
const TAKES_VALUE = /^(-[rWXoI]|--(require|import|loader|with|project|directory|python|env-file|package))$/;
const ONLY_CHECKS = /^((ba|z|da|k)?sh -n|node (--check|-c)|(ruby|perl) -c|php -l)$/;
const TOP_OF_REPOSITORY = /\$\(git rev-parse --show-toplevel\)/g;
const TOKEN = /(?:"[^"]*"|'[^']*'|[^\s;&|<>()`"'])+|[;&|()`\n]/g;

/** The words of each simple command, those inside `$(…)` included. */
function splitCommands(line: string): string[][] {
  const commands: string[][] = [[]];
  const nested: string[][] = [];
  for (const token of line
    .replace(/(^|\s)#.*/g, "$1")
    .replace(/\d?>>?&?\s*[^\s;&|()"']+/g, " ")
    .match(TOKEN) ?? []) {
    if (/^[;&|()`\n]$/.test(token)) commands.push([]);
    else commands.at(-1)?.push(token.replace(/"([^"]*)"|'([^']*)'/g, "$1$2"));
    for (const [, inner = ""] of token.matchAll(/\$\(([^)]*)\)/g)) nested.push(...splitCommands(inner));
  }
  return [...commands.filter((words) => words.length > 0), ...nested];
}

/** `piped` are the words of the command before, from which a runner with no operand gets its script. */
function runBy(words: readonly string[], piped: readonly string[]): string[] {
  const found: string[] = [];
  let runner = "";
  for (let at = 0; at < words.length; at++) {
    const word = words[at] ?? "";
    const next = words[at + 1] ?? "";
    if (ONLY_CHECKS.test(`${runner} ${word}`)) return found;
    if (runner === "eval" || (runner.endsWith("sh") && /^-\w*c$/.test(word)))
      return [...found, ...findRunFiles(runner === "eval" ? word : next)];
    if (word === "-m") return [...found, ...[".py", "/__main__.py"].map((end) => next.replaceAll(".", "/") + end)];
    if (TAKES_VALUE.test(word)) found.push(words[++at] ?? "");
    if (word.startsWith("-") || LEADING.test(word)) continue;
    found.push(word);
    if (READS_SCRIPT.test(basename(word)))
      return [...found, ...words.filter((_word, place) => words[place - 1] === "-f")];
    if (!RUNNER.test(basename(word))) {
      // A program that Kerf does not know may launch one that it does.
      const launched = words.findIndex((later, place) => place > at && INTERPRETER.test(basename(later)));
      return launched < 0 ? found : [...found, ...runBy(words.slice(launched), [])];
    }
    runner = basename(word);
  }
  return runner ? [...found, ...piped] : found;
}

function findRunFiles(line: string): string[] {
  const commands = splitCommands(line);
  const folders = commands.flatMap(([name, folder]) => (name === "cd" && folder ? folder : []));
  const run = commands.flatMap((words, at) => runBy(words, commands[at - 1] ?? []));
  return [...run, ...folders.flatMap((folder) => run.map((word) => join(folder, word)))];
}

function findScripts(line: string, source: Source, { top }: Project): string[] {
  const variables: Record<string, string> = { ...placeVariables(source), PWD: source.folder };
  for (const [, name = "", value = ""] of line.matchAll(/\b(\w+)=["']?([^\s;"']+)/g)) variables[name] ??= value;
  const filled = (word: string): string =>
    word.replace(/\$\{?(\w+)(?::?-[^}]*)?\}?/g, (whole, name: string) => variables[name] ?? whole);
  // A variable's value may itself hold one.
  return findRunFiles(line.replace(TOP_OF_REPOSITORY, "${TOP}")).map((word) =>
    resolve(
      source.folder,
      filled(filled(word)).replace("${TOP}", () => top),
    ),
  );
}

/** Hooks run outside the sandbox, so their folders and scripts are guarded like settings. */
export function hookScripts(project: Project, { hooks }: Settings, folders: readonly string[]): string[] {
  const groups = Object.values(hooks).flat();
  if (!groups.some((group) => group.hooks.length > 0)) return [];
  const scripts = groups.flatMap(({ hooks: own, source }) =>
    own.flatMap((hook) => findScripts(commandLine(hook), source, project)),
  );
  const paths = [
    ...[project.root, project.top].flatMap((base) => [join(base, ".claude/hooks"), join(base, ".kerf/hooks")]),
    ...groups.flatMap(({ source: { plugin } }) => (plugin ? join(plugin.root, "hooks") : [])),
    ...scripts.filter((path) => statOf(path)?.isFile()),
  ];
  const real = paths.flatMap((path) => attempt(() => realPath(path)) ?? []);
  return [...new Set(real)].filter((path) => folders.some((folder) => isWithin(folder, path)));
}
