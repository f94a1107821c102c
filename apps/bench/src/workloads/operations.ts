// starloom run operations.js NAME COUNT SIZE: seconds for each of COUNT operations.
import type { Runtime } from '@starloom/runtime';
import { bestOf, check, secondsOf } from './model.js';
import { ON_DATA } from './operations/data.js';
import { BETWEEN_RANKS } from './operations/ranks.js';
import { ON_TASKS } from './operations/tasks.js';

const OPERATIONS = { ...ON_DATA, ...ON_TASKS, ...BETWEEN_RANKS };
export type OperationName = keyof typeof OPERATIONS;

export default async function main(rt: Runtime, [name, count, size]: string[]): Promise<void> {
  const seconds = await bestOf(async () => {
    const { run, holds } = await OPERATIONS[name as OperationName](rt, Number(count), Number(size));
    await rt.wait();
    const elapsed = await secondsOf(async () => {
      await run();
      await rt.wait();
    });
    check(await holds(), name);
    return elapsed;
  });
  if (rt.rank === 0) console.log(seconds / Number(count));
}
