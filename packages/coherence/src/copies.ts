import { byteLengthOf, type Layout } from '@starloom/memory';
import { Access, type Datum, type Scheduler } from '@starloom/scheduler';
import { Entry, Trait } from './entry';
import { weightOf } from './ledger';
import type { Moves } from './planner';
import type { Room } from './room';
import type { Transfers } from './transfers';

export const READ = [Access.Read];
export const WRITE = [Access.Write];
export const READ_THEN_WRITE = [Access.Read, Access.Write];

/** Keeps this rank's copies of data, and carries out the planner's moves as nodes of the graph. */
export class Copies implements Moves {
  constructor(
    private readonly rank: number,
    private readonly scheduler: Scheduler,
    private readonly transfers: Transfers,
    readonly room: Room,
  ) {}

  /** This rank's copy, which is all zeros if it is new. */
  datumOf(entry: Entry): Datum {
    return entry.datum ?? this.create(entry, true);
  }

  create(entry: Entry, zeroed: boolean): Datum {
    const { data } = this.scheduler;
    const datum = data.create(entry);
    try {
      data.allocate(datum, zeroed);
    } catch (error) {
      data.free(datum);
      throw error;
    }
    datum.blank = zeroed;
    return (entry.datum = datum);
  }

  /** A local entry that the user never sees, with unspecified contents. `drop` frees it. */
  temporary(layout: Layout, name: string): Entry {
    const entry = new Entry(layout, name);
    this.create(entry, false);
    return entry;
  }

  send(entry: Entry, dest: number, priority: number): void {
    this.transfers.send(entry, this.datumOf(entry), dest, priority, entry.is(Trait.Unsure) && entry.is(Trait.Blank));
  }

  receive(entry: Entry, source: number, priority: number): void {
    const isCopy = entry.owner !== this.rank;
    const admission = isCopy ? this.room.enter(weightOf(entry)) : null;
    entry.set(Trait.Lodged, isCopy);
    this.transfers.receive(entry, (entry.datum ??= this.scheduler.data.create(entry)), source, priority, admission);
  }

  /** This rank may have skipped a call that changed a handle with an explicit tag, so it needs the owner's word. */
  reuse(entry: Entry, peer: number): void {
    const { scheduler, transfers } = this;
    if (!entry.is(Trait.ExplicitTag) || scheduler.dry) return;
    if (entry.owner === this.rank) return transfers.vouch(entry, peer, true, 0)();
    let proceed: (() => void) | 'confirmed' | undefined;
    transfers.confirm(entry, peer, true, () => (typeof proceed === 'function' ? proceed() : (proceed = 'confirmed')));
    if (proceed === 'confirmed') return;
    const describe = (): string => `rank ${peer} to make the call that uses ${entry}`;
    scheduler.holdBack(entry.datum!, describe, (go) => (proceed === 'confirmed' ? go() : (proceed = go)));
  }

  weigh(entry: Entry, weighed: (byteLength: number) => void): void {
    const { scheduler } = this;
    const datum = entry.datum!;
    if (scheduler.dry) return weighed(entry.layout.byteLength);
    scheduler.perform([datum], READ, () => weighed(byteLengthOf(scheduler.data.regionOf(datum))));
  }

  drop(entry: Entry): void {
    const { datum } = entry;
    const { scheduler } = this;
    entry.datum = null;
    if (datum !== null) scheduler.device?.forget(datum);
    // Tasks may still be reading the user's own memory, so its datum stays until the final value is put there.
    if (datum === null || datum === entry.home?.datum) return this.unlodge(entry);
    if (!scheduler.isUnused(datum)) return scheduler.free([datum], this.vacate(entry));
    scheduler.data.free(datum);
    this.unlodge(entry);
  }

  /** Gives `to`, which need have no memory yet, the value that `from` has at this point of the graph. */
  duplicate(from: Datum, to: Datum): Datum {
    const { data } = this.scheduler;
    this.scheduler.perform([from, to], READ_THEN_WRITE, () => {
      data.store(to, data.regionOf(from));
      data.setFailure(to, data.failureOf(from));
      to.blank = from.blank;
    });
    return to;
  }

  /** The entry's datum no longer counts as a copy. */
  unlodge(entry: Entry): void {
    if (entry.is(Trait.Lodged)) this.room.release(weightOf(entry));
    entry.set(Trait.Lodged, false);
  }

  /** The entry's datum is to stop counting as a copy. Returns what to call when it has, if it was counted. */
  vacate(entry: Entry): (() => void) | undefined {
    if (!entry.is(Trait.Lodged)) return undefined;
    entry.set(Trait.Lodged, false);
    const departure = this.room.leave(weightOf(entry));
    return () => this.room.left(departure);
  }
}
