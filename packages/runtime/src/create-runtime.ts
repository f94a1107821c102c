import { realpathSync } from 'node:fs';
import path from 'node:path';
import { isatty } from 'node:tty';
import { fileURLToPath } from 'node:url';
import callsites from 'callsites';
import {
  DeadlockError,
  UsageError,
  checkBoolean,
  checkLogLevel,
  checkOptions,
  createLogger,
  listOf,
  type LogLevel,
  type Logger,
} from '@starloom/diagnostics';
import { Doorbell } from '@starloom/memory';
import type { Definition, Scheduler } from '@starloom/scheduler';
import { ThreadTransport, createThreadNetwork } from '@starloom/transport';
import type { LocalRuntime } from './api/runtime';
import { staff } from './crew';
import { logLongWaits } from './diagnosis/long-waits';
import type * as Dry from './dry/dry-local';
import { refuseWhileLoading } from './loader/load-module';
import type * as Observing from './observing/observation';
import { WATCH_OPTIONS, checkWatch, type WatchOptions } from './observing/options';
import { RankCore } from './rank-core';
import { RankRuntime } from './rank-runtime';

const CLOSED = 'This runtime has been closed. Await your work before you close it.';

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

/** The runtimes that have not been closed. */
const open = new Set<Scheduler>();

class EmbeddedRuntime extends RankRuntime {
  readonly #core: RankCore;
  readonly #observation: Observing.Observation | undefined;
  #closing: Promise<void> | undefined;

  constructor(core: RankCore, observation: Observing.Observation | undefined) {
    super(core);
    this.#core = core;
    this.#observation = observation;
  }

  close(): Promise<void> {
    if (this.#closing) return this.#closing;
    const core = this.#core;
    const ended = core.end(CLOSED).finally(() => forget(core.scheduler));
    return (this.#closing = this.#observation?.endWith(ended) ?? ended);
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }
}

/** One rank inside an ordinary application. Kernels never run on the caller's thread. */
export async function createRuntime(options: RuntimeOptions = {}): Promise<LocalRuntime> {
  const caller = callsites()[1]?.getFileName();
  refuseWhileLoading('createRuntime');
  checkOptions('createRuntime', options, ['workers', 'logger', 'logLevel', 'check', ...WATCH_OPTIONS]);
  const check = checkBoolean('check', options.check ?? false);
  const starters = [caller, ...entryScript()].filter((file) => file != null).map(toPath);
  const staffing = staff({ workers: options.workers, check }, 1, false);
  const level = checkLogLevel(options.logLevel);
  const logger = (): Logger =>
    options.logger?.child({ rank: 0 }, level && { level }) ?? createLogger(0, level, isatty(2));
  const watch = checkWatch(options, starters);
  const title = path.basename(starters.at(-1) ?? 'node');
  const observation =
    watch && new (require('./observing/observation') as typeof Observing).Observation(watch, title, 1);
  if (options.dryRun) {
    const { dryLocalRuntime } = require('./dry/dry-local') as typeof Dry;
    return dryLocalRuntime(staffing, logger, observation, CLOSED) as unknown as LocalRuntime;
  }
  const core: RankCore = new RankCore({
    rank: 0,
    size: 1,
    staffing,
    probe: observation?.probesFor(staffing)[0],
    runsKernels: false,
    doorbell: new Doorbell(new Int32Array(new SharedArrayBuffer(4))),
    connect: () => {
      const transport = new ThreadTransport(createThreadNetwork(1), 0);
      core.observers.events.once('close', () => transport.close());
      return transport;
    },
    cacheBytes: 0,
    check,
    loader: { typescript: false, lendsLibrary: false },
    createLogger: logger,
    vet: (definition) => refuseStarter(definition, starters),
    onDisagreement: ({ text }) => abandon(scheduler, new UsageError(text)),
    onFatal: (error) => abandon(scheduler, error),
  });
  const { scheduler } = core;
  remember(scheduler);
  logLongWaits(core);
  return new EmbeddedRuntime(core, observation) as unknown as LocalRuntime;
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

function refuseStarter({ address, name }: Definition, starters: string[]): void {
  const file = fileURLToPath(address.url);
  if (!starters.includes(file)) return;
  throw new UsageError(
    `Codelet "${name}" is defined in ${file}, which also starts the application or calls createRuntime. Each worker ` +
      "imports a codelet's module, and would run that file again. Move the codelets to a module of their own.",
  );
}

function remember(scheduler: Scheduler): void {
  if (open.size === 0) process.on('beforeExit', endStalled).on('exit', reportUnobserved);
  open.add(scheduler);
}

function forget(scheduler: Scheduler): void {
  open.delete(scheduler);
  if (open.size === 0) process.off('beforeExit', endStalled).off('exit', reportUnobserved);
}

/** Running kernels keep the process alive, so what is still pending now can never finish. */
function endStalled(): void {
  for (const scheduler of open) {
    if (scheduler.pending === 0 || scheduler.abandoned) continue;
    if (scheduler.ease()) continue;
    const stalls = listOf(scheduler.describeStalls(), '; and for ');
    abandon(scheduler, new DeadlockError(`Nothing can go on. Rank 0 waits for ${stalls}.`));
  }
}

/** An error that no waiter hears is kept for the exit. */
function abandon(scheduler: Scheduler, error: unknown): void {
  if (!scheduler.abandon(error)) scheduler.failures.raise(error);
}

function reportUnobserved(): void {
  for (const scheduler of open) {
    const [first] = scheduler.failures.takeAccount().unobserved;
    if (!first) continue;
    console.error(first.error);
    process.exitCode ||= 1;
  }
}
