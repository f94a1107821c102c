import { copyLong, preferHugePages } from './libc';

/** Bytes in a buffer: `rows` runs of `rowBytes`, each `strideBytes` after the one before. */
export interface Region {
  readonly buffer: ArrayBufferLike;
  readonly byteOffset: number;
  readonly rows: number;
  readonly rowBytes: number;
  readonly strideBytes: number;
  /** The whole buffer, if the region is one run and that view is at hand. Small copies then need no views of their own. */
  readonly words: Int32Array | null;
}

/** Long runs go in pieces: past the size of a core's cache, glibc turns to a loop that is a fifth slower. */
const PIECE_BYTES = 2 ** 18;
/** Up to here, a loop is quicker than making two views. */
const MAX_LOOP_BYTES = 256;
/** The C library is quicker from the first of these on, but binding it takes as long as thousands of such copies. */
const MIN_MEDIUM_BYTES = 2 ** 10;
const MIN_LONG_BYTES = 2 ** 15;
let mediumCopiesUntilBinding = 4096;
/** A new buffer of this size is worth huge pages, which take a fraction of the faults to fill. */
const MIN_HUGE_BYTES = 2 ** 22;

export function contiguous(
  buffer: ArrayBufferLike,
  byteOffset: number,
  byteLength: number,
  words: Int32Array | null = null,
): Region {
  return { buffer, byteOffset, rows: 1, rowBytes: byteLength, strideBytes: byteLength, words };
}

export const NO_BYTES = contiguous(new ArrayBuffer(0), 0, 0);

/** Rows without gaps become one run, so that equal bytes copy in one call. */
export function strided(
  buffer: ArrayBufferLike,
  byteOffset: number,
  rows: number,
  rowBytes: number,
  strideBytes: number,
): Region {
  if (rows <= 1 || rowBytes === 0 || strideBytes === rowBytes) return contiguous(buffer, byteOffset, rows * rowBytes);
  return { buffer, byteOffset, rows, rowBytes, strideBytes, words: null };
}

/** A view for `Region.words`. */
export function wordsOf(buffer: ArrayBufferLike): Int32Array {
  return new Int32Array(buffer, 0, Math.floor(buffer.byteLength / 4));
}

export function regionOfArray(array: ArrayBufferView): Region {
  return contiguous(array.buffer, array.byteOffset, array.byteLength);
}

export function byteLengthOf(region: Region): number {
  return region.rows * region.rowBytes;
}

/** Copies all of `from`, row after row, to the start of `to`. Their rows may differ in length. */
export function copyRegion(from: Region, to: Region): void {
  const { words: source, rowBytes: bytes } = from;
  const target = to.words;
  if (
    source === null ||
    target === null ||
    bytes > MAX_LOOP_BYTES ||
    ((from.byteOffset | to.byteOffset | bytes) & 3) !== 0
  ) {
    return copyRows(from, to);
  }
  for (let word = 0, read = from.byteOffset / 4, written = to.byteOffset / 4; word < bytes >> 2; word++) {
    target[written + word] = source[read + word];
  }
}

function copyRows(from: Region, to: Region): void {
  let fromRow = from.byteOffset;
  let toRow = to.byteOffset;
  let fromDone = 0;
  let toDone = 0;
  for (let left = byteLengthOf(from); left > 0;) {
    const run = Math.min(from.rowBytes - fromDone, to.rowBytes - toDone, PIECE_BYTES);
    const source = new Uint8Array(from.buffer, fromRow + fromDone, run);
    const target = new Uint8Array(to.buffer, toRow + toDone, run);
    if (isLong(run)) copyLong(source, target);
    else target.set(source);
    left -= run;
    if ((fromDone += run) === from.rowBytes) {
      fromRow += from.strideBytes;
      fromDone = 0;
    }
    if ((toDone += run) === to.rowBytes) {
      toRow += to.strideBytes;
      toDone = 0;
    }
  }
}

function isLong(bytes: number): boolean {
  if (bytes < MIN_MEDIUM_BYTES) return false;
  return bytes >= MIN_LONG_BYTES || mediumCopiesUntilBinding === 0 || --mediumCopiesUntilBinding === 0;
}

/** V8 fills shared memory an element at a time, so only the start is filled, and the rest copied from it. */
export function fillArray(array: Float64Array | Int32Array, value: number): void {
  const { buffer, byteOffset, byteLength } = array;
  array.fill(value, 0, MIN_LONG_BYTES / array.BYTES_PER_ELEMENT);
  for (let at = MIN_LONG_BYTES; at < byteLength; at += MIN_LONG_BYTES) {
    const bytes = Math.min(MIN_LONG_BYTES, byteLength - at);
    copyRegion(contiguous(buffer, byteOffset, bytes), contiguous(buffer, byteOffset + at, bytes));
  }
}

/** A buffer of its own, for a caller that overwrites all of it at once: a long one is not zeroed first. */
export function regionToFill(byteLength: number, shared = false): Region {
  let buffer: ArrayBufferLike;
  if (shared) buffer = new SharedArrayBuffer(byteLength);
  else if (byteLength < MIN_LONG_BYTES) buffer = new ArrayBuffer(byteLength);
  else buffer = Buffer.allocUnsafeSlow(byteLength).buffer;
  if (byteLength >= MIN_HUGE_BYTES) preferHugePages(buffer, 0);
  return contiguous(buffer, 0, byteLength);
}

/** A compact copy in a buffer of its own. */
export function cloneRegion(region: Region, shared = false): Region {
  const copy = regionToFill(byteLengthOf(region), shared);
  copyRegion(region, copy);
  return copy;
}
