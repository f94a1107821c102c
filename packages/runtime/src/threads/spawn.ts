import path from 'node:path';
import { Worker, type Transferable } from 'node:worker_threads';
import { Gate, sparingNativeCode, withRoomForThread } from '@starloom/memory';
import type { WorkerSetup } from '@starloom/scheduler';
import type { RankSetup } from '../launching/protocol';
import type { LoaderOptions } from '../loader/load-module';
import { outputLock } from './output';

export interface WorkerData {
  readonly setup: WorkerSetup;
  readonly loader: LoaderOptions;
}

/** V8's default grows to four times this on each thread, and stays resident. */
const RESOURCE_LIMITS = { maxYoungGenerationSizeMb: 24 };

export function spawn(entry: string, name: string, workerData: unknown, transferList: Transferable[]): Worker {
  outputLock();
  // The threads write their own output, so Node's pipes to this thread are left unconnected.
  const options = { name, workerData, transferList, resourceLimits: RESOURCE_LIMITS, stdout: true, stderr: true };
  return withRoomForThread(() => new Worker(path.join(__dirname, entry), options));
}

export function spawnWorker(setup: WorkerSetup, loader: LoaderOptions): Worker {
  // Workers inherit it, so that this thread's exit waits for them to leave native code.
  Gate.ofThisThread();
  return spawn('worker-entry.js', `starloom worker ${setup.thread}`, { setup, loader } satisfies WorkerData, [
    setup.port,
  ]);
}

export function spawnRank(setup: RankSetup): Worker {
  return sparingNativeCode(() => spawn('rank-entry.js', `starloom rank ${setup.rank}`, setup, []));
}
