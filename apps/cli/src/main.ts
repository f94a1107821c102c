#!/usr/bin/env node
import { createRequire } from 'node:module';
import path from 'node:path';
import { Command, InvalidArgumentError } from 'commander';
import type * as Starloom from '@starloom/runtime';
import type * as Host from '@starloom/runtime/host';
import type * as Doctor from './doctor';
import { exitCodeFor, report } from './errors';
import type * as Tables from './tables';

const STUCK_MS = 2000;

function wholeNumber(text: string): number {
  if (/^\d+$/.test(text)) return Number(text);
  throw new InvalidArgumentError('It must be a whole number.');
}

function milliseconds(text: string): number {
  if (Number(text) > 0) return Math.round(1000 * Number(text));
  throw new InvalidArgumentError('It must be a number of seconds.');
}

type JobOptions = Starloom.LaunchOptions & { timeout?: number; joinTimeout?: number };

function launchOptions({ timeout, joinTimeout, ...options }: JobOptions, args: string[]): Starloom.LaunchOptions {
  return {
    ...options,
    ...(timeout && { timeoutMs: timeout }),
    ...(joinTimeout && { joinTimeoutMs: joinTimeout }),
    args,
  };
}

function withJobOptions(command: Command): Command {
  return command
    .option('-n, --ranks <RANKS>', 'the number of ranks (default: one for each process)', wholeNumber)
    .option('--workers <W>', 'kernels that run at once on each rank (default: the cores over the ranks)', wholeNumber)
    .option('--no-cache', 'send data anew for every task that needs it')
    .option('--cache-bytes <BYTES>', "how much a rank may cache of one other's data", wholeNumber)
    .option('--check', 'a slower mode that finds where ranks differ, and kernels that misuse their views')
    .option('--log-level <LEVEL>', 'the least severe entries of rt.log to show (default: info)')
    .option('--no-progress', 'draw no bar on a terminal')
    .option('--report <FILE.html>', 'write a page that shows where the time went')
    .option('--trace <FILE.json>', 'write a trace, for Perfetto or starloom report')
    .option('--graph <FILE.dot>', 'write the task graph, for Graphviz')
    .option(
      '--trace-bytes <BYTES>',
      'the memory for those three, past which events are dropped (default: 128 MiB)',
      wholeNumber,
    )
    .option('--dry-run', "predict each rank's tasks, memory and traffic, with no kernel, data or message")
    .option('--processes <P>', 'processes over which the ranks are dealt in blocks (default: 1)', wholeNumber)
    .option('--ranks-per-process <R>', 'how many ranks each process gets', wholeNumber)
    .option('--placement <LIST>', "each rank's process, such as 0,1,1,0", (text) =>
      text.split(',').map((each) => wholeNumber(each.trim())),
    )
    .option('--transport <NAME>', 'socket or mpi: what carries data between processes (default: socket)')
    .option('--coordinator <HOST:PORT>', 'join a job by hand: where process 0 listens')
    .option('--process-index <I>', 'join a job by hand: which process this is, from 0', wholeNumber)
    .option('--address <ADDRESS>', 'where other hosts reach this process')
    .option('--key-file <FILE>', 'the secret that a job over TCP needs (default: STARLOOM_KEY_FILE, or STARLOOM_KEY)')
    .option('--no-join', 'run a job of its own, even under mpirun, srun or Kubernetes')
    .option('--timeout <SECONDS>', 'how long another host may be silent (default: 20)', milliseconds)
    .option('--join-timeout <SECONDS>', 'how long to wait for every process (default: 120)', milliseconds);
}

const ownLibrary = (): typeof Starloom => require('@starloom/runtime') as typeof Starloom;

/** The program's own copy, if it has one, since that is the one which it will import. */
function libraryFor(file: string): typeof Starloom {
  const requireThere = createRequire(path.resolve(file));
  try {
    requireThere.resolve('starloom');
  } catch {
    return ownLibrary();
  }
  return requireThere('starloom') as typeof Starloom;
}

