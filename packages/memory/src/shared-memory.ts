import { UsageError } from '@starloom/diagnostics';
import { contiguous, wordsOf, type Region } from './region';

export const SEGMENT_BYTES = 2 ** 32;
export const PAGE_BYTES = 2 ** 16;
export const CACHE_LINE_BYTES = 64;

export function roundUp(value: number, multiple: number): number {
  return Math.ceil(value / multiple) * multiple;
}

/** A shared `WebAssembly.Memory`. Node's own types lack that name, and users' programs should need no others. */
export interface SharedMemory {
  readonly buffer: ArrayBufferLike;
}

/**
 * V8 weighs a memory as it is made, and stops the thread for a full collection if that is large. A first runtime's are made
 * empty and grown, to spare a large application the pause. For later ones, the collection is what frees those before them.
 */
let unweighedBytesLeft = 2 * SEGMENT_BYTES;

/** Zeroed memory that threads can share. It costs address space at once, and real memory only where it is touched. */
export function reserveSharedMemory(byteLength: number): SharedMemory {
  const pages = Math.ceil(byteLength / PAGE_BYTES);
  try {
    const initial = (unweighedBytesLeft -= byteLength) >= 0 ? 0 : pages;
    const memory = new WebAssembly.Memory({ initial, maximum: pages, shared: true });
    memory.grow(pages - initial);
    return memory;
  } catch (cause) {
    throw new UsageError(
      'Starloom could not reserve address space for its shared memory. It needs about 10 GiB for each segment, ' +
        'though it uses only what it touches. If virtual memory is limited, lift the limit: ulimit -v unlimited.',
      { cause },
    );
  }
}

/** A piece of a rank's memory, in the form in which it is posted to other threads. */
export type Segment = SharedMemory | SharedArrayBuffer;

const memories = new WeakMap<ArrayBufferLike, SharedMemory>();

/** The segment's bytes. This thread can then also run WebAssembly on them in place. */
export function openSegment(segment: Segment): Region {
  const buffer = 'buffer' in segment ? segment.buffer : segment;
  if ('buffer' in segment) memories.set(buffer, segment);
  return contiguous(buffer, 0, buffer.byteLength, wordsOf(buffer));
}

export function heapMemoryOf(buffer: ArrayBufferLike): SharedMemory | undefined {
  return memories.get(buffer);
}
