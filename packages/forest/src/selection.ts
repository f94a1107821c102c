import { cloneRegion, regionOfArray } from '@starloom/memory';
import { arrangeInRounds, countBelow, endOf, withoutRepeats } from './sorting';

/** `slice` is several times as slow on shared memory. */
const copyOf = (indices: Int32Array): Int32Array => new Int32Array(cloneRegion(regionOfArray(indices)).buffer);

export function gcd(a: number, b: number): number {
  return b === 0 ? a : gcd(b, a % b);
}

/** A selection's nodes without repeats, and where each of its own is among those. */
export interface Compaction {
  readonly distinct: Selection;
  readonly places: Selection;
}

/**
 * A selection as rounds in which no node comes twice: each node's first turn, then each one's second, and so on. The
 * nodes with most turns are first, so every round takes the start of `distinct`.
 */
export interface Rounds {
  readonly distinct: Selection;
  /** Where each turn is in the selection, round after round. */
  readonly turns: Selection;
  readonly sizes: Int32Array;
}

/** Some nodes of an array, in order: runs of one length, which are evenly spaced or else listed. */
export class Selection {
  private readonly cuts = new Map<number, Selection>();
  private compaction: Compaction | undefined;
  private inRounds: Rounds | undefined;
  private inverse: Compaction | null | undefined;
  private compact: Selection | undefined;
  private latestCut: Selection = this;

  private constructor(
    readonly nodes: number,
    readonly run: number,
    /** Run k starts at node `first + step * (starts ? starts[k] : k)`. */
    readonly first: number,
    readonly step: number,
    readonly starts: Int32Array | null,
    /** The first node past all of them. */
    readonly end: number,
  ) {}

  static range(first: number, nodes: number): Selection {
    return new Selection(nodes, nodes, first, nodes, null, first + nodes);
  }

  /** `indices` is not empty. It may be kept, unless it is `borrowed`. */
  static of(indices: Int32Array, borrowed = false): Selection {
    let run = indices.length;
    for (let k = 1; k < indices.length && run > 1; k++) if (indices[k] !== indices[k - 1] + 1) run = gcd(run, k);
    if (run === indices.length) return Selection.range(indices[0], run);
    return Selection.inRuns(borrowed && run === 1 ? copyOf(indices) : indices, run, endOf(indices));
  }

  private static inRuns(indices: Int32Array, run: number, end: number): Selection {
    const starts = run === 1 ? indices : new Int32Array(indices.length / run).map((_, k) => indices[k * run]);
    const step = starts.length > 1 ? starts[1] - starts[0] : run;
    let even = 1;
    while (even < starts.length && starts[even] - starts[even - 1] === step) even++;
    return even === starts.length
      ? new Selection(indices.length, run, starts[0], step, null, end)
      : new Selection(indices.length, run, 0, 1, starts, end);
  }

  get contiguous(): boolean {
    return this.run === this.nodes;
  }

  /** Whether its runs lie end to end, as those cut from a contiguous one do. */
  get gapless(): boolean {
    return this.starts === null && this.step === this.run;
  }

  /** As many nodes, end to end from the start of an array. */
  get packed(): Selection {
    return (this.compact ??= Selection.range(0, this.nodes));
  }

  /** If it is a shuffle of a contiguous stretch: that stretch, and where each of its nodes is in this selection. */
  get unshuffled(): Compaction | null {
    if (this.inverse !== undefined) return this.inverse;
    const indices = this.indices();
    const first = this.end - this.nodes;
    const places = new Int32Array(this.nodes).fill(-1);
    indices.forEach((index, k) => index >= first && (places[index - first] = k));
    const whole = first >= 0 && !places.includes(-1);
    return (this.inverse = whole
      ? { distinct: Selection.range(first, this.nodes), places: Selection.of(places) }
      : null);
  }

  get compacted(): Compaction {
    if (this.compaction) return this.compaction;
    const indices = this.indices();
    const distinct = withoutRepeats(indices);
    if (distinct.length === indices.length) return (this.compaction = { distinct: this, places: this.packed });
    const places = indices.map((index) => countBelow(distinct, index));
    return (this.compaction = { distinct: Selection.of(distinct), places: Selection.of(places) });
  }

  get rounds(): Rounds {
    if (this.inRounds) return this.inRounds;
    const { distinct, places } = this.compacted;
    const { busiest, turns, sizes } = arrangeInRounds(places.indices(), distinct.nodes);
    const nodes = distinct.indices();
    return (this.inRounds = {
      distinct: Selection.of(busiest.map((k) => nodes[k])),
      turns: Selection.of(turns),
      sizes,
    });
  }

  startOf(run: number): number {
    return this.first + this.step * (this.starts ? this.starts[run] : run);
  }

  indices(): Int32Array {
    const { run } = this;
    const indices = new Int32Array(this.nodes);
    for (let k = 0, at = 0; at < indices.length; k++) {
      for (let index = this.startOf(k), end = at + run; at < end;) indices[at++] = index++;
    }
    return indices;
  }

  /** The same nodes in runs of a length that divides its own. */
  cut(run: number): Selection {
    if (run === this.run) return this;
    if (run === this.latestCut.run) return this.latestCut;
    let cut = this.cuts.get(run);
    if (!cut) {
      const { nodes, first, end } = this;
      cut = this.contiguous
        ? new Selection(nodes, run, first, run, null, end)
        : Selection.inRuns(this.indices(), run, end);
      this.cuts.set(run, cut);
    }
    return (this.latestCut = cut);
  }
}
