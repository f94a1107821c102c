import { readFileSync } from 'node:fs';
import path from 'node:path';
import * as fc from 'fast-check';
import { STACK_FRAME, node, project, starloom } from './support/processes';

async function example(args, files = {}) {
  const cwd = project(files);
  const { code, stdout, stderr } = await starloom(['example', ...args.split(' '), '--json'], { cwd });
  expect(stderr).not.toMatch(STACK_FRAME);
  return {
    cwd,
    code,
    stderr,
    report: code === 0 && JSON.parse(stdout),
    file: (name) => readFileSync(path.join(cwd, name)),
  };
}

const sparse = (kind, n, entries) =>
  `%%MatrixMarket matrix coordinate real ${kind}\n${n} ${n} ${entries.length}\n${entries.map((entry) => entry.join(' ')).join('\n')}\n`;
const column = (values) => `%%MatrixMarket matrix array real general\n${values.length} 1\n${values.join('\n')}\n`;

describe('solve', () => {
  async function solution(job, matrix, b) {
    const files = { 'a.mtx': matrix, 'b.mtx': column(b) };
    const { stderr, file } = await example(`solve ${job} a.mtx --rhs b.mtx --output x.mtx --tolerance 1e-13`, files);
    expect(stderr).toBe('');
    return String(file('x.mtx')).trim().split('\n').slice(2).map(Number);
  }

  test('finds the ghosts of a Laplacian, and all ones', async () => {
    const { report } = await example('solve -n 2');
    expect(report).toMatchObject({ rows: 40_000, entries: 199_200, ghosts: 400 });
    expect(report.error).toBeLessThan(1e-6);
  });

  test.each([
    ['-n 1', 'symmetric'],
    ['-n 5 --processes 2', 'general'],
  ])('%s gives back the x of a random %s file, whose repeated entries add up', async (job, kind) => {
    const n = 60;
    const index = fc.integer({ min: 1, max: n });
    const drawn = await fc.sample(fc.tuple(index, index, fc.integer({ min: -9, max: 9 })), { numRuns: 150 });
    const edges = drawn.filter(([i, j]) => i > j);
    const x = await fc.sample(fc.integer({ min: -99, max: 99 }), { numRuns: n });
    const entries = [
      ...x.map((_, i) => [i + 1, i + 1, 1]),
      ...edges.flatMap(([i, j, value]) => [
        [i, j, value],
        [j, i, value],
        [i, i, Math.abs(value)],
        [j, j, Math.abs(value)],
      ]),
    ];
    const b = x.map((_, row) =>
      entries.reduce((sum, [i, j, value]) => (i === row + 1 ? sum + value * x[j - 1] : sum), 0),
    );
    const stored = entries.filter(([i, j]) => kind === 'general' || i >= j);
    expect(await solution(job, sparse(kind, n, stored), b)).toEqual(x.map((value) => expect.closeTo(value, 6)));
  });

  const pair = (off) =>
    sparse('symmetric', 2, [
      [1, 1, 2],
      [2, 1, off],
      [2, 2, 2],
    ]);

  test('takes more ranks than rows, and a b whose squares vanish', async () => {
    const x = await solution('-n 4', pair(1), [4e-200, 5e-200]);
    expect(x.map((value) => value * 1e200)).toEqual([expect.closeTo(1, 9), expect.closeTo(2, 9)]);
  });

  test.each([
    [
      '',
      sparse('general', 2, [
        [1, 1, 2],
        [1, 2, 1],
        [2, 2, 2],
      ]),
      'not symmetric: entry (1, 2) is 1, but (2, 1) is 0',
    ],
    [
      '',
      sparse('general', 2, [
        [1, 1, 2],
        [2, 2, -1],
      ]),
      'not positive definite: entry (2, 2) is -1',
    ],
    ['', sparse('general', 2e9, [[1, 1, 1]]), '1 entries cannot fill a diagonal of 2000000000'],
    ['', column([1, 2]), 'not square, but 2 × 1'],
    ['', pair(-2), 'is singular'],
    [' --rhs b.mtx', pair(3), 'not positive definite: iteration 2 found'],
    [' --rhs b.mtx --iterations 1', pair(1), 'after 1 iterations. Allow more'],
    [' --rhs a.mtx', pair(1), 'the right-hand side must be 2 × 1'],
    [' --output ./a.mtx', pair(1), 'would overwrite'],
  ])('refuses case %#', async (options, matrix, message) => {
    const { code, stderr } = await example(`solve -n 2 a.mtx${options}`, { 'a.mtx': matrix, 'b.mtx': column([1, 0]) });
    expect([code, stderr]).toEqual([1, expect.stringContaining(message)]);
  });
});

describe('heat', () => {
  const SIZE = 41;
  const DECODE = `import('fast-png').then(({ decode }) => console.log(decode(fs.readFileSync(process.argv[1])).data.join()))`;
  async function pixels(job, steps) {
    const { cwd, stderr } = await example(`heat ${job} --size ${SIZE} --steps ${steps}`);
    expect(stderr).toBe('');
    return (await node(['-e', DECODE, path.join(cwd, 'heat.png')])).stdout.split(',').map(Number);
  }

  test('draws on uneven blocks what a plain loop gives', async () => {
    // A step leaves multiples of a fifth, which shades from 0 to 255 hold exactly.
    let plate = (await pixels('-n 1', 1)).map((shade) => shade / 255);
    expect(new Set(plate).size).toBeGreaterThan(4);
    const at = (i, j) => plate[((i + SIZE) % SIZE) * SIZE + ((j + SIZE) % SIZE)];
    for (let step = 1; step < 30; step++) {
      plate = plate.map((value, cell) => {
        const [i, j] = [Math.floor(cell / SIZE), cell % SIZE];
        return (value + at(i - 1, j) + at(i + 1, j) + at(i, j - 1) + at(i, j + 1)) / 5;
      });
    }
    expect(await pixels('-n 6 --processes 2', 30)).toEqual(plate.map((value) => Math.round(255 * value)));
  });

  test.each([
    ['-n 3 --size 2', 'A side of 2 cannot be cut for 3 × 1 ranks'],
    ['--size 8 --output gone/heat.png', 'gone/heat.png cannot be written'],
    ['--size 8 --output node_modules', 'node_modules cannot be written (it is a folder)'],
  ])('refuses %s', async (args, message) => {
    expect((await example(`heat ${args}`)).stderr).toContain(message);
  });
});
