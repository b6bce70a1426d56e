// Git runs hooks and configured programs outside the sandbox, so a sandboxed command must not choose them. The user's
// own are closed. A path that does not exist can't be, so what a command puts there is found and held back.
import { mkdirSync } from "node:fs";
import { join, relative } from "node:path";
import { firstNames } from "../base/lists.ts";
import { lagOf } from "../workspace/absences.ts";
import { Derived } from "../workspace/derived.ts";
import { findControls } from "../workspace/git.ts";
import { attempt, isWithin, lstatOf, realPath, shownPath } from "../workspace/paths.ts";
import { existing, findOwnRepositories, type SandboxPaths } from "./confinement.ts";
import { disarm, findArmedFiles, type GitControl, HELD_ENDING, listGitControls, listHooks } from "./git-controls.ts";
import { HookCopies } from "./hook-copies.ts";

/** While a command ran. */
interface Span {
  from: number;
  to: number;
  isSandboxed: boolean;
  /** It had ended by the latest survey, so no later change to a known control is its work. */
  isSurveyed?: boolean;
}

type FoundControl = GitControl & { identity: string };

const MOST_NAMED = 5;
const CONFIG_REFUSED = /^error: could not (write|lock) config file/m;
const NOT_INSTALLED =
  "A command could not change git's config from the sandbox, so any git hooks that it sets up are not installed.";
const ASK = 'If that is wanted, run just that step again with access: "unsandboxed", which needs approval.';

const isLink = (path: string): boolean => lstatOf(path)?.isSymbolicLink() ?? false;

/** The same after a move, and after git has replaced the file. */
function identify({ kind, path, gitDir }: GitControl): string {
  const folder = lstatOf(gitDir);
  const target = isLink(path) ? attempt(() => realPath(path)) : "";
  // These two stay open, so that worktrees can come and go. Each change is judged anew.
  const version = kind === "commondir" || kind === "link" ? lstatOf(path)?.ctimeMs : "";
  return [folder?.dev, folder?.ino, folder?.birthtimeMs, relative(gitDir, path), target, version].join();
}

/** Of commands that ran side by side, one that the user let out of the sandbox is taken for the writer. */
function wasChangedInSandbox(path: string, spans: readonly Span[]): boolean {
  const time = lstatOf(path)?.ctimeMs ?? 0;
  const lag = lagOf(time);
  const during = spans.filter(({ from, to }) => from - lag <= time && time <= to);
  return during.length > 0 && during.every(({ isSandboxed }) => isSandboxed);
}

export class GitGuard {
  readonly #paths: SandboxPaths;
  readonly #spans: Span[] = [];
  /** Who made each control. A command's stays open, so that it can go on with a repository of its own, or delete it. */
  readonly #makers = new Map<string, "user" | "command">();
  readonly #notify: (message: string) => void;
  readonly #copies = new HookCopies();
  readonly #told = new Set<string>();
  readonly #unreported: string[] = [];
  readonly #controls = new Derived<FoundControl[]>();
  #closed: GitControl[] = [];

  constructor(paths: SandboxPaths, notify: (message: string) => void) {
    this.#paths = paths;
    this.#notify = notify;
  }

