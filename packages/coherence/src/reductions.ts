import { Kind } from '@starloom/memory';
import { Access, Failure, type Datum, type PerThread, type Variant } from '@starloom/scheduler';
import { READ_THEN_WRITE } from './copies';
import { LOCAL, Trait, type Entry } from './entry';
import { EVERYWHERE } from './placement';
import type { Replay } from './replay';

/** What accumulators fold into. */
export const enum Start {
  Value,
  Nothing,
  /** The entry's datum will say. */
  Either,
}

/** The `'reduce'` tasks on one entry since its last other use. */
export class Accumulation {
  /** The ranks that have run any. */
  readonly contributors = new Set<number>();
  /** This rank's accumulators, unless the entry is a value. */
  threads: PerThread | null = null;
  /**
   * A value is unpacked and packed by each task, so each has an accumulator of its own. Those merge as the digits of
   * a binary counter carry, so that none is packed more than log n times.
   */
  readonly partials: Datum[] = [];
  merged = 0;
  /** The accumulator of the task that is being submitted. */
  newest: Datum | null = null;
  /** The one that tasks on the device share. */
  onDevice: Datum | null = null;

  constructor(readonly start: Start) {}
}

/** Folds accumulators: those of a rank's workers first, and then the ranks' along a binomial tree to the owner. */
export class Reductions {
  constructor(private readonly replay: Replay) {}

  contribute({ contributors }: Accumulation, runner: number): void {
    if (runner !== EVERYWHERE) contributors.add(runner);
    else for (let rank = 0; contributors.size < this.replay.size; rank++) contributors.add(rank);
  }

  /** What a task on this rank names in place of the entry. `afterTask` must follow its submission. */
  accumulatorFor(entry: Entry): Datum {
    const { scheduler } = this.replay;
    const accumulation = entry.extras!.accumulation!;
    const { init, fills } = entry.extras!.reducer!;
    if (entry.layout.kind === Kind.Value) return (accumulation.newest ??= this.identity(entry));
    if (accumulation.threads === null) {
      const { group, members } = (accumulation.threads = scheduler.createPerThread(entry, !fills));
      for (const member of members) this.run(init, entry, [member]);
      this.handOver(members, group);
    }
    return accumulation.threads.group;
  }

  accumulatorOnDevice(entry: Entry): Datum {
    return (entry.extras!.accumulation!.onDevice ??= this.identity(entry));
  }

  afterTask(entry: Entry): void {
    const accumulation = entry.extras!.accumulation!;
    const { partials, newest } = accumulation;
    if (newest === null) return;
    accumulation.newest = null;
    partials.push(newest);
    for (let count = ++accumulation.merged; count % 2 === 0; count /= 2)
      this.merge(entry, partials.at(-2)!, partials.pop()!);
  }

  fold(entry: Entry): void {
    const { replay } = this;
    const accumulation = entry.extras!.accumulation!;
    if (entry.owner !== LOCAL) replay.involveOthers();
    entry.extras!.accumulation = null;
    const { threads, partials, contributors, start } = accumulation;
    if (threads) {
      this.handOver([threads.group, ...threads.members.slice(1)], threads.members[0], Access.Write);
      replay.scheduler.free([threads.group]);
    }
    let total = accumulation.onDevice;
    for (const partial of threads?.members ?? partials) total = this.merge(entry, total, partial);
    if (entry.owner !== LOCAL) total = this.foldRanks(entry, contributors, total);
    if (total === null) return;
    const datum = replay.copies.datumOf(entry);
    if (start === Start.Either) this.resetIfBlank(entry, datum);
    if (start !== Start.Nothing) return void this.merge(entry, datum, total);
    replay.copies.duplicate(total, datum);
    replay.scheduler.free([total]);
  }

  abandon(entry: Entry): void {
    const { threads, partials, onDevice } = entry.extras!.accumulation!;
    entry.extras!.accumulation = null;
    this.replay.scheduler.free(threads ? [threads.group, ...threads.members] : partials);
    if (onDevice) this.replay.scheduler.free([onDevice]);
  }

  private identity(entry: Entry): Datum {
    const { data } = this.replay.scheduler;
    const datum = data.create(entry);
    const { init, fills } = entry.extras!.reducer!;
    data.allocate(datum, !fills);
    this.run(init, entry, [datum]);
    return datum;
  }

  private resetIfBlank(entry: Entry, datum: Datum): void {
    const { scheduler } = this.replay;
    const { data } = scheduler;
    const identity = this.identity(entry);
    scheduler.perform([identity, datum], READ_THEN_WRITE, () => {
      if (!datum.blank) return;
      data.store(datum, data.regionOf(identity));
      data.setFailure(datum, data.failureOf(identity));
    });
    scheduler.free([identity]);
  }

  /** Gives the total on the owner, and null elsewhere. */
  private foldRanks(entry: Entry, contributors: Set<number>, own: Datum | null): Datum | null {
    const { rank, scheduler, transfers } = this.replay;
    const ranks = [entry.owner, ...[...contributors].filter((each) => each !== entry.owner).sort((a, b) => a - b)];
    const place = ranks.indexOf(rank);
    if (place < 0) return null;
    // With an explicit tag, only the owner is sure to know every contributor.
    const { parent, children } = entry.is(Trait.ExplicitTag)
      ? star(place, ranks.length)
      : binomial(place, ranks.length);
    let total = own;
    for (const child of children) {
      const theirs = scheduler.data.create(entry);
      transfers.receive(entry, theirs, ranks[child], 0, null);
      total = this.merge(entry, total, theirs);
    }
    if (place === 0) return total;
    transfers.send(entry, total!, ranks[parent], 0, false);
    scheduler.free([total!]);
    return null;
  }

  /** Folds `from` into `into`, if there is one, and frees it. Returns whichever is left. */
  private merge(entry: Entry, into: Datum | null, from: Datum): Datum {
    if (into === null) return from;
    this.run(entry.extras!.reducer!.combine, entry, [into, from]);
    this.replay.scheduler.free([from]);
    return into;
  }

  private run(variant: Variant, entry: Entry, data: Datum[]): void {
    const { scheduler } = this.replay;
    const { definition } = variant;
    const args = [...data, ...entry.extras!.reducer!.args];
    scheduler.submitElaborate(
      variant,
      scheduler.codelets.numberOf(definition),
      data,
      definition.address.accesses,
      args,
      null,
    );
  }

  /** Tasks name the group, and the reducer's codelets its members. This passes order and failure from one to the other. */
  private handOver(from: readonly Datum[], to: Datum, access = Access.Read): void {
    const { scheduler } = this.replay;
    const data = [...from, to];
    scheduler.perform(data, [...from.map(() => access), Access.Write], () => {
      scheduler.data.setFailure(to, data.map((datum) => scheduler.data.failureOf(datum)).reduce(Failure.merge, null));
    });
  }
}

interface TreeNode {
  readonly parent: number;
  readonly children: number[];
}

function star(place: number, count: number): TreeNode {
  return { parent: 0, children: Array.from({ length: place === 0 ? count - 1 : 0 }, (_, index) => index + 1) };
}

function binomial(place: number, count: number): TreeNode {
  const children: number[] = [];
  for (let step = 1; (place & step) === 0 && place + step < count; step *= 2) children.push(place + step);
  return { parent: place & (place - 1), children };
}
