import { PassThrough } from 'node:stream';
import pino from 'pino';
import { codelet, createRuntime, halo, starForest, TaskError, UsageError } from 'starloom';

const k = require('./programs/kernels.cjs');

let rt;
const values = async (handle) => [...(await rt.read(handle))];

beforeAll(async () => (rt = await createRuntime({ workers: 2, logger: pino({ level: 'silent' }) })));
afterEach(() => rt.wait());
afterAll(() => rt.close());

describe('tasks', () => {
  test("kernels never run on the caller's thread", async () => {
    const threads = await Promise.all(Array.from({ length: 5000 }, () => rt.submit(k.thread)));
    expect(threads).not.toContain(require('node:worker_threads').threadId);
  });

  test('a writer waits for every earlier reader', async () => {
    const x = rt.register(Float64Array.of(1));
    rt.submit(k.incrementLater, x, 20);
    const reads = Array.from({ length: 20_000 }, () => rt.submit(k.first, x));
    rt.submit(k.fill, x, 9);
    expect(new Set(await Promise.all(reads))).toEqual(new Set([2]));
    expect(await values(x)).toEqual([9]);
  });

  test('arguments are copied at the call, and come back whole', async () => {
    const object = { list: [1, 'two'], map: new Map([[1n, null]]) };
    const task = rt.submit(k.echo, object, -0, NaN, undefined, true);
    object.list.length = 0;
    const [copy, ...rest] = await task;
    expect([copy.list, [...copy.map], rest]).toEqual([[1, 'two'], [[1n, null]], [-0, NaN, undefined, true]]);
    const numbers = Array.from({ length: 300 }, (_, i) => i / 3);
    for (const count of [7, 254, 300])
      expect(await rt.submit(k.echo, ...numbers.slice(0, count))).toEqual(numbers.slice(0, count));
  });

  test('a view that escapes in a result is a copy', async () => {
    const x = rt.register(Float64Array.of(1));
    const [fromKernel, fromClosure] = await Promise.all([
      rt.submit(k.view, x),
      rt.acquire(x, 'r', (view) => ({ views: new Map([[0, view]]) })),
    ]);
    await rt.submit(k.increment, x);
    expect([fromKernel[0], fromClosure.views.get(0)[0]]).toEqual([1, 1]);
  });

  test('a result can be awaited late, and twice', async () => {
    const task = rt.submit(k.first, rt.register(Float64Array.of(0.5)));
    expect(task.done).toBe(false);
    await rt.wait();
    expect([task.done, await task, await task]).toEqual([true, 0.5, 0.5]);
  });

  test('an async closure holds its data until it ends', async () => {
    const x = rt.vector(1);
    rt.acquire(x, 'w', async (view) => (view[0] = await new Promise((resolve) => setTimeout(resolve, 20, 5))));
    expect(await rt.submit(k.first, x)).toBe(5);
  });

  test('wait is not held up by later tasks', async () => {
    let open;
    rt.submit(k.incrementLater, rt.vector(1), 10);
    const waited = rt.wait();
    const later = rt.acquire(rt.vector(1), 'r', () => new Promise((resolve) => (open = resolve)));
    await waited;
    expect(later.done).toBe(false);
    open();
  });

  test('throttle bounds the pending tasks', async () => {
    const x = rt.vector(1);
    const { tasks } = rt.stats();
    let most = 0;
    rt.submit(k.incrementLater, x, 100);
    for (let task = 0; task < 30_000; task++) {
      rt.submit(k.increment, x);
      await rt.throttle();
      most = Math.max(most, rt.stats().pending);
    }
    expect(await values(x)).toEqual([30_001]);
    expect(most).toBeLessThanOrEqual(4096);
    expect(rt.stats().tasks - tasks).toBe(30_001);
  });
});

