// A command's way to hosts and to the user's ports. Until a rule or a command needs one, nothing is loaded or started.
import type { CommandEffect, ConnectEffect, ToolContext } from "../core/tool.ts";
import { findTargets, nameTarget } from "../net/hosts.ts";
import { type Command, within } from "../shell/command.ts";
import type { Access, ConnectionRules } from "../shell/confinement.ts";
import type { Sponsor, Visit } from "../shell/network/visit.ts";
import { listListeners } from "../shell/ports.ts";
import type { Shell } from "../shell/shell.ts";
import { SANDBOX_NEEDS } from "../toolchains/index.ts";
import { NO_NETWORK, OFFLINE_HINT } from "./sandbox-hints.ts";

const FETCHES = [
  /\b(curl|wget)\b[^|;&]{0,200}\s[\w-]+\.[a-z]|\bgit\b[^|;&]{0,200} (clone|fetch|pull|ls-remote|submodule)\b/,
  ...SANDBOX_NEEDS.flatMap(({ fetches }) => fetches ?? []),
];
const LOCAL_PORT = /(?:localhost|127\.0\.0\.1|::1)\b[^\d\n]{1,20}(\d{2,5})(?![\d.]\d)/g;
const TRY_AGAIN =
  'The sandbox had no network. If the command needs a host, run it again: Kerf now gives it a proxy, where each new host needs approval. A program that ignores HTTPS_PROXY needs access: "network".';

/** What a shell's commands have shown so far. */
interface Needs {
  wantsProxy: boolean;
  /** What the user said yes to too late for a command. It holds for that command's next run. */
  grants: Map<string, string[]>;
}

const needsByShell = new WeakMap<Shell, Needs>();
const connectionsByJob = new WeakMap<Command, Connections>();

/** What has gone wrong with a job's connections since the model last heard. `output` is what it has printed since. */
export const explainJob = async (job: Command, output: string, context: ToolContext): Promise<string | undefined> =>
  connectionsByJob.get(job)?.explainLater(output, context);

/** Lets a command's connections be put to the gate, as a part of its call. */
export const makeSponsor = (command: CommandEffect, { permit, canAsk }: ToolContext): Sponsor => ({
  command,
  canAsk,
  permit: (effect) =>
    permit({
      effects: [effect],
      subject: `the connection to ${nameTarget(effect)}`,
      preview: { kind: "command", text: command.command },
      parts: [{ name: "connect", input: { host: effect.host, port: effect.port, command: command.command } }],
    }),
});

const findLocalPorts = (text: string): number[] => [...text.matchAll(LOCAL_PORT)].map(([, port]) => Number(port));

/** Leaves out the user's own proxy, which would be a way to every host. */
function findPortsToOpen(text: string, { upstream: { httpProxy, httpsProxy } }: ConnectionRules): number[] {
  const proxies = findLocalPorts(`${httpProxy}\n${httpsProxy}`);
  return findLocalPorts(text).filter((port) => !proxies.includes(port));
}

/** A guess that only saves a step: any other command gets the proxy once one has failed for want of it. */
function mayFetch(text: string, env: NodeJS.ProcessEnv): boolean {
  // It has to leave the sandbox in any case, so a question about its host would be one too many.
  if (SANDBOX_NEEDS.some(({ installsOutside }) => installsOutside?.(text, env))) return false;
  return FETCHES.some((pattern) => pattern.test(text)) || findTargets(text).some(({ host }) => host !== "localhost");
}

export class Connections {
  readonly #shell: Shell;
  readonly #rules?: ConnectionRules;
  readonly #text: string;
  readonly #access?: Access;
  readonly #sponsor?: Sponsor;
  readonly #needs: Needs;
  readonly #askedPorts = new Set<number>();
  #visit?: Visit;
  /** What the user said yes to only after the command had ended. */
  #grantedLate: string[] = [];
  #hadProxy = false;

