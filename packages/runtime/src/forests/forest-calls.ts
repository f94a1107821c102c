import {
  signatureOf,
  sliceOf,
  type CollectiveName,
  type Group,
  type Plan,
  type Signature,
  type Steps,
  type Strand,
  type Use,
} from '@starloom/comm';
import { UsageError, checkInteger, checkOptions, plural, show } from '@starloom/diagnostics';
import { Forest, METHODS, setUp, type Cargo, type Graph, type Method, type Side, type Stock } from '@starloom/forest';
import { Access, type Task } from '@starloom/scheduler';
import { checkOperand, endpointOf, lengthOf, mayOverlap, sourceBeside, type Operand } from '../messages/buffers';
import { folderFor, sharedType } from '../messages/collective-calls';
import type { Network } from '../messages/network';
import { StandIns } from './stand-ins';

const NODE_OPTIONS = ['block'];
const MAX_BLOCK = 2 ** 24;

const unreachable = new FinalizationRegistry<[Stock, StandIns]>((held) => release(...held));
const FETCHING = [Access.ReadWrite, Access.Read, Access.Write];

/** What a forest needs of its communicator. */
export interface Context {
  readonly network: Network;
  readonly group: Group;
  /** Comes first in each call, which it may refuse. */
  admit(): void;
}

/** One array of an operation, and the edges that end on it. */
export interface End {
  readonly operand: Operand;
  readonly side: Side;
  /** The nodes that come before the side's first. */
  readonly offset: number;
}

/** What star forests and halos share: checks the arrays of an operation, and makes it a node of the graph. */
export class ForestCalls {
  private freed = false;
  private readonly standIns: StandIns;

  constructor(
    readonly context: Context,
    readonly forest: Forest,
  ) {
    this.standIns = new StandIns(context.network.scheduler);
    unreachable.register(this, [forest.stock, this.standIns], this);
  }

  /** Sets up a forest, in one collective whose first steps find its graph. */
  static async plant(
    context: Context,
    signature: Signature,
    method: Method,
    find: (strand: Strand) => Steps<Graph | UsageError>,
  ): Promise<ForestCalls> {
    const planted = await context.group.collectives.run(signature, [], (strand) =>
      planting(strand, context, method, find(strand)),
    );
    if (planted instanceof UsageError) throw planted;
    return planted;
  }

  admit(): void {
    this.context.admit();
    if (this.freed) throw new UsageError('This forest or halo has been freed.');
  }

  free(): void {
    if (this.freed) return;
    this.freed = true;
    unreachable.unregister(this);
    release(this.forest.stock, this.standIns);
  }

  /** Keeps the forest's memory until the steps have ended. It is called with the operation, which may start later. */
  holding<T>(plan: Plan<T>): Plan<T> {
    const { stock } = this.forest;
    stock.hold();
    return (strand, regions) => {
      strand.held = stock;
      return plan(strand, regions);
    };
  }

  end(call: string, data: unknown, changes: boolean, side: Side, offset = 0): End {
    const operand = checkOperand(this.context.network, call, data, changes);
    if (operand.subject.layout.dense) return { operand, side, offset };
    throw new UsageError(`${call} takes vectors, matrices and tensors, but ${operand.subject} is none.`);
  }

  /** to = to op from. `apart`: whether the two sides have no node in common, should they lie in one array. */
  carry(call: CollectiveName, from: End, to: End, op: unknown, block: number, apart: () => boolean): Task {
    const cargo = this.cargoFor(call, op, block, from, to);
    const reads = op !== 'replace';
    if (this.context.network.scheduler.device === null) return this.carryInHeap(call, cargo, from, to, reads, apart);
    return this.standIns.around(
      [from, to],
      [Access.Read, reads ? Access.ReadWrite : Access.Write],
      block,
      ([source, target]) => this.carryInHeap(call, cargo, source, target, reads, apart),
    );
  }

  private carryInHeap(
    call: CollectiveName,
    cargo: Cargo,
    from: End,
    to: End,
    reads: boolean,
    apart: () => boolean,
  ): Task {
    const { block } = cargo;
    const nodeBytes = block * cargo.type.bytes;
    const inPlace = isSame(from.operand, to.operand) && apart();
    const read = inPlace ? null : sourceBeside(from.operand, to.operand);
    const written = useOf(to, inPlace || reads, block);
    const plan: Plan<void> = (strand, regions) => {
      const [source, target] = [regions[0], regions[regions.length - 1]];
      return this.forest.carry(
        strand,
        cargo,
        { side: from.side, data: sliceOf(source, from.offset * nodeBytes, source.rowBytes) },
        { side: to.side, data: sliceOf(target, to.offset * nodeBytes, target.rowBytes) },
      );
    };
    const task = this.run(
      call,
      cargo,
      read ? [{ endpoint: read.endpoint, access: Access.Read }, written] : [written],
      plan,
    );
    read?.release?.();
    return task;
  }

