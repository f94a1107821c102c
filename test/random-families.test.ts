import path from 'node:path';
import * as fc from 'fast-check';
import { launch } from 'starloom';
import { programFile, project } from './support/processes';
import { cases } from './support/random-families';
import { LAYOUTS_ON_WIRES, seedFor } from './support/transports';

test.each([
  { ranks: 1, workers: 1 },
  { ranks: 1, workers: 4 },
  { ranks: 2, workers: 2 },
  { ranks: 3, workers: 1, cache: false },
  { ranks: 4, workers: 2, cacheBytes: 1500 },
  { ranks: 7, workers: 1 },
  ...LAYOUTS_ON_WIRES,
])(
  'partitions, reductions, commuting tasks, migration and messages give the sequential result: %j',
  async ({ transport = '', start = launch, ...options }) => {
    const seed = seedFor(transport, options);
    const drawn = await fc.sample(cases, {
      seed,
      numRuns: Number(process.env.PROGRAMS ?? (process.env.THOROUGH ? 40 : 20)),
    });
    const folder = project({ 'programs.json': JSON.stringify(drawn.map(({ program }) => program)) }, { linked: false });
    const results = await start(programFile('random-families.mjs'), {
      ...options,
      args: [path.join(folder, 'programs.json')],
    });
    drawn.forEach(({ expected }, index) => {
      for (const onRank of results)
        expect([index, JSON.stringify(onRank[index])]).toEqual([index, JSON.stringify(expected)]);
    });
  },
);
