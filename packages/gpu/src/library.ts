import { createRequire } from 'node:module';
import { pathToFileURL } from 'node:url';

export const NO_PACKAGE = 'the webgpu package is not installed. Run: npm install webgpu';

/** The entry of the `webgpu` package: the one that the module at `near` would get, or else Starloom's own. */
export function findLibrary(near: string): string | undefined {
  for (const from of [near, __filename]) {
    try {
      return pathToFileURL(createRequire(from).resolve('webgpu')).href;
    } catch {
      continue;
    }
  }
  return undefined;
}
