import { memoryLimitBytes } from '@starloom/memory';
import type { Datum } from './data-table';

/** The window alone bounds smaller data well enough. */
export const MIN_COUNTED_BYTES = 2 ** 16;
const MIN_BUDGET_BYTES = 2 ** 26;
/** Enough rounds of a loop to keep every thread busy. */
const DATA_PER_THREAD = 8;
/** Well within the room for records, though those are rounded up to powers of two. */
const MAX_ARGUMENT_BYTES = 2 ** 28;
const MAX_SHARE_OF_MEMORY = 1 / 16;

/**
 * The large data and arguments that are to be freed once their tasks have run. Memory is given at submission, so a loop
 * that makes temporaries or accumulators, or passes chunks of a file, would otherwise hold a whole window of them.
 */
export class Doomed {
  /** How many have been freed. */
  freed = 0;
  argumentBytes = 0;
  /** The size of each datum, and of each record's arguments. */
  private readonly sizes = new Map<Datum | number, number>();
  private bytes = 0;
  private toleratedBytes = 0;
  private knownMaxBytes: number | undefined;

  constructor(private readonly threads: number) {}

  /** Returns whether it is large enough to count. */
  add(holder: Datum | number, byteLength: number): boolean {
    if (byteLength < MIN_COUNTED_BYTES || this.sizes.has(holder)) return false;
    this.sizes.set(holder, byteLength);
    this.bytes += byteLength;
    if (typeof holder === 'number') this.argumentBytes += byteLength;
    return true;
  }

  delete(holder: Datum | number): void {
    const byteLength = this.bytes === 0 ? undefined : this.sizes.get(holder);
    if (byteLength === undefined) return;
    this.sizes.delete(holder);
    this.freed++;
    this.bytes -= byteLength;
    if (typeof holder === 'number') this.argumentBytes -= byteLength;
    if (this.bytes <= MIN_BUDGET_BYTES) this.toleratedBytes = 0;
  }

  /** Whether they take more than this share of their budget. */
  exceed(share: number): boolean {
    const { bytes } = this;
    if (bytes <= share * Math.max(MIN_BUDGET_BYTES, this.toleratedBytes)) return false;
    if (this.argumentBytes > share * MAX_ARGUMENT_BYTES) return true;
    return this.sizes.size > share * DATA_PER_THREAD * this.threads || bytes > share * this.maxBytes;
  }

  /** Their tasks may be waiting for the program itself. */
  tolerate(): void {
    this.toleratedBytes = 2 * this.bytes;
  }

  /** Whether twice as many would still be a small share of the machine's memory. */
  get mayDouble(): boolean {
    return 2 * this.bytes <= this.maxBytes && this.argumentBytes <= MAX_ARGUMENT_BYTES;
  }

  private get maxBytes(): number {
    return (this.knownMaxBytes ??= MAX_SHARE_OF_MEMORY * memoryLimitBytes());
  }
}
