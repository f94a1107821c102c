import path from 'node:path';
import { ROOT, STACK_FRAME, node, programFile, project, starloom } from './support/processes';

const KERNELS = JSON.stringify(programFile('kernels.cjs'));
const MAIN = `async function main(rt, args) {
  const x = rt.vector(1, { owner: rt.size - 1 });
  rt.submit(set, x, 42);
  const [value] = await rt.read(x);
  if (rt.rank === 0) console.log(value, ...args);
}`;
const ESM = `import { codelet } from 'starloom';
export const set = codelet(import.meta, ['w'], (x, value) => { x[0] = value; });
export default ${MAIN}`;
const COMMONJS = `const set = (exports.set = require('starloom').codelet(__filename, ['w'], (x, value) => { x[0] = value; }));`;
const TYPESCRIPT = {
  'app.ts': `import { set } from './lib/set';\nexport default ${MAIN.replace('(rt, args)', '(rt: any, args: string[])')}`,
  'lib/set.ts': `import { codelet } from 'starloom';
import { Place } from './place.js';
export const set = codelet(import.meta, ['w'], (x: Float64Array, value: number) => { x[Place.First] = value; });`,
  'lib/place.ts': 'export enum Place { First }',
};

describe('starloom run', () => {
  test.each([
    ['TypeScript with no package.json', 'app.ts', TYPESCRIPT, true],
    ['TypeScript in a module folder', 'app.ts', { ...TYPESCRIPT, 'package.json': '{"type":"module"}' }, true],
    [
      'TypeScript with __filename',
      'app.ts',
      { 'app.ts': ESM.replace('import.meta', '__filename'), 'package.json': '{"type":"commonjs"}' },
      true,
    ],
    ['TypeScript where Starloom is not installed', 'app.ts', TYPESCRIPT, false],
    [
      'TypeScript that is CommonJS',
      'app.cts',
      { 'app.cts': `${COMMONJS}\nexports.default = ${MAIN.replace('(rt,', '(rt: any,')}` },
      true,
    ],
    ['ESM', 'app.js', { 'app.js': ESM, 'package.json': '{"type":"module"}' }, true],
    ['ESM where Starloom is not installed', 'app.mjs', { 'app.mjs': ESM }, false],
    ['CommonJS', 'app.js', { 'app.js': `${COMMONJS}\nexports.default = ${MAIN}` }, true],
    [
      'CommonJS where Starloom is not installed',
      'app.cjs',
      { 'app.cjs': `${COMMONJS}\nmodule.exports = Object.assign(${MAIN}, exports);` },
      false,
    ],
  ])('%s', async (_, file, files, linked) => {
    const result = await starloom(['run', '-n', '2', '--workers', '2', file, '-n', 'x y'], {
      cwd: project(files, { linked }),
    });
    expect(result).toEqual({ code: 0, stdout: '42 -n x y\n', stderr: '' });
  });

  const runProgram = (text, flags = [], file = 'app.mjs') =>
    starloom(['run', ...flags, file], { cwd: project({ [file]: text }) });

  test.each(['1', '2'])('every line arrives whole, with %s workers', async (workers) => {
    const { stdout, stderr } = await runProgram(
      `import { codelet } from 'starloom';
      export const talk = codelet(import.meta, [], (rank) => { for (let i = 0; i < 3; i++) for (const end of ['', '\\n']) process.stdout.write(String(rank).repeat(50000) + end); });
      export default function main(rt) {
        rt.submit(talk, rt.rank);
        for (const piece of ['in ', 'three ', 'pieces\\n']) process.stdout.write(piece);
        rt.log.info('logged');
        rt.log.debug('hidden');
      }`,
      ['-n', '3', '--workers', workers],
    );
    const lines = ['0', '1', '2'].flatMap((rank) => [...Array(3).fill(rank.repeat(100_000)), 'in three pieces']);
    expect(stdout.trimEnd().split('\n').sort()).toEqual(lines.sort());
    const logged = stderr
      .trimEnd()
      .split('\n')
      .map((line) => JSON.parse(line));
    expect(logged.map(({ rank, msg }) => `${rank} ${msg}`).sort()).toEqual(['0 logged', '1 logged', '2 logged']);
  });

  test('a failed task is one message, with the place in the TypeScript source', async () => {
    const { code, stderr } = await runProgram(
      `import { codelet } from 'starloom';\ntype Unused = 1;\n\nexport const bad = codelet(import.meta, [], () => { throw new RangeError('no'); });
      export default (rt) => { rt.submit(bad); };`,
      [],
      'app.ts',
    );
    expect(stderr).toMatch(/^TaskError: Task "bad" failed on rank 0: no\n.*RangeError.*app\.ts:4:/);
    expect(stderr).not.toMatch(STACK_FRAME);
    expect(code).toBe(1);
  });

  test.each([
    ['export const x = 1;', /has no main function/, 1],
    ['throw new Error("while loading");', /while loading/, 1],
    ['export default () => () => {};', /cannot be copied/, 1],
    ['export default () => { process.exitCode = 4; };', /exit code 4/, 4],
    ['export default () => new Promise(() => {});', /DeadlockError/, 1],
    ['import { launch } from "starloom"; await launch(import.meta.url);', /launch was called while/, 1],
  ])('%s', async (text, message, code) => {
    expect(await runProgram(text)).toMatchObject({ code, stderr: expect.stringMatching(message) });
  });

  test.each([
    ['\nconst x: = 1;', /app\.ts:2: Unexpected "="/],
    ['import "./absent";', /Cannot find module '.*absent'/],
  ])('TypeScript that does not load: %j', async (text, message) => {
    expect(await runProgram(text, [], 'app.ts')).toMatchObject({ code: 1, stderr: expect.stringMatching(message) });
  });

  test('a timer left behind does not keep the job', async () => {
    expect(await runProgram('export default () => { setInterval(() => {}, 50); };')).toMatchObject({ code: 0 });
  });

  test.each([
    [['run', 'missing.ts'], /no program file at .*missing\.ts/],
    [['run', '-n', 'two', 'app.ts'], /whole number/],
    [['example', 'nope'], /no example "nope"[^]*cholesky/],
  ])('starloom %j', async (args, message) => {
    const { code, stderr } = await starloom(args);
    expect([code, stderr]).toEqual([1, expect.stringMatching(message)]);
    expect(stderr).not.toMatch(STACK_FRAME);
  });
});

