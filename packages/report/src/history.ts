import type { Cargo } from '@starloom/diagnostics';
import { Names } from './collections';
import { TaskGraph } from './task-graph';
import type { RankFacts, TrackKind } from './timeline';

/** The coordinator's clock is `offsetMs` ahead when this one shows `atMs`, and gains `drift` for each millisecond. */
export interface Clock {
  readonly offsetMs: number;
  readonly atMs: number;
  readonly drift: number;
}

/** What one process has seen. */
export interface Recording {
  readonly tape: Uint8Array;
  readonly clock: Clock;
  readonly ranks: readonly (RankFacts & { readonly rank: number })[];
}

export interface JobFacts {
  readonly title: string;
  readonly size: number;
  readonly failure: string | null;
  /** What had not ended is taken to have lasted until then. */
  readonly failedAtMs: number | null;
}

/** What ran on one thread or device. Times are milliseconds on the coordinator's clock, and an end may be NaN. */
export class Runs {
  readonly nodes: number[] = [];
  readonly starts: number[] = [];
  readonly ends: number[] = [];
  /** By index. */
  readonly failed = new Set<number>();

  constructor(
    readonly rank: number,
    readonly kind: TrackKind,
    readonly label: string,
  ) {}

  add(node: number, startMs: number, endMs: number): number {
    this.starts.push(startMs);
    this.ends.push(endMs);
    return this.nodes.push(node) - 1;
  }
}

/** One end of a transfer. */
interface Crossing {
  readonly node: number;
  readonly atMs: number;
}

/** All that the tapes of a job say. */
export class History {
  readonly graph: TaskGraph;
  readonly names = new Names();
  readonly ranks: (RankFacts | null)[];
  readonly runs: Runs[] = [];
  readonly memory: { readonly rank: number; readonly atMs: number; readonly bytes: number }[] = [];
  /** By their two ranks, line, id and step. */
  readonly sends = new Map<string, Crossing & { readonly cargo: Cargo }>();
  readonly arrivals = new Map<string, Crossing & { readonly bytes: number }>();
  droppedEvents = 0;

  constructor(
    readonly job: JobFacts,
    tapeWords: number,
  ) {
    this.graph = new TaskGraph(tapeWords);
    this.ranks = Array<null>(job.size).fill(null);
  }
}