describe('data', () => {
  test('a new handle on recycled memory is zero', async () => {
    for (const length of [0, 1, 100, 100_000]) {
      const used = rt.vector(length);
      rt.submit(k.fill, used, 7);
      await rt.unregister(used);
      expect(await values(rt.vector(length))).toEqual(Array(length).fill(0));
    }
  });

  test.each([Float32Array, Int8Array, Uint8ClampedArray, Uint16Array, BigInt64Array])('%p elements', async (type) => {
    const x = rt.matrix(2, 3, { type });
    const five = type === BigInt64Array ? 5n : 5;
    rt.submit(k.fill, x, five);
    const { data, ...shape } = await rt.read(x);
    expect([data.constructor.name, [...data], shape]).toEqual([
      type.name,
      Array(6).fill(five),
      { rows: 2, cols: 3, stride: 3 },
    ]);
    expect([x.shape, x.byteLength, x.owner]).toEqual([[2, 3], 6 * type.BYTES_PER_ELEMENT, undefined]);
  });

  test('write copies its data at the call', async () => {
    const [x, data] = [rt.vector(1), Float64Array.of(3)];
    rt.submit(k.incrementLater, x, 10);
    rt.write(x, data);
    data[0] = 4;
    expect(await values(x)).toEqual([3]);
  });

  test.each([
    ['a pooled Buffer', () => Buffer.allocUnsafe(9)],
    ['shared memory', () => new Uint8Array(new SharedArrayBuffer(9))],
  ])('part of %s is registered without touching its neighbours', async (_, make) => {
    const whole = make().fill(1);
    const x = rt.register(whole.subarray(3, 6));
    rt.submit(k.fill, x, 2);
    expect(() => rt.register(whole.subarray(5, 7))).toThrow(/overlaps/);
    await rt.unregister(rt.register(whole.subarray(6)));
    await rt.unregister(x);
    expect([...whole]).toEqual([1, 1, 1, 2, 2, 2, 1, 1, 1]);
    await rt.unregister(rt.register(whole));
  });

  test('other handles keep their views while shared arrays come and go', async () => {
    const other = await createRuntime({ workers: 1 });
    const [first, second] = [other.vector(1), other.vector(1)];
    for (let round = 0; round < 300; round++) {
      const shared = other.register(new Float64Array(new SharedArrayBuffer(8)));
      other.submit(k.increment, second);
      other.submit(k.increment, first);
      other.submit(k.addTo, first, shared);
      await other.unregister(shared);
    }
    expect([(await other.read(first))[0], (await other.read(second))[0]]).toEqual([300, 300]);
    await other.close();
  });

  test('shared memory is used in place', async () => {
    const array = new Float64Array(new SharedArrayBuffer(8));
    await rt.submit(k.increment, rt.register(array));
    expect(array[0]).toBe(1);
  });

  test.each([ArrayBuffer, SharedArrayBuffer])('tiles of one matrix in a %p may interleave', async (kind) => {
    const data = new Float64Array(new kind(64)).fill(1);
    const [left, right] = [0, 2].map((col) => rt.register({ data: data.subarray(col), rows: 2, cols: 2, stride: 4 }));
    rt.submit(k.negateMatrix, right);
    expect(() => rt.register(data.subarray(5, 6))).toThrow(/overlaps/);
    await Promise.all([rt.unregister(right), rt.unregister(left)]);
    expect([...data]).toEqual([1, 1, -1, -1, 1, 1, -1, -1]);
  });

  test('a handle too large for a segment works like any other', async () => {
    const x = rt.vector(2 ** 29 + 2 ** 27);
    rt.submit(k.increment, x);
    expect(await rt.acquire(x, 'r', (view) => [view[0], view.at(-1), view.byteLength])).toEqual([1, 0, 5 * 2 ** 30]);
    await rt.unregister(x);
  });

  test('disposing of a handle frees it, once', async () => {
    const x = rt.vector(1);
    await x[Symbol.asyncDispose]();
    x[Symbol.dispose]();
    expect(() => rt.read(x)).toThrow(/has been unregistered/);
  });
});

