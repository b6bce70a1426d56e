import { parseArgs } from "node:util";
import { closest, distance } from "fastest-levenshtein";
import { UsageError } from "../base/errors.ts";
import { ALREADY_SO, flagsForMode, furtherValues, explainUnsupportedFlag } from "./claude-flags.ts";
import { type CommandName, COMMANDS, type FlagSpec, type FlagName, FLAGS, type FlagValues } from "./flags.ts";

export interface Invocation {
  command: CommandName;
  operands: string[];
  /** `resume` is an empty string when no session was named. */
  flags: FlagValues;
}

interface Words {
  flags: Record<string, unknown>;
  operands: string[];
}

const ALL: Record<string, FlagSpec> = FLAGS;
/** Claude Code's are among them, so that they get an error and are not sent to a model. */
const MCP_VERB = /^(log(in|out)|add(-json)?|list|get|remove)$/;

const takes = (command: CommandName, flag: string): boolean => ALL[flag]?.commands?.includes(command) ?? true;

function unknownFlag(given: string): UsageError {
  const refusal = explainUnsupportedFlag(given);
  if (refusal) return new UsageError(refusal);
  const near = closest(
    given,
    Object.keys(ALL).map((name) => `--${name}`),
  );
  return new UsageError(
    `There is no flag ${given}.${distance(given, near) <= 4 && given.length > 3 ? ` Did you mean ${near}?` : ""} See kerf --help.`,
  );
}

/**
 * Some commands' names are also how a prompt may start, as in `kerf models are slow`. Further words, or a flag that only
 * a prompt takes, make it one. `pathCount` operands came after `--`, where `diff` has its paths.
 */
function readsAsPrompt({ flags, operands }: Words, pathCount: number): boolean {
  const [name, second] = operands;
  const given = Object.keys(flags);
  const hasPromptFlag = (command: CommandName): boolean =>
    given.some((flag) => takes("run", flag) && !takes(command, flag));
  switch (name) {
    case "cost":
    case "models":
    case "review":
      return second !== undefined || (hasPromptFlag(name) && given.every((flag) => takes("run", flag)));
    // A gate in CI must never turn into a prompt because of a wrong flag.
    case "verify":
      return second !== undefined || Boolean(flags.print ?? flags.continue ?? flags.resume);
    case "acp":
      return second !== undefined || flags.print === true;
    case "mcp":
      return (second !== undefined && !MCP_VERB.test(second)) || flags.print === true;
    case "diff":
      return given.every((flag) => takes("run", flag)) && (operands.length - pathCount > 1 || hasPromptFlag(name));
    default:
      return false;
  }
}

function mostOperands(command: CommandName): number {
  if (command === "run" || command === "ask") return Infinity;
  const { operand }: { operand?: string; about: string } = COMMANDS[command];
  return operand?.includes("...") ? Infinity : (operand?.split(" ").length ?? 0);
}

type Tokens = NonNullable<ReturnType<typeof parseArgs>["tokens"]>;

function tokenize(argv: readonly string[], end: number): Tokens {
  const args = argv.map((word, at) => {
    // The value of --resume is optional, which the parser can't express.
    if (/^(--resume|-r)$/.test(word) && at < end && (argv[at + 1] ?? "-").startsWith("-")) return "--resume=";
    // No flag has a space in its name, so this is text, such as a list. A NUL hides its dash from the parser.
    return /^-[^=]*\s/.test(word) ? `\0${word}` : word;
  });
  const options = Object.fromEntries(
    Object.entries(ALL).flatMap(([name, { value, short, also }]) => {
      const type = value ? ("string" as const) : ("boolean" as const);
      return [[name, { type, ...(short && { short }) }] as const, ...(also ? [[also, { type }] as const] : [])];
    }),
  );
  return parseArgs({ args, options, strict: false, tokens: true }).tokens;
}

const unhidden = (word: string): string => word.replace("\0", "");

