// Collectives, communicators and grids. Inputs depend only on the rank, so each rank works out what it should get.
import assert from 'node:assert/strict';
import { setTimeout as delay } from 'node:timers/promises';
import { HOLDERS } from './holders.cjs';
import k from './kernels.cjs';

const INTEGERS = [Int8Array, Uint8Array, Uint8ClampedArray, Int16Array, Uint16Array, Int32Array, Uint32Array];
const TYPES = [Float64Array, Float32Array, ...INTEGERS, BigInt64Array, BigUint64Array];

const times = (length, make) => Array.from({ length }, (_, index) => make(index));
const sum = (counts) => counts.reduce((a, b) => a + b, 0);
const joined = (arrays) =>
  new Int32Array(new Uint8Array(Buffer.concat(arrays.map((a) => Buffer.from(a.slice().buffer)))).buffer);
const slice = (array, counts, rank) => array.slice(sum(counts.slice(0, rank)), sum(counts.slice(0, rank + 1)));

function inputOf(rank, length) {
  const input = new Int32Array(length);
  for (let i = 0; i < length; i++) input[i] = ((rank + 1) * 7919 + i * 31) % 1009;
  return input;
}

/** Composes maps x → a·x + b, kept as pairs. It is associative, and not commutative. */
function compose(into, from) {
  for (let i = 0; i + 1 < into.length; i += 2)
    [into[i], into[i + 1]] = [(into[i] * from[i]) % 1009, (into[i + 1] * from[i] + from[i + 1]) % 1009];
}

function folded(op, ranks, length) {
  const total = inputOf(0, length);
  for (const next of times(ranks, (rank) => inputOf(rank, length)).slice(1)) {
    if (op === 'sum') for (let i = 0; i < length; i++) total[i] += next[i];
    else op(total, next);
  }
  return total;
}

/** Starts every collective for one root and length, and only then looks at any. */
export async function everyCollective(rt, comm, root, length, hold) {
  const { rank, size } = comm;
  const checks = [];
  const check = (name, initial, call, expected) => {
    const [data, read] = hold(rt, initial);
    const transfer = call(data);
    checks.push(async () => {
      await transfer;
      assert.ok(
        Buffer.from((await read()).slice().buffer).equals(Buffer.from(expected.buffer)),
        `${name}, root ${root}, length ${length}, rank ${rank}`,
      );
    });
  };
  const source = (array) => hold(rt, array)[0];
  const own = () => inputOf(rank, length);
  check('broadcast', own(), (data) => comm.broadcast(data, root), inputOf(root, length));
  for (const op of ['sum', compose]) {
    check('allReduce', own(), (data) => comm.allReduce(data, op), folded(op, size, length));
    check('reduce', own(), (data) => comm.reduce(data, op, root), rank === root ? folded(op, size, length) : own());
    check('scan', own(), (data) => comm.scan(data, op), folded(op, rank + 1, length));
  }
  const part = 2 * Math.ceil(length / size / 2);
  for (const given of [undefined, times(size, (each) => ((each + root) % 3) * part)]) {
    const counts = given ?? times(size, () => part);
    const options = { counts: given };
    const [mine, total] = [counts[rank], sum(counts)];
    const gathered = joined(counts.map((count, each) => inputOf(each, count)));
    const zeros = (count) => new Int32Array(count);
    const ofRoot = (data) => (rank === root ? data : null);
    check(
      'scatter',
      zeros(mine),
      (data) => comm.scatter(ofRoot(source(inputOf(root, total))), data, root, options),
      slice(inputOf(root, total), counts, rank),
    );
    check(
      'gather',
      zeros(total),
      (data) => comm.gather(source(inputOf(rank, mine)), ofRoot(data), root, options),
      rank === root ? gathered : zeros(total),
    );
    check('allGather', zeros(total), (data) => comm.allGather(source(inputOf(rank, mine)), data, options), gathered);
    for (const op of ['sum', compose]) {
      check(
        'reduceScatter',
        zeros(mine),
        (data) => comm.reduceScatter(source(inputOf(rank, total)), data, op, options),
        slice(folded(op, size, total), counts, rank),
      );
    }
    const swap = given && { sendCounts: counts, recvCounts: times(size, () => mine) };
    check(
      'allToAll',
      zeros(size * mine),
      (data) => comm.allToAll(source(inputOf(rank, total)), data, swap),
      joined(times(size, (each) => slice(inputOf(each, total), counts, rank))),
    );
  }
  assert.deepEqual(await comm.broadcastValue(rank === root ? { text: 'x'.repeat(length) } : null, root), {
    text: 'x'.repeat(length),
  });
  assert.deepEqual(
    await comm.allGatherValues([rank]),
    times(size, (each) => [each]),
  );
  await comm.barrier();
  for (const each of checks.reverse()) await each();
  return checks.length;
}

