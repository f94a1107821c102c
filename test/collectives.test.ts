import { launch } from 'starloom';
import { programFile } from './support/processes';
import { threadsAndWiresFor, wiresFor } from './support/transports';

const PROGRAM = programFile('collectives.mjs');
const jobOn =
  (start) =>
  (placement, ...args) =>
    start(PROGRAM, { placement: [...placement].map(Number), workers: 1, args });
const job = jobOn(launch);

const CHECKS_PER_ROUND = 19;
/** Nothing, eager, lent, shared out, and in segments of which the last is short. */
const LENGTHS = ['0', '6', '2500', '20002', '600002'];

describe('every collective, for every root, gives what a plain model does', () => {
  const PLACEMENTS = ['001122', '0101', '0110', '0011222', '012'];
  test.each([
    ...['0', '00', '00000', '0'.repeat(18), '0123456789'].map((placement) => ['one host', placement, launch]),
    ...PLACEMENTS.flatMap((placement, turn) => wiresFor(turn).map(([name, start]) => [name, placement, start])),
  ])('on %s, placed %s', async (_, placement, start) => {
    const lengths = placement.length > 7 ? ['20002'] : LENGTHS;
    const rounds = 1 + (placement.length > 7 ? placement.length : 4 * placement.length + 1);
    expect(await jobOn(start)(placement, 'all', ...lengths)).toEqual(
      Array(placement.length).fill(CHECKS_PER_ROUND * rounds),
    );
  });
});

test('one call may have parts that go straight to their receivers, and others that leaders carry', async () => {
  // Uneven counts make parts of 0, 320 and 640 kB.
  expect(await job('01011', 'all', '400002')).toEqual(Array(5).fill(2 * CHECKS_PER_ROUND));
});

test.each([
  ['scatter', 1, 200_000, /rank 0 sends 4 bytes to rank 3, which expects 800000/],
  ['scatter', 200_000, 1, /rank 0 sends 800000 bytes to rank 3, which expects 4\./],
  ['gather', 1, 200_000, /rank 3 sends 800000 bytes to rank 0, which expects 4\./],
  ['gather', 200_000, 0, /rank 3 sends 0 bytes to rank 0, which expects 800000/],
])('a %s of %i elements each, in which one rank has %i, is named', async (call, usual, odd, message) => {
  await expect(job('0101', 'oddPart', call, `${usual}`, `${odd}`)).rejects.toThrow(message);
});

