// node matrix-file.js starloom|split ENTRIES: seconds to read a Matrix Market file. `split` checks nothing.
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { readMatrixMarket } from '@starloom/linalg';
import { bestOf, check, draws, secondsOf } from './model.js';

const ORDER = 100_000;
const [reader, entries] = [process.argv[2], Number(process.argv[3])];
const folder = mkdtempSync(path.join(tmpdir(), 'starloom-bench-'));
const file = path.join(folder, 'matrix.mtx');
const draw = draws(1);
const values = Array.from({ length: entries }, () => draw(2 ** 30) / 3e8 - 1);
const lines = values.map((value) => `${1 + draw(ORDER)} ${1 + draw(ORDER)} ${value.toExponential()}`);
const header = `%%MatrixMarket matrix coordinate real general\n${ORDER} ${ORDER} ${entries}\n`;
writeFileSync(file, header + lines.splice(0).join('\n'));

async function read(): Promise<number | undefined> {
  if (reader === 'starloom') return (await readMatrixMarket(file)).values.at(-1);
  const words = readFileSync(file, 'latin1').slice(header.length).split(/[ \n]/);
  const numbers = new Float64Array(words.length);
  for (let at = 0; at < words.length; at++) numbers[at] = Number(words[at]);
  return numbers.at(-1);
}

try {
  console.log(await bestOf(() => secondsOf(async () => check((await read()) === values.at(-1), reader))));
} finally {
  rmSync(folder, { recursive: true });
}
