import { totalmem } from 'node:os';
import type * as Filesize from 'filesize';
import { UsageError } from '@starloom/diagnostics';
import { procFigures } from './proc-files';

const MIB = 2 ** 20;
/** Asking the system takes as long as touching a few pages, so a heap asks for at least this much at a time. */
const STEP_MIB = 32;

/** The machine's memory, or its container's if that is less. */
export function memoryLimitBytes(): number {
  return Math.min(totalmem(), process.constrainedMemory() || Infinity);
}

/** What the process could still touch. Only Linux says how much of the machine's memory others have left. */
function availableBytes(residentBytes: number): number {
  const [free, swap] = procFigures('meminfo', 'MemAvailable:', 'SwapFree:').map((kibibytes) => 1024 * kibibytes);
  return Math.min(
    free + swap || Infinity,
    (process.constrainedMemory() || Infinity) - residentBytes,
    totalmem() + (swap || 0) - residentBytes,
  );
}

export function outOfMemory(subject: object | undefined, byteLength: number, reason: string): UsageError {
  return new UsageError(
    `There is no memory for ${subject ?? 'a buffer'}, which takes ${byteLength} bytes: ${reason}. ` +
      'Unregister the handles that are no longer needed, or spread the data over more machines.',
  );
}

/** Keeps a heap from handing out memory that is not there. The system grants any amount, and kills whoever touches it. */
export class Headroom {
  /** What the heaps of a job's ranks in this process may touch, in MiB. */
  private promised: Int32Array = new Int32Array(1);
  private grantedMib = 0;
  private heldBytes = 0;

  /** Comes before any allocation. */
  share(promised: Int32Array): void {
    this.promised = promised;
  }

  /** The heap is about to reach this much further. Returns why it cannot, if so. */
  grow(byteLength: number): string | undefined {
    const refusal = this.cover(Math.ceil((this.heldBytes + byteLength) / MIB) - STEP_MIB - this.grantedMib);
    if (refusal === undefined) this.heldBytes += byteLength;
    return refusal;
  }

  /** This much has gone back to the system. */
  shrink(byteLength: number): void {
    const mib = Math.min(Math.floor(byteLength / MIB), this.grantedMib);
    this.heldBytes -= byteLength;
    this.grantedMib -= mib;
    Atomics.sub(this.promised, 0, mib);
  }

  private cover(missingMib: number): string | undefined {
    if (missingMib <= 0) return undefined;
    const wantedMib = Math.max(missingMib, STEP_MIB);
    const residentBytes = process.memoryUsage.rss();
    const untouchedBytes = Math.max(0, Atomics.add(this.promised, 0, wantedMib) * MIB - residentBytes);
    const roomBytes = availableBytes(residentBytes) - untouchedBytes;
    if (missingMib * MIB <= roomBytes) return void (this.grantedMib += wantedMib);
    Atomics.sub(this.promised, 0, wantedMib);
    const { filesize } = require('filesize') as typeof Filesize;
    return `this rank holds ${filesize(this.heldBytes)}, and ${filesize(Math.max(roomBytes, 0))} more is to be had`;
  }
}
