import { halo } from '@starloom/runtime';
import { increment } from '../kernels.js';
import { recordsOf } from '../model.js';
import { reducing } from './kernels.js';
import { inTurn, reaches, times, type Operation } from './trial.js';

export const BETWEEN_RANKS = {
  /** A task changes the handle wherever it is, so every move is a transfer. */
  migrate(rt, count, size) {
    const handle = rt.vector(size, { owner: 0 });
    const run = times(count, (move) => {
      rt.submit(increment, handle);
      rt.migrate(handle, (move + 1) % rt.size);
    });
    return { run, holds: reaches(rt, handle, count) };
  },

  readEverywhere(rt, count, size) {
    const handle = rt.vector(size, { owner: 0 });
    const run = inTurn(count, () => {
      rt.submit(increment, handle);
      return rt.read(handle);
    });
    return { run, holds: reaches(rt, handle, count) };
  },

  /** Each rank contributes, and the owner then uses the total. */
  reduceAcross(rt, count, size) {
    const total = rt.vector(size, { owner: 0, reduce: 'sum' });
    const variants = Array.from({ length: rt.size }, (_, rank) => reducing.with({ rank }));
    const run = times(count, () => {
      for (const variant of variants) rt.submit(variant, total);
      rt.submit(increment, total);
    });
    return { run, holds: reaches(rt, total, count * (rt.size + 1)) };
  },

  wait: (rt, count) => ({ run: inTurn(count, () => rt.wait()), holds: () => rt.stats().pending === 0 }),

  gatherValues(rt, count, size) {
    const records = recordsOf(size);
    let gathered = 0;
    const run = inTurn(count, async () => (gathered += (await rt.comm.allGatherValues(records)).flat().length));
    return { run, holds: () => gathered === count * size * rt.size };
  },

  split(rt, count) {
    let ranks = 0;
    const run = inTurn(count, async () => {
      const comm = await rt.comm.split(0, -rt.rank);
      ranks += comm.size;
      await comm.free();
    });
    return { run, holds: () => ranks === count * rt.size };
  },

  /** Each rank needs every other entry of the next rank's. */
  async halo(rt, count, size) {
    const next = (rt.rank + 1) % rt.size;
    const ghosts = Int32Array.from({ length: size }, (_, ghost) => 2 * (next * size + ghost));
    const plan = await halo(rt.comm, { owned: 2 * size, ghosts });
    const data = rt.register(new Float64Array(3 * size).fill(rt.rank));
    return { run: inTurn(count, () => plan.exchange(data)), holds: async () => (await rt.read(data)).at(-1) === next };
  },
} satisfies Record<string, Operation>;
