import type { Socket } from 'node:net';
import { setImmediate as nextTurn } from 'node:timers/promises';
import type PQueue from 'p-queue';
import { enlargeSendBuffer, type Region } from '@starloom/memory';
import { Frame, Purpose } from '../wire';
import { MAX_CHUNK_BYTES, chunkHeader, type Chunk } from './chunks';
import { descriptorOf } from './endpoints';
import type { Gates } from './gates';

const BATCH_BYTES = 2 ** 16;
/** With two, one transfer's next chunk is ready while the other's is being written. */
const BULK_SLOTS = 2;

const HEARTBEAT = Buffer.alloc(Frame.HeaderBytes);
HEARTBEAT.writeInt32LE(Purpose.Heartbeat, 4 * Frame.Purpose);

/** What one process writes to another. Frames are batched, and bulk data goes by priority, a chunk at a time, so that frames get past it. */
export class Outlet {
  private socket: Socket | null = null;
  private readonly slots = new (require('p-queue') as { default: typeof PQueue }).default({
    concurrency: BULK_SLOTS,
    autoStart: false,
  });
  /** Frames from before the connection was made. */
  private readonly early: [Uint8Array, number][] = [];
  private batch = Buffer.allocUnsafeSlow(BATCH_BYTES);
  private batchStart = 0;
  private batchEnd = 0;
  private batchFrames = 0;

  constructor(
    private readonly process: number,
    private readonly gates: Gates,
  ) {}

  get connected(): boolean {
    return this.socket !== null;
  }

  /** `direct`: whether ranks may write to it too. */
  connect(socket: Socket, direct: boolean): void {
    this.socket = socket;
    for (const [bytes, frames] of this.early.splice(0)) this.write(bytes, frames);
    this.slots.start();
    if (!direct) return;
    const descriptor = descriptorOf(socket);
    // A writable Unix socket has three quarters of its buffer free, some of which goes on Linux's own records.
    const sureBytes = Math.min(MAX_CHUNK_BYTES, enlargeSendBuffer(descriptor, MAX_CHUNK_BYTES) >> 1);
    this.gates.open(this.process, descriptor, sureBytes);
  }

  /** Its rank has booked the gate. */
  add({ buffer, byteOffset, rowBytes }: Region): void {
    if (this.batchEnd + rowBytes > BATCH_BYTES) {
      this.flush();
      this.batch = Buffer.allocUnsafeSlow(BATCH_BYTES);
      this.batchStart = this.batchEnd = 0;
    }
    this.batch.set(new Uint8Array(buffer, byteOffset, rowBytes), this.batchEnd);
    this.batchEnd += rowBytes;
    this.batchFrames++;
  }

  flush(): void {
    if (this.batchFrames > 0) this.write(this.batch.subarray(this.batchStart, this.batchEnd), this.batchFrames);
    this.batchStart = this.batchEnd;
    this.batchFrames = 0;
  }

  /** `from` starts at the offset of `first`. */
  sendBulk(first: Chunk, from: Region, priority: number, done: () => void): void {
    const send = async (): Promise<void> => {
      for (let at = 0; at < from.rowBytes; at += MAX_CHUNK_BYTES) {
        const bytes = Math.min(MAX_CHUNK_BYTES, from.rowBytes - at);
        while (!this.gates.tryBook(this.process)) await nextTurn();
        this.socket!.cork();
        this.socket!.write(chunkHeader({ ...first, offset: first.offset + at }, bytes));
        const written = new Promise<void>((resolve) =>
          this.write(new Uint8Array(from.buffer, from.byteOffset + at, bytes), 1, resolve),
        );
        this.socket!.uncork();
        await written;
      }
      done();
    };
    void this.slots.add(send, { priority });
  }

  beat(): void {
    if (this.socket?.writableLength === 0 && this.gates.tryBook(this.process)) this.write(HEARTBEAT, 1);
  }

  /** After an error the gate stays booked, so that no rank uses a descriptor that has been closed. */
  private write(bytes: Uint8Array, bookings: number, done?: () => void): void {
    if (!this.socket) return void this.early.push([bytes, bookings]);
    this.socket.write(bytes, (error) => {
      if (error) return;
      this.gates.written(this.process, bookings);
      done?.();
    });
  }
}
