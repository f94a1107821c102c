import path from 'node:path';
import * as fc from 'fast-check';
import { launch } from 'starloom';
import { withGpu } from './support/gpu';
import { programFile, project } from './support/processes';
import { cases } from './support/random-families';
import { program, sequential } from './support/random-programs';

withGpu('with tasks placed at random on the CPU or the GPU', () => {
  test.each([
    { ranks: 1, workers: 1, memoryBytes: 1024 },
    { ranks: 1, workers: 3, memoryBytes: 12_000 },
    { ranks: 2, workers: 2, memoryBytes: 0 },
    { ranks: 3, workers: 1, memoryBytes: 6000, cacheBytes: 1500, placement: [0, 1, 0] },
  ])(
    'random programs give the sequential result, and leave nothing behind: %j',
    async ({ memoryBytes, ...options }) => {
      const seed = 100 * fc.readConfigureGlobal().seed + 10 * options.ranks + options.workers;
      const numRuns = Number(process.env.PROGRAMS ?? 10);
      const wholes = await fc.sample(program, { seed, numRuns });
      const families = await fc.sample(cases, { seed, numRuns });
      const job = { memoryBytes, seed, wholes, families: families.map((each) => each.program) };
      const folder = project({ 'job.json': JSON.stringify(job) }, { linked: false });
      const ranks = await launch(programFile('gpu-random.mjs'), { ...options, args: [path.join(folder, 'job.json')] });
      [...wholes.map(sequential), ...families.map(({ expected }) => expected)].forEach((expected, index) => {
        for (const { results } of ranks)
          expect([index, JSON.stringify(results[index])]).toEqual([index, JSON.stringify(expected)]);
      });
      const total = (count) => ranks.reduce((sum, { stats }) => sum + stats[count], 0);
      expect(total('gpuBytes')).toBe(0);
      expect(total('tasks')).toBeGreaterThan(total('gpuTasks'));
      for (const count of ['gpuTasks', 'gpuEvictions', 'downloads']) expect(total(count)).toBeGreaterThan(0);
    },
  );
});
