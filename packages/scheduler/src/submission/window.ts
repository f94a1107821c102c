import { setTimeout } from 'node:timers';
import { UsageError } from '@starloom/diagnostics';
import type { Access } from '../shared/record';
import type { DataTable, Datum } from './data-table';
import { Limit, type Crew } from '../shared/arena';
import type { Sleep } from '../shared/sleep';
import type { Driver } from './driver';
import type { Graph } from './graph';
import { State, TaskNode } from './task';
import type { Waiters } from './waiters';

/** Unfinished tasks: enough to see far ahead, and few enough for their records to stay in the processor's cache. */
const TASKS_PER_WORKER = 512;
/** Tiny tasks are given this long to finish altogether, so that later ones can run as they come. */
const TINY_PAUSE_MS = 5;
/** Unfinished tasks and transfers that tiny tasks may leave behind, which lets ranks work side by side. */
const TINY_LEAD = 24;
/** At the limit there is nothing else to do but wait, so only a long standstill is an error. */
const LAST_PATIENCE_MS = 60_000;
/** A second in all, and ten for large data, whose kernels are long. */
const MAX_PAUSES_FOR_TASKS = 20;
const MAX_PAUSES_FOR_MEMORY = 200;
/** How long `throttle` waits with no memory being freed, before it allows more. */
const MEMORY_PATIENCE_MS = 1000;

/** Keeps the unfinished tasks in bounds, and the memory that only they still need. */
export class Window {
  /** Whether the kernels submitted since the last pause were all tiny. */
  private allTiny = true;
  /** Catching up has timed out since the last pause, and is not tried again until the next. */
  private behind = false;
  /** Grows while pausing brings no progress, since the tasks may be waiting for the program itself. */
  private pauseAt: number;
  private readonly full: number;
  /** Pending tasks that `opening` overlooks, since they have turned out to wait for later calls. */
  private stuck = 0;
  private watchesMemory = false;
  private lastUsedBytes = 0;
  private awaitedOpening: TaskNode<void> | null = null;

  constructor(
    private readonly graph: Graph,
    private readonly data: DataTable,
    private readonly driver: Driver,
    private readonly sleep: Sleep,
    private readonly waiters: Waiters,
    private readonly mayPause: boolean,
    private readonly crew: Crew,
  ) {
    // A thread that cannot pause sleeps instead, and needs more tasks in hand to cover its waking.
    this.pauseAt = this.full = TASKS_PER_WORKER * Math.max(crew.workers, mayPause ? 2 : 8);
  }

  admit(): void {
    const { graph } = this;
    if (graph.pending < this.full) this.pauseAt = this.full;
    if (this.mayPause && graph.pending >= this.pauseAt) this.pause();
    if (this.mayPause) this.pauseForMemory();
    if (graph.pending < Limit.PendingTasks) return;
    throw new UsageError(
      `${Limit.PendingTasks} tasks are pending, which is the limit. Call \`await rt.throttle()\` in the submitting loop.`,
    );
  }

  noteLargeTask(): void {
    this.allTiny = false;
  }

  /**
   * For a tiny task that is not ready. Queueing it would queue all that depend on it too, at several times the
   * cost, so the thread first finishes what it can. Returns whether the task has become ready.
   */
  catchUp(data: readonly Datum[], accesses: readonly Access[]): boolean {
    const { graph } = this;
    if (graph.pendingKernels === 0) this.allTiny = true;
    if (graph.pending < TINY_LEAD) this.behind = false;
    if (!this.allTiny || this.behind) return false;
    this.driver.step();
    if (graph.pending > TINY_LEAD) {
      this.behind = !this.driver.pause(() => graph.pending <= TINY_LEAD, this.crew.spinMs);
    }
    return graph.order.findPredecessors(data, accesses) === 0;
  }

  /** A task that ends when there is room again, or null if there is room now. */
  opening(): TaskNode<void> | null {
    // Under the pause's own limit, so that a loop which throttles is never paused as well.
    if (this.graph.pending < this.full / 2) this.stuck = 0;
    if (this.graph.pending < this.stuck + this.full - 256 && !this.data.doomed.exceed(1)) return null;
    this.watchMemory();
    return (this.awaitedOpening ??= new TaskNode(this.graph.epoch, this.graph.rank, State.Open));
  }

  /** Follows the retirement of tasks. */
  review(): void {
    if (this.awaitedOpening === null || this.graph.pending > this.stuck + this.full / 2) return;
    if (this.data.doomed.exceed(1 / 2)) return;
    this.waiters.settle(this.awaitedOpening, State.Succeeded, undefined);
    this.awaitedOpening = null;
  }

  /** Returns whether the program was waiting for an opening. */
  ease(): boolean {
    if (this.awaitedOpening === null) return false;
    this.stuck = 2 * this.graph.pending;
    this.data.doomed.tolerate();
    this.review();
    return true;
  }

  /** The tasks may be waiting for the program itself, and a timer or a socket of its own would hide that deadlock. */
  private watchMemory(): void {
    const { doomed } = this.data;
    if (this.watchesMemory || !doomed.exceed(1 / 2)) return;
    const { freed } = doomed;
    this.watchesMemory = true;
    setTimeout(() => {
      this.watchesMemory = false;
      if (this.awaitedOpening === null || !doomed.mayDouble) return;
      if (doomed.freed === freed) doomed.tolerate();
      this.review();
      if (this.awaitedOpening !== null) this.watchMemory();
    }, MEMORY_PATIENCE_MS).unref();
  }

  /** Only while more is taken: a program that is merely giving its data up may as well go on. */
  private pauseForMemory(): void {
    const { doomed, heap } = this.data;
    const grows = heap.usedBytes + doomed.argumentBytes > this.lastUsedBytes;
    if (grows && doomed.exceed(1) && !this.pauseWhileBusy(() => !doomed.exceed(1 / 2), MAX_PAUSES_FOR_MEMORY))
      doomed.tolerate();
    this.lastUsedBytes = heap.usedBytes + doomed.argumentBytes;
  }

  /** A worker that is starting, or is in a long kernel, shows no progress. So it pauses again while any is busy. */
  private pauseWhileBusy(enough: (elapsedMs: number) => boolean, pauses: number, patienceMs?: number): boolean {
    for (let left = pauses; left > 0; left--) {
      if (this.driver.pause(enough, patienceMs)) return true;
      if (this.sleep.allParked()) return false;
    }
    return false;
  }

  private pause(): void {
    const { graph } = this;
    const atLimit = graph.pending >= Limit.PendingTasks;
    const drained = this.pauseWhileBusy(
      (elapsedMs) =>
        graph.pending === 0 || (graph.pending <= this.full / 2 && (!this.allTiny || elapsedMs > TINY_PAUSE_MS)),
      atLimit ? 1 : MAX_PAUSES_FOR_TASKS,
      atLimit ? LAST_PATIENCE_MS : undefined,
    );
    this.allTiny = true;
    this.behind = graph.pending > 0;
    this.pauseAt = drained ? this.full : Math.min(Math.max(2 * graph.pending, this.full), Limit.PendingTasks);
  }
}
