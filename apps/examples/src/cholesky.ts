// Factors a symmetric positive definite matrix, times that, and checks the factor.
import { Command, Option } from 'commander';
import { filesize } from 'filesize';
import {
  TiledMatrix,
  cholesky,
  logDeterminant,
  multiply,
  readMatrixMarket,
  resolveKernels,
  type KernelsChoice,
  type KernelsName,
} from '@starloom/linalg';
import { TaskError, UsageError, codelet, type Matrix, type Runtime } from '@starloom/runtime';
import { noise, norm, quickest, timeTasks, type Timing } from './dense.js';
import { parseOptions, positiveInteger } from './support.js';

/** A sound factorisation stays a thousand times below this. */
const MAX_RESIDUAL = 1e-10;
/** A short first run mostly times the compiler, so a small matrix is factored again. */
const SECONDS_OF_RUNS = 1;
const MAX_RUNS = 10;

interface Options {
  size: number;
  matrix?: string;
  tile: number;
  kernels: KernelsChoice;
  runs?: number;
  json?: boolean;
}

const command = new Command('starloom example cholesky')
  .addOption(
    new Option('--size <N>', 'the order of a generated matrix')
      .argParser(positiveInteger)
      .default(4096)
      .conflicts('matrix'),
  )
  .option('--matrix <FILE>', 'a Matrix Market file to factor instead')
  .option('--tile <B>', 'the side of a tile', positiveInteger, 256)
  .addOption(new Option('--kernels <NAME>', 'the tile kernels').choices(['auto', 'openblas', 'wasm']).default('auto'))
  .option('--runs <R>', 'factor it this many times, and report the best (default: as fit in a second)', positiveInteger)
  .option('--json', 'print one JSON object');

const symmetricNoise = (i: number, j: number): number => noise(Math.max(i, j), Math.min(i, j) + 1);

export const generate = codelet(
  import.meta,
  ['w'],
  (tile: Matrix, firstRow: number, firstCol: number, diagonal: number) => {
    for (let i = 0; i < tile.rows; i++) {
      for (let j = 0; j < tile.cols; j++) {
        tile.data[i * tile.stride + j] =
          symmetricNoise(firstRow + i, firstCol + j) + (firstRow + i === firstCol + j ? diagonal : 0);
      }
    }
  },
);

function generated(matrix: TiledMatrix, diagonal: number): TiledMatrix {
  matrix.forEachTile((tile, firstRow, firstCol) => matrix.rt.submit(generate, tile, firstRow, firstCol, diagonal));
  return matrix;
}

interface Run extends Timing<'tasks' | 'bytesSent' | 'bytesSaved'> {
  residual: number;
  logDeterminant: number;
}

async function factorAndCheck(a: TiledMatrix, kernels: KernelsName): Promise<Run> {
  const { rt, rows: n, tileSize: tile } = a;
  a.makeSymmetric();
  using x = generated(new TiledMatrix(rt, n, 1, { tile, name: 'x' }), 0);
  using y = new TiledMatrix(rt, n, 1, { tile, name: 'y' });
  using z = new TiledMatrix(rt, n, 1, { tile, name: 'z' });
  multiply(a, x, y, { kernels });
  rt.flushCache();
  const timing = await timeTasks(rt, ['tasks', 'bytesSent', 'bytesSaved'], () => cholesky(a, { kernels }));

  // |A·x − L·(Lᵀ·x)| / |A·x| takes O(n²), where comparing A with L·Lᵀ would take as long as the factorisation.
  const scale = norm((await y.read()).data);
  multiply(a, x, z, { transposeA: true, kernels });
  multiply(a, z, y, { alpha: -1, beta: 1, kernels });
  const residual = norm((await y.read()).data) / scale;
  if (!(residual < MAX_RESIDUAL)) throw new Error(`The factor is wrong: its residual is ${residual}.`);
  return { ...timing, residual, logDeterminant: await logDeterminant(a) };
}

async function measure(rt: Runtime, options: Options): Promise<string | undefined> {
  const { tile } = options;
  const kernels = resolveKernels(options.kernels);
  const source = options.matrix === undefined ? undefined : await readMatrixMarket(options.matrix);
  const size = source?.rows ?? options.size;
  if (size === 0) throw new UsageError(`${options.matrix} holds a matrix with no rows.`);
  const fill = (): TiledMatrix =>
    source
      ? TiledMatrix.from(rt, source, { tile, name: 'A' })
      : generated(new TiledMatrix(rt, size, size, { tile, structure: 'symmetric', name: 'A' }), size);
  // The check needs real values.
  if (rt.dryRun) return void cholesky(fill(), { kernels });
  const runs: Run[] = [];
  for (let spent = 0; runs.length < (options.runs ?? (spent < SECONDS_OF_RUNS ? MAX_RUNS : 0));) {
    using a = fill();
    runs.push(await factorAndCheck(a, kernels));
    spent += runs.at(-1)!.seconds;
  }
  const best = quickest(runs);
  const gflops = size ** 3 / 3 / best.seconds / 1e9;
  const firstSeconds = runs[0].seconds;
  const job = { size, tile, ranks: rt.size, workers: rt.workers, kernels };
  if (options.json) return JSON.stringify({ ...job, runs: runs.length, firstSeconds, gflops, ...best });
  const others = runs.length > 1 ? ` (best of ${runs.length}; the first took ${firstSeconds.toFixed(3)} s)` : '';
  return `Cholesky factorisation of order ${size}, in tiles of ${tile}
  ranks × workers   ${rt.size} × ${rt.workers}
  kernels           ${kernels === 'openblas' ? 'OpenBLAS' : 'embedded WebAssembly SIMD'}
  tasks             ${best.tasks}
  time              ${best.seconds.toFixed(3)} s${others}
  rate              ${gflops.toPrecision(3)} GFLOP/s
  residual          ${best.residual.toExponential(1)} (passed)
  log-determinant   ${best.logDeterminant.toPrecision(13)}
  bytes sent        ${filesize(best.bytesSent)}
  saved by cache    ${filesize(best.bytesSaved)}`;
}

export default async function main(rt: Runtime, args: string[]): Promise<void> {
  const options = parseOptions<Options>(rt, command, args);
  if (!options) return;
  try {
    const report = await measure(rt, options);
    if (report && rt.rank === 0) console.log(report);
  } catch (error) {
    // Which tile found the matrix unfit is of no interest.
    throw error instanceof TaskError && error.cause instanceof UsageError ? error.cause : error;
  }
}
