import { messageOf } from '@starloom/diagnostics';
import { FreeSpace } from './free-space';
import { Headroom, outOfMemory } from './headroom';
import { discardPages, preferHugePages } from './libc';
import { byteLengthOf, contiguous, fillArray, type Region } from './region';
import {
  CACHE_LINE_BYTES,
  PAGE_BYTES,
  SEGMENT_BYTES,
  openSegment,
  reserveSharedMemory,
  roundUp,
  type Segment,
} from './shared-memory';

/** Instantiating a WebAssembly module writes its static data at the start of the memory. */
export const RESERVED_BYTES = PAGE_BYTES;
/** A larger block gets a buffer of its own, which goes back to the system once it is freed. */
const MAX_SEGMENT_BLOCK_BYTES = 2 ** 31;
/** Blocks up to this size are cut from slabs and recycled by size, which is ten times as fast as merging them. */
const MAX_SMALL_BLOCK_BYTES = 2048;
const SLAB_BYTES = 2 ** 16;
const GRAIN_BYTES = 16;
/** The first 65,536 scalars get a cache line each. Among more than that, two workers seldom meet on one. */
const ROOMY_SLABS = 64;
/** The start of a segment keeps small pages, so that a small program stays small. */
const SMALL_PAGES_BYTES = 2 ** 22;
/** A block this large goes past them, since copying it between processes costs by the page. */
const MIN_HUGE_BLOCK_BYTES = 2 ** 18;

/** Hears of every segment before any datum lies in it, so that it can tell the other threads. */
export interface SegmentListener {
  added(id: number, segment: Segment): void;
  removed(id: number): void;
}

interface SegmentUse {
  readonly id: number;
  readonly buffer: ArrayBufferLike;
  readonly words: Int32Array | null;
  /** Everything from here on is still zero. */
  untouchedFrom: number;
  /** Regions in a buffer that the heap does not carve up. */
  regions: number;
}

/**
 * A rank's shared heap. Only the rank's own thread allocates and frees, so there is no lock, and no bookkeeping
 * in the blocks themselves. An address is a segment's place times its size, plus the offset within it.
 */
export class Heap {
  /** In blocks that are allocated now. */
  usedBytes = 0;
  readonly headroom = new Headroom();
  /** The segments that are carved up, in the order of their addresses. */
  private readonly carved: SegmentUse[] = [];
  private readonly byBuffer = new Map<ArrayBufferLike, SegmentUse>();
  /** Ids are not reused, since a thread that has yet to hear of a removal would mistake the buffer. */
  private nextId = 0;
  private readonly space = new FreeSpace();
  private readonly smallPages = new FreeSpace();
  private readonly smallBlocks: number[][] = [];
  private roomySlabs = ROOMY_SLABS;

  constructor(private readonly listener: SegmentListener) {}

  /** Unless `zeroed`, its contents are unspecified. `subject` is named if there is no memory for it. */
  allocate(byteLength: number, zeroed: boolean, subject?: object): Region {
    const size = blockSize(byteLength);
    const block =
      size > MAX_SEGMENT_BLOCK_BYTES
        ? this.adopt(this.apart(size, byteLength, subject))
        : this.carve(size, byteLength, zeroed, subject);
    this.usedBytes += size;
    return block;
  }

  free(block: Region): void {
    const size = blockSize(byteLengthOf(block));
    this.usedBytes -= size;
    if (size > MAX_SEGMENT_BLOCK_BYTES) {
      // Otherwise its pages would stay until every thread that has seen it had collected its garbage.
      discardPages(block.buffer);
      this.headroom.shrink(size);
      return this.disown(block);
    }
    let place = 0;
    while (this.carved[place].buffer !== block.buffer) place++;
    this.giveBack(place * SEGMENT_BYTES + block.byteOffset, size);
  }

  /** Makes a region of someone else's shared buffer known to the rank's threads, until `disown`. */
  adopt(region: Region): Region {
    const use = this.byBuffer.get(region.buffer) ?? this.addSegment(region.buffer as SharedArrayBuffer);
    use.regions++;
    return region;
  }

  disown(region: Region): void {
    const use = this.byBuffer.get(region.buffer)!;
    if (--use.regions > 0) return;
    this.byBuffer.delete(use.buffer);
    this.listener.removed(use.id);
  }

