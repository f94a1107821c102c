import { mpiPeer, starloomProgram, type Argument } from './commands.js';
import { OPEN_MPI } from './message-rows.js';
import { TWO_RANKS, type Row } from './row.js';

/** Each number of leaves, with how many calls are timed, and how many times as fast as PETSc Starloom must be. */
const SIZES = [
  [64, 30_000, undefined],
  [4096, 40_000, 1],
  [262_144, 150, 1.3],
] as const;

export function petsc(args: Argument[]): number {
  return Math.min(...OPEN_MPI.map((settings) => mpiPeer('petsc', args, settings)));
}

function besidePetsc(name: string, holder: string, args: Argument[], target?: number): Row {
  return {
    name: `Forest ${name}`,
    unit: 'seconds',
    rounds: target === undefined ? 2 : 4,
    measure: () => starloomProgram('forest', TWO_RANKS, [holder, ...args]),
    rivals: [{ name: 'PETSc', measure: () => petsc(args), target }],
  };
}

export const FOREST_ROWS: readonly Row[] = [
  ...['broadcast', 'sum'].flatMap((call) => [
    ...SIZES.map(([leaves, calls, target]) =>
      besidePetsc(`${call}, ${leaves} leaves`, 'handles', [call, leaves, calls], target),
    ),
    ...SIZES.slice(1).flatMap(([leaves, calls, target]) => [
      besidePetsc(`${call}, ${leaves} leaves in shuffled slots`, 'handles', [call, leaves, calls, 'scattered'], target),
      besidePetsc(`${call}, ${leaves} leaves, typed arrays`, 'arrays', [call, leaves, calls]),
    ]),
  ]),
  besidePetsc('set-up, 262144 leaves', 'handles', ['setUp', 262_144, 5]),
];
