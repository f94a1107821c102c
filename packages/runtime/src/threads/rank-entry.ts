// The first code of a rank's thread: it loads the program, runs its main, and answers the supervisor.
import { parentPort, workerData } from 'node:worker_threads';
import { checkedSelector, type RankSelector } from '@starloom/coherence';
import { UsageError, createLogger, messageOf, toPortable } from '@starloom/diagnostics';
import { packValue, type Region } from '@starloom/memory';
import { codeletModules, findExported, type Definition } from '@starloom/scheduler';
import { ThreadTransport, Topology, openTransport, type Transport } from '@starloom/transport';
import { logLongWaits } from '../diagnosis/long-waits';
import { Respondent } from '../diagnosis/respondent';
import { watchTimeoutSignals } from '../diagnosis/timeouts';
import type { FromRank, RankSetup, ToRank } from '../launching/protocol';
import { loadModule } from '../loader/load-module';
import { RankCore } from '../rank-core';
import { RankRuntime } from '../rank-runtime';
import { writeOutputDirectly } from './output';
import { MAIN_HAS_RETURNED, mainOf } from './program';

const IDLE_REPORT_MS = 100;
/** How long timers and sockets that a program has left behind may keep its rank. */
const LINGER_MS = 1000;

const setup = workerData as RankSetup;
const supervisor = parentPort!;
const flushOutput = writeOutputDirectly();
const expectsTimeout = watchTimeoutSignals();
const exitThread = process.exit.bind(process);
const { job } = setup;
const topology = new Topology(job.placement);
const threads = new ThreadTransport(setup.network, topology.seats[setup.rank]);
let transport: Transport = threads;
const exportsByModule = new Map<string, object>();
const core = new RankCore({
  rank: setup.rank,
  size: topology.size,
  staffing: setup.staffing,
  runsKernels: true,
  doorbell: threads.doorbell,
  connect: (heap) => (transport = openTransport(topology, setup.rank, threads, setup.passage, heap)),
  cacheBytes: job.cacheBytes,
  check: job.check,
  loader: job.loader,
  createLogger: () => createLogger(setup.rank, job.logLevel, job.logsToTerminal),
  probe: setup.probe,
  vet: checkExported,
  onDisagreement: (evidence) => tell({ type: 'disagreed', evidence }),
  onFatal: (error) => tell({ type: 'doomed', error: toPortable(error) }),
});
const runtime = new RankRuntime(core);
const { scheduler } = core;
const coherence = core.members.get(runtime)!;
const respondent = new Respondent(core, tell);

function tell(message: FromRank): void {
  flushOutput();
  supervisor.postMessage(message);
}

function fail(error: unknown): void {
  tell({ type: 'failed', error: toPortable(error) });
}

async function load(url: string): Promise<Record<string, unknown>> {
  const exports = await loadModule(url, job.loader);
  exportsByModule.set(url, exports);
  return exports;
}

/** This thread could run any codelet, but a program that works with one worker must work with several. */
function checkExported({ address }: Definition): void {
  const exports = exportsByModule.get(address.url);
  if (exports) findExported(exports, address);
  else
    void load(address.url)
      .then((late) => findExported(late, address))
      .catch(fail);
}

/** Node emits 'beforeExit' whenever this rank is idle. The timer keeps it alive, and brings the event round again. */
function reportIdle(): void {
  if (!expectsTimeout()) respondent.reportIdle();
  setTimeout(() => {}, IDLE_REPORT_MS);
}

/** Looks at the level first, so that a job which logs nothing never loads the logger. */
function logInDetail(message: string, details: () => object): void {
  if (job.logLevel === 'debug' || job.logLevel === 'trace') runtime.log.debug(details(), message);
}

function started(): Promise<void> {
  return new Promise((start) => {
    supervisor.on('message', (message: ToRank) => {
      if (message.type !== 'start') return respondent.hear(message);
      supervisor.unref();
      start();
    });
    tell({ type: 'ready' });
  });
}

function packResult(result: unknown): Region {
  try {
    return packValue(result);
  } catch (cause) {
    throw new UsageError(
      `What main returned cannot be copied between threads (${messageOf(cause)}). Return plain data.`,
    );
  }
}

async function run(): Promise<void> {
  const program = await load(job.program);
  const main = mainOf(program, job.program);
  const { selectRank } = program;
  if (typeof selectRank === 'function')
    coherence.tasks.selectRank = checkedSelector(selectRank as RankSelector, transport.size);
  await Promise.all(codeletModules().map(load));
  await started();
  process.on('beforeExit', reportIdle);
  logLongWaits(core, () => tell({ type: 'stalled' }));
  logInDetail('The rank has started.', () => ({ process: job.placement[setup.rank], workers: runtime.workers }));
  const returned: unknown = await main(runtime, [...job.args]);
  await core.end(MAIN_HAS_RETURNED);
  await flushed();
  logInDetail('The rank has ended.', () => runtime.stats());
  process.off('beforeExit', reportIdle);
  transport.close();
  tell({ type: 'returned', result: packResult(returned) });
  setInterval(() => {
    if (!process.getActiveResourcesInfo().some((resource) => /^(FS|FileHandle)/.test(resource))) exitThread();
  }, LINGER_MS).unref();
}

/** The last verdict may be held up by a full inbox, and its receivers wait for it. */
async function flushed(): Promise<void> {
  while (transport.backlogged) {
    await new Promise((resolve) => setTimeout(resolve, 1));
    transport.poll(() => {});
  }
}

// On a worker, an exit ends only the kernel's task. Here it would end the rank.
process.exit = (code) => {
  if (scheduler.hostsKernel) throw new Error(`process.exit(${code ?? ''}) was called while a kernel was running.`);
  return exitThread(code ?? process.exitCode);
};
// Node itself ends a thread through that function, after an error that nobody catches.
process.on('uncaughtExceptionMonitor', () => {
  if (process.listenerCount('uncaughtException') === 0) process.exit = exitThread;
});
process.on('exit', flushOutput);
run().catch((error: unknown) => {
  fail(error);
  // Stays until the supervisor ends the job, so that this is not taken for an exit.
  supervisor.on('message', () => {}).ref();
});
