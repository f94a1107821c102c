import { types } from 'node:util';

// In nanoseconds, what JSON saves or loses beside v8's serialiser, there and back. That one is slow to start, and
// keeps all that it has seen alive until a full collection; JSON is slow with fractions and long strings.
const START_GAIN = 3000;
const OBJECT_GAIN = 250;
const INTEGER_LOSS = 10;
const FRACTION_LOSS = 120;
const CHARACTER_LOSS = 2;

const MAX_DEPTH = 64;
/** Far below the longest string, and the largest set, that V8 can make. */
const MAX_OBJECTS = 2 ** 17;

export function isPlainObject(value: unknown): value is object {
  if (typeof value !== 'object' || value === null) return false;
  const prototype: unknown = Object.getPrototypeOf(value);
  return prototype === null || Object.getPrototypeOf(prototype) === null;
}

/** Whether JSON would give back just what structured cloning does, and sooner. */
export function suitsJson(value: unknown): boolean {
  return gainAfter(value, START_GAIN, MAX_DEPTH, new Set()) >= 0;
}

/** Less than 0 once JSON has lost, or would change the value. */
function gainAfter(value: unknown, gain: number, levels: number, seen: Set<object>): number {
  if (typeof value === 'string') return gain - INTEGER_LOSS - CHARACTER_LOSS * value.length;
  if (typeof value === 'number') {
    if (!Number.isFinite(value) || Object.is(value, -0)) return -1;
    return gain - ((value | 0) === value ? INTEGER_LOSS : FRACTION_LOSS);
  }
  if (typeof value === 'boolean' || value === null) return gain - INTEGER_LOSS;
  if (typeof value !== 'object' || levels === 0 || types.isProxy(value) || 'toJSON' in value) return -1;
  // JSON would make two objects of one that appears twice.
  if (seen.size === MAX_OBJECTS || seen.size === seen.add(value).size) return -1;
  gain += OBJECT_GAIN;
  if (Array.isArray(value)) {
    for (let index = 0; index < value.length && gain >= 0; index++)
      gain = gainAfter(value[index], gain, levels - 1, seen);
    // An array may have named properties too, as a match of a regular expression does.
    return gain >= 0 && Object.values(value).length === value.length ? gain : -1;
  }
  if (!isPlainObject(value)) return -1;
  for (const key in value) {
    if ((gain -= CHARACTER_LOSS * key.length) < 0) break;
    // A getter must run only once, so it counts as undefined here.
    gain = gainAfter(Object.getOwnPropertyDescriptor(value, key)?.value, gain, levels - 1, seen);
  }
  return gain;
}
