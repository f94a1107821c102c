// The tasks of the tuned kernels, where A = L + D + U on a rank's own columns. The loops are in assembly/.
import { readFileSync } from 'node:fs';
import { WasmKernels, codelet, type In } from '@starloom/runtime';

type Slices = In<Int32Array>;
type Entries = In<Int32Array>;
type Links = In<Int32Array>;
type Input = In<Float64Array>;

const wasm = new WasmKernels(readFileSync(new URL('./kernels.wasm', import.meta.url)));

export const clear = codelet(import.meta, ['w'], (x: Float64Array) => void x.fill(0));

export const dot = codelet(import.meta, ['r', 'r'], (x: Input, y: Input) => wasm.call('dot', [x, y], x.byteLength));

export const addScaled = codelet(import.meta, ['r', 'r', 'w'], (x: Input, y: Input, w: Float64Array, scale: number) => {
  wasm.call('addScaled', [x, y, w], w.byteLength, scale);
});

/** y = (L + D + U)·x */
export const multiplyLocal = codelet(
  import.meta,
  ['r', 'r', 'r', 'r', 'w'],
  (lower: Slices, diagonal: Input, upper: Slices, x: Input, y: Float64Array) => {
    wasm.call('multiplyLower', [lower, diagonal, x, y]);
    wasm.call('addProduct', [upper, x, y], 1);
  },
);

/** y += scale·M·x */
export const addEntries = codelet(
  import.meta,
  ['r', 'r', 'rw'],
  (matrix: Entries, x: Input, y: Float64Array, scale: number) => {
    wasm.call('addEntries', [matrix, x, y], matrix.byteLength, scale);
  },
);

/** Symmetric Gauss-Seidel from x = 0. The forward sweep gives `half`, and D·half is b − L·half, which the other needs. */
export const smoothFromZero = codelet(
  import.meta,
  ['r', 'r', 'r', 'r', 'w', 'w'],
  (lower: Slices, diagonal: Input, upper: Slices, b: Input, half: Float64Array, x: Float64Array) => {
    wasm.call('sweepForward', [lower, diagonal, b, half]);
    wasm.call('sweepBackward', [upper, diagonal, half, x]);
  },
);

/** r = b − (L + D + U)·x at the linked rows, whose part of L is `sampled`. (D + U)·x is D·half. */
export const residual = codelet(
  import.meta,
  ['r', 'r', 'r', 'r', 'r', 'r', 'w'],
  (links: Links, sampled: Slices, diagonal: Input, b: Input, half: Input, x: Input, r: Float64Array) => {
    wasm.call('subtractDiagonal', [links, diagonal, b, half, r], r.length);
    wasm.call('addProduct', [sampled, x, r], -1);
  },
);

export const restrict = codelet(import.meta, ['r', 'r', 'w'], (links: Links, r: Input, coarse: Float64Array) => {
  wasm.call('restrict', [links, r, coarse], r.length);
});

/** Turns `half` into U·x. */
export const recoverUpper = codelet(import.meta, ['r', 'r', 'rw'], (diagonal: Input, x: Input, half: Float64Array) => {
  wasm.call('recoverUpper', [diagonal, x, half], half.byteLength);
});

export const prolong = codelet(import.meta, ['r', 'r', 'rw'], (links: Links, coarse: Input, x: Float64Array) => {
  wasm.call('prolong', [links, coarse, x], links.length / 2);
});

/** Symmetric Gauss-Seidel from values whose product with U is `old`. `x` comes as b, less that and the ghosts' terms. */
export const smooth = codelet(
  import.meta,
  ['r', 'r', 'r', 'r', 'rw'],
  (lower: Slices, diagonal: Input, upper: Slices, old: Input, x: Float64Array) => {
    wasm.call('sweepForward', [lower, diagonal, x, x]);
    wasm.call('sweepBackwardFrom', [upper, diagonal, old, x]);
  },
);
