// The first code of a dry run's thread: it replays the program for some ranks, one after another.
import { fileURLToPath } from 'node:url';
import { parentPort, workerData } from 'node:worker_threads';
import type { RankSelector } from '@starloom/coherence';
import { createLogger, isError, toPortable } from '@starloom/diagnostics';
import { codeletModules, isCodelet } from '@starloom/scheduler';
import { loadModule } from '../loader/load-module';
import { MAIN_HAS_RETURNED, mainOf } from '../threads/program';
import { writeOutputDirectly } from '../threads/output';
import { Deliveries } from './dry-network';
import { DryCore, DryRuntime, type Prediction } from './dry-rank';
import type { Batch, BatchOutcome } from './dry-run';

const { job, staffing, tape, first, end } = workerData as Batch;
const flushOutput = writeOutputDirectly();
const deliveries = new Deliveries(job.placement.length);

/** Each real rank has the program's variables to itself, so each replay loads the file anew. */
async function loadFor(rank: number): Promise<Record<string, unknown>> {
  if (rank === first) return loadModule(job.program, job.loader);
  delete require.cache[fileURLToPath(job.program)];
  return loadModule(`${job.program}?rank=${rank}`, job.loader);
}

async function nameCodelets(program: Record<string, unknown>): Promise<void> {
  const others = codeletModules().filter((url) => !url.startsWith(job.program));
  for (const exports of [program, ...(await Promise.all(others.map((url) => loadModule(url, job.loader))))]) {
    for (const [name, value] of Object.entries(exports)) if (isCodelet(value)) value.definition.exportName = name;
  }
}

async function replay(rank: number): Promise<{ prediction: Prediction; hash: number }> {
  // Thousands of ranks would all say the same.
  if (rank > 0) process.stdout._write = process.stderr._write = (_chunk, _encoding, done): void => done();
  const program = await loadFor(rank);
  await nameCodelets(program);
  const { placement, cacheBytes } = job;
  const logger = (): ReturnType<typeof createLogger> => createLogger(rank, job.logLevel, job.logsToTerminal);
  const core = new DryCore({ rank, placement, staffing, cacheBytes, tape, deliveries, createLogger: logger });
  const runtime = new DryRuntime(core);
  if (typeof program.selectRank === 'function') core.selectRanksBy(program.selectRank as RankSelector);
  await mainOf(program, job.program)(runtime, [...job.args]);
  return { prediction: core.end(MAIN_HAS_RETURNED), hash: core.hash };
}

async function run(): Promise<BatchOutcome> {
  const ranks = [];
  for (let rank = first; rank < end; rank++) {
    try {
      ranks.push(await replay(rank));
    } catch (error) {
      return { error: toPortable(isError(error) ? Object.assign(error, { rank }) : error) };
    }
  }
  return { ranks, deliveries };
}

void run().then((outcome) => {
  flushOutput();
  parentPort!.postMessage(outcome);
});
