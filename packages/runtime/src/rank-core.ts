import type { Coherence } from '@starloom/coherence';
import { UsageError, type Logger, type ProbeSetup } from '@starloom/diagnostics';
import type { Doorbell, Heap } from '@starloom/memory';
import { Scheduler, type Definition } from '@starloom/scheduler';
import type { Transport } from '@starloom/transport';
import type { Staffing } from './crew';
import { UserHandle, type Keeper } from './handle';
import type { Evidence } from './launching/protocol';
import type { LoaderOptions } from './loader/load-module';
import { Network, type HandleFinder } from './messages/network';
import { Observers } from './observers';
import type * as Watched from './observing/watched-scheduler';
import { spawnWorker } from './threads/spawn';

/** How a rank fits into its surroundings: an application's thread, or a thread of its own in a job. */
export interface RankHost {
  readonly rank: number;
  readonly size: number;
  readonly staffing: Staffing;
  readonly runsKernels: boolean;
  readonly doorbell: Doorbell;
  readonly cacheBytes: number;
  /** Whether to find where ranks differ, at a cost in speed. */
  readonly check: boolean;
  readonly loader: LoaderOptions;
  /** Set if the job is being watched. */
  readonly probe?: ProbeSetup;
  /** Called at most once. A rank that is alone needs no transport until it sends itself a message. */
  connect(heap: Heap): Transport;
  createLogger(): Logger;
  vet(definition: Definition): void;
  /** Ranks disagree, and their histories may show where. */
  onDisagreement(evidence: Evidence): void;
  /** The job cannot go on, and every rank is to hear why. */
  onFatal(error: unknown): void;
}

/** What the runtimes of one rank share: that of the whole job, and those within communicators. */
export class RankCore {
  readonly scheduler: Scheduler;
  readonly observers: Observers;
  /** The first is that of the whole job. */
  readonly members = new Map<Keeper, Coherence>();
  /** Those whose communicators have been freed, for as long as they have handles to collect. */
  private readonly retired = new Map<Keeper, Coherence>();
  network: Network | undefined;
  ended = false;
  private logger: Logger | undefined;
  private readonly watched: Watched.WatchedScheduler | undefined;

  constructor(readonly host: RankHost) {
    const observers = (this.observers = new Observers(host.probe?.gauges));
    const options: Watched.SchedulerOptions = {
      rank: host.rank,
      crew: host.staffing.crew,
      runsKernels: host.runsKernels,
      doorbell: host.doorbell,
      spawn: (setup) => spawnWorker(setup, host.loader),
      vet: host.vet,
      onFailure: (error) => observers.emit('taskError', error as Error),
      onWorkerReplaced: (worker, cause) => {
        this.log.warn({ worker, err: cause }, 'A worker died inside a kernel, and was replaced.');
        observers.emit('workerReplaced', { worker, cause });
      },
      onFatal: host.onFatal,
    };
    if (host.probe) {
      const { WatchedScheduler } = require('./observing/watched-scheduler') as typeof Watched;
      this.watched = new WatchedScheduler(options, host.probe, this.members);
    }
    this.scheduler = this.watched ?? new Scheduler(options);
  }

  get log(): Logger {
    return (this.logger ??= this.host.createLogger());
  }

  connect(): Network {
    if (this.network) return this.network;
    const { scheduler, host } = this;
    return (this.network = new Network(
      scheduler,
      host.connect(scheduler.data.heap),
      {
        onTransfer: this.observers.onTransfer,
        checks: host.check,
        onMismatch: (text) => host.onDisagreement({ about: 'collectives', text }),
        witnessFor: (line) => this.watched?.witnessFor(line),
      },
      this.findHandle,
    ));
  }

  retire(member: Keeper): void {
    this.retired.set(member, this.members.get(member)!);
    this.members.delete(member);
    for (const [each, { lifetimes }] of this.retired) if (lifetimes.registry.live === 0) this.retired.delete(each);
  }

  /** Nobody can go on, so the limits on memory give way. Returns whether any was in the way. */
  ease(): boolean {
    return [
      this.scheduler.ease(),
      ...[...this.members.values()].map(({ replay }) => replay.copies.room.ease()),
    ].includes(true);
  }

  /** Refuses further calls, finishes the work, and ends the workers. */
  async end(refusal: string): Promise<void> {
    const { scheduler } = this;
    this.network?.flush();
    const finished = Promise.all([...this.members.values()].reverse().map((coherence) => coherence.wait(true)));
    scheduler.refuse(new UsageError(refusal));
    try {
      await finished;
      this.network?.checkAllReceived();
    } finally {
      this.ended = true;
      await scheduler.stop();
      this.observers.events.emit('close');
    }
    // What a worker has said of a stray error may be heard only as that worker ends.
    const [late] = scheduler.failures.takeAccount().unobserved;
    if (late) throw late.error;
  }

  private readonly findHandle: HandleFinder = (call, value) => {
    if (!UserHandle.is(value)) return undefined;
    const keeper = UserHandle.keeperOf(value);
    const entry = UserHandle.entryOf(value, keeper);
    const coherence = this.members.get(keeper) ?? this.retired.get(keeper);
    if (entry && coherence) return { entry, coherence };
    throw UserHandle.refusal(`The data of ${call}`, value);
  };
}
