import { filesize } from 'filesize';
import { UsageError, checkInteger, checkOptions, show } from '@starloom/diagnostics';
import { memoryLimitBytes } from '@starloom/memory';
import type { Handle, Matrix, Runtime } from '@starloom/runtime';
import { checkSymmetry } from './codelets';
import type { SparseMatrix } from './matrix-market';

/** A symmetric or lower triangular matrix keeps no tiles above the diagonal. Its diagonal tiles are whole. */
export type Structure = 'general' | 'symmetric' | 'lower';

/** For a new `TiledMatrix`. */
export interface TilingOptions {
  /** The side of a tile. Those at the right and the bottom may be smaller. The default is 256. */
  readonly tile?: number;
  /** The default is `'general'`. */
  readonly structure?: Structure;
  /** Names the tiles in errors. */
  readonly name?: string;
}

const STRUCTURES: readonly unknown[] = ['general', 'symmetric', 'lower'];
const DEFAULT_TILE = 256;
const MAX_TILES = 2 ** 22;
const MAX_SIDE = 2 ** 31 - 1;
/** Three tiles then fit in the memory of a WebAssembly kernel. */
const MAX_TILE_ELEMENTS = 2 ** 27;

/** As square as the number of ranks allows, and otherwise wide: a factorisation's columns share out more evenly than its rows. */
function processGrid(size: number): [rows: number, cols: number] {
  let rows = Math.floor(Math.sqrt(size));
  while (size % rows !== 0) rows--;
  return [rows, size / rows];
}

/** A dense matrix of doubles, in square tiles that are dealt block-cyclically over the ranks. */
export class TiledMatrix {
  readonly name: string;
  readonly tileSize: number;
  readonly tileRows: number;
  readonly tileCols: number;
  /** A factorisation changes it. */
  structure: Structure;
  /** Null once it is unregistered. */
  private keptTiles: Handle<Matrix>[][] | null;

  /** All zeros. Every rank makes this call, and each later one on the matrix. */
  constructor(
    readonly rt: Runtime,
    readonly rows: number,
    readonly cols: number,
    options: TilingOptions = {},
  ) {
    checkOptions('TiledMatrix', options, ['tile', 'structure', 'name']);
    const { tile = DEFAULT_TILE, structure = 'general', name = 'matrix' } = options;
    this.name = name;
    this.structure = structure;
    this.tileSize = checkInteger('The tile size', tile, 1, MAX_SIDE);
    this.tileRows = Math.ceil(checkInteger("A matrix's rows", rows, 0, MAX_SIDE) / tile);
    this.tileCols = Math.ceil(checkInteger("A matrix's columns", cols, 0, MAX_SIDE) / tile);
    this.checkFeasible();
    const [gridRows, gridCols] = processGrid(rt.size);
    this.keptTiles = Array.from({ length: this.tileRows }, (_, i) =>
      Array.from({ length: structure === 'general' ? this.tileCols : i + 1 }, (_, j) =>
        rt.matrix(Math.min(tile, rows - i * tile), Math.min(tile, cols - j * tile), {
          owner: (i % gridRows) * gridCols + (j % gridCols),
          name: `${name}[${i},${j}]`,
        }),
      ),
    );
  }

  /** Every rank passes the same `source`, and keeps its own tiles of it. A symmetric source gives a symmetric matrix. */
  static from(rt: Runtime, source: Matrix | SparseMatrix, options: Omit<TilingOptions, 'structure'> = {}): TiledMatrix {
    const symmetric = 'values' in source && source.symmetric;
    const matrix = new TiledMatrix(rt, source.rows, source.cols, {
      ...options,
      structure: symmetric ? 'symmetric' : 'general',
    });
    if ('values' in source) matrix.writeEntries(source);
    else matrix.writeDense(source);
    return matrix;
  }

  /** Whether tile (i, j) is kept. */
  has(i: number, j: number): boolean {
    return this.tiles[i]?.[j] !== undefined;
  }

  /** The handle of tile (i, j), for tasks of your own. */
  tile(i: number, j: number): Handle<Matrix> {
    const tile = this.tiles[i]?.[j];
    if (tile !== undefined) return tile;
    throw new UsageError(`The ${this.structure} matrix "${this.name}" keeps no tile (${i}, ${j}).`);
  }

  /** Visits the tiles that are kept, with the row and column at which each starts. */
  forEachTile(visit: (tile: Handle<Matrix>, firstRow: number, firstCol: number) => void): void {
    this.tiles.forEach((row, i) => row.forEach((tile, j) => visit(tile, i * this.tileSize, j * this.tileSize)));
  }

  /** The whole matrix, on every rank. */
  async read(): Promise<Matrix> {
    const { rows, cols } = this;
    const mirrors = this.structure === 'symmetric';
    const data = new Float64Array(rows * cols);
    const reads: Promise<void>[] = [];
    this.forEachTile((handle, firstRow, firstCol) => {
      const place = (tile: Matrix): void => {
        for (let i = 0; i < tile.rows; i++) {
          for (let j = 0; j < tile.cols; j++) {
            const value = tile.data[i * tile.stride + j];
            data[(firstRow + i) * cols + firstCol + j] = value;
            if (mirrors && firstRow !== firstCol) data[(firstCol + j) * cols + firstRow + i] = value;
          }
        }
      };
      reads.push(this.rt.read(handle).then(place));
      this.rt.flushCache(handle);
    });
    await Promise.all(reads);
    return { data, rows, cols, stride: cols };
  }

