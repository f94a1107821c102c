// What the examples on dense matrices share.
import type { Runtime, Stats } from '@starloom/runtime';

/** From -0.5 to 0.5. */
export function noise(seed: number, index: number): number {
  const mixed = Math.imul(Math.imul(seed + 1, 0x9e3779b1) ^ index, 0x85ebca6b);
  return Math.imul(mixed ^ (mixed >>> 15), 0xc2b2ae35) / 2 ** 32;
}

export function norm(values: Iterable<number>): number {
  let length = 0;
  for (const value of values) length = Math.hypot(length, value);
  return length;
}

export type Timing<Count extends keyof Stats> = Record<'seconds' | Count, number>;

/** How long rank 0 waits for the tasks of `submit`, and what they add to some `counts` of all ranks. */
export async function timeTasks<Count extends keyof Stats>(
  rt: Runtime,
  counts: readonly Count[],
  submit: () => void,
): Promise<Timing<Count>> {
  await rt.wait();
  const before = rt.stats();
  const start = performance.now();
  submit();
  await rt.wait();
  const seconds = (performance.now() - start) / 1000;
  const after = rt.stats();
  const sums = Float64Array.of(rt.rank === 0 ? seconds : 0, ...counts.map((count) => after[count] - before[count]));
  await rt.comm.allReduce(sums, 'sum');
  return Object.fromEntries(['seconds', ...counts].map((key, index) => [key, sums[index]])) as Timing<Count>;
}

export function quickest<Run extends { seconds: number }>(runs: readonly Run[]): Run {
  return runs.reduce((one, other) => (other.seconds < one.seconds ? other : one));
}
