// into = into op from, for every element type. The codes are those of OPERATIONS and ELEMENT_TYPES.

const SUM = 0;
const PROD = 1;
const MIN = 2;
const MAX = 3;
const AND = 4;
const OR = 5;
// 6 is the exclusive or.
const MIN_LOC = 7;
const REPLACE = 9;

function one<T>(op: i32, a: T, b: T, clamped: bool): T {
  if (!isFloat<T>()) {
    if (clamped && op <= PROD) return <T>min<i32>(op == SUM ? <i32>a + <i32>b : <i32>a * <i32>b, 255);
    if (op >= AND) return <T>(op == AND ? a & b : op == OR ? a | b : a ^ b);
  }
  return <T>(op == SUM ? a + b : op == PROD ? a * b : op == MIN ? min<T>(a, b) : max<T>(a, b));
}

function lanes<T>(op: i32, a: v128, b: v128): v128 {
  if (sizeof<T>() > 1) if (op == PROD) return v128.mul<T>(a, b);
  if (isFloat<T>() || sizeof<T>() < 8) {
    if (op == MIN) return v128.min<T>(a, b);
    if (op == MAX) return v128.max<T>(a, b);
  }
  return op == SUM ? v128.add<T>(a, b) : op == AND ? v128.and(a, b) : op == OR ? v128.or(a, b) : v128.xor(a, b);
}

/** Whole cache lines. Returns where it has stopped. */
function inLanes<T>(op: i32, into: usize, from: usize, end: usize, clamped: bool): usize {
  // SIMD has no product of bytes, and no least or greatest of 64-bit integers.
  if (
    (sizeof<T>() == 1 && op == PROD) ||
    (!isFloat<T>() && sizeof<T>() == 8 && (op == MIN || op == MAX)) ||
    (clamped && op == SUM)
  )
    return 0;
  // Sums are the commonest by far, and get a loop with no choice in it.
  if (op == SUM) {
    for (let a = into, b = from; a != into + end; a += 64, b += 64) {
      v128.store(a, v128.add<T>(v128.load(a), v128.load(b)));
      v128.store(a, v128.add<T>(v128.load(a, 16), v128.load(b, 16)), 16);
      v128.store(a, v128.add<T>(v128.load(a, 32), v128.load(b, 32)), 32);
      v128.store(a, v128.add<T>(v128.load(a, 48), v128.load(b, 48)), 48);
    }
  } else {
    for (let at: usize = 0; at < end; at += 16)
      v128.store(into + at, inline.always(lanes<T>(op, v128.load(into + at), v128.load(from + at))));
  }
  return end;
}

/** Pairs of a value and its location. NaN beats any number, and a tie goes to the lower location. */
function inPairs<T>(least: bool, into: usize, from: usize, bytes: usize): void {
  for (let at: usize = 0; at < bytes; at += 2 * sizeof<T>()) {
    const a = load<T>(into + at);
    const b = load<T>(from + at);
    const tied = a == b || (a != a && b != b);
    const location = load<T>(from + at + sizeof<T>());
    if (tied ? location < load<T>(into + at + sizeof<T>()) : b != b || (least ? b < a : b > a)) {
      store<T>(into + at, b);
      store<T>(into + at + sizeof<T>(), location);
    }
  }
}

function combineAs<T>(op: i32, into: usize, from: usize, bytes: usize, clamped: bool): void {
  if (op >= MIN_LOC) return inPairs<T>(op == MIN_LOC, into, from, bytes);
  for (let at = inLanes<T>(op, into, from, bytes & ~63, clamped); at < bytes; at += sizeof<T>()) {
    store<T>(into + at, one<T>(op, load<T>(into + at), load<T>(from + at), clamped));
  }
}

/** Where run `k` of one side lies: `list` lists the runs' places, or is 0 if they are evenly spaced. */
function placeOf(base: usize, list: usize, pitch: usize, k: usize): usize {
  return base + (list ? <usize>load<u32>(list + 4 * k) : k) * pitch;
}

function copyRun<T>(into: usize, from: usize, bytes: usize): void {
  let at: usize = 0;
  for (; at + 16 <= bytes; at += 16) v128.store(into + at, v128.load(from + at));
  for (; at < bytes; at += sizeof<T>()) store<T>(into + at, load<T>(from + at));
}

/** The elements at two places of a list, of 8 bytes each. */
function pairAt(from: usize, list: usize): v128 {
  // One load for both places, since loads are the limit.
  const places = load<u64>(list);
  return v128.load64_lane(from + 8 * <usize>(places >> 32), v128.load64_zero(from + 8 * <usize>places), 1);
}

/** The elements at as many places of a list as fill the lanes. They have 4 or 8 bytes. */
function lanesAt<T>(from: usize, list: usize): v128 {
  if (sizeof<T>() == 8) return inline.always(pairAt(from, list));
  let lanes = v128.load32_zero(from + 4 * <usize>load<u32>(list));
  lanes = v128.load32_lane(from + 4 * <usize>load<u32>(list, 4), lanes, 1);
  lanes = v128.load32_lane(from + 4 * <usize>load<u32>(list, 8), lanes, 2);
  return v128.load32_lane(from + 4 * <usize>load<u32>(list, 12), lanes, 3);
}

function putLanes<T>(adds: bool, place: usize, lanes: v128): void {
  v128.store(place, adds ? v128.add<T>(v128.load(place), lanes) : lanes);
}

