// Refuses a problem that cannot fit, before any of it is made.
import { hostname, totalmem } from 'node:os';
import { filesize } from 'filesize';
import { UsageError, type Communicator } from '@starloom/runtime';
import { sidesOf, volume, type Triple } from './geometry.js';

/** The tuned kernels have 32-bit addresses, so all that they use must lie in one 4 GiB segment of the heap. */
const MAX_POINTS = 200 ** 3;
/** Both forms of the matrix, on all levels, and the vectors. */
const BYTES_PER_POINT = 1000;
const BYTES_PER_RANK = 40e6;

export async function checkLimits(comm: Communicator, box: Triple): Promise<void> {
  if (volume(box) > MAX_POINTS) {
    throw new UsageError(
      `A box of ${sidesOf(box)} is too large for 32-bit indices: a rank holds at most ${MAX_POINTS} points (200³), ` +
        `in ${filesize(MAX_POINTS * BYTES_PER_POINT)} of memory. Take a smaller box, and more ranks.`,
    );
  }
  const limit = process.constrainedMemory() || Infinity;
  const ranks = (await comm.allGatherValues(hostname())).filter((host) => host === hostname()).length;
  const needed = ranks * (BYTES_PER_RANK + BYTES_PER_POINT * volume(box));
  const there = Math.min(totalmem(), limit);
  if (needed > there) {
    throw new UsageError(
      `A box of ${sidesOf(box)} on each of the ${ranks} ranks of this host takes ${filesize(needed)} of memory, ` +
        `and there are ${filesize(there)}. Take a smaller box, or fewer ranks on a host.`,
    );
  }
}
