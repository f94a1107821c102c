import { Selection } from './selection';
import { countBelow, findRepeat, withoutRepeats } from './sorting';

/** The edges between this rank and one other, or itself. Both list them in one order, which for each root is that of its leaves. */
export interface Route {
  readonly rank: number;
  /** Whether that rank shares memory with this one. */
  readonly near: boolean;
  readonly own: Selection;
  /** The edges' other ends, in that rank's array. */
  readonly theirs: Selection;
}

/** One rank's roots, or its leaves, and the routes that end on them, by rising rank. */
export class Side {
  /** The number of edges. */
  readonly nodes: number;
  /** Where each route starts when all are packed end to end. */
  readonly offsets: readonly number[];
  private readonly places: Map<number, number>;
  private sharing: boolean | undefined;
  private compact: Side | undefined;
  private compaction: Side['distinct'] | undefined;

  constructor(
    readonly routes: readonly Route[],
    /** The nodes that an array must have. */
    readonly extent: number,
    /** Whether peers know these indices, and so can read the array in place. */
    readonly known: boolean,
  ) {
    let nodes = 0;
    this.offsets = routes.map(({ own }) => (nodes += own.nodes) - own.nodes);
    this.nodes = nodes;
    this.places = new Map(routes.map(({ rank }, index) => [rank, index]));
  }

  /** Whether several edges end on one node. */
  get shared(): boolean {
    return (this.sharing ??= findRepeat(this.indices(), this.extent) !== undefined);
  }

  /** The same routes, on an array that holds them end to end. */
  get packed(): Side {
    const range = (route: Route, k: number): Route => ({
      ...route,
      own: Selection.range(this.offsets[k], route.own.nodes),
    });
    return (this.compact ??= new Side(this.routes.map(range), this.nodes, false));
  }

  /** The nodes on which edges end, in rising order, and the same routes on an array of just those. */
  get distinct(): { readonly nodes: Int32Array; readonly side: Side } {
    if (this.compaction) return this.compaction;
    const nodes = withoutRepeats(this.indices());
    return (this.compaction = { nodes, side: this.renumbered(nodes.length, (index) => countBelow(nodes, index)) });
  }

  /** Where the route to a rank is, or -1. */
  placeOf(rank: number): number {
    return this.places.get(rank) ?? -1;
  }

  /** Each edge's node, route after route. */
  indices(end: 'own' | 'theirs' = 'own'): Int32Array {
    const indices = new Int32Array(this.nodes);
    this.routes.forEach((route, k) => indices.set(route[end].indices(), this.offsets[k]));
    return indices;
  }

  /** The same routes on another array. `place` is called for one edge after another. */
  renumbered(extent: number, place: (index: number) => number): Side {
    const routes = this.routes.map((route) => ({ ...route, own: Selection.of(route.own.indices().map(place)) }));
    return new Side(routes, extent, false);
  }

  /** Whether the two have no node in common. */
  avoids(other: Side): boolean {
    if (this.nodes === 0 || other.nodes === 0) return true;
    const distinct = [this, other].map((side) => withoutRepeats(side.indices()));
    const both = new Int32Array(distinct[0].length + distinct[1].length);
    both.set(distinct[0]);
    both.set(distinct[1], distinct[0].length);
    return findRepeat(both, Math.max(this.extent, other.extent)) === undefined;
  }
}
