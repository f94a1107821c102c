import { spawnSync, type SpawnSyncReturns } from 'node:child_process';
import { CLI, Unavailable, node, starloomProgram } from './commands.js';
import type { Row } from './row.js';

const CHAIN = 20_000;

function example(size: number, tile: number, runs: number): SpawnSyncReturns<string> {
  const args = [CLI, 'example', 'gemm', '--device', 'gpu', '--size', size, '--tile', tile, '--runs', runs, '--json'];
  return spawnSync(process.execPath, args.map(String), { encoding: 'utf8' });
}

function gemm(size: number, tile: number, runs: number): number {
  const { status, stdout, stderr } = example(size, tile, runs);
  if (status !== 0) throw new Error(`The gemm example failed:\n${stderr}`);
  return (JSON.parse(stdout) as { gflops: number }).gflops;
}

let trial: string | undefined;

const onGpu = (measure: () => number) => (): number => {
  const problem = /cannot run a task on a GPU: (.*)/.exec((trial ??= example(1, 1, 1).stderr));
  if (problem) throw new Unavailable(problem[1]);
  return measure();
};

export const GPU_ROWS: readonly Row[] = [
  // Each side runs for a second or two, since V8's compiler takes cores from a software adapter at first.
  ...[
    [2048, 512, 3],
    [1536, 256, 8],
    [1024, 128, 20],
  ].map(([size, tile, runs]): Row => ({
    name: `GPU product of order ${size}, tiles of ${tile}`,
    unit: 'gflops',
    rounds: 3,
    measure: onGpu(() => gemm(size, tile, runs)),
    rivals: [
      {
        name: 'The same shader by hand',
        target: 0.9,
        measure: onGpu(() => node('webgpu-by-hand', 'gemm', size, tile, runs)),
      },
    ],
  })),
  {
    name: 'GPU chain of tiny tasks, each',
    unit: 'seconds',
    rounds: 3,
    measure: onGpu(() => starloomProgram('gpu-chain', [], [CHAIN])),
    rivals: [{ name: 'One pass by hand', measure: onGpu(() => node('webgpu-by-hand', 'chain', CHAIN)) }],
  },
];
