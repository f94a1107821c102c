import { UsageError, checkOptions, show } from '@starloom/diagnostics';
import { Kind, REDUCTIONS, combine, fillIdentity, type DenseView, type Layout } from '@starloom/memory';
import { codelet, isCodelet, type Variant } from '@starloom/scheduler';

/** How accumulators start and fold. Both codelets get `args` after their views. */
export interface Reducer {
  readonly init: Variant;
  readonly combine: Variant;
  readonly args: readonly number[];
  /** Whether `init` sets every element, so that none need be zeroed for it. */
  readonly fills?: boolean;
}

export const startReduction = codelet(__filename, ['w'], (view: unknown, op: number) => {
  fillIdentity(REDUCTIONS[op], view as DenseView);
});

export const foldReduction = codelet(__filename, ['rw', 'r'], (into: unknown, from: unknown, op: number) => {
  combine(REDUCTIONS[op], into as DenseView, from as DenseView);
});

export const startNumber = codelet(__filename, ['w'], (into: { value: number }, op: number) => {
  const number = new Float64Array(1);
  fillIdentity(REDUCTIONS[op], number);
  [into.value] = number;
});

export const foldNumber = codelet(
  __filename,
  ['rw', 'r'],
  (into: { value: number }, from: { readonly value: number }, op: number) => {
    const stray = [into, from].find(({ value }) => typeof value !== 'number');
    if (stray) throw new UsageError(`'${REDUCTIONS[op]}' reduces a value that is a number, not ${show(stray.value)}.`);
    const number = Float64Array.of(into.value);
    combine(REDUCTIONS[op], number, Float64Array.of(from.value));
    [into.value] = number;
  },
);

/** Checks the `reduce` option of a handle. */
export function reducerFor(option: unknown, layout: Layout): Reducer {
  const op = (REDUCTIONS as readonly unknown[]).indexOf(option);
  if (op >= 0) {
    if (layout.dense)
      return { init: startReduction, combine: foldReduction, args: [op], fills: true } as unknown as Reducer;
    if (layout.kind === Kind.Value) return { init: startNumber, combine: foldNumber, args: [op] } as unknown as Reducer;
    throw new UsageError(`A ${layout} cannot be reduced by ${show(option)}. Give codelets: { init, combine }.`);
  }
  if (typeof option !== 'object' || option === null) {
    throw new UsageError(
      `"reduce" must be ${REDUCTIONS.map(show).join(', ')} or { init, combine }, not ${show(option)}.`,
    );
  }
  checkOptions('reduce', option, ['init', 'combine']);
  const given = option as Record<string, unknown>;
  const withModes = (role: string, modes: string[]): Variant => {
    const found = given[role];
    if (isCodelet(found) && String(found.definition.modes) === String(modes)) return found;
    throw new UsageError(`The "${role}" of a reduction must be a codelet with modes ${show(modes)}.`);
  };
  return { init: withModes('init', ['w']), combine: withModes('combine', ['rw', 'r']), args: [] };
}