describe.each(threadsAndWiresFor(2))('on %s', (transport, start) => {
  const job = (placement, ...args) =>
    jobOn(start)(transport === 'threads' ? placement.replace(/./g, '0') : placement, ...args);

  test('every operation works on every element type that it suits', async () => {
    expect(await job('010', 'operations')).toEqual(
      [1, 12, 123].map((scanned, rank) => ({
        checked: 11 * 8 - 2 * 3,
        least: [0, 1, 5, -2, NaN, 1],
        most: [1, 0, 5, -2, NaN, 1],
        scalars: [4.5, 2n ** 60n + 2n, scanned, rank === 1 ? 3 : undefined],
      })),
    );
  });

  test('every rank gets the same bits, and so does a second run', async () => {
    const hashes = [...(await job('01201', 'bits')), ...(await job('01201', 'bits'))];
    expect(hashes).toEqual(Array(10).fill(hashes[0]));
  });

  test('two collectives may become ready in opposite orders', async () => {
    expect(await job('01', 'readyInOppositeOrders')).toEqual(Array(2).fill([3, 21]));
  });

  test.each([
    ['kind', /called barrier, while .* called allReduce|called allReduce.*, while .* called barrier/],
    ['root', /root ([01])\), while rank \d called broadcast \(Int32Array, count 1, root (?!\1)/],
    ['type', /(?=.*\(Float32Array)(?=.*\(Int32Array)/],
    ['count', /(?=.*count 10000,)(?=.*count 10001,)/],
  ])('ranks that disagree on the %s are shown both sides', async (how, message) => {
    await expect(job('0110', 'disagree', how)).rejects.toMatchObject({
      name: 'UsageError',
      message: expect.stringMatching(message),
    });
  });

  test('communicators keep their traffic apart, carry runtimes, and are freed', async () => {
    expect(await job('0110', 'communicators')).toEqual(
      [0, 1, 2, 3].map((rank) => ({
        boxes: [1, 0],
        sums: [4, 40],
        few: rank === 0 ? 1 : undefined,
        inTeam: [rank < 2 ? 1 : 0, 2, 1, rank % 2, 2 + 2 * (rank % 2), true],
        refused: [true, true],
      })),
    );
  });

  test.each(['001122', '010101'])(
    'a 3 × 2 grid placed %s has distinct coordinates, and dest at +1',
    async (placement) => {
      const cells = await job(placement, 'grid', '[3,0]', 'periodic');
      expect(new Set(cells.map(({ coords }) => String(coords))).size).toBe(6);
      for (const {
        dims,
        coords: [i, j],
        roundTrip,
        neighbours,
        row,
      } of cells) {
        expect([dims, roundTrip, neighbours.map(({ coords }) => coords), row]).toEqual([
          [3, 2],
          true,
          [
            [(i + 1) % 3, j],
            [i, 1 - j],
          ],
          [
            [i, 0],
            [i, 1],
          ],
        ]);
      }
    },
  );
});

test('offsets leave gaps alone, and a source may overlap its target', async () => {
  expect(await job('00', 'offsetsAndOverlap')).toEqual([
    [
      [-1, -1, -1, -1, -1],
      [0, 10],
      [5, 6],
    ],
    [
      [-1, 1, -1, 0, -1],
      [1, 11],
      [5, 6],
    ],
  ]);
});

test('an error reaches every rank that depends on it, and later collectives work', async () => {
  expect(await job('0110', 'failures')).toEqual(
    Array(4).fill([
      expect.stringMatching(/"explode" failed on rank 1/),
      expect.stringMatching(/must change its first argument/),
      4,
    ]),
  );
});

test.each([
  ['part', /in gather .*, rank 1 sends 8 bytes to rank 0, which expects 4/],
  ['grid', /called cartesian/],
  ['absent', /rank 0 waits for rank 1 to take part in barrier/],
])('another mistake is named: %s', async (how, message) => {
  await expect(job('00', 'disagree', how)).rejects.toThrow(message);
});

test('a wrong call is refused before anything is written or sent', async () => {
  const messages = [
    /reach to element 4, but the Int32Array of 3 has 3/,
    /not 2 parts of 3/,
    /overlap/,
    /of Float32Array/,
    /sends itself \d elements?, but expects 4. Give both sendCounts and recvCounts/,
    /bits of integers/,
    /pairs/,
    /root must be/,
    /3 × 0 cannot be made of 2/,
  ];
  expect(await job('00', 'refusals')).toEqual(
    Array(2).fill([...messages.map((message) => expect.stringMatching(message)), [0, 0], 2]),
  );
});

test("an exception that leaves a communicator's block is the job's error", async () => {
  await expect(job('00', 'throwsWhileUsing')).rejects.toThrow('the real cause');
});

test('communicators that a loop disposes of do not pile up', async () => {
  expect(Math.max(...(await job('00', 'disposesInLoop')))).toBeLessThan(1000);
});

test('freeing a communicator leaves local handles and errors as they are', async () => {
  expect(await job('00', 'outlivesItsRuntime')).toEqual(
    Array(2).fill([4, expect.stringMatching(/over quota/), expect.stringMatching(/must return a number/)]),
  );
});

test('periodic dimensions of 1 and 2 keep left and right apart', async () => {
  expect((await job('00', 'grid', '[1,2]', 'periodic'))[0].neighbours.map(({ coords }) => coords)).toEqual([
    [0, 0],
    [0, 1],
  ]);
});

test('a 4 × 4 grid on 4 processes has 8 links between them', async () => {
  const cells = await job('0000111122223333', 'grid', '[0,0]');
  expect(cells.flatMap(({ neighbours }) => neighbours).filter((each) => each?.far).length).toBe(8);
});

test.each(['012012', '012'.repeat(6)])(
  'a small scatter placed %s sends at most two messages between processes for each',
  async (placement) => {
    const sent = (await job(placement, 'countScatter')).reduce((a, b) => a + b);
    expect(sent).toBeGreaterThanOrEqual(2);
    expect(sent).toBeLessThanOrEqual(2 + 3);
  },
);
