import { Folder, sliceOf, type Strand } from '@starloom/comm';
import {
  ELEMENT_TYPES,
  OPERATIONS,
  copyRegion,
  elementKernels,
  elementTypeFor,
  type ElementType,
  type Region,
} from '@starloom/memory';
import type { Body } from '@starloom/transport';
import { moveFloats, moveIntegers } from './loops';
import { gcd, type Selection } from './selection';
import type { Stock } from './stock';

const FLOATS = elementTypeFor(Float64Array);
const SUM = OPERATIONS.indexOf('sum');
export const REPLACE = OPERATIONS.indexOf('replace');
export const REPLACING = new Folder(REPLACE, ELEMENT_TYPES[0]);
const IGNORE = (): void => {};
/** From here on, a run is worth the two views that a block copy needs. */
const MIN_LONG_RUN_BYTES = 1024;
/** From here on, WebAssembly's loops gain more on JavaScript's than the copy costs. */
const MIN_BYTES_TO_FETCH = 2 ** 14;

/** Copies and folds selected nodes of one element type and block, between any two memories. */
export class Mover {
  readonly nodeBytes: number;

  constructor(
    readonly stock: Stock,
    private readonly strand: Strand,
    readonly type: ElementType,
    private readonly block: number,
  ) {
    this.nodeBytes = block * type.bytes;
  }

  slice(region: Region, first: number, nodes: number): Region {
    return sliceOf(region, first * this.nodeBytes, (first + nodes) * this.nodeBytes);
  }

  copy(from: Region, source: Selection, to: Region, target: Selection): void {
    this.fold(REPLACING, from, source, to, target, null, null);
  }

  /**
   * Each target = itself op its source, in order. `olds` gets the value that each had just before. `lent` is given
   * back as soon as the source has been read.
   */
  fold(
    folder: Folder,
    from: Region,
    source: Selection,
    to: Region,
    target: Selection,
    olds: Region | null,
    lent: Body | null,
  ): void {
    if (from.buffer === to.buffer || !this.isWorthFetching(folder, source, to, target)) {
      this.foldAsTheyLie(folder, from, source, to, target, olds);
      return lent?.fetch(null, IGNORE);
    }
    const picked = source.contiguous ? source.packed : source;
    const stage = this.stock.take(picked.end * this.nodeBytes);
    copyRegion(this.slice(from, source.contiguous ? source.first : 0, picked.end), stage);
    lent?.fetch(null, IGNORE);
    // SIMD can gather, but not scatter.
    const inverse = source.contiguous && target.starts && !olds ? target.unshuffled : null;
    this.foldAsTheyLie(folder, stage, inverse?.places ?? picked, to, inverse?.distinct ?? target, olds);
    this.stock.give(stage);
  }

  /** Whether to copy all of the source's stretch into the heap, where WebAssembly can pick from it. */
  private isWorthFetching({ code }: Folder, source: Selection, to: Region, target: Selection): boolean {
    const { nodes, end, contiguous } = source;
    if (code > REPLACE || (this.type === FLOATS && nodes * this.nodeBytes < MIN_BYTES_TO_FETCH)) return false;
    const run = gcd(source.run, target.run);
    if (code === REPLACE && (run === nodes || run * this.nodeBytes >= MIN_LONG_RUN_BYTES)) return false;
    return (contiguous || end <= 2 * nodes) && elementKernels().exportsIn(to.buffer) !== undefined;
  }

  private foldAsTheyLie(
    folder: Folder,
    from: Region,
    source: Selection,
    to: Region,
    target: Selection,
    olds: Region | null,
  ): void {
    const { code } = folder;
    const copies = code === REPLACE && !olds;
    const run = gcd(source.run, target.run);
    if (copies && run === source.nodes)
      return copyRegion(this.slice(from, source.first, run), this.slice(to, target.first, run));
    if (this.inPlace(code, from, source, to, target, olds)) return;
    if (copies && run * this.nodeBytes >= MIN_LONG_RUN_BYTES) {
      for (let k = 0, read = source.cut(run), written = target.cut(run); k < source.nodes / run; k++)
        copyRegion(this.slice(from, read.startOf(k), run), this.slice(to, written.startOf(k), run));
    } else if (copies || (code === SUM && this.type === FLOATS && !olds)) {
      this.loop(from, source.cut(run), to, target.cut(run), !copies);
    } else {
      const stage = this.stock.take(source.nodes * this.nodeBytes);
      this.copy(from, source, stage, source.packed);
      const done =
        this.inPlace(code, stage, source.packed, to, target, olds) || this.aside(code, stage, to, target, olds);
      if (!done) this.foldInRounds(folder, stage, to, target, olds);
      this.stock.give(stage);
    }
  }

