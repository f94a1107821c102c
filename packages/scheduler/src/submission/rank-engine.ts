import { rankError, toPortable, type Probe } from '@starloom/diagnostics';
import type { Dispatcher } from '../execution/dispatcher';
import { Thread, threadBlock, type Crew } from '../shared/arena';
import { Field, Mark, Outcome, outcomeOf } from '../shared/record';
import { hasReturned, takeReturned } from '../shared/returns';
import type { Driver, Engine } from './driver';
import type { Graph } from './graph';
import type { Outcomes } from './outcomes';
import type { OwnWorker } from './own-worker';
import type { Operation } from './task';
import type { Waiters } from './waiters';
import type { Window } from './window';
import type { WorkerPool } from './worker-pool';

/** While kernels run, a sleeping rank looks at their ends this often even if nobody rings. */
const HEARTBEAT_MS = 20;
/** Nobody rings when a full peer has room again. */
const RETRY_MS = 1;
/** While one record in this many comes back with work that others wait for, waking each time would set their pace. */
const RECORDS_ON_PATH = 8;

/** Only this thread writes it, so it needs no atomic load. */
const OWN_RETURNS = threadBlock(0) + Thread.Returned;

/** The rank's way to the others, as far as the scheduler needs to know. It rings the doorbell when mail comes. */
export interface Link {
  /** Handles whatever has arrived, and returns whether anything had. */
  poll(): boolean;
  /** The rank waits and has nothing to do, so it may take in the messages that would hold up others; or `all`
   * that has been lent to it. Returns whether there was any. */
  relieve(all: boolean): boolean;
  /** Whether outgoing bytes are held up. */
  readonly backlogged: boolean;
  /** Whether it has a better use for this thread's core than looking for news. */
  readonly needsCore: boolean;
  /** Whether its news comes by a thread with no core of its own. */
  readonly sharesCore: boolean;
}

export interface EngineParts {
  readonly words: Int32Array;
  readonly crew: Crew;
  readonly graph: Graph;
  readonly dispatcher: Dispatcher;
  readonly outcomes: Outcomes;
  readonly pool: WorkerPool;
  /** Null if kernels must not run on the rank's own thread. */
  readonly ownWorker: OwnWorker | null;
  readonly waiters: Waiters;
  readonly driver: Driver;
  readonly window: Window;
  readonly probe: Probe | null;
  onFatal(error: unknown): void;
}

/** What the rank's own thread does between the program's calls: collects records, starts operations, runs kernels. */
export class RankEngine implements Engine {
  link: Link | null = null;
  private broken = false;
  private untilOffPath = 0;
  private deferred: Operation[] = [];
  private readonly ready: Operation[] = [];

  constructor(private readonly parts: EngineParts) {}

  /** What fails here, such as finding memory for a message, belongs to no call of the user's. */
  exchange(): boolean {
    if (this.broken) return false;
    try {
      return this.takeIn();
    } catch (error) {
      this.breakDown(error);
      return false;
    }
  }

  private takeIn(): boolean {
    const { words } = this.parts;
    let any = this.link !== null && this.link.poll();
    for (let thread = this.parts.crew.workers; thread > 0; thread--) any = this.collect(thread) || any;
    // Operations that end at once return their successors to this thread's own list.
    while ((words[OWN_RETURNS] !== Mark.None && this.collect(0)) || this.ready.length > 0) {
      any = true;
      if (this.ready.length > 0) this.startReady();
    }
    this.parts.window.review();
    return any;
  }

  compute(): boolean {
    const { graph, ownWorker } = this.parts;
    if (ownWorker === null || graph.pendingKernels === 0 || !ownWorker.runBatch()) return false;
    this.wakeAfterAsyncKernel();
    return true;
  }

  wakeAfterAsyncKernel(): void {
    void this.parts.ownWorker!.runner.suspended?.then(() => this.parts.driver.wake());
  }

  start(operation: Operation): void {
    if (operation.action!.deferred) return void this.deferred.push(operation);
    try {
      begin(operation);
    } catch (error) {
      // The node would never end.
      this.breakDown(error);
      throw error;
    }
    if (!operation.done) this.parts.probe?.operationWaits(operation);
  }

