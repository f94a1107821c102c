import { At } from './arena';

/** What one call of each codelet has lately taken, in nanoseconds, or 0 before the first. It only steers choices. */
export const enum Cost {
  /** Below this, handing a task to another core costs more than running it. */
  Tiny = 280,
  /** The same for an elaborate task, which costs more to queue, and whose time includes finding its views. */
  Elaborate = 500,
  /** With no other core to take it, queueing only pays for itself by letting messages go first. */
  TinyAlone = 1_000,
  /** From here on every call is timed, since reading the clock no longer shows. */
  AlwaysTimed = 5_000,
  /** Below this, the rank's own thread may run the kernel without holding up its messages. */
  Short = 250_000,
  Max = 1 << 30,
}

export function costOf(words: Int32Array, codelet: number): number {
  return words[At.Costs + codelet];
}

export function costsLessThan(words: Int32Array, codelet: number, limitNs: number): boolean {
  const cost = words[At.Costs + codelet];
  return cost !== 0 && cost < limitNs;
}

export function noteCost(words: Int32Array, codelet: number, elapsedMs: number): void {
  const sample = Math.min(elapsedMs * 1e6 + 1, Cost.Max);
  const old = words[At.Costs + codelet];
  // One interrupt or cache miss should not make a tiny kernel look large.
  const cost = old === 0 ? sample : (old + (sample < Cost.Short ? Math.min(sample, 3 * old) : sample)) / 2;
  // Every thread reads this word for every task, so small changes are not worth its cache line.
  if (Math.abs(cost - old) > old / 8) words[At.Costs + codelet] = cost;
}
