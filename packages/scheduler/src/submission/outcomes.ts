import { TaskError, UsageError, fromPortable, listOf, messageOf, type Probe } from '@starloom/diagnostics';
import { Kind, unpackValue, type Region } from '@starloom/memory';
import type { Definition } from '../codelets/codelet';
import { Keep, type Dispatcher } from '../execution/dispatcher';
import type { Rewrite } from '../execution/elaborate-call';
import type { Arena } from '../shared/arena';
import type { KernelFault, Report } from '../shared/mail';
import { Access, Field, Mark, Outcome, codeletOf } from '../shared/record';
import { Aborts } from './aborts';
import type { DataTable } from './data-table';
import { Failure, type FailureLedger } from './failures';
import type { Graph } from './graph';
import { State } from './task';
import type { Waiters } from './waiters';

const MAX_HANDLES_NAMED = 6;

/**
 * Ends tasks on the rank's own thread. A worker does not release the successors of a task that failed or was
 * skipped. That happens here, once its data are marked, so errors never need a place in shared memory.
 */
export class Outcomes {
  /** By record, for the tasks that were given one. */
  readonly names = new Map<number, string>();
  readonly aborts: Aborts;
  private readonly words: Int32Array;
  private readonly floats: Float64Array;

  constructor(
    arena: Arena,
    private readonly graph: Graph,
    private readonly data: DataTable,
    private readonly dispatcher: Dispatcher,
    private readonly waiters: Waiters,
    private readonly failures: FailureLedger,
    private readonly definitions: readonly (Definition | undefined)[],
    private readonly probe: Probe | null,
  ) {
    this.words = arena.words;
    this.floats = arena.floats;
    this.aborts = new Aborts(arena.words, graph, waiters);
  }

  /** `report` is what the thread posted with the record, if its outcome has one. */
  endKernel(record: number, outcome: Outcome, report: Report | undefined): void {
    this.graph.pendingKernels--;
    if (outcome === Outcome.Nothing) this.retire(record, State.Succeeded, undefined);
    else if (outcome === Outcome.Number)
      this.retire(record, State.Succeeded, this.floats[(record + Field.Result) >> 1]);
    else if (outcome === Outcome.Value) this.retire(record, State.Succeeded, unpackValue(report as Region));
    else if (outcome === Outcome.Skipped)
      this.fail(record, this.aborts.failureOf(record) ?? this.inputFailure(record)!);
    else if (outcome === Outcome.Rewrote) this.storeValues(record, report as Rewrite);
    else this.fail(record, this.failures.raise(this.explain(record, report as KernelFault)));
  }

  /** Ends an operation. What it wrote is sound again, unless it has `received` another rank's failure with it. */
  finish(record: number, value: unknown, received: Failure | null): void {
    this.release(record, received);
    this.retire(record, State.Succeeded, value);
  }

  fail(record: number, failure: Failure): void {
    this.release(record, failure);
    this.retire(record, State.Failed, failure);
  }

  /** Ends an operation that has left its data as they were. */
  pass(record: number, state: State, value: unknown): void {
    this.dispatcher.release(record, Keep.None);
    this.retire(record, state, value);
  }

  inputFailure(record: number): Failure | null {
    if (!this.data.anyFailure) return null;
    return this.graph
      .dataOf(record, Access.Read)
      .map((datum) => this.data.failureOf(datum))
      .reduce(Failure.merge, null);
  }

  /** The error that a user sees when the body of a task has thrown `cause`. */
  taskError(record: number, name: string, cause: unknown): TaskError {
    const { rank } = this.graph;
    const subjects = [...new Set(this.graph.dataOf(record, Access.ReadWrite).map(({ subject }) => subject))];
    const using = subjects.length > 0 ? `, using ${listOf(subjects.map(String), ', ', MAX_HANDLES_NAMED)}` : '';
    const error = new TaskError(`Task "${name}" failed on rank ${rank}${using}: ${messageOf(cause)}`, { cause });
    return Object.assign(error, { rank, codelet: name });
  }

  private storeValues(record: number, { result, values }: Rewrite): void {
    const written = this.graph.dataOf(record, Access.Write).filter(({ subject }) => subject.layout.kind === Kind.Value);
    written.forEach((datum, index) => this.data.store(datum, values[index]));
    this.finish(record, unpackValue(result), null);
  }

  private explain(record: number, { error, name, misuse }: KernelFault): Error {
    const definition = this.definitions[codeletOf(this.words, record)]!;
    definition.exportName ??= name;
    const explained = this.taskError(record, this.names.get(record) ?? definition.name, fromPortable(error));
    return misuse ? new UsageError(explained.message) : explained;
  }

  private release(record: number, failure: Failure | null): void {
    if (failure !== null || this.data.anyFailure) {
      // Tasks that accumulate run side by side, so each may fail by itself.
      for (const datum of failure ? this.graph.dataOf(record, Access.Accumulating) : [])
        failure = Failure.merge(failure, this.data.failureOf(datum));
      for (const datum of this.graph.dataOf(record, failure ? Access.Changes : Access.Write))
        this.data.setFailure(datum, failure);
    }
    this.dispatcher.release(record, Keep.None);
  }

  private retire(record: number, state: State, value: unknown): void {
    const task = this.graph.taskOf(record);
    if (this.probe !== null && codeletOf(this.words, record) === Mark.Operation) this.probe.operationEnds(task);
    this.aborts.forget(record);
    if (this.names.size > 0) this.names.delete(record);
    // First, so that a wait which this task ends knows that its error has been seen.
    this.waiters.settle(task, state, value);
    this.graph.retire(record, task);
  }
}
