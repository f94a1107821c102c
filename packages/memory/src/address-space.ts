import { existsSync, readFileSync } from 'node:fs';
import type { Worker } from 'node:worker_threads';
import { UsageError } from '@starloom/diagnostics';

/** A thread's code range, stack and allocator take 0.6 GiB, and it may start another for its module hooks. */
const THREAD_BYTES = 1.25 * 2 ** 30;

let starting = 0;

/** The figure after `label` in one of Linux's files about this process, if there is one. */
function ownFigure(file: string, label: string): number {
  const path = `/proc/self/${file}`;
  return Number(new RegExp(`^${label}\\s+(\\d+)`, 'm').exec(existsSync(path) ? readFileSync(path, 'utf8') : '')?.[1]);
}

/** What `ulimit -v` allows. */
export function addressLimitBytes(): number {
  return ownFigure('limits', 'Max address space') || Infinity;
}

/** V8 aborts the whole process when a new thread finds no address space, so this refuses first. */
export function withRoomForThread(start: () => Worker): Worker {
  const limit = addressLimitBytes();
  if (limit === Infinity) return start();
  if (1024 * ownFigure('status', 'VmSize:') + (starting + 1) * THREAD_BYTES > limit) {
    throw new UsageError('There is no address space for another thread. Lift the limit: ulimit -v unlimited.');
  }
  const thread = start();
  starting++;
  return thread.once('online', () => starting--);
}
