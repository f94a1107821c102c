import { readFileSync } from 'node:fs';
import type { LoadFnOutput } from 'node:module';
import path from 'node:path';
import { fileURLToPath } from 'node:url';
import type * as Esbuild from 'esbuild';

/** A `.ts` file is an ES module in any folder. It gets `__filename` too, since its project may be CommonJS. */
export function transform(url: string): LoadFnOutput {
  const file = fileURLToPath(url);
  const source = readFileSync(file);
  const isCommonJs = file.endsWith('.cts');
  try {
    const { code } = (require('esbuild') as typeof Esbuild).transformSync(source, {
      loader: 'ts',
      format: isCommonJs ? 'cjs' : 'esm',
      platform: 'node',
      target: `node${process.versions.node}`,
      sourcefile: url,
      sourcemap: 'inline',
      define: { __filename: JSON.stringify(file), __dirname: JSON.stringify(path.dirname(file)) },
    });
    return { format: isCommonJs ? 'commonjs' : 'module', source: code, shortCircuit: true };
  } catch (error) {
    throw syntaxError(file, error as Esbuild.TransformFailure);
  }
}

function syntaxError(file: string, error: Esbuild.TransformFailure): SyntaxError {
  const [{ text, location } = { text: error.message, location: null }] = error.errors ?? [];
  return new SyntaxError(`${file}:${location?.line ?? 1}: ${text}`);
}
