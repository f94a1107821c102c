import { launch } from 'starloom';
import { programFile } from './support/processes';
import { threadsAndWiresFor, wiresFor } from './support/transports';

const MIB = 2 ** 20;
const jobOn =
  (start) =>
  (ranks, args, options = {}) =>
    start(programFile('sharing.mjs'), { ranks, workers: 1, args: [args].flat(), ...options });

describe.each(threadsAndWiresFor(2))('data on %s', (_, start) => {
  const job = jobOn(start);

  test('a cached copy never outlives a reduction, a commuting task, or a change through a child', async () => {
    expect((await job(3, 'staleCopies'))[1]).toEqual([5, 6, 8, 9].map((value) => [false, value]));
  });

  test.each([
    ['a tree', [], [0, 0, 0, 0, 1, 1, 2, 3]],
    ['a star, with explicit tags', ['tagged'], [0, 0, 0, 0, 0, 0, 0, 7]],
  ])(
    'a reduction counts the old value once, runs where its inputs are, and folds along %s',
    async (_, args, fanIns) => {
      const results = await job(8, ['reductions', ...args], { workers: 2 });
      results.forEach(({ totals, ranks }, rank) => {
        expect(totals).toEqual([14 + 52, 3, rank + 3]);
        expect(ranks).toEqual(results.map((_, owner) => [owner, owner, owner]));
      });
      expect(results.map(({ messagesReceived }) => messagesReceived).sort()).toEqual(fanIns);
    },
  );

  test('a handle that only its owner can know to be new is still new after it has migrated or been spread', async () => {
    expect(await job(2, 'unsureOfWrites')).toEqual(Array(2).fill([3, 3, 2, 2]));
  });

  test("ranks that skip each other's spread children are told, and get no value", async () => {
    await expect(job(2, 'skippedChild')).rejects.toThrow(/^Ranks disagree.*with tag 5/);
  });

  test('a parent that was cached before it was spread can migrate', async () => {
    expect(await job(2, 'cachedThenSpread')).toEqual(Array(2).fill([0, 1]));
  });

  test.each([
    ['parkedTransfer', [undefined, 0]],
    ['postedAhead', [[2999], [2999]]],
    ['crowdedCache', [[0], [1]]],
  ])('a limit on memory gives way where it would cause a deadlock: %s', async (name, results) => {
    expect(await job(2, name, { cacheBytes: MIB })).toEqual(results);
  });

  test('a spread parent that nobody touches takes no memory, and nothing travels', async () => {
    expect(await job(2, 'spread')).toEqual(
      Array(2).fill({ ranks: [0, 1, 1, 0], heapBytes: 4 * MIB, bytesSent: 0, corners: [0, 1, 2, 3] }),
    );
  });

  test("setOwner keeps that rank's value, with no transfer", async () => {
    expect(await job(3, 'setOwner')).toEqual(Array(3).fill([1, 7, 0, 11]));
  });

  test('a value changes size as it travels', async () => {
    expect(await job(3, 'travellingValue')).toEqual(Array(3).fill([0, 1, 2, 3, 4, 5]));
  });

  test('a rank that reads 10,000 remote tiles once each stays within the budget', async () => {
    const [, { most, evictions }] = await job(2, 'tilesOnce', { cacheBytes: MIB });
    expect(most).toBeLessThan(MIB + 2 ** 15);
    expect(evictions).toBe(10_000 - 128);
  });

  test('selectRank replaces the last rule of placement', async () => {
    expect(await job(2, 'selected')).toEqual(
      Array(2).fill([1, 0, expect.stringMatching(/selectRank gives codelet "lost".*not 99/)]),
    );
  });

  test('rebalance moves the smaller of two equal loads', async () => {
    expect(await job(2, ['rebalanced', 'weights'])).toEqual(
      Array(2).fill({ moved: [['3', 0, 1, 1]], firsts: [0, 0, 30, 30, 0, 0] }),
    );
  });

  test('without weights, it goes by the time of kernels', async () => {
    const [first, second] = await job(2, ['rebalanced', 'measured']);
    expect(first).toEqual({ moved: [[expect.stringMatching(/2|3/), 0, 1, 1]], firsts: [0, 0, 30, 30, 0, 0] });
    expect(second).toEqual(first);
  });
});

