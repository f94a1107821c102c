import { setImmediate as nextTurn } from 'node:timers/promises';
import {
  coordsOf,
  dealCells,
  fillDims,
  rankOf,
  signatureOf,
  type Extension,
  type Group,
  type Signature,
} from '@starloom/comm';
import { UsageError, checkInteger, checkOptions, show } from '@starloom/diagnostics';
import { packValue } from '@starloom/memory';
import type { Operation, Task } from '@starloom/scheduler';
import type { Halo, HaloOptions, StarForest } from '../api/forests';
import { PLAN, type Planner } from '../forests';
import type { Context } from '../forests/forest-calls';
import type * as Halos from '../forests/halo';
import type * as Forests from '../forests/star-forest';
import { CollectiveCalls } from './collective-calls';
import type { Network } from './network';

const MAX_DIMENSIONS = 32;
const SAFE = Number.MAX_SAFE_INTEGER;

interface Application extends Extension {
  readonly color: number | null;
  readonly key: number;
}

type Maker<C> = (network: Network, group: Group, line: number) => C;

// Loaded on first use, to keep threads quick to start.
const halos = (): typeof Halos => require('../forests/halo') as typeof Halos;
const forests = (): typeof Forests => require('../forests/star-forest') as typeof Forests;

const communicator: Maker<RankCommunicator> = (...parts) => new RankCommunicator(...parts);

/** The `Communicator` that users hold: it also makes others, and frees itself. */
export class RankCommunicator extends CollectiveCalls implements Planner {
  readonly #line: number;
  /** What must end before it is freed. */
  #onFree: (() => PromiseLike<unknown>) | undefined;

  constructor(network: Network, group: Group, line: number) {
    super(network, group);
    this.#line = line;
  }

  /** For `within`, and out of the user's sight. Undefined unless it is a communicator of that network. */
  static groupOf(value: unknown, network: Network, onFree: () => PromiseLike<unknown>): Group | undefined {
    if (!(value instanceof RankCommunicator) || value.network !== network) return undefined;
    value.admit();
    value.#onFree = onFree;
    return value.group;
  }

  split(color: unknown, key: unknown = 0): Promise<RankCommunicator | null> {
    this.admit();
    const checked = color === null ? null : checkInteger('The color', color, -SAFE, SAFE);
    return this.derive(signatureOf('split'), checked, checkInteger('The key', key, -SAFE, SAFE), communicator);
  }

  dup(options: { flat?: boolean } = {}): Promise<RankCommunicator | null> {
    this.admit();
    checkOptions('dup', options, ['flat']);
    const { flat = this.group.flat } = options;
    return this.derive(
      signatureOf('dup', undefined, undefined, undefined, flat ? [0, 1] : undefined),
      0,
      0,
      communicator,
      flat,
    );
  }

  cartesian(dims: unknown, options: { periodic?: unknown } = {}): Promise<RankGrid | null> {
    this.admit();
    checkOptions('cartesian', options, ['periodic']);
    if (!Array.isArray(dims) || dims.length < 1 || dims.length > MAX_DIMENSIONS) {
      throw new UsageError(`cartesian takes an array of 1 to ${MAX_DIMENSIONS} extents, not ${show(dims)}.`);
    }
    const filled = fillDims(
      Array.from(dims, (extent) => checkInteger('Each extent of a grid', extent, 0, SAFE)),
      this.size,
    );
    if (!filled) throw new UsageError(`A grid of ${dims.join(' × ')} cannot be made of ${this.size} ranks.`);
    const periodic = checkFlags('"periodic"', options.periodic ?? false, filled.length);
    const { crews, crew } = this.group.collectives.byProcess;
    const process = crews.indexOf(crew.ranks);
    const cells = dealCells(
      filled,
      periodic,
      crews.map(({ length }) => length),
    );
    const cell = [...cells.keys()].filter((each) => cells[each] === process)[crew.self];
    const signature = signatureOf('cartesian', undefined, undefined, undefined, [
      -1,
      ...filled,
      ...periodic.map(Number),
    ]);
    return this.derive(signature, 0, cell, (...parts) => new RankGrid(...parts, filled, periodic));
  }

