import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { mkdirSync, mkdtempSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, dirname, join } from "node:path";
import { oneLine } from "../base/text.ts";
import { attempt, systemProgram } from "../workspace/paths.ts";
import { signalGroup } from "../workspace/process-identity.ts";
import { isContainersRoot } from "./bubblewrap.ts";
import { packageCaches } from "./caches.ts";
import type { Capture } from "./capture.ts";
import type { Command } from "./command.ts";
import { type Access, type Confinement, planConfinement, type SandboxPaths, withPlaceholders } from "./confinement.ts";
import { GitGuard } from "./git-guard.ts";
import { Loopback } from "./loopback.ts";
import type { Mount, Mounts } from "./mounts.ts";
import type { Gateway } from "./network/gateway.ts";
import { PortForwarder } from "./ports.ts";
import { Runner } from "./runner.ts";
import { BARE, makePlan, type SandboxPlan } from "./sandbox-plan.ts";
import { explainProbe, findSandbox } from "./sandbox-program.ts";
import { SCRATCH_PREFIX } from "./seatbelt.ts";
import { UNATTENDED } from "./variables.ts";

/** What a fork's shell is made from. */
export interface ShellSetup {
  paths: SandboxPaths;
  env: NodeJS.ProcessEnv;
  /** Where its temporary files go. */
  scratch?: string;
  /** Its commands reach the servers of the shell that it comes from. */
  sharesLoopback?: boolean;
  /** Changes each command's text before it runs. */
  rewrite?(text: string): string;
}

interface Slot {
  runner: Runner;
  /** Absent for the runner that is outside any sandbox. */
  plan?: SandboxPlan;
}

const MOST_STARTS = 4;
const ORPHAN_POLL_MS = 1000;
/** An editor keeps many sessions open, and a sandbox is up to eight processes. */
const REST_AFTER_MS = 30_000;

const slotKey = (access: Access | undefined): string => (access ? `${access.write} ${access.network}` : "host");

/** A session's commands and background jobs. Sandboxes start on first use and last until they are idle. */
export class Shell {
  readonly jobs = new Map<string, Command>();
  /** For each command that is waited for and need not be, the function that ends the wait. */
  readonly foreground = new Set<() => void>();
  readonly #paths: SandboxPaths;
  readonly #env: NodeJS.ProcessEnv;
  readonly #notify: (message: string) => void;
  readonly #sandbox: ReturnType<typeof findSandbox>;
  readonly #slots = new Map<string, Slot>();
  readonly #runners = new Set<Runner>();
  readonly #programs = new Set<ChildProcessWithoutNullStreams>();
  readonly #homes = new WeakMap<Command, Runner>();
  readonly #forwarders = new Map<string, PortForwarder>();
  #cachesFor?: ReturnType<typeof packageCaches>;
  #git?: GitGuard;
  #launched = 0;
  #scratch?: string;
  #loopback?: Loopback;
  #gateway?: Gateway;
  #origin?: ShellSetup & { parent: Shell };
  #mounts?: Mounts;
  #probe?: Promise<string | undefined>;
  #probeFailed = false;
  /** The shells of forks that use this one's loopback. */
  readonly #sharers = new Set<Shell>();
  #idle?: NodeJS.Timeout;
  #hasRipgrep?: Promise<void>;

  /** `env` is what commands get, so it must hold no key. */
  constructor(paths: SandboxPaths, env: NodeJS.ProcessEnv, notify: (message: string) => void) {
    this.#paths = paths;
    this.#env = { ...env, ...UNATTENDED };
    this.#notify = notify;
    this.#sandbox = findSandbox(env.PATH, paths.folders);
  }