const SCALAR = {
  sum: (a, b) => a + b,
  prod: (a, b) => a * b,
  min: (a, b) => (typeof a === 'number' ? Math.min(a, b) : a < b ? a : b),
  max: (a, b) => (typeof a === 'number' ? Math.max(a, b) : a > b ? a : b),
  and: (a, b) => a & b,
  or: (a, b) => a | b,
  xor: (a, b) => a ^ b,
  replace: (_, b) => b,
};

const programs = {
  async all(rt, ...lengths) {
    let [checked, turn] = [0, 0];
    for (const length of lengths.map(Number)) {
      for (const root of times(rt.size, (each) => each).slice(length > 100_000 ? -1 : 0)) {
        checked += await everyCollective(rt, rt.comm, root, length, HOLDERS[turn++ % (length > 100_000 ? 2 : 3)]);
      }
    }
    const flat = await rt.comm.dup({ flat: true });
    return checked + (await everyCollective(rt, flat, 0, 20_000, HOLDERS[1]));
  },

  async operations({ comm, rank, size }) {
    let checked = 0;
    for (const type of TYPES) {
      const float = type.name.startsWith('Float');
      const special = float
        ? [
            [NaN, 1, 2],
            [0, -0, 0],
            [-0, 0, -0],
          ]
        : type.name.startsWith('Big')
          ? [[2n ** 62n + 1n, -3n, 2n ** 53n + 1n]]
          : [];
      const input = (each) =>
        type.from([
          ...times(35 - special.length, (i) =>
            (type.name.startsWith('Big') ? BigInt : Number)((((each + 2) * (i + 3) * 7) % 23) - 3),
          ),
          ...special.map((row) => row[each % 3]),
          ...(float ? [1] : [special.length ? 1n : 1]),
        ]);
      for (const [op, fold] of Object.entries(SCALAR)) {
        if (float && ['and', 'or', 'xor'].includes(op)) continue;
        const step = op === 'prod' && type.name.endsWith('nt32Array') ? Math.imul : fold;
        const data = input(rank);
        await comm.allReduce(data, op);
        assert.deepEqual(
          [...data],
          [...times(size, input).reduce((total, next) => total.map((x, i) => step(x, next[i])))],
          `${op} of ${type.name}`,
        );
        checked++;
      }
    }
    const pairs = () => Float64Array.of(Math.abs(rank - 1), rank, 5, -rank, rank === 1 ? NaN : 0, rank);
    const [least, most] = [pairs(), pairs()];
    await Promise.all([comm.allReduce(least, 'minLoc'), comm.allReduce(most, 'maxLoc')]);
    const scalars = [
      comm.allReduce(rank + 0.5, 'sum'),
      comm.allReduce(2n ** 60n + BigInt(rank), 'max'),
      comm.scan(rank + 1, (a, b) => 10 ** String(b).length * a + b),
      comm.reduce(1, 'sum', 1),
    ];
    return { checked, least: [...least], most: [...most], scalars: await Promise.all(scalars) };
  },

  async bits({ comm, rank }) {
    const sums = [3, 5000, 400_000].map((length) =>
      new Float64Array(length).map((_, i) => Math.sin(i + 1) * 10 ** (3 * rank - 5)),
    );
    await delay(Math.random() * 20);
    await Promise.all(sums.map((data) => comm.allReduce(data, 'sum')));
    return sums.map((data) =>
      new Uint32Array(data.buffer).reduce((hash, word) => Math.imul(hash ^ word, 0x01000193), 1),
    );
  },

  async offsetsAndOverlap(rt) {
    const { comm, rank } = rt;
    const gathered = new Int32Array(5).fill(-1);
    await comm.gather(Int32Array.of(rank), gathered, 1, { counts: [1, 1], offsets: [3, 1] });
    const swapped = Int32Array.of(10 * rank, 10 * rank + 1);
    await comm.allToAll(swapped, swapped);
    const whole = rt.vector(2);
    const own = rt.partition(whole, { parts: 2 })[rank];
    rt.submit(k.fill, own, 5 + rank);
    comm.allGather(own, whole);
    return [[...gathered], [...swapped], [...(await rt.read(whole))]];
  },

  async readyInOppositeOrders(rt) {
    const handles = [1, 10].map((x) => rt.register(Float64Array.of(x)));
    rt.submit(k.incrementLater, handles[rt.rank], 50);
    for (const handle of handles) rt.comm.allReduce(handle, 'sum');
    return Promise.all(handles.map((handle) => rt.submit(k.first, handle)));
  },

  async failures(rt) {
    const x = rt.vector(10_000);
    if (rt.rank === 1) rt.submit(k.explode, x);
    rt.comm.allReduce(x, 'sum');
    const wrong = [rt.read(x), rt.comm.allReduce(new Float64Array(1), (a, b) => a + b)];
    return [
      ...(await Promise.all(wrong.map((task) => task.catch(({ message }) => message)))),
      await rt.comm.allReduce(1, 'sum'),
    ];
  },

  disagree({ comm, rank }, how) {
    const odd = Number(rank === 1);
    if (how === 'kind') return odd ? comm.barrier() : comm.allReduce(1, 'sum');
    if (how === 'root') return comm.broadcast(new Int32Array(1), odd);
    if (how === 'type') return comm.broadcast(odd ? new Float32Array(1) : new Int32Array(1), 0);
    if (how === 'count') return comm.allReduce(new Float64Array(10_000 + odd), 'sum');
    if (how === 'part') return comm.gather(new Int32Array(1 + odd), new Int32Array(comm.size), 0);
    if (how === 'grid') return comm.cartesian(odd ? [1, 0] : [0, 1]);
    return odd ? undefined : comm.barrier();
  },

  async refusals({ comm }) {
    const [short, into] = [Int32Array.of(1, 2, 3), new Int32Array(2)];
    const calls = [
      () => comm.scatter(short, into, comm.rank, { counts: [2, 2] }),
      () => comm.allGather(short, into),
      () => comm.gather(short, into, comm.rank, { counts: [1, 1], offsets: [1, 1] }),
      () => comm.allToAll(into, new Float32Array(2)),
      () => comm.allToAll(short, new Int32Array(8), { sendCounts: [1, 2] }),
      () => comm.allReduce(1, 'xor'),
      () => comm.allReduce(short, 'minLoc'),
      () => comm.broadcast(into, 2),
      () => comm.cartesian([3, 0]),
    ];
    const messages = await Promise.all(
      calls.map(async (call) => call()).map((call) => call.catch(({ message }) => message)),
    );
    return [...messages, [...into], await comm.allReduce(1, 'sum')];
  },

  async communicators(rt) {
    const { comm, rank } = rt;
    const [half, twin, few] = await Promise.all([
      comm.split(rank % 2, -rank),
      comm.dup(),
      comm.split(rank < 1 ? 0 : null),
    ]);
    const boxes = [new Int32Array(1), new Int32Array(1)];
    [comm, twin].forEach((each, which) => each.send(Int32Array.of(which), (rank + 1) % 4));
    await Promise.all([twin, comm].map((each, which) => each.recv(boxes[which], (rank + 3) % 4)));
    const sums = await Promise.all(
      (rank % 2 ? [comm, twin] : [twin, comm]).map((each) => each.allReduce(each === comm ? 1 : 10, 'sum')),
    );

    const team = rt.within(half);
    const [x, local] = [team.vector(1, { owner: 1 }), rt.register(Float64Array.of(rank))];
    const ran = team.submit(k.addTo, local, x).rank;
    half.allReduce(local, 'sum');
    const inTeam = [
      team.rank,
      team.size,
      ran,
      (await team.read(x))[0],
      (await rt.read(local))[0],
      team === rt.within(half),
    ];
    await Promise.all([half.free(), twin.free()]);
    const afterwards = [() => twin.barrier(), () => team.read(x)]
      .map(async (call) => call())
      .map((call) => call.catch(({ message }) => /freed/.test(message)));
    return {
      boxes: boxes.map(([n]) => n),
      sums: sums.sort((a, b) => a - b),
      few: few?.size,
      inTeam,
      refused: await Promise.all(afterwards),
    };
  },

  async grid({ comm }, dims, periodic) {
    const grid = await comm.cartesian(JSON.parse(dims), { periodic: periodic === 'periodic' });
    const neighbours = [];
    for (const dim of grid.dims.keys()) {
      for (const by of [1, -1]) {
        const { source, dest } = grid.shift(dim, by);
        const box = Int32Array.of(-1, 0);
        await grid.sendRecv(Int32Array.of(grid.rank, by), dest, box, source);
        assert.deepEqual([...box], source === null ? [-1, 0] : [source, by]);
        if (by === 1)
          neighbours.push(
            dest === null
              ? null
              : { coords: grid.coordsOf(dest), far: grid.processOf(dest) !== grid.processOf(grid.rank) },
          );
      }
    }
    const row = await grid.sub(grid.dims.map((_, axis) => axis === grid.dims.length - 1));
    const { dims: filled, coords } = grid;
    return {
      dims: filled,
      coords,
      roundTrip: grid.rankOf(coords) === grid.rank,
      neighbours,
      row: await row.allGatherValues(coords),
    };
  },

  async throwsWhileUsing({ comm, rank }) {
    const twin = await comm.dup();
    try {
      if (rank === 1) await delay(20).then(() => Promise.reject(new Error('the real cause')));
      await twin.allReduce(1, 'sum');
    } finally {
      await twin[Symbol.asyncDispose]();
    }
  },

  async disposesInLoop(rt) {
    for (let round = 0; round < 3000; round++) (await rt.comm.dup())[Symbol.dispose]();
    return rt.stats().pending;
  },

  async outlivesItsRuntime(rt) {
    const twin = await rt.comm.dup();
    const x = rt.within(twin).register(Float64Array.of(2));
    const failed = rt.submit(k.explode, rt.vector(1));
    await twin.free();
    rt.comm.allReduce(x, 'sum');
    const forgetful = rt.comm.allReduce(1, () => {});
    return Promise.all([
      rt.submit(k.first, x),
      ...[failed, forgetful].map((task) => task.catch(({ message }) => message)),
    ]);
  },

  oddPart({ comm, rank, size }, call, usual, odd) {
    const [whole, part] = [new Int32Array(size * usual), new Int32Array(Number(rank === size - 1 ? odd : usual))];
    return call === 'scatter' ? comm.scatter(whole, part, 0) : comm.gather(part, whole, 0);
  },

  async countScatter(rt) {
    const before = rt.stats().wireMessages;
    await rt.comm.scatter(new Int32Array(rt.size), new Int32Array(1), 3);
    return rt.stats().wireMessages - before;
  },
};

export default (rt, [name, ...args]) => programs[name](rt, ...args);
