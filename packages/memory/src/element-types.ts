import { types } from 'node:util';

const CONSTRUCTORS = [
  Float64Array,
  Float32Array,
  Int32Array,
  Uint32Array,
  Int16Array,
  Uint16Array,
  Int8Array,
  Uint8Array,
  Uint8ClampedArray,
  BigInt64Array,
  BigUint64Array,
] as const satisfies readonly TypedArrayConstructor[];

/** The arrays that a handle or a message may hold. */
export type TypedArray =
  | Float64Array
  | Float32Array
  | Int32Array
  | Uint32Array
  | Int16Array
  | Uint16Array
  | Int8Array
  | Uint8Array
  | Uint8ClampedArray
  | BigInt64Array
  | BigUint64Array;

/** The constructor of any of those arrays. */
export type TypedArrayConstructor =
  | Float64ArrayConstructor
  | Float32ArrayConstructor
  | Int32ArrayConstructor
  | Uint32ArrayConstructor
  | Int16ArrayConstructor
  | Uint16ArrayConstructor
  | Int8ArrayConstructor
  | Uint8ArrayConstructor
  | Uint8ClampedArrayConstructor
  | BigInt64ArrayConstructor
  | BigUint64ArrayConstructor;

/** The arrays that a constructor makes, on any kind of buffer. */
export type ArrayOf<C extends TypedArrayConstructor> = C['prototype'];

export interface ElementType {
  /** Its place in `ELEMENT_TYPES`: how it is written in shared memory and in messages. */
  readonly code: number;
  readonly name: string;
  readonly bytes: number;
  readonly array: new (buffer: ArrayBufferLike, byteOffset: number, length: number) => TypedArray;
}

export const ELEMENT_TYPES: readonly ElementType[] = CONSTRUCTORS.map((array, code) => ({
  code,
  name: array.name,
  bytes: array.BYTES_PER_ELEMENT,
  array,
}));

// By name, because a constructor from another realm (jest's sandbox) is another object.
const BY_NAME = new Map(ELEMENT_TYPES.map((type) => [type.name, type]));

export function elementTypeFor(constructor: unknown): ElementType | undefined {
  return typeof constructor === 'function' ? BY_NAME.get(constructor.name) : undefined;
}

export function elementTypeOf(array: unknown): ElementType | undefined {
  return types.isTypedArray(array) ? BY_NAME.get(array[Symbol.toStringTag]) : undefined;
}
