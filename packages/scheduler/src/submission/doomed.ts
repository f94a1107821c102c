import { memoryLimitBytes } from '@starloom/memory';
import type { Datum } from './data-table';

/** The window alone bounds smaller data well enough. */
const MIN_DATUM_BYTES = 2 ** 16;
const MIN_BUDGET_BYTES = 2 ** 26;
/** Enough rounds of a loop to keep every thread busy. */
const DATA_PER_THREAD = 8;
const MAX_SHARE_OF_MEMORY = 1 / 16;

/**
 * The large data that are to be freed once their tasks have run. Memory is given at submission, so a loop that makes
 * temporaries or accumulators would otherwise hold a whole window of them.
 */
export class Doomed {
  /** How many have been freed. */
  freed = 0;
  private readonly data = new Set<Datum>();
  private bytes = 0;
  private toleratedBytes = 0;
  private knownMaxBytes: number | undefined;

  constructor(private readonly threads: number) {}

  /** Returns whether it is large enough to count. */
  add(datum: Datum): boolean {
    const { byteLength } = datum.subject.layout;
    if (byteLength < MIN_DATUM_BYTES || this.data.has(datum)) return false;
    this.data.add(datum);
    this.bytes += byteLength;
    return true;
  }

  delete(datum: Datum): void {
    if (this.bytes === 0 || !this.data.delete(datum)) return;
    this.freed++;
    this.bytes -= datum.subject.layout.byteLength;
    if (this.bytes <= MIN_BUDGET_BYTES) this.toleratedBytes = 0;
  }

  /** Whether they take more than this share of their budget. */
  exceed(share: number): boolean {
    const { bytes } = this;
    if (bytes <= share * Math.max(MIN_BUDGET_BYTES, this.toleratedBytes)) return false;
    return this.data.size > share * DATA_PER_THREAD * this.threads || bytes > share * this.maxBytes;
  }

  /** Their tasks may be waiting for the program itself. */
  tolerate(): void {
    this.toleratedBytes = 2 * this.bytes;
  }

  /** Whether twice as many would still be a small share of the machine's memory. */
  get mayDouble(): boolean {
    return 2 * this.bytes <= this.maxBytes;
  }

  private get maxBytes(): number {
    return (this.knownMaxBytes ??= MAX_SHARE_OF_MEMORY * memoryLimitBytes());
  }
}
