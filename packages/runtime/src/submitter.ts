import { LOCAL, type Coherence, type Entry } from '@starloom/coherence';
import { UsageError, checkInteger, plural, show } from '@starloom/diagnostics';
import { packArguments, type Access, type Task, type Variant } from '@starloom/scheduler';
import { UserHandle, type Keeper } from './handle';

/** A record counts its operands in 24 bits, and an edge for each must fit beside them. */
const MAX_HANDLES_PER_TASK = 2 ** 22;

/** For a task that has arrays of handles, retries, a signal, or a mode other than 'r', 'w' and 'rw'. */
export function submitElaborate(
  coherence: Coherence,
  keeper: Keeper,
  codelet: Variant,
  number: number,
  args: unknown[],
): Task<unknown> {
  const { arrays, address } = codelet.definition;
  const modes = address.accesses.length;
  if (args.length < modes) refuseOperand(codelet, args, args.length);
  const plain = args.slice(modes);
  for (let index = 0; arrays !== null && index < modes; index++) {
    const handles = args[index];
    if (arrays[index] && !Array.isArray(handles)) {
      throw new UsageError(
        `Argument ${index + 1} of codelet "${codelet.name}" must be an array of handles, not ${show(handles)}.`,
      );
    }
    if (arrays[index]) plain.push((handles as unknown[]).length);
  }
  const packed = packArguments(codelet, plain, 0);
  const entries: Entry[] = [];
  const accesses: Access[] = [];
  for (let index = 0; index < modes; index++) {
    if (!arrays?.[index]) entries.push(UserHandle.entryOf(args[index], keeper) ?? refuseOperand(codelet, args, index));
    else
      for (const handle of args[index] as unknown[])
        entries.push(UserHandle.entryOf(handle, keeper) ?? refuseElement(codelet, handle, index));
    while (accesses.length < entries.length) accesses.push(address.accesses[index]);
  }
  if (entries.length > MAX_HANDLES_PER_TASK)
    throw new UsageError(`A task takes at most ${MAX_HANDLES_PER_TASK} handles.`);
  const flat = arrays === null ? args : [...entries, ...plain];
  return coherence.tasks.submitCarefully(codelet, number, entries, accesses, chosenRank(keeper, codelet), flat, packed);
}

/** Where the user wants the task to run, if they have said. */
export function chosenRank(keeper: Keeper, codelet: Variant): number | undefined {
  const { rank, on } = codelet;
  if (rank !== undefined)
    return rank < keeper.size ? rank : checkInteger(`The rank of codelet "${codelet.name}"`, rank, 0, keeper.size - 1);
  if (on === undefined) return undefined;
  const entry = UserHandle.entryOf(on, keeper);
  if (!entry) throw UserHandle.refusal(`The "on" option of codelet "${codelet.name}"`, on);
  if (entry.owner !== LOCAL) return entry.owner;
  throw new UsageError(`Codelet "${codelet.name}" is to run on the owner of ${entry}, but that is local and has none.`);
}

export function refuseOperand(codelet: Variant, args: unknown[], index: number): never {
  if (index < args.length) throw UserHandle.refusal(`Argument ${index + 1} of codelet "${codelet.name}"`, args[index]);
  const needed = plural(codelet.definition.address.accesses.length, 'handle');
  throw new UsageError(`Codelet "${codelet.name}" takes ${needed}, one for each mode, but was given ${args.length}.`);
}

function refuseElement(codelet: Variant, element: unknown, index: number): never {
  throw UserHandle.refusal(`An element of argument ${index + 1} of codelet "${codelet.name}"`, element);
}