describe('failures', () => {
  test("a kernel's error arrives with its name, fields, cause and stack", async () => {
    const heard = new Promise((resolve) => rt.once('taskError', resolve));
    const error = await rt
      .submit(k.explode.with({ name: 'boom' }), rt.vector(1, { name: 'x' }))
      .catch((thrown) => thrown);
    expect(error).toBeInstanceOf(TaskError);
    expect(error).toMatchObject({ code: 'STARLOOM_TASK', rank: 0, codelet: 'boom' });
    expect(error.message).toBe('Task "boom" failed on rank 0, using handle "x": over quota');
    expect(error.cause).toMatchObject({ name: 'QuotaError', code: 'E_QUOTA', limit: 3, cause: { name: 'RangeError' } });
    expect(error.cause.stack).toContain('kernels.cjs');
    expect(await heard).toBe(error);
  });

  test('dependants get the same error, and other tasks run', async () => {
    const [x, y, z] = [rt.vector(1), rt.vector(1), rt.vector(1)];
    const tasks = [rt.submit(k.explode, x), rt.submit(k.addTo, x, y), rt.acquire(y, 'r', () => {}), rt.read(y)];
    rt.submit(k.increment, z);
    expect(new Set((await Promise.allSettled(tasks)).map(({ reason }) => reason)).size).toBe(1);
    await expect(tasks[3]).rejects.toThrow(TaskError);
    rt.submit(k.fill, y, 4);
    expect([await values(y), await values(z)]).toEqual([[4], [1]]);
  });

  test('a closure that throws fails as a kernel does', async () => {
    const x = rt.vector(1);
    rt.acquire(x, 'w', () => Promise.reject(new Error('in closure')));
    await expect(rt.submit(k.first, x)).rejects.toMatchObject({ name: 'TaskError', cause: { message: 'in closure' } });
  });

  test('errors that nobody saw fail the next wait', async () => {
    for (let task = 0; task < 3; task++) rt.submit(k.explode, rt.vector(1));
    await expect(rt.wait()).rejects.toThrow(/over quota \(2 other tasks failed too/);
  });

  test('a failed value is not put into a registered array', async () => {
    const array = Float64Array.of(1);
    const x = rt.register(array);
    rt.submit(k.increment, x);
    rt.submit(k.explode, x);
    await expect(rt.unregister(x)).rejects.toThrow(TaskError);
    expect(array[0]).toBe(1);
  });

  test.each(['leaveRejection', 'leaveRejectionLater'])('%s fails no task, but is reported', async (name) => {
    const other = await createRuntime({ workers: 1 });
    const heard = new Promise((resolve) => other.once('taskError', resolve));
    await other.submit(k[name]);
    await expect(other.close()).rejects.toThrow(/left running .* stray/);
    expect(await heard).toMatchObject({ cause: { message: 'stray' } });
  });

  test("an error that a kernel leaves behind is not the next task's", async () => {
    const other = await createRuntime({ workers: 1 });
    other.submit(k.leaveRejection);
    expect(await other.submit(k.incrementLater, other.vector(1), 5)).toBe(1);
    await expect(other.close()).rejects.toThrow(/left running .* stray/);
  });

  test('workers that exit are replaced', async () => {
    const replaced = jest.fn();
    rt.on('workerReplaced', replaced);
    const x = rt.vector(1);
    for (let death = 0; death < 3; death++) {
      const dying = rt.submit(k.exit, rt.vector(1));
      rt.submit(k.increment, x);
      await expect(dying).rejects.toThrow(/exited with code 7/);
    }
    rt.off('workerReplaced', replaced);
    expect([await values(x), replaced.mock.calls.length]).toEqual([[3], 3]);
  });
});

describe('misuse', () => {
  test.each([
    [() => rt.submit(() => {}), /takes a codelet first/],
    [() => rt.submit(k.addTo, rt.vector(1)), /takes 2 handles, one for each mode, but was given 1/],
    [() => rt.submit(k.first, new Float64Array(1)), /Argument 1 .* must be a handle/],
    [() => rt.submit(k.echo, () => {}), /cannot be copied/],
    [() => rt.submit(k.echo, rt.submit(k.echo, 1)), /is a Task. Await it/],
    [() => rt.submit(k.echo, { nested: rt.vector(1) }), /a handle/],
    [() => rt.submit(k.first.with({ rank: 1 }), rt.vector(1)), /from 0 to 0, not 1/],
    [() => rt.submit(k.echo.with({ on: rt.vector(1) })), /local and has none/],
    [() => rt.submit(k.writeBoth, rt.vector(1), rt.vector(1, { owner: 0 })), /writes both/],
    [() => rt.submit(codelet(__filename, [], () => {})), /Move the codelets to a module of their own/],
    [() => k.first.with({ priority: NaN }), /finite number/],
    [() => codelet(__filename, ['x'], () => {}), /'x' is not a mode/],
    [() => codelet(__filename, ['w'], () => {}, { overwrites: 'no' }), /true or false, not 'no'/],
    [() => codelet('kernels.js', [], () => {}), /import\.meta/],
    [() => rt.vector(-1), /length must be a whole number/],
    [() => rt.vector(1, { ownr: 0 }), /no option "ownr"/],
    [() => rt.vector(1, { type: Array }), /typed-array constructor/],
    [() => rt.matrix(2 ** 20, 2 ** 20), /Split it/],
    [() => [1, 2].map(() => rt.vector(1, { owner: 0, tag: 4, name: 'a' })), /Tag 4 is taken by handle "a"/],
    [() => rt.register([1, 2]), /takes a typed array/],
    [() => rt.register({ data: new Float64Array(3), rows: 2, cols: 2 }), /needs 4 elements/],
    [() => rt.write(rt.vector(2), new Float32Array(2)), /Float32Array vector of 2 cannot be written/],
    [() => rt.write(rt.vector(2), null), /takes a typed array/],
    [() => rt.migrate(rt.vector(1), 0), /needs an owned handle/],
    [() => rt.acquire(rt.vector(1), 'r'), /takes a function/],
    [() => rt.on('eror', () => {}), /no event 'eror'/],
  ])('%s', (misuse, message) => {
    expect(misuse).toThrow(UsageError);
    expect(misuse).toThrow(message);
  });

  test.each([
    ['a Task', () => ({ result: rt.submit(k.echo, 1) })],
    ['a Task', () => [rt.read(rt.vector(1))]],
    ['a Task', () => [rt.comm.barrier()]],
    ['a runtime', () => ({ rt })],
    ['a star forest', () => starForest(rt.comm, { roots: 1, remoteRanks: [0], remoteIndices: [0] })],
    ['a halo', () => halo(rt.comm, { owned: 1, ghosts: [] })],
    ['a communicator', () => rt.comm],
    ['a communicator', () => rt.comm.cartesian([1])],
  ])('%s among plain data is refused by name, before the shared memory behind it is copied', async (name, make) => {
    const data = await make();
    const peakKibibytes = process.resourceUsage().maxRSS;
    expect(() => rt.submit(k.echo, data)).toThrow(name);
    expect(() => rt.value(data)).toThrow(name);
    expect(process.resourceUsage().maxRSS - peakKibibytes).toBeLessThan(2 ** 19);
  });

  test('an unexported codelet, and a result that cannot be copied', async () => {
    await expect(rt.submit(k.unexported())).rejects.toMatchObject({
      name: 'UsageError',
      message: expect.stringContaining('not exported'),
    });
    await expect(rt.submit(k.uncopyableResult)).rejects.toMatchObject({
      name: 'UsageError',
      message: expect.stringContaining('Return plain data'),
    });
  });
});

describe('closing', () => {
  test('finishes the work, reports an unseen error, and refuses further calls', async () => {
    const other = await createRuntime({ workers: 1 });
    const closed = jest.fn();
    other.on('close', closed);
    const x = other.vector(1);
    const task = other.submit(k.incrementLater, x, 20);
    other.submit(k.explode, other.vector(1));
    expect(() => rt.read(x)).toThrow(/another runtime/);
    await expect(other.close()).rejects.toThrow(TaskError);
    expect([await task, closed.mock.calls.length]).toEqual([1, 1]);
    expect(() => other.vector(1)).toThrow(/has been closed/);
  });

  test("the log is a child of the user's logger", async () => {
    const lines = new PassThrough();
    const other = await createRuntime({ workers: 1, logger: pino(lines) });
    other.log.info('hello');
    await other.close();
    expect(JSON.parse(lines.read())).toMatchObject({ rank: 0, msg: 'hello' });
  });
});
