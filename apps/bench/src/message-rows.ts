import { mpiPeer, node, starloom, starloomOverMpi, starloomOverTls, type Argument, type Settings } from './commands.js';
import { SHORT_ROUNDS, STARPU_MPI, TWO_RANKS, sizeName, type Rival, type Row } from './row.js';

const KIB = 1024;
const MIB = KIB * KIB;
/** With fewer, the five runs would end before the JavaScript compiler has. */
const MIN_TRIPS = 300;

export const OPEN_MPI: Settings[] = [{}, { OMPI_MCA_btl_vader_single_copy_mechanism: 'none' }];
export const OPEN_MPI_ON_TCP: Settings = { OMPI_MCA_btl: 'self,tcp', OMPI_MCA_btl_tcp_if_include: 'lo' };
export const openMpi = (args: Argument[]): number =>
  Math.min(...OPEN_MPI.map((settings) => mpiPeer('mpi', args, settings)));
const overOpenMpi = (args: Argument[]): number =>
  Math.min(...OPEN_MPI.map((settings) => starloomOverMpi(args, 'starloom', settings)));

/** `microseconds` is about what a small message takes, which decides how many are sent. */
function pingPong(
  where: string,
  bytes: number,
  microseconds: number,
  measure: (args: Argument[]) => number,
  rivals: (args: Argument[]) => Rival[],
): Row {
  const args = ['pingPong', bytes, Math.max(MIN_TRIPS, Math.ceil(30_000 / microseconds / (1 + bytes / (32 * KIB))))];
  return {
    name: `Ping-pong ${where}, ${sizeName(bytes)}`,
    unit: 'seconds',
    rounds: SHORT_ROUNDS,
    measure: () => measure(args),
    rivals: rivals(args),
  };
}

const bare =
  (kind: string, [, ...numbers]: Argument[]): (() => number) =>
  () =>
    node('bare-socket', kind, ...numbers);

export const MESSAGE_ROWS: readonly Row[] = [
  ...[0, 1].map((detached) =>
    pingPong(
      `on threads, ${detached ? 'detached' : 'awaited'}`,
      8,
      0.4,
      (args) => starloom(TWO_RANKS, [...args, detached]),
      (args) => [
        {
          name: 'StarPU-MPI, short of a spare core',
          measure: () => mpiPeer('starpu-mpi', ['pingPong', 8, 1000, detached], STARPU_MPI),
          target: detached ? undefined : 6,
        },
        { name: 'Open MPI', measure: () => mpiPeer('mpi', args) },
      ],
    ),
  ),
  ...[64 * KIB, 256 * KIB, MIB, 16 * MIB].map((bytes) =>
    pingPong(
      'on threads',
      bytes,
      0.5,
      (args) => starloom(TWO_RANKS, args),
      (args) => [{ name: 'Open MPI', measure: () => openMpi(args), target: 0.95 }],
    ),
  ),
  ...[8, MIB].map((bytes) =>
    pingPong(
      'on Unix sockets',
      bytes,
      3,
      (args) => starloom([...TWO_RANKS, '--processes', 2], args),
      (args) => [
        { name: 'bare node:net', measure: bare('unix', args), target: 0.75 },
        {
          name: 'Open MPI on TCP',
          measure: () => mpiPeer('mpi', args, OPEN_MPI_ON_TCP),
        },
      ],
    ),
  ),
  ...[8, MIB].map((bytes) =>
    pingPong('on TCP with TLS', bytes, 10, starloomOverTls, (args) => [
      { name: 'bare node:tls', measure: bare('tls', args) },
      { name: 'bare node:net', measure: bare('tcp', args) },
    ]),
  ),
  ...[8, MIB, 16 * MIB].map((bytes) =>
    pingPong('on the MPI transport', bytes, 1, overOpenMpi, (args) => [
      {
        name: 'the same Open MPI from C',
        measure: () => openMpi(args),
        ...(bytes < MIB ? { allowance: 2.5e-6 } : { target: 0.85 }),
      },
    ]),
  ),
];
