import { codelet, type In, type Matrix } from '@starloom/runtime';
import { stencilPoint } from './model.js';

export const increment = codelet(import.meta, ['rw'], (counter: Float64Array) => {
  counter[0]++;
});

export const stencil = codelet(
  import.meta,
  ['w', 'r', 'r', 'r'],
  (out: Float64Array, left: In<Float64Array>, middle: In<Float64Array>, right: In<Float64Array>, work: number) => {
    out[0] = stencilPoint(left[0], middle[0], right[0], work);
  },
);

/** The same matrix as in peers/starpu-cholesky.c. */
export const fillTile = codelet(import.meta, ['w'], (tile: Matrix, firstRow: number, firstCol: number, n: number) => {
  for (let i = 0; i < tile.rows; i++) {
    for (let j = 0; j < tile.cols; j++) {
      const [row, col] = [Math.max(firstRow + i, firstCol + j), Math.min(firstRow + i, firstCol + j)];
      tile.data[i * tile.stride + j] = ((row * 31 + col * 17) % 101) / 101 - 0.5 + (row === col ? n : 0);
    }
  }
});
