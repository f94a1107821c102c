import { launch } from 'starloom';
import { programFile } from './support/processes';
import { threadsAndWiresFor } from './support/transports';

const PROGRAM = programFile('ranks.mjs');
const jobOn =
  (start) =>
  (ranks, args, options = {}) =>
    start(PROGRAM, { ranks, workers: 1, logLevel: 'error', args: [args].flat(), ...options });
const job = jobOn(launch);

describe('launch', () => {
  test('gives each rank its place and arguments, and returns what each returned', async () => {
    expect(await job(2, ['identity', '--flag'], { workers: 3 })).toEqual(
      [0, 1].map((rank) => ({ rank, size: 2, workers: 3, args: ['--flag'] })),
    );
  });

  test.each([
    [{ ranks: 0 }, /number of ranks must be a whole number from 1/],
    [{ workers: 1.5 }, /number of workers/],
    [{ args: [1] }, /array of strings/],
    [{ cache: 'no' }, /"cache" must be true or false/],
    [{ join: 0 }, /"join" must be true or false/],
    [{ signal: new AbortController() }, /"signal" must be an AbortSignal/],
    [{ rank: 2 }, /no option "rank"/],
    [{ logLevel: 'loud' }, /log level/],
  ])('refuses %j', async (options, message) => {
    await expect(launch(PROGRAM, options)).rejects.toThrow(message);
  });

  test('ends with the reason of its signal', async () => {
    await expect(job(2, 'endless', { signal: AbortSignal.timeout(300) })).rejects.toMatchObject({
      name: 'TimeoutError',
    });
  });
});

describe.each(threadsAndWiresFor(0))('ownership and caches, on %s', (_, start) => {
  const job = jobOn(start);

  test('a copy stays after a read, and goes after a write', async () => {
    expect(await job(2, 'cachedAfterEachMode')).toEqual([Array(5).fill(false), [true, false, true, true, false]]);
  });

  test('data travels once between flushes', async () => {
    expect(await job(2, 'tenReads')).toEqual([
      { messagesSent: 2, bytesSent: 1600, bytesReceived: 0, cacheHits: 0, bytesSaved: 0 },
      { messagesSent: 0, bytesSent: 0, bytesReceived: 1600, cacheHits: 8, bytesSaved: 6400 },
    ]);
  });

  test('a cached value saves as many bytes as it took to send', async () => {
    const [, { bytesReceived, bytesSaved }] = await job(2, 'tenReadsOfValue');
    expect(bytesReceived).toBeGreaterThan(5000);
    expect(bytesSaved).toBe(9 * bytesReceived);
  });

  test('with the cache off, data travels for every task', async () => {
    expect(await job(2, 'tenReads', { cache: false })).toMatchObject([{ messagesSent: 10 }, { cacheHits: 0 }]);
  });

  test.each([1, 2, 5])('increments and a token go round %i ranks', async (ranks) => {
    expect(await job(ranks, 'rings')).toEqual(Array(ranks).fill([256, 256 * ranks]));
  });

  test('a cached copy never outlives a write, an acquire, or a change after migration', async () => {
    expect((await job(3, 'neverStale'))[1]).toEqual([0, 5, 6, 7]);
  });

  test('migration to a rank that has a copy sends nothing', async () => {
    expect(await job(2, 'migrateToCached')).toEqual(
      [1, 0].map((sentBefore) => ({ sentBefore, sentByMigration: 0, owner: 1, value: [3] })),
    );
  });

  test.each(['plain', 'shared'])(
    'a registered %s array gets its final value, after migrations among pending tasks',
    async (kind) => {
      expect(await job(2, ['migrateRegistered', kind])).toEqual([14, 14]);
    },
  );

  test("elements that a 'w' task leaves alone survive its running elsewhere", async () => {
    expect(await job(2, ['partialWrite', 'setFirst'])).toEqual(Array(2).fill({ bytesSent: 24, value: [9, 2, 3] }));
  });

  test('a codelet that overwrites is not sent the old value', async () => {
    expect(await job(2, ['partialWrite', 'overwrite'])).toEqual(
      [0, 24].map((bytesSent) => ({ bytesSent, value: [9, 9, 9] })),
    );
  });

  test('a result is given where the task ran', async () => {
    expect(await job(2, 'results')).toEqual([
      [1, undefined, undefined, 4],
      [1, 4, 4, undefined],
    ]);
  });

  test('a task that writes a local handle runs on every rank', async () => {
    expect(await job(3, 'ownedIntoLocal')).toEqual([[10], [11], [12]]);
  });

  test('a handle takes memory only where it is held', async () => {
    const size = 2 ** 20;
    expect(await job(3, 'memoryOfHolders')).toEqual([
      [size, size, size, 0],
      [0, size, 0, 0],
      [0, 0, 0, 0],
    ]);
  });

  test.each([
    ['handles', 1 + 200],
    ['versions', 1 + (200 * 201) / 2],
  ])('a slow reader of many %s stays within its budget', async (kind, sum) => {
    const [, reader] = await job(2, ['slowReader', kind], { cacheBytes: 2 ** 20, workers: 2 });
    expect(reader.sum).toBe(sum);
    expect(reader.most).toBeGreaterThan(2 ** 19);
    expect(reader.most).toBeLessThan(2 ** 20 + 2 ** 17);
  });

  test('a late rank gets every one of a flood of transfers', async () => {
    expect(await job(2, 'flood')).toEqual(Array(2).fill([6000 + (5000 * 5001) / 2]));
  });

  test('a registered array with an explicit tag gets its value without the ranks that skipped it', async () => {
    expect(await job(3, 'taggedComesHome')).toEqual([1, 1, null]);
  });

  test('a rank may skip handles that have explicit tags', async () => {
    expect(await job(3, 'skipByTag')).toEqual([[2 ** 40 + 1, 3], [2 ** 40 + 1, undefined], null]);
  });
});

