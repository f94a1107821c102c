import { pathToFileURL } from 'node:url';

export const LIBRARY_NAME = /^starloom($|\/)/;
/** From here, that name resolves to this copy. */
export const LIBRARY_URL = pathToFileURL(__filename).href;

export function isTypeScript(url: string): boolean {
  return url.startsWith('file:') && /\.[cm]?ts$/.test(new URL(url).pathname);
}

/** What TypeScript may mean by a relative import that names no file: `./a.js` for `./a.ts`, or `./a` for either. */
export function alternativesTo(specifier: string, parentUrl = ''): string[] {
  if (!specifier.startsWith('.') || !isTypeScript(parentUrl)) return [];
  if (/\.[cm]?js$/.test(specifier)) return [specifier.replace(/js$/, 'ts')];
  return ['.ts', '.js', '/index.ts', '/index.js'].map((ending) => specifier + ending);
}
