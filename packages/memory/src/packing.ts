import { TextEncoder, types } from 'node:util';
import { deserialize, serialize } from 'node:v8';
import { elementTypeOf } from './element-types';
import { isPlainObject, suitsJson } from './json-fit';
import { NO_BYTES, cloneRegion, regionOfArray, type Region } from './region';

// Plain data is copied as bytes, because structured cloning would alias a view of shared memory.

/** What v8's serialiser writes first. No UTF-8 text has it. */
const SERIALIZED = 0xff;
/** `Buffer.from` would give a slice of a pool, all of which a message to another thread would copy. */
const ENCODER = new TextEncoder();
/** V8 can pack deeper values than it can unpack, which a main thread's stack ends at about 2,000 levels. */
const MAX_DEPTH = 1500;
const MIN_BYTES_PER_LEVEL = 3;

export function packValue(value: unknown): Region {
  if (value === undefined) return NO_BYTES;
  if (suitsJson(value)) return regionOfArray(ENCODER.encode(JSON.stringify(value)));
  const packed = serialize(value);
  if (packed.length > MIN_BYTES_PER_LEVEL * MAX_DEPTH) checkDepth(value);
  return regionOfArray(packed);
}

function checkDepth(value: unknown, depth = 1, seen = new Set<unknown>()): void {
  if (typeof value !== 'object' || value === null || ArrayBuffer.isView(value)) return;
  if (depth > MAX_DEPTH && !seen.has(value)) throw new RangeError(`it is nested more than ${MAX_DEPTH} deep`);
  if (seen.size === seen.add(value).size) return;
  if (types.isMap(value)) for (const key of value.keys()) checkDepth(key, depth + 1, seen);
  if (types.isNativeError(value)) checkDepth(value.cause, depth + 1, seen);
  const inner = types.isMap(value) || types.isSet(value) ? value.values() : Object.values(value);
  for (const each of inner) checkDepth(each, depth + 1, seen);
}

export function unpackValue(packed: Region): unknown {
  if (packed.rowBytes === 0) return undefined;
  const bytes = Buffer.from(packed.buffer, packed.byteOffset, packed.rowBytes);
  if (bytes[0] !== SERIALIZED) return JSON.parse(bytes.toString());
  // Typed arrays in the result alias the bytes that they were read from, so those are a private copy.
  return deserialize(new Uint8Array(cloneRegion(packed).buffer));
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

function copyOfArray(array: NodeJS.TypedArray): unknown {
  return new (elementTypeOf(array)!.array)(cloneRegion(regionOfArray(array)).buffer, 0, array.length);
}
