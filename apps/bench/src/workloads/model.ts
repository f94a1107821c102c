// What every JavaScript workload shares, as the peers in C share peers/common.h.

const REPEATS = 5;
export const STENCIL_WIDTH = 16;

export const leftOf = (i: number): number => (i + STENCIL_WIDTH - 1) % STENCIL_WIDTH;
export const rightOf = (i: number): number => (i + 1) % STENCIL_WIDTH;

export function stencilPoint(left: number, middle: number, right: number, work: number): number {
  let value = (left + 2 * middle + right) / 4 + 1;
  for (let i = 0; i < work; i++) value = value * 0.999999 + 0.000001;
  return value;
}

export function sequentialStencil(steps: number, work: number): number[] {
  let points = Array.from({ length: STENCIL_WIDTH }, (_, i) => i);
  for (let step = 0; step < steps; step++) {
    points = points.map((middle, i, old) => stencilPoint(old[leftOf(i)], middle, old[rightOf(i)], work));
  }
  return points;
}

/** The Lehmer generator, which the peers in C can repeat. Each call gives an integer below `bound`. */
export function draws(seed: number): (bound: number) => number {
  return (bound) => (seed = (seed * 48271) % 2147483647) % bound;
}

/** What a program might pass as an argument, or get as a result. */
export const recordsOf = (count: number): { id: number; name: string; weights: number[] }[] =>
  Array.from({ length: count }, (_, id) => ({ id, name: `record ${id}`, weights: [1, 0.5, id] }));

export function check(holds: boolean, what: string): void {
  if (!holds) throw new Error(`wrong result: ${what}`);
}

export async function secondsOf(run: () => unknown): Promise<number> {
  const start = performance.now();
  await run();
  return (performance.now() - start) / 1000;
}

export async function bestOf(measure: () => Promise<number>): Promise<number> {
  let best = Infinity;
  for (let repeat = 0; repeat < REPEATS; repeat++) best = Math.min(best, await measure());
  return best;
}

/** Runs the workload that the arguments name, with the numbers that follow. */
export function runNamed<Context>(
  workloads: Record<string, (context: Context, ...numbers: number[]) => Promise<number>>,
  context: Context,
  [name, ...numbers]: string[],
): Promise<number> {
  return workloads[name](context, ...numbers.map(Number));
}
