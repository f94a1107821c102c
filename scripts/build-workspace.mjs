// Builds the workspace in the current folder: src/ with tsc, page/ for browsers, and assembly/ to WebAssembly SIMD.
import { execFileSync } from 'node:child_process';
import { appendFileSync, existsSync, readFileSync, rmSync } from 'node:fs';
import { createRequire } from 'node:module';
import { fileURLToPath } from 'node:url';

const require = createRequire(import.meta.url);
const run = (tool, ...args) => execFileSync(process.execPath, [require.resolve(tool), ...args], { stdio: 'inherit' });

// TypeScript 7 is ten times as quick as 6, whose API the linter and typedoc still need.
const TSC = fileURLToPath(new URL('../node_modules/typescript-native/bin/tsc', import.meta.url));

// tsc re-exports through getters, which V8 does not inline: a tenth of a task's time.
const PLAIN_EXPORTS = `module.exports = Object.defineProperty({ ...exports }, '__esModule', { value: true });\n`;

rmSync('dist', { recursive: true, force: true });
try {
  run(TSC);
  if (existsSync('dist/index.js') && JSON.parse(readFileSync('package.json', 'utf8')).type === 'commonjs') {
    appendFileSync('dist/index.js', PLAIN_EXPORTS);
  }
  if (existsSync('page/index.ts')) {
    run(TSC, '--project', 'page');
    require('esbuild').buildSync({
      entryPoints: { browser: 'page/index.ts' },
      outdir: 'dist',
      bundle: true,
      minify: true,
      banner: { js: `/* Includes uPlot.\n${readFileSync(require.resolve('uplot/LICENSE'), 'utf8')}*/` },
    });
  }
  if (existsSync('assembly/index.ts')) {
    run(
      'assemblyscript/bin/asc.js',
      ...['assembly/index.ts', '--outFile', 'dist/kernels.wasm', '-O3', '--noAssert', '--runtime', 'stub'],
      ...['--enable', 'simd,threads', '--importMemory', '--sharedMemory', '--maximumMemory', '65536'],
    );
  }
} catch (error) {
  // The compiler has already said what is wrong.
  process.exitCode = error.status ?? 1;
}
