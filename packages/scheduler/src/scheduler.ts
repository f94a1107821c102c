import { UsageError } from '@starloom/diagnostics';
import type { Region } from '@starloom/memory';
import { assemble, type SchedulerOptions } from './assemble';
import type { Variant } from './codelets/codelet';
import type { Device, DeviceWork } from './devices/device';
import { DevicePort } from './devices/port';
import { Thread, threadBlock } from './shared/arena';
import { Access, Mark } from './shared/record';
import { NO_ARGUMENTS } from './submission/arguments';
import type { CodeletTable } from './submission/codelet-table';
import type { DataTable, Datum, PerThread, Subject } from './submission/data-table';
import { MIN_COUNTED_BYTES } from './submission/doomed';
import type { Driver, Engine } from './submission/driver';
import type { Failure, FailureLedger } from './submission/failures';
import type { Graph } from './submission/graph';
import { KernelTasks } from './submission/kernel-tasks';
import type { Outcomes } from './submission/outcomes';
import type { OwnWorker } from './submission/own-worker';
import type { Link, RankEngine } from './submission/rank-engine';
import { Operation, State, TaskNode, type Action } from './submission/task';
import type { Waiters } from './submission/waiters';
import type { Window } from './submission/window';
import type { WorkerPool } from './submission/worker-pool';

/** Finished tasks and messages are taken in once in this many calls, so that their cache lines travel in batches. */
const CALLS_PER_UPKEEP = 64;

/** One rank's task graph, as its own thread sees it. Every method is for that thread alone. */
export class Scheduler {
  readonly data: DataTable;
  readonly failures: FailureLedger;
  readonly codelets: CodeletTable;
  /** Has ended with no result. */
  readonly finished: TaskNode<undefined>;
  /** True for the stand-in of a dry run, which runs nothing. */
  readonly dry: boolean = false;
  /** Null until a task might run on one. */
  device: Device | null = null;
  onDeviceWork: ((work: DeviceWork) => void) | null = null;
  private readonly portFor: (device: Device) => DevicePort;
  /** The engine, or the port that stands in for it. */
  private upkeep: Engine;
  private readonly rank: number;
  private readonly threads: number;
  private readonly floats: Float64Array;
  private readonly graph: Graph;
  private readonly kernelTasks: KernelTasks;
  private readonly outcomes: Outcomes;
  private readonly waiters: Waiters;
  private readonly engine: RankEngine;
  private readonly driver: Driver;
  private readonly window: Window;
  private readonly pool: WorkerPool;
  private readonly ownWorker: OwnWorker | null;
  private untilUpkeep = CALLS_PER_UPKEEP;
  private refusal: { error: unknown } | null = null;

  constructor(options: SchedulerOptions) {
    const parts = assemble(options);
    this.rank = options.rank;
    this.threads = options.crew.workers + 1;
    ({ floats: this.floats, data: this.data, failures: this.failures, codelets: this.codelets } = parts);
    ({ graph: this.graph, outcomes: this.outcomes, waiters: this.waiters, engine: this.engine } = parts);
    ({ driver: this.driver, window: this.window, pool: this.pool, ownWorker: this.ownWorker } = parts);
    this.kernelTasks = new KernelTasks(parts, parts.engine);
    this.finished = this.kernelTasks.finished;
    this.upkeep = this.engine;
    this.portFor = (device) => new DevicePort(device, parts, options.doorbell.word);
  }

  get kernelsRun(): number {
    let count = 0;
    for (let thread = 0; thread < this.threads; thread++)
      count += this.floats[(threadBlock(thread) + Thread.Kernels) >> 1];
    return count;
  }

  get pending(): number {
    return this.graph.pending;
  }

  /** Whether this thread is in a kernel, or awaits an async one. */
  get hostsKernel(): boolean {
    return this.inKernel || Boolean(this.ownWorker?.runner.suspended);
  }

  get abandoned(): boolean {
    return this.waiters.abandoned !== null;
  }

  /** Whether a kernel is on this thread's call stack. */
  private get inKernel(): boolean {
    return this.ownWorker !== null && this.ownWorker.runner.calling;
  }

  attach(link: Link): void {
    this.engine.link = link;
    this.driver.wake();
  }

  attachDevice(device: Device): DevicePort {
    const port = this.portFor((this.device = device));
    this.driver.attach((this.upkeep = port));
    return port;
  }

