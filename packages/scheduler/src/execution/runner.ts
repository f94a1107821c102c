import { performance } from 'node:perf_hooks';
import { UsageError, messageOf, toPortable, type Probe } from '@starloom/diagnostics';
import { contiguous, packValue, unpackValue } from '@starloom/memory';
import type * as Checking from '../checking/inspector';
import type { Definition } from '../codelets/codelet';
import type { Kernel } from '../codelets/types';
import { At, Thread, threadBlock, type Arena } from '../shared/arena';
import { Cost, costsLessThan, noteCost } from '../shared/costs';
import type { Report } from '../shared/mail';
import {
  Access,
  Field,
  Flag,
  Mark,
  Outcome,
  argumentCountOf,
  codeletOf,
  operandCountOf,
  operandsOf,
} from '../shared/record';
import { Slot, slotAddress } from '../shared/slot';
import { Keep, type Dispatcher } from './dispatcher';
import { Rewrite, callElaborately, isThenable } from './elaborate-call';
import { PromiseWatch } from './promise-watch';
import type { ViewCache } from './view-cache';

/** Reading the clock costs as much as a small task, so quick kernels are timed once in about this many calls. */
const CALLS_PER_TIMING = 32;
const MAX_PREPAID_TIMINGS = 1024;

/** What a runner needs from its thread. */
export interface Station {
  /** Codelets by number, as far as this thread has loaded them. */
  readonly definitions: readonly (Definition | undefined)[];
  /** Absent on the submitting thread, which has every codelet that it submits. */
  load?(codelet: number): Promise<void>;
  /** Null unless the job is being watched. */
  readonly probe: Probe | null;
  report(report: Report): void;
  afterKernel?(): void;
}

/** Runs ready tasks on one thread. */
export class Runner {
  /** Set while an async kernel or a module's import holds the thread. Nothing else may be run meanwhile. */
  suspended: Promise<void> | null = null;
  /** Whether a kernel is on the call stack. */
  calling = false;
  /** Started only on workers, since the rank's own thread returns to its event loop. */
  readonly promises = new PromiseWatch();
  private readonly args: unknown[] = [undefined];
  private readonly words: Int32Array;
  private readonly floats: Float64Array;
  private readonly probe: Probe | null;
  private readonly inspector: Checking.Inspector | null;
  private readonly runningWord: number;
  private readonly countAt: number;
  private untilTiming = 0;
  /** Long kernels pay for timing the calls after them. Sampling would misjudge a codelet whose cost varies. */
  private prepaidTimings = 0;
  private healing = false;

  constructor(
    private readonly arena: Arena,
    private readonly thread: number,
    private readonly dispatcher: Dispatcher,
    private readonly views: ViewCache,
    private readonly station: Station,
    checks: boolean,
  ) {
    this.inspector = checks ? new (require('../checking/inspector') as typeof Checking).Inspector() : null;
    this.words = arena.words;
    this.floats = arena.floats;
    this.probe = station.probe;
    this.runningWord = threadBlock(thread) + Thread.Running;
    this.countAt = (threadBlock(thread) + Thread.Kernels) >> 1;
  }

  /** Returns the successor to run next, if any. */
  run(record: number, keep: Keep): number {
    const { words } = this;
    const codelet = codeletOf(words, record);
    const definition = this.station.definitions[codelet];
    if (definition === undefined) return this.loadAndRun(record, codelet);
    const elaborate = (words[record + Field.Flags] & Flag.Elaborate) !== 0;
    if (elaborate && !this.mayStart(record)) return Mark.None;
    if (!this.gatherViews(record)) return this.skip(record);
    const timed = --this.untilTiming < 0 || !costsLessThan(words, codelet, Cost.AlwaysTimed);
    words[this.runningWord] = record;
    this.promises.sawAny = false;
    let result: unknown;
    try {
      const count = elaborate ? 0 : this.gatherArguments(record, this.args, operandCountOf(words, record));
      this.probe?.kernelStarts(words[At.Nodes + words[record + Field.Id]]);
      const start = timed ? performance.now() : 0;
      result = elaborate ? this.callElaborately(record, definition) : this.call(definition, this.args, count);
      if (timed) this.noteTime(record, codelet, performance.now() - start);
    } catch (error) {
      return this.fail(record, error);
    }
    return this.conclude(record, this.promises.sawAny ? this.promises.afterTurn(result) : result, keep);
  }

