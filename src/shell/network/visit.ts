// One command's connections out of the sandbox: which may be made, and what came of them.
import { randomUUID } from "node:crypto";
import type { CommandEffect, ConnectEffect } from "../../core/tool.ts";
import { nameTarget } from "../../net/hosts.ts";
import { within } from "../command.ts";
import type { ConnectionRules } from "../confinement.ts";

/** Whoever can put a connection to the gate, and so to the user. */
export interface Sponsor {
  command: CommandEffect;
  canAsk: boolean;
  /** Resolves to the refusal, if there is one. */
  permit(effect: ConnectEffect): Promise<string | undefined>;
}

/** Past this many, a command's refusals are neither asked about nor listed. */
const MOST_REFUSALS = 10;

export class Visit {
  /** The proxy knows the command by this. */
  readonly token = randomUUID();
  readonly mayWrite: boolean;
  readonly reached = new Set<string>();
  /** What the user has said yes to, for this command alone. */
  readonly granted = new Set<string>();
  readonly #rules: ConnectionRules;
  readonly #command?: CommandEffect;
  readonly #answers = new Map<string, Promise<string | undefined>>();
  readonly #problems = new Map<string, string>();
  #sponsor?: Sponsor;
  #told = 0;
  #asking = 0;
  #askingSince = 0;
  #askedMs = 0;

  constructor(rules: ConnectionRules, mayWrite: boolean, sponsor?: Sponsor) {
    this.#rules = rules;
    this.mayWrite = mayWrite;
    this.#sponsor = sponsor;
    this.#command = sponsor?.command;
  }

  get canAsk(): boolean {
    return this.#sponsor?.canAsk ?? false;
  }

  /** Resolves to the refusal, if there is one. The user is asked once about a host, however many connections go there. */
  async admit(target: ConnectEffect): Promise<string | undefined> {
    const effect = { ...target, command: this.#command };
    const name = nameTarget(target);
    const { decision, why, remedy = "" } = this.#rules.judge(effect);
    if (decision === "allow" || (decision === "ask" && this.granted.has(name))) return undefined;
    const isAsked = decision === "ask" && this.canAsk;
    if (this.#sponsor && !this.#answers.has(name) && this.#problems.size + this.#asking < MOST_REFUSALS)
      this.#answers.set(name, this.#ask(this.#sponsor, effect));
    const answer = await this.#answers.get(name);
    if (decision === "ask" && this.granted.has(name)) return undefined;
    const refusal = `The connection to ${name} was refused: ${why}. ${remedy}`.trim();
    return this.noteProblem(name, answer ?? refusal, answer && isAsked ? "" : refusal);
  }

  noteReached(name: string): void {
    this.reached.add(name);
    this.#rules.report(`A command reached ${name}.`);
  }

  /** Keeps `text` for the model, and returns it. The user is told `forUser`, unless that is empty. */
  noteProblem(name: string, text: string, forUser = text): string {
    if (this.#problems.has(name) || this.#problems.size >= MOST_REFUSALS) return text;
    this.#problems.set(name, text);
    if (forUser) this.#rules.report(forUser);
    return text;
  }

  /** The problems that the model has not been told of. */
  takeProblems(): string[] {
    const news = [...this.#problems.values()].slice(this.#told);
    this.#told = this.#problems.size;
    return news;
  }

  /** As `within`, but the time that the user takes to answer does not count. */
  async within(ms: number, event: Promise<unknown>, signal: AbortSignal): Promise<boolean> {
    for (let left = ms, counted = 0; left > 0 && !signal.aborted; counted += left) {
      if (await within(left, event, signal)) return true;
      await this.settle();
      left = this.#askedMs - counted;
    }
    return false;
  }

  /** Resolves once no question is open. */
  async settle(): Promise<void> {
    while (this.#asking > 0) await Promise.all(this.#answers.values());
  }

  /** Its call is over, so from now on the rules alone decide. */
  async stopAsking(): Promise<void> {
    this.#sponsor = undefined;
    await this.settle();
  }

  async #ask(sponsor: Sponsor, effect: ConnectEffect): Promise<string | undefined> {
    if (this.#asking++ === 0) this.#askingSince = Date.now();
    const refusal = await sponsor.permit(effect).catch(() => `Nobody answered for ${nameTarget(effect)}.`);
    if (--this.#asking === 0) this.#askedMs += Date.now() - this.#askingSince;
    if (!refusal) this.granted.add(nameTarget(effect));
    return refusal;
  }
}
