import { createThreadNetwork } from '@starloom/transport';
import { staff } from '../crew';
import type { Observation } from '../observing/observation';
import { abortable } from './abortable';
import type { Job } from './protocol';
import { RankThreads } from './rank-threads';
import { Supervisor } from './supervisor';

/** Runs a job whose ranks are all threads of this process. */
export async function runOnThreads(
  job: Job,
  signal: AbortSignal | undefined,
  observation: Observation | undefined,
): Promise<unknown[]> {
  const size = job.placement.length;
  const setup = { job, network: createThreadNetwork(size), passage: null, staffing: staff(job, size, true) };
  const supervisor = new Supervisor(size, (message) => threads.tell(message));
  const probes = observation?.probesFor(setup.staffing);
  const threads: RankThreads = new RankThreads(setup, [...job.placement.keys()], probes, supervisor.hear);
  return abortable(supervisor.outcome, signal, (reason) => supervisor.fail(reason));
}
