import { inspect } from 'node:util';
import { UsageError } from './errors';

/** A short rendering of any value, for a message. */
export function show(value: unknown): string {
  return inspect(value, { depth: 0, maxArrayLength: 6, maxStringLength: 60, breakLength: Infinity });
}

export function isError(value: unknown): value is Error {
  // Errors from another realm (a worker, jest's sandbox) fail instanceof; a DOMException has another tag.
  // `Error.isError` misses the stand-in that Node makes for a thread's uncaught error.
  return Object.prototype.toString.call(value) === '[object Error]' || value instanceof Error;
}

export function messageOf(thrown: unknown): string {
  return isError(thrown) ? thrown.message : show(thrown);
}

export function plural(count: number, noun: string, nouns = `${noun}s`): string {
  return `${count} ${count === 1 ? noun : nouns}`;
}

const MAX_LISTED = 4;

/** The first few, and how many more there are. */
export function listOf(items: readonly string[], joint: string, most = MAX_LISTED): string {
  const more = items.length - most;
  return [...items.slice(0, most), ...(more > 0 ? [`${more} more`] : [])].join(joint);
}

/** Returns `value` if it is a whole number from `min` to `max`, and otherwise says so of `what`. */
export function checkInteger(what: string, value: unknown, min: number, max: number): number {
  if (typeof value === 'number' && Number.isInteger(value) && value >= min && value <= max) return value;
  throw new UsageError(`${what} must be a whole number from ${min} to ${max}, not ${show(value)}.`);
}

export function checkBoolean(option: string, value: unknown): boolean {
  if (typeof value === 'boolean') return value;
  throw new UsageError(`"${option}" must be true or false, not ${show(value)}.`);
}

/** Refuses a misspelt option, which would otherwise be ignored in silence. */
export function checkOptions(call: string, options: unknown, known: readonly string[]): void {
  if (typeof options !== 'object' || options === null) {
    throw new UsageError(`The options of ${call} must be an object, not ${show(options)}.`);
  }
  for (const key in options) {
    if (!known.includes(key)) throw new UsageError(`${call} has no option "${key}". It takes: ${known.join(', ')}.`);
  }
}
