// Module hooks for `module.register`, which runs them on a thread of their own.
import type { InitializeHook, LoadHook, ResolveHook } from 'node:module';
import type { LoaderOptions } from './load-module';
import { LIBRARY_NAME, LIBRARY_URL, alternativesTo, isTypeScript } from './specifiers';
import { transform } from './transform';

let lendsLibrary = false;

export const initialize: InitializeHook<LoaderOptions> = (options) => {
  ({ lendsLibrary } = options);
};

export const resolve: ResolveHook = async (specifier, context, next) => {
  if (lendsLibrary && LIBRARY_NAME.test(specifier)) return next(specifier, { ...context, parentURL: LIBRARY_URL });
  try {
    return await next(specifier, context);
  } catch (error) {
    for (const alternative of alternativesTo(specifier, context.parentURL)) {
      const found = await Promise.resolve(next(alternative, context)).catch(() => null);
      if (found) return found;
    }
    throw error;
  }
};

export const load: LoadHook = (url, context, next) => (isTypeScript(url) ? transform(url) : next(url, context));
