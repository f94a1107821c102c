import { readFileSync } from 'node:fs';
import path from 'node:path';
import { elementTypeOf, type ElementType, type TypedArray } from './element-types';
import { product, type Matrix, type Tensor } from './layout';
import { contiguous, fillArray, regionOfArray, type Region } from './region';
import { HeapKernels } from './wasm-kernels';

export const REDUCTIONS = ['sum', 'prod', 'min', 'max'] as const;
/** A built-in fold for mode `'reduce'`: `'sum'`, `'prod'`, `'min'` or `'max'`. */
export type Reduction = (typeof REDUCTIONS)[number];

export const OPERATIONS = [...REDUCTIONS, 'and', 'or', 'xor', 'minLoc', 'maxLoc', 'replace'] as const;

/** Memory outside the heap goes through WebAssembly's in pieces that stay in the cache. */
const STAGED_BYTES = 2 ** 17;

export type DenseView = TypedArray | Matrix<TypedArray> | Tensor<TypedArray>;

// It stands for the two bigint arrays as well.
type Numbers = Float64Array;

const elementsOf = (view: DenseView): Numbers => ('data' in view ? view.data : view) as Numbers;

/** Its runs of elements without gaps. */
export function runsOf(view: DenseView): Numbers[] {
  const data = elementsOf(view);
  if (!('data' in view)) return [data];
  const [rows, length, stride] =
    'rows' in view
      ? [view.rows, view.cols, view.stride]
      : [view.shape[0], product(view.shape.slice(1)), view.strides[0]];
  if (stride === length) return [data];
  return Array.from({ length: rows }, (_, row) => data.subarray(row * stride, row * stride + length));
}

function identityOf(op: Reduction, { name, bytes }: ElementType): number | bigint {
  if (name.startsWith('Float')) return { sum: 0, prod: 1, min: Infinity, max: -Infinity }[op];
  const range = 1n << BigInt(8 * bytes);
  const lowest = name.includes('Uint') ? 0n : -range / 2n;
  const identity = { sum: 0n, prod: 1n, min: lowest + range - 1n, max: lowest }[op];
  return bytes === 8 ? identity : Number(identity);
}

export function fillIdentity(op: Reduction, view: DenseView): void {
  const identity = identityOf(op, elementTypeOf(elementsOf(view))!);
  for (const run of runsOf(view)) fillArray(run, identity as number);
}

let loaded: HeapKernels | undefined;

/** The loops of assembly/index.ts. */
export function elementKernels(): HeapKernels {
  return (loaded ??= new HeapKernels(readFileSync(path.join(__dirname, 'kernels.wasm'))));
}

/** into = into op from, on single runs. `op` indexes `OPERATIONS`, and is not `'replace'`. */
export function combineRegions(op: number, type: ElementType, into: Region, from: Region): void {
  const kernels = elementKernels();
  const inPlace = from.buffer === into.buffer ? kernels.exportsIn(into.buffer) : undefined;
  if (inPlace) return void inPlace.combine(from.byteOffset, into.byteOffset, into.rowBytes, type.code, op);
  for (let at = 0; at < into.rowBytes; at += STAGED_BYTES) {
    const bytes = Math.min(STAGED_BYTES, into.rowBytes - at);
    kernels.call(
      'combine',
      [from, into].map(({ buffer, byteOffset }) => new Uint8Array(buffer, byteOffset + at, bytes)),
      bytes,
      type.code,
      op,
    );
  }
}

/** The same on views, of which `from` has no gaps. */
export function combine(op: Reduction, into: DenseView, from: DenseView): void {
  const source = elementsOf(from);
  let at = source.byteOffset;
  for (const run of runsOf(into)) {
    combineRegions(
      OPERATIONS.indexOf(op),
      elementTypeOf(source)!,
      regionOfArray(run),
      contiguous(source.buffer, at, run.byteLength),
    );
    at += run.byteLength;
  }
}
