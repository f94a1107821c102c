import { registerHooks } from 'node:module';
import { pathToFileURL } from 'node:url';
import { transform } from './transform';

const LIBRARY_NAME = /^starloom($|\/)/;
/** From here, that name resolves to this copy. */
const LIBRARY_URL = pathToFileURL(__filename).href;

export function isTypeScript(url: string): boolean {
  return url.startsWith('file:') && /\.[cm]?ts$/.test(new URL(url).pathname);
}

/** Lets this thread load any TypeScript: Node's own stripping refuses enums, and imports that name no file. */
export function hookModules(lendsLibrary: boolean): void {
  registerHooks({
    resolve(specifier, context, next) {
      // `next` would not do, since for `require` it ignores a change of parent.
      if (lendsLibrary && LIBRARY_NAME.test(specifier) && context.parentURL !== LIBRARY_URL)
        return { url: pathToFileURL(require.resolve(specifier)).href, shortCircuit: true };
      try {
        return next(specifier, context);
      } catch (error) {
        for (const alternative of alternativesTo(specifier, context.parentURL)) {
          try {
            return next(alternative, context);
          } catch {
            // The first error is the one that names what the user wrote.
          }
        }
        throw error;
      }
    },
    load: (url, context, next) => (isTypeScript(url) ? transform(url) : next(url, context)),
  });
}

/** What TypeScript may mean by a relative import that names no file: `./a.js` for `./a.ts`, or `./a` for either. */
function alternativesTo(specifier: string, parentUrl = ''): string[] {
  if (!specifier.startsWith('.') || !isTypeScript(parentUrl)) return [];
  if (/\.[cm]?js$/.test(specifier)) return [specifier.replace(/js$/, 'ts')];
  return ['.ts', '.js', '/index.ts', '/index.js'].map((ending) => specifier + ending);
}
