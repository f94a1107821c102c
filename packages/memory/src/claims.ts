import BTree from 'sorted-btree';
import type { Region } from './region';

interface Claim<Holder> {
  readonly start: number;
  readonly end: number;
  readonly holder: Holder;
}

/** Who holds which bytes of the user's buffers. Rows are claimed one by one, so that tiles may interleave. */
export class Claims<Holder> {
  /**
   * Not weak: with a million keys, each collection would take longer than the last. Most buffers have one claim, and
   * a tree for that would weigh more than its handle.
   */
  private readonly byBuffer = new Map<ArrayBufferLike, Claim<Holder> | BTree<number, Claim<Holder>>>();

  /** Whoever already holds a byte of `region`. */
  holderOf({ buffer, byteOffset, rows, rowBytes, strideBytes }: Region): Holder | undefined {
    const claims = this.byBuffer.get(buffer);
    if (!claims || rowBytes === 0) return undefined;
    for (let row = 0, start = byteOffset; row < rows; row++, start += strideBytes) {
      const end = start + rowBytes;
      const nearest = claims instanceof BTree ? claims.nextLowerPair(end)?.[1] : claims;
      if (nearest && nearest.start < end && nearest.end > start) return nearest.holder;
    }
    return undefined;
  }

  claim({ buffer, byteOffset, rows, rowBytes, strideBytes }: Region, holder: Holder): void {
    if (rowBytes === 0) return;
    for (let row = 0, start = byteOffset; row < rows; row++, start += strideBytes) {
      const claim = { start, end: start + rowBytes, holder };
      const others = this.byBuffer.get(buffer);
      if (others instanceof BTree) others.set(start, claim);
      else this.byBuffer.set(buffer, others ? new BTree([others, claim].map((each) => [each.start, each])) : claim);
    }
  }

  release({ buffer, byteOffset, rows, rowBytes, strideBytes }: Region): void {
    if (rowBytes === 0 || rows === 0) return;
    const claims = this.byBuffer.get(buffer);
    if (claims instanceof BTree) for (let row = 0; row < rows; row++) claims.delete(byteOffset + row * strideBytes);
    if (!(claims instanceof BTree) || claims.size === 0) this.byBuffer.delete(buffer);
  }
}
