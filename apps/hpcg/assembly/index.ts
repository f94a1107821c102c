// HPCG's loops. Each changes only its last array. A vector is a whole number of slices long.
import { Use, forEachSlice } from './slices';

/** y = (D + L)·x */
export function multiplyLower(lower: usize, diagonal: usize, x: usize, y: usize): void {
  inline.always(forEachSlice(Use.WithDiagonal, lower, x, y, 0, diagonal, 0));
}

/** y += scale·M·x, where M is a list of entries. */
export function addEntries(matrix: usize, x: usize, y: usize, bytes: usize, scale: f64): void {
  for (let entry = matrix, end = matrix + bytes; entry < end; entry += 16) {
    const at = y + load<u32>(entry, 8);
    store<f64>(at, load<f64>(at) + scale * load<f64>(entry) * load<f64>(x + load<u32>(entry, 12)));
  }
}

/** y += scale·M·x */
export function addProduct(matrix: usize, x: usize, y: usize, scale: f64): void {
  inline.always(forEachSlice(Use.Add, matrix, x, y, y, 0, scale));
}

/** x = (D + L)⁻¹·b */
export function sweepForward(lower: usize, diagonal: usize, b: usize, x: usize): void {
  inline.always(forEachSlice(Use.Forward, lower, x, x, b, diagonal, 0));
}

/** x = (D + U)⁻¹·D·half */
export function sweepBackward(upper: usize, diagonal: usize, half: usize, x: usize): void {
  inline.always(forEachSlice(Use.Backward, upper, x, x, half, diagonal, 0));
}

/** x = (D + U)⁻¹·(D·x + old) */
export function sweepBackwardFrom(upper: usize, diagonal: usize, old: usize, x: usize): void {
  inline.always(forEachSlice(Use.BackwardFromOld, upper, x, x, old, diagonal, 0));
}

function fineOffset(links: usize, link: usize): usize {
  return <usize>load<u32>(links + link * 8) * 8;
}

function coarseOffset(links: usize, link: usize): usize {
  return <usize>load<u32>(links + link * 8, 4) * 8;
}

/** r = b − D·x, at the linked rows. */
export function subtractDiagonal(links: usize, diagonal: usize, b: usize, x: usize, r: usize, count: usize): void {
  for (let link: usize = 0; link < count; link++) {
    const at = fineOffset(links, link);
    store<f64>(r + link * 8, load<f64>(b + at) - load<f64>(diagonal + at) * load<f64>(x + at));
  }
}

export function restrict(links: usize, r: usize, coarse: usize, count: usize): void {
  for (let link: usize = 0; link < count; link++)
    store<f64>(coarse + coarseOffset(links, link), load<f64>(r + link * 8));
}

export function prolong(links: usize, coarse: usize, x: usize, count: usize): void {
  for (let link: usize = 0; link < count; link++) {
    const at = x + fineOffset(links, link);
    store<f64>(at, load<f64>(at) + load<f64>(coarse + coarseOffset(links, link)));
  }
}

/** half = D·(half − x) */
export function recoverUpper(diagonal: usize, x: usize, half: usize, bytes: usize): void {
  for (let at: usize = 0; at < bytes; at += 16) {
    v128.store(half + at, f64x2.mul(v128.load(diagonal + at), f64x2.sub(v128.load(half + at), v128.load(x + at))));
  }
}

export function dot(x: usize, y: usize, bytes: usize): f64 {
  let low = f64x2.splat(0),
    high = low;
  for (let at: usize = 0; at < bytes; at += 32) {
    low = f64x2.add(low, f64x2.mul(v128.load(x + at), v128.load(y + at)));
    high = f64x2.add(high, f64x2.mul(v128.load(x + at, 16), v128.load(y + at, 16)));
  }
  const sums = f64x2.add(low, high);
  return f64x2.extract_lane(sums, 0) + f64x2.extract_lane(sums, 1);
}

/** w = x + scale·y */
export function addScaled(x: usize, y: usize, w: usize, bytes: usize, scale: f64): void {
  const scales = f64x2.splat(scale);
  for (let at: usize = 0; at < bytes; at += 32) {
    v128.store(w + at, f64x2.add(v128.load(x + at), f64x2.mul(scales, v128.load(y + at))));
    v128.store(w + at, f64x2.add(v128.load(x + at, 16), f64x2.mul(scales, v128.load(y + at, 16))), 16);
  }
}