  /** For targets that WebAssembly cannot reach: it works on a copy. Returns whether it could. */
  private aside(op: number, packed: Region, to: Region, target: Selection, olds: Region | null): boolean {
    if (op > REPLACE) return false;
    const { distinct, places } = target.compacted;
    const held = this.stock.take(distinct.nodes * this.nodeBytes);
    this.copy(to, distinct, held, distinct.packed);
    const done = this.inPlace(op, packed, target.packed, held, places, olds);
    if (done) this.copy(held, distinct.packed, to, distinct);
    this.stock.give(held);
    return done;
  }

  /** For the user's own operations, which are called as seldom as can be. */
  private foldInRounds(folder: Folder, packed: Region, to: Region, target: Selection, olds: Region | null): void {
    const { stock, nodeBytes } = this;
    const { distinct, turns, sizes } = target.rounds;
    const [held, terms] = [stock.take(distinct.nodes * nodeBytes), stock.take(turns.nodes * nodeBytes)];
    this.copy(to, distinct, held, distinct.packed);
    this.copy(packed, turns, terms, turns.packed);
    for (let round = 0, first = 0; round < sizes.length; first += sizes[round++]) {
      const into = this.slice(held, 0, sizes[round]);
      // The packed terms have been copied, so their memory can keep what each edge finds.
      if (olds) copyRegion(into, this.slice(packed, first, sizes[round]));
      folder.fold(this.strand.round, into, this.slice(terms, first, sizes[round]));
    }
    if (olds) this.copy(packed, turns.packed, olds, turns);
    this.copy(held, distinct.packed, to, distinct);
    stock.give(held);
    stock.give(terms);
  }

  /** In WebAssembly, if everything lies in one segment of this rank's heap. Returns whether it did. */
  private inPlace(
    op: number,
    from: Region,
    source: Selection,
    to: Region,
    target: Selection,
    olds: Region | null,
  ): boolean {
    const { buffer } = to;
    if (op > REPLACE || from.buffer !== buffer || (olds !== null && olds.buffer !== buffer)) return false;
    const kernels = elementKernels().exportsIn(buffer);
    if (!kernels) return false;
    const { nodeBytes, stock } = this;
    const run = gcd(source.run, target.run);
    const [read, written] = [source.cut(run), target.cut(run)];
    const fromList = read.starts && stock.listOf(read.starts);
    const toList = written.starts && stock.listOf(written.starts);
    if ((fromList && fromList.buffer !== buffer) || (toList && toList.buffer !== buffer)) return false;
    kernels.combineRuns(
      from.byteOffset + read.first * nodeBytes,
      fromList?.byteOffset ?? 0,
      read.step * nodeBytes,
      to.byteOffset + written.first * nodeBytes,
      toList?.byteOffset ?? 0,
      written.step * nodeBytes,
      source.nodes / run,
      run * nodeBytes,
      op,
      olds?.byteOffset ?? 0,
      this.type.code,
    );
    return true;
  }

  private loop(from: Region, source: Selection, to: Region, target: Selection, adds: boolean): void {
    const { type, block } = this;
    if (type === FLOATS) {
      const read = new Float64Array(from.buffer, from.byteOffset, source.end * block);
      return moveFloats(
        read,
        source,
        new Float64Array(to.buffer, to.byteOffset, target.end * block),
        target,
        block,
        adds,
      );
    }
    const Unit = type.bytes >= 4 ? Int32Array : type.bytes === 2 ? Int16Array : Int8Array;
    const width = this.nodeBytes / Unit.BYTES_PER_ELEMENT;
    const read = new Unit(from.buffer as ArrayBuffer, from.byteOffset, source.end * width);
    moveIntegers(read, source, new Unit(to.buffer as ArrayBuffer, to.byteOffset, target.end * width), target, width);
  }
}
