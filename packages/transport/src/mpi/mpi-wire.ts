import { Mutex, contiguous, copyRegion, type Region } from '@starloom/memory';
import type { Topology } from '../topology';
import { Frame, type Wire } from '../wire';
import { MAX_PIECE_BYTES, MpiLibrary } from './library';
import { PostedReceives } from './posted-receives';
import { RequestCalls } from './request-calls';
import type { MpiAccess } from './session';

/** Frames that MPI may hold at once. Later ones wait here, so that each look at them takes a bounded time. */
const MAX_FRAMES_IN_FLIGHT = 64;
/** So that a busy sender cannot hold the receiver for ever. */
const MAX_FRAMES_PER_POLL = 256;

/** A call under way. Its memory is referred to until it has ended. */
interface Request {
  readonly handle: BigUint64Array;
  readonly bytes: Uint8Array;
  readonly done: () => void;
}

class FrameBuffer implements Request {
  readonly handle = new BigUint64Array(new ArrayBuffer(8));
  readonly bytes = new Uint8Array(Frame.MaxBytes);
  readonly region = contiguous(this.bytes.buffer, 0, Frame.MaxBytes, new Int32Array(this.bytes.buffer));
  readonly done: () => void;

  constructor(spare: FrameBuffer[]) {
    this.done = () => spare.push(this);
  }
}

/** A rank's end of the MPI transport. It calls the library itself: a thread in between would cost more than a message. */
export class MpiWire implements Wire {
  readonly needsCore = false;
  readonly sharesCore = false;
  private readonly calls: RequestCalls;
  /** Ranks take turns, and so do they and the thread that watches for their mail. */
  private readonly mutex: Mutex;
  private readonly incoming: PostedReceives;
  private readonly spare: FrameBuffer[] = [];
  private readonly waiting: { dest: number; frame: Region }[] = [];
  private nextWaiting = 0;
  private readonly offers = new Map<number, { dest: number; from: Region; done: () => void }>();
  private readonly requests: Request[] = [];
  private bulkPieces = 0;

  constructor(
    private readonly topology: Topology,
    private readonly rank: number,
    private readonly access: MpiAccess,
  ) {
    this.calls = new RequestCalls(new MpiLibrary(access.file));
    this.mutex = new Mutex(access.lock, 0);
    this.incoming = new PostedReceives(this.calls, access.frames, access.receives, topology.seats[rank]);
    while (this.spare.length < MAX_FRAMES_IN_FLIGHT) this.spare.push(new FrameBuffer(this.spare));
  }

  get backlogged(): boolean {
    return this.requests.length > 0;
  }

  send(dest: number, frame: Region): void {
    if (this.spare.length > 0 && this.waiting.length === 0) return this.start(dest, frame);
    const { buffer, rowBytes } = frame;
    this.waiting.push({ dest, frame: contiguous(buffer.slice(0, rowBytes), 0, rowBytes) });
  }

  offerBulk(dest: number, loan: number, from: Region, _priority: number, done: () => void): void {
    this.offers.set(loan, { dest, from, done });
  }

  /** MPI matches in order, and acceptances come in the order in which their receives were posted. */
  answered(loan: number, accepted: boolean): void {
    const { dest, from, done } = this.offers.get(loan)!;
    this.offers.delete(loan);
    if (accepted) this.transfer(this.calls.send, dest, this.tagFor(this.rank, dest), from, done);
    else done();
  }

  receiveBulk(source: number, _ticket: number, into: Region, done: () => void): void {
    this.transfer(this.calls.receive, source, this.tagFor(source, this.rank), into, done);
  }

  poll(onFrame: (frame: Region) => void): boolean {
    const ended = this.requests.length > 0 && this.finishRequests();
    let frames = 0;
    for (; frames < MAX_FRAMES_PER_POLL; frames++) {
      this.mutex.lock();
      if (frames === 0) this.incoming.replenish();
      const frame = this.incoming.take();
      this.mutex.unlock();
      if (!frame) break;
      onFrame(frame);
    }
    // Many libraries move bulk data only while they are being called, and both ends are ready by now.
    return ended || frames > 0 || this.bulkPieces > 0;
  }

  private start(dest: number, frame: Region): void {
    const { topology, mutex } = this;
    const buffer = this.spare.pop()!;
    copyRegion(frame, buffer.region);
    mutex.lock();
    this.calls.send(
      buffer.bytes,
      frame.rowBytes,
      this.calls.library.byte,
      topology.placement[dest],
      topology.seats[dest],
      this.access.frames,
      buffer.handle,
    );
    const sent = this.calls.finish(buffer.handle);
    mutex.unlock();
    if (sent) buffer.done();
    else this.requests.push(buffer);
  }

  private tagFor(source: number, dest: number): number {
    const { seats, placement, ranksByProcess } = this.topology;
    return seats[source] * ranksByProcess[placement[dest]].length + seats[dest];
  }

  private transfer(
    call: (...args: unknown[]) => number,
    peer: number,
    tag: number,
    region: Region,
    done: () => void,
  ): void {
    let left = Math.ceil(region.rowBytes / MAX_PIECE_BYTES);
    const pieceDone = (): void => {
      this.bulkPieces--;
      if (--left === 0) done();
    };
    for (let at = 0; at < region.rowBytes; at += MAX_PIECE_BYTES) {
      const bytes = new Uint8Array(
        region.buffer,
        region.byteOffset + at,
        Math.min(MAX_PIECE_BYTES, region.rowBytes - at),
      );
      const handle = new BigUint64Array(new ArrayBuffer(8));
      this.mutex.lock();
      call(bytes, bytes.length, this.calls.library.byte, this.topology.placement[peer], tag, this.access.bulk, handle);
      this.mutex.unlock();
      this.bulkPieces++;
      this.requests.push({ handle, bytes, done: pieceDone });
    }
  }

  private finishRequests(): boolean {
    // It makes no garbage while nothing ends, since that would push the data out of the processor's cache.
    const { requests } = this;
    let ended: Request[] | undefined;
    let kept = 0;
    this.mutex.lock();
    for (let index = 0; index < requests.length; index++) {
      if (!this.calls.finish(requests[index].handle)) requests[kept++] = requests[index];
      else (ended ??= []).push(requests[index]);
    }
    this.mutex.unlock();
    if (!ended) return false;
    requests.length = kept;
    for (const { done } of ended) done();
    const { waiting } = this;
    for (; this.spare.length > 0 && this.nextWaiting < waiting.length; this.nextWaiting++) {
      this.start(waiting[this.nextWaiting].dest, waiting[this.nextWaiting].frame);
    }
    if (2 * this.nextWaiting > waiting.length) this.nextWaiting -= waiting.splice(0, this.nextWaiting).length;
    return true;
  }
}
