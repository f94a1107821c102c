// Each public operation through each way of starting, beside its nearest peer or else the least that Node could do.
import { mpiPeer, node, starloomOverMpi, starloomProgram, type Argument } from './commands.js';
import { OPEN_MPI_ON_TCP, openMpi } from './message-rows.js';
import { STARPU, fastest, piscina } from './peers.js';
import { TWO_RANKS, medianOfFive, once, type Rival, type Row } from './row.js';
import type { OperationName } from './workloads/operations.js';

type Call = [operation: OperationName, count: number, size: number];

/** Elements in 8 MB. */
const LARGE = 1_000_000;
/** Peers get fewer calls, since they take longer over each and have no compiler to wait for. */
const PEER_SHARE = 10;

const fewer = ([operation, count, size]: Call): Call => [operation, count / PEER_SHARE, size];
const starpu = (call: Call): Rival => ({
  name: 'StarPU',
  measure: () => fastest('starpu-operations', call[1] > 10 * call[2] ? fewer(call) : call, STARPU),
});
const pool = (call: Call): Rival => ({ name: 'Piscina', measure: () => piscina(...fewer(call)) });
const plain =
  (name: string, workload: string) =>
  ([, count, size]: Call): Rival => ({ name, measure: () => node('plain', workload, count, size) });
const [copy, slice, clone] = [plain('`set`', 'copy'), plain('`slice`', 'slice'), plain('`structuredClone`', 'clone')];

const ON_ONE_RANK: [name: string, call: Call, rival?: (call: Call) => Rival][] = [
  ['Make and free a handle', ['create', 100_000, 4], starpu],
  ['Register, one task and unregister, 32 B', ['register', 50_000, 4], starpu],
  ['Register, one task and unregister, 8 MB', ['register', 100, LARGE], starpu],
  [
    'The same in shared memory',
    ['registerShared', 3000, LARGE],
    ([, count, size]) => starpu(['register', count, size]),
  ],
  ['`read`, 32 B', ['read', 100_000, 4], slice],
  ['`read`, 8 MB', ['read', 50, LARGE], slice],
  ['`write`, 32 B', ['write', 100_000, 4], copy],
  ['`write`, 8 MB', ['write', 100, LARGE], copy],
  ['`acquire`', ['acquire', 100_000, 1], starpu],
  ['Partition in 16, for each child and its task', ['partition', 40_960, 16], starpu],
  ['Partition in 4,096, for each child and its task', ['partition', 40_960, 4096], starpu],
  ['Tasks on a child and its parent in turn', ['alternation', 50_000, LARGE]],
  ["Task with `'commute'`", ['commute', 200_000, 1], starpu],
  ["Task with `'reduce'`", ['reduce', 200_000, 1], starpu],
  ['Task with a priority', ['priorities', 192_000, 1], starpu],
  ['Task with a signal', ['signal', 100_000, 1]],
  ['Async kernel', ['async', 20_000, 1], pool],
  ['String argument', ['string', 20_000, 20], pool],
  ['Argument of 1 record', ['argument', 20_000, 1], pool],
  ['Argument of 1,000 records', ['argument', 100, 1000], pool],
  ['Awaited result of 1 record', ['result', 10_000, 1], pool],
  ['Awaited result of 1,000 records', ['result', 100, 1000], pool],
  ['Task on a `value` of 1 record', ['value', 10_000, 1], clone],
  ['Task on a `value` of 1,000 records', ['value', 100, 1000], clone],
  ['Fan-in of 4, for each', ['fanIn', 200_000, 4], starpu],
  ['Fan-in of 10,000, for each', ['fanIn', 200_000, 10_000], starpu],
  ['Fan-out of 10,000, for each', ['fanOut', 200_000, 10_000], starpu],
  ['Random graph on 64 handles', ['random', 200_000, 64], starpu],
  ['Random graph on 100,000 handles', ['random', 100_000, 100_000], starpu],
];

const WAYS: Record<string, (call: Call) => number> = {
  '`starloom run`': (call) => starloomProgram('operations', [], call),
  '`launch`': (call) => node('host', 'launch', 'operations', ...call),
  '`createRuntime`': (call) => node('host', 'createRuntime', 'operations', ...call),
};

/** The last is the call of Open MPI's that moves the same bytes, with nothing to decide. */
const ON_TWO_RANKS: [name: string, call: Call, nearest?: string][] = [
  ['`migrate` after a task, 32 B', ['migrate', 5000, 4], 'pingPong'],
  ['`migrate` after a task, 8 MB', ['migrate', 50, LARGE], 'pingPong'],
  ['`read` on all ranks after a task, 32 B', ['readEverywhere', 5000, 4], 'broadcast'],
  ['`read` on all ranks after a task, 8 MB', ['readEverywhere', 20, LARGE], 'broadcast'],
  ["`'reduce'` across ranks, 32 B", ['reduceAcross', 5000, 4], 'reduce'],
  ["`'reduce'` across ranks, 8 MB", ['reduceAcross', 40, LARGE], 'reduce'],
  ['`wait`', ['wait', 10_000, 1], 'barrier'],
  ['`allGatherValues` of 1 record', ['gatherValues', 3000, 1], 'allGather'],
  ['Halo of 100 strided entries', ['halo', 10_000, 100], 'allGather'],
  ['Halo of 100,000 strided entries', ['halo', 300, 100_000], 'allGather'],
  ['`split` and `free`', ['split', 200, 1]],
  ['Random graph on 64 handles', ['random', 50_000, 64]],
  ['Random graph on 10,000 handles', ['random', 30_000, 10_000]],
];

const TRANSPORTS: Record<string, [(call: Call) => number, (args: Argument[]) => number]> = {
  threads: [(call) => starloomProgram('operations', TWO_RANKS, call), openMpi],
  sockets: [
    (call) => starloomProgram('operations', [...TWO_RANKS, '--processes', 2], call),
    (args) => mpiPeer('mpi', args, OPEN_MPI_ON_TCP),
  ],
  MPI: [(call) => starloomOverMpi(call, 'operations'), openMpi],
};

export const OPERATION_ROWS: readonly Row[] = [
  ...ON_ONE_RANK.flatMap(([name, call, rivalFor]) => {
    const rivals = (rivalFor ? [rivalFor(call)] : []).map((rival) => ({ ...rival, measure: once(rival.measure) }));
    return Object.entries(WAYS).map(([way, measure]): Row => ({
      name: `Operation: ${name}, under ${way}`,
      unit: 'seconds',
      measure: () => measure(call),
      rivals,
    }));
  }),
  ...ON_TWO_RANKS.flatMap(([name, call, nearest]) =>
    Object.entries(TRANSPORTS).map(([transport, [ours, theirs]]): Row => ({
      name: `Operation: ${name}, on ${transport}`,
      unit: 'seconds',
      measure: () => ours(call),
      rivals: nearest
        ? [{ name: `Open MPI's ${nearest}`, measure: () => theirs([nearest, 8 * call[2], call[1]]) }]
        : [],
    })),
  ),
  {
    name: 'Operation: read a Matrix Market file of a million entries',
    unit: 'seconds',
    measure: () => node('matrix-file', 'starloom', 1e6),
    rivals: [{ name: '`split` and `Number`', measure: () => node('matrix-file', 'split', 1e6) }],
  },
  ...['createRuntime', 'launch'].map((way): Row => ({
    name: `Operation: from import to a first result, under \`${way}\``,
    unit: 'seconds',
    measure: () => medianOfFive(() => node('first-result', way)),
    rivals: [{ name: 'Piscina', measure: () => medianOfFive(() => node('first-result', 'piscina')) }],
  })),
];
