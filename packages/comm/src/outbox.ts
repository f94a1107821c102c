import { ChurningMap, byteLengthOf, type Region } from '@starloom/memory';
import { Access, type Datum, type Failure, type Operation, type Scheduler, type Subject } from '@starloom/scheduler';
import { MAX_EAGER_BYTES, type Courier } from './courier';
import { Lane, isMessage, laneOf, type Parcel } from './parcel';
import type { Party } from './switchboard';
import type { Witness } from './witness';

const READ = [Access.Read];

export interface Dispatch extends Parcel {
  announces: boolean;
  /** No bytes travel if the datum turns out to be blank. */
  readonly emptyIfBlank: boolean;
  done(byteLength: number, failure: Failure | null): void;
}

/** The sends of one version of a datum, which share one node of the graph. */
interface Convoy {
  readonly version: number;
  readonly dispatches: Dispatch[];
  priority: number;
  /** Whether a send has joined it since the last poll. */
  growing: boolean;
}

/**
 * Sends data once they are ready. Sends of one version cooperate: the data is acquired once, and goes to the highest
 * priority first. Receivers read it where it lies, so it is never packed.
 */
export class Outbox implements Party {
  /** Those that have yet to leave. */
  private readonly forming = new ChurningMap<Datum, Convoy>();
  /** Those whose data was ready at the call. They leave once no more sends join them. */
  private readonly held = new Map<Convoy, () => void>();
  private readonly process: number;
  /** Whether two ranks or more are in other processes. */
  private readonly mayRelay: boolean;

  constructor(
    private readonly scheduler: Scheduler,
    readonly courier: Courier,
    readonly witness?: Witness,
  ) {
    const { line } = courier;
    this.process = line.processOf(line.rank);
    this.mayRelay =
      Array.from({ length: line.size }, (_, rank) => rank).filter((rank) => line.processOf(rank) !== this.process)
        .length > 1;
  }

  get backlogged(): boolean {
    return this.held.size > 0 || this.courier.backlogged;
  }

  proceed(): boolean {
    const holding = this.held.size > 0;
    if (holding) this.releaseHeld();
    return this.courier.proceed() || holding;
  }

  relieve(all: boolean): boolean {
    return this.courier.relieve(all);
  }

  send(datum: Datum, dispatch: Dispatch): void {
    const { scheduler, courier, forming } = this;
    const convoy = forming.size === 0 ? undefined : forming.get(datum);
    const readable = scheduler.isReadable(datum);
    const joins = convoy?.version === datum.lastWriter;
    const waits = joins || !readable || (this.mayRelay && this.isRelayable(datum, dispatch));
    if (dispatch.announces && waits) {
      courier.announce(dispatch);
      dispatch.announces = false;
    }
    if (joins) {
      convoy.dispatches.push(dispatch);
      convoy.growing = true;
      convoy.priority = Math.max(convoy.priority, dispatch.priority);
    } else if (readable && courier.sendsAtOnce(dispatch, byteLengthOf(scheduler.data.regionOf(datum)))) {
      this.post(datum, dispatch, null);
    } else {
      this.form(datum, dispatch, waits, waits && readable);
    }
  }

  /** Sends shared memory that is no datum, from where it lies. */
  lend(subject: Subject, region: Region, dispatch: Dispatch): void {
    this.scheduler.operate([], [], {
      describe: () => describeSends([dispatch], subject),
      start: (operation) =>
        this.courier.send(dispatch, region, null, () => {
          dispatch.done(byteLengthOf(region), null);
          this.scheduler.finish(operation);
        }),
    });
  }

  private form(datum: Datum, first: Dispatch, open: boolean, held: boolean): void {
    const convoy = {
      version: datum.lastWriter,
      dispatches: [first],
      priority: first.priority,
      growing: true,
      describe: (): string => describeSends(convoy.dispatches, datum.subject),
      start: (operation: Operation): void => {
        if (held) this.held.set(convoy, () => this.depart(datum, convoy, operation));
        else this.depart(datum, convoy, operation);
      },
    };
    if (open) this.forming.set(datum, convoy);
    this.scheduler.operate([datum], READ, convoy);
  }

  private releaseHeld(): void {
    for (const [convoy, depart] of this.held) {
      if (!convoy.growing && this.held.delete(convoy)) depart();
      convoy.growing = false;
    }
  }

  private depart(datum: Datum, convoy: Convoy, operation: Operation): void {
    const { scheduler, forming } = this;
    const { dispatches } = convoy;
    if (forming.size > 0 && forming.get(datum) === convoy) forming.delete(datum);
    let left = dispatches.length;
    const sent = (): void => {
      if (--left === 0) scheduler.finish(operation);
    };
    if (left === 1) return this.post(datum, dispatches[0], sent);
    dispatches.sort((a, b) => b.priority - a.priority);
    const far = new Set(this.mayRelay ? dispatches.filter((dispatch) => this.isRelayable(datum, dispatch)) : []);
    // A tree has nothing to save with fewer.
    if (far.size < 3 && new Set([...far].map(({ dest }) => this.courier.line.processOf(dest))).size === far.size)
      far.clear();
    const [first] = far;
    for (const dispatch of dispatches) {
      if (!far.has(dispatch)) this.post(datum, dispatch, sent);
      else if (dispatch === first) this.spread(datum, [...far], sent);
    }
  }

  /** The datum is ready. */
  private isRelayable(datum: Datum, { dest, id, emptyIfBlank }: Dispatch): boolean {
    if (this.courier.line.processOf(dest) === this.process || laneOf(id) === Lane.SyncMessages) return false;
    return !(emptyIfBlank && datum.blank) && byteLengthOf(this.scheduler.data.regionOf(datum)) > MAX_EAGER_BYTES;
  }

  private spread(datum: Datum, dispatches: Dispatch[], sent: () => void): void {
    const { data } = this.scheduler;
    const [region, failure] = [data.regionOf(datum), data.failureOf(datum)];
    this.courier.spread(dispatches, region, failure, () => {
      for (const dispatch of dispatches) {
        dispatch.done(byteLengthOf(region), failure);
        sent();
      }
    });
  }

  private post(datum: Datum, dispatch: Dispatch, sent: (() => void) | null): void {
    const { data } = this.scheduler;
    const whole = data.regionOf(datum);
    const region = dispatch.emptyIfBlank && datum.blank ? { ...whole, rows: 1, rowBytes: 0 } : whole;
    // Failed data travels too: a later task that writes only part of it must find the rest.
    const failure = data.failureOf(datum);
    this.courier.send(dispatch, region, failure, () => {
      dispatch.done(byteLengthOf(region), failure);
      sent?.();
    });
  }
}

function describeSends(dispatches: readonly Dispatch[], subject: Subject): string {
  const receivers = dispatches.map(
    ({ dest, id, label }) => `rank ${dest}${isMessage(id) ? ` (tag ${label.tag})` : ''}`,
  );
  return `${receivers.join(', ')} to receive ${subject}`;
}
