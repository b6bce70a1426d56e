// Makes test commands out of others: the part of a line that runs the tests, and a run of only some of them.
import { relative } from "node:path";
import { parse, type SyntaxNode } from "unbash";
import { shellQuote } from "../workspace/paths.ts";
import { findProgram } from "./index.ts";
import type { Route, RunnerCall, TestChoice } from "./toolchain.ts";

export type Follow = (command: string) => Route;

/** These change the shell that the next command runs in, and nothing else. */
const SETS_UP = /^(cd|pushd|popd|export|unset|source|\.|)$/;

/** The commands of a line in order, each without its redirections and whatever its output is piped to. */
function listSteps(node: SyntaxNode, line: string): { name: string; text: string }[] {
  const within = (nodes: readonly SyntaxNode[]) => nodes.flatMap((each) => listSteps(each, line));
  if (node.type === "Script" || node.type === "AndOr" || node.type === "CompoundList") return within(node.commands);
  if (node.type === "Statement") return node.background ? [] : within([node.command]);
  if (node.type === "Pipeline") return within(node.commands.slice(0, 1));
  if (node.type === "Subshell") {
    const texts = within([node.body]).map(({ text }) => text);
    return [{ name: "(", text: `(${texts.join(" && ")})` }];
  }
  if (node.type !== "Command") return [];
  const assignments = node.prefix.filter(({ type }) => type === "Assignment");
  const words = [...assignments, ...(node.name ? [node.name] : []), ...node.args];
  return [{ name: node.name?.value ?? "", text: words.map(({ pos, end }) => line.slice(pos, end)).join(" ") }];
}

export const builds = ({ tools, packageScripts }: Route): boolean =>
  packageScripts.has("build") || [...tools].some((tool) => findProgram(tool)?.builds);

/**
 * The steps of a line that run tests, with those that set them up or build for them. The others may edit, commit or
 * delete, so they must not run again. `isLast`: the line's exit code is that of the tests.
 */
export function isolateTests(line: string, follow: Follow): { command: string; isLast: boolean } | undefined {
  if (follow(line).runners.length === 0) return undefined;
  const steps = listSteps(parse(line), line);
  const kept: string[] = [];
  const setUp: string[] = [];
  let last: { command: string; isLast: boolean } | undefined;
  for (const [at, { name, text }] of steps.entries()) {
    const route = follow([...setUp, text].join(" && "));
    if (SETS_UP.test(name)) setUp.push(text);
    if (SETS_UP.test(name) || route.runners.length > 0 || builds(route)) kept.push(text);
    if (route.runners.length > 0 && !SETS_UP.test(name))
      last = { command: kept.join(" && "), isLast: at === steps.length - 1 };
  }
  return last;
}

const isSameRunner = (a: RunnerCall, b: RunnerCall): boolean => a.runner === b.runner && a.cwd === b.cwd;

export const sharesRunner = (a: Route, b: Route): boolean =>
  a.runners.some((one) => b.runners.some((other) => isSameRunner(one, other)));

/** Whether the first runs all the tests that the second does. */
export const coversTests = (wider: Route, other: Route): boolean =>
  other.runners.every((wanted) =>
    wider.runners.some(
      (run) =>
        isSameRunner(run, wanted) && (run.selection.length === 0 || run.selection.join() === wanted.selection.join()),
    ),
  );

/** The command for only these tests, whose files are absolute. Undefined where no such command is sure to work. */
export function narrowCommand(command: string, choice: TestChoice, follow: Follow): string | undefined {
  const [only, ...others] = follow(command).runners;
  // A run of some files can be narrowed to named tests. Filters would add up in ways that differ by runner.
  const isOpen = only?.selection.every((word) => choice.names && !word.startsWith("-"));
  const narrow = only && isOpen && others.length === 0 && findProgram(only.runner)?.narrow;
  if (!narrow) return undefined;
  const files = choice.files.map((path) => relative(only.cwd, path));
  const words = files.some((path) => path.startsWith("..")) ? undefined : narrow({ ...choice, files });
  if (!words?.length) return undefined;
  const { name = "", text = "" } = listSteps(parse(command), command).at(-1) ?? {};
  const mark = findProgram(name)?.passesOnAfter;
  const own = text.split(" ").filter((word) => !only.selection.includes(word));
  const start = command.replace(text, () => own.join(" ")).replace(findProgram(only.runner)?.everything ?? "", "");
  const narrowed = [start, ...(mark && !text.includes(` ${mark} `) ? [mark] : []), ...words.map(shellQuote)].join(" ");
  // The words reach the runner only if it is the last thing that the command starts.
  const [reached, ...more] = follow(narrowed).runners;
  return more.length === 0 && reached?.selection.length ? narrowed : undefined;
}
