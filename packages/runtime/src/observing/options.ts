import { accessSync, closeSync, constants, existsSync, openSync, realpathSync, rmSync, statSync } from 'node:fs';
import path from 'node:path';
import { isatty } from 'node:tty';
import { UsageError, checkBoolean, checkInteger, messageOf, show } from '@starloom/diagnostics';

const DEFAULT_TRACE_BYTES = 2 ** 27;
const MIN_TRACE_BYTES = 2 ** 16;
const MAX_TRACE_BYTES = 2 ** 29;

const OUTPUTS = ['trace', 'report', 'graph'] as const;
export const WATCH_OPTIONS = [...OUTPUTS, 'progress', 'traceBytes', 'dryRun'];

/** What to see of a job, under `launch` or `createRuntime`. */
export interface WatchOptions {
  /** Draws a bar on standard error, if that is a terminal, once work has lasted a second. */
  readonly progress?: boolean;
  /** A file for a trace in the Trace Event format, which Perfetto opens. */
  readonly trace?: string;
  /** A file for an HTML page that shows where the time went. */
  readonly report?: string;
  /** A file for the task graph, in Graphviz's DOT. */
  readonly graph?: string;
  /** The memory for the whole job's events, past which they are dropped. The default is 128 MiB. */
  readonly traceBytes?: number;
  /** Replays the submissions with no kernel, data or message, and only counts. */
  readonly dryRun?: boolean;
}

/** What the user wants to see of a job. */
export interface Watch {
  readonly progress: boolean;
  /** Absolute paths. */
  readonly files: Partial<Record<(typeof OUTPUTS)[number], string>>;
  /** 0 if no file is wanted. */
  readonly tapeBytes: number;
}

/** Undefined if there is nothing to see. `inputs` must not be overwritten. */
export function checkWatch(options: WatchOptions, inputs: readonly string[]): Watch | undefined {
  const dryRun = checkBoolean('dryRun', options.dryRun ?? false);
  const progress = checkBoolean('progress', options.progress ?? false) && !dryRun && isatty(2);
  const { traceBytes = DEFAULT_TRACE_BYTES } = options;
  checkInteger('The memory for a trace, in bytes,', traceBytes, MIN_TRACE_BYTES, MAX_TRACE_BYTES);
  const files: Watch['files'] = {};
  for (const what of OUTPUTS.filter((each) => options[each] !== undefined)) {
    if (dryRun && what !== 'graph')
      throw new UsageError(`A dry run has no times, so it cannot give a ${what}. It can give a graph.`);
    files[what] = checkOutput(what, options[what], [...inputs, ...Object.values(files)]);
  }
  const tapeBytes = Object.keys(files).length > 0 ? traceBytes : 0;
  return progress || tapeBytes > 0 ? { progress, files, tapeBytes } : undefined;
}

/** Gives the absolute path of a file that can be written, and leaves the file as it is. */
export function checkOutput(what: string, given: unknown, taken: readonly string[]): string {
  if (typeof given !== 'string' || given === '')
    throw new UsageError(`The ${what} needs the path of a file, not ${show(given)}.`);
  const file = path.resolve(given);
  const refusal = (why: string): UsageError => new UsageError(`The ${what} cannot be written to ${file}: ${why}.`);
  if (taken.map(realPathOf).includes(realPathOf(file))) throw refusal('that file is in use for something else');
  if (given.endsWith(path.sep) || (existsSync(file) && statSync(file).isDirectory())) throw refusal('it is a folder');
  if (!existsSync(path.dirname(file))) throw refusal('its folder does not exist');
  try {
    if (existsSync(file)) {
      accessSync(file, constants.W_OK);
    } else {
      closeSync(openSync(file, 'a'));
      rmSync(realpathSync(file));
    }
  } catch (error) {
    throw refusal(messageOf(error).split(',')[0]);
  }
  return file;
}

function realPathOf(file: string): string {
  return existsSync(file) ? realpathSync(file) : file;
}
