// The verdict on a checkout's change, whoever made it. There is no session and no model, and every run is in a fork.
import { createHash } from "node:crypto";
import { join } from "node:path";
import { UsageError } from "../base/errors.ts";
import { type BoundsOptions, computeBounds, type Configuration } from "../config/bounds.ts";
import { readProxies } from "../config/environment.ts";
import { childEnvironment, providerKeys } from "../config/keys.ts";
import { filesWithSecrets } from "../config/private-files.ts";
import type { Receipt } from "../core/entries.ts";
import { Secrets } from "../core/secrets.ts";
import { makeForkFolders, removeForkFolders, removeStrayForks } from "../fork/folders.ts";
import { listConnectionRules } from "../permissions/connections.ts";
import type { Bounds } from "../permissions/decide.ts";
import { listSandboxPaths } from "../permissions/denied-paths.ts";
import { Shell } from "../shell/shell.ts";
import { describeChanges, withoutDiffs } from "../undo/describe.ts";
import type { ProofSite, RunTerms, TreeChange } from "../verdict/evidence.ts";
import { prove } from "../verdict/prove.ts";
import { secondsAfter } from "../verdict/run-terms.ts";
import { findStart } from "../workspace/git-change.ts";
import { findRepository, type GitPlace, type Repository } from "../workspace/git.ts";
import { SecretFinder } from "../workspace/secrets/finder.ts";
import { type CheckoutChange, identify, readCheckoutChange } from "./read-change.ts";

export interface ProofOptions extends BoundsOptions {
  check?: string;
  warn(message: string): void;
}

/** The user asked for the first run, so it gets long. Without the change, the tests may never end. */
const TIMES = { seconds: 1800, secondsAfter };
const OUTPUT_CHARACTERS = 30_000;

/** A checkout and its change. Close it to drop the copies of the earlier files. */
export class Checkout {
  readonly #configuration: Configuration;
  readonly #repository: Repository;
  readonly #change: CheckoutChange;
  readonly #scratch: string;

  /** The change since the last commit, or since the branch left `base`. Throws a UsageError if git can't tell it. */
  static async open(configuration: Configuration, base: string | undefined, signal: AbortSignal): Promise<Checkout> {
    const { env, project, settings } = configuration;
    const repository = findRepository(project.root);
    if (!repository) throw new UsageError(`${project.root} is in no git repository, so it has no change to verify.`);
    const { top } = repository;
    const place: GitPlace = { cwd: top, env: childEnvironment(env, settings), writable: [top], signal };
    const start = await findStart(place, base);
    // Kept as a fork is, so that it is cleared away after a kill too.
    const { hidden: scratch } = makeForkFolders(env.kerfHome);
    try {
      const change = await readCheckoutChange(repository, place, start, scratch);
      return new Checkout(configuration, repository, change, scratch);
    } catch (error) {
      await removeForkFolders(scratch);
      throw error;
    }
  }

  private constructor(configuration: Configuration, repository: Repository, change: CheckoutChange, scratch: string) {
    this.#configuration = configuration;
    this.#repository = repository;
    this.#change = change;
    this.#scratch = scratch;
  }

  get hasChanges(): boolean {
    return this.#change.changes.length > 0;
  }

  /** The same for the same change. */
  get fingerprint(): string {
    const rows = this.#change.changes.map(({ path, before, after }) => [
      path,
      identify(before.version),
      identify(after.version),
    ]);
    return createHash("sha256").update(JSON.stringify(rows)).digest("hex");
  }

  /** Secrets are masked in the receipt. Once the signal aborts, the verdict rests on the runs made so far. */
  async prove(options: ProofOptions, signal: AbortSignal): Promise<Receipt> {
    const { testPaths } = this.#configuration.settings;
    const bounds = computeBounds(this.#configuration, options);
    const site = this.#openSite(bounds, options);
    const { root, finder, secrets } = site.scope;
    try {
      await finder.refresh("top");
      const runs = await chooseTerms(site.shell, bounds.allowNetwork, options);
      const proof = await prove({ site, ...this.#change, testPaths, check: options.check, runs, signal });
      const { evidence: _evidence, tooSlow: _tooSlow, ...ruling } = proof;
      const changes = await listForReceipt(this.#change.changes, root, signal);
      const receipt = { files_changed: changes.map(({ path }) => path), changes, commands: [], refused: [], ...ruling };
      const masked = JSON.stringify(receipt, (_key, value: unknown) => {
        if (typeof value !== "string") return value;
        secrets.notice(value);
        return secrets.maskAtCuts(value);
      });
      return JSON.parse(masked) as Receipt;
    } finally {
      await site.shell.close();
    }
  }

  async close(): Promise<void> {
    await removeForkFolders(this.#scratch);
    await removeStrayForks(this.#configuration.env.kerfHome);
  }

  #openSite(bounds: Bounds, { warn }: ProofOptions): ProofSite {
    const { env, settings } = this.#configuration;
    const childEnv = childEnvironment(env, settings);
    const connections = listConnectionRules(bounds, readProxies(childEnv), warn);
    const secrets = new Secrets(providerKeys(env, settings));
    return {
      kerfHome: env.kerfHome,
      outputFolder: join(this.#scratch, "output"),
      shell: new Shell({ ...listSandboxPaths(bounds, env.home), connections }, childEnv, warn),
      scope: {
        root: bounds.root,
        home: env.home,
        caps: { characters: OUTPUT_CHARACTERS, matches: 0 },
        citable: false,
        mayList: () => true,
        notesFor: () => Promise.resolve([]),
        secrets,
        finder: new SecretFinder(secrets, {
          folders: bounds.writable,
          files: [...filesWithSecrets(env), join(this.#repository.commonDir, "config")],
          variables: { ...env.variables, ...settings.env },
        }),
      },
    };
  }
}

/** With no sandbox, only a command that the user named is run. */
async function chooseTerms(shell: Shell, network: boolean, { check, warn }: ProofOptions): Promise<RunTerms | string> {
  const problem = await shell.sandboxProblem();
  if (problem === undefined) return { access: { write: true, network }, ...TIMES };
  warn(`There is no sandbox: ${problem}`);
  if (check === undefined) return "Kerf starts no run of its own without a sandbox";
  warn("The check runs as you, in a copy of the project.");
  return { access: undefined, ...TIMES };
}

async function listForReceipt(changes: TreeChange[], root: string, signal: AbortSignal): Promise<Receipt["changes"]> {
  const states = new Map(changes.flatMap(({ before, after }) => [before, after].map((side) => [side.version, side])));
  const versions = changes.map(({ path, before, after }) => ({ path, before: before.version, after: after.version }));
  return withoutDiffs(await describeChanges(versions, root, { get: (version) => states.get(version)?.bytes }, signal));
}
