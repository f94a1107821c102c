// The one loop over a sliced matrix. Its format is described in src/formats.ts.

const PREFACE_BYTES: usize = 8;
const HEADER_BYTES: usize = 8;
const COLUMN_BYTES: usize = 16;
const VALUE_BYTES: usize = 32;

/** What becomes of the products of a slice's rows. It is a constant at each call, so inlining removes the choice. */
export const enum Use {
  WithDiagonal,
  Add,
  Forward,
  Backward,
  BackwardFromOld,
}

/** Two rows' values, times the elements of `x` in their columns, which one load brings: loads are the scarcest step. */
function terms(values: v128, columns: u64, x: usize): v128 {
  const first = v128.load64_zero(x + <usize>columns);
  return f64x2.mul(v128.load64_lane(x + <usize>(columns >> 32), first, 1), values);
}

function finish(use: Use, sums: v128, at: usize, x: usize, base: usize, diagonal: usize, scale: f64): v128 {
  if (use == Use.Add) return f64x2.add(v128.load(base + at), f64x2.mul(f64x2.splat(scale), sums));
  const pivots = v128.load(diagonal + at);
  if (use == Use.WithDiagonal) return f64x2.add(sums, f64x2.mul(pivots, v128.load(x + at)));
  if (use == Use.Forward) return f64x2.div(f64x2.sub(v128.load(base + at), sums), pivots);
  if (use == Use.Backward) return f64x2.sub(v128.load(base + at), f64x2.div(sums, pivots));
  return f64x2.add(v128.load(x + at), f64x2.div(f64x2.sub(v128.load(base + at), sums), pivots));
}

export function forEachSlice(
  use: Use,
  matrix: usize,
  x: usize,
  y: usize,
  base: usize,
  diagonal: usize,
  scale: f64,
): void {
  let values = matrix + load<u32>(matrix, 4);
  for (let columns = matrix + PREFACE_BYTES, end = matrix + load<u32>(matrix); columns < end;) {
    const at = <usize>load<u32>(columns);
    const next = columns + HEADER_BYTES + <usize>load<u32>(columns, 4) * COLUMN_BYTES;
    let low = f64x2.splat(0),
      high = low;
    for (columns += HEADER_BYTES; columns < next; columns += COLUMN_BYTES, values += VALUE_BYTES) {
      low = f64x2.add(low, inline.always(terms(v128.load(values), load<u64>(columns), x)));
      high = f64x2.add(high, inline.always(terms(v128.load(values, 16), load<u64>(columns, 8), x)));
    }
    v128.store(y + at, inline.always(finish(use, low, at, x, base, diagonal, scale)));
    v128.store(y + at, inline.always(finish(use, high, at + 16, x, base, diagonal, scale)), 16);
  }
}
