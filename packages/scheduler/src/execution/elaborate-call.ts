import { cloneRegion, copyRegion, packValue, type Region, type Value } from '@starloom/memory';
import type { Definition } from '../codelets/codelet';
import { Access } from '../shared/record';
import type { ViewCache } from './view-cache';

/** What a kernel has made, whose values have outgrown their memory. Only the rank's own thread can find more. */
export class Rewrite {
  constructor(
    readonly result: Region,
    /** One for each operand that is a written value, in order. */
    readonly values: readonly Region[],
  ) {}
}

export interface ElaborateCall {
  readonly definition: Definition;
  /** Slots and their accesses, with this thread's own slot in place of each per-thread one. */
  readonly operands: readonly number[];
  readonly retries: number;
  readonly views: ViewCache;
  /** Adds the plain arguments anew, and after them the length of each array of handles. */
  addArguments(args: unknown[]): void;
  invoke(args: unknown[]): unknown;
}

export function isThenable(value: unknown): value is PromiseLike<unknown> {
  return typeof (value as PromiseLike<unknown> | null)?.then === 'function';
}

const isValue = (operand: number): boolean => (operand & Access.Packed) !== 0;
const isChanged = (operand: number): boolean => (operand & Access.Changes) !== 0;
const slotOf = (operand: number): number => operand >> Access.Bits;

/** Calls a kernel that has arrays of handles, values or retries. Gives its result, a `Rewrite`, or a promise of either. */
export function callElaborately(call: ElaborateCall): unknown {
  const { operands, views, retries } = call;
  if (retries === 0) return callOnce(call);
  const saved = operands
    .filter((operand) => isChanged(operand) && !isValue(operand))
    .map((operand) => views.regionOf(slotOf(operand)))
    .map((region) => ({ region, copy: cloneRegion(region) }));

  function attempt(retriesLeft: number): unknown {
    return callOnce(call, (error) => {
      if (retriesLeft === 0) throw error;
      for (const { region, copy } of saved) copyRegion(copy, region);
      return attempt(retriesLeft - 1);
    });
  }

  return attempt(retries);
}

function callOnce(call: ElaborateCall, retry?: (error: unknown) => unknown): unknown {
  const { operands, views } = call;
  // A value that appears twice must be one object.
  const values = operands.some(isValue) ? new Map<number, Value>() : null;
  const flat: unknown[] = [];
  for (const operand of operands) {
    const slot = slotOf(operand);
    if (!isValue(operand)) flat.push(views.viewOf(slot));
    else flat.push(values!.getOrInsertComputed(slot, () => views.freshView(slot) as Value));
  }
  let result: unknown;
  try {
    call.addArguments(flat);
    result = call.invoke(grouped(call.definition, flat));
  } catch (error) {
    if (retry) return retry(error);
    throw error;
  }
  if (isThenable(result)) return result.then((value) => (values ? repack(call, values, value) : value), retry);
  return values ? repack(call, values, result) : result;
}

function repack({ operands, views }: ElaborateCall, values: Map<number, Value>, result: unknown): unknown {
  const slots = operands.filter((operand) => isValue(operand) && isChanged(operand)).map(slotOf);
  const packed = slots.map((slot) => packValue(values.get(slot)!.value));
  // A result that cannot be copied fails the task, which must then leave its values as they were.
  const fits =
    (result === undefined || typeof result === 'number') && slots.every((slot, k) => views.fits(slot, packed[k]));
  if (!fits && slots.length > 0) return new Rewrite(packValue(result), packed);
  slots.forEach((slot, k) => views.rewrite(slot, packed[k]));
  return result;
}

/** A kernel's arguments, from all of its views, its plain arguments, and the length of each array of handles. */
export function grouped({ arrays, arrayCount }: Definition, flat: unknown[]): unknown[] {
  if (arrays === null) return flat;
  const args: unknown[] = [];
  const end = flat.length - arrayCount;
  let next = 0;
  for (let mode = 0, length = end; mode < arrays.length; mode++)
    args.push(arrays[mode] ? flat.slice(next, (next += flat[length++] as number)) : flat[next++]);
  while (next < end) args.push(flat[next++]);
  return args;
}
