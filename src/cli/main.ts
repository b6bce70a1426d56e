import { type Environment, readEnvironment } from "../config/environment.ts";
import { UsageError } from "../base/errors.ts";
import { messageOf } from "../base/text.ts";
import { type Invocation, parseArguments } from "./arguments.ts";
import type { CommandName } from "./flags.ts";
import { openOutput, print, printJson, warn } from "./output.ts";

/** Resolves to the exit code. */
type CommandRunner = (invocation: Invocation, env: Environment) => Promise<number> | number;

const LOADERS: Record<CommandName | "interactive", () => Promise<CommandRunner>> = {
  run: async () => (await import("./print.ts")).runOnce,
  ask: async () => (await import("./print.ts")).runOnce,
  review: async () => (await import("./print.ts")).runOnce,
  verify: async () => (await import("./verify.ts")).verify,
  map: async () => (await import("./map.ts")).map,
  sessions: async () => (await import("./sessions.ts")).sessions,
  cost: async () => (await import("./cost.ts")).cost,
  replay: async () => (await import("./replay.ts")).replay,
  diff: async () => (await import("./diff.ts")).diff,
  undo: async () => (await import("./undo.ts")).undo,
  redo: async () => (await import("./undo.ts")).undo,
  interactive: async () => (await import("./interactive.ts")).interactive,
  trace: async () => (await import("./trace.ts")).trace,
  eval: async () => (await import("./eval.ts")).evaluate,
  acp: async () => (await import("./acp.ts")).acp,
  models: async () => (await import("./models.ts")).models,
  doctor: async () => (await import("./doctor.ts")).doctor,
  completion: async () => (await import("./completion.ts")).completion,
  mcp: async () => (await import("./mcp.ts")).mcp,
  trust: async () => (await import("./trust.ts")).trust,
};

const openOutputs = (): NodeJS.WriteStream[] => [openOutput("stdout"), openOutput("stderr")];

async function dispatch(argv: string[]): Promise<number> {
  const invocation = parseArguments(argv);
  const { command, flags } = invocation;
  if (flags.help || flags.version) {
    print(flags.help ? (await import("./help.ts")).help(command) : KERF_VERSION);
    return 0;
  }
  const attended =
    command === "run" && !flags.print && !flags["output-format"] && process.stdout.isTTY && process.stdin.isTTY;
  // These two write to the streams by themselves.
  if (attended || command === "acp") openOutputs();
  const run = await LOADERS[attended ? "interactive" : command]();
  const env = readEnvironment();
  if (!flags.worktree && !flags.resume) return run(invocation, env);
  return (await import("./worktree.ts")).inWorktree(run, invocation, env);
}

/** Resolves to the exit code. */
export async function runCommandLine(argv: string[]): Promise<number> {
  try {
    return await dispatch(argv);
  } catch (error) {
    warn(messageOf(error));
    if (/(^| )--output-format[ =](stream-)?json( |$)/.test(argv.join(" "))) {
      const { failedResult } = await import("../report/result.ts");
      printJson(failedResult(messageOf(error), Math.round(performance.now())));
    }
    // To Claude Code, a hook's 2 means that the model must go on, and it would do so without end.
    return error instanceof UsageError && !argv.includes("--hook") ? 2 : 1;
  }
}

const flushed = (stream: NodeJS.WriteStream): Promise<unknown> => new Promise((resolve) => stream.write("", resolve));

/** Runs the command line as the whole of this process. */
export async function start(): Promise<never> {
  process.on("uncaughtException", (error) => {
    if (process.listenerCount("uncaughtException") > 1) return; // The terminal has a screen to restore first.
    warn(`This is a bug in Kerf: ${messageOf(error)}. The session is saved, and --continue resumes it.`);
    process.exit(1);
  });
  const code = await runCommandLine(process.argv.slice(2));
  await Promise.all(openOutputs().map(flushed));
  process.exit(code);
}
