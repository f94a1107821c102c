import path from 'node:path';
import { Topology } from '@starloom/transport';
import type { Job } from '../launching/protocol';
import type { Observation } from '../observing/observation';
import { Coordinator } from './coordinator';
import { openPrivately } from './folders';
import { JOINED_BY, type Launcher } from './launchers';
import { Member } from './member';
import { findPlace, type JoinOptions } from './rendezvous';

/** Runs one process of a job that something else has started. Process 0 coordinates too, and alone gets the results. */
export async function joinJob(
  job: Job,
  launcher: Launcher | undefined,
  index: number,
  options: JoinOptions,
  signal: AbortSignal | undefined,
  observation: Observation | undefined,
): Promise<unknown[]> {
  const found = await findPlace(launcher, index, job, options);
  const seats = new Topology(job.placement).ranksByProcess[index].length;
  const place = { ...found, mpiAccess: job.transport === 'mpi' ? found.mpi!.createAccess(seats) : undefined };
  process.env[JOINED_BY] = String(process.pid);
  if (index !== 0) return new Member(job, place).run(signal).then(() => []);
  if ('path' in place.coordinator) openPrivately(path.dirname(place.coordinator.path));
  const coordinator = new Coordinator(job, observation);
  const { outcome } = await coordinator.open(place.coordinator, place.key).catch((error: unknown) => {
    if (place.mpi) place.mpi.failed = true;
    throw error;
  });
  const ended = new AbortController();
  await Promise.allSettled([
    outcome.finally(() => ended.abort()),
    new Member(job, place).run(signal, ended.signal).catch((error: unknown) => coordinator.fail(error)),
  ]);
  return outcome;
}
