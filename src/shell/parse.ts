// Takes a command line apart for the permission gate. The text that runs is never rewritten.
import { basename, isAbsolute } from "node:path";
import { type Command, forEachChild, parse, type Redirect, type SyntaxNode, type Word } from "unbash";
import { attempt, expandHome, realPath } from "../workspace/paths.ts";
import { isFilter } from "./filters.ts";
import { isReader } from "./readers.ts";

export interface SimpleCommand {
  /** Assignments and words, with quoting removed. */
  text: string;
  /** The program and its arguments, and then each command that it runs in turn, as `env` and `sudo` do. */
  forms: string[][];
  /** Undefined after a `cd` to a place that is known only at run time. */
  cwd: string | undefined;
  /** It only reshapes what is piped into it. */
  onlyFilters?: boolean;
}

export interface ParsedLine {
  commands: SimpleCommand[];
  parsed: boolean;
  /** Real paths. An empty string is a path known only at run time. */
  reads: string[];
  writes: string[];
  /** It changes no file, if its programs are the usual ones of their names. */
  onlyReads: boolean;
}

const WRAPPERS = new Set([
  "env",
  "sudo",
  "doas",
  "command",
  "builtin",
  "exec",
  "nohup",
  "nice",
  "ionice",
  "time",
  "timeout",
  "xargs",
  "stdbuf",
  "setsid",
  "busybox",
  "watch",
]);
/** A wrapper's options that take a value. */
const VALUE_OPTION = /^-[uCgnskILPdEo]$|^--(user|signal|kill-after|adjustment|chdir|unset)$/;
const SHELLS = new Set(["bash", "sh", "zsh", "dash"]);
const READERS = new Set([
  "cat",
  "head",
  "tail",
  "less",
  "more",
  "grep",
  "rg",
  "sed",
  "awk",
  "cp",
  "base64",
  "xxd",
  "od",
  "strings",
  "sort",
  "cut",
  "source",
  ".",
]);
const NO_FILE = /^\/dev\/(null|stdout|stderr|stdin|tty|fd\/\d+)$/;
/** Syntax that sets no variable, defines nothing and computes no word. */
const SIMPLE_SYNTAX =
  /^(Script|Statement|AndOr|Pipeline|Command|Redirect|FileDescriptor|Word|Literal|SingleQuoted|DoubleQuoted|Glob)$/;
const MOST_NESTING = 6;

function isLiteral(node: SyntaxNode): boolean {
  let literal = !/Expansion$|Substitution$|Glob$/.test(node.type);
  forEachChild(node, (child) => void (literal &&= isLiteral(child)));
  return literal;
}

