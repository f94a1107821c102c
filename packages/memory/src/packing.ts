import { types } from 'node:util';
import { deserialize, serialize } from 'node:v8';
import { elementTypeOf } from './element-types';
import { cloneRegion, contiguous, regionOfArray, type Region } from './region';

// Plain data is copied through v8's serialiser, because structured cloning would alias a view of shared memory.

const NOTHING = contiguous(new ArrayBuffer(0), 0, 0);

export function packValue(value: unknown): Region {
  if (value === undefined) return NOTHING;
  const packed = serialize(value);
  if (packed.length > MIN_BYTES_PER_LEVEL * MAX_DEPTH) checkDepth(value);
  return regionOfArray(packed);
}

/** V8 can pack deeper values than it can unpack, which a main thread's stack ends at about 2,000 levels. */
const MAX_DEPTH = 1500;
const MIN_BYTES_PER_LEVEL = 3;

function checkDepth(value: unknown, depth = 1, seen = new Set<unknown>()): void {
  if (typeof value !== 'object' || value === null || ArrayBuffer.isView(value)) return;
  if (depth > MAX_DEPTH && !seen.has(value)) throw new RangeError(`it is nested more than ${MAX_DEPTH} deep`);
  if (seen.size === seen.add(value).size) return;
  for (const each of contentsOf(value)) if (typeof each === 'object') checkDepth(each, depth + 1, seen);
}

/** Asking whether it is a map or a set leaves JavaScript, so the common kinds come first. */
function contentsOf(value: unknown): unknown[] {
  if (Array.isArray(value) || isPlainObject(value)) return Object.values(value);
  if (types.isMap(value)) return [...value.keys(), ...value.values()];
  return types.isSet(value) ? [...value] : Object.values(value as object);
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
