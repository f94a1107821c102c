import { once } from 'node:events';
import { existsSync, mkdtempSync, readFileSync, readdirSync, rmSync } from 'node:fs';
import { connect, createServer } from 'node:net';
import { connect as connectSecurely } from 'node:tls';
import { hkdfSync } from 'node:crypto';
import { launch } from 'starloom';
import { CLI, STACK_FRAME, programFile, project, run, starloom } from './support/processes';
import { eventually, start } from './support/running';
import { KEY, MPIRUNS, WIRES, available, freePort, hasCommand, wiresFor } from './support/transports';

const PROGRAM = programFile('cluster.mjs');
const sorted = (text) => text.trim().split('\n').sort();
const when = (present) => (present ? test : test.skip);

/** Short, since it is to hold sockets. */
let temporary;
beforeEach(() => (temporary = mkdtempSync('/tmp/sl-')));
afterEach(() => rmSync(temporary, { recursive: true }));

const begin = (args, env = {}, options = {}) =>
  start(process.execPath, [CLI, 'run', ...args.map(String)], {
    env: { ...process.env, TMPDIR: temporary, STARLOOM_KEY: KEY, ...env },
    ...options,
  });
const byHand = (coordinator, index, count = 2) => [
  '--coordinator',
  coordinator,
  '--process-index',
  index,
  '--processes',
  count,
];
const isGone = (pid) => !existsSync(`/proc/${pid}`) || /\) Z /.test(readFileSync(`/proc/${pid}/stat`, 'utf8'));

describe.each(WIRES)('over %s', (_, launchOn) => {
  const job = (placement, ...args) => launchOn(PROGRAM, { placement, workers: 1, args });

  test.each([['explicit', '1'], ['implicit']])(
    'a cooperative send, %s, puts one copy on the wire for each process',
    async (...args) => {
      const results = await job([0, 1, 2, 0, 2, 1, 1], 'spread', ...args);
      expect(results).toEqual([2, 0, 0, 0, 0, 0, 0].map((copies) => ({ last: 7, copies })));
    },
  );
});

test.each([...new Set([...wiresFor(0), ...wiresFor(2)])])(
  'over %s, a flood of small messages reaches a busy rank, in order',
  async (_, launchOn) => {
    expect(await launchOn(PROGRAM, { placement: [0, 1], workers: 1, args: ['flood'] })).toEqual([0, 200_000]);
  },
);