  free(): Task {
    this.admit();
    if (this.#line === 0) throw new UsageError('The communicator of all ranks cannot be freed.');
    const { scheduler } = this.network;
    this.group.messenger.flush();
    // The turn lets an exception that is on its way out of a `using` block be the job's error. It starts now, since
    // each `free` waits for the one before, and a loop can make many in one turn.
    const ended = Promise.all([this.#onFree?.(), scheduler.afterSubmitted((end) => end(null)), nextTurn()]);
    this.freed = true;
    const close = async (operation: Operation): Promise<void> => {
      try {
        await ended;
        // Until all have ended, one may have to relay for another.
        await this.meet('free');
        this.network.close(this.group, this.#line);
        scheduler.finish(operation);
      } catch (error) {
        scheduler.fail(operation, scheduler.failures.raise(error));
      }
    };
    return scheduler.operate([], [], {
      describe: () => 'a communicator to be freed',
      start: (operation) => void close(operation),
    });
  }

  [Symbol.dispose](): void {
    if (!this.freed && this.#line !== 0) void this.free();
  }

  /** It does not wait for the other ranks, which may be elsewhere if this one has thrown. */
  async [Symbol.asyncDispose](): Promise<void> {
    this[Symbol.dispose]();
  }

  [PLAN](call: 'starForest' | 'halo', options: unknown): Promise<StarForest | Halo> {
    return call === 'halo'
      ? halos().vectorHalo(this.context(), options as HaloOptions)
      : forests().plantForest(this.context(), options);
  }

  protected context(): Context {
    this.admit();
    return { network: this.network, group: this.group, admit: () => this.admit() };
  }

  /** Ranks of one color form a communicator, in the order of their keys and then of their ranks here. */
  protected async derive<C>(
    signature: Signature,
    color: number | null,
    key: number,
    make: Maker<C>,
    flat = this.group.flat,
  ): Promise<C | null> {
    const { network } = this;
    const { switchboard } = network;
    const line = color === null ? 0 : switchboard.reserve();
    const own: Application = { color, key, line, rank: switchboard.transport.rank };
    const all = (await this.gatherValues(signature, packValue(own))) as Application[];
    if (color === null) return null;
    return make(
      network,
      network.open(
        all.filter((each) => each.color === color).sort((a, b) => a.key - b.key),
        flat,
      ),
      line,
    );
  }
}

/** The `Grid` that users hold. */
export class RankGrid extends RankCommunicator {
  readonly coords: readonly number[];

  constructor(
    network: Network,
    group: Group,
    line: number,
    readonly dims: readonly number[],
    readonly periodic: readonly boolean[],
  ) {
    super(network, group, line);
    this.coords = coordsOf(dims, this.rank);
    for (const list of [dims, periodic, this.coords]) Object.freeze(list);
  }

  coordsOf(rank: unknown): number[] {
    return coordsOf(this.dims, checkInteger('The rank', rank, 0, this.size - 1));
  }

  rankOf(coords: unknown): number | null {
    const { dims, periodic } = this;
    if (!Array.isArray(coords) || coords.length !== dims.length)
      throw new UsageError(`rankOf takes ${dims.length} coordinates, not ${show(coords)}.`);
    const wrapped = Array.from(coords, (given, axis) => {
      const coord = checkInteger('Each coordinate', given, -SAFE, SAFE);
      return periodic[axis] ? ((coord % dims[axis]) + dims[axis]) % dims[axis] : coord;
    });
    return wrapped.every((coord, axis) => coord >= 0 && coord < dims[axis]) ? rankOf(dims, wrapped) : null;
  }

  shift(dim: unknown, by: unknown = 1): { source: number | null; dest: number | null } {
    const axis = checkInteger('The dimension', dim, 0, this.dims.length - 1);
    const distance = checkInteger('The distance', by, -(2 ** 31), 2 ** 31);
    const at = (offset: number): number | null =>
      this.rankOf(this.coords.map((coord, each) => coord + (each === axis ? offset : 0)));
    return { source: at(-distance), dest: at(distance) };
  }

  halo(options: unknown): Promise<Halo> {
    return halos().gridHalo(this.context(), this, options);
  }

  sub(keep: unknown): Promise<RankGrid | null> {
    this.admit();
    const { dims, periodic, coords } = this;
    const kept = checkFlags('The argument of sub', keep, dims.length);
    const only = <T>(list: readonly T[]): T[] => list.filter((_, axis) => kept[axis]);
    const color = rankOf(
      dims,
      coords.map((coord, axis) => (kept[axis] ? 0 : coord)),
    );
    const signature = signatureOf('split', undefined, undefined, undefined, [-1, ...kept.map(Number)]);
    return this.derive(signature, color, 0, (...parts) => new RankGrid(...parts, only(dims), only(periodic)));
  }
}

function checkFlags(what: string, flags: unknown, count: number): boolean[] {
  if (typeof flags === 'boolean') return Array<boolean>(count).fill(flags);
  if (Array.isArray(flags) && flags.length === count && flags.every((flag) => typeof flag === 'boolean'))
    return [...flags];
  throw new UsageError(`${what} must be true or false for each of the ${count} dimensions, not ${show(flags)}.`);
}
