import type { Worker } from 'node:worker_threads';
import { UsageError } from '@starloom/diagnostics';
import { procFigures } from './proc-files';

/** A thread's code range, stack and allocator take 0.6 GiB, and it may start another for esbuild. */
const THREAD_BYTES = 1.25 * 2 ** 30;

const starting = new Set<Worker>();

/** What `ulimit -v` allows. */
export function addressLimitBytes(): number {
  return procFigures('self/limits', 'Max address space')[0] || Infinity;
}

/** V8 aborts the whole process when a new thread finds no address space, so this refuses first. */
export function withRoomForThread(start: () => Worker): Worker {
  const limit = addressLimitBytes();
  if (limit === Infinity) return start();
  if (1024 * procFigures('self/status', 'VmSize:')[0] + (starting.size + 1) * THREAD_BYTES > limit) {
    throw new UsageError('There is no address space for another thread. Lift the limit: ulimit -v unlimited.');
  }
  const thread = start();
  const forget = (): void => void starting.delete(thread);
  starting.add(thread);
  return thread.once('online', forget).once('exit', forget);
}
