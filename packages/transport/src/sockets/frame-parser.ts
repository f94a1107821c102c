import { contiguous, type Region } from '@starloom/memory';
import { Frame, Purpose } from '../wire';
import { MAX_CHUNK_BYTES } from './chunks';
import { SocketRoom } from './socket-room';

const BUFFER_BYTES = 2 ** 16;

export interface FrameHandler {
  /** Whether this connection may carry frames between these ranks. */
  allows(source: number, dest: number): boolean;
  /** The frame is valid only during the call. It is aligned, and has `words`. */
  onFrame(dest: number, purpose: Purpose, frame: Region): void;
  /** Follows the frame in which `source` accepts a loan of `dest`'s or, if the ticket is null, declines it. */
  onAnswer(source: number, dest: number, loan: number, ticket: number | null): void;
  /** Where a bulk transfer goes, if it is expected. */
  landingOf(dest: number, ticket: number): Region | undefined;
  /** Its last byte has come. */
  onLanded(dest: number, ticket: number): void;
}

export class UnsoundStream extends Error {}

/**
 * Cuts a stream into frames, in a fixed amount of memory. It tells the socket where to read into, so that bulk data
 * lands in its handle with no copy. It throws at the first frame that is not sound.
 */
export class FrameParser {
  private readonly buffer = new Uint8Array(BUFFER_BYTES);
  private readonly view = new DataView(this.buffer.buffer);
  private readonly words = new Int32Array(this.buffer.buffer);
  private filled = 0;
  /** What is left of a chunk that is landing. */
  private room: Uint8Array | null = null;
  /** Set if that chunk is the last of its transfer. */
  private completes: { dest: number; ticket: number } | null = null;

  constructor(private readonly handler: FrameHandler) {}

  /** How many bytes must come before the frame that has begun can end. It is 0 only between frames. */
  get missing(): number {
    if (this.room) return this.room.length;
    if (this.filled === 0) return 0;
    return Frame.HeaderBytes + (this.filled < Frame.HeaderBytes ? 0 : this.words[Frame.PayloadBytes]) - this.filled;
  }

  /** Where the next bytes are to be put. */
  target(): Uint8Array {
    return this.room ?? (this.filled === 0 ? this.buffer : this.buffer.subarray(this.filled));
  }

  /** That many have been put there. */
  advance(byteLength: number): void {
    if (this.room) return this.land(byteLength);
    this.filled += byteLength;
    let at = 0;
    for (let used; this.filled - at >= Frame.HeaderBytes && (used = this.parse(at)) > 0;) at += used;
    if (at < this.filled) this.buffer.copyWithin(0, at, this.filled);
    this.filled -= at;
  }

  /** Drops the frame that has begun. */
  reset(): void {
    this.filled = 0;
    this.room = null;
  }

  /** Returns how many bytes it has used, or 0 if the frame is not all there. */
  private parse(at: number): number {
    const { handler, buffer, view } = this;
    const bytes = view.getInt32(at + 4 * Frame.PayloadBytes, true);
    const purpose: Purpose = view.getInt32(at + 4 * Frame.Purpose, true);
    const source = view.getInt32(at + 4 * Frame.Source, true);
    const dest = view.getInt32(at + 4 * Frame.Dest, true);
    const ticket = view.getInt32(at + 4 * Frame.Id, true);
    const tag = view.getFloat64(at + 4 * Frame.Tag, true);
    if (purpose === Purpose.Heartbeat && bytes === 0) return Frame.HeaderBytes;
    const most = purpose === Purpose.Bulk ? MAX_CHUNK_BYTES : Frame.MaxPayloadBytes;
    if (purpose < 0 || purpose > Purpose.Bulk || bytes < 0 || bytes > most || !handler.allows(source, dest))
      throw new UnsoundStream('it sent a frame that makes no sense');
    const start = at + Frame.HeaderBytes;
    const here = Math.min(bytes, this.filled - start);
    if (purpose === Purpose.Bulk) {
      this.startChunk(dest, ticket, tag, bytes).set(buffer.subarray(start, start + here));
      this.land(here);
      return Frame.HeaderBytes + here;
    }
    if (here < bytes) return 0;
    const aligned = at & ~7;
    if (aligned < at) buffer.copyWithin(aligned, at, start + bytes);
    handler.onFrame(dest, purpose, contiguous(buffer.buffer, aligned, Frame.HeaderBytes + bytes, this.words));
    if (purpose === Purpose.Accept || purpose === Purpose.Decline)
      handler.onAnswer(source, dest, tag, purpose === Purpose.Accept ? ticket : null);
    return Frame.HeaderBytes + bytes;
  }

  private startChunk(dest: number, ticket: number, offset: number, byteLength: number): Uint8Array {
    const landing = this.handler.landingOf(dest, ticket);
    if (!landing || !Number.isInteger(offset) || offset < 0 || offset + byteLength > landing.rowBytes)
      throw new UnsoundStream('it sent data that nobody had asked for');
    this.completes = offset + byteLength === landing.rowBytes ? { dest, ticket } : null;
    return (this.room = new SocketRoom(landing.buffer, landing.byteOffset + offset, byteLength));
  }

  private land(byteLength: number): void {
    this.room = byteLength < this.room!.length ? this.room!.subarray(byteLength) : null;
    if (!this.room && this.completes) this.handler.onLanded(this.completes.dest, this.completes.ticket);
  }
}
