import {
  CACHE_LINE_BYTES,
  Doorbell,
  byteLengthOf,
  contiguous,
  copyRegion,
  wordsOf,
  type Region,
} from '@starloom/memory';
import { JointCopy } from './joint-copy';
import type { Header } from './transport';

/** In words. What different threads write is 128 bytes apart. */
const enum At {
  Doorbell = 0,
  Tail = 32,
  Head = 64,
  /** Two words: see joint-copy.ts. */
  JointCopy = 96,
  Cells = 128,
}

const enum Frame {
  /** Written last: the frame's length in cells. A negative length is padding up to the end of the ring. */
  Cells = 0,
  /** The source (24 bits) and the manner (8). */
  From = 1,
  Kind = 2,
  Id = 3,
  Check = 4,
  PayloadBytes = 5,
  /** A float. */
  Tag = 6,
  Payload = 8,
}

const CELL_WORDS = CACHE_LINE_BYTES / 4;
const CELLS = 4096;

export const INBOX_BYTES = (At.Cells + CELLS * CELL_WORDS) * 4;
export const MAX_PAYLOAD_BYTES = 16_384;

export type FrameReader = (source: number, manner: number, header: Header, payload: Region) => void;

/**
 * One rank's incoming frames: a ring of cache lines that any rank writes and one reads.
 *
 * A writer reserves cells by a compare-and-swap on the tail, fills them, and then stores the frame's first word.
 * The reader takes frames in order while that word is not 0. It clears the first word of every cell before it
 * advances the head, so old bytes never pass for a frame. Both counters wrap, and are compared by difference.
 */
export class Inbox {
  readonly doorbell: Doorbell;
  readonly jointCopy: JointCopy;
  private readonly words: Int32Array;
  private readonly floats: Float64Array;
  private readonly whole: Int32Array | null;
  /** The head as a writer last read it. Reading it for each frame would fetch its cache line from the reader. */
  private knownHead: number;

  constructor(
    private readonly buffer: ArrayBufferLike,
    private readonly byteOffset: number,
  ) {
    this.words = new Int32Array(buffer, byteOffset, INBOX_BYTES / 4);
    this.floats = new Float64Array(buffer, byteOffset, INBOX_BYTES / 8);
    this.whole = wordsOf(buffer);
    this.knownHead = Atomics.load(this.words, At.Head);
    this.doorbell = new Doorbell(this.words.subarray(At.Doorbell, At.Doorbell + 1));
    this.jointCopy = new JointCopy(this.words.subarray(At.JointCopy, At.Cells));
  }

  /** Whether any frame is in it, or is being written. One that is being written hides those behind it from `read`. */
  get occupied(): boolean {
    return Atomics.load(this.words, At.Tail) !== this.words[At.Head];
  }

  /** Returns false if there is no room. A `quiet` frame wakes the reader only then. */
  write(source: number, manner: number, header: Header, payload: Region | null, quiet = false): boolean {
    const { words } = this;
    const bytes = payload ? byteLengthOf(payload) : 0;
    const cells = Math.ceil((Frame.Payload * 4 + bytes) / CACHE_LINE_BYTES);
    const frame = this.reserve(cells);
    if (frame !== 0) {
      words[frame + Frame.From] = (source << 8) | manner;
      words[frame + Frame.Kind] = header.kind;
      words[frame + Frame.Id] = header.id;
      words[frame + Frame.Check] = header.check;
      words[frame + Frame.PayloadBytes] = bytes;
      this.floats[(frame + Frame.Tag) >> 1] = header.tag;
      if (payload) copyRegion(payload, this.payloadOf(frame));
      Atomics.store(words, frame + Frame.Cells, cells);
    }
    if (!quiet || frame === 0) this.doorbell.ring();
    return frame !== 0;
  }

  /** Reads at most one lap, so that busy writers cannot hold the reader for ever. Returns the number of frames. */
  read(reader: FrameReader): number {
    const { words } = this;
    let frames = 0;
    for (let left = CELLS; left > 0;) {
      const head = words[At.Head];
      const frame = cellAt(head);
      const length = Atomics.load(words, frame + Frame.Cells);
      if (length === 0) break;
      if (length > 0) {
        const from = words[frame + Frame.From];
        reader(from >> 8, from & 0xff, this.headerOf(frame), this.payloadOf(frame));
        frames++;
      }
      const cells = Math.abs(length);
      for (let cell = 0; cell < cells; cell++) words[frame + cell * CELL_WORDS] = 0;
      Atomics.store(words, At.Head, (head + cells) | 0);
      left -= cells;
    }
    return frames;
  }

  /** The first word of that many adjacent cells, or 0. */
  private reserve(cells: number): number {
    const { words } = this;
    for (;;) {
      const tail = words[At.Tail];
      const toEnd = CELLS - (tail & (CELLS - 1));
      const padding = cells > toEnd ? toEnd : 0;
      const end = (tail + padding + cells) | 0;
      // Unsigned, since other writers may have gone a long way round since this one last looked.
      if ((end - this.knownHead) >>> 0 > CELLS) {
        this.knownHead = Atomics.load(words, At.Head);
        if (((end - this.knownHead) | 0) > CELLS) return 0;
      }
      if (Atomics.compareExchange(words, At.Tail, tail, end) !== tail) continue;
      if (padding > 0) Atomics.store(words, cellAt(tail), -padding);
      return cellAt(tail + padding);
    }
  }

  private headerOf(frame: number): Header {
    const { words } = this;
    const tag = this.floats[(frame + Frame.Tag) >> 1];
    return { kind: words[frame + Frame.Kind], id: words[frame + Frame.Id], check: words[frame + Frame.Check], tag };
  }

  private payloadOf(frame: number): Region {
    return contiguous(
      this.buffer,
      this.byteOffset + (frame + Frame.Payload) * 4,
      this.words[frame + Frame.PayloadBytes],
      this.whole,
    );
  }
}

function cellAt(counter: number): number {
  return At.Cells + (counter & (CELLS - 1)) * CELL_WORDS;
}
