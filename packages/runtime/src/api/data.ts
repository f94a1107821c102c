import type {
  ArrayOf,
  Csr,
  Matrix,
  Reduction,
  Tensor,
  TypedArray,
  TypedArrayConstructor,
  Value,
} from '@starloom/memory';
import type { Codelet, Operand } from '@starloom/scheduler';

/** Data that the runtime looks after. A kernel sees it as `V`. */
export interface Handle<V = unknown> extends Operand<V>, Disposable, AsyncDisposable {
  /** The rank whose value counts, or undefined if each rank has its own. */
  readonly owner: number | undefined;
  /** The number by which ranks know an owned handle. */
  readonly tag: number | undefined;
  readonly name: string | undefined;
  /** A value counts as one byte. */
  readonly byteLength: number;
  readonly shape: readonly number[];
  /** A child's position in its parent, along each axis. Zeros for any other handle. */
  readonly offset: readonly number[];
  /** Whether this rank holds, or has asked for, a current copy of data that it does not own. */
  readonly cached: boolean;
}

/** For any new handle. */
export interface HandleOptions {
  /** Makes it one datum for the whole job, kept by this rank. Without it, each rank has its own. */
  readonly owner?: number;
  /** In place of the tag that it would be dealt. It lets ranks skip the calls that do not concern them. */
  readonly tag?: number;
  /** Shown in errors. */
  readonly name?: string;
}

/** Codelets with modes `['w']` and `['rw', 'r']`. Folding must be associative and commutative. */
export interface Reducer<V> {
  readonly init: Codelet<[Operand<V>]>;
  readonly combine: Codelet<[Operand<V>, Operand<V>]>;
}

/** For `register` and `value`. */
export interface RegisterOptions<V = never> extends HandleOptions {
  /** How accumulators of mode `'reduce'` start and fold. */
  readonly reduce?: Reduction | Reducer<NoInfer<V>>;
}

/** For `vector`, `matrix` and `tensor`. */
export interface DataOptions<
  C extends TypedArrayConstructor = Float64ArrayConstructor,
  V = ArrayOf<C>,
> extends RegisterOptions<V> {
  /** The default is `Float64Array`. */
  readonly type?: C;
}

/** Splits along the first axis: evenly, or as given. */
export type RowSplit = { readonly parts: number } | { readonly sizes: ArrayLike<number> };

/** For `partition`. */
export interface PartitionOptions {
  /** Spreads the children over ranks. `j` is 0 unless they are tiles. */
  readonly owner?: (i: number, j: number) => number;
}

/** A handle that `rebalance` has migrated. */
export interface Move<H> {
  readonly handle: H;
  readonly from: number;
  readonly to: number;
}

/** A matrix of the user's. Its stride is `cols` unless given. */
export type MatrixInput<T extends TypedArray> = Omit<Matrix<T>, 'stride'> & { readonly stride?: number };

/** A tensor of the user's. It has no gaps unless strides are given. */
export type TensorInput<T extends TypedArray> = Omit<Tensor<T>, 'strides'> & { readonly strides?: readonly number[] };

/** What `read` gives for a handle that kernels see as `V`. */
export type Readable<V> = V extends Value<infer T> ? T : V;

/** What `write` takes for it. */
export type Writable<V> =
  V extends Matrix<infer T>
    ? MatrixInput<T> | T
    : V extends Tensor<infer T>
      ? TensorInput<T> | T
      : V extends Csr<infer T>
        ? Csr<T>
        : Readable<V>;

/** The same kind of array on any buffer: `Float64Array` for `Float64Array<ArrayBuffer>` or a subclass. */
export type Plain<T extends TypedArray> = Extract<TypedArray, { [Symbol.toStringTag]: T[typeof Symbol.toStringTag] }>;
