import { mpiPeer, starloomProgram } from './commands.js';
import { openMpi } from './message-rows.js';
import { TWO_RANKS, sizeName, type Row } from './row.js';

const MIB = 2 ** 20;
const ROUNDS = 3;
const NAMES = [
  'broadcast',
  'scatter',
  'gather',
  'allGather',
  'allToAll',
  'reduce',
  'allReduce',
  'scan',
  'reduceScatter',
];
/** Each size, with how many calls are timed. V8 has compiled a path fully only after some 50,000 calls. */
const SIZES = [
  [8, 100_000],
  [2 ** 16, 25_000],
  [MIB, 4000],
  [16 * MIB, 60],
];

function besideOpenMpi(name: string, bytes: number, calls: number, peerName = name): Row {
  // C has no compiler to wait for.
  const peerArgs = [peerName, bytes, calls / 5];
  return {
    name: `Collective ${name}, ${sizeName(bytes)}`,
    unit: 'seconds',
    rounds: ROUNDS,
    measure: () => starloomProgram('collectives', TWO_RANKS, [name, bytes, calls]),
    limit: peerName === 'allReduce' && bytes === 8 ? 1.5e-6 : undefined,
    rivals: [
      {
        name: 'Open MPI',
        measure: () => (bytes === 8 ? mpiPeer('mpi', peerArgs) : openMpi(peerArgs)),
        target: bytes < MIB ? undefined : name === 'allReduce' ? 1.3 : 0.95,
      },
    ],
  };
}

function besideFlat(name: string, bytes: number, calls: number): Row {
  const measure = (...flat: string[]): number =>
    starloomProgram('collectives', ['--placement', '0,1,0,1', '--workers', 1], [name, bytes, calls, ...flat]);
  return {
    name: `Two levels: ${name}, ${sizeName(bytes)}`,
    unit: 'seconds',
    measure,
    rivals: [{ name: 'Starloom, flat', measure: () => measure('flat') }],
  };
}

export const COLLECTIVE_ROWS: readonly Row[] = [
  besideOpenMpi('barrier', 8, SIZES[0][1]),
  besideOpenMpi('allReduceNumber', 8, SIZES[0][1], 'allReduce'),
  ...NAMES.flatMap((name) => SIZES.map(([bytes, calls]) => besideOpenMpi(name, bytes, calls))),
  {
    name: 'Barrier of 8 ranks',
    unit: 'seconds',
    measure: () => starloomProgram('collectives', ['-n', 8], ['barrier', 8, 25_000]),
    limit: 200e-6,
  },
  ...NAMES.flatMap((name) => [besideFlat(name, 8, 1000), besideFlat(name, MIB, 40)]),
];
