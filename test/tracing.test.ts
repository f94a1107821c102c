import { existsSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import * as fc from 'fast-check';
import { launch } from 'starloom';
import { ADAPTER, withGpu } from './support/gpu';
import { CLI, STACK_FRAME, node, project, run, starloom } from './support/processes';
import { start } from './support/running';
import { WATCHED, outputs, readGraph, readTrace, summaryIn } from './support/traces';
import { KEY, threadsAndWiresFor, available, freePort, hasCommand } from './support/transports';

const total = (list, of) => list.reduce((sum, each) => sum + of(each), 0);

/** The relay's legs follow each other, on whichever rank, and each baton leaves after its leg and comes before the next. */
function expectRelayInOrder({ tasks, arrows }, ranks) {
  const legs = tasks.filter(({ name }) => name === 'slow');
  expect(legs.map(({ rank }) => rank)).toEqual(Array.from({ length: 2 * ranks }, (_, leg) => (leg + 1) % ranks));
  legs.slice(1).forEach((leg, index) => {
    const before = legs[index];
    expect(leg.ts).toBeGreaterThan(before.ts + before.dur);
    const arrow = arrows.findLast(
      ({ name, to, f }) => name === `baton${before.rank}` && to === leg.rank && f.ts < leg.ts,
    );
    expect(arrow.s.ts + 0.01).toBeGreaterThan(before.ts + before.dur);
  });
}

describe.each(threadsAndWiresFor(1))('over %s', (_, start) => {
  test('the trace, the report and the graph agree with stats()', async () => {
    const files = outputs();
    const stats = await start(WATCHED, { ranks: 3, workers: 1, args: ['relay', '2', '3000'], ...files });
    const trace = readTrace(files.trace);
    const summary = summaryIn(files.report);
    stats.forEach(({ tasks, bytesSent, bytesReceived, messagesSent, bytesSaved, cacheHits, heapBytes }, rank) => {
      const sent = trace.arrows.filter(({ from }) => from === rank);
      expect(trace.tasks.filter((task) => task.rank === rank)).toHaveLength(tasks);
      expect([sent.length, total(sent, ({ bytes }) => bytes)]).toEqual([messagesSent, bytesSent]);
      expect(summary.ranks[rank]).toMatchObject({ tasks, bytesSent, bytesReceived, bytesSaved, cacheHits });
      expect(summary.ranks[rank].peakBytes).toBeGreaterThanOrEqual(heapBytes);
    });
    expect(summary.traffic.matrix).toEqual([
      [0, 32_000, 16_000],
      [0, 0, 32_000],
      [32_000, 0, 0],
    ]);
    expectRelayInOrder(trace, 3);
    const graph = readGraph(files.graph);
    expect(graph.nodes).toHaveLength(3008);
    expect(new Set(graph.nodes.map(({ rank, color }) => rank + color)).size).toBe(3);
    expect(new Set(graph.nodes.map(({ color }) => color)).size).toBe(3);
  });
});

test('the critical path is the chain of the relay, though each leg had ended before a rank knew of the next', async () => {
  const { trace, report } = outputs();
  await launch(WATCHED, { ranks: 2, workers: 2, args: ['relay', '5'], trace, report });
  const { tasks } = readTrace(trace);
  const critical = tasks.filter(({ args }) => args.critical);
  expect(critical.map(({ name }) => name)).toEqual(['slow', 'slow', 'slow', 'slow', 'add', 'add']);
  expect(tasks.filter(({ name }) => name === 'slow').map(({ track }) => track)).toEqual(
    Array(4).fill(expect.stringMatching(/^worker [12]$/)),
  );
  expect(summaryIn(report).critical).toMatchObject({ tasks: 6, crossings: 4 });
  expect(summaryIn(report).critical.total / 1000).toBeCloseTo(total(critical, ({ dur }) => dur));
});

test("a communicator's transfers and messages go between the ranks of the job", async () => {
  const { trace } = outputs();
  await launch(WATCHED, { ranks: 3, args: ['subgroup'], trace });
  expect(
    readTrace(trace)
      .arrows.filter(({ f }) => f.args.kind !== 'collective')
      .map(({ from, to, bytes }) => [from, to, bytes])
      .sort(),
  ).toEqual([
    [1, 2, 5],
    [2, 1, 24],
  ]);
});

test.each([1, 3])(
  'collectives and halos in %i processes are arrows, and carry the critical path',
  async (processes) => {
    const { trace, report, graph } = outputs();
    await launch(WATCHED, { ranks: 3, processes, workers: 1, args: ['collective'], trace, report, graph });
    const { arrows, tasks } = readTrace(trace);
    const named = (call) =>
      arrows.filter(({ name }) => name.startsWith(call)).map(({ from, to, bytes }) => [from, to, bytes]);
    expect(
      named('broadcast')
        .map(([, to, bytes]) => [to, bytes])
        .sort(),
    ).toEqual([
      [0, 80],
      [1, 80],
    ]);
    expect(named('halo.').sort()).toEqual([
      [0, 1, 8],
      [1, 0, 8],
      [1, 2, 8],
      [2, 1, 8],
    ]);
    expect(tasks.filter(({ args }) => args.critical).map(({ name, rank }) => [name, rank])).toEqual([
      ['before', 2],
      ['after', 1],
    ]);
    expect(readGraph(graph).edges).toEqual([{ from: 'before', to: 'after', label: 'x', flows: true }]);
  },
);

withGpu('with a GPU', () => {
  test('a task on another rank follows the one on the device that wrote its data', async () => {
    const { graph } = outputs();
    const cwd = project({
      'app.mjs': `
        import { codelet } from 'starloom';
        import { gpuCodelet } from 'starloom/gpu';
        export const set = gpuCodelet(import.meta, ['w'], { handles: { x: 'f32' }, wgsl: 'fn each(i: u32) { x[i] = 1; }' });
        export const use = codelet(import.meta, ['r'], () => {});
        export default (rt) => {
          const x = rt.vector(1, { owner: 0, name: 'x', type: Float32Array });
          rt.submit(set, x);
          rt.submit(use.with({ rank: 1 }), x);
        };`,
    });
    await starloom(['run', '-n', '2', '--workers', '1', '--graph', graph, 'app.mjs'], { cwd });
    expect(readGraph(graph).edges).toEqual([{ from: 'set', to: 'use', label: 'x', flows: true }]);
  });

  test('the trace has its tasks and copies, and the report and doctor name it', async () => {
    const { trace, report } = outputs();
    const flags = ['--device', 'gpu', '--size', '64', '--tile', '32', '--json', '--trace', trace, '--report', report];
    const [job, doctor] = await Promise.all([starloom(['example', 'gemm', ...flags]), starloom(['doctor'])]);
    const { gpuTasks } = JSON.parse(job.stdout);
    const onDevice = readTrace(trace).tasks.filter(({ track }) => track === `GPU ${ADAPTER.name}`);
    // It reports the tasks of one of its runs.
    expect([gpuTasks, onDevice.length % gpuTasks, onDevice[0].name]).toEqual([8, 0, 'multiplyTiles']);
    expect(summaryIn(report).devices).toMatchObject([{ rank: 0, tasks: onDevice.length }]);
    expect(summaryIn(report).devices[0].copies).toBeGreaterThanOrEqual(12);
    expect(doctor.stdout).toContain(ADAPTER.name);
  });
});

test('clocks that differ by an hour are aligned', async () => {
  const { trace } = outputs();
  const skew = path.join(
    project({
      'skew.cjs': 'const real = process.hrtime; process.hrtime = Object.assign(() => real([-3600, 0]), real);',
    }),
    'skew.cjs',
  );
  const join = ['run', '--coordinator', `127.0.0.1:${await freePort()}`, '--processes', '2', '--process-index'];
  const env = { ...process.env, STARLOOM_KEY: KEY };
  const ends = await Promise.all([
    starloom([...join, '0', '--trace', trace, WATCHED, 'relay'], { env }),
    node(['--require', skew, CLI, ...join, '1', WATCHED, 'relay'], { env }),
  ]);
  expect(ends.map(({ code, stderr }) => [code, stderr])).toEqual(Array(2).fill([0, '']));
  const { facts, tasks } = readTrace(trace);
  expect(new Set(tasks.map(({ rank }) => rank)).size).toBe(2);
  expect(facts.durationNs).toBeLessThan(100e9);
});

test('the graph has the edges of a sequential model, however tasks are placed', async () => {
  const step = fc.tuple(
    fc.constantFrom('add', 'add', 'add', 'wait', 'flushCache', 'migrate'),
    fc.nat(3),
    fc.nat(3),
    fc.nat(15),
  );
  const program = fc.record({
    owners: fc.array(fc.nat(2), { minLength: 4, maxLength: 4 }),
    steps: fc.array(step, { minLength: 40, maxLength: 60 }),
    spread: fc.constant(null),
  });
  await fc.assert(
    fc.property(program, fc.boolean(), async (drawn, dryRun) => {
      const { graph } = outputs();
      await launch(WATCHED, { ranks: 3, workers: 1, args: ['drawn', JSON.stringify(drawn)], graph, dryRun });
      const writers = [];
      const expected = new Set();
      drawn.steps.forEach(([call, read, written], index) => {
        if (call !== 'add') return;
        for (const handle of [read, written])
          if (writers[handle]) expected.add(`${writers[handle]} t${index} h${handle}`);
        writers[written] = `t${index}`;
      });
      const flowing = readGraph(graph).edges.filter(({ flows }) => flows);
      expect(new Set(flowing.map(({ from, to, label }) => `${from} ${to} ${label}`))).toEqual(expected);
    }),
    { numRuns: 4, endOnFailure: true },
  );
});

if (available('Graphviz', hasCommand('dot'))) {
  test('Graphviz shows names as they are', async () => {
    const { graph, trace } = outputs();
    const name = 'a"b \\N &amp; </script> {é}\\';
    await launch(WATCHED, { ranks: 2, args: ['named', name], graph, trace });
    const { stdout, stderr } = await run('dot', ['-Tjson', graph]);
    const { objects, edges } = JSON.parse(stdout);
    const texts = (drawn) => drawn._ldraw_.filter(({ op }) => op === 'T').map(({ text }) => text);
    expect([objects.map(texts), edges.map(texts), stderr]).toEqual([
      [
        [name, 'rank 0'],
        [name, 'rank 1'],
      ],
      [[name]],
      '',
    ]);
    expect(readTrace(trace).tasks.map((task) => task.name)).toEqual([name, name]);
  });
}

describe.each(['1', '2'])('a job in %s processes leaves its trace', (processes) => {
  const flags = (trace) => ['run', '-n', '2', '--workers', '1', '--processes', processes, '--trace', trace, WATCHED];

  test('when it fails', async () => {
    const { trace } = outputs();
    expect(await starloom([...flags(trace), 'failing'])).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(/boom/),
    });
    const { facts, tasks } = readTrace(trace);
    expect(facts.failure).toMatch(/Task "explode" failed on rank 1.*boom/);
    expect(tasks.map(({ name, args }) => [name, args.failed])).toEqual([
      ['bump', undefined],
      ['explode', true],
    ]);
  });

  test.each([
    ['SIGINT', -1],
    ['SIGTERM', 1],
  ])('when %s comes during a kernel that never ends', async (signal, reach) => {
    const { trace } = outputs();
    const { child, ended, heard } = start(process.execPath, [CLI, ...flags(trace), 'stuck'], { detached: true });
    await heard(/stuck/);
    process.kill(reach * child.pid, signal);
    expect(await ended).toMatchObject({ code: signal, stderr: '' });
    const { facts, tasks } = readTrace(trace);
    expect(facts.failure).toMatch(`interrupted by ${signal}`);
    expect(tasks.map(({ name, args }) => [name, args.unfinished])).toEqual([
      ['bump', undefined],
      ['bump', undefined],
      ['stick', true],
    ]);
  });
});