describe.each(threadsAndWiresFor(1))('failures between ranks, on %s', (_, start) => {
  const job = jobOn(start);

  test.each([
    ['throws', { name: 'TypeError', message: 'in main', rank: 1 }],
    ['exits', { name: 'RankError', rank: 1, exitCode: 3 }],
    ['crashes', { name: 'RankError', rank: 1, cause: { name: 'TypeError' } }],
  ])('ends when one rank %s while another waits', async (how, error) => {
    await expect(job(2, ['oneRankEnds', how])).rejects.toMatchObject(error);
  });

  test('an error reaches its dependants, harms nothing else, and is healed by a write', async () => {
    const [first, second] = await job(2, 'failureTravels');
    const message = 'Task "explode" failed on rank 0, using handle "h0": over quota';
    expect(first).toEqual({ seen: null, waited: null, values: [2, 1] });
    expect(second).toEqual({ ...first, seen: { name: 'TaskError', message, rank: 0, code: 'E_QUOTA' } });
  });

  test('an error that nobody saw fails the next wait on every rank, once', async () => {
    expect(await job(3, 'unobserved')).toMatchObject(
      Array(3).fill([{ name: 'TaskError', rank: 1, code: 'E_QUOTA' }, null]),
    );
  });

  test.each(['unobservedAtExit', 'unawaitedWait'])('or else it fails the job: %s', async (name) => {
    await expect(job(2, name)).rejects.toMatchObject({ name: 'TaskError', code: 'STARLOOM_TASK', rank: 1 });
  });

  test.each([
    ...['read', 'write', 'migrate', 'flushCache'].map((call) => [
      ['onlyRankZero', call],
      `rank 0 called ${call} on handle "x"`,
    ]),
    [['differentSizes'], 'registered handle "x" (Float64Array vector of 11)'],
    [['arrayOnOwnerOnly'], 'from an array'],
    [['skippedWrite'], 'with tag 5'],
  ])('ranks that disagree are told where, and get no value: %j', async (args, evidence) => {
    const { name, message } = await job(2, args).catch((error) => error);
    expect(`${name}: ${message}`).toMatch(/^UsageError: Ranks disagree/);
    expect(message).toContain(evidence);
  });

  test('a deadlock says what each rank waits for', async () => {
    await expect(job(2, 'stuck')).rejects.toMatchObject({
      name: 'DeadlockError',
      message: expect.stringMatching(
        /rank 0 waits for the function given to acquire.*\n.*rank 1 waits for rank 0 to send handle "x"/,
      ),
    });
  });

  test.each([1, 2])('timers and slow kernels are no deadlock, with %i workers', async (workers) => {
    expect(await job(2, 'slowButAlive', { workers })).toEqual([[1], [1]]);
  });
});

describe.each([1, 2, 3])("on a rank's own thread, with %i workers", (workers) => {
  const alone = async (...args) => (await job(1, args, { workers }))[0];

  test('that many kernels run at once, and no more', async () => {
    const { reached, most } = await alone('concurrency');
    expect(reached).toBe(workers);
    expect(most).toBeLessThanOrEqual(workers);
  });

  test.each(['exit', 'exitLater'])('a kernel that calls process.exit fails only its task: %s', async (name) => {
    expect(await alone('kernelExits', name)).toMatchObject({
      error: { name: 'TaskError', message: expect.stringMatching(/exit.*7/) },
      y: [1],
    });
  });

  test('tiny tasks keep their results, copies, promises and errors', async () => {
    expect(await alone('tinyOutcomes')).toEqual({
      outcomes: [100_001, 200_003, 300_006, 'on purpose'],
      read: 'TaskError',
      bounded: true,
    });
  });

  test('tasks do not pile up behind a slow one', async () => {
    expect(await alone('behindASlowTask')).toEqual([[100_000], true]);
  });

  test('submit goes on when its tasks wait for the program', async () => {
    expect(await alone('behindAGate')).toEqual([100_000]);
  });

  test('a loop of awaited tasks lets timers run', async () => {
    expect(await alone('timersRun')).toBe(true);
  });

  test('an unexported codelet is refused', async () => {
    await expect(alone('unexported')).rejects.toMatchObject({
      name: 'UsageError',
      message: expect.stringContaining('export const'),
    });
  });
});

test('higher priority runs first, and equal ones in order', async () => {
  expect(await job(1, 'priorities')).toEqual([[4, 1, 6, 3, 2, 5]]);
});
