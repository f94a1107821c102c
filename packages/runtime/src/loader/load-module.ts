import Module, { register } from 'node:module';
import path from 'node:path';
import { pathToFileURL } from 'node:url';
import { UsageError } from '@starloom/diagnostics';
import { LIBRARY_NAME, isTypeScript } from './specifiers';
import { registerSyncHooks } from './sync-hooks';

export interface LoaderOptions {
  /** The program is TypeScript, so even its JavaScript modules may import some. */
  readonly typescript: boolean;
  /** The program has no `starloom` of its own, and imports this one. */
  readonly lendsLibrary: boolean;
}

/** Registered, so that it is seen by whichever copy of the library the module imports. */
const LOADING = Symbol.for('starloom.loading');
const thread = globalThis as { [LOADING]?: number };

/** From there on it prints a warning. Its successor is missing from Node 20. */
const REGISTER_IS_DEPRECATED = parseInt(process.versions.node) >= 26;

let hooked = false;

/** Imports a module of the user's on one of Starloom's threads. A CommonJS module's exports look like any other's. */
export async function loadModule(url: string, options: LoaderOptions): Promise<Record<string, unknown>> {
  // Hooks cost a thread of their own, so plain JavaScript goes without.
  if (!hooked && (options.typescript || options.lendsLibrary || isTypeScript(url))) hook(options);
  thread[LOADING] = (thread[LOADING] ?? 0) + 1;
  try {
    const namespace = (await import(url)) as Record<string, unknown>;
    return { ...namespace, ...(namespace.default as object | undefined) };
  } finally {
    thread[LOADING]--;
  }
}

/** A module that starts threads as it loads would do so again in each of them, without end. */
export function refuseWhileLoading(call: string): void {
  if (!thread[LOADING]) return;
  throw new UsageError(
    `${call} was called while one of Starloom's threads was importing a program or a codelet's module. ` +
      `Keep the call to ${call} in a file that those do not import, and start that with node or tsx, not starloom run.`,
  );
}

function hook(options: LoaderOptions): void {
  hooked = true;
  process.setSourceMapsEnabled(true);
  if (REGISTER_IS_DEPRECATED) registerSyncHooks(options);
  else register(pathToFileURL(path.join(__dirname, 'hooks.js')), { data: options });
  if (options.lendsLibrary) lendToRequire();
}

/** Node 20 has no public hook for `require`. */
function lendToRequire(): void {
  const loader = Module as unknown as {
    _resolveFilename(request: string, parent: unknown, ...rest: unknown[]): string;
  };
  const resolve = loader._resolveFilename.bind(loader);
  loader._resolveFilename = (request, parent, ...rest) =>
    resolve(request, LIBRARY_NAME.test(request) ? module : parent, ...rest);
}
