import { UsageError, checkInteger, show } from '@starloom/diagnostics';
import { elementTypeOf, type ElementType, type TypedArray } from './element-types';
import {
  Kind,
  Layout,
  MAX_AXES,
  MAX_ELEMENTS,
  csrIndexBytes,
  product,
  type Csr,
  type Matrix,
  type Tensor,
} from './layout';
import { byteLengthOf, contiguous, copyRegion, regionOfArray, regionToFill, strided, type Region } from './region';

/** The user's own data: what it is, and the pieces of memory that make up its compact form, in order. */
export interface UserData {
  readonly layout: Layout;
  readonly pieces: readonly Region[];
}

type Given = Partial<Matrix<TypedArray> & Tensor<TypedArray> & Csr<TypedArray>>;

export function checkShape(what: string, shape: unknown): number[] {
  if (!Array.isArray(shape) || shape.length < 1 || shape.length > MAX_AXES) {
    throw new UsageError(`${what} must be an array of 1 to ${MAX_AXES} numbers, not ${show(shape)}.`);
  }
  return shape.map((extent) => checkInteger(`Each of ${what.toLowerCase()}`, extent, 0, MAX_ELEMENTS));
}

/** Checks a typed array, matrix, tensor or CSR matrix. */
export function examine(call: string, data: unknown): UserData {
  const arrayType = elementTypeOf(data);
  if (arrayType) {
    const array = data as TypedArray;
    return { layout: new Layout(Kind.Vector, arrayType, [array.length]), pieces: [regionOfArray(array)] };
  }
  const given = (data ?? {}) as Given;
  const type = elementTypeOf(given.data ?? given.values);
  if (!type)
    throw new UsageError(
      `${call} takes a typed array, or a matrix, tensor or CSR matrix made of them, not ${show(data)}.`,
    );
  if (given.data && given.shape) {
    const shape = checkShape(`${call}: the tensor's shape`, given.shape);
    const strides = checkShape(
      `${call}: the tensor's strides`,
      given.strides ?? shape.map((_, axis) => product(shape.slice(axis + 1))),
    );
    if (strides.length !== shape.length)
      throw new UsageError(`${call}: the tensor needs a stride for each of its ${shape.length} axes.`);
    return examineDense(call, new Layout(Kind.Tensor, type, shape), given.data, strides);
  }
  const rows = checkInteger(`${call}: the matrix's rows`, given.rows, 0, MAX_ELEMENTS);
  const cols = checkInteger(`${call}: the matrix's cols`, given.cols, 0, MAX_ELEMENTS);
  if (!given.data) return examineCsr(call, type, { ...given, rows, cols } as Csr<TypedArray>);
  const stride = checkInteger(`${call}: the matrix's stride`, given.stride ?? cols, cols, MAX_ELEMENTS);
  return examineDense(call, new Layout(Kind.Matrix, type, [rows, cols]), given.data, [stride, 1]);
}

function examineDense(call: string, layout: Layout, data: TypedArray, strides: number[]): UserData {
  const { shape, type } = layout;
  if (layout.byteLength === 0) return { layout, pieces: [contiguous(data.buffer, data.byteOffset, 0)] };
  const needed = shape.reduce((last, extent, axis) => last + (extent - 1) * strides[axis], 1);
  if (data.length < needed) {
    throw new UsageError(
      `${call}: a ${layout} with strides ${strides.join(', ')} needs ${needed} elements, but its data has ${data.length}.`,
    );
  }
  // The innermost axes that have no gaps form a run, the next one its rows, and any others the pieces.
  let axis = shape.length - 1;
  let run = 1;
  for (; axis >= 0 && (strides[axis] === run || shape[axis] === 1); axis--) run *= shape[axis];
  let starts = [0];
  for (let outer = 0; outer < axis; outer++) {
    starts = starts.flatMap((start) =>
      Array.from({ length: shape[outer] }, (_, index) => start + index * strides[outer]),
    );
  }
  const [rows, stride] = axis < 0 ? [1, run] : [shape[axis], strides[axis]];
  const pieceAt = (start: number): Region =>
    strided(data.buffer, data.byteOffset + start * type.bytes, rows, run * type.bytes, stride * type.bytes);
  return { layout, pieces: starts.map(pieceAt) };
}

function examineCsr(
  call: string,
  type: ElementType,
  { rows, cols, rowStart, columns, values }: Csr<TypedArray>,
): UserData {
  const refuse = (problem: string): never => {
    throw new UsageError(`${call}: the CSR matrix's ${problem}.`);
  };
  if ([rowStart, columns].some((array) => elementTypeOf(array)?.name !== 'Int32Array'))
    refuse('rowStart and columns must be Int32Arrays');
  const entries = values.length;
  if (columns.length !== entries) refuse(`columns has ${columns.length} elements, but its values has ${entries}`);
  if (
    rowStart.length !== rows + 1 ||
    rowStart[0] !== 0 ||
    rowStart[rows] !== entries ||
    rowStart.some((start, row) => start > rowStart[row + 1])
  ) {
    refuse(`rowStart must have ${rows + 1} elements, which rise from 0 to ${entries}`);
  }
  const outside = columns.find((col) => col < 0 || col >= cols);
  if (outside !== undefined) refuse(`columns must be from 0 to ${cols - 1}, not ${outside}`);
  const padding = new Uint8Array(csrIndexBytes(rows, entries) - rowStart.byteLength - columns.byteLength);
  return {
    layout: new Layout(Kind.Csr, type, [rows, cols, entries]),
    pieces: [rowStart, columns, padding, values].map(regionOfArray),
  };
}

/** A copy of pieces, end to end, in a buffer of its own. */
export function joinPieces(pieces: readonly Region[]): Region {
  const whole = regionToFill(pieces.reduce((sum, piece) => sum + byteLengthOf(piece), 0));
  copyPieces(pieces, whole, 'gather');
  return whole;
}

/** Copies between pieces and the region that holds them end to end, or in its rows. */
export function copyPieces(pieces: readonly Region[], whole: Region, direction: 'gather' | 'scatter'): void {
  const copy = direction === 'gather' ? copyRegion : (piece: Region, part: Region): void => copyRegion(part, piece);
  if (pieces.length === 1) return copy(pieces[0], whole);
  const compact = whole.rows === 1 ? whole : regionToFill(byteLengthOf(whole));
  if (compact !== whole && direction === 'scatter') copyRegion(whole, compact);
  let at = compact.byteOffset;
  for (const piece of pieces) {
    copy(piece, contiguous(compact.buffer, at, byteLengthOf(piece)));
    at += byteLengthOf(piece);
  }
  if (compact !== whole && direction === 'gather') copyRegion(compact, whole);
}
