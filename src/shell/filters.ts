// Commands that only reshape what is piped into them. Each is known by a list of the options that it may have.

interface Filter {
  /** Options with no value of their own, as letters. */
  letters: string;
  /** Options that take a value, joined on or as the next word. */
  valued?: string;
  /** What its operands must look like. Without this it may have none, since they would be files. */
  operands?: RegExp[];
}

const ANY = /^/;
const GREP: Filter = { letters: "EFPGivwxconhqas", valued: "ABCm", operands: [ANY] };

const FILTERS = new Map<string, Filter>([
  ["head", { letters: "0123456789", valued: "nc" }],
  ["tail", { letters: "0123456789", valued: "nc" }],
  ["cat", { letters: "nsvAE" }],
  ["wc", { letters: "lwcm" }],
  ["sort", { letters: "bfghnruV", valued: "kt" }],
  ["uniq", { letters: "cdiu" }],
  ["cut", { letters: "s", valued: "bcdf" }],
  ["tr", { letters: "cds", operands: [ANY, ANY] }],
  ["sed", { letters: "n", operands: [/^(\d+|\$)(,(\d+|\$))?[pdq]$/] }],
  ["grep", GREP],
  ["egrep", GREP],
]);

/** Whether these words, given input from a pipe, read no file, write none and start nothing. */
export function isFilter([program = "", ...args]: readonly string[]): boolean {
  const filter = FILTERS.get(program);
  if (!filter) return false;
  const { letters, valued = "", operands = [] } = filter;
  const option = new RegExp(`^-[${letters}]*(?:([${valued}])(.*))?$`, "s");
  const given: string[] = [];
  for (let at = 0; at < args.length; at++) {
    const word = args[at] ?? "";
    if (!word.startsWith("-")) {
      given.push(word);
      continue;
    }
    const [known, takesValue, joined] = option.exec(word) ?? [];
    // Some programs take whatever follows an operand for a file.
    if (!known || given.length > 0) return false;
    if (takesValue && !joined) at++;
  }
  return given.every((word, at) => operands[at]?.test(word));
}
