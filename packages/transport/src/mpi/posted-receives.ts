import { contiguous, type Region } from '@starloom/memory';
import { Frame } from '../wire';
import type { MpiHandle } from './library';
import type { RequestCalls } from './request-calls';

const enum State {
  /** Which of the two slots gets the next frame. */
  Front,
  /** Whether the other's frame has been taken, so that its receive has yet to be posted again. */
  Spent,
  Bytes = 8,
}

const REQUEST_BYTES = 8;
const SLOT_BYTES = REQUEST_BYTES + Frame.MaxBytes;
const SEAT_BYTES = State.Bytes + 2 * SLOT_BYTES;

interface Slot {
  readonly request: BigUint64Array;
  readonly bytes: Uint8Array;
  readonly frame: Region;
}

/** It is shared, since receives outlive the thread of a rank that is terminated. */
export const memoryForReceives = (seats: number): SharedArrayBuffer => new SharedArrayBuffer(seats * SEAT_BYTES);

/**
 * Receives that wait for one rank's frames, which MPI completes in half the time that probing and then receiving takes.
 * There are two, so that one can be posted again after the rank has answered. The caller holds the library's lock.
 */
export class PostedReceives {
  private readonly state: Int32Array;
  private readonly slots: readonly Slot[];

  constructor(
    private readonly calls: RequestCalls,
    private readonly communicator: MpiHandle,
    memory: SharedArrayBuffer,
    private readonly seat: number,
  ) {
    this.state = new Int32Array(memory, seat * SEAT_BYTES, State.Bytes / 4);
    this.slots = [0, 1].map((index) => {
      const at = seat * SEAT_BYTES + State.Bytes + index * SLOT_BYTES;
      return {
        request: new BigUint64Array(memory, at, 1),
        bytes: new Uint8Array(memory, at + REQUEST_BYTES, Frame.MaxBytes),
        frame: contiguous(memory, at + REQUEST_BYTES, Frame.MaxBytes, new Int32Array(memory)),
      };
    });
  }

  open(): void {
    for (const slot of this.slots) this.post(slot);
  }

  /** The next frame, if it has come. It is valid until `take` or `replenish` is called. */
  take(): Region | null {
    const { state } = this;
    const front = this.slots[state[State.Front]];
    if (!this.calls.finish(front.request)) return null;
    this.replenish();
    state[State.Front] ^= 1;
    state[State.Spent] = 1;
    return front.frame;
  }

  replenish(): void {
    const { state } = this;
    if (state[State.Spent] === 0) return;
    this.post(this.slots[state[State.Front] ^ 1]);
    state[State.Spent] = 0;
  }

  /** Whether `take` would give a frame. */
  peek(): boolean {
    return this.calls.hasEnded(this.slots[this.state[State.Front]].request);
  }

  /** Returns whether MPI has done with the memory, which it has not if a frame is on its way in. */
  close(): boolean {
    this.replenish();
    for (const { request } of this.slots) this.calls.cancel(request);
    return this.slots.filter(({ request }) => !this.calls.finish(request)).length === 0;
  }

  private post({ bytes, request }: Slot): void {
    const { byte, anySource } = this.calls.library;
    this.calls.receive(bytes, Frame.MaxBytes, byte, anySource, this.seat, this.communicator, request);
  }
}
