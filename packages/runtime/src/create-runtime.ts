import { realpathSync } from 'node:fs';
import path from 'node:path';
import { isatty } from 'node:tty';
import { fileURLToPath } from 'node:url';
import { getCallSites } from 'node:util';
import {
  checkBoolean,
  checkLogLevel,
  checkOptions,
  createLogger,
  type LogLevel,
  type Logger,
} from '@starloom/diagnostics';
import type { LocalRuntime } from './api/runtime';
import { staff } from './crew';
import type * as Embedded from './embedded-runtime';
import { refuseWhileLoading } from './loader/load-module';
import type * as Observing from './observing/observation';
import { WATCH_OPTIONS, checkWatch, type WatchOptions } from './observing/options';

/** For `createRuntime`. */
export interface RuntimeOptions extends WatchOptions {
  /** How many kernels run at once. The default is the number of usable cores. */
  readonly workers?: number;
  /** A pino logger, of which `rt.log` will be a child. */
  readonly logger?: Logger;
  /** The least severe entries of `rt.log` to show. */
  readonly logLevel?: LogLevel;
  /** A slower mode that finds kernels that misuse their views. */
  readonly check?: boolean;
}

/** One rank inside an ordinary application. Kernels never run on the caller's thread. */
export async function createRuntime(options: RuntimeOptions = {}): Promise<LocalRuntime> {
  const caller = getCallSites(2).at(1)?.scriptName;
  refuseWhileLoading('createRuntime');
  checkOptions('createRuntime', options, ['workers', 'logger', 'logLevel', 'check', ...WATCH_OPTIONS]);
  const check = checkBoolean('check', options.check ?? false);
  const starters = [...(caller ? [caller] : []), ...entryScript()].map(toPath);
  const staffing = staff({ workers: options.workers, check }, 1, false);
  const level = checkLogLevel(options.logLevel);
  const logger = (): Logger =>
    options.logger?.child({ rank: 0 }, level && { level }) ?? createLogger(0, level, isatty(2));
  const watch = checkWatch(options, starters);
  const title = path.basename(starters.at(-1) ?? 'node');
  const observation =
    watch && new (require('./observing/observation') as typeof Observing).Observation(watch, title, 1);
  // Loaded only here, since each worker imports this module too, through the codelets'.
  const { embed } = require('./embedded-runtime') as typeof Embedded;
  return embed({ staffing, check, dryRun: options.dryRun ?? false, starters, logger, observation });
}

function entryScript(): string[] {
  try {
    return [realpathSync(require.resolve(path.resolve(process.argv[1])))];
  } catch {
    // There is none under `node -e` or in the REPL.
    return [];
  }
}

function toPath(file: string): string {
  return file.startsWith('file:') ? fileURLToPath(file) : file;
}
