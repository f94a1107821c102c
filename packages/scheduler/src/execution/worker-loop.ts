import { performance } from 'node:perf_hooks';
import { receiveMessageOnPort, type MessagePort } from 'node:worker_threads';
import { Probe, type ProbeSetup } from '@starloom/diagnostics';
import { Doorbell, openSegment, type Region } from '@starloom/memory';
import type { CodeletAddress, Definition } from '../codelets/codelet';
import { findExported, type ModuleLoader } from '../codelets/exports';
import { Arena, type Crew } from '../shared/arena';
import type { Notice, Report } from '../shared/mail';
import { Mark } from '../shared/record';
import { Dispatcher, Keep } from './dispatcher';
import { Runner, type Station } from './runner';
import { ViewCache } from './view-cache';

/** A chain of successors is followed this far before queued tasks get their turn. */
const MAX_CHAIN = 64;
/** Looks at the queues between readings of the clock, and before a worker counts as searching. */
const LOOKS = 4;
/** Pauses between looks, of about 30 ns each. Every look takes a cache line from the thread that is pushing. */
const BACK_OFF = 14;
/** Short tasks in a row, beside a rank that is awake, after which the stand-in leaves. */
const STAND_IN_PATIENCE = 8;

/** What a worker thread is started with. */
export interface WorkerSetup {
  readonly arena: ArrayBufferLike;
  readonly doorbell: Int32Array;
  readonly crew: Crew;
  readonly probe: ProbeSetup | undefined;
  readonly thread: number;
  readonly port: MessagePort;
}

class WorkerLoop implements Station {
  readonly definitions: Definition[] = [];
  readonly probe: Probe | null;
  private readonly addresses = new Map<number, CodeletAddress>();
  private readonly segments = new Map<number, Region>();
  private readonly doorbell: Doorbell;
  private readonly dispatcher: Dispatcher;
  private readonly views: ViewCache;
  private readonly runner: Runner;
  private readonly isStandIn: boolean;
  private shortStreak = 0;

  constructor(
    private readonly setup: WorkerSetup,
    private readonly loadModule: ModuleLoader,
    readonly afterKernel: () => void,
  ) {
    const { crew, thread } = setup;
    const arena = new Arena(setup.arena);
    this.doorbell = new Doorbell(setup.doorbell);
    this.dispatcher = new Dispatcher(arena, crew, thread, this.doorbell);
    this.views = new ViewCache(arena, (id) => {
      if (!this.segments.has(id)) this.readNotices();
      return this.segments.get(id)!;
    });
    this.probe = setup.probe ? new Probe(setup.probe, thread) : null;
    this.runner = new Runner(arena, thread, this.dispatcher, this.views, this, crew.checks);
    this.runner.promises.start();
    this.isStandIn = crew.hasStandIn && thread === crew.workers;
  }

  async load(codelet: number): Promise<void> {
    this.readNotices();
    const address = this.addresses.get(codelet)!;
    this.definitions[codelet] = findExported(await this.loadModule(address.url), address);
    // In an application, only workers learn the name under which it is exported.
    this.probe?.pen?.name(codelet, this.definitions[codelet].name);
  }

  report(report: Report): void {
    this.setup.port.postMessage(report);
  }

  async serve(): Promise<never> {
    for (;;) {
      if (this.runner.suspended) await this.runner.suspended;
      else this.runChain(this.nextTask());
    }
  }

  private runChain(first: number): void {
    let record = first;
    for (let length = 1; record !== Mark.None; length++) {
      if (this.isStandIn) {
        this.shortStreak = this.dispatcher.isShort(record) && !this.doorbell.armed ? this.shortStreak + 1 : 0;
      }
      const goesOn = length < MAX_CHAIN && this.shortStreak < STAND_IN_PATIENCE;
      record = this.runner.run(record, goesOn ? Keep.Any : Keep.None);
    }
  }

  private nextTask(): number {
    const { sleep } = this.dispatcher;
    let yielding = this.shortStreak >= STAND_IN_PATIENCE;
    let record = yielding ? Mark.None : this.look();
    if (record !== Mark.None) return record;
    if (sleep.startSearching()) this.dispatcher.announceReturns();
    while (yielding || (record = this.search()) === Mark.None) {
      if (this.dispatcher.unannounced !== 0) this.dispatcher.announceReturns();
      this.readNotices();
      this.runner.forgetArguments();
      sleep.park(this.setup.thread, yielding);
      yielding = false;
      this.shortStreak = 0;
    }
    sleep.stopSearching();
    return record;
  }

  private search(): number {
    const deadline = performance.now() + this.setup.crew.spinMs;
    for (;;) {
      const record = this.look();
      if (record !== Mark.None || performance.now() > deadline) return record;
      if (this.isStandIn && !this.doorbell.armed) return Mark.None;
    }
  }

  private look(): number {
    for (let look = 0; look < LOOKS; look++) {
      const record = this.dispatcher.queues.take();
      if (record !== Mark.None) return record;
      for (let idle = 0; idle < BACK_OFF; idle++) Atomics.pause();
    }
    return Mark.None;
  }

  private readNotices(): void {
    for (let mail; (mail = receiveMessageOnPort(this.setup.port));) {
      const notice = mail.message as Notice;
      if ('codelet' in notice) {
        this.addresses.set(notice.id, notice.codelet);
      } else if (notice.segment) {
        this.segments.set(notice.id, openSegment(notice.segment));
      } else {
        this.segments.delete(notice.id);
        this.views.clear();
      }
    }
  }
}

/** Runs ready tasks on this thread until it is terminated. `afterKernel` runs before anyone hears of a task's end. */
export function serveAsWorker(setup: WorkerSetup, loadModule: ModuleLoader, afterKernel: () => void): Promise<never> {
  return new WorkerLoop(setup, loadModule, afterKernel).serve();
}
