// make, and the task runners that are like it.
import { resolve } from "node:path";
import { smallText } from "../workspace/paths.ts";
import { type Program, TASKS, type Toolchain } from "./toolchain.ts";
import { isOperand, readFlagValues } from "./words.ts";

/** A makefile's recipes for these targets and their prerequisites, with plain variables filled in. */
function findRecipes(text: string, targets: string[]): string[] {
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

/** A program that takes its tasks from a file with one of these names. */
const taskRunner = (...usualNames: string[]): Program => ({
  follow({ args, cwd }, walk) {
    const [inner = "."] = readFlagValues(args, /^(-C|--directory)$/);
    const given = readFlagValues(args, /^(-f|--file|--makefile|--justfile)$/);
    const folder = resolve(cwd, inner);
    const targets = args.filter((word) => isOperand(word) && word !== inner && !given.includes(word));
    const files = new Set((given.length > 0 ? given : usualNames).map((name) => resolve(folder, name)));
    const texts: string[] = [];
    for (const file of files) {
      walk.route.scripts.add(file);
      const text = smallText(file) ?? "";
      texts.push(text);
      for (const name of text
        .match(/(?<=^-?include\s).*/gm)
        ?.join(" ")
        .match(/\S+/g) ?? [])
        files.add(resolve(folder, name));
    }
    if (walk.isNew(JSON.stringify([...files, targets])))
      walk.task(targets.join(" "), findRecipes(texts.join("\n"), targets), folder);
  },
});

export const make: Toolchain = {
  programs: {
    make: { ...taskRunner("GNUmakefile", "makefile", "Makefile"), builds: true },
    just: taskRunner("justfile", "Justfile", ".justfile"),
    task: taskRunner("Taskfile.yml", "Taskfile.yaml"),
  },
  declared: ({ text }) =>
    Object.fromEntries(
      Object.entries({ justfile: "just", Makefile: "make" }).flatMap(([name, program]) => {
        const recipes = text(name);
        return TASKS.filter((task) => new RegExp(`^${task}\\s*:`, "m").test(recipes)).map((task) => [
          task,
          `${program} ${task}`,
        ]);
      }),
    ),
  noise: /^make(\[\d+\])?: /,
  timedOut: /^make.*\] Error 124$/m,
};
