import type { Received } from '@starloom/comm';
import type { OPERATIONS, TypedArray } from '@starloom/memory';
import type { ReadonlyTypedArray, Task } from '@starloom/scheduler';
import type { Handle } from './data';
import type { GridHaloOptions, Halo } from './forests';

/** A send or a receive under way. With a handle, it need not be awaited. */
export type Transfer<T = void> = Task<T>;

/** For `send`. */
export interface SendOptions {
  /** Any safe integer from 0. The default is 0. */
  readonly tag?: number;
  /** Among sends that are ready together, higher goes first. The default is 0. */
  readonly priority?: number;
  /** The send ends only once it has been received. */
  readonly sync?: boolean;
}

/** For `recv`. */
export interface ReceiveOptions {
  /** The default is 0. It may be `ANY`. */
  readonly tag?: number;
  /** With false, the data may land in a handle before earlier tasks on it have ended. */
  readonly ordered?: boolean;
}

/** `'sum'`, `'prod'`, `'min'`, `'max'`, `'and'`, `'or'`, `'xor'`, `'minLoc'`, `'maxLoc'` or `'replace'`. */
export type Operation = (typeof OPERATIONS)[number];

/** Folds `from`, which stands for higher ranks, into `into`; or returns the result. It need not be commutative. */
export type ArrayOperation<T extends TypedArray> = Operation | ((into: T, from: T) => T | void);
/** Folds two numbers or bigints. It need not be commutative. */
export type ScalarOperation<T> = Exclude<Operation, 'minLoc' | 'maxLoc'> | ((lower: T, higher: T) => T);
/** A typed array, or a handle of a vector, matrix or tensor. */
export type Dense = TypedArray | Handle<TypedArray | { readonly data: TypedArray }>;
export type ElementsOf<D> = Extract<
  D extends Handle<infer V> ? (V extends { readonly data: infer T } ? T : V) : D,
  TypedArray
>;

/** In elements, with one number for each rank. */
export interface PartOptions {
  readonly counts?: ArrayLike<number>;
  /** By default the parts lie end to end. */
  readonly offsets?: ArrayLike<number>;
}

/** In elements, with one number for each rank. By default the parts are equal, and lie end to end. */
export interface AllToAllOptions {
  readonly sendCounts?: ArrayLike<number>;
  readonly recvCounts?: ArrayLike<number>;
  readonly sendOffsets?: ArrayLike<number>;
  readonly recvOffsets?: ArrayLike<number>;
}

/** Where data may be received: a local handle, or an array that is left alone until then. */
export type Incoming = Handle | TypedArray;

type ReceivedFrom<Source> = null extends Source ? Received : Received & { readonly source: number };

/** What may be sent. */
export type Outgoing = Handle | TypedArray | ReadonlyTypedArray<TypedArray>;

/** Explicit messages between ranks. They are matched in the order of the calls. A null peer makes a call do nothing. */
export interface Communicator extends Disposable, AsyncDisposable {
  readonly rank: number;
  readonly size: number;
  /** Ranks of one process share memory. */
  processOf(rank: number): number;
  /** `data` is a local handle, one that this rank owns, or an array that is left alone until the send has ended. */
  send(data: Outgoing, dest: number | null, options?: SendOptions): Transfer;
  /** `source` may be `ANY`. A message may be shorter than `data`. */
  recv<Source extends number | null>(
    data: Incoming,
    source: Source,
    options?: ReceiveOptions,
  ): Transfer<ReceivedFrom<Source>>;
  /** Both at once, which cannot deadlock. `from` may be `into`. */
  sendRecv<Source extends number | null>(
    from: Outgoing,
    dest: number | null,
    into: Incoming,
    source: Source,
    options?: Pick<SendOptions, 'tag'>,
  ): Transfer<ReceivedFrom<Source>>;

