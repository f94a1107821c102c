import { UsageError } from '@starloom/diagnostics';
import { ELEMENT_TYPES, type ElementType, type TypedArray } from './element-types';
import { unpackValue } from './packing';
import { strided, type Region } from './region';
import { roundUp } from './shared-memory';

/** Row-major: element (i, j) is `data[i * stride + j]`. */
export interface Matrix<T extends TypedArray = Float64Array> {
  readonly data: T;
  readonly rows: number;
  readonly cols: number;
  readonly stride: number;
}

/** Element (i, j, …) is `data[i * strides[0] + j * strides[1] + …]`. */
export interface Tensor<T extends TypedArray = Float64Array> {
  readonly data: T;
  readonly shape: readonly number[];
  readonly strides: readonly number[];
}

/** Compressed sparse rows: row i has the entries from `rowStart[i]` up to `rowStart[i + 1]`. */
export interface Csr<T extends TypedArray = Float64Array> {
  readonly rows: number;
  readonly cols: number;
  readonly rowStart: Int32Array;
  readonly columns: Int32Array;
  readonly values: T;
}

/** Plain data of changing size. A kernel may change it, or assign another. */
export interface Value<T = unknown> {
  value: T;
}

export type ArrayView = TypedArray | Matrix<TypedArray> | Tensor<TypedArray> | Csr<TypedArray>;
export type View = ArrayView | Value | undefined;

export const enum Kind {
  Vector,
  Matrix,
  Tensor,
  /** Its shape is rows, columns and entries. It lies as `rowStart`, `columns`, and then `values` on 8 bytes. */
  Csr,
  /** It lies packed, in as many bytes as that takes. */
  Value,
  Token,
}

/** Extents are kept in 32 bits. */
export const MAX_ELEMENTS = 2 ** 32 - 1;
export const MAX_AXES = 8;

export function product(extents: readonly number[]): number {
  let total = 1;
  for (const extent of extents) total *= extent;
  return total;
}

export function csrIndexBytes(rows: number, entries: number): number {
  return roundUp(4 * (rows + 1 + entries), 8);
}

/** What a datum is, apart from where it lies. */
export class Layout {
  /** A value counts as one byte, since only its holder knows its size. */
  readonly byteLength: number;

  constructor(
    readonly kind: Kind,
    readonly type: ElementType,
    readonly shape: readonly number[],
  ) {
    const elements = kind === Kind.Csr ? shape[2] : product(shape);
    if (elements > MAX_ELEMENTS) {
      throw new UsageError(`A ${this} has more than ${MAX_ELEMENTS} elements. Split it into several handles.`);
    }
    if (kind >= Kind.Value) this.byteLength = kind === Kind.Value ? 1 : 0;
    else this.byteLength = elements * type.bytes + (kind === Kind.Csr ? csrIndexBytes(shape[0], elements) : 0);
  }

  /** Whether it is nothing but elements, row after row. */
  get dense(): boolean {
    return this.kind <= Kind.Tensor;
  }

  equals(other: Layout): boolean {
    return (
      this.kind === other.kind &&
      this.type === other.type &&
      this.shape.length === other.shape.length &&
      this.shape.every((extent, axis) => extent === other.shape[axis])
    );
  }

  /** What a kernel sees of a datum that lies in `region`. */
  view(region: Region): View {
    const { kind, type, shape } = this;
    const { buffer, byteOffset } = region;
    if (kind === Kind.Vector) return new type.array(buffer, byteOffset, shape[0]);
    if (kind === Kind.Token) return undefined;
    if (kind === Kind.Value) return { value: unpackValue(region) };
    const [rows, cols, entries] = shape;
    if (kind === Kind.Csr) {
      const rowStart = new Int32Array(buffer, byteOffset, rows + 1);
      const columns = new Int32Array(buffer, byteOffset + rowStart.byteLength, entries);
      return {
        rows,
        cols,
        rowStart,
        columns,
        values: new type.array(buffer, byteOffset + csrIndexBytes(rows, entries), entries),
      };
    }
    const rowLength = kind === Kind.Matrix ? cols : product(shape.slice(1));
    const stride = region.rows > 1 ? region.strideBytes / type.bytes : rowLength;
    const data = new type.array(buffer, byteOffset, this.byteLength === 0 ? 0 : (rows - 1) * stride + rowLength);
    if (kind === Kind.Matrix) return { data, rows, cols, stride };
    const strides = shape.map((_, axis) => (axis === 0 ? stride : product(shape.slice(axis + 1))));
    return { data, shape: Object.freeze([...shape]), strides: Object.freeze(strides) };
  }

  /** Where a part lies, in a dense datum that lies in `region`. Only a matrix's parts may be narrower than it. */
  partOf(region: Region, [row, col = 0]: readonly number[], part: Layout): Region {
    const rows = part.shape[0];
    if (part.byteLength === 0) return strided(region.buffer, region.byteOffset, 0, 0, 0);
    const stride = region.rows > 1 ? region.strideBytes : this.byteLength / this.shape[0];
    return strided(
      region.buffer,
      region.byteOffset + row * stride + col * this.type.bytes,
      rows,
      part.byteLength / rows,
      stride,
    );
  }

  toString(): string {
    const { kind, type, shape } = this;
    if (kind >= Kind.Value) return kind === Kind.Value ? 'value' : 'token';
    if (kind === Kind.Vector) return `${type.name} vector of ${shape[0]}`;
    if (kind === Kind.Csr) return `${shape[0]} × ${shape[1]} ${type.name} CSR matrix of ${shape[2]} entries`;
    return `${shape.join(' × ')} ${type.name} ${kind === Kind.Matrix ? 'matrix' : 'tensor'}`;
  }
}

export const VALUE_LAYOUT = new Layout(Kind.Value, ELEMENT_TYPES[0], []);
export const TOKEN_LAYOUT = new Layout(Kind.Token, ELEMENT_TYPES[0], []);

export function regionOfMatrix({ data, rows, cols, stride }: Matrix<TypedArray>): Region {
  const bytes = data.BYTES_PER_ELEMENT;
  return strided(data.buffer, data.byteOffset, rows, cols * bytes, stride * bytes);
}
