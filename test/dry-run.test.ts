import { readFileSync } from 'node:fs';
import path from 'node:path';
import * as fc from 'fast-check';
import { createRuntime, launch } from 'starloom';
import { STACK_FRAME, project, starloom } from './support/processes';
import { WATCHED } from './support/traces';

const COUNTS = [
  'tasks',
  'messagesSent',
  'messagesReceived',
  'bytesSent',
  'bytesReceived',
  'cacheHits',
  'bytesSaved',
  'cacheEvictions',
];
const countsOf = (ranks) => ranks.map((rank) => Object.fromEntries(COUNTS.map((key) => [key, rank[key]])));

async function expectPredicted(options) {
  const [real, dry] = await Promise.all([false, true].map((dryRun) => launch(WATCHED, { ...options, dryRun })));
  expect(countsOf(dry)).toEqual(countsOf(real));
  return [real, dry];
}

test("a dry run's counts are those of stats(), for any program", async () => {
  const calls = [
    'add',
    'add',
    'contribute',
    'commute',
    'overwrite',
    'migrate',
    'prefetch',
    'flushCache',
    'write',
    'wait',
  ];
  const program = fc.record({
    owners: fc.array(fc.nat(4), { minLength: 3, maxLength: 5 }),
    steps: fc.array(fc.tuple(fc.constantFrom(...calls), fc.nat(6), fc.nat(6), fc.nat(15)), {
      minLength: 100,
      maxLength: 150,
    }),
    spread: fc.constantFrom(null, false, true),
  });
  const job = fc.record({
    ranks: fc.integer({ min: 2, max: 4 }),
    workers: fc.constantFrom(1, 1, 2),
    cacheBytes: fc.constantFrom(0, 3000, 2 ** 20),
  });
  await fc.assert(
    fc.property(program, job, async (drawn, options) => {
      await expectPredicted({ ...options, args: ['drawn', JSON.stringify(drawn)] });
    }),
    { numRuns: 4, endOnFailure: true },
  );
});

test('and for ranks that do different things, of which only the first is heard', async () => {
  await expectPredicted({ ranks: 4, args: ['uneven'] });
  const { stdout } = await starloom(['run', '-n', '3', '--dry-run', WATCHED, 'uneven', 'dry']);
  expect(stdout).toMatch(/^dry\nPrediction for 3 ranks[^]*collectives are not counted.\n$/);
});

test('its memory is that of the data and the cached copies', async () => {
  const [real, dry] = await expectPredicted({ ranks: 3, args: ['relay'] });
  expect(dry.map(({ peakBytes }) => peakBytes)).toEqual([48_000, 48_000, 64_000]);
  expect(real[2].heapBytes).toBe(64_000);
});

test('it runs no kernel and holds no data, for more ranks than a process takes', async () => {
  const ranks = await launch(WATCHED, { ranks: 1100, dryRun: true, args: ['huge'] });
  expect(ranks).toHaveLength(1100);
  await expect(launch(WATCHED, { ranks: 20_000, dryRun: true })).rejects.toThrow(/from 1 to 16384/);
  expect(ranks[0]).toMatchObject({ tasks: 1, peakBytes: 20e9, bytesSent: 40e9, exact: true });
  expect(ranks[1099]).toMatchObject({ rank: 1099, tasks: 1, peakBytes: 40e9, bytesReceived: 20e9 });
});

test("the Cholesky example's prediction is what it then sends", async () => {
  const flags = ['example', 'cholesky', '-n', '4', '--size', '80', '--tile', '8', '--runs', '1', '--kernels', 'wasm'];
  const [real, dry] = await Promise.all([starloom([...flags, '--json']), starloom([...flags, '--dry-run'])]);
  const { tasks, bytesSent } = JSON.parse(real.stdout);
  // The dry run also counts the 55 tasks that fill the tiles.
  expect(dry.stdout).toMatch(
    new RegExp(`all +${tasks + 55} .* ${bytesSent / 512} +${(bytesSent / 1000).toFixed(2)} kB`),
  );
});

test('a value that a kernel has written makes the prediction a guess', async () => {
  expect((await launch(WATCHED, { ranks: 2, dryRun: true, args: ['value'] })).map(({ exact }) => exact)).toEqual([
    false,
    true,
  ]);
});

test.each([
  ['read', 'read of handle "x"'],
  ['acquire', 'acquire of handle "x"'],
  ['allReduce', 'allReduce'],
  ['recv', 'receiving into the Float64Array of 1'],
  ['source', 'the source of what is received'],
  ['grid', 'a communicator or a grid'],
  ['rebalance', 'rebalance'],
  ['result', 'the result of task "first"'],
  ['unregister', 'the array behind handle "x"'],
])('a program that needs a real value is told so: %s', async (what, call) => {
  const line =
    readFileSync(WATCHED, 'utf8')
      .split('\n')
      .findIndex((text) => text.includes(`what === '${what}'`)) + 1;
  const error = await launch(WATCHED, { ranks: 2, dryRun: true, args: ['needs', what] }).catch((thrown) => thrown);
  expect(error).toMatchObject({ name: 'UsageError', message: expect.stringContaining(call) });
  expect(error.message).toMatch(`needs one, at ${WATCHED}:${line}:`);
});

test.each([
  ['100% #1/app.cjs', 'module.exports ='],
  ['100% #1/app.mjs', 'export default'],
])('the place is that of the file, whatever its name: %s', async (name, exporting) => {
  const file = path.join(project({ [name]: `${exporting} (rt) => rt.read(rt.vector(1));` }), name);
  await expect(launch(file, { dryRun: true })).rejects.toThrow(`needs one, at ${file}:1:`);
});

test('a rank whose output is not shown may still wait for it to be written', async () => {
  const cwd = project({
    'app.mjs': "export default () => new Promise((done) => process.stdout.write('said\\n', done));",
  });
  expect((await starloom(['run', '-n', '2', '--dry-run', 'app.mjs'], { cwd })).stdout).toMatch(/^said\nPrediction/);
});

test.each([
  ['agreement', /Ranks disagree/],
  ['promise', /ended before its main had returned/],
])('a broken %s ends it with a message', async (what, message) => {
  const { code, stderr } = await starloom(['run', '-n', '2', '--dry-run', WATCHED, 'needs', what]);
  expect([code, stderr]).toEqual([1, expect.stringMatching(message)]);
  expect(stderr).not.toMatch(STACK_FRAME);
});

test("an application's dry runtime counts in stats()", async () => {
  const { explode } = require('./programs/kernels.cjs');
  const rt = await createRuntime({ dryRun: true });
  rt.submit(explode, rt.vector(2 ** 31));
  await rt.wait();
  expect([rt.dryRun, rt.stats()]).toEqual([true, expect.objectContaining({ tasks: 1, heapBytes: 2 ** 34 })]);
  await rt.close();
  expect(() => rt.vector(1)).toThrow(/closed/);
});