  startDeferred(): boolean {
    if (this.deferred.length === 0) return false;
    const due = this.deferred;
    this.deferred = [];
    for (const operation of due) begin(operation);
    return true;
  }

  rest(): void {
    this.parts.ownWorker?.rest();
  }

  worthSpinning(): boolean {
    const { crew, dispatcher, graph, ownWorker, waiters } = this.parts;
    if (ownWorker !== null) return ownWorker.free && !this.link?.needsCore;
    // With more tasks than that, the workers have better use for the core.
    if (graph.pendingKernels < crew.workers + (crew.hasStandIn ? 0 : 1)) return waiters.any;
    return waiters.any && this.untilOffPath > 0 && !dispatcher.sleep.standInAwake;
  }

  shouldYield(): boolean {
    return this.parts.crew.yields || this.link?.sharesCore === true;
  }

  sleepLimitMs(): number {
    if (this.broken) return Infinity;
    const { crew, dispatcher, graph, ownWorker } = this.parts;
    // In this order: a task leaves the queues for a worker that is not parked, which returns it before it parks.
    const queued = dispatcher.queues.hasWork();
    const working = crew.workers > 0 && (queued || !dispatcher.sleep.allParked());
    if (queued && crew.workers === 0 && ownWorker!.free) return 0;
    if (queued) dispatcher.sleep.wakeStandIn();
    if (!working && (graph.pending > 0 || this.parts.waiters.any)) this.link?.relieve(false);
    if (this.link?.backlogged) return RETRY_MS;
    return working && graph.pending > 0 ? HEARTBEAT_MS : Infinity;
  }

  mayProgress(): boolean {
    const { dispatcher } = this.parts;
    return this.link !== null || !dispatcher.sleep.allParked() || this.hasReturns();
  }

  /** Fails the task that a dead worker was running, and starts another worker. Throws if it was running none. */
  replaceWorker(thread: number, rank: number, cause: unknown): void {
    const { words, outcomes, pool, driver } = this.parts;
    const running = threadBlock(thread) + Thread.Running;
    const record = words[running];
    if (record === Mark.None) throw rankError(rank, 'lost a worker thread outside any kernel.', { cause });
    words[running] = Mark.None;
    this.collect(thread);
    outcomes.endKernel(record, Outcome.Threw, { error: toPortable(cause), name: undefined, misuse: false });
    pool.start(thread);
    driver.wake();
  }

  private breakDown(error: unknown): void {
    if (!this.broken) this.parts.onFatal(error);
    this.broken = true;
  }

  private hasReturns(): boolean {
    for (let thread = 0; thread <= this.parts.crew.workers; thread++) {
      if (hasReturned(this.parts.words, threadBlock(thread))) return true;
    }
    return false;
  }

  private collect(thread: number): boolean {
    const { words, graph, outcomes, ownWorker, pool } = this.parts;
    let record = takeReturned(words, threadBlock(thread));
    if (record === Mark.None) return false;
    while (record !== Mark.None) {
      const next = words[record + Field.Link];
      const outcome = outcomeOf(words, record);
      if (outcome >= Outcome.Rewrote) this.untilOffPath = RECORDS_ON_PATH;
      else if (this.untilOffPath > 0) this.untilOffPath--;
      if (outcome === Outcome.Ready) {
        this.ready.push(graph.taskOf(record) as Operation);
      } else if (outcome === Outcome.Value || outcome === Outcome.Threw || outcome === Outcome.Rewrote) {
        outcomes.endKernel(record, outcome, thread === 0 ? ownWorker!.nextReport() : pool.nextReport(thread));
      } else {
        outcomes.endKernel(record, outcome, undefined);
      }
      record = next;
    }
    return true;
  }

  private startReady(): void {
    if (this.ready.length === 1) return this.start(this.ready.pop()!);
    const due = this.ready.splice(0);
    if (due.some(priorityOf)) due.sort((a, b) => priorityOf(b) - priorityOf(a));
    for (const operation of due) this.start(operation);
  }
}

function priorityOf({ action }: Operation): number {
  return action!.priority ?? 0;
}

function begin(operation: Operation): void {
  operation.started = true;
  operation.action!.start(operation);
}
