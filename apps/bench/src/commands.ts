// How each contender is built and run. Every program prints one figure, the best of five, and checks its result.
import { execFileSync, spawnSync } from 'node:child_process';
import { randomInt, randomUUID } from 'node:crypto';
import { mkdirSync } from 'node:fs';
import { availableParallelism, tmpdir } from 'node:os';
import { fileURLToPath } from 'node:url';

const TIME_LIMIT_MS = 120_000;
/** StarPU-MPI sometimes stands still when it has no spare core. */
const MPI_TIME_LIMIT_S = 15;

const here = (relative: string): string => fileURLToPath(new URL(relative, import.meta.url));
export const CLI = here('../../../dist/cli/main.js');
const workload = (name: string): string => here(`./workloads/${name}.js`);
const WORKLOADS = workload('starloom');
const MPIRUN = ['--allow-run-as-root', '--timeout', MPI_TIME_LIMIT_S, '--bind-to', 'core', '-n', 2];
export const CORES = availableParallelism();

export type Argument = string | number;
export type Settings = Record<string, Argument>;

/** A contender is not installed, or did not finish. The message says what to do. */
export class Unavailable extends Error {}

export function figureOf(command: string, args: Argument[], settings: Settings = {}): number {
  const env = {
    ...process.env,
    ...Object.fromEntries(Object.entries(settings).map(([key, value]) => [key, String(value)])),
  };
  const { status, stdout, stderr } = spawnSync(command, args.map(String), {
    env,
    encoding: 'utf8',
    timeout: TIME_LIMIT_MS,
  });
  if (status === null || /time limit/.test(stderr)) throw new Unavailable('it did not finish in time');
  if (/OpenBLAS could not be loaded/.test(stderr)) throw new Unavailable('apt-get install libopenblas-serial-dev');
  if (status !== 0) throw new Error(`${command} ${args.join(' ')} failed:\n${stderr}`);
  return Number(stdout.trim().split('\n').at(-1));
}

export function node(script: string, ...args: Argument[]): number {
  return figureOf(process.execPath, [workload(script), ...args]);
}

export function starloom(job: Argument[], args: Argument[], nodeOptions: string[] = []): number {
  return figureOf(process.execPath, [...nodeOptions, CLI, 'run', ...job, WORKLOADS, ...args]);
}

export function starloomProgram(program: string, job: Argument[], args: Argument[]): number {
  return figureOf(process.execPath, [CLI, 'run', ...job, workload(program), ...args]);
}

/** Two processes, whose addresses of their own keep them from using Unix sockets. */
export function starloomOverTls(args: Argument[]): number {
  const port = randomInt(10_000, 20_000);
  const join = (index: number): string =>
    `"$0" "$1" run --workers 1 --coordinator 127.0.0.1:${port} --processes 2 --process-index ${index} --address 127.0.0.${index + 1} "\${@:2}"`;
  return figureOf('bash', ['-c', `${join(1)} & ${join(0)} && wait`, process.execPath, CLI, WORKLOADS, ...args], {
    STARLOOM_KEY: randomUUID(),
  });
}

export function starloomOverMpi(args: Argument[], program = 'starloom', settings: Settings = {}): number {
  build('mpi');
  return figureOf(
    'mpirun',
    [...MPIRUN, process.execPath, CLI, 'run', '--transport', 'mpi', workload(program), ...args],
    settings,
  );
}

const PEERS = {
  openmp: { compiler: 'gcc -fopenmp', libraries: '', packages: 'gcc' },
  mpi: { compiler: 'mpicc', libraries: '', packages: 'libopenmpi-dev openmpi-bin' },
  petsc: { compiler: 'mpicc', libraries: 'PETSc', packages: 'pkg-config libpetsc-real-dev' },
  'starpu-tasks': { compiler: 'gcc', libraries: 'starpu-1.3', packages: 'pkg-config libstarpu-dev' },
  'starpu-operations': { compiler: 'gcc', libraries: 'starpu-1.3', packages: 'pkg-config libstarpu-dev' },
  'starpu-cholesky': {
    compiler: 'gcc',
    libraries: 'starpu-1.3',
    packages: 'pkg-config libstarpu-dev libopenblas-serial-dev',
  },
  'starpu-mpi': {
    compiler: 'mpicc',
    libraries: 'starpumpi-1.3',
    packages: 'pkg-config libstarpu-dev libopenmpi-dev openmpi-bin',
  },
};

export type Peer = keyof typeof PEERS;

const built = new Set<Peer>();

function build(peer: Peer): string {
  const { compiler, libraries, packages } = PEERS[peer];
  const flags = libraries && `$(pkg-config --cflags --libs ${libraries})`;
  mkdirSync(here('../peers/build'), { recursive: true });
  try {
    // Without fused multiply-adds, so that the kernels do the same arithmetic as JavaScript's.
    const command = `${compiler} -O3 -march=native -ffp-contract=off ${peer}.c -o build/${peer} ${flags} -lm -ldl`;
    if (!built.has(peer)) execFileSync('sh', ['-c', command], { cwd: here('../peers'), stdio: 'pipe' });
  } catch {
    throw new Unavailable(`apt-get install ${packages}`);
  }
  built.add(peer);
  return here(`../peers/build/${peer}`);
}

const QUIET_STARPU = { STARPU_SILENT: 1, STARPU_HOME: tmpdir() };

export function peer(name: Peer, args: Argument[], settings: Settings = {}): number {
  return figureOf(build(name), args, { ...QUIET_STARPU, ...settings });
}

export function mpiPeer(name: Peer, args: Argument[], settings: Settings = {}): number {
  return figureOf('mpirun', [...MPIRUN, build(name), ...args], { ...QUIET_STARPU, ...settings });
}
