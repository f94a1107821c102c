// What to run, from the command line and hpcg.dat.
import { existsSync } from 'node:fs';
import { Command, InvalidArgumentError } from 'commander';
import { parseOptions } from '@starloom/examples';
import { readDatFile } from './dat-file.js';
import { checkBox, gridFor, mapAxes, type Triple } from './geometry.js';

export interface Settings {
  /** The points of each rank. */
  readonly box: Triple;
  readonly grid: Triple;
  readonly seconds: number;
}

type Options = Partial<Record<'nx' | 'ny' | 'nz' | 'npx' | 'npy' | 'npz' | 'rt', number>>;

const DAT_FILE = 'hpcg.dat';
const DEFAULT_SIDE = 64;

const numberLike = (form: RegExp, what: string) => (text: string) => {
  if (!form.test(text)) throw new InvalidArgumentError(`It must be ${what}.`);
  return Number(text);
};
const count = numberLike(/^\d+$/, 'a whole number');

function describeCommand(): Command {
  const command = new Command('starloom hpcg').argument(
    '[FILE]',
    `settings in the form of ${DAT_FILE} (default: ${DAT_FILE}, if it is here and no side is given)`,
  );
  for (const axis of 'xyz') {
    command.option(`--n${axis} <N>`, `a rank's points along ${axis} (default: the longest given, or 64)`, count);
  }
  for (const axis of 'xyz') command.option(`--np${axis} <N>`, `ranks along ${axis} (default: near a cube)`, count);
  return command.option(
    '--rt <SECONDS>',
    'how long to time it (default: 0, for one set of iterations)',
    numberLike(/^\d+(\.\d+)?$/, 'a number of seconds'),
  );
}

/** Null if only the help was asked for. */
export async function readSettings(args: string[], ranks: number): Promise<Settings | null> {
  const command = describeCommand();
  const options = parseOptions<Options>({ rank: 0 }, command, args);
  if (!options) return null;
  const { nx, ny, nz, npx, npy, npz, rt } = options;
  const sides = [nx, ny, nz].filter((side) => side !== undefined);
  const file = command.args.at(0) ?? (sides.length === 0 && existsSync(DAT_FILE) ? DAT_FILE : undefined);
  const dat = file === undefined ? undefined : await readDatFile(file);
  const otherSide = sides.length > 0 ? Math.max(...sides) : DEFAULT_SIDE;
  const box = mapAxes((axis) => [nx, ny, nz][axis] ?? dat?.box[axis] ?? otherSide);
  checkBox(box);
  const given = mapAxes((axis) => [npx, npy, npz][axis] ?? dat?.grid?.[axis] ?? 0);
  return { box, grid: gridFor(ranks, given), seconds: rt ?? dat?.seconds ?? 0 };
}
