import { Access } from '../shared/record';
import type { Datum } from './data-table';
import { GONE, NO_TICKET, type RecordPool } from './record-pool';

/** Repeats are looked for among this many predecessors. One that slips through only costs an edge. */
const REPEAT_WINDOW = 8;
const MIN_READERS_TO_PRUNE = 8;

function isExclusive(access: Access): boolean {
  return (access & (Access.Write | Access.Commuting)) === Access.Write;
}

/**
 * Infers what a task must wait for: a reader for the last writer, and a writer for the readers since. Only the
 * submitting thread does this, so it needs no lock.
 */
export class AccessOrder {
  /** The ids of the tasks found by `findPredecessors`, up to `count`. */
  readonly predecessors: number[] = [];
  count = 0;

  constructor(private readonly records: RecordPool) {}

  findPredecessors(data: readonly Datum[], accesses: readonly Access[]): number {
    const { records } = this;
    let count = 0;
    for (let index = 0; index < accesses.length; index++) {
      const datum = data[index];
      // Each reader waits for the last writer, so waiting for them covers it.
      if (datum.readerCount > 0 && isExclusive(accesses[index])) count = this.waitForReaders(datum, count);
      else count = this.waitFor(records.idOf(datum.lastWriter), count);
    }
    return (this.count = count);
  }

  /** True only if some reader is unfinished. It looks at no more than the oldest and the newest. */
  isPlainlyBusy({ readers, readerCount }: Datum): boolean {
    const { records } = this;
    return readerCount > 0 && (records.idOf(readers![0]) !== GONE || records.idOf(readers![readerCount - 1]) !== GONE);
  }

  isReadable(datum: Datum): boolean {
    return this.records.idOf(datum.lastWriter) === GONE;
  }

  isUnused(datum: Datum): boolean {
    for (let reader = datum.readerCount - 1; reader >= 0; reader--) {
      if (this.records.idOf(datum.readers![reader]) !== GONE) return false;
    }
    return datum.readerCount > 0 || this.isReadable(datum);
  }

  /** Makes later tasks wait for this one. */
  enter(record: number, data: readonly Datum[], accesses: readonly Access[]): void {
    const ticket = this.records.ticketOf(record);
    for (let index = 0; index < accesses.length; index++) {
      const datum = data[index];
      if (isExclusive(accesses[index])) {
        datum.lastWriter = ticket;
        datum.readerCount = 0;
      } else if (datum.readers === null) {
        // A literal has no spare room, and many data never have a second reader.
        datum.readers = [ticket];
        datum.readerCount = 1;
      } else {
        if (datum.readerCount === datum.readers.length) this.makeRoom(datum, datum.readers);
        datum.readers[datum.readerCount++] = ticket;
      }
    }
  }

  /** Makes later readers wait for a record that is a reader itself. Those before it go on. */
  putAhead(record: number, datum: Datum): void {
    datum.lastWriter = this.records.ticketOf(record);
  }

  private waitForReaders(datum: Datum, count: number): number {
    let unfinished = false;
    for (let reader = 0; reader < datum.readerCount; reader++) {
      const id = this.records.idOf(datum.readers![reader]);
      unfinished ||= id !== GONE;
      count = this.waitFor(id, count);
    }
    // Tasks that run at once never enter, and would each look through the same readers again.
    if (!unfinished) datum.readerCount = 0;
    return count;
  }

  /** Returns the new count. */
  private waitFor(id: number, count: number): number {
    if (id === GONE) return count;
    const { predecessors } = this;
    for (let earlier = count < REPEAT_WINDOW ? count : REPEAT_WINDOW; earlier > 0; earlier--) {
      if (predecessors[earlier - 1] === id) return count;
    }
    predecessors[count] = id;
    return count + 1;
  }

  /** Drops finished readers, and leaves as much room as it keeps, so that pruning is paid for by the pushes. */
  private makeRoom(datum: Datum, readers: number[]): void {
    if (readers.length < MIN_READERS_TO_PRUNE) return;
    let kept = 0;
    for (const ticket of readers) if (this.records.idOf(ticket) !== GONE) readers[kept++] = ticket;
    datum.readerCount = kept;
    while (readers.length < 2 * kept) readers.push(NO_TICKET);
  }
}
