import { UsageError } from '@starloom/diagnostics';
import {
  Heap,
  Kind,
  Layout,
  byteLengthOf,
  copyRegion,
  elementTypeFor,
  openSegment,
  type Region,
  type SegmentListener,
} from '@starloom/memory';
import { Limit, type Arena } from '../shared/arena';
import { Slot, regionOfSlot, segmentOfSlot, slotAddress, writeSlot } from '../shared/slot';
import type { Doomed } from './doomed';
import type { Failure } from './failures';
import { NO_TICKET } from './record-pool';

/** What a datum is a copy of. Its string names it in errors. */
export interface Subject {
  readonly layout: Layout;
  toString(): string;
}

const enum Storage {
  None,
  Heap,
  Borrowed,
  /** It lies within another datum. */
  View,
}

/** One copy of some data on this rank: the thing on which tasks are ordered. */
export class Datum {
  /** Tickets. See access-order.ts. */
  lastWriter = NO_TICKET;
  readers: number[] | null = null;
  readerCount = 0;
  /** Its slot, whether it is blank (1 bit), and its storage (2): a field for each would add 16 bytes to every handle. */
  private bits: number;

  constructor(
    slot: number,
    readonly subject: Subject,
  ) {
    this.bits = slot << 3;
  }

  get slot(): number {
    return this.bits >> 3;
  }

  get storage(): Storage {
    return this.bits & 3;
  }

  set storage(storage: Storage) {
    this.bits = (this.bits & ~3) | storage;
  }

  /** Whether it was made, or arrived, with no value. Tasks that write it leave this as it is. */
  get blank(): boolean {
    return (this.bits & 4) !== 0;
  }

  set blank(blank: boolean) {
    this.bits = (this.bits & ~4) | (blank ? 4 : 0);
  }
}

/** A datum for each thread that runs kernels. Tasks name `group`, which lists their slots by thread. */
export interface PerThread {
  readonly group: Datum;
  readonly members: readonly Datum[];
}

/** Gives data their slots and their memory. */
export class DataTable {
  readonly heap: Heap;
  /** An entry counts only while its slot is marked too, since a worker that overwrites a datum clears just that. */
  private readonly failures = new Map<Datum, Failure>();
  private readonly bySlot: (Datum | undefined)[] = [];
  private readonly spareSlots: number[] = [];
  private readonly segments = new Map<number, Region>();

  constructor(
    private readonly arena: Arena,
    readonly doomed: Doomed,
    listener: SegmentListener,
  ) {
    this.heap = new Heap({
      added: (id, segment) => {
        this.segments.set(id, openSegment(segment));
        listener.added(id, segment);
      },
      removed: (id) => {
        this.segments.delete(id);
        listener.removed(id);
      },
    });
  }

  /** It has no memory until `allocate` or `borrow`, which may be left to its first writer. */
  create(subject: Subject): Datum {
    const slot = this.spareSlots.pop() ?? this.bySlot.length;
    if (slot === Limit.Data) {
      throw new UsageError(`A rank holds at most ${Limit.Data} handles at once. Unregister some, or use larger ones.`);
    }
    this.arena.loads[slot] = 0;
    return (this.bySlot[slot] = new Datum(slot, subject));
  }

  /** A value starts with no bytes, as `undefined`. */
  allocate(datum: Datum, zeroed: boolean): Region {
    const { kind, byteLength } = datum.subject.layout;
    return this.place(
      datum,
      Storage.Heap,
      this.heap.allocate(kind === Kind.Value ? 0 : byteLength, zeroed, datum.subject),
    );
  }

  /** Where to put a new content of this many bytes. A value gets a new block, and any other datum keeps its own. */
  roomFor(datum: Datum, byteLength: number): Region {
    if (datum.subject.layout.kind !== Kind.Value)
      return this.hasMemory(datum) ? this.regionOf(datum) : this.allocate(datum, false);
    const block = this.heap.allocate(byteLength, false, datum.subject);
    if (this.hasMemory(datum)) this.heap.free(this.regionOf(datum));
    return this.place(datum, Storage.Heap, block);
  }

  store(datum: Datum, content: Region): void {
    copyRegion(content, this.roomFor(datum, byteLengthOf(content)));
  }

  /** `threads` counts the rank's own, which may have no need of one. */
  createPerThread(subject: Subject, threads: number, ownThreadWorks: boolean, zeroed: boolean): PerThread {
    const members = Array.from({ length: ownThreadWorks ? threads : threads - 1 }, () => this.create(subject));
    for (const member of members) this.allocate(member, zeroed);
    const layout = new Layout(Kind.Vector, elementTypeFor(Int32Array)!, [threads]);
    const group = this.create({ layout, toString: () => subject.toString() });
    (layout.view(this.allocate(group, true)) as Int32Array).set(
      members.map(({ slot }) => slot),
      threads - members.length,
    );
    return { group, members };
  }

  /** The milliseconds of the kernels that have written it since the last call. */
  takeLoad({ slot }: Datum): number {
    const load = this.arena.loads[slot];
    this.arena.loads[slot] = 0;
    return load;
  }

  /** For a task that has run elsewhere. The datum may have been freed meanwhile. */
  addLoad(datum: Datum, elapsedMs: number): void {
    if (this.bySlot[datum.slot] === datum) this.arena.loads[datum.slot] += elapsedMs;
  }

  /** Puts the datum in the user's own shared memory. */
  borrow(datum: Datum, region: Region): void {
    this.place(datum, Storage.Borrowed, this.heap.adopt(region));
  }

  /** Puts the datum within another, which must outlive it. */
  alias(datum: Datum, region: Region): void {
    this.place(datum, Storage.View, region);
  }

  hasMemory(datum: Datum): boolean {
    return datum.storage !== Storage.None;
  }

  /** It is to be freed. Returns whether that will give back much. */
  doom(datum: Datum): boolean {
    return datum.storage === Storage.Heap && this.doomed.add(datum, datum.subject.layout.byteLength);
  }

  /** No task may be using it. */
  free(datum: Datum): void {
    if (datum.storage === Storage.Heap) this.heap.free(this.regionOf(datum));
    else if (datum.storage === Storage.Borrowed) this.heap.disown(this.regionOf(datum));
    this.setFailure(datum, null);
    this.doomed.delete(datum);
    this.bySlot[datum.slot] = undefined;
    this.spareSlots.push(datum.slot);
  }

  at(slot: number): Datum {
    return this.bySlot[slot]!;
  }

  segmentAt(id: number): Region {
    return this.segments.get(id)!;
  }

  regionOf({ slot, subject }: Datum): Region {
    return regionOfSlot(this.arena, slot, subject.layout, this.segmentAt(segmentOfSlot(this.arena, slot)));
  }

  /** While this is false, nobody need look. */
  get anyFailure(): boolean {
    return this.failures.size > 0;
  }

  failureOf(datum: Datum): Failure | null {
    return this.arena.words[slotAddress(datum.slot) + Slot.Failed] === 0 ? null : this.failures.get(datum)!;
  }

  setFailure(datum: Datum, failure: Failure | null): void {
    if (failure) this.failures.set(datum, failure);
    else if (!this.anyFailure || !this.failures.delete(datum)) return;
    this.arena.words[slotAddress(datum.slot) + Slot.Failed] = failure ? 1 : 0;
  }

  private place(datum: Datum, storage: Storage, region: Region): Region {
    datum.storage = storage;
    writeSlot(this.arena, datum.slot, datum.subject.layout, this.heap.segmentIdOf(region), region);
    return region;
  }
}
