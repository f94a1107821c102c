import { COLLECTIVE_ROWS } from './collective-rows.js';
import { FOREST_ROWS } from './forest-rows.js';
import { GPU_ROWS } from './gpu-rows.js';
import { HPCG_ROWS } from './hpcg-rows.js';
import { TRACE_ROWS } from './trace-rows.js';
import { CORES, mpiPeer, node, peer, starloom, type Argument, type Peer, type Settings } from './commands.js';
import { MESSAGE_ROWS } from './message-rows.js';
import { metg } from './metg.js';
import { OPERATION_ROWS } from './operation-rows.js';
import { STARPU, STARPU_ALL_CORES, fastest, openMpOn, piscina } from './peers.js';
import { STARPU_MPI, TWO_RANKS, medianOfFive, once, type Row } from './row.js';
import { SCALING_ROWS } from './scaling-rows.js';
import { startUp } from './start-up.js';

const TASKS = 1_024_000;
/** Peers get fewer, since they take longer over each, and longer still over each of many. */
const PEER_TASKS = 102_400;
const POOL_TASKS = 5120;

function peerMetg(name: Peer, all: Settings[]): number {
  const secondsPerWork = peer(name, ['work']);
  return Math.min(
    ...all.map((settings) => metg(secondsPerWork, (tasks, work) => peer(name, ['stencil', tasks, work], settings))),
  );
}

const GRAPHS = [
  { name: 'Chains, W = 1', workload: 'chains', parameter: 1, overOpenMp: 1.3 },
  { name: 'Chains, W = 64', workload: 'chains', parameter: 64, overOpenMp: 1.5 },
  { name: 'Stencil, W = 16', workload: 'stencil', parameter: 0, overOpenMp: 1.5 },
].map((graph) => ({
  ...graph,
  starpu: () => fastest('starpu-tasks', [graph.workload, PEER_TASKS, graph.parameter], STARPU),
  piscina: () => piscina(graph.workload, POOL_TASKS, graph.parameter),
}));

const LARGE_TILES = [256, 512];
const onOpenBlas =
  (job: Argument[], n: number, tiles: number[]): (() => number) =>
  () =>
    Math.max(...tiles.map((tile) => starloom(job, ['choleskyOnOpenBlas', n, tile])));
const largeOnOneRank = once(onOpenBlas([], 8192, LARGE_TILES));

const panelsFor = (tile: number): number[] => (tile < 256 ? [tile, 256] : [tile]);

function choleskyRow(
  n: number,
  tiles: number[],
  target: number,
  settings: Settings[],
  measure = onOpenBlas([], n, tiles),
): Row {
  const starpu = (): number =>
    Math.max(
      ...tiles.flatMap((tile) =>
        settings.map((each) =>
          Math.max(...panelsFor(tile).map((panel) => peer('starpu-cholesky', [n, tile, panel], each))),
        ),
      ),
    );
  const name = `Cholesky on OpenBLAS, n = ${n}, tile ${tiles.join(' or ')}`;
  return { name, unit: 'gflops', measure, rivals: [{ name: 'StarPU', measure: starpu, target }] };
}

