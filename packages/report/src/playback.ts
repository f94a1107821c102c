import { Cargo, Event, Head, Use } from '@starloom/diagnostics';
import { sumOf } from './collections';
import { History, Runs, type Clock, type JobFacts, type Recording } from './history';
import { Copy, Kind, NONE } from './task-graph';
import type { TrackKind } from './timeline';

export function playBack(recordings: readonly Recording[], job: JobFacts): History {
  const history = new History(
    job,
    sumOf(recordings, ({ tape }) => tape.length / 4),
  );
  for (const { tape, clock, ranks } of [...recordings].sort((a, b) => a.ranks[0].rank - b.ranks[0].rank)) {
    const view = new DataView(tape.buffer, tape.byteOffset, tape.byteLength);
    const word = (at: number): number => view.getInt32(4 * at, true);
    const chunks = new Map(ranks.map(({ rank }) => [rank, [] as number[]]));
    history.droppedEvents += view.getFloat64(4 * Head.Dropped, true);
    for (let at: number = Head.Words; 4 * (at + Head.Words) <= tape.byteLength && word(at) > 0; at += word(at)) {
      chunks.get(word(at + Head.Rank))!.push(at);
      history.droppedEvents += view.getFloat64(4 * (at + Head.Dropped), true);
    }
    for (const { rank, ...facts } of ranks) {
      history.ranks[rank] = facts;
      // The rank's own thread comes first, since workers refer to its nodes.
      const own = chunks.get(rank)!.sort((a, b) => word(a + Head.Thread) - word(b + Head.Thread) || a - b);
      new RankPlayer(history, rank, view, clock).play(own);
    }
  }
  for (const [key, { node }] of history.arrivals) {
    const send = history.sends.get(key);
    if (send) history.graph.receive(node, send.node);
  }
  return history;
}

/** Reads one rank's events. Their words are listed with `Event`. */
class RankPlayer {
  /** The graph's node for each of the rank's. */
  private readonly nodes: number[] = [];
  private readonly names = new Map<number, number>();
  private readonly copies: Copy[] = [];
  private readonly runs = new Map<string, Runs>();
  /** For each collective: a node for all that it has had so far. Its own cannot be that, since it ends after its sends. */
  private readonly stages = new Map<number, number>();
  private fence = NONE;
  private fenced = 0;

  constructor(
    private readonly history: History,
    private readonly rank: number,
    private readonly view: DataView,
    private readonly clock: Clock,
  ) {}

  private get collective(): number {
    return this.history.names.numberOf('a collective');
  }

  play(chunks: readonly number[]): void {
    for (const chunk of chunks) {
      const thread = this.word(chunk + Head.Thread);
      const runs = this.runsOf('worker', thread === 0 ? 'own thread' : `worker ${thread}`);
      for (let at = chunk + Head.Words, head; (head = this.word(at)) !== Event.None;)
        at += 1 + this.event(head & Event.Mask, head >>> Event.Bits, at + 1, runs);
    }
    const { graph, runs } = this.history;
    // Only now, since a worker may know a codelet's name better. Until here a task has had its key, below `NONE`.
    for (const node of this.nodes)
      if (graph.names[node] < NONE) graph.names[node] = this.names.get(~graph.names[node] - 1)!;
    for (const [collective, stage] of this.stages) graph.receive(collective, stage);
    runs.push(...this.runs.values());
  }

  /** Returns how many words it has from `at` on. */
  private event(kind: Event, number: number, at: number, runs: Runs): number {
    const { history, rank } = this;
    const { graph } = history;
    switch (kind) {
      case Event.Task:
      case Event.Step:
        this.addNode(kind, number, at);
        return 1 + number;
      case Event.Run:
      case Event.FailedRun:
        if (number < this.nodes.length) {
          const index = this.addSpan(runs, this.nodes[number], at);
          if (kind === Event.FailedRun) runs.failed.add(index);
        }
        return 3;
      case Event.Wait:
        this.addSpan(this.runsOf('waiting', 'waiting'), NONE, at);
        return 3;
      case Event.Name: {
        const { buffer, byteOffset } = this.view;
        const text = Buffer.from(buffer, byteOffset + 4 * (at + 1), 2 * number).toString('utf16le');
        this.names.set(this.word(at), history.names.numberOf(text));
        return 1 + ((number + 1) >> 1);
      }
      case Event.Datum:
        this.copies[number] = new Copy(this.nameAt(at));
        return 1;
      case Event.Fence: {
        const fence = this.add(Kind.Fence, NONE);
        for (; this.fenced < number; this.fenced++) graph.follow(this.nodes[this.fenced], NONE, false);
        this.fence = fence;
        return 0;
      }
      case Event.Send:
        this.addSend(this.names.get(number)!, at);
        return 8;
      case Event.Arrival:
        this.addArrival(this.nodes[number], at);
        return 8;
      case Event.Memory:
        history.memory.push({ rank, bytes: this.float(at), atMs: this.time(at + 2) });
        return 4;
      default:
        this.addDeviceWork(this.nodes[number], at);
        return 7;
    }
  }

