import { readFileSync } from 'node:fs';
import path from 'node:path';
import { fileURLToPath } from 'node:url';
import type * as Esbuild from 'esbuild';

interface Loaded {
  readonly format: 'commonjs' | 'module';
  readonly source: string;
  readonly shortCircuit: true;
}

const esbuild = (): typeof Esbuild => require('esbuild') as typeof Esbuild;

export async function transform(url: string): Promise<Loaded> {
  const source = readFileSync(new URL(url));
  try {
    return loaded(url, await esbuild().transform(source, optionsFor(url)));
  } catch (error) {
    throw syntaxError(url, error as Esbuild.TransformFailure);
  }
}

export function transformSync(url: string): Loaded {
  const source = readFileSync(new URL(url));
  try {
    return loaded(url, esbuild().transformSync(source, optionsFor(url)));
  } catch (error) {
    throw syntaxError(url, error as Esbuild.TransformFailure);
  }
}

const isCommonJs = (url: string): boolean => fileURLToPath(url).endsWith('.cts');

/** A `.ts` file is an ES module in any folder. It gets `__filename` too, since its project may be CommonJS. */
function optionsFor(url: string): Esbuild.TransformOptions {
  const file = fileURLToPath(url);
  return {
    loader: 'ts',
    format: isCommonJs(url) ? 'cjs' : 'esm',
    platform: 'node',
    target: `node${process.versions.node}`,
    sourcefile: url,
    sourcemap: 'inline',
    define: { __filename: JSON.stringify(file), __dirname: JSON.stringify(path.dirname(file)) },
  };
}

function loaded(url: string, { code }: Esbuild.TransformResult): Loaded {
  return { format: isCommonJs(url) ? 'commonjs' : 'module', source: code, shortCircuit: true };
}

function syntaxError(url: string, error: Esbuild.TransformFailure): SyntaxError {
  const [{ text, location } = { text: error.message, location: null }] = error.errors ?? [];
  return new SyntaxError(`${fileURLToPath(url)}:${location?.line ?? 1}: ${text}`);
}
