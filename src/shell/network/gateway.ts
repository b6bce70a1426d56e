// The ways out of a sandbox's network: ports that lead to the same ports of the user's, and a proxy for other hosts.
// Kerf listens inside that network itself, so no process stays behind to relay.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { type AddressInfo, connect, createServer, type Server, type Socket } from "node:net";
import { withPort } from "../../net/hosts.ts";
import type { Command } from "../command.ts";
import type { ConnectionRules } from "../confinement.ts";
import { LOOPBACK, makeProxy, pinTo } from "./proxy.ts";
import { type Sponsor, Visit } from "./visit.ts";

/** Above the ports that Linux hands out. Each network has its own. */
const PROXY_PORT = 61_080;

/** Runs in the sandbox's network. It sends Kerf a listening socket for each port and kind of address, and ends. */
const LISTENER = `const { once } = require("events");
(async () => {
  for (const port of process.argv.slice(1).map(Number))
    for (const host of ["127.0.0.1", "::1"]) {
      const server = require("net").createServer().listen(port, host);
      const code = await once(server, "listening").then(() => undefined, (error) => error.code);
      await new Promise((sent) => process.send({ port, code }, code ? undefined : server, sent));
      if (code) break;
    }
  process.on("message", () => process.exit()).send({});
})();`;

function proxyVariables(token: string, port: number): Record<string, string> {
  const proxy = `http://kerf:${token}@127.0.0.1:${port}`;
  const own = "localhost,127.0.0.1,::1,0.0.0.0,.localhost";
  const usual = { HTTP_PROXY: proxy, HTTPS_PROXY: proxy, ALL_PROXY: proxy, NO_PROXY: own };
  return {
    ...usual,
    ...Object.fromEntries(Object.entries(usual).map(([name, value]) => [name.toLowerCase(), value])),
    YARN_HTTP_PROXY: proxy,
    YARN_HTTPS_PROXY: proxy,
    NODE_USE_ENV_PROXY: "1",
    // It would ask for the registry during `npm test`.
    npm_config_update_notifier: "false",
  };
}

export class Gateway {
  readonly #rules: ConnectionRules;
  readonly #enter?: () => Promise<string[] | undefined>;
  readonly #servers = new Map<number, Server[]>();
  readonly #sockets = new Set<Socket>();
  readonly #visits = new Map<string, Visit>();
  readonly #running = new Set<Visit>();
  readonly #serveProxy: (socket: Socket) => void;
  #proxyPort = PROXY_PORT;
  #opening = Promise.resolve();
  #isClosed = false;

  /** `enter` gives the words that enter the network. Without it, that is the machine's own, as on a Mac. */
  constructor(rules: ConnectionRules, enter?: () => Promise<string[] | undefined>) {
    this.#rules = rules;
    this.#enter = enter;
    this.#serveProxy = makeProxy(rules, this.#visits);
  }

  /** Whether it is Kerf that listens at this port of the sandbox. */
  holds(port: number): boolean {
    return this.#servers.has(port);
  }

