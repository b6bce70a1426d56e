// The commands that may show a failure: those that a prompt spells out, and the project's own.
import { findProgram, findToolchain, readDeclared } from "../../toolchains/index.ts";
import { followCommand } from "../../toolchains/route.ts";
import { TASKS } from "../../toolchains/toolchain.ts";
import { shellQuote } from "../../workspace/paths.ts";
import type { Guide } from "./guide.ts";

const MOST = { words: 12, commands: 6 };
/** What a command can be made of with no quoting. Any other character ends it, as does a full stop. */
const PLAIN_WORDS = /[\w@%+=./:*-]+(?:(?<![.:]) [\w@%+=./:*-]+)*/g;

const isProgram = (word = ""): boolean =>
  /^\.\/\w/.test(word) || (word !== "." && findProgram(word.replace(/.*bin\//, "")) !== undefined);

export const runsTests = ({ workspace: { scope }, sources }: Guide, command: string): boolean =>
  followCommand(command, scope.root, scope.home).runners.length > 0 ||
  sources.mentionsIn(command).some(({ path }) => sources.isTest(path));

/** Nothing marks where a command ends in a sentence. It may do so once it runs tests, and at each later flag or path. */
function readPlainCommands(guide: Guide, words: string[]): string[] {
  const isPath = (word: string): boolean => {
    const path = word.replace(/^\.\/|::.*|\/?(\.\.\.)?$/g, "");
    return path === "" || guide.sources.paths.some((each) => each === path || each.startsWith(`${path}/`));
  };
  const commands: string[] = [];
  for (const [at, word] of words.slice(0, MOST.words).entries()) {
    const command = words.slice(0, at + 1).join(" ");
    const isOperand = isPath(word) || (commands.length > 0 && [word, words[at - 1]].some((each) => each?.[0] === "-"));
    if (isOperand || (commands.length === 0 && runsTests(guide, command))) commands.push(command);
  }
  return commands;
}

export function findNamedCommands(guide: Guide): string[] {
  const quotes = /`([^`\n]+)`/g;
  const quoted = [...guide.prompt.matchAll(quotes)]
    .map(([, text = ""]) => text)
    .filter((text) => isProgram(text.split(" ").find((word) => !word.includes("="))));
  const plain = (guide.prompt.replace(quotes, "\n").match(PLAIN_WORDS) ?? []).flatMap((clause) => {
    const words = clause.replace(/(?<![./ ])[.:]$/, "").split(" ");
    const starts = words.flatMap((word, at) => (isProgram(word) ? at : []));
    // In `python3 -m pytest`, the second program is a part of the first one's command.
    const own = starts.filter((at) => !isProgram(words[at - 1]) && !words[at - 1]?.startsWith("-"));
    return own.slice(0, MOST.commands).flatMap((at) => readPlainCommands(guide, words.slice(at)));
  });
  return [...new Set([...quoted, ...plain])].slice(0, MOST.commands);
}

/** Its tests first. */
export function findDeclaredCommands({ workspace }: Guide): string[] {
  const declared = readDeclared(workspace.scope.root);
  return [...new Set(["test" as const, ...TASKS].flatMap((task) => declared.flatMap((each) => each[task] ?? [])))];
}

/** For a project that declares no command: a run of each test that no other imports, first those that the prompt names. */
export async function findTestScripts({ sources, prompt }: Guide): Promise<string[]> {
  const named = sources.mentionsIn(prompt).map(({ path }) => path);
  const runnable = [...new Set([...named, ...sources.paths])].filter((path) => findToolchain(path)?.interpreter);
  await sources.findTests(runnable);
  const tests = await sources.openAll(runnable.filter(sources.isTest).slice(0, MOST.commands));
  const imported = new Set(tests.flatMap((file) => sources.importsOf(file)));
  const spell = (path: string): string => (/^\w[\w./-]*$/.test(path) ? path : shellQuote(`./${path}`));
  return tests.flatMap(({ path }) => (imported.has(path) ? [] : `${findToolchain(path)?.interpreter} ${spell(path)}`));
}