  /** What a sandbox that writes must close. Copies of the project's own hooks are made in `scratch`. */
  plan(scratch: string): { gitControls: string[]; standIns: Record<string, string> } {
    const own = findOwnRepositories(this.#paths).map(({ commonDir }) => commonDir);
    // Only what exists can be mounted.
    for (const folder of own.map((gitDir) => join(gitDir, "hooks")))
      if (!lstatOf(folder)) attempt(() => mkdirSync(folder));
    this.#survey();
    const hooks = this.#closed.filter(({ kind }) => kind === "hooks");
    // A hook may be a link to a script of the project's.
    const links = hooks.flatMap(({ path }) => listHooks(path).filter(isLink));
    const copied = process.platform === "linux" ? hooks.filter(({ gitDir }) => own.includes(gitDir)) : [];
    return {
      gitControls: [...this.#closed.map(({ path }) => path), ...links],
      standIns: this.#copies.provide(existing(copied.map(({ path }) => path)), scratch),
    };
  }

  /**
   * What the model must know after a command: what was held back since the last report, and a write to git's config
   * that `succeeded` makes light of, as git and hook managers do.
   */
  report(succeeded?: { command: string; output: string }): string | undefined {
    this.review();
    const held = this.#unreported.splice(0);
    if (held.length > 0) return `${this.#describe(held)} ${ASK}`;
    if (!succeeded || !CONFIG_REFUSED.test(succeeded.output)) return undefined;
    if (/\bgit\b/.test(succeeded.command))
      return `Git's config is closed in the sandbox, so a setting was not saved. ${ASK}`;
    // A hook manager sets its folder again at each install.
    const { home } = this.#paths;
    if (findOwnRepositories(this.#paths).some((own) => findControls(own, home).hasHooksPath)) return undefined;
    this.#tellUser(NOT_INSTALLED);
    return `${NOT_INSTALLED} ${ASK}`;
  }

  /** Call as a command starts, with a time `from` before it could run. Call the result once nothing of it is left. */
  watch(isSandboxed: boolean, from = Date.now()): () => void {
    const span = { from, to: Infinity, isSandboxed };
    this.#spans.push(span);
    return () => (span.to = Math.min(span.to, Date.now() + 1));
  }

  /** Takes back what sandboxed commands have made or changed, and tells the user. */
  review(): void {
    if (this.#spans.some(({ isSandboxed }) => isSandboxed)) this.#survey();
  }

  /** Call when a folder joins the session. No command could write there, so what it holds is the user's. */
  admit(formerFolders: readonly string[]): void {
    for (const control of this.#listControls())
      if (!formerFolders.some((folder) => isWithin(folder, control.path))) this.#makers.set(control.identity, "user");
  }

  #listControls(): FoundControl[] {
    const { home, folders } = this.#paths;
    const inner = this.#paths.repositories?.() ?? [];
    return this.#controls.get([folders, inner], () => {
      const tops = new Set([...findOwnRepositories(this.#paths).map(({ top }) => top), ...folders, ...inner]);
      const controls = [...tops].flatMap((top) => listGitControls(top, home, folders));
      return controls.map((control) => ({ ...control, identity: identify(control) }));
    });
  }

  #survey(): void {
    const held: string[] = [];
    let controls = this.#listControls();
    // A config names further controls, which count only if it stays as it is.
    while (controls.some((control) => this.#judge(control, held))) controls = this.#listControls();
    for (const span of this.#spans) span.isSurveyed = span.to !== Infinity;
    this.#closed = controls.filter(
      (control) => ["config", "hooks"].includes(control.kind) && this.#makers.get(control.identity) === "user",
    );
    const dropped = this.#copies.dropChanged();
    if (held.length + dropped.length === 0) return;
    this.#unreported.push(...held, ...dropped);
    const kept = held.length > 0 ? ` What it wrote is kept, with the ending ${HELD_ENDING}.` : "";
    this.#tellUser(this.#describe([...held, ...dropped]) + kept);
  }

  #describe(paths: readonly string[]): string {
    const names = firstNames(
      paths.map((path) => shownPath(this.#paths.root, path)),
      MOST_NAMED,
    );
    return `A command's change to ${names} did not take effect, since git would run it outside the sandbox.`;
  }

  #tellUser(news: string): void {
    if (!this.#told.has(news))
      this.#notify(`${news} If you want it, run the command yourself, or let it leave the sandbox.`);
    this.#told.add(news);
  }

  /** Returns whether it has disarmed something, which it adds to `held`. */
  #judge(control: FoundControl, held: string[]): boolean {
    const { identity } = control;
    const maker = this.#makers.get(identity);
    if (maker === "user") return false;
    const spans = maker ? this.#spans.filter(({ isSurveyed }) => !isSurveyed) : this.#spans;
    const isNewlyMade = !maker && [control.path, control.marker].some((path) => wasChangedInSandbox(path, spans));
    const armed = findArmedFiles(control);
    const planted = armed.filter((path) => isNewlyMade || wasChangedInSandbox(path, spans));
    const isUsers = planted.length === 0 && (armed.length > 0 || !(maker || isNewlyMade));
    this.#makers.set(identity, isUsers ? "user" : "command");
    const fresh = planted.filter((path) => !held.includes(path));
    for (const path of fresh) attempt(() => disarm(control, path));
    held.push(...fresh);
    return fresh.length > 0;
  }
}