test('a trace keeps to its memory, and says what it has dropped', async () => {
  const files = outputs();
  await launch(WATCHED, { ranks: 2, args: ['relay', '0', '50000'], traceBytes: 2 ** 17, ...files });
  const { facts, tasks, events } = readTrace(files.trace);
  expect(tasks.length).toBeGreaterThan(1000);
  expect(tasks.length).toBeLessThan(2 ** 17 / 28);
  expect(facts.droppedEvents).toBeGreaterThan(50_000);
  expect(events.at(-1).name).toBe(`${facts.droppedEvents} later events dropped`);
  expect(summaryIn(files.report).findings[0].title).toBe('This is only the start of the job');
  expect(readFileSync(files.graph, 'utf8')).toMatch(/Incomplete: \d+ events dropped/);
});

test.each(['await rt.close()', 'process.exit()'])('an application writes its files at %s', async (end) => {
  const cwd = project({
    'app.mjs': `import { createRuntime } from 'starloom';
      import { bump } from ${JSON.stringify(WATCHED)};
      const rt = await createRuntime({ workers: 2, trace: 'trace.json', graph: 'graph.dot', progress: true });
      const x = rt.vector(1, { name: 'x' });
      for (let task = 0; task < 3; task++) await rt.submit(bump, x);
      ${end};`,
  });
  expect(await node(['app.mjs'], { cwd })).toEqual({ code: 0, stdout: '', stderr: '' });
  expect(readTrace(path.join(cwd, 'trace.json')).tasks.map(({ name }) => name)).toEqual(['bump', 'bump', 'bump']);
  expect(readGraph(path.join(cwd, 'graph.dot')).edges).toEqual(
    Array(2).fill({ from: 'bump', to: 'bump', label: 'x', flows: true }),
  );
});

