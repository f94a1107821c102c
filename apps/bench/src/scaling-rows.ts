import { node, starloom, starloomProgram, type Argument } from './commands.js';
import { petsc } from './forest-rows.js';
import { SHORT_ROUNDS, TWO_RANKS, type Row } from './row.js';
import type { OperationName } from './workloads/operations.js';

const MAX_GROWTH = 12;
const SMALL_TASK_SECONDS = 0.5e-6;

type Job = [ranks: number, program: string, ...args: Argument[]];

function onOneRank(operation: OperationName, count: number): [Job, () => number] {
  const args = [operation, count, 4];
  return [[1, 'operations', ...args], () => count * starloomProgram('operations', [], args)];
}

const broadcastAt = (scale: number): Argument[] => ['broadcast', 400_000 * scale, 10];
const growthOf = (cost: (scale: number) => number): number => cost(10) / cost(1);

/** Each gives a job for a scale of 1 or 10, and the seconds that its work alone takes. */
const SCALED: Record<string, (scale: number) => [Job, () => number]> = {
  tasks(scale) {
    const tasks = 1_024_000 * scale;
    return [[1, 'starloom', 'stencil', tasks, 0], () => tasks * starloom([], ['stencil', tasks, 0])];
  },
  handles: (scale) => onOneRank('create', 100_000 * scale),
  'registered arrays': (scale) => onOneRank('registerMany', 40_000 * scale),
  leaves(scale) {
    const args = ['handles', 'setUp', 400_000 * scale, 1];
    return [[2, 'forest', ...args], () => starloomProgram('forest', TWO_RANKS, args)];
  },
  'leaves, in a broadcast'(scale) {
    const args = ['handles', ...broadcastAt(scale)];
    return [[2, 'forest', ...args], () => starloomProgram('forest', TWO_RANKS, args)];
  },
  ranks(scale) {
    const job: Job = [4 * scale, 'operations', 'reduceAcross', 20, 4];
    return [job, () => node('whole-job', 'seconds', ...job)];
  },
};

function onHalfMicrosecond(workload: (work: number) => Argument[], program: string, name: string): Row {
  const on = (workers: number) => (): number =>
    starloomProgram(program, ['--workers', workers], workload(Math.round(SMALL_TASK_SECONDS / starloom([], ['work']))));
  return {
    name: `Scaling: ${name} of 0.5 µs tasks on two workers`,
    unit: 'seconds',
    rounds: SHORT_ROUNDS,
    measure: on(2),
    rivals: [{ name: 'Starloom on one worker', measure: on(1), target: 1.3 }],
  };
}

export const SCALING_ROWS: readonly Row[] = [
  onHalfMicrosecond((work) => ['work', 128_000, work], 'operations', '64 chains'),
  onHalfMicrosecond((work) => ['stencil', 128_000, work], 'starloom', 'stencil'),
  ...Object.entries(SCALED).flatMap(([what, at]) =>
    Object.entries({
      time: (scale: number) => at(scale)[1](),
      memory: (scale: number) => node('whole-job', 'bytes', ...at(scale)[0]),
    }).map(([cost, of]): Row => ({
      name: `Scaling: ${cost} for ten times the ${what}`,
      unit: 'factor',
      measure: () => growthOf(of),
      limit: MAX_GROWTH,
    })),
  ),
  {
    name: "Scaling: PETSc's time for ten times the leaves, in a broadcast",
    unit: 'factor',
    measure: () => growthOf((scale) => petsc(broadcastAt(scale))),
  },
];
