import { cpSync, readFileSync, readdirSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { pathToFileURL } from 'node:url';
import { ROOT, node, project, run } from './support/processes';

const TIMEOUT_MS = 600_000;
// What npm tells its scripts would point the inner npm at this checkout.
const env = Object.fromEntries(
  Object.entries(process.env).filter(([key]) => !/^npm_(package|lifecycle|config_local_prefix)/.test(key)),
);
// The clone's build then compiles only what this checkout has not.
env.TURBO_CACHE_DIR = path.join(ROOT, '.turbo/cache');
env.NODE_EXTRA_CA_CERTS = process.env.CERTS_FOR_NPM;

async function succeed(cwd, command, ...args) {
  const { code, stdout, stderr } = await run(command, args, { cwd, env, timeout: TIMEOUT_MS });
  if (code !== 0) throw new Error(`${command} ${args.join(' ')} ended with ${code}:\n${stdout}${stderr}`);
  return stdout;
}

function copyOfCheckout(without) {
  const folder = project({}, { linked: false });
  cpSync(ROOT, folder, {
    recursive: true,
    filter: (file) => !['node_modules', '.git', '.turbo', ...without].includes(path.basename(file)),
  });
  return folder;
}

async function tarball() {
  const folder = copyOfCheckout([]);
  // The build is in the copy already, and the git test below is the one that runs it.
  const manifest = JSON.parse(readFileSync(path.join(folder, 'package.json'), 'utf8'));
  writeFileSync(path.join(folder, 'package.json'), JSON.stringify({ ...manifest, scripts: {} }));
  await succeed(folder, 'npm', 'pack');
  return path.join(
    folder,
    readdirSync(folder).find((name) => name.endsWith('.tgz')),
  );
}

async function gitUrl() {
  const folder = copyOfCheckout(['dist']);
  await succeed(folder, 'git', 'init', '-q');
  await succeed(folder, 'git', 'add', '.');
  await succeed(
    folder,
    'git',
    '-c',
    'user.name=test',
    '-c',
    'user.email=test@example.invalid',
    'commit',
    '-qm',
    'test',
  );
  return `git+${pathToFileURL(folder)}`;
}

test.each([
  ['the tarball', tarball],
  ['a git URL', gitUrl],
])(
  'installed from %s, the library and the command work',
  async (_, source) => {
    const cwd = project(
      {
        'package.json': '{ "private": true }',
        'app.ts': `import { codelet, type Runtime } from 'starloom';
        export const twice = codelet(import.meta, [], (value: number) => 2 * value);
        export default async (rt: Runtime) => console.log(await rt.submit(twice, 21));`,
        'library.mjs': `import { createRuntime } from 'starloom';
        import { TiledMatrix, cholesky } from 'starloom/linalg';
        const rt = await createRuntime();
        const a = TiledMatrix.from(rt, { data: Float64Array.of(9), rows: 1, cols: 1 });
        cholesky(a, { kernels: 'wasm' });
        console.log((await a.read()).data[0]);`,
      },
      { linked: false },
    );
    await succeed(cwd, 'npm', 'install', '--prefer-offline', await source());
    const command = path.join(cwd, 'node_modules/.bin/starloom');
    expect(await succeed(cwd, command, 'run', '-n', '2', '--workers', '2', 'app.ts')).toBe('42\n42\n');
    expect(
      JSON.parse(await succeed(cwd, command, 'example', 'cholesky', '-n', '2', '--size', '300', '--json')).residual,
    ).toBeLessThan(1e-14);
    expect(await node(['library.mjs'], { cwd })).toEqual({ code: 0, stdout: '3\n', stderr: '' });
  },
  TIMEOUT_MS,
);
