// `--worktree NAME`: runs a command in a git worktree of Kerf's own, and then says where the work is.
import { mkdirSync, readlinkSync, rmSync, symlinkSync } from "node:fs";
import { basename, dirname, join, relative } from "node:path";
import { constants } from "node:os";
import { UsageError } from "../base/errors.ts";
import { LONGEST_TIMER_MS, orAfter } from "../base/signals.ts";
import { count, messageOf, oneLine } from "../base/text.ts";
import type { Environment } from "../config/environment.ts";
import { childEnvironment } from "../config/keys.ts";
import { findProject, type Project } from "../config/project.ts";
import { loadSettings } from "../config/settings/load.ts";
import { readLogHeader } from "../store/branches.ts";
import { tryLock } from "../workspace/lock.ts";
import { findSession, fingerprint } from "../store/sessions.ts";
import { dropTree } from "../undo/prune.ts";
import { findRepository, WORKTREES } from "../workspace/git.ts";
import { attempt, isWithin, namesIn, shellQuote, statOf } from "../workspace/paths.ts";
import { type Holdings, holdsNothing, Worktree } from "../workspace/worktree.ts";
import { type Invocation, numberFlag } from "./arguments.ts";
import { reportEarlyStop } from "./early-stop.ts";
import { report } from "./output.ts";
import { bringFiles, spareTest } from "./worktree-files.ts";

type CommandHandler = (invocation: Invocation, env: Environment) => Promise<number> | number;

interface Site {
  worktree: Worktree;
  /** Its path, as the user reads it from `cwd`. */
  shown: string;
  cwd: string;
  isSpare(path: string): boolean;
}

/** Fit for a folder and for a branch. */
const NAME = /^(?!.*\.\.|.*\.lock$|.*\.$)[\p{L}\p{N}_][\p{L}\p{M}\p{N}_.-]{0,63}$/u;
const SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"] as const;
/** A run ends close to its time limit, and a look at the worktree may take this much longer. */
const CLOSING_MS = 500;
const MOST_NAMED = 3;

function inBrief(names: readonly string[]): string {
  const named = names.slice(0, MOST_NAMED).map((name) => oneLine(name, 40));
  return [...named, ...(names.length > MOST_NAMED ? ["…"] : [])].join(", ");
}

/** A session that is resumed goes on in the worktree that it ran in. */
function worktreeOfResumed({ flags }: Invocation, env: Environment, main: Project): string | undefined {
  if (!flags.resume || flags.fork) return undefined;
  const root = attempt(() => readLogHeader(findSession(env.kerfHome, main.root, flags.resume ?? "", env.cwd))?.root);
  const folder = join(main.top, WORKTREES);
  return root && isWithin(folder, root) ? relative(folder, root).split("/")[0] : undefined;
}

function tryLockWorktrees(env: Environment, top: string): ReturnType<typeof tryLock> {
  const path = join(env.kerfHome, "workspaces", fingerprint(top), "worktree.lock");
  mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
  return tryLock(path);
}

function lock(env: Environment, top: string): () => void {
  const held = tryLockWorktrees(env, top);
  if (typeof held === "function") return held;
  throw new UsageError(
    `The worktree ${basename(top)} is in use by another Kerf (process ${held}). Choose another name.`,
  );
}

/** Holds a link to each of a checkout's worktrees, named as the store of a root in it. */
const linksFolder = (env: Environment, checkout: string): string =>
  join(env.kerfHome, "workspaces", fingerprint(checkout), "worktrees");

/** Drops undo's copy of each worktree that is gone, whoever removed it. */
function dropCopies(env: Environment, checkout: string): void {
  const folder = linksFolder(env, checkout);
  for (const name of namesIn(folder)) {
    const top = readlinkSync(join(folder, name));
    const release = statOf(top) ? undefined : tryLockWorktrees(env, top);
    if (typeof release !== "function") continue;
    const isDropped = attempt(() => dropTree(join(env.kerfHome, "workspaces", name, "undo")));
    if (isDropped) rmSync(join(folder, name), { force: true });
    release();
  }
}

/** Aborts this long after the time limit, which counts from the start of the process. */
function timeLimit({ flags }: Invocation, afterMs: number, signal = new AbortController().signal): AbortSignal {
  const leftMs = (numberFlag(flags, "max-seconds", 0.1) ?? Infinity) * 1000 - performance.now();
  return leftMs + afterMs <= LONGEST_TIMER_MS ? orAfter(Math.ceil(Math.max(0, leftMs) + afterMs), signal) : signal;
}

/** A kill leaves a worktree that holds nothing, and the checkout may have moved on since. It is made anew. */
async function prepare({ worktree, shown, cwd, isSpare }: Site, signal: AbortSignal): Promise<string> {
  const holdings = isWithin(worktree.top, cwd) ? undefined : await worktree.holdings(signal, isSpare);
  if (holdings && holdsNothing(holdings)) await worktree.remove().catch(() => {});
  const working = `Working in ${shown}.`;
  if ((await worktree.open(signal)) === "found") return working;
  const lacks = `${working} It is on ${worktree.branch}, and has no uncommitted or ignored files of yours`;
  try {
    const brought = await bringFiles(worktree, signal);
    return brought.length > 0 ? `${lacks} but copies of ${inBrief(brought)}.` : `${lacks}.`;
  } catch (error) {
    if (!signal.aborted) return `${lacks}, since copying them failed: ${messageOf(error)}.`;
    await worktree.remove({ keepsBranch: true });
    throw error;
  }
}

/** Resolves to the exit code, if a signal or the time limit came before the checkout was done. */
async function open(site: Site, invocation: Invocation): Promise<number | undefined> {
  const interrupt = new AbortController();
  const onSignal = (name: (typeof SIGNALS)[number]): void => interrupt.abort(128 + constants.signals[name]);
  const signal = timeLimit(invocation, 0, interrupt.signal);
  for (const name of SIGNALS) process.once(name, onSignal);
  try {
    report(await prepare(site, signal));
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
  const held = [
    commits > 0 && count(commits, "commit"),
    uncommitted > 0 && count(uncommitted, "uncommitted change"),
    unlisted.length > 0 && `files that git passes over (${inBrief(unlisted)})`,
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

async function close({ worktree, shown, cwd, isSpare }: Site, signal: AbortSignal): Promise<string> {
  const holdings = await worktree.holdings(signal, isSpare);
  if (!holdings)
    return `The worktree ${shown} is kept: ${signal.aborted ? "there was no time to" : "git could not"} tell what it holds.`;
  if (!holdsNothing(holdings)) return whereTheWorkIs(worktree, holdings, cwd).join("\n");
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
  const site = { worktree, shown, cwd: env.cwd, isSpare: spareTest(worktree, settings.rebuilt) };
  const release = lock(env, top);
  try {
    mkdirSync(linksFolder(env, main.top), { recursive: true, mode: 0o700 });
    attempt(() => symlinkSync(top, join(linksFolder(env, main.top), fingerprint(root))));
    const exitCode = await open(site, invocation);
    if (exitCode !== undefined) return exitCode;
    try {
      if (!statOf(root)) throw new UsageError(`${main.root} has no committed files, so the worktree lacks it.`);
      return await run(inside, env);
    } finally {
      const closed = close(site, timeLimit(invocation, CLOSING_MS));
      report(await closed.catch((error: unknown) => `The worktree ${shown} is kept: ${messageOf(error)}`));
    }
  } finally {
    release();
    attempt(() => dropCopies(env, main.top));
  }
}
