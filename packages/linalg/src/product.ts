import { UsageError, checkBoolean, checkOptions, show } from '@starloom/diagnostics';
import type { Handle, Matrix } from '@starloom/runtime';
import type { KernelsOptions } from './cholesky';
import { Transpose, multiplyTiles, scaleTile, solveTile } from './codelets';
import { kernelsFor } from './kernels/choice';
import type { TiledMatrix } from './tiled-matrix';

/** For `multiply`. */
export interface MultiplyOptions extends KernelsOptions {
  /** The default is 1. */
  readonly alpha?: number;
  /** The default is 0. */
  readonly beta?: number;
  readonly transposeA?: boolean;
  readonly transposeB?: boolean;
}

/** For `solveTriangular`. */
export interface SolveOptions extends KernelsOptions {
  readonly transpose?: boolean;
}

/** Tile (i, j) of a matrix or of its transpose, as a kept tile and whether to transpose that. Null if it is zero. */
function tileOf(matrix: TiledMatrix, transpose: boolean, i: number, j: number): [Handle<Matrix>, boolean] | null {
  const [row, col] = transpose ? [j, i] : [i, j];
  if (matrix.has(row, col)) return [matrix.tile(row, col), transpose];
  return matrix.structure === 'symmetric' ? [matrix.tile(col, row), !transpose] : null;
}

function shapeOf({ rows, cols }: TiledMatrix, transpose: boolean): [number, number] {
  return transpose ? [cols, rows] : [rows, cols];
}

function checkResult(call: string, result: TiledMatrix, inputs: TiledMatrix[]): void {
  if (result.structure !== 'general')
    throw new UsageError(`${call} writes "${result.name}", which must be a general matrix.`);
  for (const input of inputs) {
    if (input === result)
      throw new UsageError(`${call} cannot write "${result.name}" while it reads it. Use a second matrix.`);
    if (input.tileSize !== result.tileSize) {
      throw new UsageError(
        `${call} needs equal tiles, but "${input.name}" has ${input.tileSize} and "${result.name}" has ${result.tileSize}.`,
      );
    }
  }
}

function checkFactor(option: string, value: unknown): number {
  if (typeof value === 'number') return value;
  throw new UsageError(`"${option}" must be a number, not ${show(value)}.`);
}

/** Submits the tasks of C = alpha · A · B + beta · C. */
export function multiply(a: TiledMatrix, b: TiledMatrix, c: TiledMatrix, options: MultiplyOptions = {}): void {
  checkOptions('multiply', options, ['alpha', 'beta', 'transposeA', 'transposeB', 'kernels']);
  const alpha = checkFactor('alpha', options.alpha ?? 1);
  const beta = checkFactor('beta', options.beta ?? 0);
  const transposeA = checkBoolean('transposeA', options.transposeA ?? false);
  const transposeB = checkBoolean('transposeB', options.transposeB ?? false);
  const kernels = kernelsFor(options.kernels);
  checkResult('multiply', c, [a, b]);
  const [[m, depth], [bRows, n]] = [shapeOf(a, transposeA), shapeOf(b, transposeB)];
  if (depth !== bRows || m !== c.rows || n !== c.cols) {
    throw new UsageError(
      `multiply cannot make a ${c.rows} × ${c.cols} matrix from ${m} × ${depth} times ${bRows} × ${n}.`,
    );
  }
  const { rt } = c;
  if (beta !== 1) c.forEachTile((tile) => rt.submit(scaleTile, tile, beta));
  for (let i = 0; i < c.tileRows; i++) {
    for (let j = 0; j < c.tileCols; j++) {
      for (let k = 0; k * c.tileSize < depth; k++) {
        const [left, right] = [tileOf(a, transposeA, i, k), tileOf(b, transposeB, k, j)];
        if (!left || !right) continue;
        const transpose = (left[1] ? Transpose.A : 0) | (right[1] ? Transpose.B : 0);
        rt.submit(multiplyTiles, left[0], right[0], c.tile(i, j), kernels, alpha, transpose);
      }
    }
  }
}

const solveDiagonal = solveTile.with({ priority: 1 });

/** Submits the tasks that replace B by the X of L · X = B, or of Lᵀ · X = B. Only L's lower triangle is read. */
export function solveTriangular(l: TiledMatrix, b: TiledMatrix, options: SolveOptions = {}): void {
  checkOptions('solveTriangular', options, ['transpose', 'kernels']);
  const kernels = kernelsFor(options.kernels);
  checkResult('solveTriangular', b, [l]);
  if (l.structure === 'symmetric')
    throw new UsageError(`"${l.name}" is symmetric, not triangular. Call cholesky on it first.`);
  if (l.rows !== l.cols || l.rows !== b.rows) {
    throw new UsageError(
      `solveTriangular cannot solve a ${l.rows} × ${l.cols} system for ${b.rows} × ${b.cols} right-hand sides.`,
    );
  }
  const { rt, tileRows: n } = b;
  const backwards = checkBoolean('transpose', options.transpose ?? false);
  const transpose = backwards ? Transpose.A : Transpose.Neither;
  const inTurn = (step: number): number => (backwards ? n - 1 - step : step);
  for (let step = 0; step < n; step++) {
    const k = inTurn(step);
    for (let j = 0; j < b.tileCols; j++) {
      rt.submit(solveDiagonal, l.tile(k, k), b.tile(k, j), kernels, transpose, k * l.tileSize);
      for (let later = step + 1; later < n; later++) {
        const i = inTurn(later);
        rt.submit(
          multiplyTiles,
          l.tile(Math.max(i, k), Math.min(i, k)),
          b.tile(k, j),
          b.tile(i, j),
          kernels,
          -1,
          transpose,
        );
      }
    }
  }
}
