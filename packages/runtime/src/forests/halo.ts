import { allGatherAny, type Group, type Steps, type Strand } from '@starloom/comm';
import { Uncopyable, UsageError, checkBoolean, checkInteger, checkOptions, show } from '@starloom/diagnostics';
import {
  MAX_NODES,
  attempt,
  checkBlockSize,
  checkIndices,
  gridHaloGraph,
  interiorIndex,
  vectorHaloGraph,
  type Block,
  type Graph,
  type GridForm,
  type Side,
} from '@starloom/forest';
import { packValue, unpackValue } from '@starloom/memory';
import type { Task } from '@starloom/scheduler';
import type { GridHaloOptions, Halo, HaloOptions } from '../api/forests';
import { UserHandle } from '../handle';
import { ForestCalls, blockOf, methodOf, type Context, type End } from './forest-calls';

export async function vectorHalo(context: Context, options: HaloOptions): Promise<Halo> {
  const [method, signature] = methodOf('halo', options);
  let ghosts: Float64Array;
  const owned = attempt(() => {
    checkOptions('halo', options, ['owned', 'ghosts', 'method']);
    ghosts = checkIndices('ghosts', options.ghosts, Number.MAX_SAFE_INTEGER, Float64Array);
    return checkInteger('"owned"', options.owned, 0, MAX_NODES);
  });
  const find = (strand: Strand): Steps<Graph | UsageError> =>
    fromAll(strand, context.group, owned, (counts) => vectorHaloGraph(counts, context.group.line.rank, ghosts));
  return new UserHalo(await ForestCalls.plant(context, signature, method, find), null);
}

export async function gridHalo(context: Context, grid: GridForm, options: unknown): Promise<Halo> {
  const { group } = context;
  const [method, signature] = methodOf('halo', options);
  const block = attempt(() => checkBlock(options as GridHaloOptions, grid.dims.length));
  const find = (strand: Strand): Steps<Graph | UsageError> =>
    fromAll(strand, group, block, (blocks) => gridHaloGraph(grid, group.line.rank, blocks));
  return new UserHalo(await ForestCalls.plant(context, signature, method, find), block as Block);
}

function checkBlock(options: GridHaloOptions, axes: number): Block {
  checkOptions('halo', options, ['shape', 'width', 'corners', 'method']);
  const { shape, width = 1, corners = false } = options;
  const forEachAxis = (what: string, list: unknown): number[] => {
    if ((list as ArrayLike<unknown> | null)?.length === axes)
      return [...checkIndices(what, list, MAX_NODES, Int32Array)];
    throw new UsageError(`${what} needs a number for each of the grid's ${axes} dimensions, not ${show(list)}.`);
  };
  const widths = forEachAxis('width', typeof width === 'number' ? Array<number>(axes).fill(width) : width);
  return checkBlockSize({ shape: forEachAxis('shape', shape), widths, corners: checkBoolean('corners', corners) });
}

/** The graph that follows from every rank's part. If another rank has none, its refusal is about to be shared. */
function* fromAll<T>(
  strand: Strand,
  group: Group,
  own: T | UsageError,
  graphOf: (parts: T[]) => Graph | UsageError,
): Steps<Graph | UsageError> {
  const packed = yield* allGatherAny(
    strand,
    group.collectives.byProcess,
    packValue(own instanceof UsageError ? null : own),
  );
  const parts = packed.map(unpackValue) as T[];
  if (own instanceof UsageError) return own;
  const none = new Int32Array(0);
  return parts.includes(null!)
    ? { roots: 0, leafIndices: none, remoteRanks: none, remoteIndices: none }
    : graphOf(parts);
}

const isData = (value: unknown): boolean => ArrayBuffer.isView(value) || UserHandle.is(value);

/** Whether it is that shape, perhaps with neighbouring axes joined. */
function hasRowsOf(shape: readonly number[], wanted: readonly number[]): boolean {
  const [own, allowed] = [shape, wanted].map((extents) => {
    let cells = 1;
    return extents.map((extent) => (cells *= extent));
  });
  return (
    own.at(-1) === allowed.at(-1) && (own.at(-1) === 0 || own.every((cells) => cells === 1 || allowed.includes(cells)))
  );
}

/** What the user holds as a `Halo`. */
class UserHalo implements Halo {
  readonly uncopyable = Uncopyable.halo;
  readonly #calls: ForestCalls;
  /** Null for a vector. */
  readonly #block: Block | null;
  #interior: Side | undefined;

  constructor(calls: ForestCalls, block: Block | null) {
    this.#calls = calls;
    this.#block = block;
  }

  exchange(owned: unknown, ...rest: unknown[]): Task {
    const call = 'halo.exchange';
    const apart = isData(rest[0]) || rest.length > 1;
    const block = blockOf(call, rest[Number(apart)]);
    const [entries, ghosts] = this.#ends(call, owned, apart ? rest[0] : owned, block);
    return this.#calls.carry(call, entries, ghosts, 'replace', block, () => this.#areApart(ghosts));
  }

  accumulate(owned: unknown, ...rest: unknown[]): Task {
    const call = 'halo.accumulate';
    const apart = isData(rest[0]);
    const block = blockOf(call, rest[Number(apart) + 1]);
    const [entries, ghosts] = this.#ends(call, owned, apart ? rest[0] : owned, block);
    return this.#calls.carry(call, ghosts, entries, rest[Number(apart)], block, () => this.#areApart(ghosts));
  }

  free(): void {
    this.#calls.free();
  }

  [Symbol.dispose](): void {
    this.free();
  }

  [Symbol.for('nodejs.util.inspect.custom')](): string {
    return `Halo { ghosts: ${this.#calls.forest.leaves.nodes} }`;
  }

  /** In one array, that is. Two views of it put a vector's ghosts on top of its entries. */
  #areApart({ offset }: End): boolean {
    return this.#block !== null || offset > 0;
  }

  #ends(call: string, owned: unknown, ghosts: unknown, nodeLength: number): [End, End] {
    const calls = this.#calls;
    const block = this.#block;
    const { roots, leaves } = calls.forest;
    const fills = call === 'halo.exchange';
    calls.admit();
    const entries = calls.end(call, owned, !fills, roots);
    const mirrors = calls.end(call, ghosts, fills, leaves, block === null && owned === ghosts ? roots.extent : 0);
    if (block === null) return [entries, mirrors];
    // An array of any other shape has other rows, and every cell would land in the wrong place.
    const cells = block.shape.reduce((product, extent) => product * extent, 1);
    const bare = owned !== ghosts && hasRowsOf(entries.operand.subject.layout.shape, [...block.shape, nodeLength]);
    for (const { operand } of bare ? [mirrors] : [entries, mirrors]) {
      const padded = block.shape
        .map((extent, axis) => extent + 2 * block.widths[axis])
        .concat(nodeLength > 1 ? nodeLength : []);
      if (hasRowsOf(operand.subject.layout.shape, padded)) continue;
      throw new UsageError(
        `In ${call}, ${operand.subject} has ${operand.subject.layout.shape.join(' × ')} elements, but a block with its ghosts has ${padded.join(' × ')}.`,
      );
    }
    if (!bare) return [entries, mirrors];
    return [
      { ...entries, side: (this.#interior ??= roots.renumbered(cells, (index) => interiorIndex(block, index))) },
      mirrors,
    ];
  }
}