describe('local processes', () => {
  test('to seven other processes, the owner sends three copies, and the others relay four', async () => {
    const results = await launch(PROGRAM, { processes: 8, args: ['spread', 'explicit', '3'] });
    expect(results).toEqual([3, 2, 1, 1, 0, 0, 0, 0].map((copies) => ({ last: 7, copies })));
  });

  test.each([2, 3])('messages stay whole and in order while sockets change hands, among %i', async (processes) => {
    const results = await launch(PROGRAM, { processes, workers: 1, args: ['fitful', '600'] });
    expect(results).toEqual(Array(processes).fill([]));
  });

  test('a large message leaves a rank that has turned from waiting to computing', async () => {
    const args = ['busySender', `${project({}, { linked: false })}/arrived`];
    expect(await launch(PROGRAM, { processes: 2, workers: 1, args })).toEqual([true, undefined]);
  });

  test('take their ranks from the placement', async () => {
    const { stdout } = await starloom(['run', '--placement', '0,1,1,0', PROGRAM, 'whoAmI']);
    expect(sorted(stdout)).toEqual([0, 1, 1, 0].map((each, rank) => `rank ${rank} of 4 in process ${each}`));
  });

  when(available('ss', hasCommand('ss')))(
    'listen only in a private folder, and connect only to those they talk to',
    async () => {
      const [first, second, third] = await launch(PROGRAM, {
        processes: 3,
        args: ['sockets', project({}, { linked: false })],
      });
      for (const each of [first, second, third]) expect(each).toMatchObject({ listening: ['u_str'], mode: '700\n' });
      expect([first.count, second.count]).toEqual([third.count + 2, third.count + 2]);
    },
  );

  test('give standard input to rank 0', async () => {
    const { child, ended } = begin(['--placement', '1,0', PROGRAM, 'input']);
    child.stdin.end('typed');
    expect(await ended).toEqual({ code: 0, stdout: 'typed\n', stderr: '' });
  });

  test('write whole lines', async () => {
    const lines = sorted((await starloom(['run', '--processes', '3', PROGRAM, 'lines'])).stdout);
    expect([lines.length, new Set(lines).size]).toEqual([600, 3]);
  });

  async function endless() {
    const job = begin(['--processes', 3, PROGRAM, 'endless'], {}, { detached: true });
    const pids = [];
    for (const rank of [0, 1, 2])
      pids.push(Number((await job.heard(new RegExp(`rank ${rank} is process (\\d+)\n`)))[1]));
    const leavesNothing = async () => {
      await eventually(() => pids.every(isGone));
      expect(readdirSync(temporary)).toEqual([]);
    };
    return { ...job, pids, leavesNothing };
  }

  test('when one is killed in a large transfer, every other rank is told which, and nothing is left', async () => {
    const { pids, ended, leavesNothing } = await endless();
    process.kill(pids[1], 'SIGKILL');
    const { code, stdout, stderr } = await ended;
    expect(sorted(stdout).filter((line) => line.includes('caught'))).toEqual(
      [0, 2].map((rank) => `rank ${rank} caught a RankError for rank 1`),
    );
    expect([code, stderr]).toEqual([1, expect.stringMatching(/^RankError: Rank 1 has gone.*\n$/)]);
    await leavesNothing();
  });

  test.each([
    ['Ctrl-C', (pid) => process.kill(-pid, 'SIGINT')],
    ['killing the launcher', (pid) => process.kill(pid, 'SIGKILL')],
  ])('%s leaves no process and no file', async (_, end) => {
    const { child, ended, leavesNothing } = await endless();
    end(child.pid);
    expect((await ended).code).not.toBe(0);
    await leavesNothing();
  });

  test('end with the reason of their signal', async () => {
    await expect(
      launch(PROGRAM, { processes: 2, args: ['longKernel', '60000'], signal: AbortSignal.timeout(1500) }),
    ).rejects.toMatchObject({ name: 'TimeoutError' });
  });
});

