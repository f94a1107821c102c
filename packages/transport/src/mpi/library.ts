import type * as Koffi from 'koffi';
import { UsageError, messageOf } from '@starloom/diagnostics';

export type Abi = 'openmpi' | 'mpich';

/** A communicator or a datatype: a pointer in Open MPI, and an integer in the MPICH ABI. */
export type MpiHandle = bigint | number;

/** What differs between the two families, as their headers have it. A name is that of an exported object. */
export const ABIS = {
  openmpi: {
    files: ['libmpi.so.40', 'libmpi.so', 'libmpi.dylib'],
    handle: 'void *',
    world: 'ompi_mpi_comm_world',
    byte: 'ompi_mpi_byte',
    anySource: -1,
  },
  mpich: {
    files: ['libmpich.so.12', 'libmpi.so.12', 'libmpi_cray.so.12', 'libmpi.so', 'libmpi.dylib'],
    handle: 'int',
    world: 0x44000000,
    byte: 0x4c00010d,
    anySource: -2,
  },
} as const;

/** Any thread may call, but only one at a time. */
export const THREAD_SERIALIZED = 2;
/** A count is a C int, so longer data go in pieces. */
export const MAX_PIECE_BYTES = 2 ** 30;

type Call = (...args: unknown[]) => number;

/** The cluster's own MPI library, bound on one thread. By default an MPI error ends the job, so calls do not return one. */
export class MpiLibrary {
  readonly abi: Abi;
  readonly world: MpiHandle;
  readonly byte: MpiHandle;
  readonly anySource: number;
  private readonly library: Koffi.LibraryHandle;

  constructor(readonly file: string) {
    // Open MPI's plug-ins look for its symbols globally.
    this.library = (require('koffi') as typeof Koffi).load(file, { global: true });
    const version = Buffer.alloc(2 ** 14);
    this.library.func('int MPI_Get_library_version(void *, void *)')(version, new Int32Array(1));
    this.abi = /Open MPI|Spectrum MPI/.test(version.toString('latin1')) ? 'openmpi' : 'mpich';
    const { world, byte, anySource } = ABIS[this.abi];
    [this.world, this.byte] = [world, byte].map((handle) =>
      typeof handle === 'number' ? handle : (this.library.symbol(handle, 'void *') as bigint),
    );
    this.anySource = anySource;
  }

  /** `expected` is the family of the launcher, if that is known. */
  static find(expected: Abi | undefined): MpiLibrary {
    // UCX tries its memory hooks by moving the program's break, which corrupts the heap if one of Node's threads frees
    // memory meanwhile. And it would take over the signal by which WebAssembly traps.
    process.env.UCX_MEM_EVENTS ??= 'no';
    process.env.UCX_ERROR_SIGNALS ??= '';
    const { STARLOOM_MPI } = process.env;
    const files = STARLOOM_MPI
      ? [STARLOOM_MPI]
      : (expected ? [expected] : (['openmpi', 'mpich'] as const)).flatMap((abi) => ABIS[abi].files);
    const problems: string[] = [];
    for (const file of files) {
      try {
        const found = new MpiLibrary(file);
        if (expected === undefined || found.abi === expected) return found;
        problems.push(`${file} does not belong to this launcher`);
      } catch (error) {
        problems.push(messageOf(error));
      }
    }
    throw new UsageError(`No MPI library could be loaded (${problems[0]}). Give its path in STARLOOM_MPI.`);
  }

  /** In `parameters`, H stands for a handle and P for a pointer. */
  bind(name: string, parameters: string): Call {
    return this.library.func(
      `int ${name}(${parameters.replaceAll('H', ABIS[this.abi].handle).replaceAll('P', 'void *')})`,
    ) as Call;
  }

  /** Reads the handle that a call has put in `out`. */
  handleIn(out: BigUint64Array): MpiHandle {
    return this.abi === 'openmpi' ? out[0] : new Int32Array(out.buffer, out.byteOffset, 1)[0];
  }
}