  fetchAndOp(roots: End, leaves: End, fetched: End, op: unknown, block: number): Task {
    const call = 'forest.fetchAndOp';
    const cargo = this.cargoFor(call, op, block, roots, leaves, fetched);
    if (mayOverlap(roots.operand, fetched.operand))
      throw new UsageError(
        `${call} writes both ${roots.operand.subject} and ${fetched.operand.subject}, which may overlap.`,
      );
    return this.standIns.around([roots, leaves, fetched], FETCHING, block, (ends) =>
      this.fetchInHeap(call, cargo, ends),
    );
  }

  private fetchInHeap(call: CollectiveName, cargo: Cargo, ends: End[]): Task {
    const [roots, leaves, fetched] = ends;
    const { block } = cargo;
    const read = sourceBeside(leaves.operand, roots.operand, fetched.operand);
    const uses = [
      useOf(roots, true, block),
      { endpoint: read.endpoint, access: Access.Read },
      useOf(fetched, false, block),
    ];
    const task = this.run(call, cargo, uses, (strand, regions) => {
      const [onRoots, onLeaves, olds] = ends.map(({ side }, index) => ({ side, data: regions[index] }));
      return this.forest.fetchAndOp(strand, cargo, onRoots, onLeaves, olds);
    });
    read.release?.();
    return task;
  }

  private run(call: CollectiveName, { type, folder, block }: Cargo, uses: Use[], plan: Plan<void>): Task {
    const signature = signatureOf(call, type.code, folder.code, this.forest.number, block);
    return this.context.group.collectives.run(signature, uses, this.holding(plan));
  }

  private cargoFor(call: string, op: unknown, block: number, ...ends: End[]): Cargo {
    const { type } = ends[0].operand.subject.layout;
    for (const { operand, side, offset } of ends) {
      sharedType(call, ends[0].operand, operand);
      const nodes = offset + side.extent;
      if (lengthOf(operand) >= nodes * block) continue;
      throw new UsageError(
        `In ${call}, ${operand.subject} has ${plural(lengthOf(operand), 'element')}, but rank ${this.context.group.line.rank} needs ${nodes * block}${block > 1 ? `: ${nodes} blocks of ${block}` : ''}.`,
      );
    }
    return { type, block, folder: folderFor(call, op, type, block % 2 === 0) };
  }
}

function release(stock: Stock, standIns: StandIns): void {
  stock.release();
  standIns.free();
}

function* planting(
  strand: Strand,
  context: Context,
  method: Method,
  find: Steps<Graph | UsageError>,
): Steps<ForestCalls | UsageError> {
  const plan = yield* setUp(strand, context.group, yield* find);
  return plan instanceof UsageError ? plan : new ForestCalls(context, new Forest(strand, context.group, plan, method));
}

/** For a graph that needs no messages. */
// eslint-disable-next-line require-yield -- it has nothing to wait for
export function* known<T>(graph: T): Steps<T> {
  return graph;
}

function isSame(one: Operand, other: Operand): boolean {
  if (one.array === null || other.array === null) return one.subject === other.subject;
  return (
    one.array.buffer === other.array.buffer &&
    one.array.byteOffset === other.array.byteOffset &&
    one.array.length === other.array.length
  );
}

/** Only an operation that sets every element may heal a handle which a failed task wrote. */
function useOf({ operand, side }: End, reads: boolean, block: number): Use {
  const access = reads || side.nodes * block < lengthOf(operand) || side.shared ? Access.ReadWrite : Access.Write;
  return { endpoint: endpointOf(operand, access), access };
}

export function blockOf(call: string, options: unknown): number {
  if (options === undefined) return 1;
  checkOptions(call, options, NODE_OPTIONS);
  return checkInteger('"block"', (options as { block?: unknown }).block ?? 1, 1, MAX_BLOCK);
}

/** The method, and the signature of a set-up that uses it. */
export function methodOf(call: 'starForest' | 'halo', options: unknown): [Method, Signature] {
  const method = (options as { method?: Method } | null | undefined)?.method ?? METHODS[0];
  if (!METHODS.includes(method))
    throw new UsageError(`The method must be ${METHODS.map(show).join(' or ')}, not ${show(method)}.`);
  return [method, signatureOf(call, undefined, undefined, undefined, method === METHODS[0] ? undefined : [0, 1])];
}
