import { spawnSync } from 'node:child_process';
import { filesize } from 'filesize';
import { listDevices } from '@starloom/gpu';
import { resolveKernels } from '@starloom/linalg';
import { detectLauncher, inspectMachine, type Machine } from '@starloom/runtime/host';
import { columns } from './tables';

const VERSION_TIMEOUT_MS = 5000;
const FAMILIES = { openmpi: 'Open MPI', mpich: 'MPICH' };
const LAUNCHERS = { openmpi: "Open MPI's mpirun", hydra: "MPICH's mpirun", slurm: 'srun', kubernetes: 'Kubernetes' };

export interface Check {
  readonly name: string;
  /** What is `'missing'` is optional. With a `'problem'`, no job can run. */
  readonly status: 'ok' | 'missing' | 'problem';
  readonly found: string;
  /** What to install or change. */
  readonly advice?: string;
}

function cores({ cores: { usable, total, quota } }: Machine): Check {
  const found = `${usable} usable`;
  if (quota === null || quota >= total) return { name: 'Cores', status: 'ok', found };
  return {
    name: 'Cores',
    status: 'ok',
    found: `${found} of ${total}, under a CPU quota of ${Number(quota.toFixed(2))}`,
    advice: "Raise the container's or the service's CPU limit to use more.",
  };
}

function memory({ memory: { totalBytes, limitBytes, problem } }: Machine): Check {
  const limit =
    limitBytes === null ? 'with no limit below that' : `of which its control group allows ${filesize(limitBytes)}`;
  const found = `${filesize(totalBytes)}, ${limit}`;
  return { name: 'Memory', status: problem ? 'problem' : 'ok', found, advice: problem };
}

function blas(): Check {
  try {
    resolveKernels('openblas');
    return {
      name: 'BLAS',
      status: 'ok',
      found: `OpenBLAS${process.env.STARLOOM_OPENBLAS ? ` (${process.env.STARLOOM_OPENBLAS})` : ''}`,
    };
  } catch (error) {
    const found = 'none, so starloom/linalg uses its slower WebAssembly kernels';
    return { name: 'BLAS', status: 'missing', found, advice: (error as Error).message };
  }
}

function mpi({ mpi: library }: Machine): Check {
  if ('family' in library) return { name: 'MPI', status: 'ok', found: `${FAMILIES[library.family]} (${library.file})` };
  return {
    name: 'MPI',
    status: 'missing',
    found: 'none, so processes use sockets',
    advice: `For --transport mpi, install Open MPI or MPICH (Debian: openmpi-bin, or mpich).\n${library.problem}`,
  };
}

function launcher(): Check {
  const started = detectLauncher();
  if (started) {
    const found = `${LAUNCHERS[started.name]} has started this as process ${started.index}${started.count ? ` of ${started.count}` : ''}`;
    const advice = started.count ? undefined : "Pass --processes with the Job's completions.";
    return { name: 'Launcher', status: 'ok', found, advice };
  }
  const installed = ['mpirun', 'srun'].flatMap((command) => {
    const { status, stdout } = spawnSync(command, ['--version'], { encoding: 'utf8', timeout: VERSION_TIMEOUT_MS });
    const [family] = /Open MPI|HYDRA|Intel|slurm/.exec(stdout ?? '') ?? [];
    const details = [family?.replace('HYDRA', 'MPICH'), /\d+\.\d+(\.\d+)?/.exec(stdout ?? '')?.[0]].filter(Boolean);
    return status === 0 ? [`${command} (${details.join(' ')})`] : [];
  });
  if (installed.length > 0) return { name: 'Launcher', status: 'ok', found: installed.join(', ') };
  return {
    name: 'Launcher',
    status: 'missing',
    found: 'neither mpirun nor srun is on the PATH',
    advice:
      'One machine needs none. For several, install one (Debian: openmpi-bin), or join by hand with --coordinator.',
  };
}

async function gpu(): Promise<Check> {
  const { devices, problem } = await listDevices();
  if (devices.length === 0) return { name: 'GPU', status: 'missing', found: 'none', advice: problem };
  const found = devices.map(
    ({ name, software, maxHandleBytes }) =>
      `${name}${software ? ' (software)' : ''}, for handles of up to ${filesize(maxHandleBytes)}`,
  );
  return { name: 'GPU', status: 'ok', found: found.join('\n'), advice: problem };
}

export async function examine(version: string): Promise<Check[]> {
  const machine = inspectMachine();
  const found = `Starloom ${version} on Node ${process.versions.node}, ${process.platform} ${process.arch}`;
  return [
    { name: 'Version', status: 'ok', found },
    cores(machine),
    memory(machine),
    blas(),
    mpi(machine),
    launcher(),
    await gpu(),
  ];
}

export function describeChecks(checks: readonly Check[]): string {
  const rows = checks.map(({ name, status, found, advice }) => [name, status, advice ? `${found}\n${advice}` : found]);
  return columns(rows);
}
