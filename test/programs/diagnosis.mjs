// Programs that go wrong, or only seem to.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { setTimeout as delay } from 'node:timers/promises';
import { codelet } from 'starloom';
import k from './kernels.cjs';

const GIB = 2 ** 30;
const kept = [];

export const block = codelet(
  import.meta,
  ['w'],
  (_, ms) => void Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, ms),
);
export const scribble = codelet(
  import.meta,
  ['rw', 'r'],
  (_, x) => void ((x.data ?? x.columns ?? x.value ?? x)[0] = 9),
);
export const hoard = codelet(import.meta, ['r', 'rw[]'], (_, [x]) => void kept.push(x.subarray(1)));
export const hoardLater = codelet(import.meta, ['r'], async (x) => void kept.push(await delay(1, x)));
export const refuse = codelet(import.meta, ['w'], () => assert.fail('no'));
export const refuseToAdd = codelet(import.meta, ['reduce'], () => delay(20).then(() => assert.fail('no')));
export const addBoth = codelet(import.meta, ['r', 'r', 'w'], (a, b, sum) => void (sum[0] = a[0] + b[0]));
export const nest = codelet(import.meta, [], (depth) => nested(depth));

function nested(depth) {
  let value = 0;
  for (let level = 0; level < depth; level++) value = { value };
  return value;
}

async function outcomeOf(call) {
  try {
    await call();
    return 'fine';
  } catch (error) {
    return `${error.name}: ${error.message}`;
  }
}

