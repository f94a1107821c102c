// Starts jobs of mixed-work.mjs.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { text } from 'node:stream/consumers';
import { fileURLToPath } from 'node:url';
import * as fc from 'fast-check';
import { cases, program, sequential } from '../simulation/models.mjs';

const here = (file) => fileURLToPath(new URL(file, import.meta.url));

/** Short, since it is to hold sockets. */
export const folder = mkdtempSync('/tmp/sl-');
process.on('exit', () => rmSync(folder, { recursive: true }));

const draw = (arbitrary) => fc.sample(arbitrary, { seed: 1, numRuns: 40 });
const tasks = (await draw(program)).map((program) => ({ program, expected: sequential(program) }));
writeFileSync(`${folder}/programs.json`, JSON.stringify({ tasks, families: await draw(cases) }));

export function startJob(launcher, options, seconds, env = {}) {
  const [command, ...args] = [
    ...launcher,
    process.execPath,
    '--expose-gc',
    here('../../dist/cli/main.js'),
    'run',
    ...options,
  ];
  const child = spawn(command, [...args, here('mixed-work.mjs'), `${folder}/programs.json`, seconds], {
    env: { ...process.env, ...env },
    stdio: ['ignore', 'pipe', 'pipe'],
  });
  const ended = Promise.all([once(child, 'close'), text(child.stdout), text(child.stderr)]);
  return { child, ended: ended.then(([[code], stdout, stderr]) => ({ code, stdout, stderr })) };
}
