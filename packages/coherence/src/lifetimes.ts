import { types } from 'node:util';
import { UsageError, messageOf } from '@starloom/diagnostics';
import { Kind, copyPieces, type Layout, type Region } from '@starloom/memory';
import { Access, type Datum, type Task } from '@starloom/scheduler';
import { Call, mix } from './call-log';
import { READ, WRITE } from './copies';
import { LOCAL, Trait, type Entry } from './entry';
import { Partition, Partitions, treeOf } from './partition';
import { EVERYWHERE } from './placement';
import type { Preparer } from './preparer';
import { Registry, type Identity } from './registry';
import type { Replay } from './replay';
import type { Cut } from './tiling';

/** A larger handle gets its memory at first use, so that one which is never touched may exceed the machine's. */
const MAX_EAGER_BYTES = 2 ** 30;

/** Keeping a part coherent goes through all of its ancestors, by recursion. */
const MAX_PARTITION_DEPTH = 256;

/** Makes entries, cuts them into children, and frees them. */
export class Lifetimes {
  readonly registry = new Registry();

  constructor(
    private readonly replay: Replay,
    private readonly preparer: Preparer,
  ) {}

  /** The first value is in `pieces`, or else is zeros. Unless it is a packed value, they are the user's own memory. */
  create(layout: Layout, identity: Identity, pieces: readonly Region[] | null): Entry {
    const { replay } = this;
    const packed = layout.kind === Kind.Value;
    const entry = this.registry.create(layout, identity, packed ? null : pieces);
    if (packed) entry.set(Trait.Care, true);
    else if (!pieces) entry.set(Trait.Blank | Trait.CareToWrite, true);
    if (layout.kind === Kind.Csr)
      entry.more().rowStart = new Int32Array(pieces![0].buffer, pieces![0].byteOffset, layout.shape[0] + 1);
    replay.note(Call.Register, [entry], WRITE, entry.owner);
    try {
      if (replay.keeps(entry)) this.store(entry, pieces);
    } catch (error) {
      replay.copies.drop(entry);
      this.registry.retire(entry);
      this.registry.releaseHome(entry);
      throw error;
    }
    return entry;
  }

  /** Makes a local entry owned, with the value that `owner` has. */
  setOwner(entry: Entry, owner: number, tag: number | undefined): void {
    const { replay } = this;
    if (entry.part || entry.extras?.partitions) {
      throw new UsageError(`It is too late to give ${entry} an owner: do that before a handle is partitioned.`);
    }
    this.registry.checkTag(tag);
    this.preparer.end(entry);
    this.registry.assign(entry, owner, tag);
    replay.note(Call.SetOwner, [entry], WRITE, owner);
    entry.set(Trait.Adopted, replay.size > 1);
    if (!replay.keeps(entry)) replay.copies.drop(entry);
  }

  /** `owners` has one for each cut, if the children are to be spread. */
  partition(parent: Entry, cuts: readonly Cut[], owners: readonly number[] | null): Entry[] {
    const { replay } = this;
    if (depthOf(parent) === MAX_PARTITION_DEPTH)
      throw new UsageError(
        `Partitions nest at most ${MAX_PARTITION_DEPTH} deep. Cut a handle into many parts at once.`,
      );
    if (owners && parent.extras?.partitions?.spreadChildren) {
      throw new UsageError(
        `Only one partition of ${parent} may be spread over owners. Unregister the children of the other first.`,
      );
    }
    if (owners && parent.owner === LOCAL) this.setOwner(parent, 0, undefined);
    if (owners && this.needsNoMemory(parent)) replay.copies.drop(parent);
    const partitions = (parent.more().partitions ??= new Partitions());
    const partition = new Partition(parent, owners !== null);
    partition.setBlank(parent.is(Trait.Blank));
    let digest = 0;
    cuts.forEach((cut, index) => {
      const child = this.registry.createChild(partition, cut, owners?.[index] ?? parent.owner);
      digest = mix(digest, child.fingerprint ^ child.owner);
      partition.children.push(child);
    });
    partition.held = cuts.length;
    partitions.all.add(partition);
    partitions.spreadChildren += owners?.length ?? 0;
    replay.note(Call.Partition, [parent], READ, EVERYWHERE, digest);
    return partition.children;
  }

  /**
   * Every rank registered an array of its own, and so each gets the final value. With an explicit tag the owner
   * cannot know which ranks did, and the value goes only to the first owner.
   */
  unregister(entry: Entry): Task<unknown> {
    const { replay, preparer } = this;
    const { planner } = replay;
    const { home, part } = entry;
    replay.note(Call.Unregister, [entry], READ, EVERYWHERE);
    const heir = home && entry.owner !== LOCAL && entry.is(Trait.ExplicitTag) ? home.firstOwner : EVERYWHERE;
    if (part?.partition.spread) part.partition.siblings.spreadChildren--;
    if (part) preparer.families.release(entry);
    if (home) {
      preparer.families.reach(entry);
      planner.before([entry], READ, heir, 0, false);
    }
    const inherits = home !== null && (replay.runs(heir) || replay.keeps(entry));
    const tree = treeOf(entry);
    const task = this.dispose(tree, inherits ? home.pieces : undefined);
    for (const each of tree) planner.flush(each);
    planner.evict();
    return task;
  }

