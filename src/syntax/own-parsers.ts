// A language's own parser, where the machine has one. It reads the text from its input and runs none of it.
import { head } from "../base/text.ts";
import { within } from "../shell/command.ts";
import type { Shell } from "../shell/shell.ts";
import { signalGroup } from "../workspace/process-identity.ts";
import type { Grammar } from "./symbols/languages.ts";
import type { Finding } from "./findings.ts";

/** Runs a program in the sandbox. Resolves to undefined where there is no sandbox, or no such program. */
export type RunParser = (
  argv: string[],
  input: string,
  signal: AbortSignal,
) => Promise<{ exitCode: number | null; stderr: string } | undefined>;

const MOST_COMPLAINT = 10_000;

export const parserRunner =
  (shell: Shell): RunParser =>
  async (argv, input, signal) => {
    if (signal.aborted) return undefined;
    const child = await shell.spawnConfined(argv, { write: false, network: false }).catch(() => undefined);
    if (!child) return undefined;
    let stderr = "";
    child.stderr.setEncoding("utf8").on("data", (text: string) => (stderr = head(stderr + text, MOST_COMPLAINT)));
    child.stdout.resume();
    child.stdin.on("error", () => {}).end(input);
    const closed = new Promise((resolve) => child.on("close", resolve).on("error", resolve));
    if (await within(Infinity, closed, signal)) return { exitCode: child.exitCode, stderr };
    signalGroup(child.pid);
    return undefined;
  };

export interface OwnParser {
  argv: string[];
  /** Finds the line and the message of the first error in what the program prints. */
  error: RegExp;
  /** Errors that it finds and the grammar misses, and that no newer version of the language can have made valid. */
  beyondGrammar?: RegExp;
}

const PYTHON_SCRIPT = `
import sys, _ast
try: compile(sys.stdin.buffer.read().decode("utf-8", "replace"), "<edit>", "exec", _ast.PyCF_ONLY_AST, True)
except SyntaxError as error: sys.exit("<edit>:%s: %s" % (error.lineno, error.msg))
`;

export const OWN_PARSERS: Partial<Record<Grammar, OwnParser>> = {
  python: {
    // -I and -S keep the project's modules, and every start-up hook, from running.
    argv: ["python3", "-I", "-S", "-c", PYTHON_SCRIPT],
    error: /^<edit>:(?<line>\d+): (?<message>.+)/m,
    beyondGrammar:
      /indent|expected ':'|expected 'except'|argument follows|follows parameter|Missing parentheses in call|Perhaps you forgot a comma|Maybe you meant '=='/,
  },
  go: { argv: ["gofmt"], error: /^<standard input>:(?<line>\d+):\d+: (?<message>.+)/m },
  rust: {
    argv: ["rustfmt", "--edition=2021", "--color=never", "--config-path=/dev/null"],
    error: /^error(\[\w+\])?: (?!.*Rust 20\d\d)(?<message>.+)\n *--> <stdin>:(?<line>\d+)/m,
  },
};

/** Its first error, or none. Undefined if it could not be run, or failed in some other way. */
export async function askOwnParser(
  { argv, error }: OwnParser,
  text: string,
  run: RunParser,
  signal: AbortSignal,
): Promise<Finding[] | undefined> {
  const outcome = await run(argv, text, signal);
  if (outcome?.exitCode === 0) return [];
  const { line, message } = error.exec(outcome?.stderr ?? "")?.groups ?? {};
  return line && message ? [{ line: Number(line), message }] : undefined;
}
