import { setSourceMapsSupport } from 'node:module';
import { UsageError } from '@starloom/diagnostics';
import { hookModules, isTypeScript } from './hooks';

export interface LoaderOptions {
  /** The program is TypeScript, so even its JavaScript modules may import some. */
  readonly typescript: boolean;
  /** The program has no `starloom` of its own, and imports this one. */
  readonly lendsLibrary: boolean;
}

/** Registered, so that it is seen by whichever copy of the library the module imports. */
const LOADING = Symbol.for('starloom.loading');
const thread = globalThis as { [LOADING]?: number };

let hooked = false;

/** Imports a module of the user's on one of Starloom's threads. A CommonJS module's exports look like any other's. */
export async function loadModule(url: string, options: LoaderOptions): Promise<Record<string, unknown>> {
  // Hooks and source maps slow every import, so plain JavaScript goes without.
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

function hook({ lendsLibrary }: LoaderOptions): void {
  hooked = true;
  setSourceMapsSupport(true, { nodeModules: true, generatedCode: true });
  hookModules(lendsLibrary);
}
