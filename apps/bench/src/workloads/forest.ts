// starloom run -n 2 forest.js handles|arrays broadcast|sum|setUp LEAVES CALLS [scattered]: seconds for each call.
// Each rank's leaves hang on the other's roots, in a shuffled order. With `scattered`, their slots are shuffled too.
import { starForest, type Runtime, type StarForest } from '@starloom/runtime';
import { bestOf, check, draws, secondsOf } from './model.js';

function shuffled(count: number, seed: number): Int32Array {
  const order = new Int32Array(count).map((_, i) => i);
  const draw = draws(seed);
  for (let i = count - 1; i > 0; i--) {
    const j = draw(i + 1);
    [order[i], order[j]] = [order[j], order[i]];
  }
  return order;
}

export default async function main(
  rt: Runtime,
  [holder, name, leafCount, callCount, scattered]: string[],
): Promise<void> {
  const [count, calls] = [Number(leafCount), Number(callCount)];
  const order = shuffled(count, 1);
  const slots = scattered ? shuffled(count, 2) : undefined;
  const remoteRanks = new Int32Array(count).fill(1 - rt.rank);
  const plant = (): Promise<StarForest> =>
    starForest(rt.comm, { roots: count, remoteRanks, remoteIndices: order, leafIndices: slots });
  const forest = await plant();
  const [roots, leaves] = [0, 1].map(() => (holder === 'arrays' ? new Float64Array(count) : rt.vector(count)));
  const visit = <T>(data: typeof roots, body: (array: Float64Array) => T): T | PromiseLike<unknown> =>
    data instanceof Float64Array ? body(data) : rt.acquire(data, 'rw', body);
  const call = {
    broadcast: () => forest.broadcast(roots, leaves),
    sum: () => forest.reduce(leaves, roots, 'sum'),
    setUp: async () => (await plant()).free(),
  }[name]!;

  const seconds = await bestOf(async () => {
    await visit(roots, (array) => array.forEach((_, k) => (array[k] = k)));
    await visit(leaves, (array) => void array.fill(1));
    await rt.comm.barrier();
    const elapsed = await secondsOf(async () => {
      for (let made = 0; made < calls; made++) await call();
      await rt.comm.barrier();
    });
    if (name === 'sum')
      await visit(roots, (array) =>
        check(
          array.every((root, k) => root === k + calls),
          name,
        ),
      );
    if (name === 'broadcast')
      await visit(leaves, (array) =>
        check(
          order.every((root, k) => array[slots?.[k] ?? k] === root),
          name,
        ),
      );
    return elapsed;
  });
  if (rt.rank === 0) console.log(seconds / calls);
}
