// Reads a suite: a folder of tasks, laid out as Harbor lays them out.
import { createHash } from "node:crypto";
import { readdirSync, readFileSync, readlinkSync } from "node:fs";
import { basename, join, normalize, relative } from "node:path";
import * as z from "zod/mini";
import { UsageError } from "../base/errors.ts";
import { messageOf } from "../base/text.ts";
import { readConfigText } from "../workspace/files.ts";
import { lstatOf, realPath, statOf } from "../workspace/paths.ts";

export interface ExpectedAnswer {
  matches: RegExp[];
  /** Relative to the starting files. */
  cites: string[];
}

export interface Task {
  /** Its path inside the suite. */
  name: string;
  folder: string;
  prompt: string;
  /** Changes when anything that bears on a score does. */
  digest: string;
  agentSeconds: number;
  checkSeconds: number;
  /** Programs that it can't be solved or checked without. */
  requires: string[];
  /** A research task has this in place of tests/test.sh. */
  answer?: ExpectedAnswer;
  /** The check gives its score in a file, as Harbor's do, and not by its exit code. */
  writesReward: boolean;
}

const timed = z.optional(z.object({ timeout_sec: z.optional(z.number().check(z.minimum(0.1))) }));
const texts = z.array(z.string().check(z.minLength(1)));
const taskSchema = z.object({
  agent: timed,
  verifier: timed,
  metadata: z.optional(z.object({ requires: z.optional(texts) })),
  answer: z.optional(z.object({ matches: texts.check(z.minLength(1)), cites: texts })),
});
type TaskFile = z.output<typeof taskSchema>;

const SHAPES: Record<string, string> = {
  agent: "timeout_sec, a number of at least 0.1",
  verifier: "timeout_sec, a number of at least 0.1",
  metadata: "requires, a list of programs",
  answer: "matches, a list of one or more regular expressions, and cites, a list of files",
};

const readText = (path: string): Promise<string | undefined> =>
  readConfigText(path).catch((error: unknown) => {
    throw new UsageError(messageOf(error));
  });

async function readTaskFile(path: string): Promise<TaskFile> {
  const { parse, TomlError } = await import("smol-toml");
  try {
    const { data, error } = z.safeParse(taskSchema, parse((await readText(path)) ?? ""));
    if (data) return data;
    const table = String(error.issues[0]?.path[0]);
    throw new UsageError(`${path}: [${table}] takes ${SHAPES[table]}.`);
  } catch (error) {
    throw error instanceof TomlError ? new UsageError(`${path}:${error.line}: ${error.message.split("\n")[0]}`) : error;
  }
}

function expectedAnswer(folder: string, { matches, cites }: NonNullable<TaskFile["answer"]>): ExpectedAnswer {
  const where = join(folder, "task.toml");
  const missing = cites.find((path) => !statOf(join(folder, "environment", path))?.isFile());
  if (missing) throw new UsageError(`${where}: the answer is to cite ${missing}, which is no file in environment/.`);
  try {
    return { matches: matches.map((pattern) => new RegExp(pattern, "i")), cites: cites.map((path) => normalize(path)) };
  } catch (error) {
    throw new UsageError(`${where}: ${messageOf(error)}.`);
  }
}

export function hashFolder(folder: string): string {
  const hash = createHash("sha256");
  // Links among the starting files are copied as links. Any other is followed.
  const add = (path: string): void => {
    const name = relative(folder, path);
    const stats = name.startsWith("environment/") ? lstatOf(path) : statOf(path);
    if (stats?.isDirectory()) for (const child of readdirSync(path).sort()) add(join(path, child));
    else if (stats?.isSymbolicLink()) hash.update(`${name}\0link\0${readlinkSync(path)}\0`);
    else if (stats?.isFile()) hash.update(`${name}\0${stats.size}\0`).update(readFileSync(path));
  };
  for (const part of ["instruction.md", "task.toml", "environment", "tests"]) add(join(folder, part));
  return hash.digest("hex").slice(0, 16);
}

async function readTask(name: string, folder: string): Promise<Task> {
  const prompt = (await readText(join(folder, "instruction.md")))?.trim();
  if (!prompt) throw new UsageError(`${join(folder, "instruction.md")} is missing or empty.`);
  const file = await readTaskFile(join(folder, "task.toml"));
  const scriptPath = join(folder, "tests/test.sh");
  const script = await readText(scriptPath);
  if ((script === undefined) === (file.answer === undefined))
    throw new UsageError(`${folder} needs either tests/test.sh or an [answer] in task.toml, and not both.`);
  const writesReward = script?.includes("KERF_REWARD") ?? false;
  // Such a script exits with 0 whatever it finds, so every run would pass.
  if (script?.includes("/logs/verifier/reward") && !writesReward)
    throw new UsageError(
      `${scriptPath} writes to /logs/verifier, which only a container has. Write the reward to "\${KERF_REWARD:-/logs/verifier/reward.txt}".`,
    );
  return {
    name,
    folder,
    prompt,
    digest: hashFolder(folder),
    agentSeconds: file.agent?.timeout_sec ?? 300,
    checkSeconds: file.verifier?.timeout_sec ?? 120,
    requires: file.metadata?.requires ?? [],
    answer: file.answer && expectedAnswer(folder, file.answer),
    writesReward,
  };
}

function taskFolders(folder: string, depthLeft: number): string[] {
  if (["instruction.md", "task.toml"].some((name) => statOf(join(folder, name)))) return [folder];
  if (depthLeft === 0) return [];
  return readdirSync(folder)
    .sort()
    .filter((name) => !name.startsWith(".") && name !== "node_modules" && statOf(join(folder, name))?.isDirectory())
    .flatMap((name) => taskFolders(join(folder, name), depthLeft - 1));
}

/** `suite` is one task, or holds tasks up to three folders down. Throws a UsageError that names the file at fault. */
export async function readSuite(suite: string): Promise<Task[]> {
  const tasks: Task[] = [];
  for (const folder of taskFolders(suite, 3))
    tasks.push(await readTask(relative(suite, folder) || basename(suite), realPath(folder)));
  if (tasks.length === 0) throw new UsageError(`${suite} holds no task. A task is a folder with an instruction.md.`);
  return tasks;
}
