import type { ArrayOperation, Dense, ElementsOf, Outgoing, Transfer } from './messages';

/** How the data travels: from neighbour to neighbour, or in one `allToAll`. */
export type ForestMethod = 'neighbours' | 'allToAll';

/** Leaf k, stored at `leafIndices[k]`, hangs on root `remoteIndices[k]` of rank `remoteRanks[k]`. */
export interface ForestGraph {
  /** How many roots this rank has. */
  readonly roots: number;
  readonly remoteRanks: ArrayLike<number>;
  readonly remoteIndices: ArrayLike<number>;
  /** By default, leaf k is stored at k. */
  readonly leafIndices?: ArrayLike<number>;
}

/** For `starForest`. */
export interface ForestOptions extends ForestGraph {
  /** The default is `'neighbours'`. */
  readonly method?: ForestMethod;
}

/** For any operation of a forest or a halo. */
export interface NodeOptions {
  /** The elements of each root and leaf. The default is 1. */
  readonly block?: number;
}

/** @inline */
type Op<D> = ArrayOperation<ElementsOf<D>>;

/** A pattern of communication, set up once. Every rank of its communicator makes each call, in the same order. */
export interface StarForest extends Disposable {
  /** A copy of this rank's part. */
  readonly graph: { readonly roots: number } & Readonly<Record<Exclude<keyof ForestGraph, 'roots'>, Int32Array>>;
  /** leaf = leaf op root. The default is `'replace'`. */
  broadcast<D extends Dense>(rootData: Outgoing, leafData: D, op?: Op<D>, options?: NodeOptions): Transfer;
  /** root = root op each of its leaves, by rank and then by leaf. */
  reduce<D extends Dense>(leafData: Outgoing, rootData: D, op: Op<D>, options?: NodeOptions): Transfer;
  /** The same, and each leaf gets the root's value before its own update. */
  fetchAndOp<D extends Dense>(
    rootData: D,
    leafData: Outgoing,
    fetched: Dense,
    op: Op<D>,
    options?: NodeOptions,
  ): Transfer;
  /** How many leaves each root has. Other ranks need not call it. */
  degree(): Promise<Int32Array>;
  /** `gathered` gets the leaves of one root after another, each root's by rank and then by leaf. */
  gather(leafData: Outgoing, gathered: Dense, options?: NodeOptions): Transfer;
  /** The reverse of `gather`. */
  scatter(gathered: Outgoing, leafData: Dense, options?: NodeOptions): Transfer;
  /** The forest in which each leaf has a root of its own, laid out as by `gather`. */
  multi(): Promise<StarForest>;
  /** Roots become leaves, and leaves roots. A root with several leaves becomes as many, laid out as by `gather`. */
  inverse(): Promise<StarForest>;
  /** The roots of `other` are this forest's leaf slots. Its leaves are hung on the roots that those hang on. */
  compose(other: StarForest): Promise<StarForest>;
  /** Keeps the leaves that hang on these roots. Nothing is renumbered. */
  embedRoots(selected: ArrayLike<number>): Promise<StarForest>;
  /** Keeps these leaves, given by their numbers k. They stay in their slots. */
  embedLeaves(selected: ArrayLike<number>): Promise<StarForest>;
  /** Frees this rank's buffers, after the operations under way. Garbage collection does the same. */
  free(): void;
}

/** For `halo`. */
export interface HaloOptions extends Pick<ForestOptions, 'method'> {
  /** How many entries this rank owns. The vector is numbered rank after rank. */
  readonly owned: number;
  /** The global indices that it needs, in any order. */
  readonly ghosts: ArrayLike<number>;
}

/** For a grid's `halo`. */
export interface GridHaloOptions extends Pick<ForestOptions, 'method'> {
  /** This rank's interior, with an extent for each dimension of the grid. */
  readonly shape: readonly number[];
  /** The ghosts on each side, for all axes or for each. The default is 1. */
  readonly width?: number | readonly number[];
  /** Whether ghosts off several axes at once are filled too. The default is false. */
  readonly corners?: boolean;
}

/** Ghosts, and the entries that they mirror. Every rank of its communicator makes each call, in the same order. */
export interface Halo extends Disposable {
  /** Fills the ghosts, which lie after the owned entries of a vector, or around the interior of a block. */
  exchange(data: Dense, options?: NodeOptions): Transfer;
  /** Only reads `owned`, so tasks that read it overlap the exchange. */
  exchange(owned: Outgoing, ghosts: Dense, options?: NodeOptions): Transfer;
  /** entry = entry op each of its ghosts. */
  accumulate<D extends Dense>(data: D, op: Op<D>, options?: NodeOptions): Transfer;
  /** The same, with the ghosts apart. */
  accumulate<D extends Dense>(owned: D, ghosts: Outgoing, op: Op<D>, options?: NodeOptions): Transfer;
  /** Frees this rank's buffers, after the operations under way. */
  free(): void;
}