  private add(kind: Kind, name: number): number {
    const { graph } = this.history;
    const node = graph.add(kind, this.rank, name);
    graph.follow(this.fence, NONE, false);
    return node;
  }

  private addNode(kind: Event, operands: number, at: number): void {
    const node = kind === Event.Task ? this.add(Kind.Task, ~(this.word(at) + 1)) : this.add(Kind.Step, NONE);
    this.nodes.push(node);
    for (let index = 1; index <= operands; index++) {
      const operand = this.word(at + index);
      this.copies[operand >> Use.Bits].use(this.history.graph, operand & ((1 << Use.Bits) - 1));
    }
  }

  private addSend(name: number, at: number): void {
    const { graph, sends } = this.history;
    const [cargo, origin] = [this.word(at + 4), this.word(at + 5)];
    const stage = cargo === Cargo.Collective ? this.stageOf(this.nodes[origin]) : NONE;
    const node = this.add(Kind.Send, name);
    if (stage !== NONE) graph.follow(stage, name, true);
    else this.copies[origin]?.send(graph);
    sends.set(this.keyOf(this.rank, this.word(at), at), { node, cargo, atMs: this.time(at + 6) });
  }

  private addArrival(step: number, at: number): void {
    const { graph, arrivals } = this.history;
    let node = step;
    if (this.word(at + 3) !== NONE) {
      const before = this.stageOf(step);
      this.stages.set(step, (node = graph.add(Kind.Step, this.rank, this.collective)));
      graph.follow(before, this.collective, true);
    }
    arrivals.set(this.keyOf(this.word(at), this.rank, at), {
      node,
      bytes: this.float(at + 4),
      atMs: this.time(at + 6),
    });
  }

  private stageOf(collective: number): number {
    const { graph } = this.history;
    return this.stages.getOrInsertComputed(collective, () => {
      const stage = graph.add(Kind.Step, this.rank, this.collective);
      graph.forEachEdge(collective, (source, name, flows) => graph.follow(source, name, flows));
      return stage;
    });
  }

  private addSpan(runs: Runs, node: number, at: number): number {
    const startMs = this.time(at);
    const durationMs = this.view.getFloat32(4 * (at + 2), true);
    return runs.add(node, startMs, durationMs < 0 ? NaN : startMs + durationMs);
  }

  private addDeviceWork(node: number, at: number): void {
    const { graph, names } = this.history;
    const device = names.list[this.nameAt(at + 1)];
    const isCopy = this.word(at + 2) === 1;
    graph.names[node] = this.nameAt(at);
    if (!isCopy) graph.kinds[node] = Kind.Task;
    const runs = isCopy ? this.runsOf('copies', 'GPU copies') : this.runsOf('device', `GPU ${device}`);
    runs.add(node, this.time(at + 3), this.time(at + 5));
  }

  private runsOf(kind: TrackKind, label: string): Runs {
    return this.runs.getOrInsertComputed(label, () => new Runs(this.rank, kind, label));
  }

  private keyOf(source: number, dest: number, at: number): string {
    return `${source} ${dest} ${this.word(at + 1)} ${this.word(at + 2)} ${this.word(at + 3)}`;
  }

  private nameAt(at: number): number {
    return this.names.get(this.word(at))!;
  }

  private word(at: number): number {
    return this.view.getInt32(4 * at, true);
  }

  private float(at: number): number {
    return this.view.getFloat64(4 * at, true);
  }

  private time(at: number): number {
    const { offsetMs, atMs, drift } = this.clock;
    const ms = this.float(at);
    return ms + offsetMs + drift * (ms - atMs);
  }
}
