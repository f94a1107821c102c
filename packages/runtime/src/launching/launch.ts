import path from 'node:path';
import { fileURLToPath } from 'node:url';
import { UsageError, checkBoolean, checkInteger, checkOptions, show, type LogLevel } from '@starloom/diagnostics';
import type * as Join from '../cluster/join';
import { detectLauncher, type Launcher } from '../cluster/launchers';
import type * as Local from '../cluster/local-processes';
import type { JoinOptions } from '../cluster/rendezvous';
import type * as Dry from '../dry/dry-run';
import { refuseWhileLoading } from '../loader/load-module';
import type * as Observing from '../observing/observation';
import { WATCH_OPTIONS, checkWatch, type WatchOptions } from '../observing/options';
import type * as Jobs from './job';
import type * as OnThreads from './on-threads';
import { placeRanks, type PlacementOptions } from './placement';

const OPTIONS = [
  ...['ranks', 'processes', 'ranksPerProcess', 'placement', 'workers', 'args', 'signal', 'cache', 'cacheBytes'],
  ...['transport', 'join', 'coordinator', 'processIndex', 'address', 'keyFile', 'timeoutMs', 'joinTimeoutMs'],
  ...['logLevel', 'check', ...WATCH_OPTIONS],
];

/** For `launch`. */
export interface LaunchOptions extends PlacementOptions, JoinOptions, WatchOptions {
  /** How many kernels run at once on each rank. The default is the usable cores over the ranks, at least 1. */
  readonly workers?: number;
  /** The second argument of `main`. */
  readonly args?: readonly string[];
  /** Ends the job, which then fails with the signal's reason. */
  readonly signal?: AbortSignal;
  /** With false, data travels anew for every task that needs it. */
  readonly cache?: boolean;
  /** How much one rank may cache of one other's data. */
  readonly cacheBytes?: number;
  readonly logLevel?: LogLevel;
  /** A slower mode that finds where ranks differ, and kernels that misuse their views. */
  readonly check?: boolean;
  /** What carries data between processes. The default is `'socket'`. */
  readonly transport?: 'socket' | 'mpi';
  /** With false, this process runs a job of its own even if a launcher has started it as one of several. */
  readonly join?: boolean;
  /** How long another host may be silent before it counts as gone. The default is 20 s. */
  readonly timeoutMs?: number;
  /** How long to wait for every process to join. The default is 120 s. */
  readonly joinTimeoutMs?: number;
}

/** Replays the program for each rank, with no kernel, data or message, and gives what each would do. */
export function launch(program: string | URL, options: LaunchOptions & { dryRun: true }): Promise<Dry.Prediction[]>;
/**
 * Runs the default export of a module on each rank, and gives what each returned. Where something else has started
 * the processes, process 0 gets that, and the others an empty array.
 */
export function launch<Result = unknown>(program: string | URL, options?: LaunchOptions): Promise<Result[]>;
export async function launch(program: string | URL, options: LaunchOptions = {}): Promise<unknown[]> {
  refuseWhileLoading('launch');
  if ((options as { selectRank?: unknown } | null)?.selectRank) {
    throw new UsageError('A function cannot be passed to the ranks. Export selectRank from the program, beside main.');
  }
  checkOptions('launch', options, OPTIONS);
  const { signal, dryRun } = options;
  if (signal !== undefined && typeof signal?.throwIfAborted !== 'function')
    throw new UsageError(`"signal" must be an AbortSignal, not ${show(signal)}.`);
  const launcher = checkBoolean('join', options.join ?? true) && !dryRun ? detectLauncher() : undefined;
  const seat = dryRun ? undefined : seatOf(launcher, options);
  // Each module that is required here would slow the start of a job, or of a worker, that has no use for it.
  const job = (require('./job') as typeof Jobs).describeJob(program, placeRanks(options, seat?.count), options);
  const processes = new Set(job.placement).size;
  signal?.throwIfAborted();
  if (job.transport === 'mpi' && !dryRun && !seat && !(launcher && processes === 1)) {
    throw new UsageError(
      'The MPI transport needs processes that mpirun or srun has started, as in: mpirun -n 2 starloom run --transport mpi FILE.',
    );
  }
  const file = fileURLToPath(job.program);
  const watch = seat && seat.index > 0 ? undefined : checkWatch(options, [file]);
  const observation =
    watch &&
    new (require('../observing/observation') as typeof Observing).Observation(
      watch,
      [path.basename(file), ...job.args].join(' '),
      job.placement.length,
    );
  const run = (stop: AbortSignal | undefined): Promise<unknown[]> => {
    if (dryRun) return (require('../dry/dry-run') as typeof Dry).runDry(job, stop, observation);
    if (seat)
      return (require('../cluster/join') as typeof Join).joinJob(job, launcher, seat.index, options, stop, observation);
    if (processes === 1) return (require('./on-threads') as typeof OnThreads).runOnThreads(job, stop, observation);
    return (require('../cluster/local-processes') as typeof Local).runLocally(job, processes, stop, observation);
  };
  return observation ? observation.around(signal, run) : run(signal);
}

/** Which of how many this process is, if something else has started several. */
function seatOf(
  launcher: Launcher | undefined,
  { coordinator, processIndex, processes }: LaunchOptions,
): { index: number; count: number } | undefined {
  const count = launcher?.count ?? processes;
  const index = processIndex ?? launcher?.index;
  if (
    (processIndex !== undefined && coordinator === undefined) ||
    (coordinator !== undefined && (index === undefined || count === undefined))
  ) {
    throw new UsageError('To join a job by hand, give all of --coordinator, --process-index and --processes.');
  }
  if (launcher && count === undefined) {
    throw new UsageError(
      "Kubernetes does not tell a pod how many there are. Pass --processes with the Job's completions, or --no-join if each pod runs a job of its own.",
    );
  }
  if (index === undefined || count === undefined || (count === 1 && index === 0)) return undefined;
  return { index: checkInteger("This process's index", index, 0, count - 1), count };
}
