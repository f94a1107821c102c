import { TaskError, messageOf, type Probe } from '@starloom/diagnostics';
import type { Doorbell } from '@starloom/memory';
import type { Definition } from './codelets/codelet';
import { Dispatcher } from './execution/dispatcher';
import { Arena, type Crew } from './shared/arena';
import { CodeletTable } from './submission/codelet-table';
import { DataTable } from './submission/data-table';
import { Doomed } from './submission/doomed';
import { Driver } from './submission/driver';
import { FailureLedger } from './submission/failures';
import { Graph } from './submission/graph';
import { Outcomes } from './submission/outcomes';
import { OwnWorker } from './submission/own-worker';
import { RankEngine, type EngineParts } from './submission/rank-engine';
import { Waiters } from './submission/waiters';
import { Window } from './submission/window';
import { WorkerPool, type SpawnWorker } from './submission/worker-pool';

export interface SchedulerOptions {
  /** Only labels its tasks and errors. */
  readonly rank: number;
  readonly crew: Crew;
  /** Whether the calling thread may run kernels, and be paused in `submit`. */
  readonly runsKernels: boolean;
  readonly doorbell: Doorbell;
  readonly spawn: SpawnWorker;
  /** That of the calling thread, if the job is being watched. */
  readonly probe?: Probe;
  /** Hears of each codelet at its first use, and may refuse it by throwing. */
  vet(definition: Definition): void;
  onFailure(error: unknown): void;
  onWorkerReplaced(worker: number, cause: unknown): void;
  /** The scheduler cannot go on. */
  onFatal(error: unknown): void;
}

export interface SchedulerParts extends EngineParts {
  readonly floats: Float64Array;
  readonly data: DataTable;
  readonly failures: FailureLedger;
  readonly codelets: CodeletTable;
  readonly engine: RankEngine;
}

/** Makes the parts of one rank's scheduler, connects them, and starts its workers. */
export function assemble(options: SchedulerOptions): SchedulerParts {
  const { rank, crew, doorbell, onFatal, probe = null } = options;
  const arena = new Arena();
  const { words, floats } = arena;
  const failures = new FailureLedger(rank, options.onFailure);
  const dispatcher = new Dispatcher(arena, crew, 0, doorbell);
  const onDeath = (thread: number, cause: unknown): void => {
    try {
      engine.replaceWorker(thread, rank, cause);
      options.onWorkerReplaced(thread, cause);
    } catch (error) {
      onFatal(error);
    }
  };
  const onStrayError = (cause: unknown): void => {
    const message = `Something that a kernel left running has failed on rank ${rank}: ${messageOf(cause)}`;
    failures.raise(Object.assign(new TaskError(message, { cause }), { rank }));
  };
  const pool = new WorkerPool(
    { arena: arena.buffer, doorbell: doorbell.word, crew, probe: probe?.setup },
    options.spawn,
    onDeath,
    onStrayError,
  );
  const data = new DataTable(arena, new Doomed(crew.workers + 1), {
    added: (id, segment) => pool.tell({ id, segment }),
    removed: (id) => {
      pool.tell({ id, segment: null });
      ownWorker?.forgetViews();
      dispatcher.sleep.wakeAll();
    },
  });
  const codelets = new CodeletTable((definition, id) => {
    options.vet(definition);
    pool.tell({ id, codelet: definition.address });
  });
  const { definitions } = codelets;
  const ownWorker: OwnWorker | null = options.runsKernels
    ? new OwnWorker(arena, crew, dispatcher, data, definitions, probe)
    : null;
  const driver = new Driver(doorbell, crew);
  const waiters = new Waiters(words, driver, failures, () => ownWorker?.distrustCosts());
  const graph = new Graph(rank, arena, data, waiters, probe);
  const outcomes = new Outcomes(arena, graph, data, dispatcher, waiters, failures, definitions, probe);
  const window = new Window(graph, data, driver, dispatcher.sleep, waiters, options.runsKernels, crew);
  const parts = { words, crew, graph, dispatcher, outcomes, pool, ownWorker, waiters, driver, window, probe, onFatal };
  const engine: RankEngine = new RankEngine(parts);
  driver.attach(engine);
  return { ...parts, floats, data, failures, codelets, engine };
}
