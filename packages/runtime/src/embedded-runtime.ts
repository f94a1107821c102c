import { fileURLToPath } from 'node:url';
import { DeadlockError, UsageError, listOf, type Logger } from '@starloom/diagnostics';
import { Doorbell } from '@starloom/memory';
import type { Definition, Scheduler } from '@starloom/scheduler';
import { ThreadTransport, createThreadNetwork } from '@starloom/transport';
import type { LocalRuntime } from './api/runtime';
import type { Staffing } from './crew';
import { logLongWaits } from './diagnosis/long-waits';
import type * as Dry from './dry/dry-local';
import type { Observation } from './observing/observation';
import { RankCore } from './rank-core';
import { RankRuntime } from './rank-runtime';

const CLOSED = 'This runtime has been closed. Await your work before you close it.';

/** The checked options of `createRuntime`. */
export interface Embedding {
  readonly staffing: Staffing;
  readonly check: boolean;
  readonly dryRun: boolean;
  /** The files that start the application, which no worker may import. */
  readonly starters: string[];
  readonly logger: () => Logger;
  readonly observation: Observation | undefined;
}

/** The runtimes that have not been closed. */
const open = new Set<Scheduler>();

class EmbeddedRuntime extends RankRuntime {
  readonly #core: RankCore;
  readonly #observation: Observation | undefined;
  #closing: Promise<void> | undefined;

  constructor(core: RankCore, observation: Observation | undefined) {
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

export function embed({ staffing, check, dryRun, starters, logger, observation }: Embedding): LocalRuntime {
  if (dryRun) {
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
