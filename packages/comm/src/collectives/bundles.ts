// Several parts as one message: their lengths, and then each on 8 bytes.
import { byteLengthOf, copyRegion, roundUp, type Region } from '@starloom/memory';
import { sliceOf, type Strand } from './strand';

/** From here on, a message of its own costs a part less than being copied from bundle to bundle by leaders. */
const MIN_DIRECT_BYTES = 2 ** 19;
const DIRECT = -1;

/** Null stands for a part that goes straight to its receiver. That learns so from the bundle, whatever it expects. */
export type Piece = Region | null;

export function goesDirect(part: Region): boolean {
  return byteLengthOf(part) >= MIN_DIRECT_BYTES;
}

export function pieceFor(part: Region): Piece {
  return goesDirect(part) ? null : part;
}

export function bundle(strand: Strand, pieces: readonly Piece[]): Region {
  const lengths = pieces.map((piece) => (piece ? byteLengthOf(piece) : DIRECT));
  const whole = strand.allocate(lengths.reduce((sum, length) => sum + 8 + roundUp(Math.max(length, 0), 8), 0));
  new Float64Array(whole.buffer, whole.byteOffset, lengths.length).set(lengths);
  unbundle(whole, lengths.length).forEach((place, index) => place && copyRegion(pieces[index]!, place));
  return whole;
}

export function unbundle(whole: Region, count: number): Piece[] {
  let at = 8 * count;
  return Array.from(new Float64Array(whole.buffer, whole.byteOffset, count), (length) => {
    if (length === DIRECT) return null;
    const piece = sliceOf(whole, at, at + length);
    at += roundUp(length, 8);
    return piece;
  });
}
