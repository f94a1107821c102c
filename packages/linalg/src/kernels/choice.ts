import { UsageError, messageOf, show } from '@starloom/diagnostics';
import { uninterrupted } from '@starloom/memory';
import { loadOpenBlas } from './openblas';
import type { TileKernels } from './tile-kernels';
import { loadWasm } from './wasm';

/** The embedded WebAssembly kernels, or OpenBLAS. */
export type KernelsName = 'wasm' | 'openblas';
/** `'auto'` is OpenBLAS if it is installed, and otherwise the embedded kernels. */
export type KernelsChoice = KernelsName | 'auto';

/** How tasks name their kernels, since numbers are the arguments that cost nothing to pass. */
export const enum Kernels {
  Wasm,
  OpenBlas,
}

const loaded: (TileKernels | undefined)[] = [undefined, undefined];
let openBlasProblem: string | undefined;

/** Loaded once on each thread. */
export function tileKernels(which: Kernels): TileKernels {
  return (loaded[which] ??= which === Kernels.Wasm ? loadWasm() : uninterrupted(loadOpenBlas));
}

/** Which kernels a choice comes to on this machine. */
export function resolveKernels(choice: KernelsChoice = 'auto'): KernelsName {
  if (choice === 'wasm') return choice;
  if (choice !== 'auto' && choice !== 'openblas') {
    throw new UsageError(`The kernels must be 'auto', 'openblas' or 'wasm', not ${show(choice)}.`);
  }
  try {
    if (openBlasProblem === undefined) tileKernels(Kernels.OpenBlas);
  } catch (error) {
    openBlasProblem = messageOf(error);
  }
  if (openBlasProblem === undefined) return 'openblas';
  if (choice === 'auto') return 'wasm';
  throw new UsageError(
    `OpenBLAS could not be loaded (${openBlasProblem}). Install it (Debian: libopenblas-serial-dev), or give the ` +
      "library's path in STARLOOM_OPENBLAS.",
  );
}

export function kernelsFor(choice: KernelsChoice | undefined): Kernels {
  return resolveKernels(choice) === 'wasm' ? Kernels.Wasm : Kernels.OpenBlas;
}
