import { spawnSync } from 'node:child_process';
import { mkdtempSync, readFileSync, readdirSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { CLI, Unavailable, type Argument } from './commands.js';
import { TWO_RANKS, type Row } from './row.js';

const SECONDS = 5;
const ROUNDS = 3;
const HOW_TO_GET_IT = 'build github.com/hpcg-benchmark/hpcg with MPI, and put its xhpcg on PATH';

/** Starloom prints its report, and the reference leaves a file in the folder where it ran. */
function rating(side: number, command: string, ...args: Argument[]): number {
  const cwd = mkdtempSync(path.join(tmpdir(), 'hpcg-'));
  try {
    const problem = [`--nx=${side}`, `--ny=${side}`, `--nz=${side}`, `--rt=${SECONDS}`];
    const { stdout, stderr } = spawnSync(command, [...args.map(String), ...problem], { cwd, encoding: 'utf8' });
    const report = [stdout, ...readdirSync(cwd).map((name) => readFileSync(path.join(cwd, name), 'utf8'))].join('\n');
    const figure = /is VALID with a GFLOP\/s rating of=(.*)/.exec(report)?.[1];
    if (figure === undefined) throw new Error(`${command} gave no valid result:\n${report}\n${stderr}`);
    if (!report.includes('Distributed Processes=2\n')) throw new Unavailable(HOW_TO_GET_IT);
    return Number(figure);
  } finally {
    rmSync(cwd, { recursive: true });
  }
}

function reference(side: number): number {
  if (spawnSync('sh', ['-c', 'command -v xhpcg && command -v mpirun']).status !== 0)
    throw new Unavailable(HOW_TO_GET_IT);
  return rating(side, 'mpirun', '--allow-run-as-root', '--bind-to', 'core', '-n', 2, 'xhpcg');
}

export const HPCG_ROWS: readonly Row[] = [32, 64, 104].map((side) => ({
  name: `HPCG, ${side}³ a rank`,
  unit: 'gflops',
  rounds: side > 64 ? 1 : ROUNDS,
  measure: () => rating(side, process.execPath, CLI, 'hpcg', ...TWO_RANKS),
  rivals: [{ name: 'HPCG 3.1 reference', measure: () => reference(side), target: side === 64 ? 1.4 : undefined }],
}));
