import { LOCAL, rootOf, type Coherence, type Entry } from '@starloom/coherence';
import { sliceOf, type Endpoint, type Parts } from '@starloom/comm';
import { UsageError, checkInteger, show } from '@starloom/diagnostics';
import {
  Kind,
  Layout,
  MAX_ELEMENTS,
  cloneRegion,
  elementTypeOf,
  regionOfArray,
  type Region,
  type TypedArray,
} from '@starloom/memory';
import { Access, type Subject } from '@starloom/scheduler';
import type { Network } from './network';

/** The data of a message or a collective, once it has been checked. */
export type Operand =
  | { readonly subject: Entry; readonly coherence: Coherence; readonly array: null }
  | { readonly subject: Subject; readonly array: TypedArray };

class ArraySubject implements Subject {
  constructor(readonly layout: Layout) {}

  toString(): string {
    return `the ${this.layout.type.name} of ${this.layout.shape[0]}`;
  }
}

/** An owner may read its owned handle, but only a local one may be changed. */
export function checkOperand(network: Network, call: string, data: unknown, changes: boolean): Operand {
  const found = network.findHandle(call, data);
  if (!found) {
    const type = elementTypeOf(data);
    if (type)
      return {
        subject: new ArraySubject(new Layout(Kind.Vector, type, [(data as TypedArray).length])),
        array: data as TypedArray,
      };
    throw new UsageError(`${call} takes a handle or a typed array, not ${show(data)}. Plain data goes in an rt.value.`);
  }
  const { entry, coherence } = found;
  if (entry.owner === LOCAL || (!changes && coherence.replay.keeps(entry)))
    return { subject: entry, coherence, array: null };
  throw new UsageError(
    changes
      ? `A message cannot be received into ${entry}: it is owned, and other ranks would not know that it had changed. ` +
          'Receive into a local handle, and copy that with a task placed on this rank.'
      : `Rank ${coherence.replay.rank} cannot send ${entry}, which rank ${entry.owner} owns. Give ${call} a local handle: one with no owner.`,
  );
}

/** Gives the operand its place in the graph. The node that uses it must be added before any other call. */
export function endpointOf(operand: Operand, access: Access): Endpoint {
  const { subject } = operand;
  if (operand.array !== null) return { subject, datum: null, region: regionOfArray(operand.array) };
  return { subject, datum: operand.coherence.visits.endpointOf(operand.subject, access), region: null };
}

export function mayOverlap(one: Operand, other: Operand): boolean {
  if (one.array !== null) return other.array !== null && shareBytes(one.array, other.array);
  return other.array === null && areKin(one.subject, other.subject);
}

function shareBytes(a: TypedArray, b: TypedArray): boolean {
  return (
    a.buffer === b.buffer && a.byteOffset < b.byteOffset + b.byteLength && b.byteOffset < a.byteOffset + a.byteLength
  );
}

function areKin(a: Entry, b: Entry): boolean {
  return a === b || (rootOf(a) === rootOf(b) && a.part?.partition !== b.part?.partition);
}

/** The same for a source, which is copied first if a target may overlap it. `release` follows the node. */
export function sourceBeside(
  source: Operand,
  ...targets: (Operand | null)[]
): { endpoint: Endpoint; release?: () => void } {
  const endpoint = endpointOf(source, Access.Read);
  if (!targets.some((target) => target !== null && mayOverlap(source, target))) return { endpoint };
  if (source.array !== null) return { endpoint: { ...endpoint, datum: null, region: cloneRegion(endpoint.region!) } };
  const { scheduler, copies } = source.coherence.replay;
  const datum = copies.duplicate(endpoint.datum!, scheduler.data.create(source.subject));
  return { endpoint: { subject: source.subject, datum, region: null }, release: () => scheduler.free([datum]) };
}

export function lengthOf({ subject: { layout } }: Operand): number {
  return layout.byteLength / layout.type.bytes;
}

/** How a buffer is shared out among ranks, in elements. */
export class Division {
  readonly counts: readonly number[];
  /** Where the last part ends. */
  readonly end: number;
  private readonly offsets: readonly number[];
  private readonly elementBytes: number;

  /** `each` is the count of every part, if `counts` is not given. `written`: its parts must not overlap. */
  constructor(
    call: string,
    buffer: Operand,
    size: number,
    each: number,
    counts: unknown,
    offsets: unknown,
    written: boolean,
  ) {
    const length = lengthOf(buffer);
    if (counts === undefined && each * size !== length) {
      const parts = Number.isInteger(each) ? `${size} parts of ${each}` : `${size} equal parts`;
      throw new UsageError(
        `In ${call}, ${buffer.subject} has ${length} elements, which are not ${parts}. Give counts if they differ.`,
      );
    }
    let end = 0;
    this.counts = counts === undefined ? Array<number>(size).fill(each) : checkCounts(call, 'counts', counts, size);
    this.offsets =
      offsets === undefined
        ? this.counts.map((count) => (end += count) - count)
        : checkCounts(call, 'offsets', offsets, size);
    this.elementBytes = buffer.subject.layout.type.bytes;
    this.end = this.counts.reduce((most, count, rank) => Math.max(most, this.offsets[rank] + count), 0);
    if (this.end > length)
      throw new UsageError(`In ${call}, the counts reach to element ${this.end}, but ${buffer.subject} has ${length}.`);
    if (written && offsets !== undefined && this.overlaps())
      throw new UsageError(`In ${call}, the offsets make parts of ${buffer.subject} overlap.`);
  }

  partsOf(whole: Region): Parts {
    const { counts, offsets, elementBytes } = this;
    return (rank) => sliceOf(whole, offsets[rank] * elementBytes, (offsets[rank] + counts[rank]) * elementBytes);
  }

  private overlaps(): boolean {
    const { counts, offsets } = this;
    const order = [...counts.keys()].filter((rank) => counts[rank] > 0).sort((a, b) => offsets[a] - offsets[b]);
    return order.some((rank, place) => offsets[rank] + counts[rank] > offsets[order[place + 1]]);
  }
}

export function checkCounts(call: string, what: string, counts: unknown, size: number): number[] {
  if ((counts as ArrayLike<unknown> | null)?.length !== size)
    throw new UsageError(`In ${call}, the ${what} must be ${size} numbers, one for each rank, not ${show(counts)}.`);
  return Array.from(counts as ArrayLike<unknown>, (count) =>
    checkInteger(`In ${call}, each of the ${what}`, count, 0, MAX_ELEMENTS),
  );
}

/** This rank's count in a buffer of its own, which may be longer. */
export function checkRoom(call: string, buffer: Operand, count: number): number {
  if (count <= lengthOf(buffer)) return count;
  throw new UsageError(
    `In ${call}, this rank's count is ${count}, but ${buffer.subject} has ${lengthOf(buffer)} elements.`,
  );
}
