import { codelet } from 'starloom';

const PRIME = 1_000_003;
const MIB = 2 ** 20;

/** Tiny, but for the calls on which it ends in another way. */
function add(x, term, ending) {
  x[0] += term;
  if (ending === 1) return { term };
  if (ending === 2) return Promise.resolve().then(() => void (x[0] += term));
}

export const commuting = codelet(import.meta, ['commute'], add);
export const reducing = codelet(import.meta, ['reduce'], add);
export const measuring = codelet(import.meta, ['rw'], (total, chunk) => {
  // Slower than the loop that submits it.
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 10);
  total[0] += chunk.length / MIB;
});
export const viaScratch = codelet(import.meta, ['scratch', 'rw'], (spare, x, term) => {
  spare[0] = 3 * x[0] + term;
  x[0] = spare[0] % PRIME;
});
export const gathering = codelet(import.meta, ['r[]', 'rw', 'r[]'], (added, x, doubled, term) => {
  for (const each of added) term += each[0];
  for (const each of doubled) term += 2 * each[0];
  x[0] = term % PRIME;
});
export const refusing = codelet(import.meta, ['commute', 'reduce'], (x, y, fails) => {
  if (fails) throw new Error('on purpose');
});
export const resize = codelet(import.meta, ['rw', 'rw'], (a, b, length) => {
  const before = a.value;
  a.value = length < 0 ? undefined : 'x'.repeat(length);
  b.value = [before?.length ?? -1];
});
export const addInto = codelet(import.meta, ['rw', 'rw'], (temporary, total) => void (total[0] += ++temporary[0]));

const programs = {
  /** Each step is a kind, two handles, a term and an ending. They are repeated until the kernels count as tiny. */
  async tiny(rt, steps, rounds) {
    const handles = [0, 1, 2].map(() => rt.register(Float64Array.of(1), { reduce: 'sum' }));
    const model = [1, 1, 1];
    const spare = rt.vector(1);
    const abortable = viaScratch.with({ signal: new AbortController().signal });
    for (let round = 0; round < rounds; round++) {
      for (const [kind, i, j, term, given] of steps) {
        const ending = round % 512 === 511 ? given : 0;
        if (kind < 2) {
          rt.submit(kind === 0 ? commuting : reducing, handles[i], term, ending);
          model[i] += ending === 2 ? 2 * term : term;
        } else if (kind < 4) {
          rt.submit(kind === 2 ? viaScratch : abortable, spare, handles[i], term);
          model[i] = (3 * model[i] + term) % PRIME;
        } else {
          rt.submit(gathering, [handles[j]], handles[i], [handles[0], handles[j]].slice(term % 3), term);
          model[i] = [model[0], model[j]].slice(term % 3).reduce((sum, x) => sum + 2 * x, term + model[j]) % PRIME;
        }
      }
    }
    return [await Promise.all(handles.map(async (handle) => (await rt.read(handle))[0])), model];
  },

  async tinyFailure(rt) {
    const [x, y] = [rt.vector(1), rt.vector(1, { reduce: 'sum' })];
    for (let task = 0; task < 50_000; task++) rt.submit(refusing, x, y, Number(task === 49_000));
    return Promise.all([x, y].map((handle) => rt.read(handle).catch((error) => error.cause.message)));
  },

  async values(rt, lengths) {
    const before = rt.stats().heapBytes;
    const [a, b] = [rt.value(undefined), rt.value(null)];
    const seen = lengths.map((length) => {
      rt.submit(resize, a, b, length);
      return rt.read(b);
    });
    await Promise.all([rt.unregister(a), rt.unregister(b)]);
    return { seen: (await Promise.all(seen)).flat(), leaked: rt.stats().heapBytes - before };
  },

  /** Gives the total, and the most MiB that the heap held. */
  async temporaries(rt, kind, throttles) {
    const total = rt.vector(kind === 'accumulators' ? MIB / 2 : 1, { reduce: 'sum' });
    let peak = 0;
    for (let round = 0; round < 200; round++) {
      if (kind === 'accumulators') {
        rt.submit(reducing, total, 1, 0);
        rt.submit(commuting, total, 0, 0);
      } else {
        const temporary = rt.vector(MIB / 2);
        rt.submit(addInto, temporary, total);
        rt.unregister(temporary);
      }
      peak = Math.max(peak, rt.stats().heapBytes / MIB);
      if (throttles) await rt.throttle();
    }
    return [(await rt.read(total))[0], peak];
  },

  /** Gives the MiB that were passed, and the most tasks that were pending. */
  async chunks(rt, throttles) {
    const [total, chunk] = [rt.vector(1), new Uint8Array(4 * MIB)];
    let peak = 0;
    for (let round = 0; round < 150; round++) {
      rt.submit(measuring, total, chunk);
      peak = Math.max(peak, rt.stats().pending);
      if (throttles) await rt.throttle();
    }
    return [(await rt.read(total))[0], peak];
  },

  /** The temporaries' tasks wait for something that the program does only after the loop. */
  async heldUp(rt) {
    const total = rt.vector(1);
    let open;
    const gate = new Promise((resolve) => (open = resolve));
    rt.acquire(total, 'rw', () => gate);
    for (let round = 0; round < 60; round++) {
      const temporary = rt.vector(MIB / 2);
      rt.submit(addInto, temporary, total);
      rt.unregister(temporary);
      await rt.throttle();
    }
    open();
    return (await rt.read(total))[0];
  },

  /** The heap does not grow in the loop, and the timer hides the deadlock. */
  async heldUpBesideTimer(rt) {
    const [total, ...temporaries] = Array.from({ length: 25 }, (_, index) => rt.vector(index === 0 ? 1 : MIB / 2));
    const timer = setInterval(() => {}, 100);
    let open;
    const gate = new Promise((resolve) => (open = resolve));
    rt.acquire(total, 'rw', () => gate);
    for (let call = 0; call < 100; call++) rt.unregister(rt.token());
    for (const temporary of temporaries) {
      rt.submit(addInto, temporary, total);
      rt.unregister(temporary);
      await rt.throttle();
    }
    open();
    clearInterval(timer);
    return (await rt.read(total))[0];
  },
};

export default (rt, [call]) => {
  const [name, ...args] = JSON.parse(call);
  return programs[name](rt, ...args);
};
