import { Poll, poll, receive, yieldCore } from '@starloom/memory';
import { FrameParser, UnsoundStream, type FrameHandler } from './frame-parser';
import type { Lease } from './lease';

/** Reads that bring nothing, within a frame, before the thread sleeps on it. */
const SPINS = 200;
/** A thread cannot be terminated while it sleeps there. */
const NAP_MS = 10;
/** After this many looks that bring nothing, a gateway may be waiting for the core. */
const PROMPT_LOOKS = 16;

/** A rank's reading of the sockets that it has on lease. */
export class DirectReader {
  /** The process that is being read, and its socket. */
  process = 0;
  descriptor = 0;
  private promptLooks = 0;
  private ended = false;
  private readonly parser: FrameParser;
  private readonly watched = new Int32Array(new ArrayBuffer(4 * Poll.Words));

  /** `hasEarlierMail`: whether the gateway has read anything that the rank has yet to see. */
  constructor(
    private readonly lease: Lease,
    handler: FrameHandler,
    private readonly hasEarlierMail: () => boolean,
    private readonly onLeaseEnded: () => void,
  ) {
    this.parser = new FrameParser(handler);
  }

  /** Whether the next frame is likely to come soon, and with no other thread's help. */
  get prompt(): boolean {
    return this.promptLooks > 0;
  }

  /** Returns whether anything had come. Before the rank sleeps, its look is the `last`. */
  look(last: boolean): boolean {
    const { lease } = this;
    const count = lease.enter(last);
    this.ended = last;
    const any = count > 0 && !last && !this.hasEarlierMail() && this.readInlets(count);
    this.promptLooks = any ? PROMPT_LOOKS : count === 0 ? 0 : Math.max(0, this.promptLooks - 1);
    if (count === 0) return false;
    lease.leave(this.ended);
    if (this.ended) this.onLeaseEnded();
    return any;
  }

  private readInlets(count: number): boolean {
    const { descriptors } = this.lease;
    if (count === 1) return this.readInlet(0);
    if (!poll(descriptors, count, 0)) return false;
    for (let index = 0; index < count; index++) {
      if ((descriptors[Poll.Words * index + 1] & Poll.Answer) !== 0) this.readInlet(index);
    }
    return true;
  }

  /** Reads up to the end of a frame. The rest of one never waits for a rank: what that cannot write whole, its gateway writes. */
  private readInlet(index: number): boolean {
    const { lease, parser } = this;
    this.process = lease.processAt(index);
    this.descriptor = lease.descriptors[Poll.Words * index];
    const target = parser.target();
    let read = receive(this.descriptor, target, target.length);
    if (read < 0) return false;
    for (; read > 0; read = this.readMissing()) {
      this.advance(read);
      if (parser.missing === 0) return true;
    }
    // The gateway will find the socket's end too, and report it.
    parser.reset();
    return (this.ended = true);
  }

  private readMissing(): number {
    const { descriptor, parser, watched } = this;
    for (let spin = 0; ; spin++) {
      this.lease.noteLook();
      const read = receive(descriptor, parser.target(), parser.missing);
      if (read >= 0) return read;
      watched.set([descriptor, Poll.Readable]);
      if (spin < SPINS) yieldCore();
      else poll(watched, 1, NAP_MS);
    }
  }

  private advance(byteLength: number): void {
    try {
      this.parser.advance(byteLength);
    } catch (error) {
      if (!(error instanceof UnsoundStream)) throw error;
      throw new Error(`Process ${this.process} cannot be understood: ${error.message}.`, { cause: error });
    }
  }
}
