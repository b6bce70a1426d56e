import type { Limits, Spend } from "./entries.ts";
import { addUsage, NO_USAGE, type Usage } from "./model.ts";

export interface Charge {
  /** What the limit is charged: the cost, or the whole reservation when the cost is not known. */
  heldUsd: number;
  costUsd: number;
  usage: Usage;
  estimated: boolean;
}

/** The calls, dollars and time of one run. A subagent's budget draws on its parent's. */
export class Budget {
  readonly spend: Spend = { calls: 0, cost_usd: 0, estimated: false, usage: NO_USAGE };
  readonly limits: Limits;
  readonly startedAt: number;
  /** Work stops at `workUntil`, which leaves the wrap-up call until `endAt`. */
  readonly workUntil: number;
  readonly endAt: number;
  /** Settled charges and open reservations. */
  heldUsd = 0;
  /** Dollars that subagents must leave for this run's wrap-up call. */
  keptUsd = 0;
  readonly #parent?: Budget;
  readonly #reservations = new Set<{ usd: number; settled: Promise<void> }>();

  constructor(limits: Limits, startedAt: number, parent?: Budget) {
    this.limits = limits;
    this.startedAt = startedAt;
    this.#parent = parent;
    const allowed = Math.min((limits.seconds ?? Infinity) * 1000, (parent?.workUntil ?? Infinity) - startedAt);
    // The margin is for closing the log and printing the answer.
    this.endAt = startedAt + allowed - Math.min(300, allowed / 10);
    this.workUntil = this.endAt - Math.min(30_000, allowed / 5);
  }

  /** Some of the calls, with all of the dollars and time. A subagent's budget would end sooner. */
  share(calls: number): Budget {
    const { limits, startedAt, workUntil, endAt } = this;
    return Object.assign(new Budget({ ...limits, calls }, startedAt, this), { workUntil, endAt });
  }

  get callsLeft(): number {
    return Math.min((this.limits.calls ?? Infinity) - this.spend.calls, (this.#parent?.callsLeft ?? Infinity) - 1);
  }

  get usdLeft(): number {
    const inherited = this.#parent ? this.#parent.usdLeft - this.#parent.keptUsd : Infinity;
    return Math.min((this.limits.usd ?? Infinity) - this.heldUsd, inherited);
  }

  /** Resolves when a call in flight, such as another subagent's, is settled. Undefined if none can leave more to spend. */
  get dollarsFreed(): Promise<void> | undefined {
    const isOwnLimit = (this.limits.usd ?? Infinity) - this.heldUsd <= this.usdLeft;
    if (!isOwnLimit) return this.#parent?.dollarsFreed;
    const open = [...this.#reservations].filter(({ usd }) => usd > 0);
    return open.length > 0 ? Promise.race(open.map(({ settled }) => settled)) : undefined;
  }

  /** Counts one call and holds its worst-case cost. Returns the function that settles it. */
  reserve(usd: number): (charge: Charge) => void {
    const settleParent = this.#parent?.reserve(usd);
    this.spend.calls++;
    this.heldUsd += usd;
    let announce: () => void;
    const reservation = { usd, settled: new Promise<void>((resolve) => (announce = resolve)) };
    this.#reservations.add(reservation);
    return (charge) => {
      this.#reservations.delete(reservation);
      announce();
      settleParent?.(charge);
      this.heldUsd += charge.heldUsd - usd;
      this.spend.cost_usd += charge.costUsd;
      this.spend.usage = addUsage(this.spend.usage, charge.usage);
      this.spend.estimated ||= charge.estimated;
    };
  }
}
