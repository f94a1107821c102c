import { readFileSync } from 'node:fs';
import path from 'node:path';
import { ROOT, node } from './support/processes';

const OPTIONS =
  '--ignoreConfig --noEmit --strict --declaration --module nodenext --lib es2025,esnext.disposable --types node';
const compile = (file: string) =>
  node([require.resolve('typescript/bin/tsc'), ...OPTIONS.split(' '), file], { cwd: ROOT });

test('misuse does not compile, and the published types need only those of Node', async () => {
  expect(await compile('test/types/misuse.mts')).toEqual({ code: 0, stdout: '', stderr: '' });
});

test('a mode that does not suit its parameter is one error, which says what to do', async () => {
  const file = 'test/types/advice.mts';
  const lines = readFileSync(path.join(ROOT, file), 'utf8').split('\n');
  const expected = lines.flatMap((line, index) => {
    const advice = line.split('// → ')[1];
    return advice ? [[index + 1, expect.stringContaining(`fix: "${advice}`)]] : [];
  });
  const errors = (await compile(file)).stdout.split(`${file}(`).slice(1);
  expect(errors.map((error) => [parseInt(error), error])).toEqual(expected);
});
