import { writeSync, writevSync } from 'node:fs';
import { Poll, poll, yieldCore, type Region } from '@starloom/memory';
import { chunkHeader, type Chunk } from './chunks';
import type { Gates } from './gates';

/** How often a rank looks whether its receiver has made room, before it leaves the rest to the gateway. */
const SPINS = 300;
/** More would keep the rank from its event loop for too long. */
const MAX_BULK_BYTES = 2 ** 21;
const NAP_MS = 10;
const MAX_NAPS = 1000;

/** A rank's writing to Unix sockets. It starts only what Linux takes whole or not at all. */
export class DirectWriter {
  private readonly watched = new Int32Array(new ArrayBuffer(2 * 4 * Poll.Words));

  constructor(private readonly gates: Gates) {}

  /** Returns false if the gateway must write it. */
  frame(process: number, { buffer, byteOffset, rowBytes }: Region): boolean {
    const descriptor = this.gates.enter(process);
    if (descriptor === 0) return false;
    try {
      return writeWhole(descriptor, [new Uint8Array(buffer, byteOffset, rowBytes)], rowBytes);
    } finally {
      this.gates.leave(process);
    }
  }

  /** Returns how many bytes have gone. It waits for room only while nothing comes in on `inlet`. */
  bulk(process: number, inlet: number, transfer: Omit<Chunk, 'offset'>, from: Region): number {
    const descriptor = this.gates.enter(process);
    if (descriptor === 0) return 0;
    const most = this.gates.sureBytes(process);
    let offset = 0;
    try {
      while (offset < Math.min(from.rowBytes, MAX_BULK_BYTES) && this.awaitRoom(descriptor, inlet)) {
        const bytes = new Uint8Array(from.buffer, from.byteOffset + offset, Math.min(most, from.rowBytes - offset));
        const header = chunkHeader({ ...transfer, offset }, bytes.length);
        if (!writeWhole(descriptor, [header, bytes], header.length + bytes.length)) break;
        offset += bytes.length;
      }
    } finally {
      this.gates.leave(process);
    }
    return offset;
  }

  private awaitRoom(outlet: number, inlet: number): boolean {
    const { watched } = this;
    watched.set([outlet, Poll.Writable, inlet, Poll.Readable]);
    for (let spin = 0; !poll(watched, 2, 0) && spin < SPINS; spin++) yieldCore();
    return (watched[1] & Poll.Answer) === Poll.Writable << 16;
  }
}

function writeWhole(descriptor: number, pieces: Uint8Array[], byteLength: number): boolean {
  let written;
  try {
    written = writevSync(descriptor, pieces);
  } catch {
    // The socket is full or broken, and the gateway deals with either.
    return false;
  }
  if (written < byteLength) finish(descriptor, Buffer.concat(pieces).subarray(written));
  return true;
}

/** A system that only imitates Linux may take less than it would. */
function finish(descriptor: number, rest: Uint8Array): void {
  const watched = Int32Array.of(descriptor, Poll.Writable);
  for (let at = 0, naps = 0; at < rest.length;) {
    if (poll(watched, 1, NAP_MS)) at += writeSync(descriptor, rest, at);
    else if (++naps === MAX_NAPS) throw new Error('A frame was cut short on its way to another process.');
  }
}
