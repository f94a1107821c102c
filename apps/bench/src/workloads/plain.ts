// node plain.js NAME COUNT SIZE: seconds for what Node itself takes to do the least of an operation's work.
import { bestOf, check, recordsOf, runNamed, secondsOf } from './model.js';

function each(count: number, step: () => boolean): Promise<number> {
  const run = (): void => {
    for (let made = 0; made < count; made++) check(step(), 'copy');
  };
  return bestOf(async () => (await secondsOf(run)) / count);
}

const workloads = {
  copy(_: null, count: number, size: number): Promise<number> {
    const [from, to] = [new Float64Array(size).fill(1), new Float64Array(size)];
    return each(count, () => (to.set(from), to[size - 1] === 1));
  },

  slice(_: null, count: number, size: number): Promise<number> {
    const from = new Float64Array(size).fill(1);
    return each(count, () => from.slice()[size - 1] === 1);
  },

  clone(_: null, count: number, size: number): Promise<number> {
    const records = recordsOf(size);
    return each(count, () => structuredClone(records).length === size);
  },
};

console.log(await runNamed(workloads, null, process.argv.slice(2)));