  /** Comes first in each call of the user's, which it may refuse or, if the window is full, hold up. */
  admit(): void {
    if (this.inKernel) throw new UsageError('A kernel cannot call the runtime. Return a result, and act on that.');
    if (--this.untilUpkeep > 0) return;
    if (this.refusal) throw this.refusal.error;
    this.upkeep.exchange();
    this.window.admit();
    this.untilUpkeep = CALLS_PER_UPKEEP;
  }

  /** `args` has a place for each datum, which may be overwritten, and then the arguments unless they are `packed`. */
  submit(variant: Variant, codelet: number, data: readonly Datum[], args: unknown[], packed: Region | null): TaskNode {
    if (this.device !== null) this.device.yieldTo(data, variant.definition.address.accesses);
    if (packed !== null) this.heed(packed);
    return this.kernelTasks.submit(variant, codelet, data, args, packed);
  }

  /** For any task, with one access for each datum. After the plain arguments come the lengths of its arrays of handles. */
  submitElaborate(
    variant: Variant,
    codelet: number,
    data: readonly Datum[],
    modes: readonly Access[],
    args: unknown[],
    packed: Region | null,
  ): TaskNode {
    this.device?.yieldTo(data, modes);
    if (packed !== null) this.heed(packed);
    return this.kernelTasks.submitElaborate(variant, codelet, data, modes, args, packed);
  }

  createPerThread(subject: Subject, zeroed: boolean): PerThread {
    return this.data.createPerThread(subject, this.threads, this.ownWorker !== null, zeroed);
  }

  /** The data will be freed once their tasks have ended. A later call may wait for that, before it takes more memory. */
  doom(data: readonly Datum[]): void {
    for (const datum of data) if (this.data.doom(datum)) this.untilUpkeep = 0;
  }

  /** Frees data once the tasks that use them have ended. `onFreed` is for data that have a budget of their own. */
  free(data: readonly Datum[], onFreed?: () => void): void {
    const free = (): void => {
      for (const datum of data) this.data.free(datum);
      onFreed?.();
    };
    if (this.device !== null) for (const datum of data) this.device.forget(datum);
    if (data.every((datum) => this.isUnused(datum))) return free();
    if (!onFreed) this.doom(data);
    this.operate(
      data,
      data.map(() => Access.Write),
      {
        describe: () => `${data[0].subject} to be freed`,
        start: (operation) => {
          this.finish(operation);
          free();
        },
      },
    );
  }

  /** A node that only orders tasks, as a task with these accesses would. The default is to write all. */
  fence(data: readonly Datum[], accesses: readonly Access[] = data.map(() => Access.Write)): void {
    this.performInPlace(data, accesses, () => {});
  }

  /** A node whose work is done at once when it has its data. It leaves their failures to `work`. */
  perform(data: readonly Datum[], accesses: readonly Access[], work: () => void): void {
    this.device?.yieldTo(data, accesses);
    this.performInPlace(data, accesses, work);
  }

  /** Adds a node whose `action` starts on this thread once it has acquired its data, which may be at once. */
  operate<T>(data: readonly Datum[], accesses: readonly Access[], action: Action): Operation<T> {
    if (this.device !== null) this.device.yieldTo(data, accesses);
    return this.operateInPlace(data, accesses, action);
  }

  /** The same, but it leaves each datum's value on whichever memory node has it. */
  operateInPlace<T>(data: readonly Datum[], accesses: readonly Access[], action: Action): Operation<T> {
    const { graph } = this;
    graph.order.findPredecessors(data, accesses);
    const record = graph.begin(Mark.Operation, 0, accesses.length, NO_ARGUMENTS, null);
    const operation = new Operation<T>(graph.epoch, this.rank, record);
    operation.action = action;
    if (graph.add(operation, data, accesses)) this.engine.start(operation);
    this.driver.wake();
    return operation;
  }

  /** Keeps later tasks from the datum until `wait` calls back. Unlike a writer, it lets earlier readers go on. */
  holdBack(datum: Datum, describe: () => string, wait: (proceed: () => void) => void): void {
    const operation = this.operateInPlace([datum], [Access.Read], {
      describe,
      start: (started) => wait(() => this.finish(started)),
    });
    if (!operation.done) this.graph.order.putAhead(operation.record, datum);
  }

