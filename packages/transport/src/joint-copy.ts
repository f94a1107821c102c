import { CACHE_LINE_BYTES, contiguous, copyRegion, roundUp, type Region } from '@starloom/memory';

/** Below this, asking for help takes longer than it saves. */
export const MIN_JOINT_BYTES = 2 ** 16;

/** A copy of less than two of these is cut in halves. */
const MIN_CHUNK_BYTES = 2 ** 17;
/** Few enough to be counted in five bits, and to cost little beside their copying. */
const MAX_CHUNKS = 16;
const SPINS = 20_000;
/** Then the helper has lost its core. It wakes nobody, since that would take V8's one lock for futexes at every copy. */
const NAP_MS = 0.05;

const enum Word {
  /** The copy's number (21 bits), and how many of its chunks have been taken from the back (5) and from the front (5). */
  Taken,
  Finished,
}

/**
 * A large copy that its receiver makes, and that its sender joins in if it has nothing else to do. Both take chunks
 * from a counter in the receiver's inbox. The counter holds the copy's number, so a late helper takes nothing.
 * They work from opposite ends, the lower rank from the front. So the halves of buffers that are used again, in
 * either direction, are still in the same cores' caches.
 */
export class JointCopy {
  constructor(private readonly words: Int32Array) {}

  /** On the receiver. Returns the number that a helper must give. */
  open(): number {
    const number = ((this.words[Word.Taken] >>> 10) + 1) & 0x1fffff;
    this.words[Word.Finished] = 0;
    Atomics.store(this.words, Word.Taken, number << 10);
    return number;
  }

  /** Copies chunks until none is left. Both regions are single runs. Returns how many chunks there are. */
  join(number: number, from: Region, to: Region, fromBack: boolean): number {
    const { words } = this;
    const grain = Math.min(MIN_CHUNK_BYTES, roundUp(from.rowBytes / 2, CACHE_LINE_BYTES));
    const chunkBytes = roundUp(from.rowBytes / MAX_CHUNKS, grain);
    const chunks = Math.ceil(from.rowBytes / chunkBytes);
    for (;;) {
      const taken = Atomics.load(words, Word.Taken);
      const [front, back] = [taken & 31, (taken >> 5) & 31];
      if (taken >>> 10 !== number || front + back === chunks) return chunks;
      if (Atomics.compareExchange(words, Word.Taken, taken, taken + (fromBack ? 32 : 1)) !== taken) continue;
      const start = (fromBack ? chunks - 1 - back : front) * chunkBytes;
      const bytes = Math.min(chunkBytes, from.rowBytes - start);
      copyRegion(
        contiguous(from.buffer, from.byteOffset + start, bytes),
        contiguous(to.buffer, to.byteOffset + start, bytes),
      );
      Atomics.add(words, Word.Finished, 1);
    }
  }

  /** On the receiver: waits for the chunk that a helper may still be copying. */
  close(chunks: number): void {
    for (let spin = 0, finished; (finished = Atomics.load(this.words, Word.Finished)) < chunks; spin++) {
      if (spin > SPINS) Atomics.wait(this.words, Word.Finished, finished, NAP_MS);
    }
  }
}
