import BTree from 'sorted-btree';

interface Gap {
  readonly start: number;
  readonly size: number;
}

/** Merging takes a microsecond, so the latest ranges wait unmerged, in case the same sizes are asked for again. */
const MAX_RECENT = 8;

/** The free ranges of an address space. Neighbours merge, and the smallest range that fits is taken first. */
export class FreeSpace {
  private readonly bySize = new BTree<Gap, undefined>(undefined, (a, b) => a.size - b.size || a.start - b.start);
  private readonly byStart = new Map<number, Gap>();
  private readonly byEnd = new Map<number, Gap>();
  private readonly recent: Gap[] = [];

  /** The start of a range of `size`, or undefined if none is free. */
  take(size: number): number | undefined {
    const { recent } = this;
    for (let index = recent.length - 1; index >= 0; index--) {
      const { start, size: found } = recent[index];
      if (found !== size) continue;
      recent[index] = recent[recent.length - 1];
      recent.pop();
      return start;
    }
    while (recent.length > 0) this.merge(recent.pop()!);
    const gap = this.bySize.nextHigherKey({ size, start: -1 });
    if (!gap) return undefined;
    this.remove(gap);
    if (gap.size > size) this.insert({ start: gap.start + size, size: gap.size - size });
    return gap.start;
  }

  give(start: number, size: number): void {
    if (this.recent.push({ start, size }) > MAX_RECENT) this.merge(this.recent.shift()!);
  }

  private merge({ start, size }: Gap): void {
    const before = this.byEnd.get(start);
    const after = this.byStart.get(start + size);
    if (before) this.remove(before);
    if (after) this.remove(after);
    this.insert({ start: before?.start ?? start, size: size + (before?.size ?? 0) + (after?.size ?? 0) });
  }

  private insert(gap: Gap): void {
    this.bySize.set(gap, undefined);
    this.byStart.set(gap.start, gap);
    this.byEnd.set(gap.start + gap.size, gap);
  }

  private remove(gap: Gap): void {
    this.bySize.delete(gap);
    this.byStart.delete(gap.start);
    this.byEnd.delete(gap.start + gap.size);
  }
}
