// `--worktree NAME`: runs a command in a git worktree of Kerf's own, and then says where the work is.
import { mkdirSync } from "node:fs";
import { basename, dirname, join, relative } from "node:path";
import { constants } from "node:os";
import { UsageError } from "../base/errors.ts";
import { orAfter } from "../base/signals.ts";
import { count, messageOf, oneLine } from "../base/text.ts";
import type { Environment } from "../config/environment.ts";
import { childEnvironment } from "../config/keys.ts";
import { findProject, type Project } from "../config/project.ts";
import { loadSettings } from "../config/settings/load.ts";
import { headerIn } from "../store/branches.ts";
import { tryLock } from "../workspace/lock.ts";
import { findSession, fingerprint } from "../store/sessions.ts";
import { findRepository, WORKTREES } from "../workspace/git.ts";
import { attempt, isWithin, shellQuote, statOf } from "../workspace/paths.ts";
import { type Holdings, Worktree } from "../workspace/worktree.ts";
import { type Invocation, numberFlag } from "./arguments.ts";
import { reportEarlyStop } from "./early-stop.ts";
import { report } from "./output.ts";

type CommandHandler = (invocation: Invocation, env: Environment) => Promise<number> | number;

/** Fit for a folder and for a branch. */
const NAME = /^(?!.*\.\.|.*\.lock$|.*\.$)[\p{L}\p{N}_][\p{L}\p{M}\p{N}_.-]{0,63}$/u;
const SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"] as const;
/** A run ends close to its time limit, and a look at the worktree may take this much longer. */
const CLOSING_MS = 500;
const MOST_NAMED = 3;

/** A session that is resumed goes on in the worktree that it ran in. */
function worktreeOfResumed({ flags }: Invocation, env: Environment, main: Project): string | undefined {
  if (!flags.resume || flags.fork) return undefined;
  const root = attempt(() => headerIn(findSession(env.kerfHome, main.root, flags.resume ?? "", env.cwd))?.root);
  const folder = join(main.top, WORKTREES);
  return root && isWithin(folder, root) ? relative(folder, root).split("/")[0] : undefined;
}

function lock(env: Environment, top: string): () => void {
  const path = join(env.kerfHome, "workspaces", fingerprint(top), "worktree.lock");
  mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
  const held = tryLock(path);
  if (typeof held === "function") return held;
  throw new UsageError(
    `The worktree ${basename(top)} is in use by another Kerf (process ${held}). Choose another name.`,
  );
}

/** Aborts this long after the time limit, which counts from the start of the process. */
function timeLimit({ flags }: Invocation, afterMs: number, signal = new AbortController().signal): AbortSignal {
  const leftMs = (numberFlag(flags, "max-seconds", 0.1) ?? Infinity) * 1000 - performance.now();
  return leftMs + afterMs < 2 ** 31 ? orAfter(Math.ceil(Math.max(0, leftMs) + afterMs), signal) : signal;
}

/** Resolves to the exit code, if a signal or the time limit came before the checkout was done. */
async function open(worktree: Worktree, invocation: Invocation, shown: string): Promise<number | undefined> {
  const interrupt = new AbortController();
  const onSignal = (name: (typeof SIGNALS)[number]): void => interrupt.abort(128 + constants.signals[name]);
  const signal = timeLimit(invocation, 0, interrupt.signal);
  for (const name of SIGNALS) process.once(name, onSignal);
  try {
    const isNew = (await worktree.open(signal)) === "made";
    const lacks = isNew ? ` It is on ${worktree.branch}, and has no uncommitted or ignored files of yours.` : "";
    report(`Working in ${shown}.${lacks}`);
    interrupt.signal.throwIfAborted();
    return undefined;
  } catch (error) {
    if (!signal.aborted) throw error;
    const signalCode = interrupt.signal.aborted ? Number(interrupt.signal.reason) : undefined;
    return reportEarlyStop(invocation.flags, "Stopped making the worktree.", signalCode);
  } finally {
    for (const name of SIGNALS) process.off(name, onSignal);
  }
}

