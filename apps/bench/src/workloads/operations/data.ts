import type { Runtime } from '@starloom/runtime';
import { increment } from '../kernels.js';
import { inTurn, reaches, times, type Operation, type Trial } from './trial.js';

function registering(rt: Runtime, count: number, array: Float64Array): Trial {
  const run = inTurn(count, () => {
    const handle = rt.register(array);
    rt.submit(increment, handle);
    return rt.unregister(handle);
  });
  return { run, holds: () => array[0] === count };
}

export const ON_DATA = {
  /** All are alive at once. */
  create(rt, count, size) {
    const before = rt.stats().handles;
    return {
      run: () => Array.from({ length: count }, () => rt.vector(size)).forEach((handle) => rt.unregister(handle)),
      holds: () => rt.stats().handles <= before,
    };
  },

  /** All are alive at once, and each gets a task. */
  registerMany(rt, count, size) {
    const arrays = Array.from({ length: count }, () => new Float64Array(size));
    function run(): void {
      const handles = arrays.map((array) => rt.register(array));
      for (const handle of handles) rt.submit(increment, handle);
      for (const handle of handles) rt.unregister(handle);
    }
    return { run, holds: () => arrays.every(([first]) => first === 1) };
  },

  register: (rt, count, size) => registering(rt, count, new Float64Array(size)),
  registerShared: (rt, count, size) => registering(rt, count, new Float64Array(new SharedArrayBuffer(8 * size))),

  read(rt, count, size) {
    const handle = rt.register(new Float64Array(size).fill(1));
    let sum = 0;
    async function run(): Promise<void> {
      for (let made = 0; made < count; made++) sum += (await rt.read(handle))[size - 1];
    }
    return { run, holds: () => sum === count };
  },

  write(rt, count, size) {
    const [handle, array] = [rt.vector(size), new Float64Array(size).fill(1)];
    return { run: times(count, () => rt.write(handle, array)), holds: reaches(rt, handle, 1) };
  },

  acquire(rt, count) {
    const counter = rt.vector(1);
    return {
      run: inTurn(count, () => rt.acquire(counter, 'rw', (data) => data[0]++)),
      holds: reaches(rt, counter, count),
    };
  },

  /** For each child: `size` are made at a time, get a task each, and are given up. */
  partition(rt, count, size) {
    const parent = rt.vector(64 * size);
    const run = times(count / size, () => {
      const children = rt.partition(parent, { parts: size });
      for (const child of children) rt.submit(increment, child);
      for (const child of children) rt.unregister(child);
    });
    return { run, holds: reaches(rt, parent, count / size) };
  },

  alternation(rt, count, size) {
    const parent = rt.vector(size);
    const [child] = rt.partition(parent, { parts: 16 });
    return {
      run: times(count, (task) => rt.submit(increment, task % 2 === 0 ? child : parent)),
      holds: reaches(rt, parent, count),
    };
  },
} satisfies Record<string, Operation>;
