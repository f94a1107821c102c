import * as fc from 'fast-check';
import { launch } from 'starloom';
import { programFile } from './support/processes';
import { program, sequential } from './support/random-programs';
import { LAYOUTS_ON_WIRES, seedFor } from './support/transports';

test.each([
  { ranks: 1, workers: 1 },
  { ranks: 1, workers: 4 },
  { ranks: 2, workers: 1 },
  { ranks: 2, workers: 2 },
  { ranks: 3, workers: 1, cache: false },
  { ranks: 4, workers: 2, cacheBytes: 1500 },
  { ranks: 5, workers: 1 },
  { ranks: 6, workers: 1, cacheBytes: 20_000 },
  { ranks: 7, workers: 1 },
  { ranks: 8, workers: 1 },
  ...LAYOUTS_ON_WIRES,
])(
  'random programs give the sequential result on every rank, and leave nothing behind: %j',
  async ({ transport = '', start = launch, ...options }) => {
    const seed = seedFor(transport, options);
    const programs = await fc.sample(program, { seed, numRuns: 25 });
    const results = await start(programFile('random.mjs'), { ...options, args: [JSON.stringify(programs)] });
    programs.forEach((each, index) => {
      const expected = JSON.stringify(sequential(each));
      for (const onRank of results) expect(JSON.stringify(onRank[index])).toBe(expected);
    });
  },
);
