import type { ArrayView, Csr, Matrix, Tensor, TypedArray, Value } from '@starloom/memory';

/** @inline */
type ChangingMode = 'w' | 'rw' | 'commute' | 'reduce' | 'scratch';
/** @inline */
type SingleMode = 'r' | ChangingMode;
/** What a task does with a handle. With `[]`, the argument is an array of handles. */
export type Mode = SingleMode | `${SingleMode}[]`;

/** @inline */
type Mutators = 'set' | 'fill' | 'copyWithin' | 'sort' | 'reverse' | 'subarray';

/** `In` of a typed array: it has no way to set an element. */
export type ReadonlyTypedArray<T extends TypedArray> = Omit<T, Mutators | number> & {
  readonly [index: number]: T[number];
  /** A part of it, which is read-only too. */
  subarray(begin?: number, end?: number): ReadonlyTypedArray<T>;
};

/** `In` of a matrix. */
export interface ReadonlyMatrix<T extends TypedArray> extends Omit<Matrix<T>, 'data'> {
  readonly data: ReadonlyTypedArray<T>;
}

/** `In` of a tensor. */
export interface ReadonlyTensor<T extends TypedArray> extends Omit<Tensor<T>, 'data'> {
  readonly data: ReadonlyTypedArray<T>;
}

/** `In` of a CSR matrix. */
export interface ReadonlyCsr<T extends TypedArray> extends Pick<Csr<T>, 'rows' | 'cols'> {
  readonly rowStart: ReadonlyTypedArray<Int32Array>;
  readonly columns: ReadonlyTypedArray<Int32Array>;
  readonly values: ReadonlyTypedArray<T>;
}

/** The deeply read-only form of a view: what a kernel gets for `'r'`. */
export type In<V> = V extends TypedArray
  ? ReadonlyTypedArray<V>
  : V extends Matrix<infer T>
    ? ReadonlyMatrix<T>
    : V extends Tensor<infer T>
      ? ReadonlyTensor<T>
      : V extends Csr<infer T>
        ? ReadonlyCsr<T>
        : V extends Map<infer K, infer E>
          ? ReadonlyMap<K, In<E>>
          : V extends Set<infer E>
            ? ReadonlySet<In<E>>
            : V extends Date | RegExp
              ? V
              : { readonly [K in keyof V]: In<V[K]> };

declare const VIEW: unique symbol;

/** Something that a kernel sees as `V`. */
export interface Operand<V = unknown> {
  /** @hidden */
  readonly [VIEW]: V;
}

// eslint-disable-next-line @typescript-eslint/no-explicit-any -- no other type lets every kernel's parameters match
export type Kernel = (...args: any[]) => unknown;

/** The modes that suit a parameter. */
type ModesFor<P> = unknown extends P
  ? Mode
  : [P] extends [ArrayView]
    ? ChangingMode
    : [P] extends [In<ArrayView>]
      ? 'r'
      : [P] extends [readonly (infer Element)[]]
        ? `${Extract<ModesFor<Element>, SingleMode>}[]`
        : [P] extends [Value]
          ? IsReadonly<P> extends true
            ? 'r'
            : ChangingMode
          : [P] extends [undefined | void]
            ? SingleMode
            : never;

/** What to do about mode `M`, on a parameter that takes only the modes `Suited`. */
type Advice<M, Suited> = [Suited] extends [never]
  ? 'put the views first: the parameter for this mode is not a typed array, Matrix, Tensor, Csr or Value'
  : [M, Suited] extends [SingleMode, `${string}[]`]
    ? 'add [] to the mode, since its parameter is an array of views'
    : [M, Suited] extends [`${string}[]`, SingleMode]
      ? 'declare the parameter as an array of views, or take [] off the mode'
      : M extends 'r'
        ? "mode 'r' gives a read-only view: wrap the parameter's type in In<>, as in In<Float64Array>"
        : M extends 'r[]'
          ? "mode 'r[]' gives read-only views: wrap their type in In<>, as in In<Float64Array>[]"
          : "this mode writes: take In<> off the parameter's type, or use mode 'r'";

/** The sentence is in an object, since the compiler would show a mode that is also another string as `never`. */
type CheckMode<M, P> = [M] extends [ModesFor<P>]
  ? unknown
  : Mode extends M
    ? ModesFor<P>
    : { fix: Advice<M, ModesFor<P>> };

/** Assignability overlooks `readonly`, but the identity of two conditional types does not. */
type IsReadonly<P> = (<T>() => T extends P ? 1 : 2) extends <T>() => T extends Readonly<P> ? 1 : 2 ? true : false;

type OperandFor<M, P> = M extends `${string}[]`
  ? readonly Operand<P extends readonly (infer E)[] ? E : P>[]
  : Operand<P>;

export type CheckModes<M extends readonly Mode[], P extends unknown[]> = {
  readonly [I in keyof M]: I extends keyof P
    ? CheckMode<M[I], P[I]>
    : number extends P['length']
      ? CheckMode<M[I], P[number]>
      : { fix: 'give the kernel a parameter for each mode' };
};

type Rest<P extends unknown[]> = P extends [unknown?, ...infer Others] ? Others : P;

/** A handle for each mode, and then the kernel's other parameters. */
export type Arguments<M extends readonly Mode[], P extends unknown[]> = M extends readonly [
  infer First,
  ...infer Others,
]
  ? [OperandFor<First, P[0]>, ...Arguments<Extract<Others, readonly Mode[]>, Rest<P>>]
  : P;

/** For a codelet's `with`. */
export interface TaskOptions {
  /** Higher runs first. The default is 0. */
  readonly priority?: number;
  /** Runs the task on this rank. */
  readonly rank?: number;
  /** Runs the task on the owner of this handle. */
  readonly on?: Operand;
  /** Shown in errors, in place of the codelet's export name. */
  readonly name?: string;
  /** If it fires before the task starts, the task and its dependants reject with its reason. */
  readonly signal?: AbortSignal;
  /** How often a kernel that throws is called again, each time on the data as it was. */
  readonly retries?: number;
  /** For a codelet that has a WGSL version. With `'auto'`, the default, a task goes where it will finish first. */
  readonly device?: 'cpu' | 'gpu' | 'auto';
}

/** For `codelet` and `gpuCodelet`. */
export interface CodeletOptions extends TaskOptions {
  /** The kernel sets every element of its `'w'` handles, so their old values need not travel. */
  readonly overwrites?: boolean;
}

declare const SIGNATURE: unique symbol;

/** A kernel with its modes. `A` is what `submit` takes after it, and `R` is its result. */
export interface Codelet<A extends unknown[] = never, R = unknown> {
  /** @hidden */
  readonly [SIGNATURE]: (...args: A) => R;
  /** A reusable variant, with these options on top of this one's. */
  with(options: TaskOptions): Codelet<A, R>;
}
