import { CORES } from './commands.js';
import { STENCIL_WIDTH } from './workloads/model.js';

const RUN_SECONDS = 0.1;
const MAX_TASKS = 200_000;
/** One slow run would end the search, so a point that falls short is tried this often, and its best counts. */
const TRIES = 4;
const COARSEST_SECONDS = 64e-6;

/**
 * METG(50%): the smallest granularity (wall time × cores ÷ tasks) at which the stencil runs at half of the ideal
 * speed. The work shrinks by steps of √2 until efficiency falls below that, and the last two points are interpolated.
 */
export function metg(secondsPerWork: number, secondsPerTask: (tasks: number, work: number) => number): number {
  let last: { granularity: number; efficiency: number } | undefined;
  for (let ideal = COARSEST_SECONDS; ; ideal /= Math.SQRT2) {
    const work = Math.round(ideal / secondsPerWork);
    const tasks = Math.ceil(Math.min(MAX_TASKS, (RUN_SECONDS * CORES) / ideal) / STENCIL_WIDTH) * STENCIL_WIDTH;
    let granularity = Infinity;
    for (let tries = 0; tries < TRIES && granularity > 2 * work * secondsPerWork; tries++)
      granularity = Math.min(granularity, secondsPerTask(tasks, work) * CORES);
    const efficiency = (work * secondsPerWork) / granularity;
    if (efficiency < 0.5) {
      if (!last) return Infinity;
      return granularity + ((last.granularity - granularity) * (0.5 - efficiency)) / (last.efficiency - efficiency);
    }
    last = { granularity, efficiency };
  }
}
