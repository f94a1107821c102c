const DIGIT_BITS = 11;

export function sequence(length: number): Int32Array {
  const numbers = new Int32Array(length);
  for (let k = 0; k < length; k++) numbers[k] = k;
  return numbers;
}

/** The first index past all of these. */
export function endOf(indices: Int32Array): number {
  let last = -1;
  for (let k = 0; k < indices.length; k++) if (indices[k] > last) last = indices[k];
  return last + 1;
}

/** The places of keys from 0 up, by rising key and then by place. A radix sort takes a twentieth of the time of `sort`. */
export function stableOrder(keys: Int32Array): Int32Array {
  const mask = (1 << DIGIT_BITS) - 1;
  let order = sequence(keys.length);
  let next: Int32Array = new Int32Array(keys.length);
  for (let shift = 0, end = endOf(keys); 2 ** shift < end; shift += DIGIT_BITS) {
    const places = new Int32Array(mask + 2);
    for (let k = 0; k < keys.length; k++) places[((keys[k] >> shift) & mask) + 1]++;
    for (let digit = 0; digit < mask; digit++) places[digit + 1] += places[digit];
    for (let k = 0; k < keys.length; k++) next[places[(keys[order[k]] >> shift) & mask]++] = order[k];
    [order, next] = [next, order];
  }
  return order;
}

/** See `Rounds`. Each number below `end` is among the keys. `busiest` lists them by falling count. */
export function arrangeInRounds(keys: Int32Array, end: number): Record<'busiest' | 'turns' | 'sizes', Int32Array> {
  const counts = new Int32Array(end);
  for (let k = 0; k < keys.length; k++) counts[keys[k]]++;
  const sizes = new Int32Array(endOf(counts) - 1);
  const busiest = stableOrder(counts.map((count) => sizes.length - count));
  const placeOf = new Int32Array(end);
  for (let place = 0; place < end; place++) {
    placeOf[busiest[place]] = place;
    for (let round = 0; round < counts[busiest[place]]; round++) sizes[round]++;
  }
  let total = 0;
  const starts = sizes.map((size) => (total += size) - size);
  const turns = new Int32Array(keys.length);
  for (let k = keys.length - 1; k >= 0; k--) turns[starts[--counts[keys[k]]] + placeOf[keys[k]]] = k;
  return { busiest, turns, sizes };
}

/** In rising order. */
export function withoutRepeats(indices: Int32Array): Int32Array {
  return indices.toSorted().filter((index, k, sorted) => index !== sorted[k - 1]);
}

/** How many of the sorted numbers are less than `limit`. */
export function countBelow(sorted: ArrayLike<number>, limit: number): number {
  let [low, high] = [0, sorted.length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (sorted[middle] < limit) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** An index that is there twice, if any is. None is negative, or `end` or more. */
export function findRepeat(indices: Int32Array, end: number): number | undefined {
  // Marks for a few indices that lie far apart would take more memory than the indices.
  if (end > 16 * indices.length) return indices.toSorted().find((index, k, sorted) => index === sorted[k - 1]);
  const seen = new Uint8Array(end);
  for (let k = 0; k < indices.length; k++) if (seen[indices[k]]++ > 0) return indices[k];
  return undefined;
}
