const FREE = 0;
const RANK_WRITES = -1;

const enum Word {
  /** The frames and chunks that the gateway has yet to write, or `RANK_WRITES`. */
  Users,
  /** The socket's descriptor, or 0 if ranks may not use it. */
  Descriptor,
  /** How much the socket is sure to take in one write, once it is writable. */
  SureBytes,
  Count = 16,
}

/**
 * Lets a rank write straight to a Unix socket, which saves waking the gateway's thread. It may do so only
 * while the gateway has nothing for that process, so frames stay whole and in order.
 */
export class Gates {
  private readonly words: Int32Array;

  constructor(readonly buffer: SharedArrayBuffer) {
    this.words = new Int32Array(buffer);
  }

  static create(processes: number): Gates {
    return new Gates(new SharedArrayBuffer(4 * Word.Count * processes));
  }

  open(process: number, descriptor: number, sureBytes: number): void {
    this.words[process * Word.Count + Word.SureBytes] = sureBytes;
    Atomics.store(this.words, process * Word.Count + Word.Descriptor, descriptor);
  }

  /** The descriptor, which must be given back by `leave`; or 0. */
  enter(process: number): number {
    const at = process * Word.Count;
    const descriptor = this.words[at + Word.Descriptor];
    return descriptor !== 0 && Atomics.compareExchange(this.words, at + Word.Users, FREE, RANK_WRITES) === FREE
      ? descriptor
      : 0;
  }

  sureBytes(process: number): number {
    return this.words[process * Word.Count + Word.SureBytes];
  }

  leave(process: number): void {
    Atomics.store(this.words, process * Word.Count + Word.Users, FREE);
  }

  /** Keeps ranks out until the gateway has written one more thing. Returns false, after a nap, if one is writing. */
  tryBook(process: number): boolean {
    const at = process * Word.Count + Word.Users;
    for (let users; (users = Atomics.load(this.words, at)) !== RANK_WRITES;) {
      if (Atomics.compareExchange(this.words, at, users, users + 1) === users) return true;
    }
    // The writer has often lost its core to the reader that it woke.
    Atomics.wait(this.words, at, RANK_WRITES, 0.01);
    return false;
  }

  /** Not for the gateway, whose reading may be what the writer is waiting for. */
  book(process: number): void {
    while (!this.tryBook(process));
  }

  written(process: number, count: number): void {
    Atomics.sub(this.words, process * Word.Count + Word.Users, count);
  }
}
