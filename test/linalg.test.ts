import path from 'node:path';
import { gzipSync } from 'node:zlib';
import * as fc from 'fast-check';
import { createRuntime, launch } from 'starloom';
import { TiledMatrix, cholesky, logDeterminant, multiply, solveTriangular } from 'starloom/linalg';
import { KERNELS } from './support/blas';
import { STACK_FRAME, node, programFile, project, starloom } from './support/processes';

const transposed = (m) => m[0].map((_, j) => m.map((row) => row[j]));
const times = (a, b) => a.map((row) => b[0].map((_, j) => row.reduce((sum, value, k) => sum + value * b[k][j], 0)));
const distance = (a, b) =>
  a.flatMap((row, i) => row.map((value, j) => Math.abs(value - b[i][j]))).reduce((x, y) => Math.max(x, y));

const matrix = (rows, cols) =>
  fc.array(
    fc.array(
      fc.integer({ min: -8, max: 8 }).map((value) => value / 8),
      { minLength: cols, maxLength: cols },
    ),
    { minLength: rows, maxLength: rows },
  );

const side = fc.integer({ min: 1, max: 45 });

/** The factor and the solution are drawn, and the problem is made from them. */
const problem = fc.tuple(side, side, side, fc.boolean(), fc.boolean()).chain(([n, m, k, transposeA, transposeB]) =>
  fc.record({
    tile: fc.constantFrom(3, 4, 7, 16, 37, 300),
    factor: matrix(n, n).map((rows) =>
      rows.map((row, i) => row.map((value, j) => (j > i ? 0 : j === i ? 6 + value : value))),
    ),
    solution: matrix(n, m),
    a: transposeA ? matrix(k, n) : matrix(n, k),
    b: transposeB ? matrix(m, k) : matrix(k, m),
    c: matrix(n, m),
    product: fc
      .record({ alpha: fc.constantFrom(1, -0.5), beta: fc.constantFrom(0, 1, 2) })
      .map((scales) => ({ ...scales, transposeA, transposeB })),
  }),
);

const example = (args, options?) => starloom(['example', 'cholesky', ...args], options);
const mtx = (text) => path.join(project({ 'a.mtx': text }, { linked: false }), 'a.mtx');

/** The second-difference matrix of order n, whose determinant is n + 1. */
function secondDifference(n, symmetry) {
  const entries = Array.from({ length: n }, (_, i) => `${i + 1} ${i + 1} 2`);
  for (let i = 1; i < n; i++) entries.push(`${i + 1} ${i} -1`, ...(symmetry === 'general' ? [`${i} ${i + 1} -1`] : []));
  return `%%MatrixMarket matrix coordinate integer ${symmetry}\n${n} ${n} ${entries.length}\n${entries.join('\n')}\n`;
}

for (const [kernels, describeKernels] of KERNELS) {
  describeKernels(`on ${kernels}`, () => {
    test.each([
      [1, 2],
      [4, 1],
    ])('Cholesky, solves and products equal plain loops, on %i ranks of %i workers', async (ranks, workers) => {
      const sample = await fc.sample(problem, { numRuns: 30, seed: fc.readConfigureGlobal().seed + ranks });
      const problems = sample.map((drawn) => {
        const spd = times(drawn.factor, transposed(drawn.factor));
        return { ...drawn, kernels, spd, rhs: times(spd, drawn.solution) };
      });
      const results = (
        await launch(programFile('linalg.mjs'), { ranks, workers, args: [JSON.stringify(problems)] })
      ).at(-1);
      problems.forEach(({ factor, solution, spd, a, b, c, product }, index) => {
        const ab = times(product.transposeA ? transposed(a) : a, product.transposeB ? transposed(b) : b);
        const got = results[index];
        expect(distance(got.factor, factor)).toBeLessThan(1e-12);
        expect(distance(got.solution, solution)).toBeLessThan(1e-11);
        expect(distance(got.squared, times(spd, spd))).toBeLessThan(1e-9);
        expect(
          distance(
            got.c,
            ab.map((row, i) => row.map((value, j) => product.alpha * value + product.beta * c[i][j])),
          ),
        ).toBe(0);
        expect(got.logDeterminant).toBeCloseTo(
          factor.reduce((sum, row, i) => sum + 2 * Math.log(row[i]), 0),
          10,
        );
      });
    });

    test('many small products on several threads at once stay right', async () => {
      const { stdout } = await example([
        '--workers',
        '4',
        '--size',
        '1000',
        '--tile',
        '24',
        '--runs',
        '3',
        '--kernels',
        kernels,
        '--json',
      ]);
      expect(JSON.parse(stdout)).toMatchObject({
        kernels,
        size: 1000,
        runs: 3,
        tasks: (42 * 43 * 44) / 6,
        bytesSent: 0,
      });
      expect(JSON.parse(stdout).residual).toBeLessThan(1e-14);
    });

    test.each(['symmetric', 'general'])('the example gives the determinant of a %s file', async (symmetry) => {
      const file = mtx(gzipSync(secondDifference(99, symmetry)));
      const result = JSON.parse(
        (await example(['-n', '3', '--matrix', file, '--tile', '16', '--kernels', kernels, '--json'])).stdout,
      );
      expect(result.logDeterminant).toBeCloseTo(Math.log(100), 10);
      expect(Math.min(result.gflops, result.bytesSent, result.bytesSaved)).toBeGreaterThan(0);
    });

    test.each([
      [
        secondDifference(9, 'general').replace('8 9 -1', '8 9 -2'),
        /not symmetric: entry \(9, 8\) is -1, but entry \(8, 9\) is -2/,
      ],
      [
        secondDifference(9, 'symmetric').replace('7 7 2', '7 7 0'),
        /not positive definite: its leading minor of order 7/,
      ],
      ['%%MatrixMarket matrix array real general\n1 2\n1\n2\n', /not symmetric: "A" is 1 × 2/],
      [secondDifference(9, 'symmetric').slice(0, -7), /expected 17 entries, but found 16/],
      [
        '%%MatrixMarket matrix coordinate real symmetric\n9000000 9000000 0\n',
        /takes 162 TB on each rank, and there are/,
      ],
    ])('the example refuses an unfit matrix: %#', async (text, reason) => {
      const { code, stdout, stderr } = await example([
        '-n',
        '2',
        '--matrix',
        mtx(text),
        '--tile',
        '4',
        '--kernels',
        kernels,
      ]);
      expect({ code, stdout, stderr }).toEqual({ code: 1, stdout: '', stderr: expect.stringMatching(reason) });
      expect(stderr).not.toMatch(STACK_FRAME);
    });
  });
}

