import { readFileSync, readdirSync } from 'node:fs';
import path from 'node:path';
import * as fc from 'fast-check';
import { launch } from 'starloom';
import { CLI, node, programFile, project, starloom } from './support/processes';
import { cases } from './support/random-families';
import { threadsAndWiresFor } from './support/transports';

const PROGRAM = programFile('diagnosis.mjs');
const emptyFolder = () => project({}, { linked: false });

describe.each(threadsAndWiresFor(3))('on %s', (_, start) => {
  const job = (ranks, ...args) => start(PROGRAM, { ranks, workers: 1, args });

  test('a deadlock ends every rank, with what each waits for and the near misses', async () => {
    const folder = emptyFolder();
    const message = [
      'No rank can go on:',
      '  rank 0 waits for rank 1, 2 to take part in barrier',
      '  rank 1 waits for a message with tag 5 from rank 0, which sent tag 6. It has not asked for the message with tag 6 from rank 0',
      '  rank 2 waits for a message with tag 7 from rank 0, though rank 1 sent tag 7. It has not asked for the message with tag 7 from rank 1',
    ].join('\n');
    await expect(job(3, 'deadlock', folder)).rejects.toMatchObject({ name: 'DeadlockError', message });
    for (const rank of '012') expect(readFileSync(path.join(folder, rank), 'utf8')).toBe(`DeadlockError: ${message}`);
  });

  test('a long kernel, a timer and a slow file are no deadlock', async () => {
    expect(await job(2, 'patience', emptyFolder())).toEqual(['done', 'done']);
  });

  test('the messages that were never received are listed at the end', async () => {
    await expect(job(3, 'unreceived')).rejects.toThrow(
      'Rank 2 ended without receiving the message with tag 3 from rank 1, or the message with tag 4 from rank 1.',
    );
  });
});

test('a wait for AbortSignal.timeout is no deadlock, and hides none that follows', async () => {
  await expect(launch(PROGRAM, { ranks: 2, args: ['timeOut'] })).rejects.toThrow(
    'rank 1 waits for a message with tag 5 from rank 0',
  );
});

test('the messages that were never received are listed when their communicator is freed', async () => {
  await expect(launch(PROGRAM, { processes: 3, args: ['unreceived', 'freed'] })).rejects.toThrow('tag 4 from rank 1');
});

test('ranks that disagree within a communicator are told where', async () => {
  await expect(launch(PROGRAM, { ranks: 3, args: ['differWithin'] })).rejects.toThrow(
    /at call 2 on owned handles, rank 1 called submit on handle "x".*, while rank 2 called read/,
  );
});

test('an owner that skips a call on a handle with an explicit tag is found out by a read, or at the end', async () => {
  await expect(launch(PROGRAM, { ranks: 2, args: ['ownerSkips'] })).rejects.toThrow('that its owner, rank 1, has not');
  await expect(launch(PROGRAM, { ranks: 2, args: ['ownerSkips', 'reads'] })).rejects.toThrow(
    'rank 0 has made 1 call changing handle "x" that its owner, rank 1, has not',
  );
});

test.each(['', 'alone'])(
  'a rank that skips a change of what it has cached lets none read what follows from it %s',
  async (alone) => {
    const folder = emptyFolder();
    await expect(launch(PROGRAM, { ranks: 3, args: ['readerSkips', folder, alone] })).rejects.toThrow('Ranks disagree');
    for (const rank of readdirSync(folder)) expect(readFileSync(path.join(folder, rank), 'utf8')).not.toBe('fine');
  },
);

test('ranks that disagree are found out after a long wait, though a timer keeps them from being idle', async () => {
  const files = {
    'hurry.cjs': "const timers = require('node:timers'); timers.setInterval = (look) => setInterval(look, 5);",
    'app.mjs': `export default async (rt) => {
      setInterval(() => {}, 100);
      const x = rt.vector(1, { owner: 0 });
      if (rt.rank === 0) await rt.read(x);
      await rt.wait();
    };`,
  };
  const { stderr } = await node(['-r', './hurry.cjs', CLI, 'run', '-n', '2', 'app.mjs'], { cwd: project(files) });
  expect(stderr).toMatch(/UsageError: Ranks disagree: .*rank 0 called read .*rank 1 called wait/);
});

test('seeing a dependant of several failed tasks counts as seeing them all', async () => {
  expect(await launch(PROGRAM, { ranks: 2, workers: 2, args: ['siblings'] })).toEqual(
    Array(2).fill([...Array(3).fill('TaskError'), 'fine']),
  );
});

test('disposing of a failed array throws only an error that is news', async () => {
  expect(await launch(PROGRAM, { args: ['disposal'] })).toEqual([['fine', expect.stringMatching(/^TaskError/)]]);
});

test("an uncaught error beside a running kernel is reported as the program's own", async () => {
  const { stderr } = await starloom(['run', '--workers', '1', PROGRAM, 'crashBesideKernel']);
  expect(stderr).toMatch(/^RankError: Rank 0 crashed: mine/);
});

test('a job that is aborted while a rank loads native code does not take its application with it', async () => {
  const script = `
    import { launch } from 'starloom';
    const channel = new BroadcastChannel('loading');
    for (let run = 0; run < 24; run++) {
      const controller = new AbortController();
      channel.onmessage = () => setTimeout(() => controller.abort(), run / 2);
      await launch(process.argv[2], { workers: 1, signal: controller.signal, args: ['loadNativeCode'] }).catch(() => {});
    }
    channel.close();`;
  expect(await node(['app.mjs', PROGRAM], { cwd: project({ 'app.mjs': script }) })).toEqual({
    code: 0,
    stdout: '',
    stderr: '',
  });
});

