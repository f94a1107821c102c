import { cpus, totalmem } from 'node:os';
import { messageOf } from '@starloom/diagnostics';
import { addressLimitBytes, memoryLimitBytes, reserveSharedMemory } from '@starloom/memory';
import { MpiLibrary } from '@starloom/transport';
import { cpuQuota, usableCores } from '../cores';

/** A rank's heap, its tasks and the job's inboxes take 10 GiB each, and its threads the rest. */
const MEMORIES = 3;
const MIN_ADDRESS_GIB = 36;

/** What Starloom finds where it runs. */
export interface Machine {
  /** `total`: the machine's. `quota`: its control group's, or null. */
  readonly cores: { readonly usable: number; readonly total: number; readonly quota: number | null };
  /** `limitBytes`: its control group's, or null. `problem`: why a rank could not have its heap. */
  readonly memory: { readonly totalBytes: number; readonly limitBytes: number | null; readonly problem?: string };
  readonly mpi: { readonly family: 'openmpi' | 'mpich'; readonly file: string } | { readonly problem: string };
}

/** It loads the MPI library, but does not start it. */
export function inspectMachine(): Machine {
  const quota = cpuQuota('/');
  const limitBytes = memoryLimitBytes();
  const totalBytes = totalmem();
  return {
    cores: { usable: usableCores(), total: cpus().length, quota: quota < Infinity ? quota : null },
    memory: {
      totalBytes,
      limitBytes: limitBytes < totalBytes ? limitBytes : null,
      ...attempt(checkAddressSpace),
    },
    mpi: attempt(() => {
      const { abi, file } = MpiLibrary.find(undefined);
      return { family: abi, file };
    }),
  };
}

function checkAddressSpace(): void {
  if (addressLimitBytes() < MIN_ADDRESS_GIB * 2 ** 30)
    throw new Error(
      `A job needs ${MIN_ADDRESS_GIB} GiB of address space or more. Lift the limit: ulimit -v unlimited.`,
    );
  for (let i = 0; i < MEMORIES; i++) reserveSharedMemory(1);
}

function attempt<T>(find: () => T): T | { problem: string } {
  try {
    return find();
  } catch (error) {
    return { problem: messageOf(error) };
  }
}
