// Multiplies two single-precision matrices tile by tile, on the CPU, a GPU or both, and checks the product.
import { Command, Option } from 'commander';
import { filesize } from 'filesize';
import { configureGpu, gpuCodelet } from '@starloom/gpu';
import { addProduct } from '@starloom/linalg';
import { UsageError, codelet, type Handle, type In, type Matrix, type Runtime } from '@starloom/runtime';
import { noise, norm, quickest, timeTasks, type Timing } from './dense.js';
import { GRAIN, PRODUCT_WGSL, productWorkgroups } from './gemm-shader.js';
import { parseOptions, positiveInteger } from './support.js';

/** Rounding in single precision stays a hundred times below this. */
const MAX_RESIDUAL = 1e-4;
const MAX_TASKS = 2 ** 24;

type Tile = Matrix<Float32Array>;
type Tiles = Handle<Tile>[][];

interface Options {
  size: number;
  tile: number;
  device: 'cpu' | 'gpu' | 'auto';
  adapter?: string;
  runs: number;
  json?: boolean;
}

const command = new Command('starloom example gemm')
  .option('--size <N>', 'the order of the matrices', positiveInteger, 2048)
  .option('--tile <B>', 'the side of a tile', positiveInteger, 512)
  .addOption(new Option('--device <NAME>', 'where the tasks run').choices(['cpu', 'gpu', 'auto']).default('auto'))
  .option('--adapter <NAME>', 'part of the name of the GPU to use')
  .option('--runs <R>', 'multiply this many times, and report the best', positiveInteger, 3)
  .option('--json', 'print one JSON object');

export const multiplyTiles = gpuCodelet(import.meta, ['r', 'r', 'rw'], {
  handles: { a: 'vec4<f32>', b: 'vec4<f32>', c: 'vec4<f32>' },
  wgsl: PRODUCT_WGSL,
  workgroups: (_a, _b, c) => productWorkgroups(c),
  cpu: (a: In<Tile>, b: In<Tile>, c: Tile) => addProduct(a, b, c),
});

/** Zeros, but for noise in the first `rows` × `cols`. */
export const generate = codelet(import.meta, ['w'], (tile: Tile, seed: number, rows: number, cols: number) => {
  tile.data.fill(0);
  for (let i = 0; i < rows; i++)
    for (let j = 0; j < cols; j++) tile.data[i * tile.stride + j] = noise(seed, i * cols + j);
});

export const applyTile = codelet(
  import.meta,
  ['r', 'r', 'rw'],
  (tile: In<Tile>, x: In<Float64Array>, y: Float64Array) => {
    for (let i = 0; i < tile.rows; i++) {
      let sum = 0;
      for (let j = 0; j < tile.cols; j++) sum += tile.data[i * tile.stride + j] * x[j];
      y[i] += sum;
    }
  },
);

const padded = (side: number): number => GRAIN * Math.ceil(side / GRAIN);

/** Dealt block-cyclically over the squarest grid of ranks. */
function tiled(rt: Runtime, name: string, sides: number[]): Tiles {
  let height = Math.floor(Math.sqrt(rt.size));
  while (rt.size % height !== 0) height--;
  return sides.map((rows, i) =>
    sides.map((cols, j) => {
      const owner = (i % height) + height * (j % (rt.size / height));
      return rt.matrix(padded(rows), padded(cols), { type: Float32Array, owner, name: `${name}[${i},${j}]` });
    }),
  );
}

