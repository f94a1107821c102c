import { Kind } from '@starloom/memory';
import { Access } from '@starloom/scheduler';
import { LOCAL, type Entry } from './entry';
import { Ledger, type Listing } from './ledger';
import { EVERYWHERE } from './placement';

/** What the planner decides that its own rank must do. */
export interface Moves {
  send(entry: Entry, dest: number, priority: number): void;
  receive(entry: Entry, source: number, priority: number): void;
  /** A cached copy is used in place of a transfer, and `peer` is the other of the two ranks. */
  reuse(entry: Entry, peer: number): void;
  /** Calls back with the size of this rank's copy, which for a value is known only once it has arrived. */
  weigh(entry: Entry, weighed: (byteLength: number) => void): void;
  /** Frees this rank's copy, after the tasks that read it. */
  drop(entry: Entry): void;
}

/**
 * Turns calls into sends, receives and drops. It does no I/O. Every rank replays the same calls, so the owner of a
 * handle and a rank that uses it always agree on whether that rank has a copy, without a word between them.
 * A rank keeps nothing about pairs of other ranks.
 */
export class Planner {
  cacheHits = 0;
  bytesSaved = 0;
  cacheEvictions = 0;
  private readonly sent: Ledger[] = [];
  private readonly received: Ledger[] = [];
  private readonly overBudget: Ledger[] = [];

  /** `budget`: the bytes that one rank may cache of one other's data. With 0, no copy outlives its task. */
  constructor(
    private readonly rank: number,
    private readonly size: number,
    private readonly budget: number,
    private readonly moves: Moves,
  ) {}

  /** Gives `runner` the values that a task needs. */
  before(
    entries: readonly Entry[],
    accesses: readonly Access[],
    runner: number,
    priority: number,
    overwrites: boolean,
  ): void {
    for (let index = 0; index < accesses.length; index++) {
      const entry = entries[index];
      if (entry.owner === LOCAL || entry.owner === runner) continue;
      if ((accesses[index] & Access.PerThread) !== 0 || (overwrites && accesses[index] === Access.Write)) continue;
      if (runner !== EVERYWHERE) this.copy(entry, runner, priority);
      else if (entry.owner !== this.rank) this.copy(entry, this.rank, priority);
      else for (let rank = 0; rank < this.size; rank++) if (rank !== this.rank) this.copy(entry, rank, priority);
    }
  }

  /** Returns what the task wrote to its owners, and drops the copies that are now stale. */
  after(entries: readonly Entry[], accesses: readonly Access[], runner: number, priority: number): void {
    let returned: Set<Entry> | null = null;
    for (let index = 0; index < accesses.length; index++) {
      const entry = entries[index];
      if (entry.owner === LOCAL || (accesses[index] & Access.Write) === 0) continue;
      if (entry.owner !== runner && (runner === this.rank || entry.owner === this.rank)) {
        // A handle may appear twice in a task.
        if ((returned ??= new Set()).has(entry)) continue;
        returned.add(entry);
        this.writeBack(entry, runner, priority);
      }
      this.flush(entry);
    }
    if (this.overBudget.length > 0) this.evict();
  }

  /** The old owner keeps its value as a cached copy. Others drop theirs, since the new owner does not know of them. */
  migrate(entry: Entry, to: number): void {
    const from = entry.owner;
    if (from === to) return;
    this.copy(entry, to, 0);
    if (this.rank === to) this.received[from].remove(entry.listings!);
    else this.flush(entry);
    entry.owner = to;
    if (this.rank === from || this.rank === to) this.list(entry, from);
    this.evict();
  }

  /** Whether, of this rank and `peer`, the one that does not own the entry has a copy. */
  isCachedWith(entry: Entry, peer: number): boolean {
    return entry.owner === this.rank ? (this.sent[peer]?.has(entry) ?? false) : entry.listings !== null;
  }

  flush(entry: Entry): void {
    while (entry.listings !== null) this.forget(entry.listings);
  }

  flushAll(): void {
    for (const ledger of [...this.sent, ...this.received]) {
      while (ledger?.oldest) this.forget(ledger.oldest);
    }
  }

  /** Drops the oldest copies. The newest stays, however large, unless there is no cache at all. */
  evict(): void {
    for (let ledger; (ledger = this.overBudget.pop());) {
      while (ledger.weight > this.budget && (this.budget === 0 || ledger.oldest !== ledger.newest)) {
        if (ledger.holder === this.rank) this.cacheEvictions++;
        this.forget(ledger.oldest!);
      }
    }
  }

  private copy(entry: Entry, to: number, priority: number): void {
    if (entry.owner === this.rank) {
      if (this.isCachedWith(entry, to)) return this.moves.reuse(entry, to);
      this.moves.send(entry, to, priority);
    } else if (to !== this.rank) {
      return;
    } else if (entry.listings !== null) {
      this.cacheHits++;
      if (entry.layout.kind === Kind.Value) this.moves.weigh(entry, this.save);
      else this.save(entry.layout.byteLength);
      return this.moves.reuse(entry, entry.owner);
    } else {
      this.moves.receive(entry, entry.owner, priority);
    }
    this.list(entry, to);
  }

  private readonly save = (byteLength: number): void => {
    this.bytesSaved += byteLength;
  };

  private writeBack(entry: Entry, runner: number, priority: number): void {
    if (runner !== this.rank) return this.moves.receive(entry, runner, priority);
    this.moves.send(entry, entry.owner, priority);
    // What was overwritten without being fetched is in no ledger.
    if (entry.listings === null) this.moves.drop(entry);
  }

  private list(entry: Entry, holder: number): void {
    const ledger =
      holder === this.rank
        ? (this.received[entry.owner] ??= new Ledger(holder))
        : (this.sent[holder] ??= new Ledger(holder));
    ledger.add(entry);
    if (ledger.weight > this.budget) this.overBudget.push(ledger);
  }

  private forget(listing: Listing): void {
    listing.ledger.remove(listing);
    if (listing.ledger.holder === this.rank) this.moves.drop(listing.entry);
  }
}
