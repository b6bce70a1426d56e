// Makes servers in the sandbox's own network reachable on the host's loopback.
import { readFileSync } from "node:fs";
import { createServer, type Server, type Socket } from "node:net";
import { join } from "node:path";
import { attempt, shellQuote } from "../workspace/paths.ts";
import { Capture } from "./capture.ts";
import type { Command } from "./command.ts";
import type { Runner } from "./runner.ts";
import { listChildren } from "./strays.ts";

const POLL_MS = 200;

/**
 * Runs inside. It keeps one spare connection to the host's socket; when the host writes an address on it, it dials
 * that address and joins the two. The host never dials anything that the sandbox could have put in place.
 */
const RELAY = `const net = require("net");
process.title = "kerf-relay";
(function offer() {
  const outer = net.connect({ path: process.argv[1], allowHalfOpen: true }).on("error", () => {});
  outer.once("data", (address) => {
    offer();
    const [host, port] = String(address).split(" ");
    const inner = net.connect({ host, port: Number(port), allowHalfOpen: true }).on("error", () => outer.destroy());
    outer.on("close", () => inner.end()).write("!");
    outer.pipe(inner).pipe(outer);
  });
})();`;

/** The loopback address of each listening port, in the network of this process. */
export function listListeners(pid: number | string | undefined): Map<number, string> {
  const read = (path: string): string => attempt(() => readFileSync(path, "latin1")) ?? "";
  const rows = (read(`/proc/${pid}/net/tcp6`) + read(`/proc/${pid}/net/tcp`)).matchAll(
    /^\s*\d+: (\w+):(\w{4}) \S+ 0A /gm,
  );
  return new Map(
    [...rows].map(([, address = "", port = ""]) => [
      Number.parseInt(port, 16),
      /^0{24}01/.test(address) ? "::1" : "127.0.0.1",
    ]),
  );
}

export class PortForwarder {
  readonly runner: Runner;
  readonly #notify: (message: string) => void;
  readonly #isTaken: (port: number) => boolean;
  readonly #servers = new Map<number, Server>();
  readonly #sockets = new Set<Socket>();
  readonly #spares: Socket[] = [];
  readonly #waiting: { visitor: Socket; address: string }[] = [];
  readonly #timer: NodeJS.Timeout;
  #gate?: Server;
  #relay?: Promise<Command | undefined>;

  /** `isTaken` tells the ports at which Kerf already listens, on either side. */
  constructor(runner: Runner, notify: (message: string) => void, isTaken: (port: number) => boolean) {
    this.#isTaken = isTaken;
    this.runner = runner;
    this.#notify = notify;
    this.#timer = setInterval(() => this.#sync(), POLL_MS).unref();
  }

  forwards(port: number): boolean {
    return this.runner.alive && this.#servers.has(port);
  }

  close(): void {
    clearInterval(this.#timer);
    for (const server of [this.#gate, ...this.#servers.values()]) server?.close();
    for (const socket of this.#sockets) socket.destroy();
    void this.#relay?.then((relay) => relay?.stop());
  }

  #sync(): void {
    const open = listListeners(listChildren(this.runner.pid)[0]);
    for (const [port, server] of this.#servers) {
      if (open.has(port)) continue;
      server.close();
      this.#servers.delete(port);
    }
    for (const [port, host] of open) if (!this.#servers.has(port) && !this.#isTaken(port)) this.#forward(port, host);
  }

  #forward(port: number, host: string): void {
    const server = createServer({ allowHalfOpen: true, pauseOnConnect: true }, (visitor) => {
      this.#waiting.push({ visitor: this.#track(visitor), address: `${host} ${port}` });
      this.#relay ??= this.#startRelay().catch(() => undefined);
      this.#pair();
    });
    server.on("error", (error) => this.#notify(`Port ${port} of the sandbox could not be forwarded: ${error.message}`));
    server
      .listen(port, "127.0.0.1", () => this.#notify(`A server in the sandbox is at http://localhost:${port}`))
      .unref();
    this.#servers.set(port, server);
  }

  async #startRelay(): Promise<Command> {
    const { control, enclosure } = this.runner.setup;
    this.#gate = createServer({ allowHalfOpen: true }, (spare) => {
      this.#spares.push(this.#track(spare));
      this.#pair();
    });
    this.#gate
      .on("error", () => {})
      .listen(join(control, "ports"))
      .unref();
    const words = [process.execPath, "-e", RELAY, `${enclosure?.control}/ports`];
    return this.runner.start(`NODE_OPTIONS= exec ${words.map(shellQuote).join(" ")}`, new Capture("", Infinity));
  }

  #pair(): void {
    while (this.#waiting.length > 0 && this.#spares.length > 0) {
      const next = this.#waiting.shift();
      const spare = this.#spares.shift();
      if (!next || !spare) return;
      const { visitor, address } = next;
      spare.on("close", () => visitor.end()).write(address);
      visitor.on("close", () => spare.destroy());
      spare.once("data", (first: Buffer) => {
        visitor.write(first.subarray(1));
        visitor.pipe(spare).pipe(visitor);
      });
    }
  }

  #track(socket: Socket): Socket {
    this.#sockets.add(socket);
    return socket.on("error", () => {}).on("close", () => this.#sockets.delete(socket));
  }
}
