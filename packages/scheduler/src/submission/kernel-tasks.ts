import { Kind, type Region } from '@starloom/memory';
import type { Variant } from '../codelets/codelet';
import { Keep, type Dispatcher } from '../execution/dispatcher';
import { Access, Field, Flag } from '../shared/record';
import type { Datum } from './data-table';
import type { Driver } from './driver';
import type { Graph } from './graph';
import type { Outcomes } from './outcomes';
import type { OwnWorker } from './own-worker';
import type { EngineParts, RankEngine } from './rank-engine';
import { NO_ARGUMENTS } from './arguments';
import { State, TaskNode } from './task';
import type { Window } from './window';

/** Runs a task within its submission if it is tiny and ready, and otherwise puts it in the graph. */
export class KernelTasks {
  /** Has ended with no result. */
  readonly finished: TaskNode<undefined>;
  private readonly words: Int32Array;
  private readonly graph: Graph;
  private readonly dispatcher: Dispatcher;
  private readonly outcomes: Outcomes;
  private readonly driver: Driver;
  private readonly window: Window;
  private readonly ownWorker: OwnWorker | null;

  constructor(
    parts: EngineParts,
    private readonly engine: RankEngine,
  ) {
    ({ words: this.words, graph: this.graph, dispatcher: this.dispatcher, outcomes: this.outcomes } = parts);
    ({ driver: this.driver, window: this.window, ownWorker: this.ownWorker } = parts);
    this.finished = this.finishedWith(undefined);
  }

  submit(variant: Variant, codelet: number, data: readonly Datum[], args: unknown[], packed: Region | null): TaskNode {
    const { accesses } = variant.definition.address;
    if (!this.isTiny(variant, codelet, packed)) {
      this.window.noteLargeTask();
      this.graph.order.findPredecessors(data, accesses);
    } else if (this.mayRunAtOnce(data, accesses)) {
      this.ownWorker!.putViews(data, args);
      return this.runAtOnce(variant, codelet, data, accesses, args);
    }
    const task = this.newTask(variant, codelet, accesses.length, args, packed);
    const { record } = task;
    if (this.graph.add(task, data, accesses)) this.dispatcher.enqueue(record);
    return task;
  }

  submitElaborate(
    variant: Variant,
    codelet: number,
    data: readonly Datum[],
    modes: readonly Access[],
    args: unknown[],
    packed: Region | null,
  ): TaskNode {
    const { graph, outcomes } = this;
    const { signal, retries } = variant;
    const hasValues = data.some(isValue);
    if (variant.plain && !hasValues) return this.submit(variant, codelet, data, args, packed);
    const accesses = hasValues ? modes.map((mode, index) => mode | (isValue(data[index]) ? Access.Packed : 0)) : modes;
    const commutes = accesses.some(isCommuting);
    // It needs no lock if none of its like is unfinished.
    const alone = commutes ? accesses.map(withoutCommuting) : accesses;
    const tiny = !hasValues && retries === 0 && !signal?.aborted && this.isTiny(variant, codelet, packed);
    const rivalled = commutes && data.some((datum, k) => isCommuting(accesses[k]) && graph.order.isPlainlyBusy(datum));
    if (!tiny) this.window.noteLargeTask();
    else if (!rivalled && this.mayRunAtOnce(data, alone))
      return this.runAtOnce(variant, codelet, data, alone, this.ownWorker!.arrange(codelet, data, accesses, args));
    if (!tiny || commutes) graph.order.findPredecessors(data, accesses);
    const task = this.newTask(variant, codelet, accesses.length, args, packed);
    const { record } = task;
    this.words[record + Field.Flags] = Flag.Elaborate | (commutes ? Flag.Commutes : 0) | (retries << Flag.Bits);
    if (signal) outcomes.aborts.watch(record, signal);
    const ready = graph.add(task, data, accesses);
    if (signal?.aborted) outcomes.aborts.abort(record);
    if (ready) this.dispatcher.enqueue(record);
    return task;
  }

  finishedWith<T>(result: T): TaskNode<T> {
    const task = new TaskNode<T>(this.graph.epoch, this.graph.rank, State.Succeeded);
    task.value = result;
    return task;
  }

  private isTiny({ priority, plain }: Variant, codelet: number, packed: Region | null): boolean {
    return this.ownWorker !== null && packed === null && priority === 0 && this.ownWorker.isTiny(codelet, plain);
  }

  /** For a tiny task. Either way, it leaves the task's predecessors in the graph's `order`. */
  private mayRunAtOnce(data: readonly Datum[], accesses: readonly Access[]): boolean {
    const ready = this.graph.order.findPredecessors(data, accesses) === 0 || this.window.catchUp(data, accesses);
    return ready && this.ownWorker!.mayRunAtOnce(data);
  }

  private newTask(
    variant: Variant,
    codelet: number,
    operands: number,
    args: readonly unknown[],
    packed: Region | null,
  ): TaskNode {
    const { graph } = this;
    const record = graph.begin(codelet, variant.priority, operands, args, packed);
    if (variant.customName !== undefined) this.outcomes.names.set(record, variant.customName);
    this.driver.wake();
    graph.pendingKernels++;
    return new TaskNode(graph.epoch, graph.rank, record);
  }

  /** With a plain result the task needs no record at all. Otherwise it gets one afterwards, and ends as any other. */
  private runAtOnce(
    variant: Variant,
    codelet: number,
    data: readonly Datum[],
    accesses: readonly Access[],
    args: unknown[],
  ): TaskNode {
    const { runner } = this.ownWorker!;
    let result: unknown;
    let threw = false;
    try {
      result = this.ownWorker!.runAtOnce(codelet, args);
    } catch (error) {
      result = error;
      threw = true;
    }
    if (!threw && (result === undefined || typeof result === 'number')) {
      runner.countKernel();
      return result === undefined ? this.finished : this.finishedWith(result);
    }
    const task = this.newTask(variant, codelet, accesses.length, NO_ARGUMENTS, null);
    this.graph.add(task, data, accesses);
    if (threw) runner.fail(task.record, result);
    else runner.conclude(task.record, result, Keep.None);
    this.engine.wakeAfterAsyncKernel();
    return task;
  }
}

const isValue = ({ subject }: Datum): boolean => subject.layout.kind === Kind.Value;
const isCommuting = (access: Access): boolean => (access & Access.Commuting) !== 0;
const withoutCommuting = (access: Access): Access => access & ~Access.Commuting;