  /** Ends once every rank has called it. It does not wait for tasks. */
  barrier(): Transfer;
  /** The root's data goes to all. */
  broadcast(data: Incoming, root: number): Transfer;
  /** Each rank gets its part of the root's `from`, which may be null elsewhere. */
  scatter(from: Outgoing | null, into: Incoming, root: number, options?: PartOptions): Transfer;
  /** The root's `into`, which may be null elsewhere, gets each rank's part. */
  gather(from: Outgoing, into: Incoming | null, root: number, options?: PartOptions): Transfer;
  /** Every rank gets every part, in the order of the ranks. */
  allGather(from: Outgoing, into: Incoming, options?: Pick<PartOptions, 'counts'>): Transfer;
  /** Each rank sends a part to each. */
  allToAll(from: Outgoing, into: Incoming, options?: AllToAllOptions): Transfer;
  /** Folds a number from each rank. Every rank gets the same bits. */
  allReduce(value: number, op: ScalarOperation<number>): Transfer<number>;
  /** The same for 64-bit bigints. */
  allReduce(value: bigint, op: ScalarOperation<bigint>): Transfer<bigint>;
  /** The same for each element, in place. */
  allReduce<D extends Dense>(data: D, op: ArrayOperation<ElementsOf<D>>): Transfer;
  /** Folds a number from each rank, and gives the result on the root. */
  reduce(value: number, op: ScalarOperation<number>, root: number): Transfer<number | undefined>;
  /** The same for 64-bit bigints. */
  reduce(value: bigint, op: ScalarOperation<bigint>, root: number): Transfer<bigint | undefined>;
  /** The same for each element. Only the root's data changes. */
  reduce<D extends Dense>(data: D, op: ArrayOperation<ElementsOf<D>>, root: number): Transfer;
  /** Each rank gets the fold of the ranks up to and including itself. */
  scan(value: number, op: ScalarOperation<number>): Transfer<number>;
  /** The same for 64-bit bigints. */
  scan(value: bigint, op: ScalarOperation<bigint>): Transfer<bigint>;
  /** The same for each element, in place. */
  scan<D extends Dense>(data: D, op: ArrayOperation<ElementsOf<D>>): Transfer;
  /** Each rank gets its part of the fold. */
  reduceScatter<D extends Dense>(
    from: Outgoing,
    into: D,
    op: ArrayOperation<ElementsOf<D>>,
    options?: Pick<PartOptions, 'counts'>,
  ): Transfer;
  /** Gives a copy of the root's plain data. */
  broadcastValue<T>(value: T | null | undefined, root: number): Transfer<T>;
  /** Gives a copy of each rank's plain data. */
  allGatherValues<T>(value: T): Transfer<T[]>;

  /** Ranks of one color form a communicator, in the order of their keys. */
  split(color: number, key?: number): Promise<Communicator>;
  /** A rank whose color is null joins none. */
  split(color: number | null, key?: number): Promise<Communicator | null>;
  /** With `flat`, its collectives take no account of which ranks share a process. */
  dup(options?: { readonly flat?: boolean }): Promise<Communicator>;
  /** A 0 in `dims` is filled in. Ranks are renumbered so that each process holds a compact block. */
  cartesian(dims: readonly number[], options?: { readonly periodic?: boolean | readonly boolean[] }): Promise<Grid>;
  /** Every rank calls it. It ends after all that each has submitted. */
  free(): Transfer;
}

/** A communicator whose ranks have coordinates, of which the last changes fastest. */
export interface Grid extends Communicator {
  readonly dims: readonly number[];
  readonly periodic: readonly boolean[];
  readonly coords: readonly number[];
  /** The coordinates of any rank. */
  coordsOf(rank: number): number[];
  /** Coordinates wrap in periodic dimensions. Null off the edge of any other. */
  rankOf(coords: readonly number[]): number | null;
  /** The ranks at `-by` and at `+by` along a dimension. The default is 1. */
  shift(dim: number, by?: number): { readonly source: number | null; readonly dest: number | null };
  /** The grid through this rank that has the kept dimensions: `[false, true]` gives its row. */
  sub(keep: readonly boolean[]): Promise<Grid>;
  /** Plans the exchange for row-major blocks that are padded with ghosts. Those off the edge stay untouched. */
  halo(options: GridHaloOptions): Promise<Halo>;
}
