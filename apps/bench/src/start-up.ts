import { execFileSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { CLI } from './commands.js';
import { medianOfFive } from './row.js';

/** Seconds for `starloom run -n 2` of an empty program, in a project that has Starloom installed: the median of five. */
export function startUp(extension: 'mjs' | 'ts'): number {
  const project = mkdtempSync(path.join(tmpdir(), 'starloom-bench-'));
  try {
    const program = path.join(project, `empty.${extension}`);
    mkdirSync(path.join(project, 'node_modules'));
    symlinkSync(path.resolve(CLI, '../../..'), path.join(project, 'node_modules/starloom'));
    writeFileSync(program, "import 'starloom';\nexport default function main() {}\n");
    return medianOfFive(() => {
      const start = performance.now();
      execFileSync(process.execPath, [CLI, 'run', '-n', '2', program]);
      return (performance.now() - start) / 1000;
    });
  } finally {
    rmSync(project, { recursive: true });
  }
}