describe('joining by hand', () => {
  let port, coordinator;
  beforeEach(async () => (coordinator = `127.0.0.1:${(port = await freePort())}`));
  const member = (index, args = [], env = {}) =>
    begin([...byHand(coordinator, index), '--address', `127.0.0.${index + 1}`, ...args, PROGRAM, 'whoAmI'], env);
  const reach = async (open = () => connect(port, '127.0.0.1'), event = 'connect') => {
    let socket;
    await eventually(() => once((socket = open()), event).then(Boolean, () => false));
    return socket.on('error', () => {}).resume();
  };
  const withKey = () => {
    const pskCallback = () => ({ psk: Buffer.from(hkdfSync('sha256', KEY, '', 'starloom', 32)), identity: 'test' });
    return reach(
      () => connectSecurely({ port, host: '127.0.0.1', pskCallback, checkServerIdentity: () => undefined }),
      'secureConnect',
    );
  };
  async function expectRefusal({ ended }, message) {
    const { code, stderr } = await ended;
    expect([code, stderr]).toEqual([1, expect.stringMatching(message)]);
    expect(stderr).not.toMatch(STACK_FRAME);
    expect(stderr).not.toContain(KEY);
  }

  test('strangers with no key, another key, garbage or nothing to say do not disturb the job', async () => {
    const first = member(0);
    const [silent, noisy, insider] = [await reach(), await reach(), await withKey()];
    for (const socket of [noisy, insider])
      await once(socket.end('GET / HTTP/1.1\r\n\r\n'.repeat(1000)), 'close').catch(() => {});
    await expectRefusal(
      member(1, [], { STARLOOM_KEY: 'another key, as long as the first' }),
      /does not share this process's key/,
    );
    const keyFile = `${project({ key: `\ufeff ${KEY}\r\n\r\n` })}/key`;
    const second = member(1, ['--key-file', keyFile], { STARLOOM_KEY: '' });
    expect(await Promise.all([first.ended, second.ended])).toEqual(
      [0, 1].map((i) => ({ code: 0, stdout: `rank ${i} of 2 in process ${i}\n`, stderr: '' })),
    );
    silent.destroy();
    expect(readdirSync(temporary)).toEqual([]);
  });

  test('with no key it refuses to start, and says how to give one', async () => {
    await expectRefusal(member(0, [], { STARLOOM_KEY: '' }), /needs a secret key.*STARLOOM_KEY.*--key-file/);
  });

  test('a process that never joins is named, and so is a coordinator that never listens', async () => {
    await expectRefusal(member(0, ['--join-timeout', 1]), /^RankError: Rank 1 never came/);
    await expectRefusal(member(1, ['--join-timeout', 1]), /^RankError: Rank 0 never came.*ECONNREFUSED/);
    expect(readdirSync(temporary)).toEqual([]);
  });

  test('a port that is taken is named', async () => {
    const squatter = createServer().listen(port, '127.0.0.1');
    await expectRefusal(member(0), /cannot listen on 127.0.0.1:\d+.*EADDRINUSE/).finally(() => squatter.close());
  });

  test('a process of another version fails the job', async () => {
    const first = member(0);
    const greeting = Buffer.from('Starloom 99.0.0 on Node 26');
    (await withKey()).end(Buffer.concat([Buffer.from(Uint32Array.of(greeting.length).buffer), greeting]));
    await expectRefusal(first, /runs Starloom 99.0.0 on Node 26, but this one runs Starloom \d/);
  });

  test('so does one with other settings', async () => {
    await Promise.all(
      [member(0), member(1, ['--no-cache'])].map((each) =>
        expectRefusal(each, /Process 1 was started with another cache budget/),
      ),
    );
  });

  test('when the coordinator is killed, the others name it', async () => {
    const [first, second] = [0, 1].map((index) => begin([...byHand(coordinator, index), PROGRAM, 'endless']));
    await second.heard(/is process/);
    first.child.kill('SIGKILL');
    await expectRefusal(second, /^RankError: Rank 0 has gone/);
    expect(readdirSync(temporary)).toEqual([]);
  });

  test('a failed job ends even if a rank is in native code', async () => {
    const ends = await Promise.all(
      [0, 1].map((index) => begin([...byHand(coordinator, index), PROGRAM, 'stuck']).ended),
    );
    expect(ends).toMatchObject(['SIGKILL', 1].map((code) => ({ code, stderr: expect.stringContaining('on purpose') })));
    expect(readdirSync(temporary)).toEqual([]);
  });

  test('a kernel that outlasts the time-out is no death', async () => {
    const args = (index) => [
      ...byHand(coordinator, index),
      '--address',
      `127.0.0.${index + 1}`,
      '--workers',
      1,
      '--timeout',
      2,
      PROGRAM,
      'longKernel',
      5000,
    ];
    expect(await Promise.all([0, 1].map((index) => begin(args(index)).ended))).toMatchObject([
      { code: 0 },
      { code: 0 },
    ]);
  });

  const hasIpv6 = existsSync('/proc/net/if_inet6') && /^0+1 /m.test(readFileSync('/proc/net/if_inet6', 'utf8'));
  when(hasIpv6)('over IPv6', async () => {
    // Two spellings of one address count as two hosts.
    const jobs = ['::1', '0::1'].map((address, index) =>
      begin([...byHand(`[::1]:${port}`, index), '--address', address, PROGRAM, 'spread', 'implicit']),
    );
    expect(await Promise.all(jobs.map(({ ended }) => ended))).toMatchObject([{ code: 0 }, { code: 0 }]);
  });

  test.each([
    [['--process-index', 1], /give all of --coordinator/],
    [byHand('nowhere', 0), /must be HOST:PORT/],
    [byHand('a:1', 2), /index must be a whole number from 0 to 1/],
    [['--transport', 'mpi'], /needs processes that mpirun or srun has started/],
    [['--transport', 'tcp'], /must be 'socket' or 'mpi'/],
  ])('%j is refused', (args, message) => expectRefusal(begin([...args, PROGRAM]), message));
});

