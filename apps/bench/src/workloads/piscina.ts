// node piscina.js THREADS TASKS_PER_THREAD NAME NUMBERS…: the same graphs on a worker pool, with the data in shared memory.
import { Piscina } from 'piscina';
import {
  STENCIL_WIDTH,
  bestOf,
  check,
  leftOf,
  recordsOf,
  rightOf,
  runNamed,
  secondsOf,
  sequentialStencil,
} from './model.js';

/** Each cell has a cache line of its own. */
const at = (cell: number): number => 8 * cell;
const cells = new Float64Array(new SharedArrayBuffer(8 * at(64)));

/** Each is awaited in turn, as the tasks of a chain must be. */
function inTurn(pool: Piscina, count: number, name: string, input: unknown, size: number): Promise<number> {
  const run = async (): Promise<void> => {
    for (let task = 0; task < count; task++) {
      const result = (await pool.run(input, { name })) as number | unknown[];
      check((typeof result === 'number' ? result : result.length) === size, name);
    }
  };
  return bestOf(async () => (await secondsOf(run)) / count);
}

const workloads = {
  async: (pool: Piscina, count: number): Promise<number> => inTurn(pool, count, 'later', 1, 1),
  string: (pool: Piscina, count: number, size: number): Promise<number> =>
    inTurn(pool, count, 'taking', 'x'.repeat(size), size),
  argument: (pool: Piscina, count: number, size: number): Promise<number> =>
    inTurn(pool, count, 'taking', recordsOf(size), size),
  result: (pool: Piscina, count: number, size: number): Promise<number> => inTurn(pool, count, 'giving', size, size),

  chains: (pool: Piscina, tasks: number, width: number): Promise<number> =>
    bestOf(async () => {
      cells.fill(0);
      const chain = async (_: unknown, cell: number): Promise<void> => {
        for (let task = 0; task < tasks / width; task++) await pool.run(at(cell));
      };
      const seconds = await secondsOf(() => Promise.all(Array.from({ length: width }, chain)));
      for (let cell = 0; cell < width; cell++) check(cells[at(cell)] === tasks / width, 'chains');
      return seconds / tasks;
    }),

  /** A step at a time, which is quicker than a promise for each dependency. */
  stencil(pool: Piscina, tasks: number, work: number): Promise<number> {
    const steps = tasks / STENCIL_WIDTH;
    const expected = sequentialStencil(steps, work);
    const point = (step: number, i: number): number => at((step & 1) * STENCIL_WIDTH + i);
    return bestOf(async () => {
      expected.forEach((_, i) => (cells[point(0, i)] = i));
      const seconds = await secondsOf(async () => {
        for (let step = 0; step < steps; step++) {
          await Promise.all(
            expected.map((_, i) =>
              pool.run([point(step + 1, i), point(step, leftOf(i)), point(step, i), point(step, rightOf(i)), work]),
            ),
          );
        }
      });
      check(
        expected.every((value, i) => cells[point(steps, i)] === value),
        'stencil',
      );
      return seconds / tasks;
    });
  },
};

const [threads, concurrent, ...args] = process.argv.slice(2);
const pool = new Piscina({
  filename: new URL('./piscina-worker.js', import.meta.url).href,
  minThreads: Number(threads),
  maxThreads: Number(threads),
  concurrentTasksPerWorker: Number(concurrent),
  workerData: cells,
  recordTiming: false,
});
console.log(await runNamed(workloads, pool, args));
await pool.destroy();
