import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { copyFileSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import type { Duplex } from "node:stream";
import { fileURLToPath } from "node:url";
import type { Capture } from "./capture.ts";
import { Channel } from "./channel.ts";
import { Command, latch, within } from "./command.ts";
import { CHANNEL_FDS, RUNNER_SCRIPT } from "./runner-script.ts";
import { listChildren, signalMarked } from "./strays.ts";

/** How to enter a sandbox. */
export interface Enclosure {
  /** The words before the runner's own. */
  prefix: string[];
  /** Where the control folder appears inside. */
  control: string;
  env: NodeJS.ProcessEnv;
  /** Every process in it ends when it does. */
  endsItsProcesses?: boolean;
  /** Names its loopback, where that is not the host's. Sandboxes may share one. */
  loopback?: string;
}

export interface RunnerSetup {
  root: string;
  env: NodeJS.ProcessEnv;
  /** An empty folder for the runner's script. Commands can't write there. */
  control: string;
  programs: { bash: string; cat: string };
  enclosure?: Enclosure;
  /** The words before the runner's own where there is no enclosure. */
  entry?: string[];
}

/** A channel at whose other end a watcher waits for the command with this id. */
interface WaitingChannel {
  id: string;
  channel: Channel;
}

const START_MS = 10_000;
const NODE_PRELOAD = fileURLToPath(new URL("./whole-output.cjs", import.meta.url));

/** Some programs split NODE_OPTIONS at spaces and keep the quotes, so only a value that needs them gets them. */
const nodeOptionValue = (text: string): string => (/[\s"\\]/.test(text) ? JSON.stringify(text) : text);

/** One long-lived process that starts commands, so that they share a sandbox and none pays for its start. */
export class Runner {
  readonly setup: RunnerSetup;
  readonly #child: ChildProcessWithoutNullStreams;
  readonly #commands = new Map<string, Command>();
  readonly #mark: string;
  readonly #ready = latch();
  readonly #gone = latch();
  readonly #channels: Channel[];
  #spare?: WaitingChannel;
  #used = false;
  #counter = 0;
  #confined = false;
  #complaint = "";

  constructor(setup: RunnerSetup) {
    const { root, env, control, programs, enclosure } = setup;
    this.setup = setup;
    this.#mark = `${process.pid}-${Date.now().toString(36)}-${basename(control)}`;
    writeFileSync(join(control, "runner"), RUNNER_SCRIPT);
    const inside = enclosure?.control ?? control;
    // A sandbox may not see Kerf's own files. What starts outside one, such as an editor, may outlast the control folder.
    if (enclosure) copyFileSync(NODE_PRELOAD, join(control, basename(NODE_PRELOAD)));
    const preload = `--require ${nodeOptionValue(enclosure ? join(inside, basename(NODE_PRELOAD)) : NODE_PRELOAD)}`;
    // -p keeps the runner from reading BASH_ENV. Commands still do.
    const [program, ...args] = [
      ...(enclosure?.prefix ?? setup.entry ?? []),
      programs.bash,
      "-p",
      `${inside}/runner`,
      programs.bash,
      programs.cat,
      inside,
      this.#mark,
      root,
    ];
    this.#child = spawn(program, args, {
      cwd: "/",
      env: { ...env, ...enclosure?.env, NODE_OPTIONS: `${env.NODE_OPTIONS ?? ""} ${preload}`.trim() },
      detached: true,
      // The script keeps descriptor 3 for its reports.
      stdio: ["pipe", "pipe", "pipe", "ignore", ...CHANNEL_FDS.map(() => "pipe" as const)],
    }) as ChildProcessWithoutNullStreams;
    this.#channels = CHANNEL_FDS.map((fd) => new Channel(fd, this.#child.stdio[fd] as Duplex, this.#mark));
    this.#child.stdin.on("error", () => {});
    this.#child.stderr.setEncoding("utf8").on("data", (text: string) => (this.#complaint += text.slice(0, 500)));
    let rest = "";
    this.#child.stdout.setEncoding("latin1").on("data", (text: string) => {
      const lines = (rest + text).split("\n");
      rest = lines.pop() ?? "";
      for (const line of lines) this.#hear(line);
    });
    this.#child.on("error", (error) => this.#lose(error.message)).on("exit", () => this.#lose(""));
    this.#child.on("close", () => this.#ready.open());
  }

  get pid(): number | undefined {
    return this.#child.pid;
  }

  get alive(): boolean {
    return !this.#gone.isOpen;
  }

  get busy(): boolean {
    return [...this.#commands.values()].some(({ running }) => running) || this.hasOrphans;
  }

  /** A process has outlived its command, and so has fallen to the sandbox's first process. */
  get hasOrphans(): boolean {
    return (
      this.alive &&
      this.setup.enclosure?.endsItsProcesses === true &&
      listChildren(listChildren(this.pid)[0]).length > 1
    );
  }

  /** It is alive, and can start one more command. */
  get hasRoom(): boolean {
    return this.#channels.some(({ isFree }) => isFree);
  }

  /** Resolves to what is wrong, if anything. In a sandbox, a write that must fail has been tried and has failed. */
  async probe(): Promise<string | undefined> {
    await within(START_MS, this.#ready.opened);
    if (!this.alive || !this.#ready.isOpen) return this.#complaint.trim() || "it did not start";
    return this.setup.enclosure && !this.#confined ? "it let a test write through" : undefined;
  }

  start(text: string, output: Capture, prelude = ""): Command {
    const opening = this.#spare?.channel.isFree ? this.#spare : this.#open();
    if (!opening) throw new Error("The shell has ended, or has no room for another command.");
    const { id, channel } = opening;
    this.#spare = undefined;
    this.#used = true;
    const signalGroup = (group: string, signal: string): void => this.#send("signal", group, signal);
    const command = new Command(text, output, channel, `${this.#mark}.${id}.`, signalGroup, prelude);
    this.#commands.set(id, command);
    void command.ended.then(() => {
      this.#commands.delete(id);
      // The next command's forks are made while the model thinks.
      this.#spare ??= this.#open();
    });
    return command;
  }

  /** Ends every process that was started here. */
  async close(): Promise<void> {
    await Promise.all([...this.#commands.values()].filter(({ running }) => running).map((command) => command.stop()));
    this.#child.stdin.end();
    // A daemon has left its command's group, and has to be looked for.
    if (this.#used && !this.setup.enclosure?.endsItsProcesses) signalMarked(`${this.#mark}.`, "SIGKILL");
    if (!(await within(1000, this.#gone.opened))) this.#child.kill("SIGKILL");
  }

  #open(): WaitingChannel | undefined {
    const channel = this.#channels.find(({ isFree }) => isFree);
    if (!channel) return undefined;
    const id = String(++this.#counter);
    this.#send("open", id, String(channel.fd));
    return { id, channel };
  }

  #send(verb: string, id: string, argument: string): void {
    this.#child.stdin.write(`${verb} ${id} ${argument}\n`);
  }

  #hear(line: string): void {
    const [id = "", event = "", value = ""] = line.split(" ");
    if (event !== "ready") return this.#commands.get(id)?.hear(event, value);
    this.#confined = value === "confined";
    this.#spare = this.#open();
    this.#ready.open();
  }

  #lose(why: string): void {
    this.#complaint += why;
    this.#gone.open();
    if (why) this.#ready.open();
    for (const command of this.#commands.values()) command.abandon();
    for (const channel of this.#channels) channel.close();
  }
}
