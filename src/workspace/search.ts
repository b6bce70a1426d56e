import { spawn } from "node:child_process";
import { findRepository } from "./git.ts";
import { inheritedRules } from "./ignore-rules.ts";

export interface Search {
  /** ripgrep's own arguments. */
  args: string[];
  /** The folder that globs are relative to. */
  cwd: string;
  signal?: AbortSignal;
  /** Also search what ignore files and the usual noisy folders would hide. */
  everything?: boolean;
  /** What the path `-` stands for. */
  input?: string;
}

export const SKIPPED = "ignored files, .git and node_modules";
/** `.` matches no byte that is not UTF-8, so this lists the text files that have one. */
export const NOT_UTF8 = ["--files-with-matches", "--invert-match", "--regexp=^.*$"];

/** ripgrep draws a bad pattern once for each of its two engines, where the cause is all that helps. */
function inBrief(complaint: string): string {
  const cause = /^regex parse error:[^]*?^error: (.*)/m.exec(complaint)?.[1];
  return cause
    ? `The pattern is not a valid regex: ${cause}. Put \\ before a sign that stands for itself, as in \\(.`
    : complaint.replace(/^rg: /, "").trim();
}

/** Ignore files count outside a repository too, but not those above its top, nor those that hide all of `folder`. */
function ignoreFlags(folder: string): string[] {
  const repository = findRepository(folder);
  if (!repository) return ["--no-require-git"];
  const disowned = repository.top !== folder && inheritedRules(folder).length === 0;
  return disowned ? ["--no-require-git", "--no-ignore-parent"] : [];
}

/**
 * Streams ripgrep's records to `take`, a batch at a time, until it returns false. Resolves to whether the search ran to
 * its end.
 */
async function ripgrepBatches(
  { args, cwd, signal, everything, input }: Search,
  separator: "\n" | "\0",
  take: (records: string[]) => boolean,
): Promise<boolean> {
  const { rgPath } = await import("@vscode/ripgrep");
  const filters = everything ? ["--no-ignore"] : ignoreFlags(cwd);
  const skipped = ["--glob=!.git", ...(everything ? [] : ["--glob=!node_modules"])];
  const end = args.indexOf("--");
  // A later glob wins, so the skipped folders follow the caller's.
  const all = [
    "--no-config",
    "--no-messages",
    "--hidden",
    ...filters,
    ...args.slice(0, end),
    ...skipped,
    ...args.slice(end),
  ];
  const { HOME, XDG_CONFIG_HOME } = process.env; // Where git's global ignore file is.
  // A signal of its own, since Node warns of a leak when many searches listen to one.
  const own = signal && AbortSignal.any([signal]);
  // The system can't name a folder inside a fork, and ripgrep then goes by PWD.
  const child = spawn(rgPath, all, { cwd, env: { HOME, XDG_CONFIG_HOME, PWD: cwd }, signal: own });
  const ended = new Promise<number | null | Error>((resolve) => child.on("close", resolve).on("error", resolve));
  child.stdin.on("error", () => {}).end(input);
  let complaint = "";
  child.stderr.setEncoding("utf8").on("data", (text: string) => (complaint = (complaint + text).slice(0, 1000)));
  let rest = "";
  try {
    for await (const text of child.stdout.setEncoding("utf8") as AsyncIterable<string>) {
      if (signal?.aborted) break;
      const records = text.split(separator);
      records[0] = rest + records[0];
      rest = records.pop() ?? "";
      if (!take(records)) return false;
    }
    const outcome = signal?.aborted ? undefined : await ended;
    if (signal?.aborted) throw new Error("The search was stopped.");
    if (outcome instanceof Error) throw outcome;
    if (outcome === 2 && /regex|glob|pattern|literal/.test(complaint)) throw new Error(inBrief(complaint));
    return true;
  } finally {
    child.kill();
  }
}

/** As `ripgrepBatches`, a record at a time. */
export const ripgrep = (search: Search, separator: "\n" | "\0", take: (record: string) => boolean): Promise<boolean> =>
  ripgrepBatches(search, separator, (records) => records.every(take));

/** Absolute paths of the files under `folder` that `choose` keeps, in no order, and whether that is all of them. */
export async function listFiles(
  folder: string,
  choose: (paths: string[]) => string[],
  most: number,
  options: Pick<Search, "signal" | "everything"> = {},
): Promise<{ paths: string[]; whole: boolean }> {
  const paths: string[] = [];
  const search = { ...options, args: ["--files", "--null", "--", folder], cwd: folder };
  const whole = await ripgrepBatches(search, "\0", (batch) => {
    paths.push(...choose(batch));
    return paths.length < most;
  });
  return { paths: paths.slice(0, most), whole };
}