test('a wait that a timer keeps from being proved a deadlock is logged after 30 s, and again after 60', async () => {
  const script = `
    const timers = require('node:timers');
    let tick;
    timers.setInterval = (look) => ((tick = look), setInterval(() => {}, 1e6));
    require('starloom').createRuntime({ workers: 1 }).then(async (rt) => {
      rt.comm.recv(new Uint8Array(1), 0, { tag: 3 });
      for (let second = 0; second <= 100; second++) tick();
      await rt.comm.send(new Uint8Array(1), 0, { tag: 3 });
      await rt.close();
    });`;
  const { code, stderr } = await node(['app.cjs'], { cwd: project({ 'app.cjs': script }) });
  expect([
    code,
    ...stderr
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line)),
  ]).toMatchObject([
    0,
    ...[30, 60].map((seconds) => ({
      msg: `Nothing has finished on this rank for ${seconds} s.`,
      awaited: ['a message with tag 3 from rank 0'],
    })),
  ]);
});

describe('the checking mode', () => {
  test.each([
    [
      'if (rt.rank === 0) rt.invalidate(x);',
      /rank 0 called invalidate .*app\.ts:7:\d+\), while rank 1 called flushCache .*app\.ts:8:\d+\)/,
    ],
    [
      'if (rt.rank === 0) rt.comm.barrier();',
      /rank 0 called barrier .*app\.ts:7:\d+\), while rank 1 called allReduce .*app\.ts:9:\d+\)/,
    ],
  ])('gives the lines on which ranks first differ, however long ago: %s', async (line, difference) => {
    const lines = [
      "import type { Runtime } from 'starloom';",
      'interface Unused {',
      '  field: number;',
      '}',
      'export default async function main(rt: Runtime) {',
      '  const x = rt.vector(1, { owner: 0 });',
      line,
      '  for (let call = 0; call < 9000; call++) rt.flushCache(x);',
      "  await rt.comm.allReduce(1, 'sum');",
      '}',
    ];
    const { code, stderr } = await starloom(['run', '--check', '--processes', '2', 'app.ts'], {
      cwd: project({ 'app.ts': lines.join('\n') }),
    });
    expect([code, stderr]).toEqual([1, expect.stringMatching(difference)]);
  });

  test.each([1, 2])(
    'catches kernels that write what they may only read, or keep a view, with %i workers',
    async (workers) => {
      const [result] = await launch(PROGRAM, { workers, check: true, args: ['misuse'] });
      expect(result).toEqual({
        outcomes: [
          ...Array(4).fill(
            expect.stringMatching(/^TaskError: Task "scribble" .* changed its argument 2, whose mode is 'r'/),
          ),
          expect.stringMatching(/^TaskError: .*Codelet "hoard" kept the view of its argument 2 after/),
          expect.stringMatching(/^TaskError: .*Codelet "hoardLater" kept the view of its argument 1 after/),
        ],
        untouched: [0, 0],
        returned: [9, 0],
      });
    },
  );

  test('changes no result, and accuses no sound kernel', async () => {
    const drawn = await fc.sample(cases, { numRuns: 12 });
    const folder = project({ 'programs.json': JSON.stringify(drawn.map(({ program }) => program)) }, { linked: false });
    const results = await launch(programFile('random-families.mjs'), {
      ranks: 2,
      workers: 2,
      check: true,
      args: [path.join(folder, 'programs.json')],
    });
    expect(JSON.stringify(results)).toBe(JSON.stringify(Array(2).fill(drawn.map(({ expected }) => expected))));
  });
});

describe('limits', () => {
  test('running out of memory is an error that names the handle, and the rank goes on', async () => {
    expect(await launch(PROGRAM, { args: ['tooLarge'] })).toEqual([
      [
        expect.stringMatching(/^UsageError: There is no memory for handle "huge"/),
        expect.stringMatching(/^UsageError: There is no memory for handle "part 2"/),
        'fine',
      ],
    ]);
  });

  test('where it is a copy that has no room, the job ends with that error', async () => {
    await expect(launch(PROGRAM, { processes: 2, args: ['tooLargeToReceive'] })).rejects.toMatchObject({
      name: 'UsageError',
      message: expect.stringMatching(/^There is no memory for handle "far"/),
    });
  });

  test("so it does where a collective's buffer has none", async () => {
    await expect(launch(PROGRAM, { ranks: 2, args: ['noRoomForBuffer'] })).rejects.toThrow(
      'There is no memory for a buffer',
    );
  });

  test('partitions and values work up to their depths, and are refused past them', async () => {
    const [result] = await launch(PROGRAM, { ranks: 2, args: ['nesting'] });
    expect(result).toEqual({
      partitions: expect.stringMatching(/^UsageError: Partitions nest at most 256 deep/),
      depth: 256,
      value: 1,
      values: [
        ...Array(2).fill('fine'),
        ...Array(4).fill(expect.stringMatching(/^UsageError: .*nested more than 1500 deep/)),
        ...Array(2).fill(expect.stringMatching(/^UsageError: .*cannot be copied/)),
      ],
    });
  });
});
