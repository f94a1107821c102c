#!/usr/bin/env node
import { createRequire } from 'node:module';
import path from 'node:path';
import { Command } from 'commander';
import type * as Starloom from '@starloom/runtime';
import type * as Host from '@starloom/runtime/host';
import type * as Doctor from './doctor';
import { exitCodeFor, report } from './errors';
import { launchOptions, withJobOptions, type JobOptions } from './job-options';
import type * as Tables from './tables';

const STUCK_MS = 2000;
/** Those of a job's options that an application has too. */
const APPLICATION_OPTIONS = ['workers', 'check', 'logLevel', 'progress', 'report', 'trace', 'graph', 'traceBytes'];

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

/** Runs an example that calls `createRuntime` itself. */
async function runApplication(command: Command, file: URL, args: string[]): Promise<void> {
  const { UsageError } = ownLibrary();
  const misplaced = command.options
    .filter((option) => command.getOptionValueSource(option.attributeName()) === 'cli')
    .find((option) => !APPLICATION_OPTIONS.includes(option.attributeName()));
  if (misplaced) throw new UsageError(`This example is an application, not a job, so it takes no ${misplaced.long}.`);
  const application = (await import(file.href)) as {
    default(args: string[], options: Starloom.RuntimeOptions): Promise<void>;
  };
  const options = Object.fromEntries(APPLICATION_OPTIONS.map((name) => [name, command.getOptionValue(name)]));
  await application.default(args, options);
}

const asksForHelp = (arg: string | undefined): boolean => arg === '--help' || arg === '-h';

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
    if ([name, ...args].some(asksForHelp)) console.log(example.helpInformation());
    if (name === undefined || asksForHelp(name)) return console.log(`Examples:\n${list}`);
    const found = EXAMPLES.get(name);
    if (!found) throw new UsageError(`There is no example "${name}". The examples are:\n${list}`);
    if (found.ranks === null) return runApplication(example, found.program, args);
    const placed = options.processes ?? options.placement ?? options.ranksPerProcess ?? detectLauncher();
    await runJob(ownLibrary(), found.program, {
      ranks: placed ? undefined : found.ranks,
      ...launchOptions(options, args),
    });
  });

const hpcg = withJobOptions(program.command('hpcg'))
  .description('run the HPCG benchmark')
  .argument('[args...]', "the benchmark's own options")
  .allowUnknownOption()
  .helpOption(false)
  .action(async (args: string[], options: JobOptions) => {
    const { PROGRAM } = await import('@starloom/hpcg');
    if (args.some(asksForHelp)) console.log(hpcg.helpInformation());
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
