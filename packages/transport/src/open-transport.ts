import { uninterrupted, type Heap } from '@starloom/memory';
import { MpiWire } from './mpi/mpi-wire';
import type { MpiAccess } from './mpi/session';
import { ProcessTransport } from './process-transport';
import { Gates } from './sockets/gates';
import { Lease } from './sockets/lease';
import { SocketWire } from './sockets/socket-wire';
import type { ThreadTransport } from './thread-transport';
import type { Topology } from './topology';
import type { Transport } from './transport';

/** How a process's ranks reach the other processes, in a form that can be posted to their threads. Null if there are none. */
export type Passage =
  { readonly gates: SharedArrayBuffer; readonly lease: SharedArrayBuffer } | { readonly mpi: MpiAccess } | null;

export function openTransport(
  topology: Topology,
  rank: number,
  threads: ThreadTransport,
  passage: Passage,
  heap: Heap,
): Transport {
  heap.headroom.share(threads.network.promised);
  if (passage === null) return threads;
  const wire =
    'mpi' in passage
      ? uninterrupted(() => new MpiWire(topology, rank, passage.mpi))
      : new SocketWire(topology, rank, threads, new Gates(passage.gates), new Lease(passage.lease));
  return new ProcessTransport(topology, rank, threads, wire, heap);
}
