import { checkInteger } from '@starloom/diagnostics';
import { Limit, type Crew } from '@starloom/scheduler';
import { usableCores } from './cores';

/** A few times what it costs to sleep and be woken. */
const SPIN_MS = 0.2;
/** MPI cannot wake a rank, which then hears of its mail a millisecond late. */
const LONG_SPIN_MS = 5;
/** With more threads than cores, a spinning thread holds up one that has work. */
const CROWDED_SPIN_MS = 0.005;

export interface Staffing {
  /** Kernels that run at once on each rank. */
  readonly workers: number;
  readonly crew: Crew;
}

export function checkWorkers(workers: unknown): number {
  return checkInteger('The number of workers', workers, 1, Limit.Workers);
}

/** `ranks`: how many share this process's cores. `ownThreadWorks`: whether a rank's own thread runs kernels too. */
export function staff(
  { workers: requested, check }: { readonly workers?: number; readonly check: boolean },
  ranks: number,
  ownThreadWorks: boolean,
  wire?: 'socket' | 'mpi',
): Staffing {
  const cores = usableCores();
  const workers = checkWorkers(requested ?? Math.max(1, Math.floor(cores / ranks)));
  const crowded = ranks * workers > cores || (cores === 1 && !ownThreadWorks);
  const spinMs = crowded ? CROWDED_SPIN_MS : SPIN_MS;
  const crew = {
    workers: ownThreadWorks && workers === 1 ? 0 : workers,
    hasStandIn: workers > 1 && (ownThreadWorks || workers >= cores),
    spinMs,
    ownSpinMs: !ownThreadWorks ? spinMs : wire === 'mpi' ? LONG_SPIN_MS : SPIN_MS,
    yields: ownThreadWorks && crowded,
    checks: check,
  };
  return { workers, crew };
}