  constructor(shell: Shell, request: { command: string; access?: Access; sponsor?: Sponsor }) {
    this.#shell = shell;
    this.#rules = shell.setup.paths.connections;
    this.#text = request.command;
    this.#access = request.access;
    this.#sponsor = request.sponsor;
    this.#needs = needsByShell.get(shell) ?? { wantsProxy: false, grants: new Map() };
    needsByShell.set(shell, this.#needs);
  }

  /** The hosts that the command has reached, if any. */
  get reached(): string[] | undefined {
    return this.#visit?.reached.size ? [...this.#visit.reached] : undefined;
  }

  /** Opens what the command needs, and calls `start`. */
  async open(start: (prelude: string) => Promise<Command>): Promise<Command> {
    const command = await this.#open(start);
    connectionsByJob.set(command, this);
    return command;
  }

  async #open(start: (prelude: string) => Promise<Command>): Promise<Command> {
    const rules = this.#rules;
    if (!rules || !this.#access || this.#access.network) return start("");
    const { write: mayWrite } = this.#access;
    const granted = mayWrite ? [...(this.#needs.grants.get(this.#text) ?? []), ...(this.#access.granted ?? [])] : [];
    const hasHosts = rules.opensHosts() || granted.some((name) => !name.startsWith("localhost:"));
    const usesProxy = mayWrite && (this.#needs.wantsProxy || hasHosts || mayFetch(this.#text, this.#shell.setup.env));
    const isNeeded = usesProxy || (mayWrite && granted.length + rules.openPorts().length > 0);
    this.#hadProxy = usesProxy;
    const gateway = await this.#shell.gateway(isNeeded);
    if (!gateway) return start("");
    this.#needs.grants.delete(this.#text);
    const { visit, prelude } = await gateway.begin({ mayWrite, usesProxy, granted }, this.#sponsor);
    this.#visit = visit;
    let command: Command | undefined;
    try {
      command = await start(prelude);
      return command;
    } finally {
      gateway.follow(visit, command);
    }
  }

  /** As `within`, but the time that the user takes over a question does not count. */
  within(ms: number, event: Promise<unknown>, signal: AbortSignal): Promise<boolean> {
    return this.#visit ? this.#visit.within(ms, event, signal) : within(ms, event, signal);
  }

  /** Call it before the call's result is given, so that no question outlasts the call. */
  async stopAsking(): Promise<void> {
    const inTime = new Set(this.#visit?.granted);
    await this.#visit?.stopAsking();
    this.#grantedLate = [...(this.#visit?.granted ?? [])].filter((name) => !inTime.has(name));
  }

  /** What the model should know of how the connections went, or else `hint`, which is from the output alone. */
  async explain(output: string, status: number | null, hint?: string): Promise<string | undefined> {
    const problems = this.#visit?.takeProblems() ?? [];
    if (problems.length > 0) return problems.join(" ");
    const access = this.#access;
    const rules = this.#rules;
    if (status === 0 || !access?.write || access.network || !rules) return hint;
    if (this.#grantedLate.length > 0) {
      this.#keepGrants();
      return `The command gave up before the user allowed ${this.#grantedLate.join(", ")}. Run the same command again.`;
    }
    if (hint !== OFFLINE_HINT) return hint;

    const ports = findPortsToOpen(`${output}\n${this.#text}`, rules);
    if (ports.length > 0) return (await this.#askForPort(rules, ports, this.#sponsor)) ?? hint;
    if (this.#hadProxy) return hint;
    this.#needs.wantsProxy = true;
    return TRY_AGAIN;
  }

  /** As `explain`, for a job. A server may well outlive a refusal, so its exit code plays no part. */
  async explainLater(output: string, context: ToolContext): Promise<string | undefined> {
    const problems = this.#visit?.takeProblems() ?? [];
    if (problems.length > 0) return problems.join(" ");
    const rules = this.#rules;
    if (!rules || !this.#access?.write || this.#access.network || !NO_NETWORK.test(output)) return undefined;
    const ports = findPortsToOpen(output, rules).filter((port) => !this.#askedPorts.has(port));
    const sponsor = this.#sponsor && makeSponsor(this.#sponsor.command, context);
    return ports.length > 0 ? this.#askForPort(rules, ports, sponsor) : undefined;
  }

  #keepGrants(...more: string[]): void {
    this.#needs.grants.set(this.#text, [...(this.#visit?.granted ?? []), ...more]);
  }

  /** A closed port refuses at once, so it can only be asked about afterwards, where the user has a server there. */
  async #askForPort(rules: ConnectionRules, named: number[], sponsor?: Sponsor): Promise<string | undefined> {
    const usersPorts = listListeners("self");
    const port = named.find((each) => usersPorts.has(each) && !this.#shell.isOwnPort(each));
    if (!port) return undefined;
    this.#askedPorts.add(port);
    const effect: ConnectEffect = { kind: "connect", host: "localhost", port, isPrivate: true };
    const name = nameTarget(effect);
    const { decision, why, remedy } = rules.judge(effect);
    // It has a rule, and the user has been told why it could not be opened.
    if (decision === "allow") return undefined;
    const forUser = `The connection to ${name} was refused: ${why}. ${remedy}`;
    const refusal = sponsor ? await sponsor.permit(effect) : forUser;
    if (refusal && !(decision === "ask" && sponsor?.canAsk)) rules.report(forUser);
    if (!refusal) this.#keepGrants(name);
    return (
      refusal ?? `The sandbox had closed the user's ${name}. They have now allowed it: run the same command again.`
    );
  }
}