/** Packs or adds listed elements, 64 bytes at a time. Returns how many. */
function pack<T>(adds: bool, from: usize, list: usize, into: usize, count: usize): usize {
  const whole = count & ~15;
  const step: usize = 64 / sizeof<T>();
  for (const end = list + 4 * whole; list != end; list += 4 * step, into += 64) {
    const first = inline.always(lanesAt<T>(from, list));
    const second = inline.always(lanesAt<T>(from, list + step));
    const third = inline.always(lanesAt<T>(from, list + 2 * step));
    const fourth = inline.always(lanesAt<T>(from, list + 3 * step));
    inline.always(putLanes<T>(adds, into, first));
    inline.always(putLanes<T>(adds, into + 16, second));
    inline.always(putLanes<T>(adds, into + 32, third));
    inline.always(putLanes<T>(adds, into + 48, fourth));
  }
  return whole;
}

function put<T>(adds: bool, place: usize, value: T): void {
  store<T>(place, adds ? <T>(load<T>(place) + value) : value);
}

/** The other way. SIMD cannot scatter, and a place may be listed twice, so it only unrolls. */
function unpack<T>(adds: bool, from: usize, into: usize, list: usize, count: usize): usize {
  const whole = count & ~3;
  for (const end = list + 4 * whole; list != end; list += 16, from += 4 * sizeof<T>()) {
    inline.always(put<T>(adds, into + sizeof<T>() * <usize>load<u32>(list), load<T>(from)));
    inline.always(put<T>(adds, into + sizeof<T>() * <usize>load<u32>(list, 4), load<T>(from, sizeof<T>())));
    inline.always(put<T>(adds, into + sizeof<T>() * <usize>load<u32>(list, 8), load<T>(from, 2 * sizeof<T>())));
    inline.always(put<T>(adds, into + sizeof<T>() * <usize>load<u32>(list, 12), load<T>(from, 3 * sizeof<T>())));
  }
  return whole;
}

/** Single elements, evenly spaced on both sides, as the columns of a block are. */
function stride<T>(adds: bool, from: usize, fromPitch: usize, into: usize, intoPitch: usize, count: usize): usize {
  for (let k: usize = 0; k < count; k++, from += fromPitch, into += intoPitch)
    inline.always(put<T>(adds, into, load<T>(from)));
  return count;
}

function runsAs<T>(
  from: usize,
  fromList: usize,
  fromPitch: usize,
  into: usize,
  intoList: usize,
  intoPitch: usize,
  count: usize,
  bytes: usize,
  op: i32,
  olds: usize,
  clamped: bool,
): void {
  const single = bytes == sizeof<T>();
  let k: usize = 0;
  if (single && !fromList && !intoList && !olds && !clamped) {
    if (op == REPLACE) k = inline.always(stride<T>(false, from, fromPitch, into, intoPitch, count));
    else if (op == SUM) k = inline.always(stride<T>(true, from, fromPitch, into, intoPitch, count));
  } else if (single && fromPitch == bytes && intoPitch == bytes && !olds && !clamped) {
    if (intoList && !fromList) {
      if (op == REPLACE) k = inline.always(unpack<T>(false, from, into, intoList, count));
      else if (op == SUM) k = inline.always(unpack<T>(true, from, into, intoList, count));
    } else if (sizeof<T>() >= 4 && fromList && !intoList) {
      if (op == REPLACE) k = inline.always(pack<T>(false, from, fromList, into, count));
      else if (op == SUM) k = inline.always(pack<T>(true, from, fromList, into, count));
    }
  }
  for (; k < count; k++) {
    const source = inline.always(placeOf(from, fromList, fromPitch, k));
    const target = inline.always(placeOf(into, intoList, intoPitch, k));
    if (olds) inline.always(copyRun<T>(olds + k * bytes, target, bytes));
    if (single)
      store<T>(
        target,
        op == REPLACE ? load<T>(source) : inline.always(one<T>(op, load<T>(target), load<T>(source), clamped)),
      );
    else if (op == REPLACE) inline.always(copyRun<T>(target, source, bytes));
    else combineAs<T>(op, target, source, bytes, clamped);
  }
}

/** into = into op from, for `count` runs of `bytes`, in order. Unless `olds` is 0, their earlier values are packed there. */
export function combineRuns(
  from: usize,
  fromList: usize,
  fromPitch: usize,
  into: usize,
  intoList: usize,
  intoPitch: usize,
  count: usize,
  bytes: usize,
  op: i32,
  olds: usize,
  type: i32,
): void {
  if (type == 0) runsAs<f64>(from, fromList, fromPitch, into, intoList, intoPitch, count, bytes, op, olds, false);
  else if (type == 1) runsAs<f32>(from, fromList, fromPitch, into, intoList, intoPitch, count, bytes, op, olds, false);
  else if (type == 2) runsAs<i32>(from, fromList, fromPitch, into, intoList, intoPitch, count, bytes, op, olds, false);
  else if (type == 3) runsAs<u32>(from, fromList, fromPitch, into, intoList, intoPitch, count, bytes, op, olds, false);
  else if (type == 4) runsAs<i16>(from, fromList, fromPitch, into, intoList, intoPitch, count, bytes, op, olds, false);
  else if (type == 5) runsAs<u16>(from, fromList, fromPitch, into, intoList, intoPitch, count, bytes, op, olds, false);
  else if (type == 6) runsAs<i8>(from, fromList, fromPitch, into, intoList, intoPitch, count, bytes, op, olds, false);
  else if (type <= 8)
    runsAs<u8>(from, fromList, fromPitch, into, intoList, intoPitch, count, bytes, op, olds, type == 8);
  else if (type == 9) runsAs<i64>(from, fromList, fromPitch, into, intoList, intoPitch, count, bytes, op, olds, false);
  else runsAs<u64>(from, fromList, fromPitch, into, intoList, intoPitch, count, bytes, op, olds, false);
}

export function combine(from: usize, into: usize, bytes: usize, type: i32, op: i32): void {
  combineRuns(from, 0, 0, into, 0, 0, 1, bytes, op, 0, type);
}
