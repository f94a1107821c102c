import { UsageError, checkOptions } from '@starloom/diagnostics';
import { Transpose, addLogDiagonal, factorTile, multiplyTiles, solvePanelTile, updateDiagonalTile } from './codelets';
import { kernelsFor, type KernelsChoice } from './kernels/choice';
import type { TiledMatrix } from './tiled-matrix';

/** For any operation. */
export interface KernelsOptions {
  /** The default is `'auto'`. */
  readonly kernels?: KernelsChoice;
}

/**
 * Small tiles are taken several columns at a time, so that the tiles in use fit in the processor's cache: a panel
 * is about this many elements wide, and updates go down strips of half that.
 */
const PANEL_WIDTH = 256;

// The next panel is the critical path, so it and the updates that lead to it go ahead of the rest.
const factorPanel = factorTile.with({ priority: 3 });
const solvePanel = solvePanelTile.with({ priority: 2 });
const URGENT = { diagonal: updateDiagonalTile.with({ priority: 3 }), other: multiplyTiles.with({ priority: 1 }) };
const ORDINARY = { diagonal: updateDiagonalTile, other: multiplyTiles };

/**
 * Submits the tasks that replace a symmetric positive definite A by the lower triangular L with A = L · Lᵀ. If A is
 * not that, they fail, and the next `wait` or `read` says why.
 */
export function cholesky(a: TiledMatrix, options: KernelsOptions = {}): void {
  checkOptions('cholesky', options, ['kernels']);
  const { rt, tileRows: n } = a;
  const kernels = kernelsFor(options.kernels);
  a.makeSymmetric();
  const width = Math.max(1, Math.floor(PANEL_WIDTH / a.tileSize));
  const strip = Math.ceil(width / 2);
  const leading = width === 1 ? URGENT : ORDINARY;

  /** Takes columns `from` to `to` of the factor out of tile (i, j). */
  function update({ diagonal, other }: typeof ORDINARY, i: number, j: number, from: number, to: number): void {
    const tile = a.tile(i, j);
    for (let k = from; k < to; k++) {
      if (i === j) rt.submit(diagonal, a.tile(j, k), tile, kernels);
      else rt.submit(other, a.tile(i, k), a.tile(j, k), tile, kernels, -1, Transpose.B);
    }
  }

  for (let first = 0; first < n; first += width) {
    const end = Math.min(first + width, n);
    for (let i = first; i < n; i++) {
      for (let j = first; j < end && j <= i; j++) {
        update(ORDINARY, i, j, first, j);
        if (i === j) rt.submit(factorPanel, a.tile(j, j), kernels, j * a.tileSize);
        else rt.submit(solvePanel, a.tile(j, j), a.tile(i, j), kernels);
      }
    }
    for (let left = end; left < n; left += strip) {
      for (let i = left; i < n; i++) {
        for (let j = left; j < left + strip && j <= i; j++) update(left === end ? leading : ORDINARY, i, j, first, end);
      }
    }
    // The panel is never read again, so the next one can have its copies' memory.
    for (let j = first; j < end; j++) for (let i = j; i < n; i++) rt.flushCache(a.tile(i, j));
  }
  a.structure = 'lower';
}

/** The natural logarithm of the determinant of L · Lᵀ, on every rank. */
export async function logDeterminant(l: TiledMatrix): Promise<number> {
  if (l.structure !== 'lower')
    throw new UsageError(`logDeterminant takes a Cholesky factor. Call cholesky on "${l.name}" first.`);
  const { rt } = l;
  const sum = rt.vector(1, { owner: 0, name: 'log-determinant' });
  for (let k = 0; k < l.tileRows; k++) rt.submit(addLogDiagonal.with({ on: l.tile(k, k) }), l.tile(k, k), sum);
  const total = rt.read(sum);
  rt.unregister(sum);
  return 2 * (await total)[0];
}