  /** Readies the ways out for a command. `granted` has a yes from before. `prelude` is shell code to run first. */
  async begin(
    command: { mayWrite: boolean; usesProxy: boolean; granted: readonly string[] },
    sponsor?: Sponsor,
  ): Promise<{ visit: Visit; prelude: string }> {
    const visit = new Visit(this.#rules, command.mayWrite, sponsor);
    for (const name of command.granted) visit.granted.add(name);
    this.#running.add(visit);
    if (command.mayWrite) await (this.#opening = this.#opening.then(() => this.#openPorts()));
    if (!command.usesProxy || !this.#servers.get(this.#proxyPort)?.length) return { visit, prelude: "" };
    this.#visits.set(visit.token, visit);
    const variables = Object.entries(proxyVariables(visit.token, this.#proxyPort));
    return { visit, prelude: `export ${variables.map((pair) => pair.join("=")).join(" ")}; ` };
  }

  /** The visit lasts as long as its command, or ends now if that did not start. */
  follow(visit: Visit, command?: Command): void {
    void Promise.resolve(command?.ended).then(() => this.#running.delete(visit));
  }

  close(): void {
    this.#isClosed = true;
    for (const server of [...this.#servers.values()].flat()) server.close();
    for (const socket of this.#sockets) socket.destroy();
  }

  async #openPorts(): Promise<void> {
    if (!this.#enter) return this.#servers.size > 0 ? undefined : this.#listenHere();
    const granted = [...this.#running].flatMap((visit) => [...visit.granted]);
    const grantedPorts = granted.flatMap((name) => /^localhost:(\d+)$/.exec(name)?.[1] ?? []).map(Number);
    const wanted = new Set([PROXY_PORT, ...this.#rules.openPorts(), ...grantedPorts]);
    for (const [port, servers] of this.#servers) {
      if (wanted.has(port)) continue;
      for (const server of servers) server.close();
      this.#servers.delete(port);
    }
    const missing = [...wanted].filter((port) => !this.#servers.has(port));
    const entry = missing.length > 0 && (await this.#enter());
    if (entry) await this.#listenInside(entry, missing);
  }

  async #listenHere(): Promise<void> {
    const server = createServer().listen(0, "127.0.0.1");
    await once(server, "listening");
    this.#proxyPort = (server.address() as AddressInfo).port;
    this.#adopt(this.#proxyPort, server);
  }

  async #listenInside(entry: readonly string[], ports: number[]): Promise<void> {
    const [program = "", ...args] = [...entry, process.execPath, "-e", LISTENER, ...ports.map(String)];
    const failures = new Map<number, string>();
    for (const port of ports) this.#servers.set(port, []);
    const child = spawn(program, args, { cwd: "/", env: {}, stdio: ["ignore", "ignore", "ignore", "ipc"] });
    child.on("message", ({ port, code = "" }: { port?: number; code?: string }, server) => {
      if (!port) child.send("end", () => {});
      else if (server) this.#adopt(port, server as Server);
      else failures.set(port, code);
    });
    await once(child, "exit").catch(() => {});
    for (const port of ports.filter((each) => !this.#servers.get(each)?.length)) {
      const code = failures.get(port);
      // The command that has the port may end. Other failures would only come again.
      if (code === "EADDRINUSE") this.#servers.delete(port);
      const why = code === "EADDRINUSE" ? "a command in the sandbox listens there" : (code ?? "Node did not start");
      this.#rules.report(`${port === PROXY_PORT ? "The proxy" : `localhost:${port}`} could not be opened: ${why}.`);
    }
  }

  #adopt(port: number, server: Server): void {
    if (this.#isClosed) return void server.close();
    this.#servers.set(port, [...(this.#servers.get(port) ?? []), server]);
    server.unref().on("error", () => {});
    server.on("connection", (socket) => {
      this.#track(socket);
      if (port === this.#proxyPort) this.#serveProxy(socket);
      else this.#forward(socket, port);
    });
  }

  /** Plain TCP does not say which command it is from, so the commands that are running answer for it together. */
  #forward(inner: Socket, port: number): void {
    const target = { host: "localhost", port };
    const name = withPort(target);
    const writers = [...this.#running].filter(({ mayWrite }) => mayWrite);
    const { decision } = this.#rules.judge({ kind: "connect", ...target, isPrivate: true });
    const isOpen = decision === "ask" ? writers.some(({ granted }) => granted.has(name)) : decision === "allow";
    if (!isOpen || (writers.length === 0 && this.#running.size > 0)) return void inner.resetAndDestroy();

    const outer = connect({ ...target, lookup: pinTo(LOOPBACK), autoSelectFamily: true, allowHalfOpen: true });
    const explain = (): void => {
      for (const visit of writers) visit.noteProblem(name, `${name} is open, but nothing of the user's listens there.`);
    };
    this.#track(outer).once("error", explain);
    outer.once("connect", () => {
      outer.off("error", explain);
      for (const visit of writers) if (writers.length === 1 || visit.granted.has(name)) visit.reached.add(name);
      this.#rules.report(`A command reached ${name}.`);
    });
    inner.allowHalfOpen = true;
    outer.on("error", () => inner.destroy()).setNoDelay();
    inner.on("error", () => outer.destroy()).setNoDelay();
    inner.pipe(outer).pipe(inner);
  }

  #track(socket: Socket): Socket {
    this.#sockets.add(socket);
    return socket.on("error", () => {}).on("close", () => this.#sockets.delete(socket));
  }
}
