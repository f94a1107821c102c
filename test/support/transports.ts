import { spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readFileSync } from 'node:fs';
import { createServer } from 'node:net';
import path from 'node:path';
import { deserialize } from 'node:v8';
import * as fc from 'fast-check';
import { launch } from 'starloom';
import { node, programFile, project, run } from './processes';

export const KEY = 'a key that only these tests use';
const MEMBER = programFile('member.mjs');

/** Whether something optional is there. CI requires all that it can install. */
export function available(what, present, installable = true) {
  if (present || (installable && process.env.STARLOOM_TEST_ALL)) return true;
  process.stderr.write(`Skipped: the tests that need ${what}.\n`);
  return false;
}

export const hasCommand = (command) => spawnSync('sh', ['-c', `command -v ${command}`]).status === 0;

/** Below the ports that the system deals out, so that none is taken between this look and its use. */
export async function freePort() {
  for (;;) {
    const port = 10_000 + Math.floor(Math.random() * 10_000);
    const server = createServer();
    if (await once(server.listen(port, '127.0.0.1'), 'listening').catch(() => null))
      return once(server.close(), 'close').then(() => port);
  }
}

export const MPIRUNS = {
  'Open MPI': [
    'mpirun.openmpi',
    '--allow-run-as-root',
    '--oversubscribe',
    '--bind-to',
    'none',
    '--mca',
    'btl',
    'self,vader',
    // It would wait two seconds before it ends each job that fails.
    '--mca',
    'odls_base_sigkill_timeout',
    '0',
  ],
  MPICH: ['mpirun.mpich'],
};

/** Up to three processes, with ranks dealt round-robin. */
const dealt = ({ ranks = 1, ...options }) => ({
  placement: Array.from({ length: ranks }, (_, rank) => rank % 3),
  ...options,
});

async function inStartedProcesses(program, options, start) {
  const job = { program, ...dealt(options) };
  const folder = project({ 'job.json': JSON.stringify(job) }, { linked: false });
  const said = await start(folder, new Set(job.placement).size);
  if (!existsSync(path.join(folder, 'outcome'))) throw new Error(`The job left no outcome: ${JSON.stringify(said)}`);
  const { results, error } = deserialize(readFileSync(path.join(folder, 'outcome')));
  if (error) throw Object.assign(new Error(), error);
  return results;
}

/** Addresses of their own keep the processes from using Unix sockets. */
async function overTcp(folder, processes) {
  const coordinator = `127.0.0.1:${await freePort()}`;
  const start = (processIndex) =>
    node(
      [
        MEMBER,
        folder,
        JSON.stringify({ coordinator, processes, processIndex, address: `127.0.0.${processIndex + 1}` }),
      ],
      {
        env: { ...process.env, STARLOOM_KEY: KEY },
      },
    );
  return Promise.all(Array.from({ length: processes }, (_, index) => start(index)));
}

const overMpi =
  ([command, ...flags]) =>
  (program, options) =>
    inStartedProcesses(program, { ...options, transport: 'mpi' }, (folder, count) =>
      run(command, [...flags, '-n', String(count), process.execPath, MEMBER, folder]),
    );

/** Each way of carrying data between processes that this machine has, with a function like `launch`. */
export const WIRES = [
  ['Unix sockets', (program, options) => launch(program, dealt(options))],
  ['TCP', (program, options) => inStartedProcesses(program, options, overTcp)],
  ...Object.entries(MPIRUNS)
    .filter(([name, [command]]) => available(name, hasCommand(command)))
    .map(([name, mpirun]) => [name, overMpi(mpirun)]),
];

export const TRANSPORTS = [['threads', launch], ...WIRES];

/**
 * For suites that start a job for each of many cases that lie above the wire. They take turns, so that every wire gets
 * some. THOROUGH=1 gives each all of them.
 */
export const wiresFor = (turn) => (process.env.THOROUGH ? WIRES : [WIRES[turn % WIRES.length]]);

export const threadsAndWiresFor = (turn) => [TRANSPORTS[0], ...wiresFor(turn)];

/** Where random programs run, beside threads. */
export const LAYOUTS_ON_WIRES = [
  { ranks: 2, workers: 2 },
  { ranks: 6, workers: 1, placement: [0, 1, 1, 0, 2, 2], cacheBytes: 20_000 },
].flatMap((layout, turn) => wiresFor(3 * turn).map(([transport, start]) => ({ transport, start, ...layout })));

/** Each layout gets programs of its own. */
export const seedFor = (transport, { ranks, workers }) =>
  100 * fc.readConfigureGlobal().seed + 10 * ranks + workers + 1000 * transport.length;