/** Its words are what they seem: the shell expands none, and nothing but a pipe is its input. */
function isPlain({ prefix, args, redirects }: Command): boolean {
  const expands = ({ text }: { text: string }): boolean =>
    /[*?[{~]/.test(text.replace(/\\.|'[^']*'|"(?:\\.|[^"\\])*"/gs, ""));
  const isOutput = (redirect: Command["redirects"][number]): boolean =>
    redirect.type === "Redirect" && redirect.operator.startsWith(">");
  return prefix.length === 0 && args.every((word) => isLiteral(word) && !expands(word)) && redirects.every(isOutput);
}

/** The commands that this one runs on its behalf. */
function wrapped([program = "", ...args]: string[]): string[][] {
  if (program === "find")
    return args.flatMap((word, at) => (/^-(exec|ok)(dir)?$/.test(word) ? [args.slice(at + 1)] : []));
  if (program === "git") {
    let at = 0;
    while (args[at]?.startsWith("-")) at += /^(-[cC]|--git-dir|--work-tree)$/.test(args[at] ?? "") ? 2 : 1;
    return at > 0 ? [["git", ...args.slice(at)]] : [];
  }
  if (!WRAPPERS.has(program) || (program === "command" && /^-[vV]$/.test(args[0] ?? ""))) return [];
  let at = 0;
  while (/^(-|\w+=|[\d.]+[smhd]?$)/.test(args[at] ?? "")) at += VALUE_OPTION.test(args[at] ?? "") ? 2 : 1;
  return at < args.length ? [args.slice(at)] : [];
}

function listForms([program, ...args]: string[]): string[][] {
  if (program === undefined) return [];
  const words = [basename(program), ...args];
  return [words, ...wrapped(words).flatMap(listForms)];
}

/** The script that `bash -c`, `eval` or a shell fed by a here-document would run. */
function innerScript([program = "", ...args]: string[], node: Command): string | undefined {
  if (program === "eval") return args.join(" ");
  if (program === "trap") return args.length > 1 ? args.find((word) => !word.startsWith("-")) : undefined;
  if (!SHELLS.has(program)) return undefined;
  const flag = args.findIndex((word) => /^-\w*c\w*$/.test(word));
  if (flag >= 0) return args[flag + 1];
  const fed = node.redirects.find(({ type }) => type !== "Redirect");
  return fed?.type === "HereDoc" ? fed.body.text : fed?.target?.value;
}

export function parseLine(source: string, root: string, home: string): ParsedLine {
  const line: ParsedLine = { commands: [], parsed: true, reads: [], writes: [], onlyReads: true };
  let cwd: string | undefined = root;
  const piped = new Set<SyntaxNode>();

  function readPath(word: Word | undefined): string {
    if (!word || !isLiteral(word)) return "";
    const named = word.text.startsWith("~") ? expandHome(word.value, home) : word.value;
    if (word.text.startsWith("~") && !isAbsolute(named)) return "";
    const full = isAbsolute(named) ? named : cwd && `${cwd}/${named}`;
    return (full && attempt(() => realPath(full))) ?? "";
  }

  function redirect({ operator, target }: Redirect): void {
    const value = target?.value ?? "";
    if (NO_FILE.test(value) || (operator.endsWith("&") && /^(\d+-?|-)$/.test(value))) return;
    if (target?.parts?.[0]?.type === "ProcessSubstitution") return;
    (operator.startsWith("<") && operator !== "<>" ? line.reads : line.writes).push(readPath(target));
  }

  function command(node: Command, depth: number): void {
    const args = node.args.map((word) => (word.type === "Word" ? word.value : word.text));
    const words = node.name ? [node.name.value, ...args] : [];
    const assignments = node.prefix.flatMap((item) => (item.type === "Assignment" ? item.text : []));
    const forms = listForms(words);
    const onlyFilters = piped.has(node) && isPlain(node) && isFilter(words);
    line.onlyReads &&= onlyFilters || isReader(words, isPlain(node));
    if (words.length + assignments.length > 0)
      line.commands.push({ text: [...assignments, ...words].join(" "), forms, cwd, onlyFilters });
    const operands = node.args.filter((word): word is Word => word.type === "Word" && !word.value.startsWith("-"));
    if (forms.some(([program = ""]) => READERS.has(program)))
      line.reads.push(...operands.map(readPath).filter(Boolean));
    if (forms.some(([program]) => program === "tee"))
      line.writes.push(...operands.filter(({ value }) => !NO_FILE.test(value)).map(readPath));
    for (const script of forms.map((form) => innerScript(form, node))) if (script) read(script, depth + 1);
  }

  function visit(node: SyntaxNode, depth: number): void {
    const outer = cwd;
    if (node.type === "Script" && node.errors?.length) line.parsed = false;
    line.onlyReads &&= SIMPLE_SYNTAX.test(node.type);
    if (node.type === "Pipeline") for (const stage of node.commands.slice(1)) piped.add(stage);
    if (node.type === "Redirect") redirect(node);
    if (node.type === "Command") command(node, depth);
    forEachChild(node, (child) => visit(child, depth));
    if (node.type === "Subshell" || node.type === "Script") cwd = outer;
    else if (node.type === "Command" && /^(cd|pushd|popd)$/.test(node.name?.value ?? "")) {
      const [target] = node.args;
      cwd = (target?.type === "Word" && !target.value.startsWith("-") && readPath(target)) || undefined;
    }
  }

  function read(script: string, depth: number): void {
    try {
      if (depth > MOST_NESTING) throw new RangeError("nested too deeply");
      visit(parse(script), depth);
    } catch {
      line.parsed = false;
    }
  }

  read(source, 0);
  line.onlyReads &&= line.parsed && line.writes.length === 0;
  // Bash runs the lines before a syntax error, so deny rules still get a rough look at every piece.
  for (const piece of line.parsed ? [] : source.split(/[;&|\n(){}`]+/)) {
    const words = piece
      .replace(/["'\\]/g, "")
      .trim()
      .split(/\s+/);
    line.commands.push({ text: words.join(" "), forms: listForms(words), cwd: undefined });
  }
  return line;
}
