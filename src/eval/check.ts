// Scores what an agent left behind. Each function gives what is wrong, or undefined for a pass.
import { cpSync, mkdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { escapeRegExp } from "../base/text.ts";
import type { Environment } from "../config/environment.ts";
import { readConfigText } from "../workspace/files.ts";
import { outermost, shellQuote, smallText } from "../workspace/paths.ts";
import { privatePaths } from "../config/private-files.ts";
import type { TrialInput, TrialOutcome } from "./agent.ts";
import { runToEnd } from "./processes.ts";
import type { ExpectedAnswer } from "./suite.ts";

/** An agent that printed every file would otherwise pass. */
const LONGEST_ANSWER = 4000;

function names(text: string, path: string): boolean {
  const literal = escapeRegExp(path);
  return new RegExp(`(?<![\\w.-])${literal}(?!\\.?\\w)`).test(text);
}

export function checkAnswer(
  { matches, cites }: ExpectedAnswer,
  { answer, cited }: Pick<TrialOutcome, "answer" | "cited">,
): string | undefined {
  if (answer.length > LONGEST_ANSWER) return `the answer is over ${LONGEST_ANSWER} characters`;
  if (!matches.every((pattern) => pattern.test(answer))) return "wrong answer";
  const missing = cites.filter((path) => !(cited ? cited.includes(path) : names(answer, path)));
  return missing.length > 0 ? `does not cite ${missing.join(", ")}` : undefined;
}

export interface CheckSetting {
  env: Environment;
  /** What the check gets as its environment, so it must hold no key. */
  variables: NodeJS.ProcessEnv;
  /** Closed to the check, since it runs the agent's code. */
  hidden: string[];
  /** A new folder that no agent can read. */
  folder: string;
  onUnsandboxed(problem: string): void;
}

/** Runs a read-only copy of the task's tests in the workspace, in the sandbox where there is one. */
export async function checkFiles(
  { task, workspace, logs, signal }: Pick<TrialInput, "task" | "workspace" | "logs" | "signal">,
  { env, variables, hidden, folder, onUnsandboxed }: CheckSetting,
): Promise<string | undefined> {
  const tests = join(folder, "tests");
  const rewardFolder = join(folder, "reward");
  const script = join(tests, "test.sh");
  const reward = join(rewardFolder, "reward.txt");
  mkdirSync(rewardFolder, { recursive: true });
  cpSync(join(task.folder, "tests"), tests, { recursive: true, dereference: true });
  // bash can't run a script that was saved with a byte order mark or CRLF.
  const text = (await readConfigText(script)) ?? "";
  rmSync(script);
  writeFileSync(script, text);

  const { code, sandboxProblem } = await runToEnd({
    command: `exec bash ${shellQuote(script)}`,
    place: {
      root: workspace,
      home: env.home,
      folders: [workspace, rewardFolder],
      readable: [tests],
      hidden: outermost([env.kerfHome, ...privatePaths(env), ...hidden]),
    },
    env: { ...variables, KERF_REWARD: reward },
    access: { write: true, network: false },
    outputPath: join(logs, "check.txt"),
    seconds: task.checkSeconds,
    signal,
  });
  if (sandboxProblem) onUnsandboxed(sandboxProblem);
  if (code === null) return "the check timed out";
  return (task.writesReward ? Number(smallText(reward)) >= 1 : code === 0) ? undefined : "the check failed";
}
