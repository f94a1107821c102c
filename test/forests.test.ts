import { createRuntime, halo, launch } from 'starloom';
import { programFile } from './support/processes';
import { threadsAndWiresFor } from './support/transports';

const PROGRAM = programFile('forests.mjs');
const FIRST_SEED = 1000 * Number(process.env.SEED ?? 1);
const CHECKS_PER_SEED = 20;

describe.each(threadsAndWiresFor(2))('on %s', (transport, start) => {
  const job = (placement, ...args) =>
    start(PROGRAM, {
      placement: [...placement].map((process) => (transport === 'threads' ? 0 : Number(process))),
      workers: 1,
      args: args.map(String),
    });

  test('random forests and halos give what a plain model does', async () => {
    expect(await job('0101', 'random', FIRST_SEED + 10 * transport.length, 6)).toEqual(
      Array(4).fill(6 * CHECKS_PER_SEED),
    );
  });

  // The figures are those of PETSc's tutorial ex1.
  test('a ring gives what PETSc does', async () => {
    const results = await job('0120', 'ring');
    const all = (key) => results.map((result) => result[key].join?.(' ') ?? result[key]);
    expect(all('broadcast')).toEqual(['401 200', '101 300 102', '201 400 102', '301 100 102']);
    expect(all('sum')).toEqual(['4110 2101 9162', '1210 3201', '2310 4301', '3410 1401']);
    expect(all('max')).toEqual(['4010 2000 4020', '1010 3000', '2010 4000', '3010 1000']);
    expect(all('degree')).toEqual(['1 1 3', '1 1', '1 1', '1 1']);
    expect(all('gather')).toEqual(['4001 2000 2002 3002 4002', '1001 3000', '2001 4000', '3001 1000']);
    expect(all('embedded')).toEqual(['3 0:3/1', '2 0:0/1 2:0/2', '2 0:1/1 2:0/2', '2 0:2/1 2:0/2']);
    expect(all('inverse')).toEqual([
      '2 0:3/1 1:1/0 2:1/2 3:2/2 4:3/2',
      '3 0:0/1 1:2/0',
      '3 0:1/1 1:3/0',
      '3 0:2/1 1:0/0',
    ]);
  });

  test('a wrong set-up is refused on every rank, and a wrong array before anything moves', async () => {
    const refusals = [
      /Rank 0 .* has 2 roots, but the leaf in slot 0 of rank 1 hangs on its root 2/,
      /Rank 1 .* remoteRanks\[1\] must be a whole number from 0 to 2, not 3/,
      /Rank 1 .* Leaves 0 and 1 both lie in slot 4/,
      /Rank 1 .* remoteIndices has 1 entries, but remoteRanks has 2/,
      /Rank 1 .* remoteIndices\[0\] must be a whole number .* not 0.5/,
      /Rank 2 .* ghosts\[0\] is 6, but the ranks own 6 entries/,
      /Rank 1 .* "owned" must be a whole number .* not -1/,
      /Rank 2 .* shape is 2 × 4 and that of rank 0 is 2 × 3/,
      /Rank 1 .* width 2, 2 without corners, but rank 0 has width 1, 1/,
      /Rank 2 .* selected\[0\] must be a whole number from 0 to 1, not 2/,
      /Rank 0 .* Call multi\(\) first/,
      /Float64Array of 1 has 1 element, but rank \d needs 2/,
      /needs 4: 2 blocks of 2/,
      /is of Float32Array/,
      /has 21 elements, but a block with its ghosts has 4 × 5/,
      /has 5 × 4 elements, but a block with its ghosts has 4 × 5/,
      /has been freed/,
    ].map(({ source }) => expect.stringMatching(new RegExp(`^UsageError: .*${source}`)));
    expect(await job('010', 'refusals')).toEqual(
      [
        [0, 3],
        [30, 0],
        [0, 0],
      ].map((roots) => ({ refusals, roots, leaves: [7] })),
    );
  });
});

const job = (placement, ...args) => launch(PROGRAM, { placement: [...placement].map(Number), workers: 1, args });

test('with handles, operations are nodes of the graph, and outlive their forest', async () => {
  expect(await job('010', 'graph')).toEqual([
    [12, 10],
    [13, 10],
    [11, 10],
  ]);
});

test('a failure reaches the leaves that hang on its roots, and goes no further', async () => {
  const failed = expect.stringMatching(/^TaskError: .* rank 1, .* no roots/);
  expect(await job('010', 'failure')).toEqual([failed, failed, undefined]);
});

test('repeated operations take no more memory, and free gives all of it back', async () => {
  expect(await job('01', 'memory')).toEqual(Array(2).fill({ sizes: 1, left: 0 }));
});

test('set-up sends to neighbours and along a tree, and an operation to neighbours alone', async () => {
  const counts = await job('01234567', 'messages');
  expect(counts).toEqual([8, 4, 6, 4, 8, 4, 6, 4].map((setUp) => [setUp, 2]));
});

test.each([
  ['forest', /collective 2\)/],
  ['type', /Float32Array/],
  ['op', /'max'/],
  ['block', /block 2/],
])('ranks that disagree on the %s are told so', async (what, difference) => {
  await expect(job('000', 'disagree', what)).rejects.toMatchObject({
    code: 'STARLOOM_USAGE',
    message: expect.stringMatching(difference),
  });
});

test('a halo works on the one rank of createRuntime', async () => {
  const rt = await createRuntime({ workers: 1 });
  const data = Float64Array.of(1, 2, 3, 0, 0);
  await (await halo(rt.comm, { owned: 3, ghosts: [2, 0] })).exchange(data);
  // Two views of one array overlap, so the entries are read as they were.
  const both = Float64Array.of(1, 2);
  await (await halo(rt.comm, { owned: 2, ghosts: [1, 0] })).exchange(both, both.subarray(0));
  expect([...both]).toEqual([2, 1]);
  await rt.close();
  expect([...data]).toEqual([1, 2, 3, 3, 1]);
});
