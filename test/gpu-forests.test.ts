import { readFileSync } from 'node:fs';
import path from 'node:path';
import * as fc from 'fast-check';
import { launch } from 'starloom';
import { withGpu, withQuirks } from './support/gpu';
import { programFile, project } from './support/processes';

const SIDE = 30;
const PADDED = SIDE + 2;

/** The interiors of the ranks' blocks, one under the other, on a torus. */
function sequential(ranks, steps) {
  const rows = ranks * SIDE;
  const cells = (make) => Array.from({ length: rows }, (_, i) => Array.from({ length: SIDE }, (_, j) => make(i, j)));
  let field = cells((i, j) => (Math.floor(i / SIDE) + 1) * (((i % SIDE) + 1) * PADDED + j + 1));
  for (let step = 0; step < steps; step++)
    field = cells((i, j) => (field[(i + rows - 1) % rows][j] + field[i][(j + 1) % SIDE]) >>> 0);
  return field;
}

const interiorOf = ({ field }) =>
  Array.from({ length: SIDE }, (_, i) => field.slice((i + 1) * PADDED + 1, (i + 2) * PADDED - 1));

withGpu('with the data on a GPU', () => {
  test('a halo exchange moves only the halo, through buffers that are reused', async () => {
    const steps = 102;
    const log = path.join(project({}), 'buffers');
    const program = withQuirks('gpu-forests.mjs', { log });
    const ranks = await launch(program, { ranks: 2, args: ['stencil', String(SIDE), String(steps)] });
    expect(ranks.flatMap(interiorOf)).toEqual(sequential(2, steps));
    const [rim, ghosts] = [4 * SIDE - 4, 4 * SIDE];
    for (const rank of ranks)
      expect(rank).toMatchObject({ down: 100 * 4 * rim, up: 100 * 4 * ghosts, gpuBytes: 0, heapBytes: 0 });
    expect(readFileSync(log, 'utf8').split('\n').length).toBeLessThan(steps / 2);
  });

  test.each([{ ranks: 1 }, { placement: [0, 1, 0] }])(
    'random forests and halos agree with a plain model: %j',
    async (options) => {
      const args = ['random', String(100 * fc.readConfigureGlobal().seed), process.env.PROGRAMS ?? '8'];
      const ranks = await launch(programFile('gpu-forests.mjs'), { ...options, args });
      for (const stats of ranks) expect(stats).toMatchObject({ gpuBytes: 0, pending: 0 });
      // The tasks that the program has not submitted are those that pack and unpack.
      expect(ranks[0].gpuTasks).toBeGreaterThan(ranks[0].placed);
    },
  );
});
