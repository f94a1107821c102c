import { signatureOf, type CollectiveName, type Steps, type Strand } from '@starloom/comm';
import { Uncopyable, UsageError, checkOptions, show } from '@starloom/diagnostics';
import {
  attempt,
  checkGraph,
  checkIndices,
  composedGraph,
  graphOnLeaves,
  graphOnRoots,
  inverseGraph,
  multiGraph,
  type Graph,
  type Side,
} from '@starloom/forest';
import type { Task } from '@starloom/scheduler';
import type { ForestOptions, StarForest } from '../api/forests';
import { ForestCalls, blockOf, known, methodOf, type Context } from './forest-calls';

const OPTIONS = ['roots', 'remoteRanks', 'remoteIndices', 'leafIndices', 'method'];
const NEVER = (): boolean => false;

export async function plantForest(context: Context, options: unknown): Promise<StarForest> {
  const [method, signature] = methodOf('starForest', options);
  const graph = attempt(() => {
    checkOptions('starForest', options, OPTIONS);
    return checkGraph(options as ForestOptions, context.group.line.size);
  });
  return new UserForest(await ForestCalls.plant(context, signature, method, () => known(graph)));
}

/** What the user holds as a `StarForest`. */
class UserForest implements StarForest {
  readonly uncopyable = Uncopyable.forest;
  readonly #calls: ForestCalls;
  #apart: boolean | undefined;

  constructor(calls: ForestCalls) {
    this.#calls = calls;
  }

  get graph(): Graph {
    return structuredClone(this.#calls.forest.graph);
  }

  broadcast(rootData: unknown, leafData: unknown, op: unknown = 'replace', options?: unknown): Task {
    const { roots, leaves } = this.#calls.forest;
    return this.#carry('forest.broadcast', rootData, roots, leafData, leaves, op, options, this.#isApart);
  }

  reduce(leafData: unknown, rootData: unknown, op: unknown, options?: unknown): Task {
    const { roots, leaves } = this.#calls.forest;
    return this.#carry('forest.reduce', leafData, leaves, rootData, roots, op, options, this.#isApart);
  }

  gather(leafData: unknown, gathered: unknown, options?: unknown): Task {
    const { multiRoots, leaves } = this.#calls.forest;
    return this.#carry('forest.gather', leafData, leaves, gathered, multiRoots, 'replace', options, NEVER);
  }

  scatter(gathered: unknown, leafData: unknown, options?: unknown): Task {
    const { multiRoots, leaves } = this.#calls.forest;
    return this.#carry('forest.scatter', gathered, multiRoots, leafData, leaves, 'replace', options, NEVER);
  }

  fetchAndOp(rootData: unknown, leafData: unknown, fetched: unknown, op: unknown, options?: unknown): Task {
    const call = 'forest.fetchAndOp';
    const calls = this.#calls;
    const { roots, leaves } = calls.forest;
    calls.admit();
    return calls.fetchAndOp(
      calls.end(call, rootData, true, roots),
      calls.end(call, leafData, false, leaves),
      calls.end(call, fetched, true, leaves),
      op,
      blockOf(call, options),
    );
  }

  async degree(): Promise<Int32Array> {
    return this.#calls.forest.degrees();
  }

  multi(): Promise<StarForest> {
    return this.#derive('forest.multi', (strand) => multiGraph(strand, this.#calls.forest));
  }

  inverse(): Promise<StarForest> {
    return this.#derive('forest.inverse', () => known(inverseGraph(this.#calls.forest)));
  }

  async compose(other: unknown): Promise<StarForest> {
    const second = other instanceof UserForest ? other.#calls : undefined;
    if (second?.context.group !== this.#calls.context.group)
      throw new UsageError(`compose takes a star forest on the same communicator, not ${show(other)}.`);
    second.admit();
    return this.#derive(
      'forest.compose',
      (strand) => composedGraph(strand, this.#calls.forest.graph, second.forest),
      second,
    );
  }

  embedRoots(selected: unknown): Promise<StarForest> {
    const { forest } = this.#calls;
    const roots = attempt(() => checkIndices('selected', selected, forest.graph.roots - 1, Int32Array));
    return this.#derive('forest.embedRoots', (strand) => graphOnRoots(strand, forest, roots));
  }

  embedLeaves(selected: unknown): Promise<StarForest> {
    const { forest } = this.#calls;
    const graph = attempt(() =>
      graphOnLeaves(forest, checkIndices('selected', selected, forest.leaves.nodes - 1, Int32Array)),
    );
    return this.#derive('forest.embedLeaves', () => known(graph));
  }

  free(): void {
    this.#calls.free();
  }

  [Symbol.dispose](): void {
    this.free();
  }

  [Symbol.for('nodejs.util.inspect.custom')](): string {
    const { graph, leaves } = this.#calls.forest;
    return `StarForest { roots: ${graph.roots}, leaves: ${leaves.nodes} }`;
  }

  readonly #isApart = (): boolean => (this.#apart ??= this.#calls.forest.roots.avoids(this.#calls.forest.leaves));

  #carry(
    call: CollectiveName,
    source: unknown,
    from: Side,
    target: unknown,
    to: Side,
    op: unknown,
    options: unknown,
    apart: () => boolean,
  ): Task {
    const calls = this.#calls;
    calls.admit();
    return calls.carry(
      call,
      calls.end(call, source, false, from),
      calls.end(call, target, true, to),
      op,
      blockOf(call, options),
      apart,
    );
  }

  /** `asked` is the forest along which `find` sends. */
  async #derive(
    call: CollectiveName,
    find: (strand: Strand) => Steps<Graph | UsageError>,
    asked = this.#calls,
  ): Promise<StarForest> {
    const { context, forest } = this.#calls;
    this.#calls.admit();
    const signature = signatureOf(
      call,
      undefined,
      undefined,
      forest.number,
      asked === this.#calls ? undefined : [-1, asked.forest.number],
    );
    const held = asked.holding(find);
    return new UserForest(await ForestCalls.plant(context, signature, forest.method, (strand) => held(strand, [])));
  }
}