  /** Puts the view of a slot at `args[index]`. False if the kernel would read what a failed task wrote. */
  private gatherView(index: number, slot: number, access: Access): boolean {
    if (this.words[slotAddress(slot) + Slot.Failed] !== 0) {
      if ((access & Access.Read) !== 0) return false;
      this.healing = true;
    }
    if ((access & Access.Packed) === 0) this.args[index] = this.views.viewOf(slot);
    return true;
  }

  call(definition: Definition, args: unknown[], count: number): unknown {
    this.calling = true;
    try {
      if (this.inspector !== null) return this.inspector.call(definition, args.slice(0, count));
      return spread(definition.kernel, args, count);
    } finally {
      this.calling = false;
    }
  }

  /** Lets go of the last task's views and arguments. */
  forgetArguments(): void {
    this.args.fill(undefined);
  }

  /** Counted before its successors can run, so that whoever has seen a task's effect also sees it counted. */
  countKernel(): void {
    this.floats[this.countAt]++;
    this.probe?.taskEnds();
  }

  /** Ends a task whose kernel has returned `result`. */
  conclude(record: number, result: unknown, keep: Keep): number {
    let outcome = Outcome.Nothing;
    if (typeof result === 'number') {
      this.floats[(record + Field.Result) >> 1] = result;
      outcome = Outcome.Number;
    } else if (result !== undefined) {
      if (isThenable(result)) return this.awaitKernel(record, result);
      if (result instanceof Rewrite) return this.returnWith(record, result, Outcome.Rewrote);
      if (!this.reportValue(record, result)) return Mark.None;
      outcome = Outcome.Value;
    }
    this.leaveKernel();
    if (this.healing) this.heal(record);
    const next = this.dispatcher.release(record, keep);
    this.dispatcher.handBack(record, outcome);
    return next;
  }

  fail(record: number, thrown: unknown, misuse = false): number {
    this.probe?.kernelFails();
    const name = this.station.definitions[codeletOf(this.words, record)]?.exportName;
    return this.returnWith(record, { error: toPortable(thrown), name, misuse }, Outcome.Threw);
  }

  /** Leaves it to the rank's own thread to release the task's successors. */
  private returnWith(record: number, report: Report, outcome: Outcome): number {
    this.leaveKernel();
    this.station.report(report);
    this.dispatcher.handBack(record, outcome);
    return Mark.None;
  }

  private skip(record: number): number {
    this.words[this.runningWord] = Mark.None;
    this.probe?.taskEnds();
    this.dispatcher.handBack(record, Outcome.Skipped);
    return Mark.None;
  }

  /** False if the task has been aborted, or must wait for a lock. It is then no longer this thread's. */
  private mayStart(record: number): boolean {
    const { words } = this;
    words[this.runningWord] = Mark.None;
    const needsLocks = (words[record + Field.Flags] & (Flag.Commutes | Flag.Locked)) === Flag.Commutes;
    if (needsLocks && !this.dispatcher.locks.lock(record)) return false;
    if ((Atomics.or(words, record + Field.Flags, Flag.Started) & Flag.Aborted) === 0) return true;
    this.skip(record);
    return false;
  }

  private callElaborately(record: number, definition: Definition): unknown {
    const { words, views } = this;
    const operands: number[] = [];
    for (let word = operandsOf(words, record), end = word + operandCountOf(words, record); word < end; word++) {
      const operand = words[word];
      const access = operand & Access.Mask;
      operands.push((views.slotFor(this.thread, operand >> Access.Bits, access) << Access.Bits) | access);
    }
    return callElaborately({
      definition,
      operands,
      views,
      retries: words[record + Field.Flags] >> Flag.Bits,
      addArguments: (args) => this.gatherArguments(record, args, args.length),
      invoke: (args) => this.call(definition, args, args.length),
    });
  }

