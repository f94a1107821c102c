import path from 'node:path';
import * as fc from 'fast-check';
import { launch } from 'starloom';
import { STACK_FRAME, programFile, project, starloom } from './support/processes';

const part = (name, input, options = {}) =>
  launch(programFile('hpcg.mjs'), { args: [name, JSON.stringify(input)], ...options });

async function report(args, files = {}) {
  const { code, stdout, stderr } = await starloom(['hpcg', ...args.split(' ')], { cwd: project(files) });
  expect([code, stderr]).toEqual([0, '']);
  expect(stdout).toMatch(/^Final Summary::HPCG result is VALID with a GFLOP\/s rating of=[\d.]+$/m);
  return Object.fromEntries(stdout.split('\n').map((line) => line.split('=')));
}

const RESIDUAL = 'Reproducibility Information::Scaled residual mean';
const NONZEROS = 'Linear System Information::Number of Nonzero Terms';
const gridOf = (keys) => [...'xyz'].map((axis) => keys[`Processor Dimensions::np${axis}`]).join('');

// The figures are those of the HPCG 3.1 reference code.
describe('as the reference', () => {
  const SLOW_CASES = [
    ['-n 4 --nx=32', '221', '3393400', '2.87748e-13'],
    ['-n 2 --nx=64', '211', '13790200', '7.76155e-09'],
  ];
  test.each([
    ['-n 2 --nx=32 --ny=32 --nz=32 --rt=0 --processes 2', '211', '1678840', '1.26595e-16'],
    ['-n 3 --nx 32 --ny 24 --nz 40', '311', '2362360', '1.34173e-15'],
    ...(process.env.THOROUGH ? SLOW_CASES : []),
  ])('%s', async (args, grid, nonzeros, residual) => {
    const keys = await report(args);
    expect([gridOf(keys), keys[NONZEROS], keys[RESIDUAL]]).toEqual([grid, nonzeros, residual]);
  });

  test('8 ranks, with the operations and bytes that they are credited', async () => {
    const keys = await report('-n 8 --nx=24');
    expect(keys).toMatchObject({
      [RESIDUAL]: '9.07365e-14',
      'Spectral Convergence Tests::Unpreconditioned::Maximum iteration count': '11',
      'Floating Point Operations Summary::Raw DDOT': '3.33988e+07',
      'Floating Point Operations Summary::Raw WAXPBY': '3.33988e+07',
      'Floating Point Operations Summary::Raw SpMV': '2.92055e+08',
      'Floating Point Operations Summary::Raw MG': '1.62362e+09',
      'Floating Point Operations Summary::Total': '1.98247e+09',
    });
    const seconds = Number(keys['Benchmark Time Summary::Total']);
    const overhead =
      Number(keys['Setup Information::Setup Time']) + Number(keys['Benchmark Time Summary::Optimization phase']);
    const rating = keys['Final Summary::HPCG result is VALID with a GFLOP/s rating of'];
    expect(seconds * keys['GB/s Summary::Raw Read B/W']).toBeCloseTo(12.225, 3);
    expect(seconds * keys['GB/s Summary::Raw Write B/W']).toBeCloseTo(2.8257, 3);
    expect((seconds + overhead / 10) * rating).toBeCloseTo(1.98247, 3);
  });
});

const GRIDS = [
  [5, '511'],
  [6, '231'],
  [7, '711'],
];

test.each(process.env.THOROUGH ? GRIDS : GRIDS.slice(0, 1))('it is valid on %i ranks', async (ranks, grid) => {
  expect(gridOf(await report(`-n ${ranks} --nx=16`))).toBe(grid);
});

test('one rank with two workers takes hpcg.dat from its folder, and runs for as long as that says', async () => {
  const keys = await report('--workers 2', { 'hpcg.dat': 'A title\nA place\n16 24 16\n0.2\n' });
  expect(keys['Linear System Information::Number of Equations']).toBe('6144');
  expect(Number(keys['Benchmark Time Summary::Total'])).toBeGreaterThanOrEqual(0.2);
  expect(keys['Reproducibility Information::Scaled residual variance']).toBe('0');
});

test('the tuned kernels equal the plain ones on matrices that come from no grid', async () => {
  const level = (min, max) =>
    fc.record({
      rows: fc.integer({ min, max }),
      edges: fc.array(fc.tuple(fc.nat(9999), fc.nat(9999)), { maxLength: 10 * max, size: 'max' }),
    });
  const hierarchies = await fc.sample(fc.tuple(level(30, 300), level(8, 30), level(1, 8)), { numRuns: 25 });
  for (const pairs of await part('compare', hierarchies, { ranks: 3 })) {
    expect(pairs).toHaveLength(75);
    for (const [plain, tuned] of pairs) expect(tuned / plain).toBeCloseTo(1, 11);
  }
});