  /** Frees the tiles above the diagonal, after tasks that fail if they differ from those below. */
  makeSymmetric(): void {
    if (this.structure === 'symmetric') return;
    if (this.structure === 'lower' || this.rows !== this.cols) {
      const is = this.structure === 'lower' ? 'lower triangular' : `${this.rows} × ${this.cols}`;
      throw new UsageError(`The matrix is not symmetric: "${this.name}" is ${is}.`);
    }
    const { rt, tiles, tileSize } = this;
    for (let i = 0; i < tiles.length; i++) {
      for (let j = i; j >= 0; j--) {
        rt.submit(checkSymmetry, tiles[i][j], tiles[j][i], tiles[i][i], tiles[j][j], i * tileSize, j * tileSize);
        if (j < i) rt.unregister(tiles[j][i]);
      }
    }
    tiles.forEach((row, i) => (row.length = i + 1));
    this.structure = 'symmetric';
  }

  /** Frees the tiles, after the tasks already submitted. */
  unregister(): void {
    if (this.keptTiles) this.forEachTile((tile) => this.rt.unregister(tile));
    this.keptTiles = null;
  }

  /** The same, for `using`. */
  [Symbol.dispose](): void {
    this.unregister();
  }

  private get tiles(): Handle<Matrix>[][] {
    if (this.keptTiles) return this.keptTiles;
    throw new UsageError(`The matrix "${this.name}" has been unregistered.`);
  }

  private checkFeasible(): void {
    const { rows, cols, tileSize, structure } = this;
    if (!STRUCTURES.includes(structure)) {
      throw new UsageError(`The structure must be 'general', 'symmetric' or 'lower', not ${show(structure)}.`);
    }
    if (structure !== 'general' && rows !== cols)
      throw new UsageError(`A ${structure} matrix cannot be ${rows} × ${cols}.`);
    const kept = structure === 'general' ? 1 : 0.5;
    const bytesPerRank = (kept * rows * cols * 8) / this.rt.size;
    if (bytesPerRank > memoryLimitBytes() && !this.rt.dryRun) {
      throw new UsageError(
        `A dense ${rows} × ${cols} matrix takes ${filesize(bytesPerRank)} on each rank, and there are ${filesize(memoryLimitBytes())} of memory.`,
      );
    }
    if (kept * this.tileRows * this.tileCols > MAX_TILES) {
      throw new UsageError(
        `Tiles of ${tileSize} cut a ${rows} × ${cols} matrix into more than ${MAX_TILES}. Use larger tiles.`,
      );
    }
    if (Math.min(tileSize, rows) * Math.min(tileSize, cols) > MAX_TILE_ELEMENTS) {
      throw new UsageError(`A tile of ${tileSize} takes more than 1 GiB. Use smaller tiles.`);
    }
  }

  private writeDense({ data, cols, stride = cols }: Matrix): void {
    this.forEachTile((tile, firstRow, firstCol) => {
      const [rows, tileCols] = tile.shape;
      this.rt.write(tile, { data: data.subarray(firstRow * stride + firstCol), rows, cols: tileCols, stride });
    });
  }

  private writeEntries({ symmetric, rowIndices, colIndices, values }: SparseMatrix): void {
    const { rt, tileSize } = this;
    // Each tile's entries form a list, so that only one tile at a time need be dense outside the heap.
    const newest = new Int32Array(this.tileRows * this.tileCols).fill(-1);
    const older = new Int32Array(values.length);
    const indexOfTile = (row: number, col: number): number =>
      Math.floor(row / tileSize) * this.tileCols + Math.floor(col / tileSize);
    for (let entry = 0; entry < values.length; entry++) {
      const [row, col] = [rowIndices[entry], colIndices[entry]];
      if (!(row >= 0 && row < this.rows && col >= 0 && col < (symmetric ? row + 1 : this.cols))) {
        throw new UsageError(
          `Entry (${row}, ${col}), counting from 0, lies outside the ${symmetric ? 'lower triangle of the ' : ''}matrix.`,
        );
      }
      older[entry] = newest[indexOfTile(row, col)];
      newest[indexOfTile(row, col)] = entry;
    }
    this.forEachTile((tile, firstRow, firstCol) => {
      const first = newest[indexOfTile(firstRow, firstCol)];
      if (first < 0) return;
      const [rows, cols] = tile.shape;
      const data = tile.owner === rt.rank ? new Float64Array(rows * cols) : null;
      for (let entry = first; data && entry >= 0; entry = older[entry]) {
        const [i, j] = [rowIndices[entry] - firstRow, colIndices[entry] - firstCol];
        data[i * cols + j] += values[entry];
        if (symmetric && firstRow === firstCol && i !== j) data[j * cols + i] += values[entry];
      }
      rt.write(tile, data);
    });
  }
}