  segmentIdOf(region: Region): number {
    return this.byBuffer.get(region.buffer)!.id;
  }

  private giveBack(address: number, size: number): void {
    if (size <= MAX_SMALL_BLOCK_BYTES) this.smallBlocks[size / GRAIN_BYTES].push(address);
    else (address % SEGMENT_BYTES < SMALL_PAGES_BYTES ? this.smallPages : this.space).give(address, size);
  }

  private apart(size: number, byteLength: number, subject: object | undefined): Region {
    const refusal = this.headroom.grow(size);
    if (refusal !== undefined) throw outOfMemory(subject, byteLength, refusal);
    try {
      return contiguous(new SharedArrayBuffer(size), 0, byteLength);
    } catch (error) {
      this.headroom.shrink(size);
      throw outOfMemory(subject, byteLength, `the system refuses it (${messageOf(error)})`);
    }
  }

  private carve(size: number, byteLength: number, zeroed: boolean, subject: object | undefined): Region {
    const address = size <= MAX_SMALL_BLOCK_BYTES ? this.takeSmall(size) : this.take(size);
    const place = Math.floor(address / SEGMENT_BYTES);
    const use = this.carved[place];
    const offset = address - place * SEGMENT_BYTES;
    const refusal =
      offset + size > use.untouchedFrom ? this.headroom.grow(offset + size - use.untouchedFrom) : undefined;
    if (refusal !== undefined) {
      this.giveBack(address, size);
      throw outOfMemory(subject, byteLength, refusal);
    }
    // Filling fresh memory would commit it, and a block that nobody writes should cost nothing.
    if (zeroed && offset < use.untouchedFrom) {
      const [start, end] = [offset / 4, Math.min(offset + size, use.untouchedFrom) / 4];
      if (size <= MAX_SMALL_BLOCK_BYTES) use.words!.fill(0, start, end);
      else fillArray(use.words!.subarray(start, end), 0);
    }
    if (use.untouchedFrom <= SMALL_PAGES_BYTES && offset + size > SMALL_PAGES_BYTES) {
      preferHugePages(use.buffer, SMALL_PAGES_BYTES);
    }
    use.untouchedFrom = Math.max(use.untouchedFrom, offset + size);
    return contiguous(use.buffer, offset, byteLength, use.words);
  }

  private takeSmall(size: number): number {
    const spare = (this.smallBlocks[size / GRAIN_BYTES] ??= []);
    if (spare.length === 0) {
      const slab = this.take(SLAB_BYTES);
      const pitch = size < CACHE_LINE_BYTES && this.roomySlabs-- > 0 ? CACHE_LINE_BYTES : size;
      for (let block = Math.floor(SLAB_BYTES / pitch) - 1; block >= 0; block--) spare.push(slab + block * pitch);
    }
    return spare.pop()!;
  }

  private take(size: number): number {
    const address = (size < MIN_HUGE_BLOCK_BYTES ? this.smallPages.take(size) : undefined) ?? this.space.take(size);
    if (address !== undefined) return address;
    const place = this.carved.push(this.addSegment(reserveSharedMemory(SEGMENT_BYTES))) - 1;
    this.smallPages.give(place * SEGMENT_BYTES + RESERVED_BYTES, SMALL_PAGES_BYTES - RESERVED_BYTES);
    // Far enough on for its first page to be a huge one, wherever the segment lies.
    this.space.give(place * SEGMENT_BYTES + 1.5 * SMALL_PAGES_BYTES, SEGMENT_BYTES - 1.5 * SMALL_PAGES_BYTES);
    return this.take(size);
  }

  private addSegment(segment: Segment): SegmentUse {
    const id = this.nextId++;
    const { buffer, words } = openSegment(segment);
    const use = { id, buffer, words, untouchedFrom: 0, regions: 0 };
    this.byBuffer.set(buffer, use);
    this.listener.added(id, segment);
    return use;
  }
}

/** Blocks for which this is equal may take each other's contents. */
export function blockSize(byteLength: number): number {
  return byteLength <= GRAIN_BYTES ? GRAIN_BYTES : roundUp(byteLength, CACHE_LINE_BYTES);
}
