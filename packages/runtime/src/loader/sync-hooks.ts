// The same hooks for `module.registerHooks`, which runs them on the importing thread.
import Module, {
  type LoadFnOutput,
  type LoadHookContext,
  type ResolveFnOutput,
  type ResolveHookContext,
} from 'node:module';
import type { LoaderOptions } from './load-module';
import { LIBRARY_NAME, LIBRARY_URL, alternativesTo, isTypeScript } from './specifiers';
import { transformSync } from './transform';

type Hook<Context, Output> = (
  name: string,
  context: Context,
  next: (name: string, context: Context) => Output,
) => Output;

/** Node 20's types do not have it. */
interface Registrar {
  registerHooks(hooks: {
    resolve: Hook<ResolveHookContext, ResolveFnOutput>;
    load: Hook<LoadHookContext, LoadFnOutput>;
  }): void;
}

export function registerSyncHooks({ lendsLibrary }: LoaderOptions): void {
  (Module as unknown as Registrar).registerHooks({
    resolve(specifier, context, next) {
      if (lendsLibrary && LIBRARY_NAME.test(specifier)) return next(specifier, { ...context, parentURL: LIBRARY_URL });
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
    load: (url, context, next) => (isTypeScript(url) ? transformSync(url) : next(url, context)),
  });
}