  /** The time counts towards the codelet's cost, and towards the load of the first datum written, or else read. */
  private noteTime(record: number, codelet: number, elapsedMs: number): void {
    const { words } = this;
    const sampled = this.prepaidTimings === 0 && costsLessThan(words, codelet, Cost.AlwaysTimed);
    const calls = sampled && elapsedMs < Cost.AlwaysTimed / 1e6 ? CALLS_PER_TIMING : 1;
    const earned = Math.floor((elapsedMs * 1e6) / Cost.AlwaysTimed);
    this.prepaidTimings = Math.min(Math.max(this.prepaidTimings - 1, 0) + earned, MAX_PREPAID_TIMINGS) | 0;
    // At random, or a loop over as many handles would always have the same one timed.
    this.untilTiming = this.prepaidTimings > 0 ? 0 : (Math.random() * 2 * CALLS_PER_TIMING) | 0;
    noteCost(words, codelet, elapsedMs);
    const first = operandsOf(words, record);
    const end = first + operandCountOf(words, record);
    let bearer = 0;
    for (let word = first; word < end && (bearer & Access.Write) === 0; word++) {
      const operand = words[word];
      if ((operand & Access.Write) !== 0 || (bearer === 0 && (operand & Access.PerThread) === 0)) bearer = operand;
    }
    if (bearer !== 0) this.arena.loads[bearer >> Access.Bits] += calls * elapsedMs;
  }

  private leaveKernel(): void {
    this.station.afterKernel?.();
    this.countKernel();
    this.words[this.runningWord] = Mark.None;
  }

  /** Clears the mark of failure from the data that a task has written anew. */
  private heal(record: number): void {
    const { words } = this;
    this.healing = false;
    const first = operandsOf(words, record);
    for (const operand of words.subarray(first, first + operandCountOf(words, record))) {
      if ((operand & Access.ReadWrite) === Access.Write) words[slotAddress(operand >> Access.Bits) + Slot.Failed] = 0;
    }
  }

  private gatherViews(record: number): boolean {
    const { words } = this;
    const first = operandsOf(words, record);
    const count = operandCountOf(words, record);
    for (let index = 0; index < count; index++) {
      const operand = words[first + index];
      if (!this.gatherView(index, operand >> Access.Bits, operand & Access.Mask)) return false;
    }
    return true;
  }

  /** Puts the plain arguments into `args` from index `count` on, and returns the index after them. */
  private gatherArguments(record: number, args: unknown[], count: number): number {
    const { words } = this;
    const first = record + Field.Arguments;
    const numbers = argumentCountOf(words, record);
    if (numbers === Mark.Packed) {
      const values = unpackValue(contiguous(this.arena.buffer, (first + 1) * 4, words[first])) as unknown[];
      for (const value of values) args[count++] = value;
    } else {
      for (let index = 0; index < numbers; index++) args[count++] = this.floats[(first >> 1) + index];
    }
    return count;
  }

  private reportValue(record: number, value: unknown): boolean {
    try {
      this.station.report(packValue(value));
      return true;
    } catch (error) {
      const problem = `Its result cannot be copied between threads (${messageOf(error)}). Return plain data.`;
      this.fail(record, new UsageError(problem), true);
      return false;
    }
  }

  private awaitKernel(record: number, result: PromiseLike<unknown>): number {
    // It may wait for anything, so it never counts as short.
    noteCost(this.words, codeletOf(this.words, record), Infinity);
    return this.suspend(
      result,
      (value) => this.conclude(record, value, Keep.None),
      (error) => this.fail(record, error),
    );
  }

  private loadAndRun(record: number, codelet: number): number {
    this.words[this.runningWord] = record;
    return this.suspend(
      this.station.load!(codelet),
      () => this.run(record, Keep.None),
      (error) => this.fail(record, error, error instanceof UsageError),
    );
  }

  private suspend<T>(on: PromiseLike<T>, done: (value: T) => void, failed: (error: unknown) => void): number {
    const resuming =
      <V>(next: (value: V) => void) =>
      (value: V): void => {
        this.suspended = null;
        next(value);
      };
    this.suspended = Promise.resolve(on).then(resuming(done), resuming(failed));
    return Mark.None;
  }
}

/** The common counts are spelt out, because a spread call would copy the array for each task. */
function spread(kernel: Kernel, a: unknown[], count: number): unknown {
  switch (count) {
    case 0:
      return kernel();
    case 1:
      return kernel(a[0]);
    case 2:
      return kernel(a[0], a[1]);
    case 3:
      return kernel(a[0], a[1], a[2]);
    case 4:
      return kernel(a[0], a[1], a[2], a[3]);
    case 5:
      return kernel(a[0], a[1], a[2], a[3], a[4]);
    case 6:
      return kernel(a[0], a[1], a[2], a[3], a[4], a[5]);
    default:
      return kernel(...a.slice(0, count));
  }
}
