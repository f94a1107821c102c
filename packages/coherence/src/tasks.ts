import { Kind, type Region } from '@starloom/memory';
import { Access, type Datum, type DeviceCall, type PerThread, type Task, type Variant } from '@starloom/scheduler';
import { Call } from './call-log';
import { READ } from './copies';
import { Entry, LOCAL } from './entry';
import { findOverlaps } from './overlaps';
import { place, type RankSelector } from './placement';
import type { Preparer } from './preparer';
import type { Replay } from './replay';

const isCommute = (mode: Access): boolean => mode === Access.Commute;

/** Places the user's tasks, and gives them their data. */
export class Tasks {
  selectRank: RankSelector | undefined;

  constructor(
    private readonly replay: Replay,
    private readonly preparer: Preparer,
  ) {}

  /**
   * For a plain variant. `rank` is where the user wants it to run, if they have said. `args` and `packed` are as for
   * the scheduler.
   */
  submit(
    variant: Variant,
    codelet: number,
    entries: Entry[],
    rank: number | undefined,
    args: unknown[],
    packed: Region | null,
  ): Task<unknown> {
    const { replay } = this;
    const { definition, priority } = variant;
    const { accesses } = definition.address;
    let care = definition.deviceVersion === null ? 0 : 1;
    for (let index = 0; index < accesses.length; index++) care |= entries[index].traits & accesses[index];
    if (care !== 0) return this.submitCarefully(variant, codelet, entries, accesses, rank, args, packed);
    const runner = rank ?? place(entries, accesses, this.selectRank, variant);
    const planned = replay.size > 1 && replay.note(Call.Submit, entries, accesses, runner);
    if (planned) replay.planner.before(entries, accesses, runner, priority, definition.overwrites);
    let task: Task<unknown>;
    if (replay.runs(runner)) {
      const data = new Array<Datum>(accesses.length);
      for (let index = 0; index < accesses.length; index++) data[index] = replay.copies.datumOf(entries[index]);
      task = replay.scheduler.submit(variant, codelet, data, args, packed);
    } else {
      task = replay.elsewhere[runner];
    }
    if (planned) replay.planner.after(entries, accesses, runner, priority);
    return task;
  }

  /** For any task, with one mode for each entry. */
  submitCarefully(
    variant: Variant,
    codelet: number,
    named: Entry[],
    modes: readonly Access[],
    rank: number | undefined,
    args: unknown[],
    packed: Region | null,
  ): Task<unknown> {
    const { replay, preparer } = this;
    const { planner } = replay;
    const { priority } = variant;
    const call = variant.definition.deviceVersion?.vet(variant, named, args) ?? null;
    const overlapping = findOverlaps(named, modes);
    const runner = rank ?? place(named, modes, this.selectRank, variant);
    const runs = replay.runs(runner);
    const accesses = modes.some(isCommute) ? this.withoutFalseCommutes(named, modes, runner) : modes;
    for (let index = 0; index < named.length; index++) {
      if (runs || named[index].owner !== LOCAL) preparer.reach(named[index], accesses[index]);
    }
    const planned = replay.size > 1 && replay.note(Call.Submit, named, modes, runner);
    const entries = overlapping ? this.withSnapshots(named, accesses, overlapping, runner, priority) : named;
    for (let index = 0; index < entries.length; index++) {
      const entry = entries[index];
      if (!runs && entry.owner === LOCAL) continue;
      preparer.claim(entry, accesses[index]);
      if (accesses[index] === Access.Reduce) preparer.reductions.contribute(entry.extras!.accumulation!, runner);
    }
    if (planned) planner.before(entries, accesses, runner, priority, variant.definition.overwrites);
    let task: Task<unknown> = replay.elsewhere[runner];
    if (runs) {
      const onCpu = call ? call.choose(replay.scheduler, this.valuesOf(entries, accesses), codelet) : codelet;
      task =
        onCpu === null
          ? this.submitToDevice(call!, entries, accesses)
          : this.submitHere(variant, onCpu, entries, accesses, args, packed);
    }
    if (planned) planner.after(entries, accesses, runner, priority);
    if (overlapping) entries.forEach((entry, index) => entry !== named[index] && replay.copies.drop(entry));
    return task;
  }

