// Two general sparse formats. In both, every entry has its own double and its own 32-bit column, and rows and columns
// are given as byte offsets in vectors.
import type { Csr, Handle, Runtime } from '@starloom/runtime';
import { NONE, SLICE_ROWS, type Ordering, type Placement, type Side } from './ordering.js';

/**
 * Sliced ELLPACK. A slice stands for 4 consecutive rows, and slices lie in the order in which they are used. Columns
 * and values lie apart, since a core fetches two streams from memory faster than one.
 *   preface, 8 bytes   where the columns end, and where the values start
 *   columns            for each slice: its first row and its number of steps; then for each step, a column for each row
 *   values             for each step of each slice, a value for each row
 * A row with fewer entries than steps has zeros for the rest, values and columns alike.
 */
export type Slices = Handle<Int32Array>;

/** For a matrix whose rows are mostly short or empty: 16 bytes for each entry, its value, row and column. */
export type Entries = Handle<Int32Array>;

const PREFACE_WORDS = 2;
const HEADER_WORDS = 2;
const LINE_WORDS = 16;
const ENTRY_WORDS = 4;
const ELEMENT_BYTES = Float64Array.BYTES_PER_ELEMENT;

function filled(
  rt: Runtime,
  name: string,
  length: number,
  fill: (words: Int32Array, doubles: Float64Array) => void,
): Handle<Int32Array> {
  const handle = rt.vector(length, { type: Int32Array, name });
  rt.acquire(handle, 'rw', (words) => fill(words, new Float64Array(words.buffer, words.byteOffset, length / 2)));
  return handle;
}

function copyRows(
  { rows, rowStart, columns, values }: Csr,
  columnPlaces: Int32Array,
  rowPlaces: Int32Array,
  lower: boolean,
  firstColumns: Int32Array,
  firstValues: Int32Array,
  words: Int32Array,
  doubles: Float64Array,
): void {
  for (let row = 0; row < rows; row++) {
    const place = rowPlaces[row];
    if (place === NONE) continue;
    const lane = place % SLICE_ROWS;
    const from = lower ? 0 : row + 1;
    const to = lower ? row : rows;
    const slice = (place - lane) / SLICE_ROWS;
    const firstColumn = firstColumns[slice];
    const firstValue = firstValues[slice];
    let at = lane;
    for (let entry = rowStart[row], end = rowStart[row + 1]; entry < end; entry++) {
      const column = columns[entry];
      if (column < from || column >= to) continue;
      doubles[firstValue + at] = values[entry];
      words[firstColumn + at] = columnPlaces[column] * ELEMENT_BYTES;
      at += SLICE_ROWS;
    }
  }
}

/** One side of the diagonal, in the rows to which `target` gives a place. The upper is stored last slice first. */
export function slicesOf(rt: Runtime, matrix: Csr, ordering: Ordering, target: Placement, side: Side): Slices {
  const { placeOf, places } = target;
  const counts = ordering.counts[side];
  const steps = new Int32Array(places / SLICE_ROWS);
  for (let row = 0; row < matrix.rows; row++) {
    const slice = Math.floor(placeOf[row] / SLICE_ROWS);
    if (placeOf[row] !== NONE) steps[slice] = Math.max(steps[slice], counts[row]);
  }
  const [firstColumns, firstValues] = [new Int32Array(steps.length), new Int32Array(steps.length)];
  let entries = 0;
  for (let index = 0; index < steps.length; index++) {
    const slice = side === 'lower' ? index : steps.length - 1 - index;
    firstColumns[slice] = PREFACE_WORDS + HEADER_WORDS * (index + 1) + entries;
    firstValues[slice] = entries;
    entries += SLICE_ROWS * steps[slice];
  }
  const columnsEnd = PREFACE_WORDS + HEADER_WORDS * steps.length + entries;
  const valuesStart = LINE_WORDS * Math.ceil(columnsEnd / LINE_WORDS);
  return filled(rt, side, valuesStart + 2 * entries, (words, doubles) => {
    words.set([4 * columnsEnd, 4 * valuesStart]);
    firstColumns.forEach((first, slice) => {
      words[first - HEADER_WORDS] = slice * SLICE_ROWS * ELEMENT_BYTES;
      words[first - HEADER_WORDS + 1] = steps[slice];
    });
    const values = doubles.subarray(valuesStart / 2);
    copyRows(matrix, ordering.placeOf, placeOf, side === 'lower', firstColumns, firstValues, words, values);
  });
}

/** Advances `next[place]` by the entries of the row at that place, and stores them if it is told where. */
function copyEntries(
  { rows, rowStart, columns, values }: Csr,
  rowPlaces: Int32Array,
  columnPlaces: Int32Array,
  next: Int32Array,
  words?: Int32Array,
  doubles?: Float64Array,
): void {
  for (let row = 0; row < rows; row++) {
    const place = rowPlaces[row];
    if (place === NONE) continue;
    let at = next[place];
    for (let entry = rowStart[row], end = rowStart[row + 1]; entry < end; entry++) {
      const column = columns[entry];
      if (column <= row || columnPlaces[column] === NONE) continue;
      if (words && doubles) {
        doubles[2 * at] = values[entry];
        words[ENTRY_WORDS * at + 2] = place * ELEMENT_BYTES;
        words[ENTRY_WORDS * at + 3] = columnPlaces[column] * ELEMENT_BYTES;
      }
      at++;
    }
    next[place] = at;
  }
}

/** The entries right of the diagonal whose row and column both have a place, in the order of the rows' places. */
export function entriesOf(rt: Runtime, matrix: Csr, { places, placeOf }: Placement, columnPlaces: Int32Array): Entries {
  const starts = new Int32Array(places + 1);
  copyEntries(matrix, placeOf, columnPlaces, starts.subarray(1));
  for (let place = 0; place < places; place++) starts[place + 1] += starts[place];
  return filled(rt, 'entries', ENTRY_WORDS * starts[places], (words, doubles) =>
    copyEntries(matrix, placeOf, columnPlaces, starts, words, doubles),
  );
}

/** The entries in ghost columns, of the rows to which `target` gives a place. */
export function borderOf(rt: Runtime, matrix: Csr, { counts }: Ordering, target: Placement): Entries {
  const { rows, cols, rowStart } = matrix;
  const placeOf = new Int32Array(rows).fill(NONE);
  for (let row = 0; row < rows; row++) {
    const own = counts.lower[row] + 1 + counts.upper[row];
    if (rowStart[row + 1] - rowStart[row] > own) placeOf[row] = target.placeOf[row];
  }
  const ghostOf = new Int32Array(cols).fill(NONE);
  for (let column = rows; column < cols; column++) ghostOf[column] = column - rows;
  return entriesOf(rt, matrix, { places: target.places, placeOf }, ghostOf);
}
