import { randomBytes, randomInt } from 'node:crypto';
import { lookup, lookupService } from 'node:dns/promises';
import { readFileSync } from 'node:fs';
import { hostname } from 'node:os';
import path from 'node:path';
import { UsageError, messageOf, show } from '@starloom/diagnostics';
import { MpiSession, type Endpoint, type MpiAccess } from '@starloom/transport';
import type { Job } from '../launching/protocol';
import { socketFolder } from './folders';
import { hostIdentity } from './host';
import { firstPodOf, firstSlurmHost, type Launcher } from './launchers';

/** Below the ports that Linux and Kubernetes deal out by themselves. */
const FIRST_PORT = 20_000;
const PORTS = 10_000;
const POD_PORT = 27_600;
const MIN_KEY_LENGTH = 16;
const MAX_NOTE_BYTES = 1024;

export interface JoinOptions {
  /** `HOST:PORT`, where process 0 is to listen. It takes the place of what a launcher would give. */
  readonly coordinator?: string;
  /** Which of the `processes` this one is, from 0. */
  readonly processIndex?: number;
  /** The address at which other hosts reach this process. The default is the one from which it reaches the coordinator. */
  readonly address?: string;
  /** A file with the job's secret. The default is `STARLOOM_KEY_FILE`, or the text of `STARLOOM_KEY`. */
  readonly keyFile?: string;
}

/** How one process finds the others. */
export interface Place {
  readonly index: number;
  readonly coordinator: Endpoint;
  /** Needed unless the coordinator is a Unix socket. */
  readonly key?: string;
  readonly address?: string;
  readonly mpi?: MpiSession;
  /** If MPI carries the ranks' data too. */
  readonly mpiAccess?: MpiAccess;
}

/** Processes may launch one job after another, and each needs a meeting place of its own. */
let launches = 0;

export function coordinatorIn(folder: string): Endpoint {
  return { path: path.join(folder, 'coordinator') };
}

export async function findPlace(
  launcher: Launcher | undefined,
  index: number,
  job: Job,
  options: JoinOptions,
): Promise<Place> {
  const { address } = options;
  const { env } = process;
  const turn = launches++;
  const byMpirun = launcher?.name === 'openmpi' || launcher?.name === 'hydra';
  const mpi =
    job.transport === 'mpi' || (byMpirun && options.coordinator === undefined)
      ? openMpi(launcher, index, job)
      : undefined;
  const overTcp = (coordinator: Endpoint): Place => ({ index, coordinator, address, mpi, key: readKey(options) });
  if (options.coordinator !== undefined) return overTcp(parseAddress(options.coordinator));
  if (mpi) return meetByMpi(mpi, address);
  if (launcher!.name === 'kubernetes') return overTcp({ host: await firstPod(index), port: POD_PORT });
  const [jobId, step] = [Number(env.SLURM_JOB_ID), Number(env.SLURM_STEP_ID)];
  if (env.SLURM_STEP_NUM_NODES === '1')
    return { index, coordinator: coordinatorIn(socketFolder(`${jobId}.${step}.${turn}`)) };
  return overTcp({
    host: firstSlurmHost(env.SLURM_STEP_NODELIST!),
    port: FIRST_PORT + ((jobId * 101 + step * 7 + turn) % PORTS),
  });
}

function openMpi(launcher: Launcher | undefined, index: number, { placement }: Job): MpiSession {
  const mpi = MpiSession.open(
    launcher?.name === 'openmpi' ? 'openmpi' : launcher?.name === 'hydra' ? 'mpich' : undefined,
  );
  const count = new Set(placement).size;
  if (mpi.size === count && mpi.rank === index) return mpi;
  throw new UsageError(
    `This is process ${index} of ${count}, but MPI takes it for ${mpi.rank} of ${mpi.size}. Start it with the MPI ` +
      "library's own mpirun, or with srun --mpi=pmix or --mpi=pmi2, or name another library in STARLOOM_MPI.",
  );
}

/** Process 0 makes up a place and a key, and the launcher's own channel carries them. */
function meetByMpi(mpi: MpiSession, address: string | undefined): Place {
  const oneHost = new Set(mpi.allGather(hostIdentity(address), MAX_NOTE_BYTES)).size === 1;
  const coordinator = oneHost
    ? coordinatorIn(socketFolder())
    : { host: address ?? hostname(), port: FIRST_PORT + randomInt(PORTS) };
  const [note] = mpi.allGather(
    mpi.rank === 0 ? JSON.stringify({ coordinator, key: randomBytes(32).toString('hex') }) : '',
    MAX_NOTE_BYTES,
  );
  return { ...(JSON.parse(note) as Pick<Place, 'coordinator' | 'key'>), index: mpi.rank, address, mpi };
}

async function firstPod(index: number): Promise<string> {
  const own = await lookup(hostname()).then(
    ({ address }) => lookupService(address, 0),
    () => undefined,
  );
  const first = firstPodOf(own?.hostname ?? '', index);
  if (first) return first;
  throw new UsageError(
    'This pod has no name in DNS. Give the Job a headless Service as its subdomain, or pass --coordinator HOST:PORT.',
  );
}

function parseAddress(text: string): Endpoint {
  const [, bracketed, plain, port] = /^(?:\[([^\]]+)\]|([^:[\]]+)):(\d+)$/.exec(text) ?? [];
  if (Number(port) >= 1 && Number(port) <= 65_535) return { host: bracketed ?? plain, port: Number(port) };
  throw new UsageError(`The coordinator must be HOST:PORT, with an IPv6 address in brackets, not ${show(text)}.`);
}

function readKey({ keyFile = process.env.STARLOOM_KEY_FILE || undefined }: JoinOptions): string {
  let key: string;
  try {
    key = (keyFile === undefined ? (process.env.STARLOOM_KEY ?? '') : readFileSync(keyFile, 'utf8')).trim();
  } catch (error) {
    throw new UsageError(`The key file cannot be read: ${messageOf(error)}`);
  }
  if (key.length >= MIN_KEY_LENGTH) return key;
  throw new UsageError(
    `A job that connects over TCP needs a secret key of at least ${MIN_KEY_LENGTH} characters, the same for every process. ` +
      'Make one with "openssl rand -hex 32", and put it in STARLOOM_KEY, or in a file that --key-file or STARLOOM_KEY_FILE names.',
  );
}