  /** Null for an accumulator or scratch space. */
  private valuesOf(entries: readonly Entry[], modes: readonly Access[]): (Datum | null)[] {
    return entries.map((entry, index) => (modes[index] & Access.PerThread ? null : this.replay.copies.datumOf(entry)));
  }

  private submitToDevice(call: DeviceCall, entries: readonly Entry[], modes: readonly Access[]): Task<unknown> {
    const data = entries.map((entry, index) => {
      if (modes[index] === Access.Reduce) return this.preparer.reductions.accumulatorOnDevice(entry);
      return modes[index] === Access.Scratch ? this.scratchOf(entry).members[0] : this.replay.copies.datumOf(entry);
    });
    const accesses = modes.map((mode) => (mode === Access.Reduce ? Access.ReadWrite : mode));
    return call.submit(this.replay.scheduler, data, accesses);
  }

  private scratchOf(entry: Entry): PerThread {
    return (entry.more().scratch ??= this.replay.scheduler.createPerThread(entry, false));
  }

  private submitHere(
    variant: Variant,
    codelet: number,
    entries: Entry[],
    modes: readonly Access[],
    args: unknown[],
    packed: Region | null,
  ): Task<unknown> {
    const { scheduler, copies } = this.replay;
    const { reductions } = this.preparer;
    let adapted: Access[] | undefined;
    const data = new Array<Datum>(entries.length);
    for (let index = 0; index < entries.length; index++) {
      const entry = entries[index];
      if (modes[index] === Access.Reduce) data[index] = reductions.accumulatorFor(entry);
      else if (modes[index] === Access.Scratch) data[index] = this.scratchOf(entry).group;
      else data[index] = copies.datumOf(entry);
      // A value's accumulator is the task's alone.
      if (modes[index] === Access.Reduce && entry.layout.kind === Kind.Value)
        (adapted ??= [...modes])[index] = Access.ReadWrite;
    }
    const task = scheduler.submitElaborate(variant, codelet, data, adapted ?? modes, args, packed);
    for (let index = 0; index < entries.length; index++)
      if (modes[index] === Access.Reduce) reductions.afterTask(entries[index]);
    return task;
  }

  /** `'commute'` is `'rw'` off the owner, and for a handle that the task also uses in another way. */
  private withoutFalseCommutes(entries: readonly Entry[], modes: readonly Access[], runner: number): Access[] {
    const others = modes.every(isCommute) ? null : new Set(entries.filter((_, index) => !isCommute(modes[index])));
    return modes.map((mode, index) => {
      const entry = entries[index];
      const commutes = (entry.owner === LOCAL || entry.owner === runner) && !others?.has(entry);
      return mode === Access.Commute && !commutes ? Access.ReadWrite : mode;
    });
  }

  /** What a task reads and, by another handle, writes, it reads from a copy. So it cannot tell a view from a copy. */
  private withSnapshots(
    entries: readonly Entry[],
    accesses: readonly Access[],
    overlapping: Set<Entry>,
    runner: number,
    priority: number,
  ): Entry[] {
    const { replay } = this;
    return entries.map((entry, index) => {
      if (accesses[index] !== Access.Read || !overlapping.has(entry)) return entry;
      const snapshot = new Entry(entry.layout, entry.name);
      replay.planner.before([entry], READ, runner, priority, false);
      if (replay.runs(runner))
        snapshot.datum = replay.copies.duplicate(replay.copies.datumOf(entry), replay.scheduler.data.create(snapshot));
      return snapshot;
    });
  }
}
