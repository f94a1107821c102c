import { Mutex } from '@starloom/memory';
import { At } from './arena';
import { Access, Field, Flag, Mark, operandCountOf, operandsOf } from './record';
import { Slot, slotAddress } from './slot';

/** A slot's lock word is this bit, plus the newest record that waits for it. */
const HELD = 1;

/**
 * Keeps apart the tasks that commute on a datum. A task takes all of its locks or none, under one mutex, so there
 * is no deadlock. One that cannot have them waits on a lock that is held, and its thread goes on to other work.
 */
export class CommuteLocks {
  private readonly mutex: Mutex;

  constructor(private readonly words: Int32Array) {
    this.mutex = new Mutex(words, At.CommuteLock);
  }

  /** If this is false, the record waits, and comes back from some later `unlock`. */
  lock(record: number): boolean {
    this.mutex.lock();
    const locked = this.takeOrWait(record);
    this.mutex.unlock();
    return locked;
  }

  /** Puts the waiting records that now have their locks at the start of `granted`, and returns how many. */
  unlock(record: number, granted: number[]): number {
    const { words } = this;
    let count = 0;
    const locks = this.locksOf(record);
    this.mutex.lock();
    for (const lock of locks) words[lock] &= ~HELD;
    for (const lock of locks) {
      // Each waiter takes this lock, or moves on to another that is held.
      while (words[lock] !== Mark.None && (words[lock] & HELD) === 0) {
        const waiter = words[lock];
        words[lock] = words[waiter + Field.Link];
        if (this.takeOrWait(waiter)) granted[count++] = waiter;
      }
    }
    this.mutex.unlock();
    return count;
  }

  private takeOrWait(record: number): boolean {
    const { words } = this;
    const locks = this.locksOf(record);
    const held = locks.find((lock) => (words[lock] & HELD) !== 0);
    if (held !== undefined) {
      words[record + Field.Link] = words[held] & ~HELD;
      words[held] = record | HELD;
      return false;
    }
    for (const lock of locks) words[lock] |= HELD;
    Atomics.or(words, record + Field.Flags, Flag.Locked);
    return true;
  }

  private locksOf(record: number): number[] {
    const { words } = this;
    const locks: number[] = [];
    for (let word = operandsOf(words, record), end = word + operandCountOf(words, record); word < end; word++) {
      if ((words[word] & Access.Commuting) !== 0) locks.push(slotAddress(words[word] >> Access.Bits) + Slot.Lock);
    }
    return locks;
  }
}
