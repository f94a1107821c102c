import { types } from 'node:util';
import { deserialize, serialize } from 'node:v8';
import { elementTypeOf } from './element-types';
import { cloneRegion, contiguous, regionOfArray, type Region } from './region';

// Plain data is copied through v8's serialiser, because structured cloning would alias a view of shared memory.

const NOTHING = contiguous(new ArrayBuffer(0), 0, 0);

export function packValue(value: unknown): Region {
  if (value === undefined) return NOTHING;
  const packed = serialize(value);
  if (packed.length > MIN_BYTES_PER_LEVEL * MAX_DEPTH && skim(value, MAX_DEPTH, packed.length) < 0) checkDepth(value);
  return regionOfArray(packed);
}

/** V8 can pack deeper values than it can unpack, which a main thread's stack ends at about 2,000 levels. */
const MAX_DEPTH = 1500;
const MIN_BYTES_PER_LEVEL = 3;

/**
 * Goes through a tree of plain objects and arrays with no set of those seen, which is ten times as quick. Returns the
 * steps that are left, or less than 0 if it is deep or no such tree. A tree takes fewer steps than it has bytes.
 */
function skim(value: unknown, levels: number, steps: number): number {
  if (typeof value !== 'object' || value === null || ArrayBuffer.isView(value)) return steps - 1;
  if (levels === 0) return -1;
  if (Array.isArray(value)) {
    for (let index = 0; index < value.length && steps >= 0; index++) steps = skim(value[index], levels - 1, steps);
  } else if (isPlainObject(value)) {
    for (const key in value) if (steps >= 0) steps = skim(value[key as keyof object], levels - 1, steps);
  } else {
    return -1;
  }
  return steps - 1;
}

function checkDepth(value: unknown, depth = 1, seen = new Set<unknown>()): void {
  if (typeof value !== 'object' || value === null || ArrayBuffer.isView(value)) return;
  if (depth > MAX_DEPTH && !seen.has(value)) throw new RangeError(`it is nested more than ${MAX_DEPTH} deep`);
  if (seen.size === seen.add(value).size) return;
  if (types.isMap(value)) for (const key of value.keys()) checkDepth(key, depth + 1, seen);
  const inner = types.isMap(value) || types.isSet(value) ? value.values() : Object.values(value);
  for (const each of inner) checkDepth(each, depth + 1, seen);
}

/** Typed arrays in the result alias the bytes that they were read from, so those are a private copy. */
export function unpackValue(packed: Region): unknown {
  return packed.rowBytes === 0 ? undefined : deserialize(new Uint8Array(cloneRegion(packed).buffer));
}

/**
 * The result of a closure, safe to keep. One that holds a view of shared memory would change under its holder, so
 * it is copied; any other stays as it is, since it never leaves its thread.
 */
export function detachViews(value: unknown): unknown {
  return typeof value === 'object' && value !== null ? detach(value, new Map()) : value;
}

function detach(value: unknown, seen: Map<unknown, unknown>): unknown {
  if (types.isTypedArray(value)) return types.isSharedArrayBuffer(value.buffer) ? copyOfArray(value) : value;
  if (seen.has(value)) return seen.get(value);
  if (types.isMap(value) || types.isSet(value)) {
    seen.set(value, value);
    const items = [...value];
    const copies = detach(items, seen) as [unknown, unknown][];
    return copies === items ? value : types.isMap(value) ? new Map(copies) : new Set(copies);
  }
  if (!Array.isArray(value) && !isPlainObject(value)) return value;
  seen.set(value, value);
  const changed = Object.entries(value)
    .map(([key, field]) => [key, field, detach(field, seen)] as const)
    .filter(([, field, copy]) => !Object.is(field, copy))
    .map(([key, , copy]) => [key, copy] as const);
  if (changed.length === 0) return value;
  const copy: unknown = Object.assign(Array.isArray(value) ? [] : {}, value, Object.fromEntries(changed));
  seen.set(value, copy);
  return copy;
}

function isPlainObject(value: unknown): value is object {
  if (typeof value !== 'object' || value === null) return false;
  const prototype: unknown = Object.getPrototypeOf(value);
  return prototype === null || Object.getPrototypeOf(prototype) === null;
}

function copyOfArray(array: NodeJS.TypedArray): unknown {
  return new (elementTypeOf(array)!.array)(cloneRegion(regionOfArray(array)).buffer, 0, array.length);
}
