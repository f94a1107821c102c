import type { Folder, Group, Steps, Strand } from '@starloom/comm';
import type { ElementType, Region } from '@starloom/memory';
import { Flow, type Shore } from './flow';
import type { Graph } from './graph';
import { Mover, REPLACING } from './mover';
import type { Plan } from './set-up';
import type { Side } from './side';
import { Stock } from './stock';

export const METHODS = ['neighbours', 'allToAll'] as const;
export type Method = (typeof METHODS)[number];

/** As many as fit in a signature. */
const NUMBERS = 2 ** 17;

/** What one operation carries, and how it folds that into its target. */
export interface Cargo {
  readonly type: ElementType;
  readonly block: number;
  readonly folder: Folder;
}

/** One rank's part of a star forest. Its operations are steps of a collective, on buffers that do not overlap. */
export class Forest {
  /** The same on every rank, so that those which take different forests find out. */
  readonly number: number;
  readonly stock: Stock;
  readonly graph: Graph;
  readonly roots: Side;
  readonly leaves: Side;
  private gathered: Side | undefined;

  /** `strand` is the one that set it up. */
  constructor(
    strand: Strand,
    readonly group: Group,
    plan: Plan,
    readonly method: Method,
  ) {
    this.number = strand.round.id & (NUMBERS - 1);
    this.stock = new Stock(strand.round.heap);
    ({ graph: this.graph, roots: this.roots, leaves: this.leaves } = plan);
  }

  /** The roots, with a node for each of their leaves: root after root, and within one by rank and leaf. */
  get multiRoots(): Side {
    if (this.gathered) return this.gathered;
    let nodes = 0;
    const next = this.degrees().map((degree) => (nodes += degree) - degree);
    return (this.gathered = this.roots.renumbered(nodes, (root) => next[root]++));
  }

  degrees(): Int32Array {
    const degrees = new Int32Array(this.graph.roots);
    for (const root of this.roots.indices()) degrees[root]++;
    return degrees;
  }

  /** From roots to leaves, or back. */
  carry(strand: Strand, { type, block, folder }: Cargo, from: Shore, to: Shore, olds: Region | null = null): Steps {
    const mover = new Mover(this.stock, strand, type, block);
    const flow = new Flow(strand, mover, this.group.line.rank, from, to, folder, olds);
    return this.method === 'allToAll'
      ? flow.throughAllToAll(this.group.collectives.byProcess)
      : flow.betweenNeighbours();
  }

  *fetchAndOp(strand: Strand, cargo: Cargo, roots: Shore, leaves: Shore, fetched: Shore): Steps {
    const olds = this.stock.take(roots.side.nodes * cargo.block * cargo.type.bytes);
    yield* this.carry(strand, cargo, leaves, roots, olds);
    yield* this.carry(strand, { ...cargo, folder: REPLACING }, { side: roots.side.packed, data: olds }, fetched);
    this.stock.give(olds);
  }
}