  get git(): GitGuard {
    return (this.#git ??= new GitGuard(this.#paths, this.#notify));
  }

  get hasRunningJobs(): boolean {
    return [...this.jobs.values()].some(({ running }) => running);
  }

  /** As far as is known yet. */
  get lacksSandbox(): boolean {
    return this.#probeFailed || "problem" in this.#sandbox;
  }

  /** The session's own temporary folder. On Linux, sandboxed commands see it as /tmp. */
  get tempFolder(): string {
    const folder = join(this.#scratchFolder, "tmp");
    mkdirSync(folder, { recursive: true });
    return folder;
  }

  /** Where a command with this access finds `tempFolder`. */
  tempFolderIn(access: Access | undefined): string {
    return access && process.platform === "linux" ? "/tmp" : this.tempFolder;
  }

  get setup(): ShellSetup {
    return { paths: this.#paths, env: this.#env };
  }

  /** A shell for a fork. Its servers' ports are not forwarded, since several forks may use the same one. */
  derive(setup: ShellSetup): Shell {
    const shell = new Shell(setup.paths, setup.env, this.#notify);
    shell.#origin = { ...setup, parent: this };
    if (setup.sharesLoopback) this.#sharers.add(shell);
    return shell;
  }

  /** The words that start a program of the user's in `folder`, where this shell's commands find that. */
  enter(folder: string): string[] {
    const place = this.#origin?.rewrite?.(folder) ?? folder;
    return [...(this.#mounts?.entry ?? []), this.#program("bash"), "-p", "-c", 'cd -- "$0" && exec "$@"', place];
  }

  /** As far as is known yet. */
  get canMount(): boolean {
    return process.platform === "linux" && !this.lacksSandbox;
  }

  /** Gives every command these mounts. Call it before the first. Resolves to nothing if the system refuses. */
  async mount(wanted: readonly Mount[]): Promise<Mounts | undefined> {
    const outer = await this.#enterLoopback({ write: true, network: false });
    if (!outer || "problem" in this.#sandbox) return undefined;
    const { Mounts } = await import("./mounts.ts");
    const [nsenter, bash, mount] = [this.#program("nsenter"), this.#program("bash"), this.#program("mount")];
    this.#mounts = await Mounts.make(wanted, outer, { bwrap: this.#sandbox.program, nsenter, bash, mount });
    const trial = this.#mounts && (await this.#launch(this.#makePlan(BARE), outer).catch(() => undefined));
    if (trial) return this.#retire(trial).then(() => this.#mounts);
    this.#mounts?.close();
    return (this.#mounts = undefined);
  }

  /**
   * Starts a sandbox and tests it, once. Resolves to why this machine has none, with the fix, or to undefined. What is
   * wrong only with this session's sandbox does not count: its commands fail with the cause, and none runs unconfined.
   */
  sandboxProblem(access: Access = { write: false, network: false }): Promise<string | undefined> {
    this.#probe ??= this.#obtainRunner(access).then(
      () => undefined,
      () => this.#findMachineProblem(),
    );
    return this.#probe;
  }

  /** With no `access`, the command runs as the user, outside any sandbox. The shell runs `prelude` first. */
  async start(text: string, access: Access | undefined, output: Capture, prelude = ""): Promise<Command> {
    await this.#mounts?.refresh();
    // It may run git, and so whatever a job has put in place.
    if (!access) this.git.review();
    let runner = await this.#obtainRunner(access, text);
    // Commands that start together may have taken its last channel meanwhile.
    while (runner.alive && !runner.hasRoom) runner = await this.#obtainRunner(access, text);
    const startedAt = Date.now();
    const command = runner.start(
      this.#origin?.rewrite?.(text) ?? text,
      output,
      (this.#mounts?.prelude ?? "") + prelude,
    );
    this.#homes.set(command, runner);
    if (access?.write !== false && !this.#origin) this.#watchGit(command, runner, access !== undefined, startedAt);
    return command;
  }

  /** Starts a program at the root, in a sandbox of its own, until `close`. Rejects where there is no sandbox. */
  async spawnConfined(argv: readonly string[], access: Access): Promise<ChildProcessWithoutNullStreams> {
    const problem = await this.sandboxProblem(access);
    if (problem !== undefined) throw new Error(problem);
    const plan = await this.#planSandbox(access, argv.join(" "));
    const { prefix, env } = plan.enclose(this.#newControlFolder());
    const [program = "", ...args] = [...prefix, ...argv];
    const child = spawn(program, args, { cwd: this.#paths.root, env: { ...this.#env, ...env }, detached: true });
    this.#programs.add(child);
    return child.on("close", () => this.#programs.delete(child));
  }

  /** The ways out of its commands' network. There are none until they are needed, or where the system allows none. */
  async gateway(isNeeded: boolean): Promise<Gateway | undefined> {
    if (this.#origin?.sharesLoopback) return this.#origin.parent.gateway(isNeeded);
    const rules = this.#paths.connections;
    if (this.#gateway || !isNeeded || !rules) return this.#gateway;
    const { Gateway } = await import("./network/gateway.ts");
    const enter = (): Promise<string[] | undefined> => this.#enterLoopback({ write: true, network: false });
    if (process.platform === "darwin") return (this.#gateway ??= new Gateway(rules));
    return (await enter()) && (this.#gateway ??= new Gateway(rules, enter));
  }

  /** Whether this port of the user's already leads into the sandbox, or the same port there leads out. */
  isOwnPort(port: number): boolean {
    return Boolean(this.#gateway?.holds(port)) || [...this.#forwarders.values()].some((each) => each.forwards(port));
  }

  /** Keeps a command as a job, and forwards the ports that it listens on. Returns the job's id. */
  adopt(command: Command): string {
    const id = String(this.jobs.size + 1);
    this.jobs.set(id, command);
    command.adopted.open();
    const runner = this.#homes.get(command);
    const loopback = runner?.setup.enclosure?.loopback;
    if (runner && loopback && !this.#origin && !this.#forwarders.get(loopback)?.runner.alive) {
      this.#forwarders.get(loopback)?.close();
      this.#forwarders.set(loopback, new PortForwarder(runner, this.#notify, (port) => this.isOwnPort(port)));
    }
    return id;
  }

  /** Resolves to the commands of those that were still running. */
  async stopJobs(): Promise<string[]> {
    const jobs = [...this.jobs.values()].filter(({ running }) => running);
    await Promise.all(jobs.map((job) => job.stop()));
    return jobs.map(({ text }) => text);
  }

  async close(): Promise<void> {
    await this.#probe;
    clearTimeout(this.#idle);
    if (this.#origin) this.#origin.parent.#sharers.delete(this);
    const stopped = await this.stopJobs();
    if (!this.#origin)
      for (const text of stopped) this.#notify(`Stopped a job that was still running: ${oneLine(text, 100)}`);
    for (const { pid } of this.#programs) signalGroup(pid);
    await Promise.all([...this.#runners].map((runner) => this.#retire(runner)));
    this.git.review();
    this.#mounts?.close();
    this.#gateway?.close();
    this.#loopback?.close();
    const scratch = this.#scratch;
    if (scratch) attempt(() => rmSync(scratch, { recursive: true, force: true }));
  }

  /** A sandboxed command may write for as long as a daemon of it lives. Any other is trusted only until it becomes a job. */
  #watchGit(command: Command, runner: Runner, isSandboxed: boolean, startedAt: number): void {
    const end = this.git.watch(isSandboxed, startedAt);
    if (!isSandboxed) return void Promise.race([command.exited, command.adopted.opened]).then(end);
    const look = (): void => {
      if (command.adopted.isOpen) this.git.review();
      if (runner.hasOrphans) setTimeout(look, ORPHAN_POLL_MS).unref();
      else end();
    };
    void command.ended.then(look);
  }

  /** Ends the sandboxes once nothing runs in them. Outside Linux's, there is no telling whether a daemon is left. */
  #rest(): void {
    const runners = [...this.#runners].filter(({ setup }) => setup.enclosure?.endsItsProcesses);
    if (this.#sharers.size > 0 || runners.some(({ busy }) => busy)) return void this.#idle?.refresh();
    for (const [key, { runner }] of this.#slots) if (runners.includes(runner)) this.#slots.delete(key);
    for (const runner of runners) void this.#retire(runner);
    // The gateway listens inside the loopback, and a fork's mounts are made there.
    if (this.#gateway || this.#mounts) return;
    this.#loopback?.close();
    this.#loopback = undefined;
  }

  async #retire(runner: Runner): Promise<void> {
    this.#obtainForwarder(runner)?.close();
    await runner.close();
    this.#runners.delete(runner);
  }

  #obtainForwarder(runner: Runner): PortForwarder | undefined {
    return [...this.#forwarders.values()].find((forwarder) => forwarder.runner === runner);
  }

  async #findMachineProblem(): Promise<string | undefined> {
    const sandbox = this.#sandbox;
    const problem =
      "problem" in sandbox
        ? sandbox.problem
        : await this.#launch(this.#makePlan(BARE)).then(
            (runner) => this.#retire(runner).then(() => undefined),
            ({ cause }: Error) => explainProbe(String(cause), sandbox.program),
          );
    this.#probeFailed = problem !== undefined;
    return problem;
  }

  get #scratchFolder(): string {
    this.#scratch ??= realpathSync(mkdtempSync(join(this.#origin?.scratch ?? tmpdir(), SCRATCH_PREFIX)));
    return this.#scratch;
  }

  #newControlFolder(): string {
    const control = join(this.#scratchFolder, `control${++this.#launched}`);
    mkdirSync(control, { mode: 0o700 });
    return control;
  }

  /** The sandbox that this command would get now. Throws where there is none. */
  async #planSandbox(access: Access, command: string): Promise<SandboxPlan> {
    if ("problem" in this.#sandbox) throw new Error(this.#sandbox.problem);
    this.#cachesFor ??= packageCaches(this.#paths, this.#env);
    const forWrites = access.write
      ? { ...this.#cachesFor(command), ...this.git.plan(this.#scratchFolder) }
      : { caches: [], gitControls: [] };
    return this.#makePlan(await withPlaceholders(await planConfinement(this.#paths, access, forWrites), this.#env));
  }

  #makePlan(confinement: Confinement): SandboxPlan {
    const program = "program" in this.#sandbox ? this.#sandbox.program : "";
    const findPlace = () => ({
      temp: this.tempFolder,
      tempInside: this.tempFolderIn(confinement),
      forkEntry: this.#mounts?.entry,
    });
    return makePlan(confinement, { program, env: this.#env, needs: this.#paths.needs, findPlace });
  }

  #program(name: string): string {
    return systemProgram(name, this.#env.PATH, this.#paths.folders);
  }

  /** How a sandbox with this access enters the session's namespaces, if it does. */
  async #enterLoopback(access: Access): Promise<string[] | undefined> {
    if (this.#origin?.sharesLoopback) return this.#origin.parent.#enterLoopback(access);
    const sandbox = this.#sandbox;
    if (process.platform !== "linux" || "problem" in sandbox) return undefined;
    // Only its user namespace lets such a root work on other users' files.
    if (access.network && !isContainersRoot()) return undefined;
    this.#loopback ??= new Loopback({
      bwrap: sandbox.program,
      nsenter: this.#program("nsenter"),
      bash: this.#program("bash"),
    });
    return this.#loopback.enter({ joinsNetwork: !access.network });
  }

  /** Kerf's own `rg` comes last on the path, so the user's wins. */
  async #addRipgrep(): Promise<void> {
    const { rgPath } = await import("@vscode/ripgrep");
    if (this.#env.PATH) this.#env.PATH += delimiter + dirname(rgPath);
  }

  async #obtainRunner(access: Access | undefined, command = ""): Promise<Runner> {
    (this.#idle ??= setTimeout(() => this.#rest(), REST_AFTER_MS).unref()).refresh();
    await (this.#hasRipgrep ??= this.#addRipgrep().catch(() => {}));
    const key = slotKey(access);
    const plan = access && (await this.#planSandbox(access, command));
    const slot = this.#slots.get(key);
    if (slot?.runner.hasRoom && slot.plan?.guards === plan?.guards) return slot.runner;
    if (slot && !slot.runner.busy && !this.#obtainForwarder(slot.runner)) await this.#retire(slot.runner);
    const next = access && plan ? await this.#launchSandbox(plan, access, command) : { runner: await this.#launch() };
    this.#slots.set(key, next);
    return next.runner;
  }

  /** A failed start is planned anew, since a path may have gone meanwhile. The last try has a loopback of its own. */
  async #launchSandbox(first: SandboxPlan, access: Access, command: string): Promise<Slot> {
    let plan = first;
    for (let tries = 1; tries < MOST_STARTS; tries++) {
      const runner = await this.#launch(plan, await this.#enterLoopback(access)).catch(() => undefined);
      if (runner) return { runner, plan };
      const failed = plan;
      plan = await this.#planSandbox(access, command);
      if (plan.guards === failed.guards) break;
    }
    return { runner: await this.#launch(plan), plan };
  }

  async #launch(plan?: SandboxPlan, entry?: string[]): Promise<Runner> {
    const control = this.#newControlFolder();
    const enclosure = plan?.enclose(control, entry);
    const programs = { bash: this.#program("bash"), cat: this.#program("cat") };
    const runner = new Runner({
      root: this.#paths.root,
      env: this.#env,
      control,
      programs,
      enclosure,
      entry: this.#mounts?.entry,
    });
    this.#runners.add(runner);
    const complaint = await runner.probe();
    if (complaint === undefined) return runner;
    await this.#retire(runner);
    throw new Error(`${enclosure ? "The sandbox" : "bash"} could not be started: ${complaint}`, { cause: complaint });
  }
}
