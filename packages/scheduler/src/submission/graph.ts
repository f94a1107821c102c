import type { Probe } from '@starloom/diagnostics';
import { byteLengthOf, contiguous, copyRegion, type Region } from '@starloom/memory';
import { At, type Arena } from '../shared/arena';
import { Access, Edge, Field, Mark, operandCountOf, operandsOf, packedWords } from '../shared/record';
import { AccessOrder } from './access-order';
import type { DataTable, Datum } from './data-table';
import { RecordPool } from './record-pool';
import { Epoch, TaskNode, type Watcher } from './task';

/** The unfinished tasks of one rank: writes their records, links them to their predecessors, and retires them. */
export class Graph {
  pending = 0;
  /** Those of them that are not operations. */
  pendingKernels = 0;
  epoch: Epoch;
  readonly order: AccessOrder;
  private oldestEpoch: Epoch;
  private readonly words: Int32Array;
  private readonly floats: Float64Array;
  private readonly records: RecordPool;
  private readonly tasks: (TaskNode | undefined)[] = [];

  constructor(
    readonly rank: number,
    private readonly arena: Arena,
    private readonly data: DataTable,
    watcher: Watcher,
    private readonly probe: Probe | null,
  ) {
    this.words = arena.words;
    this.floats = arena.floats;
    this.records = new RecordPool(arena);
    this.order = new AccessOrder(this.records);
    this.epoch = this.oldestEpoch = new Epoch(watcher);
  }

  /**
   * Starts a record with room for the predecessors that `order` has just found. Its arguments are `packed`, or
   * else the numbers in `args` after the operands.
   */
  begin(codelet: number, priority: number, operands: number, args: readonly unknown[], packed: Region | null): number {
    const { words, floats } = this;
    const numbers = args.length > operands ? args.length - operands : 0;
    const argumentWords = packed ? packedWords(byteLengthOf(packed)) : 2 * numbers;
    const size = Field.Arguments + argumentWords + operands + this.order.count * Edge.Words;
    const record = this.records.allocate(size, codelet);
    if (this.probe !== null) words[At.Nodes + words[record + Field.Id]] = this.probe.submitting;
    const first = record + Field.Arguments;
    words[record + Field.Counts] = (operands << 8) | (packed ? Mark.Packed : numbers);
    floats[(record + Field.Priority) >> 1] = priority;
    if (packed) {
      words[first] = byteLengthOf(packed);
      this.data.doomed.add(record, words[first]);
      copyRegion(packed, contiguous(this.arena.buffer, (first + 1) * 4, words[first]));
    } else {
      for (let index = 0; index < numbers; index++) floats[(first >> 1) + index] = args[operands + index] as number;
    }
    return record;
  }

  /** Completes the task's record and puts it in the graph. Returns true if it is ready, and so the caller's to start. */
  add(task: TaskNode, data: readonly Datum[], accesses: readonly Access[]): boolean {
    const { words } = this;
    const { record } = task;
    const first = operandsOf(words, record);
    for (let index = 0; index < accesses.length; index++) {
      words[first + index] = (data[index].slot << Access.Bits) | accesses[index];
    }
    this.tasks[words[record + Field.Id]] = task;
    this.pending++;
    task.epoch.pending++;
    this.order.enter(record, data, accesses);
    return this.link(record, first + accesses.length);
  }

  taskOf(record: number): TaskNode {
    return this.tasks[this.words[record + Field.Id]]!;
  }

  /** Gives up the record's task, so that it can end early. Another takes its place. */
  detach(record: number): TaskNode {
    const task = this.taskOf(record);
    this.tasks[this.words[record + Field.Id]] = new TaskNode(task.epoch, task.rank, record);
    return task;
  }

  unfinished(): TaskNode[] {
    return this.tasks.filter((task) => task !== undefined);
  }

  /** The data of a record that it uses in any of the ways in `access`. */
  dataOf(record: number, access: Access): Datum[] {
    const { words } = this;
    const found: Datum[] = [];
    const first = operandsOf(words, record);
    for (let word = first, end = first + operandCountOf(words, record); word < end; word++) {
      if ((words[word] & access) !== 0) found.push(this.data.at(words[word] >> Access.Bits));
    }
    return found;
  }

  /** Forgets a record whose successors have been released. */
  retire(record: number, { epoch }: TaskNode): void {
    this.tasks[this.words[record + Field.Id]] = undefined;
    if (this.data.doomed.argumentBytes > 0) this.data.doomed.delete(record);
    this.records.recycle(record);
    this.pending--;
    if (--epoch.pending === 0 && epoch.next !== null) this.endEpochs();
  }

  /** Calls back once every task submitted so far has been retired. Later ones do not hold it up. */
  afterSubmitted(onEnd: () => void): void {
    this.epoch.onEnd = onEnd;
    this.epoch = this.epoch.next = new Epoch(this.epoch.watcher);
    this.endEpochs();
  }

  private endEpochs(): void {
    while (this.oldestEpoch.pending === 0 && this.oldestEpoch.next !== null) {
      const ended = this.oldestEpoch;
      const { onEnd } = ended;
      this.oldestEpoch = ended.next!;
      // A task that the user keeps should not keep every later epoch.
      ended.next = ended.onEnd = null;
      onEnd!();
    }
  }

  private link(record: number, firstEdge: number): boolean {
    const { words } = this;
    const { predecessors, count } = this.order;
    words[record + Field.Pending] = count;
    let finished = 0;
    for (let index = 0, edge = firstEdge; index < count; index++, edge += Edge.Words) {
      const list = this.tasks[predecessors[index]]!.record + Field.Successors;
      // Only this thread adds edges, so the swap fails only if the predecessor has just ended.
      const head = words[list];
      if (head === Mark.Closed) {
        finished++;
        continue;
      }
      words[edge + Edge.Next] = head;
      words[edge + Edge.Successor] = record;
      if (Atomics.compareExchange(words, list, head, edge) !== head) finished++;
    }
    return finished === count || (finished > 0 && Atomics.sub(words, record + Field.Pending, finished) === finished);
  }
}
