import { cpSync, mkdirSync, readFileSync, readdirSync, symlinkSync } from 'node:fs';
import path from 'node:path';
import { pathToFileURL } from 'node:url';
import { launch } from 'starloom';
import { gpuCodelet } from 'starloom/gpu';
import { ADAPTER, ownWords, withGpu, withQuirks } from './support/gpu';
import { ROOT, node, programFile, project, starloom } from './support/processes';

const PROGRAM = programFile('gpu.mjs');
const play = async (scenes, program = PROGRAM, options = {}) =>
  (await launch(program, { args: scenes, ...options }))[0];
const containing = (...parts) => parts.map((part) => expect.stringContaining(part));
const SOFTWARE = { isFallbackAdapter: true };
const HARDWARE = { isFallbackAdapter: false, architecture: '' };

describe('with no GPU', () => {
  test('a handle or a number that WGSL cannot hold runs on the CPU or is refused, and is never narrowed', async () => {
    const { refusals } = await play(['refusals']);
    expect(refusals).toEqual({
      refused: containing(
        'UsageError: Codelet "add" cannot run on the GPU with handle "d": WGSL has no 64-bit floats',
        'UsageError: Codelet "either" cannot run on the GPU with handle "d": WGSL has no 64-bit floats',
        'handle "m": it is of Int32Array, and "x" is declared as f32',
        '0 arguments after the handles: its shader has 1 number',
        '1e+39 for "a": it is no f32',
        '0.5 for "down": it is no i32',
        '-1 for "across": it is no u32',
        'Codelet "add" has no kernel for the CPU',
        'has no WGSL version',
        `must be 'cpu', 'gpu' or 'auto', not 'GPU'`,
        'configureGpu has no option "memory"',
      ),
      doubles: [0.1],
      x: [0],
    });
  });

  test.each([
    [['rw'], { handles: { x: 'f64' } }, 'WGSL has no 64-bit floats'],
    [['rw'], { handles: {} }, 'names 0 handles'],
    [['rw'], { handles: ['f32'] }, 'must give names and types'],
    [['rw[]'], {}, 'no arrays of bindings'],
    [['rw'], { handles: { x: 'csr<f32>' } }, 'can only read'],
    [['rw'], { handles: { 'x; y': 'f32' } }, 'cannot be a name'],
    [['rw'], { numbers: { x: 'f32' } }, 'both a handle and a number'],
    [['rw'], { workgroups: 4 }, '"workgroups" must be a function'],
    [['rw'], { wgsl: undefined }, '"wgsl" must be'],
    [['rw'], { cpu: 3 }, 'A kernel must be a function'],
  ])('a wrong declaration is refused: %j %j', (modes, shader, message) => {
    expect(() => gpuCodelet(__filename, modes, { handles: { x: 'f32' }, wgsl: '', ...shader })).toThrow(message);
  });

  test('misuse does not compile, and the types need neither webgpu nor a browser', async () => {
    const options =
      '--ignoreConfig --noEmit --strict --declaration --module nodenext --lib es2025,esnext.disposable --types node';
    const args = [require.resolve('typescript/bin/tsc'), ...options.split(' '), 'test/types/gpu.mts'];
    expect(await node(args, { cwd: ROOT })).toEqual({ code: 0, stdout: '', stderr: '' });
  });

  test('without an adapter, tasks run on the CPU, or say what to install', async () => {
    const { missing } = await play(['missing'], withQuirks('gpu.mjs', { noAdapter: true }));
    expect(missing).toEqual({
      onCpu: [4],
      forced: expect.stringMatching(/^UsageError: Rank 0 .* no adapter.* Install the GPU's driver/),
    });
  });

  test('without the package, likewise', async () => {
    const folder = project({ 'gpu.mjs': readFileSync(PROGRAM) }, { linked: false });
    const installed = path.join(folder, 'node_modules');
    mkdirSync(installed);
    for (const name of ['dist', 'package.json'])
      cpSync(path.join(ROOT, name), path.join(installed, 'starloom', name), { recursive: true });
    for (const name of readdirSync(path.join(ROOT, 'node_modules')).filter((name) => !/^(webgpu|starloom)$/.test(name)))
      symlinkSync(path.join(ROOT, 'node_modules', name), path.join(installed, name));
    const script = `require('starloom').launch('gpu.mjs', { args: ['missing'] }).then(async ([{ missing }]) =>
      console.log(JSON.stringify([missing, await require('starloom/gpu').listDevices()])))`;
    const { stdout } = await node(['-e', script], { cwd: folder, env: { ...process.env, NODE_PATH: '' } });
    const [advice] = containing('the webgpu package is not installed. Run: npm install webgpu');
    expect(JSON.parse(stdout)).toEqual([
      { onCpu: [4], forced: advice },
      { devices: [], problem: advice },
    ]);
  });

  test.each([{}, { STARLOOM_OPENBLAS: 'none' }])(
    'the product is right on the CPU, with ragged tiles: %j',
    async (env) => {
      const args = 'example gemm -n 2 --device cpu --size 101 --tile 40 --runs 1 --json'.split(' ');
      const { stdout } = await starloom(args, { env: { ...process.env, ...env } });
      expect(JSON.parse(stdout)).toMatchObject({ tasks: 27, gpuTasks: 0, residual: expect.closeTo(0, 5) });
    },
  );
});

withGpu('on a GPU', () => {
  let seen;
  beforeAll(async () => {
    seen = await play(['chain', 'eviction', 'sharing', 'ahead', 'bindings', 'large', 'failures', 'shaders']);
  });

  test('100 tasks on one handle make one upload and one download, and are batched', () => {
    const sums = [101, 102, 103];
    expect(seen.chain).toMatchObject({
      seen: [sums, sums],
      gpuTasks: 100,
      uploads: 1,
      downloads: 1,
      bytesUploaded: 12,
      bytesDownloaded: 12,
    });
    // The first two are timed by themselves.
    expect(seen.chain.gpuBatches).toBeLessThanOrEqual(3);
  });

  test('a copy is made only when the side that needs the value lacks it', () => {
    expect(seen.sharing).toEqual({
      steps: ['1 0', '0 0', '0 1', '0 0', '0 0', '1 0', '0 1', '1 0', '0 0'],
      last: [8, 7],
    });
  });

  test('an upload starts ahead of its task, and a token orders that task with those on the CPU', () => {
    expect(seen.ahead).toEqual({ early: { gpuTasks: 1 }, late: { gpuTasks: 2 }, x: [2, 2, 2, 2] });
  });

  test('the least recently used copy is dropped, or written back if it is the only one', () => {
    expect(seen.eviction).toEqual({
      dropped: { gpuEvictions: 1, uploads: 3, downloads: 0 },
      writtenBack: { gpuEvictions: 2, uploads: 4, downloads: 1 },
      gpuBytes: 3 * 1024,
      firsts: [1, 2, 3, 4],
    });
  });

  test('tiles, integers, atomics, reductions, CSR matrices, empty handles and a handle named twice are bound', () => {
    expect(seen.bindings).toEqual([
      [0, 2, 4, 0, -10, -8, -6, 0, 0, 0, 0, 0],
      [5, 0, 10],
      [6, 3],
      [3, 2, 1],
    ]);
  });

  test('a large handle and a narrow part of it come and go whole', () => {
    expect(seen.large).toBe(-1);
  });

  test('a failure or an abort passes through the device, and overwriting heals it', () => {
    expect(seen.failures).toEqual({
      spoilt: expect.stringContaining('on purpose'),
      healed: [9],
      aborted: ['Error: stop', 'Error: stop'],
    });
  });

  test('a shader that does not compile gives its codelet and line, and harms no other', () => {
    const said = containing(
      `UsageError: The WGSL of codelet "broken" does not compile, at line 3, column 10: unresolved value 'missing'\n  x[i] = missing;`,
      'a shader defines: fn each(i: u32)',
      'codelet "noMain" does not compile: ',
      '2147483648 × 1 × 1 workgroups',
    );
    expect(seen.shaders).toEqual({ said, unawaited: said[0], after: [1] });
  });

  test.each([{ ranks: 2 }, { processes: 2 }])(
    'migration, collectives, messages and unregister find the value: %j',
    async (options) => {
      expect(await launch(PROGRAM, { args: ['everything'], ...options })).toEqual([
        { everything: [3, 13, 6, 106, 7] },
        { everything: [3, 13, 5, 105, 7] },
      ]);
    },
  );

  test('the scheduler leaves a software adapter alone', async () => {
    expect(await play(['choice'], withQuirks('gpu.mjs', { info: SOFTWARE }))).toEqual({
      choice: { right: true, gpuTasks: 0 },
    });
  });

  test.each([
    ['hardware', HARDWARE, ''],
    ['a software adapter that is named', SOFTWARE, ADAPTER?.name.split(/\W/)[0]],
  ])('the scheduler comes to choose %s', async (_, info, name) => {
    expect(await play([`choice:${name}`], withQuirks('gpu.mjs', { info }))).toEqual({
      choice: { right: true, gpuTasks: 10 },
    });
  });

  test('a handle past the limit is refused and kept, and its parts run', async () => {
    const { limits } = await play(['limits'], withQuirks('gpu.mjs', { limits: { maxStorageBufferBindingSize: 4096 } }));
    const refused = expect.stringContaining(
      'handle "big" has 8000 bytes, and the most is 4096. Cut it up with rt.partition.',
    );
    expect(limits).toEqual({ refused, kept: 0, parts: 1 });
  });

  test('a device that turns out to be full loses nothing, and its size is learnt', async () => {
    const { full } = await play(['full'], withQuirks('gpu.mjs', { memoryBytes: 5 * 4096 }));
    expect(full.firsts).toEqual(Array.from({ length: 12 }, (_, index) => 4 * index));
    expect(full.gpuBytes).toBeLessThanOrEqual(5 * 4096);
  });

  test('what only a lost device held is failed, the rest stands, and the device is opened again', async () => {
    const { loss } = await play(['loss'], withQuirks('gpu.mjs', { fatal: 'deadly' }));
    const lost = expect.stringMatching(/^TaskError: The GPU of rank 0, .* was lost: .* Write that again/);
    expect(loss).toEqual({ task: lost, lost, spoilt: lost, shared: [3], healed: [6] });
  });

  test('an open device hides no deadlock', async () => {
    await expect(play(['stuck'], PROGRAM, { ranks: 2 })).rejects.toMatchObject({ code: 'STARLOOM_DEADLOCK' });
  });

  test('a job that fails while its devices are busy ends with its own error', async () => {
    const { code, stderr } = await starloom(['run', '-n', '3', PROGRAM, 'thrown']);
    expect([code, ownWords(stderr).split('\n')[0]]).toEqual([1, 'Error: in the thick of it']);
  });

  test.each([
    ['closes it', 'await rt.close();', 0],
    ['leaves it open', '', 0],
    ['exits while it is busy', 'for (let i = 0; i < 3000; i++) rt.submit(add, x, 1); process.exit(7);', 7],
  ])('an application ends well if it %s', async (_, ending, code) => {
    const cwd = project({
      'app.mjs': `import { createRuntime } from 'starloom';
        import { add } from ${JSON.stringify(pathToFileURL(PROGRAM).href)};
        const rt = await createRuntime({ workers: 1 });
        const x = rt.vector(1, { type: Float32Array });
        rt.submit(add, x, 2);
        console.log((await rt.read(x))[0]);
        ${ending}`,
    });
    const said = await node(['app.mjs'], { cwd });
    expect({ ...said, stderr: ownWords(said.stderr) }).toEqual({ code, stdout: '2\n', stderr: '' });
  });

  test('the report and doctor name the device', async () => {
    const cwd = project({});
    await starloom('example gemm --device gpu --size 32 --runs 1 --report r.html --trace t.json'.split(' '), { cwd });
    for (const file of ['r.html', 't.json']) expect(readFileSync(path.join(cwd, file), 'utf8')).toContain(ADAPTER.name);
    expect((await starloom(['doctor'])).stdout).toContain(ADAPTER.name);
  });

  test('the product is right on two ranks, with ragged tiles', async () => {
    const { stdout } = await starloom(
      'example gemm -n 2 --device gpu --size 301 --tile 140 --runs 2 --json'.split(' '),
    );
    const result = JSON.parse(stdout);
    expect(result).toMatchObject({ gpuTasks: 27, residual: expect.closeTo(0, 5) });
    expect(result.gflops).toBeCloseTo((2 * 301 ** 3) / result.seconds / 1e9);
  });
});
