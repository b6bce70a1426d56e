import { basename, resolve } from "node:path";
import { parseLine } from "../shell/parse.ts";
import { isWithin } from "../workspace/paths.ts";

/** Programs that change every path that they are given, and those that change the last. */
const CHANGE_ALL = new Set(["rm", "rmdir", "unlink", "mv", "touch", "mkdir", "chmod", "truncate"]);
const CHANGE_LAST = new Set(["cp", "ln", "install"]);
const IN_PLACE = /^(-[a-zA-Z]*i|--in-place)/;

function findTargets([program = "", ...args]: string[]): string[] {
  if (program === "git") return args[0] === "rm" || args[0] === "mv" ? findTargets(args) : [];
  const operands = args.filter((word) => word && !word.startsWith("-"));
  const editsInPlace = (program === "sed" || program === "perl") && args.some((word) => IN_PLACE.test(word));
  if (CHANGE_ALL.has(program) || editsInPlace) return operands;
  return CHANGE_LAST.has(program) ? operands.slice(-1) : [];
}

/** Whether one of these command lines mentions the file, or plainly changes a folder that holds it. */
export const isAimedAt = (path: string, commands: readonly string[], root: string): boolean =>
  commands.some(
    (command) =>
      command.includes(basename(path)) || plainWrites(command, root).some((target) => isWithin(target, path)),
  );

/** The paths that a command line says outright that it changes. What its programs do besides is not known. */
export function plainWrites(command: string, root: string): string[] {
  const { commands, writes } = parseLine(command, root, "");
  const named = commands.flatMap(({ forms, cwd }) =>
    cwd ? forms.flatMap(findTargets).map((target) => resolve(cwd, target)) : [],
  );
  // A target that holds the whole project says nothing about any one file.
  return [...writes, ...named].filter((path) => path && !`${root}/`.startsWith(path === "/" ? path : `${path}/`));
}