export const ROWS: readonly Row[] = [
  ...GRAPHS.map(({ name, workload, parameter, overOpenMp, starpu }): Row => {
    const openMp = (settings: Settings[]): number => fastest('openmp', [workload, PEER_TASKS, parameter], settings);
    return {
      name,
      unit: 'seconds',
      rounds: 3,
      measure: () => starloom([], [workload, TASKS, parameter]),
      rivals: [
        { name: 'StarPU', measure: starpu, target: 6 },
        { name: 'OpenMP', measure: () => openMp(openMpOn(CORES)), target: overOpenMp },
        { name: 'OpenMP on one thread', measure: () => openMp(openMpOn(1)) },
      ],
    };
  }),
  {
    name: 'METG(50%)',
    unit: 'seconds',
    measure: () => metg(starloom([], ['work']), (tasks, work) => starloom([], ['stencil', tasks, work])),
    rivals: [
      { name: 'StarPU', measure: () => peerMetg('starpu-tasks', STARPU_ALL_CORES), target: 5 },
      { name: 'OpenMP', measure: () => peerMetg('openmp', openMpOn(CORES)), target: 5 },
    ],
  },
  ...GRAPHS.map(({ name, workload, parameter, piscina: measure }): Row => ({
    name: `${name}, under createRuntime`,
    unit: 'seconds',
    rounds: 3,
    measure: () => node('host', 'createRuntime', 'starloom', workload, PEER_TASKS, parameter),
    rivals: [{ name: 'Piscina', measure, target: 20 }],
  })),
  {
    name: 'One awaited task at a time, under createRuntime',
    unit: 'seconds',
    measure: () => node('host', 'createRuntime', 'starloom', 'awaited', PEER_TASKS),
    rivals: [{ name: 'Piscina', measure: GRAPHS[0].piscina, target: 2 }],
  },
  { ...choleskyRow(2048, [32], 2.5, STARPU), rounds: 3 },
  choleskyRow(4096, [64], 1.2, STARPU_ALL_CORES),
  choleskyRow(8192, LARGE_TILES, 0.95, STARPU_ALL_CORES, largeOnOneRank),
  {
    name: 'Cholesky on the embedded kernels, n = 2048, for each core',
    unit: 'gflops',
    measure: () => starloom([], ['choleskyOnWasm', 2048, 128]) / CORES,
    rivals: [
      {
        name: 'gemm in JavaScript',
        measure: () => Math.max(node('plain-gemm', 32), node('plain-gemm', 128)),
        target: 2,
      },
    ],
  },
  {
    name: 'Stencil on 2 ranks',
    unit: 'seconds',
    measure: () => starloom(TWO_RANKS, ['stencil', TASKS, 0]),
    rivals: [
      { name: 'StarPU on one rank', measure: GRAPHS[2].starpu, target: 3 },
      {
        name: 'StarPU-MPI, short of a spare core',
        measure: () => mpiPeer('starpu-mpi', ['stencil', 256, 0], STARPU_MPI),
      },
      { name: 'Open MPI, with no tasks', measure: () => mpiPeer('mpi', ['stencil', TASKS, 0]) },
    ],
  },
  {
    name: 'Submitting a task that concerns other ranks',
    unit: 'seconds',
    measure: () => starloom(TWO_RANKS, ['elsewhere', TASKS]),
    limit: 100e-9,
  },
  {
    name: 'Cholesky on 2 ranks, n = 8192',
    unit: 'gflops',
    measure: onOpenBlas(['-n', 2], 8192, LARGE_TILES),
    rivals: [{ name: 'Starloom on one rank', measure: largeOnOneRank, target: 0.9 }],
  },
  ...MESSAGE_ROWS,
  ...COLLECTIVE_ROWS,
  ...FOREST_ROWS,
  ...HPCG_ROWS,
  ...GPU_ROWS,
  ...TRACE_ROWS,
  ...OPERATION_ROWS,
  ...SCALING_ROWS,
  {
    name: 'Memory: 100 million tasks in one loop',
    unit: 'bytes',
    measure: () => starloom([], ['peakMemory', 1e8]),
    limit: 300e6,
  },
  {
    name: 'Memory: each of a million pending tasks',
    unit: 'bytes',
    measure: () => starloom([], ['bytesPerPendingTask', 1e6], ['--expose-gc']),
    limit: 200,
  },
  {
    name: 'Memory: each of a million small handles',
    unit: 'bytes',
    measure: () => medianOfFive(() => starloom([], ['bytesPerHandle', 1e6], ['--expose-gc'])),
    limit: 500,
  },
  {
    name: 'Idle, under createRuntime',
    unit: 'share',
    measure: () => node('host', 'createRuntime', 'starloom', 'idle', 3),
    limit: 0.01,
  },
  { name: 'Idle, 2 ranks', unit: 'share', measure: () => starloom(['-n', 2], ['idle', 3]), limit: 0.01 },
  { name: 'Start of 2 ranks, JavaScript', unit: 'seconds', measure: () => startUp('mjs'), limit: 0.4 },
  { name: 'Start of 2 ranks, TypeScript', unit: 'seconds', measure: () => startUp('ts'), limit: 0.8 },
];
