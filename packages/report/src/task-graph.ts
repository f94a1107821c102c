import { Use } from '@starloom/diagnostics';

export const NONE = -1;

export const enum Kind {
  Task,
  /** Any other node of a rank's graph: a receive, a read, a copy between a handle and its part. */
  Step,
  Send,
  /** The program has waited. */
  Fence,
}

/** The nodes of all ranks. Each one's edges lead to the nodes before it, and are added right after it. */
export class TaskGraph {
  size = 0;
  readonly kinds: Uint8Array;
  readonly ranks: Int32Array;
  readonly names: Int32Array;
  private edges = 0;
  private readonly firstEdges: Int32Array;
  private readonly sources: Int32Array;
  /** Twice the number of the handle's name, plus 1 if data flows and not only order. */
  private readonly labels: Int32Array;
  /** For a step: what reaches it from later in the graph, or from another rank. */
  private readonly sends = new Map<number, number[]>();

  /**
   * No word of a tape gives more than one node or four edges. Memory costs nothing until it is touched, and arrays that
   * grew would take three times as long.
   */
  constructor(tapeWords: number) {
    this.kinds = new Uint8Array(tapeWords);
    [this.ranks, this.names, this.firstEdges] = [1, 2, 3].map(() => new Int32Array(tapeWords + 1));
    [this.sources, this.labels] = [1, 2].map(() => new Int32Array(4 * tapeWords));
  }

  add(kind: Kind, rank: number, name: number): number {
    const node = this.size++;
    this.kinds[node] = kind;
    this.ranks[node] = rank;
    this.names[node] = name;
    this.firstEdges[this.size] = this.edges;
    return node;
  }

  /** The latest node follows `source`, on account of the handle of that name or of `NONE`. */
  follow(source: number, name: number, flows: boolean): void {
    if (source === NONE || source === this.size - 1) return;
    this.sources[this.edges] = source;
    this.labels[this.edges] = 2 * name + Number(flows);
    this.firstEdges[this.size] = ++this.edges;
  }

  receive(step: number, send: number): void {
    this.sends.getOrInsertComputed(step, () => []).push(send);
  }

  sendsTo(node: number): readonly number[] | undefined {
    return this.kinds[node] === Kind.Task ? undefined : this.sends.get(node);
  }

  forEachEdge(node: number, visit: (source: number, name: number, flows: boolean) => void): void {
    const { sources, labels } = this;
    for (let edge = this.firstEdges[node], end = this.firstEdges[node + 1]; edge < end; edge++)
      visit(sources[edge], labels[edge] >> 1, (labels[edge] & 1) === 1);
    this.sendsTo(node)?.forEach((send) => visit(send, this.names[send], true));
  }

  /** Every node, after those that it follows. */
  sorted(): Int32Array {
    const order = new Int32Array(this.size);
    const visits = new Uint8Array(this.size);
    const stack: number[] = [];
    const push = (source: number): void => void (visits[source] === 0 && stack.push(source));
    for (let root = 0, count = 0; root < this.size; root++) {
      for (push(root); stack.length > 0;) {
        const node = stack[stack.length - 1];
        if (visits[node] === 0) {
          visits[node] = 1;
          this.forEachEdge(node, push);
          continue;
        }
        stack.pop();
        if (visits[node] === 1) order[count++] = node;
        visits[node] = 2;
      }
    }
    return order;
  }

  /** The nodes of the chain with the greatest weight, last first. */
  longestChain(order: Int32Array, weights: Float64Array): number[] {
    const lengths = new Float64Array(this.size);
    const before = new Int32Array(this.size).fill(NONE);
    let last = NONE;
    let node = NONE;
    const extend = (source: number): void => {
      if (lengths[source] <= lengths[node]) return;
      lengths[node] = lengths[source];
      before[node] = source;
    };
    for (node of order) {
      this.forEachEdge(node, extend);
      lengths[node] += weights[node];
      if (last === NONE || lengths[node] > lengths[last]) last = node;
    }
    const chain: number[] = [];
    for (; last !== NONE; last = before[last]) chain.push(last);
    return chain;
  }
}

/** One copy of a handle. It replays the scheduler's rule: a reader follows the last writer, and a writer the readers since. */
export class Copy {
  private writer = NONE;
  /** Twice each node, plus 1 if it commutes or accumulates. */
  private readers: number[] = [];

  constructor(readonly name: number) {}

  /** For the graph's latest node. */
  use(graph: TaskGraph, use: Use): void {
    const node = graph.size - 1;
    const reads = (use & Use.Reads) !== 0;
    const excludes = (use & Use.Excludes) !== 0;
    if (reads || this.readers.length === 0) graph.follow(this.writer, this.name, reads);
    if (!excludes) return void this.readers.push(2 * node + Number((use & Use.Changes) !== 0));
    for (const reader of this.readers) graph.follow(reader >> 1, this.name, (reader & 1) === 1);
    if (this.readers.length > 0) this.readers = [];
    this.writer = node;
  }

  /** A send takes no time that a later writer's chain would count. */
  send(graph: TaskGraph): void {
    graph.follow(this.writer, this.name, true);
  }
}
