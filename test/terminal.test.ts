import { writeFileSync } from 'node:fs';
import path from 'node:path';
import { stripVTControlCharacters } from 'node:util';
import { CLI, project, run, starloom } from './support/processes';
import { start } from './support/running';
import { WATCHED } from './support/traces';
import { available, hasCommand } from './support/transports';

const BAR = /[█░]{16} ([\d,]+)\/([\d,]+) tasks, [\d.]+\w?\/s, ([\d.]+) [kM]B moved/;
const ERASE = '\r\x1b[K';

const starloomWithin = (gib, args, options) =>
  run('sh', ['-c', `ulimit -v ${gib * 2 ** 20}; exec "$@"`, 'sh', process.execPath, CLI, ...args], options);

/** What a terminal is left showing. */
const screenAfter = (output) =>
  output.split('\r\n').map((line) => stripVTControlCharacters(line.split(ERASE).at(-1)).trimEnd());

function onTerminal(words, cwd) {
  const command = [process.execPath, ...words].map((word) => `'${word}'`).join(' ');
  return start('script', ['--quiet', '--return', '--command', `exec ${command}`, '/dev/null'], { cwd });
}

(available("util-linux's script", process.platform === 'linux' && hasCommand('script')) ? describe : describe.skip)(
  'on a terminal',
  () => {
    test.each(['1', '2'])(
      'a job in %s processes has a bar, which leaves its output whole, and a readable log',
      async (processes) => {
        const cwd = project({});
        const { heard, ended } = onTerminal(
          [CLI, 'run', '-n', '2', '--processes', processes, WATCHED, 'talking', 'stop'],
          cwd,
        );
        const [, done, submitted] = await heard(BAR);
        await heard(new RegExp(`${BAR.source}[^]*round`));
        writeFileSync(path.join(cwd, 'stop'), '');
        const { code, stdout } = await ended;
        const screen = screenAfter(stdout);
        const rounds = screen.filter((line) => !line.startsWith('rank '));
        expect([code, rounds]).toEqual([0, [...rounds.slice(1).map((_, round) => `round ${round}`), '']]);
        expect(Number(done)).toBeLessThanOrEqual(Number(submitted));
        expect(Number(submitted)).toBeLessThanOrEqual(2 * rounds.length);
        expect(screen.filter((line) => line.startsWith('rank 1 '))).toEqual([
          expect.stringMatching(/^rank 1 \[[\d:.]+\] WARN: two$/),
          'rank 1 lines {"rounds":"many"}',
        ]);
      },
    );

    test("an application's bar makes way for its console, and for a line that has yet to end", async () => {
      const cwd = project({
        'app.mjs': `import { existsSync } from 'node:fs';
        import { createRuntime } from 'starloom';
        import { slow } from ${JSON.stringify(WATCHED)};
        const rt = await createRuntime({ workers: 1, progress: true });
        const [x, y] = [rt.vector(1), rt.vector(1)];
        while (!existsSync('stop')) await rt.submit(slow, x, y, 20);
        process.stdout.write('Name? ');
        await rt.submit(slow, x, y, 450);
        console.log('none');
        await rt.close();`,
      });
      const { heard, ended } = onTerminal(['app.mjs'], cwd);
      await heard(/tasks, /);
      writeFileSync(path.join(cwd, 'stop'), '');
      expect(screenAfter((await ended).stdout)).toEqual(['Name? none', '']);
    });
  },
);

test('nothing is drawn into a pipe, and the runtime logs only when asked', async () => {
  const job = ['-n', '2', WATCHED, 'relay'];
  const [quiet, debug] = await Promise.all([
    starloom(['run', ...job, '350']),
    starloom(['run', '--log-level', 'debug', ...job]),
  ]);
  expect(quiet).toEqual({ code: 0, stdout: '', stderr: '' });
  const entries = debug.stderr
    .trimEnd()
    .split('\n')
    .map((line) => JSON.parse(line));
  expect(entries.filter(({ rank }) => rank === 1)).toMatchObject([
    { msg: 'The rank has started.' },
    { msg: 'The rank has ended.', tasks: 4 },
  ]);
});

describe('starloom doctor', () => {
  const byName = ({ stdout }) => Object.fromEntries(JSON.parse(stdout).map((check) => [check.name, check]));

  test('says what it has found', async () => {
    const { code, stdout } = await starloom(['doctor']);
    expect([code, stdout.match(/^\w+/gm)]).toEqual([
      0,
      ['Version', 'Cores', 'Memory', 'BLAS', 'MPI', 'Launcher', 'GPU'],
    ]);
    expect(stdout).toMatch(/^Cores +ok +[1-9]\d* usable/m);
    if (hasCommand('mpirun.openmpi')) expect(stdout).toMatch(/^MPI +ok +Open MPI/m);
  });

  test('says what to install', async () => {
    const env = { PATH: '/nowhere', STARLOOM_OPENBLAS: '/nowhere/blas.so', STARLOOM_MPI: '/nowhere/mpi.so' };
    const result = await starloom(['doctor', '--json'], { env });
    expect([result.code, byName(result)]).toMatchObject([
      0,
      {
        BLAS: { status: 'missing', advice: expect.stringContaining('libopenblas-serial-dev') },
        MPI: { status: 'missing', advice: expect.stringContaining('openmpi-bin') },
        Launcher: { status: 'missing', advice: expect.stringContaining('--coordinator') },
      },
    ]);
  });

  if (process.platform === 'linux') {
    test('fails under a limit that no job can run with, and knows its launcher', async () => {
      const env = { ...process.env, SLURM_STEP_NUM_TASKS: '4', SLURM_PROCID: '2' };
      const result = await starloomWithin(31.5, ['doctor', '--json'], { env });
      expect([result.code, byName(result)]).toMatchObject([
        1,
        {
          Memory: { status: 'problem', advice: expect.stringContaining('ulimit -v unlimited') },
          Launcher: { found: 'srun has started this as process 2 of 4' },
        },
      ]);
    });

    // Each leaves room for so many memories of 10 GiB, and none for the next thread.
    test.each([11, 22, 23])('under a limit of %i GiB, a job is refused and does not abort', async (gib) => {
      const cwd = project({ 'job.mjs': 'export default () => {};' });
      expect(await starloomWithin(gib, ['run', '--workers', '32', 'job.mjs'], { cwd })).toMatchObject({
        code: 1,
        stderr: expect.stringContaining('ulimit -v unlimited'),
      });
    });
  }
});