describe('launchers', () => {
  const FOUR_RANKS = [0, 1, 2, 3].map((rank) => `rank ${rank} of 4 in process ${rank >> 1}`);
  const underEach = async (envs, args = []) => {
    const ends = await Promise.all(
      envs.map((env) => begin([...args, '--ranks-per-process', 2, PROGRAM, 'whoAmI'], env).ended),
    );
    return sorted(ends.map(({ stdout, stderr }) => stdout + stderr).join(''));
  };

  for (const [name, [mpirun, ...flags]] of Object.entries(MPIRUNS)) {
    when(WIRES.some(([wire]) => wire === name))(`${name} carries one job after another`, async () => {
      const { code, stdout } = await run(mpirun, [...flags, '-n', '2', process.execPath, programFile('two-jobs.mjs')]);
      expect([code, stdout]).toEqual([0, '10 10539 10539 10539 10539\n20 10539 10539 10539 10539\n']);
    });

    describe.each(['socket', 'mpi'])(`${name}'s mpirun, with --transport %s`, (transport) => {
      const command = (...args) => [
        ...flags,
        '-n',
        '2',
        process.execPath,
        CLI,
        'run',
        '--transport',
        transport,
        '--ranks-per-process',
        '2',
        PROGRAM,
        ...args,
      ];

      when(WIRES.some(([wire]) => wire === name))('gives each process its place', async () => {
        const { code, stdout } = await run(mpirun, command('whoAmI'));
        expect([code, sorted(stdout)]).toEqual([0, FOUR_RANKS]);
      });

      when(WIRES.some(([wire]) => wire === name))('ends when a process is killed', async () => {
        const { heard, ended } = start(mpirun, command('endless'));
        const [survivor, victim] = [
          await heard(/rank 0 is process (\d+)\n/),
          await heard(/rank 2 is process (\d+)\n/),
        ].map(([, pid]) => Number(pid));
        process.kill(victim, 'SIGKILL');
        expect((await ended).code).not.toBe(0);
        await eventually(() => isGone(survivor));
      });
    });
  }

  test.each([
    ['one node', { SLURM_STEP_NUM_NODES: '1', STARLOOM_KEY: '' }],
    ['two nodes', { SLURM_STEP_NUM_NODES: '2', SLURM_STEP_NODELIST: '127.0.0.[1-2]' }],
  ])("srun's variables, on %s", async (_, env) => {
    const step = { ...env, SLURM_JOB_ID: String(process.pid), SLURM_STEP_ID: '0', SLURM_STEP_NUM_TASKS: '2' };
    expect(await underEach(['0', '1'].map((SLURM_PROCID) => ({ ...step, SLURM_PROCID })))).toEqual(FOUR_RANKS);
  });

  test("an Indexed Job's variable, with the count that it lacks", async () => {
    const pods = ['0', '1'].map((JOB_COMPLETION_INDEX) => ({ JOB_COMPLETION_INDEX }));
    expect(await underEach(pods, ['--processes', 2, '--coordinator', `127.0.0.1:${await freePort()}`])).toEqual(
      FOUR_RANKS,
    );
    expect(await underEach(pods.slice(1))).toEqual([expect.stringMatching(/Pass --processes.*--no-join/)]);
    expect(await underEach(pods.slice(1), ['--no-join'])).toEqual(
      [0, 1].map((rank) => `rank ${rank} of 2 in process 0`),
    );
  });
});
