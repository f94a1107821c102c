// node member.mjs FOLDER [OPTIONS]: one process of the job that FOLDER/job.json describes. Process 0 writes the outcome.
import { existsSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { setTimeout as delay } from 'node:timers/promises';
import { serialize } from 'node:v8';
import { launch } from 'starloom';
import { detectLauncher } from '../../dist/runtime/host.js';

const [folder, own = '{}'] = process.argv.slice(2);
const { program, ...shared } = JSON.parse(readFileSync(`${folder}/job.json`, 'utf8'));
const options = { ...shared, ...JSON.parse(own) };
const first = (options.processIndex ?? detectLauncher().index) === 0;
const outcome = await launch(program, options).then(
  (results) => ({ results }),
  (error) => ({ error: { ...error, name: error.name, message: error.message, cause: { name: error.cause?.name } } }),
);
if (first) {
  writeFileSync(`${folder}/draft`, serialize(outcome));
  renameSync(`${folder}/draft`, `${folder}/outcome`);
}
// When a process of a failed job exits, mpirun kills the others.
for (let look = 0; look < 2000 && !existsSync(`${folder}/outcome`); look++) await delay(10);
