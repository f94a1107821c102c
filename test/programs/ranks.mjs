// Small programs for several ranks. The first argument names one, and each returns what the test looks at.
import { setTimeout as delay } from 'node:timers/promises';
import k from './kernels.cjs';

const values = async (rt, handle) => [...(await rt.read(handle))];
const errorOf = (task) =>
  task.then(
    () => null,
    ({ name, message, rank, cause }) => ({ name, message, rank, code: cause?.code }),
  );

async function traffic(rt) {
  await rt.wait();
  const { messagesSent, bytesSent, bytesReceived, cacheHits, bytesSaved } = rt.stats();
  return { messagesSent, bytesSent, bytesReceived, cacheHits, bytesSaved };
}

const programs = {
  identity: (rt, ...args) => ({ rank: rt.rank, size: rt.size, workers: rt.workers, args }),

  cachedAfterEachMode(rt) {
    const x = rt.vector(1, { owner: 0 });
    return [k.first, k.increment, k.first, k.first, k.setFirst].map((codelet) => {
      rt.submit(codelet.with({ rank: 1 }), x, 1);
      return x.cached;
    });
  },

  tenReads(rt) {
    const x = rt.vector(100, { owner: 0 });
    for (let read = 0; read < 10; read++) {
      if (read === 5) rt.flushCache(x);
      rt.submit(k.first.with({ rank: 1 }), x);
    }
    return traffic(rt);
  },

  async tenReadsOfValue(rt) {
    const text = rt.value('x'.repeat(5000), { owner: 0 });
    await Promise.all(Array.from({ length: 10 }, () => rt.read(text)));
    return traffic(rt);
  },

  async rings(rt) {
    const x = rt.vector(1, { owner: 0 });
    for (let step = 0; step < 256; step++) rt.submit(k.increment.with({ rank: step % rt.size }), x);
    const token = rt.vector(1, { owner: 0 });
    for (let step = 1; step <= 256 * rt.size; step++) {
      rt.submit(k.increment, token);
      rt.migrate(token, step % rt.size);
    }
    return [...(await values(rt, x)), ...(await values(rt, token))];
  },

  async neverStale(rt) {
    const x = rt.vector(1, { owner: 0 });
    const seen = [];
    const look = () => seen.push(rt.submit(k.first.with({ rank: 1 }), x));
    look();
    rt.write(x, rt.rank === 0 ? Float64Array.of(5) : null);
    look();
    rt.acquire(x, 'rw', (view) => view[0]++);
    look();
    rt.migrate(x, 2);
    rt.submit(k.increment, x);
    look();
    return Promise.all(seen);
  },

  async migrateToCached(rt) {
    const x = rt.register(Float64Array.of(3), { owner: 0 });
    await rt.prefetch(x, 1);
    const before = await traffic(rt);
    await rt.migrate(x, 1);
    const sentByMigration = (await traffic(rt)).messagesSent - before.messagesSent;
    return { sentBefore: before.messagesSent, sentByMigration, owner: x.owner, value: await values(rt, x) };
  },

  async migrateRegistered(rt, kind) {
    const array = new Float64Array(kind === 'shared' ? new SharedArrayBuffer(8) : new ArrayBuffer(8)).fill(10);
    const x = rt.register(array, { owner: 0 });
    for (const rank of [1, 0, 1]) {
      rt.submit(k.incrementLater, x, 5);
      rt.migrate(x, rank);
    }
    rt.submit(k.increment, x);
    await rt.unregister(x);
    return array[0];
  },

  async partialWrite(rt, name) {
    const x = rt.register(Float64Array.of(1, 2, 3), { owner: 0 });
    rt.submit(k[name].with({ rank: 1 }), x, 9);
    const { bytesSent } = await traffic(rt);
    return { bytesSent, value: await values(rt, x) };
  },

  async results(rt) {
    const x = rt.register(Float64Array.of(4), { owner: 1 });
    const task = rt.submit(k.first, x);
    return [task.rank, await task, await rt.acquire(x, 'r', (view) => view[0]), (await rt.read(x, { rank: 0 }))?.[0]];
  },

  async ownedIntoLocal(rt) {
    const sum = rt.register(Float64Array.of(rt.rank));
    rt.submit(k.addTo, rt.register(Float64Array.of(10), { owner: 1 }), sum);
    return values(rt, sum);
  },

  async memoryOfHolders(rt) {
    const x = rt.vector(2 ** 17, { owner: 0 });
    const bytes = [rt.stats().heapBytes];
    for (const step of [() => rt.prefetch(x, 1), () => rt.flushCache(), () => rt.unregister(x)]) {
      step();
      await rt.wait();
      bytes.push(rt.stats().heapBytes);
    }
    return bytes;
  },

  /** A slow reader, of many handles or of many versions of one. Returns the most memory that its rank held. */
  async slowReader(rt, kind) {
    const handles = Array.from({ length: kind === 'handles' ? 200 : 1 }, () => rt.vector(2 ** 13, { owner: 0 }));
    const sum = rt.vector(1, { owner: 1 });
    let most = 0;
    rt.on('transfer', () => (most = Math.max(most, rt.stats().heapBytes)));
    // Reads nothing until half a megabyte has come ahead of it, and then leaves time for too much to come.
    rt.acquire(sum, 'rw', async (view) => {
      while (most <= 2 ** 19) await delay(10);
      await delay(200);
      view[0]++;
    });
    for (let step = 0; step < 200; step++) {
      rt.submit(k.increment, handles[step % handles.length]);
      rt.submit(k.addTo, handles[step % handles.length], sum);
    }
    return { sum: (await values(rt, sum))[0], most };
  },

  /** More small transfers than the credit and the inbox hold, to a rank that comes late. */
  async flood(rt) {
    const x = rt.vector(1, { owner: 0 });
    const sum = rt.vector(1, { owner: 1 });
    const many = Array.from({ length: 6000 }, () => rt.register(Float64Array.of(1), { owner: 0 }));
    if (rt.rank === 1) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 300);
    for (const one of many) rt.submit(k.addTo, one, sum);
    for (let step = 0; step < 5000; step++) {
      rt.submit(k.increment, x);
      rt.submit(k.addTo, x, sum);
    }
    return values(rt, sum);
  },

  async skipByTag(rt) {
    if (rt.rank === 2) return null;
    const [x, y] = [0, 1].map((owner) => rt.register(Float64Array.of(owner + 1), { owner, tag: 2 ** 40 + owner }));
    rt.submit(k.addTo, x, y);
    return [y.tag, (await rt.read(y, { rank: 0 }))?.[0]];
  },

  async failureTravels(rt) {
    const [bad, dependant, unrelated] = [0, 1, 1].map((owner, index) => rt.vector(1, { owner, name: `h${index}` }));
    rt.submit(k.explode, bad);
    rt.submit(k.addTo, bad, dependant);
    rt.submit(k.increment, unrelated);
    const seen = await errorOf(rt.read(dependant, { rank: 1 }));
    const waited = await errorOf(rt.wait());
    rt.submit(k.fill, dependant, 2);
    return { seen, waited, values: [...(await values(rt, dependant)), ...(await values(rt, unrelated))] };
  },

  async unobserved(rt) {
    rt.submit(k.explode, rt.vector(1, { owner: 1 }));
    return [await errorOf(rt.wait()), await errorOf(rt.wait())];
  },

  unawaitedWait(rt) {
    rt.submit(k.explode, rt.vector(1, { owner: 1 }));
    rt.wait();
  },

  arrayOnOwnerOnly: (rt) =>
    void (rt.rank === 0 ? rt.register(new Float64Array(2), { owner: 0 }) : rt.vector(2, { owner: 0 })),

  async taggedComesHome(rt) {
    if (rt.rank === 2) return null;
    const array = new Float64Array(10_000);
    const x = rt.register(array, { owner: 0, tag: 1 });
    rt.migrate(x, 1);
    rt.submit(k.increment, x);
    await rt.unregister(x);
    return array[0];
  },

  unobservedAtExit: (rt) => void rt.submit(k.explode, rt.vector(1, { owner: 1 })),

  async onlyRankZero(rt, call) {
    const x = rt.vector(1, { owner: 1, name: 'x' });
    await rt.read(x);
    const args = { read: [], write: [null], migrate: [0], flushCache: [] }[call];
    if (rt.rank === 0) await rt[call](x, ...args);
    throw new Error(`It got a value: ${await rt.read(rt.vector(1, { owner: 0 }))}`);
  },

  async differentSizes(rt) {
    rt.submit(k.first.with({ rank: 1 }), rt.vector(10 + rt.rank, { owner: 0, name: 'x' }));
  },

  async skippedWrite(rt) {
    const x = rt.vector(1, { owner: 0, tag: 5 });
    await rt.read(x);
    if (rt.rank === 0) rt.submit(k.increment, x);
    throw new Error(`It got a value: ${await rt.read(x)}`);
  },

  async stuck(rt) {
    const x = rt.vector(1, { owner: 0, name: 'x' });
    rt.acquire(x, 'w', () => new Promise(() => {}));
    await rt.read(x);
  },

  async slowButAlive(rt) {
    const x = rt.vector(1, { owner: 0 });
    if (rt.rank === 0) await delay(700);
    rt.submit(k.incrementLater, x, 700);
    return values(rt, x);
  },

  async oneRankEnds(rt, how) {
    const x = rt.vector(1, { owner: 1 });
    if (rt.rank === 1 && how === 'throws') throw new TypeError('in main');
    if (rt.rank === 1 && how === 'exits') process.exit(3);
    if (rt.rank === 1 && how === 'crashes') await delay(1).then(() => new Promise(() => setTimeout(() => null.x)));
    await rt.read(x);
  },

  endless: () => delay(1e6),

  async kernelExits(rt, name) {
    const [x, y] = [rt.vector(1), rt.vector(1)];
    const error = await errorOf(rt.submit(k[name], x));
    rt.submit(k.increment, y);
    return { error, y: await values(rt, y) };
  },

  async priorities(rt) {
    const x = rt.vector(1);
    rt.submit(k.incrementLater, x, 50);
    return Promise.all([0, 5, -1, 2.5, 5, 0].map((priority) => rt.submit(k.takeTurn.with({ priority }), x)));
  },

  async concurrency(rt) {
    const atOnce = async (together, ms) => {
      const room = rt.vector(2, { type: Int32Array });
      return Math.max(...(await Promise.all(Array.from({ length: 8 }, () => rt.submit(k.meet, room, together, ms)))));
    };
    return { reached: await atOnce(rt.workers, 30_000), most: await atOnce(Infinity, 20) };
  },

  /** Enough tiny tasks for them to run within `submit`, and then one of each kind of outcome. */
  async tinyOutcomes(rt) {
    const x = rt.vector(1);
    let mostPending = 0;
    const outcomes = [];
    for (const action of [4, 2, 3, 1]) {
      for (let task = 0; task < 100_000; task++) rt.submit(k.incrementOr, x, 0);
      mostPending = Math.max(mostPending, rt.stats().pending);
      const task = rt.submit(k.incrementOr, x, action);
      rt.submit(k.incrementOr, x, 0);
      outcomes.push(
        await task.then(
          (result) => result?.seen?.[0] ?? result,
          ({ cause }) => cause.message,
        ),
      );
    }
    return { outcomes, read: (await errorOf(rt.read(x))).name, bounded: mostPending < 50_000 };
  },

  async behindASlowTask(rt) {
    const x = rt.vector(1);
    let mostPending = 0;
    rt.submit(k.sleepAndIncrement, x, 600);
    for (let task = 1; task < 100_000; task++) {
      rt.submit(k.increment, x);
      if (task % 1000 === 0) mostPending = Math.max(mostPending, rt.stats().pending);
    }
    return [await values(rt, x), mostPending < 50_000];
  },

  async behindAGate(rt) {
    const x = rt.vector(1);
    let open;
    const gate = new Promise((resolve) => (open = resolve));
    rt.acquire(x, 'rw', () => gate);
    for (let task = 0; task < 100_000; task++) rt.submit(k.increment, x);
    open();
    return values(rt, x);
  },

  async timersRun(rt) {
    const x = rt.vector(1);
    let fired = false;
    setTimeout(() => (fired = true), 5);
    while (!fired) await rt.submit(k.increment, x);
    return fired;
  },

  unexported: (rt) => rt.submit(k.unexported()),
};

export default (rt, [name, ...args]) => programs[name](rt, ...args);
