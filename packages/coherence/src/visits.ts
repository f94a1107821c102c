import {
  Kind,
  byteLengthOf,
  cloneRegion,
  copyPieces,
  detachViews,
  joinPieces,
  packValue,
  type Region,
  type Value,
} from '@starloom/memory';
import { Access, type Action, type Datum, type Operation, type Task } from '@starloom/scheduler';
import { Call } from './call-log';
import { READ, WRITE } from './copies';
import { crossCheck } from './cross-check';
import { LOCAL, type Entry } from './entry';
import type { Preparer } from './preparer';
import type { Replay } from './replay';

/** The calls that are placed and fed as tasks are, but whose bodies run on the rank's own thread. */
export class Visits {
  constructor(
    private readonly replay: Replay,
    private readonly preparer: Preparer,
  ) {}

  acquire(entry: Entry, access: Access, body: (view: unknown) => unknown): Task<unknown> {
    const { scheduler } = this.replay;
    const repacks = entry.layout.kind === Kind.Value && access !== Access.Read;
    this.enter(Call.Acquire, entry, access, entry.owner);
    return this.perform(entry, access, entry.owner, (datum) => ({
      deferred: true,
      describe: () => `the function given to acquire on ${entry} to end`,
      start: (operation) => {
        const failure = scheduler.inputFailure(operation);
        if (failure) return scheduler.fail(operation, failure);
        const view = entry.layout.view(scheduler.data.regionOf(datum));
        const leave = (result: unknown): unknown => {
          if (repacks) scheduler.data.store(datum, packValue((view as Value).value));
          return detachViews(result);
        };
        Promise.try(body, view)
          .then(leave)
          .then(
            (result) => scheduler.finish(operation, result),
            (error) => scheduler.failAsTask(operation, 'acquire', error),
          );
      },
    }));
  }

  /** `reader` is a rank, or `EVERYWHERE`. */
  read(entry: Entry, reader: number): Task<unknown> {
    const { scheduler } = this.replay;
    const { layout } = entry;
    let steps = 2;
    let reading: Operation | undefined;
    let value: unknown;
    const step = (): void => {
      if (--steps > 0) return;
      const failure = scheduler.inputFailure(reading!);
      if (failure) scheduler.fail(reading!, failure);
      else scheduler.finish(reading!, value);
    };
    // Noted before the cross-check, which vouches for this call too.
    this.enter(Call.Read, entry, Access.Read, reader);
    crossCheck(this.replay, entry, reader, step);
    const copyOut = (region: Region): unknown =>
      layout.kind === Kind.Value ? (layout.view(region) as Value).value : layout.view(cloneRegion(region));
    return this.perform(entry, Access.Read, reader, (datum) => ({
      describe: () => `the other ranks to call read on ${entry}`,
      start: (operation) => {
        reading = operation;
        if (!scheduler.inputFailure(operation)) value = copyOut(scheduler.data.regionOf(datum));
        step();
      },
    }));
  }

  /** Only a rank that keeps the value needs its `pieces`. */
  write(entry: Entry, pieces: readonly Region[]): Task<unknown> {
    const { replay } = this;
    const { scheduler } = replay;
    replay.note(Call.Write, [entry], WRITE, entry.owner);
    this.preparer.replace(entry);
    return this.perform(entry, Access.Write, entry.owner, (datum) => {
      const byteLength = pieces.reduce((sum, piece) => sum + byteLengthOf(piece), 0);
      scheduler.device?.outdate(datum);
      const value = scheduler.isUnused(datum) ? pieces : [joinPieces(pieces)];
      return {
        describe: () => `a write to ${entry}`,
        start: (operation) => {
          copyPieces(value, scheduler.data.roomFor(datum, byteLength), 'gather');
          scheduler.finish(operation);
        },
      };
    });
  }

  /** `to` is a rank, or `EVERYWHERE`. */
  prefetch(entry: Entry, to: number): Task<unknown> {
    this.enter(Call.Prefetch, entry, Access.Read, to);
    return this.perform(entry, Access.Read, to, () => this.arrival(entry));
  }

  arrival(entry: Entry): Action {
    return { describe: () => `${entry} to arrive`, start: (operation) => this.replay.scheduler.finish(operation) };
  }

  /** The datum that a message of this rank's leaves from or lands in. */
  endpointOf(entry: Entry, access: Access): Datum {
    const { replay } = this;
    if (entry.is(access as number)) {
      replay.unilateral = entry.owner === LOCAL ? null : entry;
      try {
        this.preparer.prepare(entry, access);
      } finally {
        replay.unilateral = null;
      }
    }
    return replay.copies.datumOf(entry);
  }

  private enter(call: Call, entry: Entry, access: Access, runner: number): void {
    if (entry.owner !== LOCAL || this.replay.runs(runner)) this.preparer.prepare(entry, access);
    this.replay.note(call, [entry], [access], runner);
  }

  /** A local entry's owner stands for `EVERYWHERE`. */
  private perform(entry: Entry, access: Access, runner: number, act: (datum: Datum) => Action): Task<unknown> {
    const { replay } = this;
    const entries = [entry];
    const accesses = access === Access.Read ? READ : [access];
    replay.planner.before(entries, accesses, runner, 0, false);
    const datum = replay.runs(runner) ? replay.copies.datumOf(entry) : null;
    const task = datum ? replay.scheduler.operate([datum], accesses, act(datum)) : replay.elsewhere[runner];
    replay.planner.after(entries, accesses, runner, 0);
    return task;
  }
}