const programs = {
  /** Each rank leaves a file that says what it was told. */
  async deadlock({ comm, rank }, folder) {
    if (rank === 0) comm.send(new Uint8Array(1), 1, { tag: 6 });
    if (rank === 1) comm.send(new Uint8Array(1), 2, { tag: 7 });
    const waiting = rank === 0 ? comm.barrier() : comm.recv(new Uint8Array(1), 0, { tag: rank === 1 ? 5 : 7 });
    writeFileSync(`${folder}/${rank}`, await outcomeOf(() => waiting));
    await waiting;
  },

  /** Each wait is longer than it takes to find a deadlock. */
  async patience(rt, folder) {
    const x = rt.vector(1, { owner: 0 });
    const pipe = `${folder}/pipe`;
    rt.submit(block, x, 800);
    await rt.wait();
    if (rt.rank === 1) await delay(800);
    await rt.comm.barrier();
    if (rt.rank === 0) execFileSync('sh', ['-c', 'mkfifo "$0"; (sleep 0.8; echo > "$0") >/dev/null 2>&1 &', pipe]);
    if (rt.rank === 0) await readFile(pipe);
    await rt.comm.barrier();
    return 'done';
  },

  async timeOut(rt) {
    if (rt.rank === 1) await once(AbortSignal.timeout(800), 'abort');
    await rt.comm.barrier();
    if (rt.rank === 1) await rt.comm.recv(new Uint8Array(1), 0, { tag: 5 });
  },

  /** Neither end is rank 0, through which the last barrier goes. */
  async unreceived(rt, where) {
    const comm = where === 'freed' ? await rt.comm.dup() : rt.comm;
    if (rt.rank === 1) for (const tag of [3, 4]) comm.send(new Uint8Array(1), 2, { tag });
    if (where === 'freed') await comm.free();
  },

  async differWithin(rt) {
    const part = rt.within(await rt.comm.split(Number(rt.rank > 0)));
    const x = part.vector(1, { owner: 0, name: 'x' });
    if (rt.rank !== 2) part.submit(k.increment, x);
    await part.read(x);
  },

  async ownerSkips(rt, reads) {
    const x = rt.vector(1, { owner: 1, tag: 5, name: 'x' });
    rt.submit(k.increment, x);
    if (rt.rank === 0) rt.submit(k.increment, x);
    if (reads) await rt.read(x);
  },

  /** Rank 1 skips a change of what it has cached. Each rank leaves a file that says what it read. */
  async readerSkips(rt, folder, alone) {
    const x = rt.vector(1, { owner: 0, tag: 5 });
    const y = rt.vector(1, { owner: 1, tag: 6 });
    rt.prefetch(x, 1);
    if (rt.rank !== 1) rt.submit(k.increment, x);
    rt.submit(k.addTo, x, y);
    if (!alone || rt.rank === 1)
      writeFileSync(`${folder}/${rt.rank}`, await outcomeOf(() => rt.read(y, alone ? { rank: 1 } : {})));
  },

  async noRoomForBuffer(rt) {
    process.constrainedMemory = () => GIB / 2;
    await outcomeOf(() => rt.comm.broadcast(new Uint8Array(GIB), 0));
  },

  /** Each read depends on several tasks that fail, and is all that the program looks at. */
  async siblings(rt) {
    const whole = rt.vector(4, { owner: 0 });
    const total = rt.vector(1, { owner: 0, reduce: 'sum' });
    const [a, b, sum] = [0, 1, 0].map((owner) => rt.vector(1, { owner }));
    for (const part of [...rt.partition(whole, { parts: 4 }, { owner: (i) => i % 2 }), a, b]) rt.submit(refuse, part);
    for (const rank of [0, 0, 1, 1]) rt.submit(refuseToAdd.with({ rank }), total);
    rt.submit(addBoth, a, b, sum);
    const outcomes = [];
    for (const handle of [whole, total, sum]) outcomes.push(await outcomeOf(() => rt.read(handle)));
    return [...outcomes.map((outcome) => outcome.split(':')[0]), await outcomeOf(() => rt.wait())];
  },

  async disposal(rt) {
    const [seen, unseen] = [0, 1].map(() => rt.register(new Float64Array(1)));
    await outcomeOf(() => rt.submit(refuse, seen));
    rt.submit(refuse, unseen);
    return Promise.all([seen, unseen].map((handle) => outcomeOf(() => handle[Symbol.asyncDispose]())));
  },

  async crashBesideKernel(rt) {
    setTimeout(() => Promise.reject(new Error('mine')), 10);
    await rt.submit(k.incrementLater, rt.vector(1), 60_000);
  },

  /** A long copy loads native code. The application is told to abort at about that moment. */
  async loadNativeCode(rt) {
    const channel = new BroadcastChannel('loading');
    channel.postMessage(null);
    await rt.read(rt.vector(2 ** 13));
    await delay(60_000);
  },

  async misuse(rt) {
    const y = () => rt.vector(2);
    const x = rt.vector(2);
    const csr = {
      rows: 1,
      cols: 1,
      rowStart: Int32Array.of(0, 1),
      columns: Int32Array.of(0),
      values: Float64Array.of(1),
    };
    const [[, tile]] = rt.partition(rt.matrix(4, 4), { tile: [2, 2] });
    const outcomes = [];
    for (const read of [x, tile, rt.register(csr), rt.value([1])])
      outcomes.push(await outcomeOf(() => rt.submit(scribble, y(), read)));
    outcomes.push(await outcomeOf(() => rt.submit(hoard, x, [y()])), await outcomeOf(() => rt.submit(hoardLater, x)));
    const untouched = [...(await rt.read(x))];
    // A handle that is also written may change, and a view that is returned is copied.
    await rt.submit(scribble, x, x);
    return { outcomes, untouched, returned: [...(await rt.submit(k.view, x))] };
  },

  async tooLarge(rt) {
    process.constrainedMemory = () => 1.5 * GIB;
    const held = [];
    const outcomes = [
      await outcomeOf(() => rt.submit(k.increment, rt.vector((3 * GIB) / 8, { name: 'huge' }))),
      await outcomeOf(() => [1, 2, 3].forEach((number) => held.push(rt.vector(GIB / 8, { name: `part ${number}` })))),
    ];
    await outcomeOf(() => rt.vector(GIB / 8, { tag: 5 }));
    await rt.unregister(held[0]);
    return [...outcomes, await outcomeOf(() => rt.submit(k.increment, rt.vector(GIB / 8, { tag: 5 })))];
  },

  async tooLargeToReceive(rt) {
    if (rt.rank === 1) process.constrainedMemory = () => GIB / 2;
    await rt.prefetch(rt.vector(GIB / 8, { owner: 0, name: 'far' }), 1);
  },

  async nesting(rt) {
    const root = rt.vector(1, { owner: 0 });
    let [part, depth] = [root, 0];
    const partitions = await outcomeOf(() => {
      for (; ; depth++) [part] = rt.partition(part, { parts: 1 });
    });
    rt.submit(k.increment.with({ rank: 1 }), part);
    const values = [];
    for (const levels of [1499, 1501, 2500, 100_000]) {
      values.push(
        await outcomeOf(() => rt.read(rt.value(nested(levels)))),
        await outcomeOf(() => rt.submit(nest, levels)),
      );
    }
    return { partitions, depth, value: (await rt.read(root))[0], values };
  },
};

export default (rt, [name, ...args]) => programs[name](rt, ...args);
