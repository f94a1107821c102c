import { CORES, node, peer, type Argument, type Peer, type Settings } from './commands.js';

// Each peer runs under each of its settings, and its best figure counts.
const SCHEDULERS = ['lws', 'eager', 'prio'];
export const STARPU = SCHEDULERS.flatMap((STARPU_SCHED) =>
  [CORES, Math.max(1, CORES - 1)].map((STARPU_NCPU) => ({ STARPU_SCHED, STARPU_NCPU })),
);
export const STARPU_ALL_CORES = STARPU.filter(({ STARPU_NCPU }) => STARPU_NCPU === CORES);
export const openMpOn = (OMP_NUM_THREADS: number): Settings[] =>
  [1, 4, 16].map((STEPS_PER_WAIT) => ({
    OMP_NUM_THREADS,
    OMP_PROC_BIND: 'true',
    OMP_WAIT_POLICY: 'active',
    STEPS_PER_WAIT,
  }));
const POOLS = [1, CORES].flatMap((threads) => [1, 16].map((tasksPerThread) => [threads, tasksPerThread]));

export const fastest = (name: Peer, args: Argument[], all: Settings[]): number =>
  Math.min(...all.map((settings) => peer(name, args, settings)));
export const piscina = (...args: Argument[]): number =>
  Math.min(...POOLS.map((pool) => node('piscina', ...pool, ...args)));