async function runJob(library: typeof Starloom, file: string | URL, options: Starloom.LaunchOptions): Promise<void> {
  if (!options.dryRun) return void (await library.launch(file, options));
  const predictions = await library.launch(file, { ...options, dryRun: true });
  console.log((require('./tables') as typeof Tables).describePredictions(predictions));
}

const { version } = createRequire(__filename)('starloom/package.json') as { version: string };

const program = new Command('starloom')
  .description('Runs task graphs on threads and ranks.')
  .version(version)
  .enablePositionalOptions();

withJobOptions(program.command('run'))
  .description('run a .ts, .js, .mjs or .cjs program, whose default export is main(rt, args)')
  .argument('<FILE>')
  .argument('[args...]', 'passed to main')
  .passThroughOptions()
  .action(async (file: string, args: string[], options: JobOptions) => {
    await runJob(libraryFor(file), file, launchOptions(options, args));
  });

const example = withJobOptions(program.command('example'))
  .description('run a bundled example, or list them')
  .argument('[NAME]')
  .argument('[args...]', "the example's own options")
  .allowUnknownOption()
  .helpOption(false)
  .action(async (name: string | undefined, args: string[], options: JobOptions) => {
    const { EXAMPLES } = await import('@starloom/examples');
    const { UsageError } = ownLibrary();
    const { detectLauncher } = require('@starloom/runtime/host') as typeof Host;
    const list = [...EXAMPLES].map(([each, { summary }]) => `  ${each.padEnd(12)}${summary}`).join('\n');
    if ([name, ...args].some((arg) => arg === '--help' || arg === '-h')) console.log(example.helpInformation());
    if (name === undefined || name === '--help' || name === '-h') return console.log(`Examples:\n${list}`);
    const found = EXAMPLES.get(name);
    if (!found) throw new UsageError(`There is no example "${name}". The examples are:\n${list}`);
    const placed = options.processes ?? options.placement ?? options.ranksPerProcess ?? detectLauncher();
    if (found.ranks !== null)
      return runJob(ownLibrary(), found.program, {
        ranks: placed ? undefined : found.ranks,
        ...launchOptions(options, args),
      });
    if (options.ranks !== undefined) throw new UsageError(`The ${name} example is an application, and has no ranks.`);
    if (options.dryRun) throw new UsageError(`The ${name} example answers requests, and has no dry run.`);
    const application = (await import(found.program.href)) as {
      default(args: string[], options: Starloom.RuntimeOptions): Promise<void>;
    };
    const { workers, check, logLevel, progress, report: page, trace, graph, traceBytes } = options;
    await application.default(args, { workers, check, logLevel, progress, report: page, trace, graph, traceBytes });
  });

const hpcg = withJobOptions(program.command('hpcg'))
  .description('run the HPCG benchmark')
  .argument('[args...]', "the benchmark's own options")
  .allowUnknownOption()
  .helpOption(false)
  .action(async (args: string[], options: JobOptions) => {
    const { PROGRAM } = await import('@starloom/hpcg');
    if (args.includes('--help') || args.includes('-h')) console.log(hpcg.helpInformation());
    await runJob(ownLibrary(), PROGRAM, launchOptions(options, args));
  });

program
  .command('report')
  .description('make the page of --report from a trace that --trace has saved')
  .argument('<TRACE>')
  .option('-o, --output <FILE.html>', "where to write it (default: the trace's name, ending in .html)")
  .action(async (trace: string, { output }: { output?: string }) => {
    console.log(await ownLibrary().reportFromTrace(trace, output));
  });

program
  .command('doctor')
  .description('show what Starloom finds on this machine, and what to install or change')
  .option('--json', 'print one JSON array')
  .action(async ({ json }: { json?: boolean }) => {
    const { examine, describeChecks } = require('./doctor') as typeof Doctor;
    const checks = await examine(version);
    console.log(json ? JSON.stringify(checks) : describeChecks(checks));
    if (checks.some(({ status }) => status === 'problem')) process.exitCode = 1;
  });

program.parseAsync().catch((error: unknown) => {
  console.error(report(error));
  process.exitCode = exitCodeFor(error);
  // Even process.exit would wait for a rank that is stuck in native code.
  setTimeout(() => process.kill(process.pid, 'SIGKILL'), STUCK_MS).unref();
});