function checkValue(flag: FlagSpec, given: string, value: string | undefined, looksLikeFlag: boolean): void {
  if (!flag.value && value !== undefined) throw new UsageError(`${given} takes no value.`);
  if (flag.value && (value === undefined || (!value && !flag.mayBeEmpty) || looksLikeFlag))
    throw new UsageError(`${given} needs a value: ${flag.value}.`);
  if (flag.choices && !flag.choices.includes(value ?? ""))
    throw new UsageError(`${given} is one of ${flag.choices.join(", ")}, not "${value}".`);
}

function readWords(argv: readonly string[], end: number): Words {
  const flags: Record<string, unknown> = {};
  const operands: string[] = [];
  const tokens = tokenize(argv, end);
  for (let token; (token = tokens.shift());) {
    if (token.kind === "positional") operands.push(unhidden(token.value));
    if (token.kind !== "option" || ALREADY_SO.has(token.name)) continue;
    const { name: spelling, inlineValue, rawName } = token;
    const [name, flag] = Object.entries(ALL).find(([own, { also }]) => spelling === own || spelling === also) ?? [];
    if (!name || !flag) throw unknownFlag(rawName);
    const value = token.value && unhidden(token.value);
    const translated = name === "permission-mode" ? flagsForMode(value ?? "") : undefined;
    if (translated) {
      Object.assign(flags, translated);
      continue;
    }
    checkValue(flag, `--${spelling}`, value, !inlineValue && /^-[-a-z]/.test(token.value ?? ""));
    const values = [value];
    if (flag.list && !inlineValue) {
      const following: string[] = [];
      for (const next of tokens) {
        if (next.kind !== "positional" || next.value === "-") break;
        following.push(unhidden(next.value));
      }
      const hasPrompt = operands.some((word) => !Object.hasOwn(COMMANDS, word));
      const { length } = tokens.splice(0, furtherValues(flag.list, following, hasPrompt));
      values.push(...following.slice(0, length));
    }
    flags[name] = flag.repeats ? [...((flags[name] as string[] | undefined) ?? []), ...values] : (value ?? true);
  }
  return { flags, operands };
}

/** `kerf help` and `kerf help COMMAND`. With any other word, it is a prompt. */
function asksForHelp([first, topic, ...rest]: readonly string[]): boolean {
  return first === "help" && rest.length === 0 && (topic === undefined || Object.hasOwn(COMMANDS, topic));
}

export function parseArguments(argv: readonly string[]): Invocation {
  if (asksForHelp(argv)) return parseArguments([...argv.slice(1), "--help"]);
  const end = argv.includes("--") ? argv.indexOf("--") : argv.length;
  const { flags, operands } = readWords(argv, end);
  const [first = ""] = operands;
  // After -p or `--`, a command's name is an ordinary prompt.
  const named = Object.hasOwn(COMMANDS, first) && argv.indexOf(first) < end && (!flags.print || argv[0] === first);
  const isCommand = named && !readsAsPrompt({ flags, operands }, argv.slice(end + 1).length);
  const command = isCommand ? (operands.shift() as CommandName) : "run";
  const misplaced = Object.keys(flags).find((name) => !takes(command, name));
  if (misplaced)
    throw new UsageError(
      (command === "run" && explainUnsupportedFlag(`--${misplaced}`)) ||
        `--${misplaced} does not apply to ${command === "run" ? "a prompt" : `kerf ${command}`}. See kerf --help.`,
    );
  const most = mostOperands(command);
  if (operands.length > most)
    throw new UsageError(`kerf ${command} does not take "${operands[most]}". To give a prompt, put it in quotes.`);
  return { command, operands, flags };
}

export const wantsJson = (flags: FlagValues): boolean => (flags["output-format"] ?? "text") !== "text";

/** A flag's value as a number of at least `least`. */
export function numberFlag(flags: FlagValues, name: FlagName, least: number, whole = false): number | undefined {
  const given = flags[name];
  if (given === undefined) return undefined;
  const value = /^[\d.][\d._e+-]*$/.test(String(given)) ? Number(String(given).replaceAll("_", "")) : NaN;
  if (value >= least && (whole ? Number.isSafeInteger(value) : Number.isFinite(value))) return value;
  throw new UsageError(
    `--${name} needs a ${whole ? "whole " : ""}number of at least ${least}, not "${String(given)}".`,
  );
}
