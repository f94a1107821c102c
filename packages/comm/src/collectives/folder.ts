import { UsageError, show } from '@starloom/diagnostics';
import {
  OPERATIONS,
  cloneRegion,
  combineRegions,
  copyRegion,
  elementTypeOf,
  regionOfArray,
  type ElementType,
  type Region,
  type TypedArray,
} from '@starloom/memory';
import type { Round } from './round';
import { sliceOf } from './strand';

/** Folds `from`, which stands for higher ranks, into `into`; or returns the result as a new array. */
export type UserOperation = (into: TypedArray, from: TypedArray) => unknown;

/** WebAssembly sees one memory, so a peer's data comes over in pieces that stay in the core's own cache. */
export const PIECE_BYTES = 2 ** 17;
const REPLACE = OPERATIONS.indexOf('replace');

/** The operation of a reduction. */
export class Folder {
  /** Indexes `OPERATIONS`, or is its length for the user's own. */
  readonly code: number;
  /** Whether the data may be cut anywhere between cache lines, and its ranks folded in any order. */
  readonly free: boolean;

  constructor(
    private readonly op: number | UserOperation,
    private readonly type: ElementType,
  ) {
    this.code = typeof op === 'number' ? op : OPERATIONS.length;
    this.free = this.code < REPLACE;
  }

  fold(round: Round, into: Region, from: Region): void {
    const { op, type } = this;
    const bytes = into.rowBytes;
    if (bytes === 0) return;
    if (typeof op !== 'number') return this.callUser(round, op, into, from);
    if (op === REPLACE) return copyRegion(from, into);
    if (from.buffer === into.buffer) return combineRegions(op, type, into, from);
    const piece = round.heap.allocate(Math.min(bytes, PIECE_BYTES), false);
    for (let at = 0; at < bytes; at += PIECE_BYTES) {
      const end = Math.min(at + PIECE_BYTES, bytes);
      copyRegion(sliceOf(from, at, end), piece);
      combineRegions(op, type, sliceOf(into, at, end), piece);
    }
    round.heap.free(piece);
  }

  private callUser(round: Round, op: UserOperation, into: Region, from: Region): void {
    const { array, bytes } = this.type;
    const length = into.rowBytes / bytes;
    if (round.failure) return;
    try {
      const result = op(
        new array(into.buffer, into.byteOffset, length),
        new array(cloneRegion(from).buffer, 0, length),
      );
      if (result === undefined) return;
      if (elementTypeOf(result) !== this.type || (result as TypedArray).length !== length) {
        throw new UsageError(
          `An operation on arrays must change its first argument and return nothing, or return an array like it, not ${show(result)}.`,
        );
      }
      copyRegion(regionOfArray(result as TypedArray), into);
    } catch (error) {
      round.fail(error);
    }
  }
}
