import { performance } from 'node:perf_hooks';
import type { Probe } from '@starloom/diagnostics';
import type { Definition } from '../codelets/codelet';
import { Keep, type Dispatcher } from '../execution/dispatcher';
import { grouped } from '../execution/elaborate-call';
import { Runner, type Station } from '../execution/runner';
import { ViewCache } from '../execution/view-cache';
import type { Arena, Crew } from '../shared/arena';
import { Cost, costOf, costsLessThan, noteCost } from '../shared/costs';
import type { Report } from '../shared/mail';
import { Mark, codeletOf, priorityOf, type Access } from '../shared/record';
import type { DataTable, Datum } from './data-table';

/** Kernels run in batches of about this long, between looks at messages and at the clock. */
const BATCH_NS = 10_000;
const OVERHEAD_NS = 150;
/** Kernels run at their submission are timed together, in stretches of up to this many. */
const MAX_STRETCH = 8;
/** What a submission and the program's own loop may add to a call. */
const SLACK_NS = 250;

/** The rank's own thread in the role of a worker. Beside other workers, it takes short kernels only. */
export class OwnWorker implements Station {
  readonly runner: Runner;
  private readonly words: Int32Array;
  private readonly floats: Float64Array;
  private readonly views: ViewCache;
  private readonly keep: Keep;
  private readonly tinyNs: number;
  private readonly reports: Report[] = [];
  /** A successor kept for the next batch, whose data is still in this core's cache. */
  private next: number = Mark.None;
  private stretch = 0;
  private stretchLeft = 0;
  private stretchStart = 0;

  constructor(
    arena: Arena,
    crew: Crew,
    private readonly dispatcher: Dispatcher,
    private readonly data: DataTable,
    readonly definitions: readonly (Definition | undefined)[],
    readonly probe: Probe | null,
  ) {
    this.words = arena.words;
    this.floats = arena.floats;
    this.views = new ViewCache(arena, (id) => data.segmentAt(id));
    this.runner = new Runner(arena, 0, dispatcher, this.views, this, crew.checks);
    this.keep = crew.workers === 0 ? Keep.Any : Keep.Short;
    this.tinyNs = crew.workers === 0 ? Cost.TinyAlone : Cost.Tiny;
  }

  /** False while an async kernel or the stand-in has its place. */
  get free(): boolean {
    return this.runner.suspended === null && !this.dispatcher.sleep.standInAwake;
  }

  report(report: Report): void {
    this.reports.push(report);
  }

  nextReport(): Report {
    return this.reports.shift()!;
  }

  forgetViews(): void {
    this.views.clear();
    this.runner.forgetArguments();
  }

  /** Returns whether it ran anything. */
  runBatch(): boolean {
    const { dispatcher, words } = this;
    if (this.next !== Mark.None && !(this.free && dispatcher.queues.mayGoFirst(priorityOf(this.floats, this.next)))) {
      this.rest();
    }
    let spentNs = 0;
    while (spentNs < BATCH_NS && this.free) {
      const record = this.next === Mark.None ? dispatcher.queues.take() : this.next;
      this.next = Mark.None;
      if (record === Mark.None) break;
      if (this.keep === Keep.Short && !dispatcher.isShort(record)) {
        dispatcher.enqueue(record);
        break;
      }
      const codelet = codeletOf(words, record);
      this.next = this.runner.run(record, this.keep);
      spentNs += costOf(words, codelet) + OVERHEAD_NS;
    }
    return spentNs > 0;
  }

  /** Leaves the kept successor to anyone. */
  rest(): void {
    if (this.next !== Mark.None) this.dispatcher.enqueue(this.next);
    this.next = Mark.None;
  }

  /** Whether its tasks should run within `submit`, because they take less time than queueing them would. */
  isTiny(codelet: number, plain: boolean): boolean {
    return costsLessThan(this.words, codelet, plain ? this.tinyNs : Math.max(this.tinyNs, Cost.Elaborate));
  }

  mayRunAtOnce(data: readonly Datum[]): boolean {
    if (!this.free || !this.dispatcher.queues.mayGoFirst(0)) return false;
    for (let index = 0; this.data.anyFailure && index < data.length; index++) {
      if (this.data.failureOf(data[index]) !== null) return false;
    }
    return true;
  }

  /** Replaces the handles in `args` by their views. */
  putViews(data: readonly Datum[], args: unknown[]): void {
    for (let index = 0; index < data.length; index++) args[index] = this.views.viewOf(data[index].slot);
  }

  /** The same for an elaborate task with no values. Returns the kernel's arguments. */
  arrange(codelet: number, data: readonly Datum[], accesses: readonly Access[], args: unknown[]): unknown[] {
    for (let index = 0; index < data.length; index++)
      args[index] = this.views.viewOf(this.views.slotFor(0, data[index].slot, accesses[index]));
    return grouped(this.definitions[codelet]!, args);
  }

  runAtOnce(codelet: number, args: unknown[]): unknown {
    this.probe?.kernelStarts(this.probe.submitting);
    if (this.stretch === 0) this.startStretch(1, performance.now());
    const result = this.runner.call(this.definitions[codelet]!, args, args.length);
    if (--this.stretchLeft <= 0) this.endStretch(codelet);
    return result;
  }

  /** The program has paused, and what it submits next may well be larger. */
  distrustCosts(): void {
    this.stretch = 0;
  }

  private startStretch(length: number, now: number): void {
    this.stretch = this.stretchLeft = length;
    this.stretchStart = now;
  }

  /** A stretch includes the program's own time, so a slow one only leads to timing the next call by itself. */
  private endStretch(codelet: number): void {
    const now = performance.now();
    const elapsedMs = now - this.stretchStart;
    if (this.stretch === 1) noteCost(this.words, codelet, elapsedMs);
    const slow = 1e6 * elapsedMs > this.stretch * (this.tinyNs + SLACK_NS);
    this.startStretch(slow ? 0 : Math.min(2 * this.stretch, MAX_STRETCH), now);
  }
}