test('without OpenBLAS the example runs on the embedded kernels, and says so', async () => {
  const env = { ...process.env, STARLOOM_OPENBLAS: 'no-such-library.so' };
  expect((await example(['--size', '1'], { env })).stdout).toMatch(
    /embedded WebAssembly[^]*GFLOP\/s[^]*passed[^]*saved by cache/,
  );
  expect((await example(['--kernels', 'openblas'], { env })).stderr).toMatch(/OpenBLAS could not be loaded/);
});

test.each([
  ['--size', '0'],
  ['--tile', 'x'],
  ['--size', '5', '--matrix', 'a'],
  ['--sise', '5'],
])('the example refuses %s %s', async (...args) => {
  expect(await example(args.filter((arg) => typeof arg === 'string'))).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('--help'),
  });
});

test('wrong calls are refused with the reason', async () => {
  const rt = await createRuntime({ workers: 1 });
  const tiled = (rows, cols, options = {}) => new TiledMatrix(rt, rows, cols, { tile: 2, ...options });
  const a = tiled(3, 3);
  expect(() => multiply(a, tiled(2, 3), tiled(3, 3))).toThrow(/from 3 × 3 times 2 × 3/);
  expect(() => multiply(a, a, a)).toThrow(/while it reads it/);
  expect(() => multiply(a, a, tiled(3, 3, { tile: 3 }))).toThrow(/equal tiles/);
  expect(() => solveTriangular(tiled(3, 3, { structure: 'symmetric' }), a)).toThrow(/Call cholesky/);
  expect(() => cholesky(a, { kernels: 'mkl' })).toThrow(/not 'mkl'/);
  expect(() => tiled(10_000, 10_000, { tile: 1 })).toThrow(/larger tiles/);
  expect(() => multiply(a, a, tiled(3, 3), { beta: '0' })).toThrow(`"beta" must be a number, not '0'`);
  expect(() => multiply(a, a, tiled(3, 3), { transposeA: 'N' })).toThrow('"transposeA" must be true or false');
  expect(() => solveTriangular(a, tiled(3, 1), { transpose: 'N' })).toThrow('"transpose" must be true or false');
  const gone = tiled(3, 3, { name: 'gone' });
  gone.unregister();
  gone[Symbol.dispose]();
  expect(() => multiply(gone, a, tiled(3, 3))).toThrow('"gone" has been unregistered');
  await expect(gone.read()).rejects.toThrow('"gone" has been unregistered');
  await expect(logDeterminant(a)).rejects.toThrow(/Call cholesky/);
  solveTriangular(a, tiled(3, 1));
  await expect(rt.close()).rejects.toThrow(/singular: diagonal entry 1 is 0/);
});

test("a matrix must fit in its container's memory", async () => {
  const script = `
    process.constrainedMemory = () => 5e8;
    require('starloom').createRuntime().then((rt) => new (require('starloom/linalg').TiledMatrix)(rt, 1e4, 1e4));`;
  const { stderr } = await node(['app.cjs'], { cwd: project({ 'app.cjs': script }) });
  expect(stderr).toContain('takes 800 MB on each rank, and there are 500 MB of memory');
});