describe('an application', () => {
  const application = (text, files = {}, flags = []) =>
    node([...flags, 'app.mjs'], {
      cwd: project({
        'app.mjs': `import { codelet, createRuntime } from 'starloom';\nimport k from ${KERNELS};\n${text}`,
        ...files,
      }),
    });

  test('that forgets close exits when its tasks are done, and not before', async () => {
    const result = await application(
      `import { say } from './say.mjs';
      const rt = await createRuntime();
      const x = rt.vector(1);
      rt.submit(k.incrementLater, x, 300);
      rt.submit(say, x);`,
      {
        'say.mjs': `import { codelet } from 'starloom';\nexport const say = codelet(import.meta, ['r'], (x) => console.log(x[0]));`,
      },
    );
    expect(result).toEqual({ code: 0, stdout: '1\n', stderr: '' });
  });

  test('that forgets close still hears of a failure', async () => {
    const result = await application('const rt = await createRuntime(); rt.submit(k.explode, rt.vector(1));');
    expect(result).toMatchObject({ code: 1, stderr: expect.stringContaining('over quota') });
  });

  test('stays alive through a long chain of skipped tasks', async () => {
    const { stdout } = await application(`const rt = await createRuntime({ workers: 1 });
      const x = rt.vector(1);
      rt.submit(k.explode, x);
      for (let i = 0; i < 2000; i++) rt.submit(k.increment, x);
      await rt.read(x).catch((error) => console.log(error.name));`);
    expect(stdout).toBe('TaskError\n');
  });

  test('that waits for itself gets a DeadlockError', async () => {
    const { stdout } = await application(`const rt = await createRuntime();
      const x = rt.vector(1, { name: 'x' });
      await rt.acquire(x, 'w', () => rt.read(x)).catch((error) => console.log(String(error)));`);
    expect(stdout).toMatch(/^DeadlockError: .*acquire on handle "x"/);
  });

  test('with codelets in its own file is refused before any worker runs it again', async () => {
    const { stdout, stderr } = await application(`console.log('ran');
      export const own = codelet(import.meta, [], () => {});
      await (await createRuntime()).submit(own);`);
    expect([stdout, stderr]).toEqual(['ran\n', expect.stringContaining('Move the codelets')]);
  });

  test('gets the error of a module that fails to load in a worker', async () => {
    const { stdout } = await application(
      `import { task } from './picky.mjs';
      await (await createRuntime()).submit(task).catch((error) => console.log(error.name, error.cause.message));`,
      {
        'picky.mjs': `import { codelet } from 'starloom';
        import { isMainThread } from 'node:worker_threads';
        if (!isMainThread) throw new Error('not here');
        export const task = codelet(import.meta, [], () => {});`,
      },
    );
    expect(stdout).toBe('TaskError not here\n');
  });

  test('survives a kernel that exhausts its heap', async () => {
    const { stdout } = await application(
      `const rt = await createRuntime({ workers: 1 });
      const [doomed, next] = [rt.submit(k.exhaustHeap, rt.vector(1)), rt.submit(k.first, rt.vector(1))];
      console.log(await doomed.catch((error) => error.cause.code), await next);`,
      {},
      ['--max-old-space-size=64'],
    );
    expect(stdout).toBe('ERR_WORKER_OUT_OF_MEMORY 0\n');
  });

  test('has the memory of unreachable handles back', async () => {
    const { stdout } = await application(
      `const rt = await createRuntime();
      for (let i = 0; i < 100; i++) rt.submit(k.increment, rt.vector(1000));
      await rt.wait();
      for (let round = 0; round < 100 && rt.stats().handles > 1; round++) await new Promise((done) => setTimeout(done, 5, gc()));
      console.log(rt.stats().heapBytes <= 8000);`,
      {},
      ['--expose-gc'],
    );
    expect(stdout).toBe('true\n');
  });

  test('is not stopped for a full collection by its first runtime, and later ones free those that have closed', async () => {
    const { stdout } = await application(`import { GCProfiler } from 'node:v8';
      async function use() {
        await using rt = await createRuntime({ workers: 1 });
        await rt.acquire(rt.vector(2 ** 21), 'w', (data) => void data.fill(1));
      }
      const profiler = new GCProfiler();
      profiler.start();
      await use();
      const full = profiler.stop().statistics.filter(({ gcType }) => gcType === 'MarkSweepCompact').length;
      for (let count = 0; count < 25; count++) await use();
      console.log(full, process.resourceUsage().maxRSS < 250_000);`);
    expect(stdout).toBe('0 true\n');
  });

  const LIBRARY_USER = {
    'set.ts': TYPESCRIPT['lib/set.ts'],
    'place.ts': TYPESCRIPT['lib/place.ts'],
    'use.ts': `import { createRuntime } from 'starloom';
    import { set } from './set';
    export async function answer(): Promise<number> {
      const rt = await createRuntime();
      const x = rt.vector(1);
      rt.submit(set, x, 42);
      return rt.read(x).then(([value]) => value).finally(() => rt.close());
    }`,
  };
  const tool = (name) => path.join(ROOT, 'node_modules/.bin', name);

  test.each(['module', 'commonjs'])('under tsx, in a %s folder', async (type) => {
    const cwd = project({
      ...LIBRARY_USER,
      'package.json': JSON.stringify({ type }),
      'app.ts': `import { answer } from './use'; answer().then(console.log);`,
    });
    expect(await node([tool('tsx'), 'app.ts'], { cwd })).toEqual({ code: 0, stdout: '42\n', stderr: '' });
  });

  test("under Node's own type stripping", async () => {
    const cwd = project({
      ...LIBRARY_USER,
      'package.json': '{ "type": "module" }',
      'set.ts': `import { codelet } from 'starloom';
      export const set = codelet(import.meta, ['w'], (x: Float64Array, value: number) => void (x[0] = value));`,
      'use.ts': LIBRARY_USER['use.ts'].replace('./set', './set.ts'),
      'app.ts': `import { answer } from './use.ts'; console.log(await answer());`,
    });
    expect(await node(['app.ts'], { cwd })).toEqual({ code: 0, stdout: '42\n', stderr: '' });
  });

  test('under vitest, with V8 coverage on', async () => {
    const cwd = project({
      ...LIBRARY_USER,
      'vitest.config.mjs': 'export default { test: { server: { deps: { external: [/dist/] } } } };',
      'a.test.ts': `import { answer } from './use'; test('it', async () => expect(await answer()).toBe(42), 60_000);`,
    });
    // Vitest leaves a package in node_modules to Node, but this one is only linked there.
    const args = [tool('vitest'), 'run', '--globals'];
    expect(
      await node(args, { cwd, env: { ...process.env, NODE_V8_COVERAGE: path.join(cwd, 'coverage') } }),
    ).toMatchObject({ code: 0 });
  });

  test("under jest's default settings, with coverage", async () => {
    const cwd = project({
      'package.json': '{}',
      'set.js': COMMONJS,
      'a.test.js': `test('it', async () => {
        const rt = await require('starloom').createRuntime();
        const x = rt.vector(1);
        rt.submit(require('./set').set, x, 42);
        expect(await rt.read(x)).toEqual(Float64Array.of(42));
        const [from, into] = [new Float64Array(2 ** 18).fill(7), new Float64Array(2 ** 18)];
        await rt.comm.sendRecv(from, 0, into, 0);
        expect(into.at(-1)).toBe(7);
        expect(Object.keys({ ...require('starloom/linalg'), ...require('starloom/gpu') })).toContain('cholesky');
        await rt.close();
      }, 60_000);`,
    });
    expect(await node([tool('jest'), '--coverage'], { cwd })).toMatchObject({ code: 0 });
  });

  test('given on the command line', async () => {
    const script = `import { createRuntime } from 'starloom'; import k from ${KERNELS}; console.log(await (await createRuntime()).submit(k.echo, 1));`;
    expect(await node(['--input-type=module', '-e', script], { cwd: project({}) })).toEqual({
      code: 0,
      stdout: '[ 1 ]\n',
      stderr: '',
    });
  });
});
