import type { Worker } from 'node:worker_threads';
import { UsageError, checkInteger, fromPortable, rankError, type PortableError } from '@starloom/diagnostics';
import { sparingNativeCode } from '@starloom/memory';
import { usableCores } from '../cores';
import { staff, type Staffing } from '../crew';
import { abortable } from '../launching/abortable';
import type { Job } from '../launching/protocol';
import type { Observation } from '../observing/observation';
import { spawn } from '../threads/spawn';
import { Deliveries } from './dry-network';
import type { Prediction } from './dry-rank';

export type { Prediction };

/** A thread keeps every module that it has loaded, so it makes way for a new one after this many ranks. */
const MAX_RANKS_PER_THREAD = 64;
/** Each rank keeps something for every other, so the time grows as their square. */
const MAX_RANKS = 2 ** 14;

/** The ranks from `first` up to `end`, for one thread to replay. */
export interface Batch {
  readonly job: Job;
  readonly staffing: Staffing;
  readonly tape: ArrayBufferLike | null;
  readonly first: number;
  readonly end: number;
}

interface Replayed {
  readonly ranks: readonly { readonly prediction: Prediction; readonly hash: number }[];
  readonly deliveries: Deliveries;
}

export type BatchOutcome = Replayed | { readonly error: PortableError };

/** Replays the program once for each rank, since it may do something else on each. */
export async function runDry(
  job: Job,
  signal: AbortSignal | undefined,
  observation: Observation | undefined,
): Promise<Prediction[]> {
  const size = checkInteger('The number of ranks in a dry run', job.placement.length, 1, MAX_RANKS);
  const staffing = staff(job, size, true);
  const tape = observation?.probesFor(staffing)[0].tape ?? null;
  const cores = usableCores();
  const each = Math.min(Math.ceil(size / cores), MAX_RANKS_PER_THREAD);
  const threads = new Set<Worker>();
  const ranks: Replayed['ranks'][number][] = [];
  const received = new Deliveries(size);
  let next = 0;
  const work = async (): Promise<void> => {
    while (next < size) {
      const batch = { job, staffing, tape, first: next, end: Math.min((next += each), size) };
      const replayed = await replay(batch, threads);
      for (const rank of replayed.ranks) ranks[rank.prediction.rank] = rank;
      for (const count of ['messages', 'bytes'] as const)
        replayed.deliveries[count].forEach((amount, rank) => (received[count][rank] += amount));
    }
  };
  try {
    await new Promise((resolve, reject) => {
      abortable(Promise.all(Array.from({ length: cores }, work)), signal, reject).then(resolve, reject);
    });
  } finally {
    next = size;
    for (const thread of threads) void thread.terminate();
  }
  const differing = ranks.findIndex(({ hash }) => hash !== ranks[0].hash);
  if (differing > 0) {
    throw new UsageError(
      `Ranks disagree: ranks 0 and ${differing} made different calls on owned handles in the dry run. Every rank must ` +
        'make those calls in the same order. In a dry run, ranks share the variables of the modules that the program imports.',
    );
  }
  return ranks.map(({ prediction }, rank) => ({
    ...prediction,
    messagesReceived: received.messages[rank],
    bytesReceived: received.bytes[rank],
  }));
}

async function replay(batch: Batch, threads: Set<Worker>): Promise<Replayed> {
  const thread = sparingNativeCode(() => spawn('../dry/dry-entry.js', 'starloom dry run', batch, []));
  threads.add(thread);
  const outcome = await new Promise<BatchOutcome>((resolve, reject) => {
    const stop = (exitCode: number): void =>
      reject(
        rankError(
          batch.first,
          'or a later one ended before its main had returned. It has exited, or awaits a promise that nothing in a dry run settles.',
          { exitCode },
        ),
      );
    thread.on('message', resolve).on('error', reject).on('exit', stop);
  });
  threads.delete(thread);
  void thread.terminate();
  if ('error' in outcome) throw fromPortable(outcome.error);
  return outcome;
}
