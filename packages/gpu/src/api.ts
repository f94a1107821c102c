import type { Csr, In, Matrix, Mode, Operand, Tensor, TypedArray } from '@starloom/runtime';

/** A type of number in WGSL. */
export type Scalar = 'f32' | 'i32' | 'u32';

/** The element type of a handle's array in WGSL. A token has no array, and a CSR matrix has three functions instead. */
export type HandleType = Scalar | `vec${2 | 4}<${Scalar}>` | `atomic<${'i32' | 'u32'}>` | `csr<${Scalar}>` | 'token';

/** A handle's size, as `workgroups` gets it and as the shader finds it in `args`. */
export interface Extent {
  /** Of its array in WGSL, or the entries of a CSR matrix. */
  readonly length: number;
  /** The first axis, and the product of the others. */
  readonly rows: number;
  readonly cols: number;
}

/** The count of a dispatch, along up to three dimensions. */
export type Workgroups = number | readonly [x: number, y?: number, z?: number];

/** A codelet's WGSL version. */
export interface Shader<M extends readonly Mode[] = readonly Mode[]> {
  /** A name and a type for each mode, in order. Starloom declares these bindings. */
  readonly handles: Readonly<Record<string, HandleType>>;
  /** The same for the arguments after the handles. They are the fields of the uniform `args`. */
  readonly numbers?: Readonly<Record<string, Scalar>>;
  /** It defines `fn each(i: u32)` or, with `workgroups`, the compute entry point `main`. */
  readonly wgsl: string;
  /** How many workgroups of `main` a task dispatches. */
  readonly workgroups?: (...args: [...{ [I in keyof M]: Extent }, ...number[]]) => Workgroups;
}

type Bindable<T extends TypedArray = Float32Array | Int32Array | Uint32Array> =
  T | Matrix<T> | Tensor<T> | In<Csr<T>> | undefined;

/** What `submit` takes for a codelet that has no kernel to say more. */
export type ShaderArguments<M extends readonly Mode[]> = [
  ...{ -readonly [I in keyof M]: Operand<Bindable> },
  ...number[],
];

/** For `configureGpu`. */
export interface GpuOptions {
  /** How much this rank may keep on the device. Without it, the device is filled until it refuses. */
  readonly memoryBytes?: number;
  /** Part of the name of the adapter to use. A software adapter that is named counts as a GPU. */
  readonly adapter?: string;
}

/** An adapter, and its limits. */
export interface DeviceInfo {
  readonly name: string;
  readonly vendor: string;
  /** Whether it only imitates a GPU. */
  readonly software: boolean;
  readonly maxHandleBytes: number;
  /** In one task. */
  readonly maxHandles: number;
  /** Along each dimension of a dispatch. */
  readonly maxWorkgroups: number;
}
