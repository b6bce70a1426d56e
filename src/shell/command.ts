import type { Capture } from "./capture.ts";
import type { Channel } from "./channel.ts";
import { markedProcesses, signalMarked } from "./strays.ts";
import { LONGEST_TIMER_MS } from "../base/signals.ts";

const DRAIN_MS = 150;
const SLOW_DRAIN_MS = 2000;
const START_MS = 2000;
/** Short enough to fit the margin that a time limit keeps. */
const GRACE_MS = 200;

/** Waits for `event`, for at most `ms`. Resolves to whether it came. */
export function within(ms: number, event: Promise<unknown>, signal?: AbortSignal): Promise<boolean> {
  return new Promise((resolve) => {
    const settle = (came: boolean): void => {
      clearTimeout(timer);
      signal?.removeEventListener("abort", giveUp);
      resolve(came);
    };
    const giveUp = (): void => settle(false);
    const timer = setTimeout(giveUp, signal?.aborted ? 0 : Math.min(ms, LONGEST_TIMER_MS));
    signal?.addEventListener("abort", giveUp);
    void event.then(() => settle(true));
  });
}

export function latch(): { opened: Promise<void>; open(): void; isOpen: boolean } {
  const gate = { opened: Promise.resolve(), open: (): void => {}, isOpen: false };
  gate.opened = new Promise((resolve) => {
    gate.open = () => {
      gate.isOpen = true;
      resolve();
    };
  });
  return gate;
}

/** One command and whatever it starts. */
export class Command {
  readonly text: string;
  /** Shell code of Kerf's own that runs first, on the same line. */
  readonly prelude: string;
  readonly output: Capture;
  readonly startedAt = Date.now();
  /** Undefined while the shell runs, and null if it was lost. */
  exitCode?: number | null;
  /** Opens when it becomes a job. */
  readonly adopted = latch();
  /** Kerf ended it, at the wish of the user or the model. */
  wasStopped = false;
  readonly #mark: string;
  readonly #signalGroup: (group: string, signal: string) => void;
  readonly #channel: Channel;
  readonly #started = latch();
  readonly #exited = latch();
  readonly #groupGone = latch();
  readonly #outputClosed = latch();
  #group = "";
  #lingers = false;

  constructor(
    text: string,
    output: Capture,
    channel: Channel,
    mark: string,
    signalGroup: (group: string, signal: string) => void,
    prelude = "",
  ) {
    this.text = text;
    this.prelude = prelude;
    this.output = output;
    this.#mark = mark;
    this.#signalGroup = signalGroup;
    this.#channel = channel;
    channel.run(prelude + text, {
      onData: (chunk) => output.add(chunk),
      onEnd: () => {
        output.close();
        this.#outputClosed.open();
      },
    });
  }

  /** The shell has ended. */
  get exited(): Promise<void> {
    return this.#exited.opened;
  }

  /** Nothing that it started is left. */
  get ended(): Promise<unknown> {
    return Promise.all([this.#groupGone.opened, this.#outputClosed.opened]);
  }

  get running(): boolean {
    return !this.#exited.isOpen || !this.#outputClosed.isOpen || !this.#groupGone.isOpen;
  }

  /** Takes a report from the runner. */
  hear(event: string, value: string): void {
    if (event === "started") {
      this.#group = value;
      this.#started.open();
    } else if (event === "lingers") this.#lingers = true;
    else if (event === "gone") this.#groupGone.open();
    else if (event === "exited") {
      this.exitCode = Number(value);
      this.#exited.open();
      if (!this.#lingers) this.#groupGone.open();
    }
  }

  /** After the shell's exit, a short wait for its last output and its helpers. A child may stay for good. */
  async drain(): Promise<void> {
    if ((await within(DRAIN_MS, this.ended)) || !this.#exited.isOpen) return;
    // With nothing of the command's left, the machine is only slow.
    const isLeft = process.platform === "linux" ? markedProcesses(this.#mark).length > 0 : this.#lingers;
    if (!isLeft) await within(SLOW_DRAIN_MS, this.ended);
  }

  /** TERM, then KILL, to everything that it started. */
  async stop(): Promise<void> {
    this.wasStopped ||= this.running;
    await within(START_MS, this.#started.opened);
    for (const signal of ["SIGTERM", "SIGKILL"] as const) {
      if (this.#group && !this.#groupGone.isOpen) this.#signalGroup(this.#group, signal);
      signalMarked(this.#mark, signal);
      await within(GRACE_MS, Promise.all([this.exited, this.#outputClosed.opened]));
    }
    this.abandon();
  }

  /** Stops listening, as when the runner is gone. */
  abandon(): void {
    this.exitCode ??= null;
    if (!this.#outputClosed.isOpen) this.#channel.close();
    for (const gate of [this.#started, this.#exited, this.#groupGone]) gate.open();
  }
}