test('the validity tests fail kernels that are wrong', async () => {
  expect((await part('sabotage', null, { ranks: 2 }))[0]).toEqual({
    sound: { spectrum: true, symmetry: true },
    noPreconditioner: { spectrum: false, symmetry: true },
    oneSidedHalo: { spectrum: true, symmetry: false },
    reproducible: [true, false, false],
  });
});

describe('settings', () => {
  const read = async (calls) => (await part('settings', calls))[0];
  const refusal = (text) => expect.stringMatching(new RegExp(`^UsageError: .*${text}`));
  function readFiles(texts, ...args) {
    const folder = project({ ...texts }, { linked: false });
    return read(texts.map((_, index) => [[path.join(folder, String(index)), ...args], 6]));
  }

  test('a file gives the same however it was saved', async () => {
    const clean = 'Run 3\n2 nodes\n16 24 32\n60\n1 2 3\n';
    const texts = [
      clean,
      `\ufeff${clean.replaceAll('\n', '\r\n')}`,
      clean.replaceAll('\n', '\r').trim(),
      `\n${clean.replace('2 nodes', 'Here').replaceAll('\n', '\n\n')}`,
      '\n\n 16\t24  32  nx ny nz\n# a minute\n60.0# seconds\n1 2 3',
      '16 24 32\n60\n1 2 3\n',
    ];
    expect(await readFiles(texts)).toEqual(texts.map(() => ({ box: [16, 24, 32], grid: [1, 2, 3], seconds: 60 })));
    expect(await readFiles([clean], '--ny=40', '--rt=0')).toEqual([{ box: [16, 40, 32], grid: [1, 2, 3], seconds: 0 }]);
  });

  test('a file that is unclear is refused with its line', async () => {
    const cases = [
      ['', 'has no sizes'],
      ['a\nb\n16 16\n60\n', 'line 3: it needs three whole numbers'],
      ['a\nb\n16 16 16 60\n', 'line 3: it needs three whole numbers'],
      ['a\nb\n-16 16 16\n60\n', 'line 3: it needs three whole numbers'],
      ['a\nb\n16 16 16\n1,800\n', 'line 4: it needs one number'],
      ['a\nb\n16 16 16\n0\n2 2 2\n', '2 × 2 × 2, which cannot make 6'],
      [Buffer.from('a\nb\n16 16 16\n', 'utf16le'), 'Save it as UTF-8'],
    ];
    expect(await readFiles(cases.map(([text]) => text))).toEqual(cases.map(([, message]) => refusal(message)));
  });

  test('ranks form a grid near a cube, around the sides that are given', async () => {
    const grids = await read([
      [[], 16],
      [[], 18],
      [[], 30],
      [['--npz=3'], 12],
    ]);
    expect(grids.map(({ grid }) => grid.join(''))).toEqual(['422', '233', '235', '223']);
  });

  test('what the rules forbid is refused', async () => {
    const cases = [
      [['--nx=8'], 1, 'nx is 8, but HPCG needs at least 16'],
      [['--nx=16', '--ny=136'], 1, '16 × 136 × 136, but HPCG allows no side more than 8 times'],
      [[], 11, 'grid of ranks is 11 × 1 × 1'],
      [['--rt=-1'], 1, 'a number of seconds'],
      [['--size=3'], 1, "unknown option '--size=3'"],
      [['gone.dat'], 1, 'gone.dat cannot be read'],
    ];
    expect(await read(cases)).toEqual(cases.map(([, , message]) => refusal(message)));
  });
});

describe('a size that cannot run is refused before anything is made', () => {
  test.each([
    ['--nx=32 --ny=20', /ny is 20, but it must be divisible by 8.*Take 16 or 24/],
    ['--nx=2048', /2048 × 2048 × 2048 is too large for 32-bit indices/],
    ['--nx=200', /each of the 2 ranks of this host takes 16\.\d+ GB of memory, and there are 4 GB/],
  ])('%s', async (args, message) => {
    const cwd = project({ 'small.cjs': "require('node:os').totalmem = () => 4e9;" });
    const env = { ...process.env, NODE_OPTIONS: '--require ./small.cjs' };
    const { code, stdout, stderr } = await starloom(['hpcg', '-n', '2', ...args.split(' ')], { cwd, env });
    expect([code, stdout]).toEqual([1, '']);
    expect(stderr).toMatch(message);
    expect(stderr).not.toMatch(STACK_FRAME);
  });
});