/** |C·x − A·(B·x)| / |A·(B·x)| in double precision, which takes O(n²). */
async function residualOf(rt: Runtime, [a, b, c]: Tiles[], sides: number[]): Promise<number> {
  const vector = (): Handle<Float64Array>[] => sides.map((side, i) => rt.vector(padded(side), { owner: i % rt.size }));
  const apply = (matrix: Tiles, x: Handle<Float64Array>[]): Handle<Float64Array>[] => {
    const y = vector();
    matrix.forEach((row, i) => row.forEach((tile, j) => rt.submit(applyTile.with({ on: tile }), tile, x[j], y[i])));
    return y;
  };
  const read = async (y: Handle<Float64Array>[]): Promise<number[]> =>
    (await Promise.all(y.map((part) => rt.read(part)))).flatMap((part) => [...part]);
  const x = vector();
  x.forEach((part, i) =>
    rt.write(
      part,
      new Float64Array(part.shape[0]).map((_, j) => noise(-2 - i, j)),
    ),
  );
  const [wanted, found] = await Promise.all([read(apply(a, apply(b, x))), read(apply(c, x))]);
  return norm(found.map((value, i) => value - wanted[i])) / norm(wanted);
}

const COUNTS = ['tasks', 'gpuTasks', 'bytesUploaded', 'bytesDownloaded'] as const;
type Run = Timing<(typeof COUNTS)[number]>;

/** Each tile of C is brought to the heap as soon as it is complete. */
function submitProduct(rt: Runtime, [a, b, c]: Tiles[], { device }: Options): void {
  const placed = multiplyTiles.with({ device });
  for (let i = 0; i < c.length; i++) {
    for (let j = 0; j < c.length; j++) {
      for (let k = 0; k < c.length; k++) rt.submit(placed, a[i][k], b[k][j], c[i][j]);
      if (!rt.dryRun) rt.acquire(c[i][j], 'r', () => {});
    }
  }
}

/** The time runs from A and B in the heap to C in the heap. */
function multiply(rt: Runtime, matrices: Tiles[], sides: number[], options: Options): Promise<Run> {
  const [, , c] = matrices;
  let seed = 0;
  for (const matrix of matrices)
    matrix.forEach((row, i) =>
      row.forEach((tile, j) => rt.submit(generate, tile, seed++, matrix === c ? 0 : sides[i], sides[j])),
    );
  return timeTasks(rt, COUNTS, () => submitProduct(rt, matrices, options));
}

export default async function main(rt: Runtime, args: string[]): Promise<void> {
  const options = parseOptions<Options>(rt, command, args);
  if (!options) return;
  const { size, tile, device } = options;
  const tiles = Math.ceil(size / tile);
  if (tiles ** 3 > MAX_TASKS) throw new UsageError(`That would be more than ${MAX_TASKS} tasks. Give a larger --tile.`);
  const sides = Array.from({ length: tiles }, (_, index) => Math.min(tile, size - index * tile));
  const matrices = ['A', 'B', 'C'].map((name) => tiled(rt, name, sides));
  configureGpu(rt, { adapter: options.adapter });
  // The times and the check need real values.
  if (rt.dryRun) return submitProduct(rt, matrices, options);
  const runs: Run[] = [];
  while (runs.length < options.runs) runs.push(await multiply(rt, matrices, sides, options));
  const residual = await residualOf(rt, matrices, sides);
  if (!(residual < MAX_RESIDUAL)) throw new Error(`The product is wrong: its residual is ${residual}.`);
  if (rt.rank !== 0) return;

  const best = quickest(runs);
  const gflops = (2 * size ** 3) / best.seconds / 1e9;
  const job = { size, tile, ranks: rt.size, workers: rt.workers, device, runs: runs.length };
  if (options.json)
    return console.log(JSON.stringify({ ...job, firstSeconds: runs[0].seconds, gflops, residual, ...best }));
  console.log(`Single-precision product of order ${size}, in tiles of ${tile}
  ranks × workers   ${rt.size} × ${rt.workers}
  tasks             ${best.tasks}, of which ${best.gpuTasks} on a GPU
  time              ${best.seconds.toFixed(3)} s (best of ${runs.length}; the first took ${runs[0].seconds.toFixed(3)} s)
  rate              ${gflops.toPrecision(3)} GFLOP/s
  residual          ${residual.toExponential(1)} (passed)
  to and from GPUs  ${filesize(best.bytesUploaded)} and ${filesize(best.bytesDownloaded)}`);
}
