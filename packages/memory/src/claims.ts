import BTree from 'sorted-btree';
import type { Region } from './region';

interface Claim<Holder> {
  readonly end: number;
  readonly holder: Holder;
}

/** Who holds which bytes of the user's buffers. Rows are claimed one by one, so that tiles may interleave. */
export class Claims<Holder> {
  /** Not weak: with a million keys, each collection would take longer than the last. */
  private readonly byBuffer = new Map<ArrayBufferLike, BTree<number, Claim<Holder>>>();

  /** Whoever already holds a byte of `region`. */
  holderOf(region: Region): Holder | undefined {
    const claims = this.byBuffer.get(region.buffer);
    if (!claims) return undefined;
    for (const start of rowStarts(region)) {
      const nearest = claims.nextLowerPair(start + region.rowBytes)?.[1];
      if (nearest && nearest.end > start) return nearest.holder;
    }
    return undefined;
  }

  claim(region: Region, holder: Holder): void {
    let claims = this.byBuffer.get(region.buffer);
    if (!claims) this.byBuffer.set(region.buffer, (claims = new BTree()));
    for (const start of rowStarts(region)) claims.set(start, { end: start + region.rowBytes, holder });
  }

  release(region: Region): void {
    const claims = this.byBuffer.get(region.buffer);
    for (const start of rowStarts(region)) claims!.delete(start);
    if (claims?.size === 0) this.byBuffer.delete(region.buffer);
  }
}

function* rowStarts({ byteOffset, rows, rowBytes, strideBytes }: Region): Iterable<number> {
  if (rowBytes > 0) for (let row = 0; row < rows; row++) yield byteOffset + row * strideBytes;
}
