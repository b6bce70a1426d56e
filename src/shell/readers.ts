// Programs that change no file, so that they can run in the read-only sandbox, with no snapshot for undo.
// In doubt, a program is not one.

/** No argument makes one of these write, or start another program. */
const ALWAYS = new Set(
  "cat head tail wc ls pwd cd echo grep egrep nl stat du diff cmp cut tr which basename dirname realpath".split(" "),
);

/** These can, so their arguments decide. */
const WITH_ARGUMENTS = new Map<string, (args: readonly string[]) => boolean>([
  ["rg", (args) => !args.some((word) => /^--(pre|hostname-bin)/.test(word))],
  ["find", (args) => !args.some((word) => /^-(delete|exec|ok|fprint|fls)/.test(word))],
  [
    "sed",
    ([option, script = "", ...files]) =>
      option === "-n" && /^\d+(,(\d+|\$))?p$/.test(script) && !files.some((word) => word.startsWith("-")),
  ],
  [
    "git",
    ([action = "", ...args]) =>
      /^(status|diff|log|show|blame|ls-files|rev-parse)$/.test(action) && !args.some((word) => word.startsWith("--ou")),
  ],
]);

/** `isPlain` says that the shell expands none of the words. A wildcard could bring a file's name in as an option. */
export const isReader = ([program = "", ...args]: readonly string[], isPlain: boolean): boolean =>
  ALWAYS.has(program) || (isPlain && (WITH_ARGUMENTS.get(program)?.(args) ?? false));