  /**
   * The user's handle is unreachable. That happens at another time on each rank, so it changes nothing that ranks
   * replay: the ledgers keep the entry, and an owned child that was written waits to be gathered.
   */
  collect(entry: Entry): void {
    if (entry.is(Trait.Freed)) return;
    if (!entry.part) return void this.dispose(treeOf(entry), undefined);
    const { families } = this.preparer;
    if (entry.owner === LOCAL || this.replay.size === 1) families.release(entry);
    else families.forsake(entry);
    this.retire(entry);
  }

  private store(entry: Entry, pieces: readonly Region[] | null): void {
    const { copies, scheduler } = this.replay;
    const { data } = scheduler;
    const { layout } = entry;
    if (!pieces) {
      if (layout.byteLength <= MAX_EAGER_BYTES) copies.create(entry, true);
    } else if (layout.kind === Kind.Value) {
      data.store((entry.datum = data.create(entry)), pieces[0]);
    } else if (isUsableInPlace(layout, pieces)) {
      data.borrow((entry.datum = entry.home!.datum = data.create(entry)), pieces[0]);
    } else {
      copyPieces(pieces, data.regionOf(copies.create(entry, false)), 'gather');
    }
  }

  /** Whether this rank's datum for a new parent is nothing but zeros. */
  private needsNoMemory(parent: Entry): boolean {
    const { datum, extras } = parent;
    const untouched = parent.is(Trait.Blank) && !extras?.home && !extras?.part && !extras?.partitions;
    return (
      untouched && this.replay.keeps(parent) && datum !== null && this.replay.scheduler.isReadable(datum) && datum.blank
    );
  }

  private retire(entry: Entry): void {
    const { scratch, part } = entry.extras ?? {};
    if (scratch) this.replay.scheduler.free([scratch.group, ...scratch.members]);
    if (scratch) entry.extras!.scratch = null;
    if (entry.is(Trait.Freed)) return;
    this.registry.retire(entry);
    const partition = part?.partition;
    if (partition && --partition.held === 0 && partition.active.size === 0) {
      partition.siblings.all.delete(partition);
      partition.siblings.engaged.delete(partition);
    }
  }

  /** Frees this rank's memory for an entry and its parts, after putting its value into `home`, if that is given. */
  private dispose(tree: Entry[], home: readonly Region[] | undefined): Task<unknown> {
    const { scheduler, copies } = this.replay;
    const [entry] = tree;
    const datum = home ? copies.datumOf(entry) : null;
    const held: Datum[] = entry.home?.datum && entry.home.datum !== entry.datum ? [entry.home.datum] : [];
    const departures = tree.map((each) => {
      this.preparer.abandon(each);
      this.retire(each);
      if (each.datum) held.push(each.datum);
      each.datum = null;
      return copies.vacate(each);
    });
    // Only a value that goes home is worth bringing back from a device.
    if (datum) scheduler.device?.yieldTo([datum], READ);
    for (const each of held) scheduler.device?.forget(each);
    scheduler.doom(held);
    return scheduler.operate(
      held,
      held.map(() => Access.Write),
      {
        describe: () => `${entry} to be freed`,
        start: (operation) => {
          let failure = datum && scheduler.data.failureOf(datum);
          try {
            if (datum && !failure && datum !== entry.home!.datum)
              copyPieces(home!, scheduler.data.regionOf(datum), 'scatter');
          } catch (cause) {
            const problem = `The array behind ${entry} was detached or shrunk while it was registered`;
            failure = scheduler.failures.raise(new UsageError(`${problem}: ${messageOf(cause)}`, { cause }));
          }
          if (failure) scheduler.fail(operation, failure);
          else scheduler.finish(operation);
          for (const each of held) scheduler.data.free(each);
          this.registry.releaseHome(entry);
          for (const leave of departures) leave?.();
        },
      },
    );
  }
}

function depthOf({ part }: Entry): number {
  return part ? 1 + depthOf(part.partition.parent) : 0;
}

/** A slot can describe gaps only between the entries of the first axis. */
function isUsableInPlace({ shape }: Layout, pieces: readonly Region[]): boolean {
  const [{ buffer, rows }] = pieces;
  return pieces.length === 1 && types.isSharedArrayBuffer(buffer) && (rows === 1 || rows === shape[0]);
}