describe('an output that cannot be written', () => {
  const cwd = project({ 'app.mjs': "export default () => console.log('ran');", 'old.json': 'kept' });
  symlinkSync('app.mjs', path.join(cwd, 'link'));

  test.each([
    [['--report', 'nowhere/report.html'], /its folder does not exist/],
    [['--report', 'node_modules'], /it is a folder/],
    [['--graph', 'old.json/graph.dot'], /ENOTDIR/],
    [['--graph', 'link'], /in use for something else/],
    [['--graph', 'old.json'], /in use for something else/],
    [['--trace-bytes', '5'], /from 65536/],
    [['--dry-run'], /has no times/],
  ])('is refused before the job starts: %j', async (flags, why) => {
    const { code, stdout, stderr } = await starloom(['run', '--trace', 'old.json', ...flags, 'app.mjs'], { cwd });
    expect([code, stdout, stderr]).toEqual([1, '', expect.stringMatching(why)]);
    expect(stderr).not.toMatch(STACK_FRAME);
    expect(readFileSync(path.join(cwd, 'old.json'), 'utf8')).toBe('kept');
  });

  test('at the end is an error, and does not cost the others', async () => {
    const folder = project({ 'gone/file': '' });
    writeFileSync(
      path.join(folder, 'app.mjs'),
      "import fs from 'fs'; export default () => fs.rmSync('gone', { recursive: true });",
    );
    const { code, stderr } = await starloom(['run', '--trace', 'gone/t.json', '--graph', 'g.dot', 'app.mjs'], {
      cwd: folder,
    });
    expect([code, stderr]).toEqual([1, expect.stringMatching(/t\.json could not be written/)]);
    expect(existsSync(path.join(folder, 'g.dot'))).toBe(true);
  });
});