// Each transport cuts it up in its own way.
test.each([...new Set([...threadsAndWiresFor(0), ...wiresFor(3)])])('a message of 3 GiB, on %s', async (_, start) => {
  expect((await jobOn(start)(2, 'threeGibibytes'))[1]).toEqual([3 * 2 ** 30, 7]);
});

describe('memory', () => {
  const job = jobOn(launch);

  test('handles that are dropped are collected, and new ones on their memory are zero', async () => {
    const [mostMebibytes] = await job(1, ['dropped', '8000']);
    expect(mostMebibytes).toBeLessThan(1500);
  });

  test('60,000 tiny handles, one of 5 GiB, 10 GiB in all, and an empty one', async () => {
    expect(await job(1, 'sizes', { workers: 2 })).toEqual([[60_004, 1, 0]]);
  });
});

describe.each(threadsAndWiresFor(0))('messages on %s', (transport, start) => {
  const job = jobOn(start);

  test('arrive before their handles exist, and in the order of the calls', async () => {
    expect(await job(2, 'earlyAndInCallOrder')).toEqual([undefined, [1, 2]]);
  });

  test('a sync send waits for its receive, and blocks no other tag', async () => {
    expect(await job(2, 'syncBlocksNothing')).toEqual([[false, true], 1]);
  });

  test.each(['handle', 'array', 'sendRecv handle', 'sendRecv array'])(
    'two ranks swap 16 MiB in place: %s',
    async (how) => {
      expect(await job(2, ['swapLarge', how])).toEqual([[2], [1]]);
    },
  );

  test('1,000 large sends are received in reverse order', async () => {
    expect(await job(2, 'reversed')).toEqual([undefined, true]);
  });

  // Between processes they set out in this order, and may overlap.
  (transport === 'threads' ? test : test.skip)('large messages that are ready together land by priority', async () => {
    expect((await job(2, 'bulkByPriority'))[1]).toBe('1302');
  });

  test('an unordered receive does not wait for earlier tasks, though later ones do', async () => {
    expect((await job(2, 'unordered'))[1]).toEqual([false, 5]);
  });

  test('values, tokens, CSR matrices, empty arrays and strided children travel', async () => {
    expect((await job(2, 'everyKind'))[1]).toEqual([20_000, 3, 0, '0404']);
  });

  test("an error travels in place of a failed task's data", async () => {
    expect((await job(2, 'failureInPlaceOfData'))[1]).toMatch(/"explode" failed on rank 0/);
  });

  test('only its owner sends a handle, and not while other ranks hold parts of its value', async () => {
    expect(await job(2, 'needsOtherRanks')).toEqual([
      [expect.stringMatching(/cannot send handle "sum" by itself.*prefetch/), 3],
      [expect.stringContaining('Rank 1 cannot send handle "sum", which rank 0 owns.'), 3],
    ]);
  });

  test("wildcards keep each sender's order, and never see the runtime's own traffic", async () => {
    expect((await job(3, 'wildcards'))[0]).toEqual({ '1/1': [1, 2], '2/2': [1, 2] });
  });

  test.each(['1', '100000'])(
    'a handle of %s goes to every rank, one late and one twice, is overwritten and goes again',
    async (length) => {
      expect(await job(4, ['toEveryRankTwice', length])).toEqual([
        [1, 2],
        [1, 2],
        [1, 1, 2, 2],
        [1, 2],
      ]);
    },
  );

  test('a send to 16 ranks acquires and packs once, and serves the highest priority first', async () => {
    const [sender, ...receivers] = await job(17, 'cooperative');
    expect(sender).toEqual({ acquisitions: 1, priorities: Array.from({ length: 16 }, (_, index) => 15 - index) });
    expect(receivers).toEqual(Array(16).fill({ packings: 1 }));
  });

  test('a wrong tag is a deadlock that shows both sides', async () => {
    await expect(job(2, 'wrongTag')).rejects.toThrow(
      'rank 1 waits for a message with tag 5 from rank 0, which sent tag 6',
    );
  });

  test.each(['1', '100000'])('a message of %s that is never received fails the job', async (length) => {
    await expect(job(2, ['neverReceived', length])).rejects.toThrow(
      'Rank 1 ended without receiving the message with tag 6',
    );
  });
});
