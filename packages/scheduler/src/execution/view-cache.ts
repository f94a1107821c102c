import { Kind, blockSize, copyRegion, type Region, type View } from '@starloom/memory';
import type { Arena } from '../shared/arena';
import { Access } from '../shared/record';
import { Slot, layoutOfSlot, regionOfSlot, segmentOfSlot, slotAddress } from '../shared/slot';

/** Bounded, since a view weighs more than a small datum does. Slots are dense, so few collide. */
const CAPACITY = 1 << 16;
/** A view that is kept costs the collector several times its making, so few of those that collide take the line. */
const COLLISIONS_PER_EVICTION = 15;

/** One thread's views of the data that it has seen. Making a view costs as much as a whole task. */
export class ViewCache {
  private readonly words: Int32Array;
  private readonly slots = new Int32Array(CAPACITY);
  private readonly generations = new Int32Array(CAPACITY);
  private views: View[] = [];
  private collisions = 0;

  constructor(
    private readonly arena: Arena,
    private readonly segmentAt: (id: number) => Region,
  ) {
    this.words = arena.words;
  }

  viewOf(slot: number): View {
    const line = slot & (CAPACITY - 1);
    const generation = this.words[slotAddress(slot) + Slot.Generation];
    if (this.slots[line] === slot && this.generations[line] === generation) return this.views[line];
    return this.fill(line, slot, generation);
  }

  /** The slot itself, or the thread's own if it lists one for each. */
  slotFor(thread: number, slot: number, access: Access): number {
    return (access & Access.PerThread) === 0 ? slot : (this.viewOf(slot) as Int32Array)[thread];
  }

  /** Whether a value's block would hold these bytes, and be freed as the same block. */
  fits(slot: number, packed: Region): boolean {
    return blockSize(this.words[slotAddress(slot) + Slot.Stride] >>> 0) === blockSize(packed.rowBytes);
  }

  rewrite(slot: number, packed: Region): void {
    this.words[slotAddress(slot) + Slot.Stride] = packed.rowBytes;
    copyRegion(packed, this.regionOf(slot));
  }

  /** Lets go of every buffer. */
  clear(): void {
    // No slot that has memory is at generation 0.
    this.generations.fill(0, 0, this.views.length);
    this.views = [];
  }

  regionOf(slot: number, layout = layoutOfSlot(this.arena, slot)): Region {
    return regionOfSlot(this.arena, slot, layout, this.segmentAt(segmentOfSlot(this.arena, slot)));
  }

  freshView(slot: number, layout = layoutOfSlot(this.arena, slot)): View {
    return layout.view(this.regionOf(slot, layout));
  }

  private fill(line: number, slot: number, generation: number): View {
    const layout = layoutOfSlot(this.arena, slot);
    const view = this.freshView(slot, layout);
    // A kernel that changed a matrix's fields would change them for later kernels too.
    if (layout.kind !== Kind.Vector) Object.freeze(view);
    const collides = this.slots[line] !== slot && this.generations[line] !== 0;
    if (collides && (this.collisions = (this.collisions + 1) % COLLISIONS_PER_EVICTION) !== 0) return view;
    // Grown without holes, which would turn the array into a dictionary.
    while (this.views.length < line) this.views.push(view);
    this.slots[line] = slot;
    this.generations[line] = generation;
    return (this.views[line] = view);
  }
}
