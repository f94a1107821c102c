import { UsageError, messageOf } from '@starloom/diagnostics';
import { byteLengthOf, packValue, type Region } from '@starloom/memory';
import type { Variant } from '../codelets/codelet';
import { Limit } from '../shared/arena';
import { Mark } from '../shared/record';
import { TaskNode } from './task';

export const NO_ARGUMENTS: readonly unknown[] = [];

/** Copies the arguments from index `first` on. Null if they are all numbers, which the record holds as they are. */
export function packArguments(codelet: Variant, args: readonly unknown[], first: number): Region | null {
  let index = first;
  while (index < args.length && typeof args[index] === 'number') index++;
  return index === args.length && index - first < Mark.Packed ? null : pack(codelet, args.slice(first));
}

function pack(codelet: Variant, values: unknown[]): Region {
  let packed: Region;
  try {
    packed = packValue(values);
  } catch (cause) {
    if (values.some((value) => value instanceof TaskNode))
      throw new UsageError(`An argument of codelet "${codelet.name}" is a Task. Await it, and pass its result.`);
    throw new UsageError(
      `An argument of codelet "${codelet.name}" cannot be copied to a worker (${messageOf(cause)}). ` +
        'Pass plain data, and give the codelet a mode for each handle.',
      { cause },
    );
  }
  if (byteLengthOf(packed) <= Limit.ArgumentBytes) return packed;
  throw new UsageError(
    `The arguments of codelet "${codelet.name}" take more than ${Limit.ArgumentBytes} bytes. Pass the data as a handle.`,
  );
}
