import { Field, Flag } from '../shared/record';
import { Failure } from './failures';
import type { Graph } from './graph';
import { SignalWatch } from './signal-watch';
import { State } from './task';
import type { Waiters } from './waiters';

/** Aborts the tasks that have not started when their signal fires. */
export class Aborts {
  private readonly watched = new SignalWatch<number>((record) => this.abort(record));
  private readonly signals = new Map<number, AbortSignal>();

  constructor(
    private readonly words: Int32Array,
    private readonly graph: Graph,
    private readonly waiters: Waiters,
  ) {}

  /** The record is not yet published. */
  watch(record: number, signal: AbortSignal): void {
    this.signals.set(record, signal);
    if (signal.aborted) this.words[record + Field.Flags] |= Flag.Aborted;
    else this.watched.add(signal, record);
  }

  /** Rejects the task now. Its record stays in the graph, to pass the reason on to its dependants in their turn. */
  abort(record: number): void {
    if ((Atomics.or(this.words, record + Field.Flags, Flag.Aborted) & Flag.Started) !== 0) return;
    this.waiters.settle(this.graph.detach(record), State.Failed, this.failureOf(record));
  }

  failureOf(record: number): Failure | null {
    const signal = this.signals.get(record);
    return signal?.aborted ? Failure.quiet(signal.reason) : null;
  }

  forget(record: number): void {
    const signal = this.signals.size === 0 ? undefined : this.signals.get(record);
    if (!signal) return;
    this.signals.delete(record);
    this.watched.delete(signal, record);
  }
}