  /** Whether no unfinished task uses the datum, and no device holds its value. */
  isUnused(datum: Datum): boolean {
    return this.graph.order.isUnused(datum) && (this.device === null || !this.device.holds(datum));
  }

  /** Whether it may be read now, without a place in the graph. A value that only a device has is sent for. */
  isReadable(datum: Datum): boolean {
    if (this.device !== null) this.device.yieldTo([datum], [Access.Read]);
    return this.graph.order.isReadable(datum);
  }

  /** Why something that the operation reads is unsound, if it is. */
  inputFailure(operation: Operation): Failure | null {
    return this.outcomes.inputFailure(operation.record);
  }

  finish(operation: Operation, value?: unknown, received: Failure | null = null): void {
    operation.action = null;
    this.outcomes.finish(operation.record, value, received);
    this.driver.wake();
  }

  fail(operation: Operation, failure: Failure): void {
    operation.action = null;
    this.outcomes.fail(operation.record, failure);
    this.driver.wake();
  }

  /** Fails an operation, and leaves its data as sound as they were. */
  reject(operation: Operation, failure: Failure): void {
    operation.action = null;
    this.outcomes.pass(operation.record, State.Failed, failure);
    this.driver.wake();
  }

  /** A task outside the graph, which ends by `settle`. */
  open<T>(): TaskNode<T> {
    this.driver.wake();
    return new TaskNode<T>(this.graph.epoch, this.rank, State.Open);
  }

  settle<T>(task: TaskNode<T>, failure: Failure | null, value?: T): void {
    this.waiters.settle(task, failure ? State.Failed : State.Succeeded, failure ?? value);
  }

  /** Fails an operation whose body, the user's own code, has thrown. */
  failAsTask(operation: Operation, name: string, cause: unknown): void {
    this.fail(operation, this.failures.raise(this.outcomes.taskError(operation.record, name, cause)));
  }

  /** Stands for a task that runs on the given rank, and leaves nothing to wait for here. */
  finishedOn(rank: number): TaskNode<undefined> {
    return new TaskNode(this.graph.epoch, rank, State.Succeeded);
  }

  finishedWith<T>(result: T): TaskNode<T> {
    return this.kernelTasks.finishedWith(result);
  }

  /** Once all that was submitted so far has ended, `conclude` is called, and says when and how the task ends. */
  afterSubmitted(conclude: (end: (failure: Failure | null) => void) => void): TaskNode<void> {
    const task = this.open<void>();
    this.graph.afterSubmitted(() => conclude((failure) => this.settle(task, failure)));
    return task;
  }

  throttle(): TaskNode<void> {
    return this.window.opening() ?? this.finished;
  }

  /** Nobody can go on, so the limits on memory give way. Returns whether any was in the way. */
  ease(): boolean {
    const eased = [this.window.ease(), this.engine.link?.relieve(true), this.device?.ease()].includes(true);
    if (eased) this.driver.wake();
    return eased;
  }

  get awaited(): boolean {
    return this.waiters.any;
  }

  /** What the operations that have started are waiting for. */
  describeStalls(): string[] {
    const started = this.graph.unfinished().filter((task) => task instanceof Operation && task.started);
    return started.map((task) => (task as Operation).action!.describe());
  }

  /** Later calls throw `error`. */
  refuse(error: unknown): void {
    this.refusal ??= { error };
    this.untilUpkeep = 0;
  }

  /** Gives up on all unfinished work. Returns whether anyone was waiting, and so has heard why. */
  abandon(error: unknown): boolean {
    this.refuse(error);
    return this.waiters.abandon(error);
  }

  async stop(): Promise<void> {
    this.driver.stop();
    await Promise.all([this.pool.stop(), this.device?.stop()]);
  }

  /** After large arguments, the very next call looks at the window. */
  private heed({ rowBytes }: Region): void {
    if (rowBytes >= MIN_COUNTED_BYTES) this.untilUpkeep = 0;
  }

  private performInPlace(data: readonly Datum[], accesses: readonly Access[], work: () => void): void {
    if (this.graph.order.findPredecessors(data, accesses) === 0) return work();
    this.operateInPlace(data, accesses, {
      describe: () => 'earlier tasks',
      start: (operation) => {
        work();
        this.outcomes.pass(operation.record, State.Succeeded, undefined);
      },
    });
  }
}
