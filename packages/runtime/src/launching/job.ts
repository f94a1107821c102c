import { realpathSync, statSync } from 'node:fs';
import { createRequire } from 'node:module';
import path from 'node:path';
import { isatty } from 'node:tty';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { defaultCacheBytes } from '@starloom/coherence';
import { UsageError, checkBoolean, checkInteger, checkLogLevel, show } from '@starloom/diagnostics';
import { checkWorkers } from '../crew';
import { isTypeScript } from '../loader/hooks';
import type { LaunchOptions } from './launch';
import type { Job } from './protocol';

const DEFAULT_TIMEOUT_MS = 20_000;
const DEFAULT_JOIN_TIMEOUT_MS = 120_000;
const MIN_TIMEOUT_MS = 100;
const MAX_TIMEOUT_MS = 2 ** 31 - 1;

/** Checks the options that reach the ranks, and fills in their defaults. */
export function describeJob(program: unknown, placement: number[], options: LaunchOptions): Job {
  const { args = [], cache = true, logLevel, workers, transport = 'socket' } = options;
  const cacheBytes = checkInteger(
    'cacheBytes',
    options.cacheBytes ?? defaultCacheBytes(placement.length),
    0,
    Number.MAX_SAFE_INTEGER,
  );
  if (!Array.isArray(args) || args.some((arg) => typeof arg !== 'string')) {
    throw new UsageError(`"args" must be an array of strings, not ${show(args)}.`);
  }
  if (transport !== 'socket' && transport !== 'mpi')
    throw new UsageError(`The transport must be 'socket' or 'mpi', not ${show(transport)}.`);
  const file = programFile(program);
  const url = pathToFileURL(file).href;
  return {
    program: url,
    args,
    placement,
    workers: workers === undefined ? undefined : checkWorkers(workers),
    cacheBytes: checkBoolean('cache', cache) ? cacheBytes : 0,
    check: checkBoolean('check', options.check ?? false),
    logLevel: checkLogLevel(logLevel),
    logsToTerminal: isatty(2),
    loader: { typescript: isTypeScript(url), lendsLibrary: needsOurLibrary(file) },
    transport,
    timeoutMs: checkTimeout('The time-out', options.timeoutMs ?? DEFAULT_TIMEOUT_MS),
    joinTimeoutMs: checkTimeout('The time-out for joining', options.joinTimeoutMs ?? DEFAULT_JOIN_TIMEOUT_MS),
  };
}

function checkTimeout(what: string, timeoutMs: number): number {
  return checkInteger(`${what} in milliseconds`, timeoutMs, MIN_TIMEOUT_MS, MAX_TIMEOUT_MS);
}

function programFile(program: unknown): string {
  const text = typeof program === 'string' ? program : (program as URL | null | undefined)?.href;
  if (typeof text !== 'string')
    throw new UsageError(`launch takes a program's path or file URL, not ${show(program)}.`);
  const file = text.startsWith('file:') ? fileURLToPath(text) : path.resolve(text);
  if (!statSync(file, { throwIfNoEntry: false })?.isFile())
    throw new UsageError(`There is no program file at ${file}.`);
  return realpathSync(file);
}

function needsOurLibrary(file: string): boolean {
  const resolveFrom = (from: string): string | undefined => {
    try {
      return createRequire(from).resolve('starloom');
    } catch {
      return undefined;
    }
  };
  const ours = resolveFrom(__filename);
  // The bundled examples import the library by relative paths.
  return ours !== undefined && resolveFrom(file) === undefined && !file.startsWith(path.join(ours, '../..') + path.sep);
}