/** The commands work as they stand from `cwd`. */
function whereTheWorkIs({ top, checkout, branch }: Worktree, holdings: Holdings, cwd: string): string[] {
  const { head, commits, uncommitted, unlisted } = holdings;
  const name = basename(top);
  const isInCheckout = findRepository(cwd)?.top === checkout;
  const path = shellQuote(isInCheckout ? relative(cwd, top) : top);
  const git = isInCheckout ? "git" : `git -C ${shellQuote(checkout)}`;
  const others = unlisted.slice(0, MOST_NAMED).map((each) => oneLine(each, 40));
  const held = [
    commits > 0 && count(commits, "commit"),
    uncommitted > 0 && count(uncommitted, "uncommitted change"),
    others.length > 0 &&
      `files that git passes over (${others.join(", ")}${unlisted.length > MOST_NAMED ? ", …" : ""})`,
  ];
  const commit = `git -C ${path} add -A && git -C ${path} commit -m ${shellQuote(name)} && `;
  // A detached HEAD moves with that commit, so it is looked up afterwards.
  const tip = /^[\da-f]{10}$/.test(head) ? `"$(git -C ${path} rev-parse HEAD)"` : shellQuote(head);
  const merge = `${uncommitted > 0 ? commit : ""}${git} merge ${tip}`;
  return [
    `The work is in ${path}, on ${head}: ${held.filter(Boolean).join(", ")}.`,
    ...(commits + uncommitted > 0 ? [`  Merge:  ${merge}`] : []),
    `  Go on:  kerf ${isInCheckout ? "" : `--root ${shellQuote(checkout)} `}-w ${shellQuote(name)} -c`,
    `  Remove: ${git} worktree remove ${path} && ${git} branch -d ${shellQuote(branch)}`,
  ];
}

async function close(worktree: Worktree, signal: AbortSignal, shown: string, cwd: string): Promise<string> {
  const holdings = await worktree.holdings(signal);
  if (!holdings)
    return `The worktree ${shown} is kept: ${signal.aborted ? "there was no time to" : "git could not"} tell what it holds.`;
  if (holdings.commits + holdings.uncommitted + holdings.unlisted.length > 0)
    return whereTheWorkIs(worktree, holdings, cwd).join("\n");
  // It would be pulled from under the user's shell.
  if (isWithin(worktree.top, cwd)) return `The worktree ${shown} holds nothing new.`;
  await worktree.remove();
  return `The worktree ${shown} held nothing new, and was removed.`;
}

/** Only a prompt makes or removes a worktree. Other commands are pointed at one that is there. */
export async function inWorktree(run: CommandHandler, invocation: Invocation, env: Environment): Promise<number> {
  const { command, flags } = invocation;
  const here = findProject(env, flags.root);
  const main = here.checkout ?? here;
  const name =
    flags.worktree ?? (here.checkout || command !== "run" ? undefined : worktreeOfResumed(invocation, env, main));
  if (name === undefined) return run(invocation, env);
  if (!NAME.test(name))
    throw new UsageError(`--worktree needs a name of up to 64 letters, digits, "-", "_" and ".", not "${name}".`);
  if (findRepository(main.top)?.top !== main.top)
    throw new UsageError(`--worktree needs a git repository, and ${main.root} is not in one of its own.`);
  const top = join(main.top, WORKTREES, name);
  // The sandbox can't hide a folder that the session works in.
  if (isWithin(env.kerfHome, top))
    throw new UsageError(
      `The worktree would be inside Kerf's home, ${env.kerfHome}. Make one with \`git worktree add\`.`,
    );
  const root = join(top, relative(main.top, main.root));
  const shown = isWithin(main.top, env.cwd) ? relative(env.cwd, top) || "." : top;
  const inside = { ...invocation, flags: { ...flags, root } };
  if (command !== "run") {
    if (!statOf(root)) throw new UsageError(`There is no worktree ${name}. \`git worktree list\` shows them.`);
    return run(inside, env);
  }

  const settings = await loadSettings(env, main, { trust: flags.trust, settings: flags.settings });
  const worktree = new Worktree(main.top, top, childEnvironment(env, settings));
  const release = lock(env, top);
  try {
    const exitCode = await open(worktree, invocation, shown);
    if (exitCode !== undefined) return exitCode;
    try {
      if (!statOf(root)) throw new UsageError(`${main.root} has no committed files, so the worktree lacks it.`);
      return await run(inside, env);
    } finally {
      const closed = close(worktree, timeLimit(invocation, CLOSING_MS), shown, env.cwd);
      report(await closed.catch((error: unknown) => `The worktree ${shown} is kept: ${messageOf(error)}`));
    }
  } finally {
    release();
  }
}
