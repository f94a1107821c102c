import type { Doorbell } from '@starloom/memory';
import { threadBlock, type Arena, type Crew } from '../shared/arena';
import { CommuteLocks } from '../shared/commute-locks';
import { Cost, costsLessThan } from '../shared/costs';
import { ReadyQueues } from '../shared/ready-queues';
import { Edge, Field, Flag, Mark, Outcome, codeletOf, priorityOf, setOutcome } from '../shared/record';
import { pushReturned } from '../shared/returns';
import { Sleep } from '../shared/sleep';

/** A sleeping rank hears of finished tasks at least this often, so that it can submit more in good time. */
const RETURNS_PER_RING = 1024;

/** Which of the successors that it releases a thread will run itself. */
export const enum Keep {
  None,
  Short,
  Any,
}

/** Passes records on from one thread: to the ready queues, to their successors, and back to the rank. */
export class Dispatcher {
  readonly queues: ReadyQueues;
  readonly sleep: Sleep;
  readonly locks: CommuteLocks;
  /** Records handed back since the rank was last told. */
  unannounced = 0;
  private readonly words: Int32Array;
  private readonly floats: Float64Array;
  private readonly block: number;
  private readonly released: number[] = [];

  constructor(
    arena: Arena,
    crew: Crew,
    thread: number,
    private readonly doorbell: Doorbell,
  ) {
    this.words = arena.words;
    this.floats = arena.floats;
    this.block = threadBlock(thread);
    this.queues = new ReadyQueues(arena, thread, crew.workers + 1);
    this.locks = new CommuteLocks(arena.words);
    this.sleep = new Sleep(arena.words, crew, this.queues, doorbell);
  }

  isShort(record: number): boolean {
    return costsLessThan(this.words, codeletOf(this.words, record), Cost.Short);
  }

  enqueue(record: number): void {
    // Read first: once it is queued, the record may be run and recycled at any moment.
    const short = this.isShort(record);
    this.queues.push(record);
    this.sleep.announce(short);
  }

  /** Counts down the record's successors. Returns the most urgent of those now ready, if this thread is to run it. */
  release(record: number, keep: Keep): number {
    const { words, floats, released } = this;
    let count = (words[record + Field.Flags] & Flag.Locked) === 0 ? 0 : this.locks.unlock(record, released);
    let best = count > 0 ? released[0] : Mark.None;
    for (let edge = Atomics.exchange(words, record + Field.Successors, Mark.Closed); edge !== Mark.None;) {
      // The edge lies in the successor, which is no longer ours to read after the count.
      const successor = words[edge + Edge.Successor];
      edge = words[edge + Edge.Next];
      if (Atomics.sub(words, successor + Field.Pending, 1) !== 1) continue;
      released[count++] = successor;
      if (codeletOf(words, successor) === Mark.Operation) continue;
      if (best === Mark.None || priorityOf(floats, successor) >= priorityOf(floats, best)) best = successor;
    }
    if (best !== Mark.None && !this.keeps(best, keep)) best = Mark.None;
    // Edges are listed newest first, and tasks do best in the order of their submission.
    while (count > 0) {
      const successor = released[--count];
      if (successor === best) continue;
      if (codeletOf(words, successor) === Mark.Operation) this.handBack(successor, Outcome.Ready);
      else this.enqueue(successor);
    }
    return best;
  }

  handBack(record: number, outcome: Outcome): void {
    const { words } = this;
    setOutcome(words, record, outcome);
    pushReturned(words, this.block, record);
    this.unannounced = (this.unannounced + 1) | 0;
    if (!this.doorbell.armed) return;
    // The rank sets the flag before it arms the bell. If it has recycled the record already, it needs no news.
    const urgent = outcome >= Outcome.Threw || (words[record + Field.Flags] & Flag.Watched) !== 0;
    if (urgent || this.unannounced >= RETURNS_PER_RING) this.announceReturns();
  }

  announceReturns(): void {
    this.unannounced = 0;
    this.doorbell.ring();
  }

  private keeps(record: number, keep: Keep): boolean {
    if (keep === Keep.None || (keep === Keep.Short && !this.isShort(record))) return false;
    return this.queues.mayGoFirst(priorityOf(this.floats, record));
  }
}
