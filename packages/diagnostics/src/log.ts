import type * as Pino from 'pino';
import type * as Pretty from 'pino-pretty';
import { UsageError } from './errors';
import { show } from './wording';

/** A pino logger. */
export type Logger = Pino.Logger;
/** One of pino's levels, from `'trace'` to `'fatal'`, or `'silent'`. */
export type LogLevel = Pino.LevelWithSilent;

const LOG_LEVELS: readonly LogLevel[] = ['trace', 'debug', 'info', 'warn', 'error', 'fatal', 'silent'];

export function checkLogLevel(level: LogLevel | undefined): LogLevel | undefined {
  if (level === undefined || LOG_LEVELS.includes(level)) return level;
  throw new UsageError(`The log level must be one of ${LOG_LEVELS.join(', ')}, not ${show(level)}.`);
}

/** Lines on standard error, each with its rank: JSON, or text if they are bound for a terminal. */
export function createLogger(rank: number, level: LogLevel | undefined, forTerminal: boolean): Logger {
  // Loaded on first use: pino would add a third to the start-up of every thread.
  const { pino } = require('pino') as typeof Pino;
  return pino({ level: level ?? 'info', base: { rank } }, forTerminal ? readably(rank) : process.stderr);
}

function readably(rank: number): Pino.DestinationStream {
  const format = (require('pino-pretty') as typeof Pretty).prettyFactory({
    colorize: !process.env.NO_COLOR,
    ignore: 'rank',
    singleLine: true,
    translateTime: 'SYS:HH:MM:ss.l',
  });
  return { write: (entry) => process.stderr.write(format(entry).replace(/^(?=.)/gm, `rank ${rank} `)) };
}
