import { type ChildProcess, spawn } from "node:child_process";
import type { Socket } from "node:net";
import { oneLine } from "../../base/text.ts";
import type { Order, OrderOutcome, OrderProgress, Report } from "./protocol.ts";

/** The engine's process. It takes one order at a time, and ends with Kerf. */
export class EngineProcess {
  readonly #child: ChildProcess;
  readonly #ended: Promise<void>;
  #listener?: (report: Report) => void;
  #errorOutput = "";
  #running = true;

  constructor(engineFolder: string, env: NodeJS.ProcessEnv) {
    const child = spawn(process.execPath, ["-e", ENGINE_PROGRAM], {
      cwd: engineFolder,
      env,
      // Ctrl-C stops a reply, and must not cost the loaded model.
      detached: true,
      stdio: ["ignore", "ignore", "pipe", "ipc"],
    });
    this.#child = child;
    child.stderr?.on("data", (chunk: Buffer) => (this.#errorOutput = (this.#errorOutput + String(chunk)).slice(-2000)));
    child.on("message", (report: Report) => this.#listener?.(report));
    this.#ended = new Promise<string>((resolve) => {
      child.on("error", ({ message }) => resolve(message));
      child.on("close", (code, signal) =>
        resolve(signal === "SIGKILL" ? "killed, perhaps for lack of memory" : (signal ?? `exit code ${code}`)),
      );
    }).then((how) => {
      this.#running = false;
      this.#listener?.({ type: "failed", message: `Its process ended (${how}).` });
    });
  }

  get running(): boolean {
    return this.#running;
  }

  /** Resolves once the process is free again, which after an abort may take a moment. */
  ask(order: Order, signal: AbortSignal, onProgress?: (progress: OrderProgress) => void): Promise<OrderOutcome> {
    const send = (message: Order): void => void this.#child.send(message, () => {});
    const stop = (): void => ("load" in order ? void this.close() : send({ stop: true }));
    this.#errorOutput = "";
    this.#holdKerfOpen(true);
    return new Promise((resolve) => {
      this.#listener = (report) => {
        if (report.type === "delta" || report.type === "reading") {
          if (!signal.aborted) onProgress?.(report);
          return;
        }
        this.#listener = undefined;
        signal.removeEventListener("abort", stop);
        this.#holdKerfOpen(false);
        const said = this.#errorOutput.trim().split("\n").slice(-3).join(" ");
        resolve(report.type === "failed" ? { ...report, message: oneLine(`${report.message} ${said}`, 600) } : report);
      };
      signal.addEventListener("abort", stop);
      send(order);
    });
  }

  close(): Promise<void> {
    this.#listener?.({ type: "failed", message: "It was stopped." });
    this.#holdKerfOpen(true);
    this.#child.kill("SIGKILL");
    return this.#ended;
  }

  /** An idle model keeps no program from ending. */
  #holdKerfOpen(held: boolean): void {
    for (const handle of [this.#child, this.#child.channel, this.#child.stderr as Socket | null])
      handle?.[held ? "ref" : "unref"]();
  }
}
