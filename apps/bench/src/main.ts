// npm run bench [-- PATTERN]: measures the rows whose names match, one at a time, and prints a Markdown table.
import { cpus } from 'node:os';
import { CORES, Unavailable } from './commands.js';
import type { Rival, Row, Unit } from './row.js';
import { ROWS } from './rows.js';

const round = (value: number): number => Number(value.toPrecision(3));

const FORMATS: Record<Unit, (value: number) => string> = {
  seconds: (s) => (s < 1e-6 ? `${round(s * 1e9)} ns` : s < 1e-2 ? `${round(s * 1e6)} µs` : `${round(s)} s`),
  gflops: (rate) => `${round(rate)} GFLOP/s`,
  bytes: (bytes) => (bytes < 1e6 ? `${round(bytes)} B` : `${round(bytes / 1e6)} MB`),
  factor: (factor) => `${round(factor)}×`,
  share: (share) => `${(100 * share).toFixed(2)}% of a core`,
};

const print = (...cells: string[]): void => console.log(`| ${cells.join(' | ')} |`);
const verdict = (target: string, met: boolean): string => (met ? `${target}: met` : `${target}: **missed**`);

/** The figure, or why there is none. */
function attempt(measure: () => number): number | string {
  try {
    return measure();
  } catch (error) {
    if (error instanceof Unavailable) return `skipped: ${error.message}`;
    throw error;
  }
}

/** The best figure of each, or why there is none. */
function inTurns(measures: (() => number)[], unit: Unit, rounds: number): (number | string)[] {
  const better = unit === 'gflops' ? Math.max : Math.min;
  let best = measures.map(attempt);
  for (let round = 1; round < rounds; round++) {
    best = best.map((figure, index) => {
      const again = typeof figure === 'string' ? figure : attempt(measures[index]);
      return typeof again === 'string' ? figure : better(figure as number, again);
    });
  }
  return best;
}

function compare(ours: number, theirs: number | string, unit: Unit, { name, target, allowance }: Rival): string[] {
  if (typeof theirs === 'string') return [name, theirs, '', ''];
  const ratio = unit === 'gflops' ? ours / theirs : theirs / ours;
  return [
    name,
    FORMATS[unit](theirs),
    `${round(ratio)}×`,
    allowance !== undefined
      ? verdict(`+ ${FORMATS[unit](allowance)}`, ours <= theirs + allowance)
      : target === undefined
        ? ''
        : verdict(`${target}×`, ratio >= target),
  ];
}

function report({ name, unit, measure, rivals = [], limit, rounds = 1 }: Row): void {
  const [ours, ...theirs] = inTurns([measure, ...rivals.map((rival) => rival.measure)], unit, rounds);
  if (typeof ours === 'string') return print(name, ours, '', '', '', '');
  const format = FORMATS[unit];
  if (limit !== undefined) print(name, format(ours), '', '', '', verdict(format(limit), ours <= limit));
  else if (rivals.length === 0) print(name, format(ours), '', '', '', '');
  rivals.forEach((rival, index) =>
    print(...(index === 0 ? [name, format(ours)] : ['', '']), ...compare(ours, theirs[index], unit, rival)),
  );
}

const pattern = new RegExp(process.argv[2] ?? '', 'i');
console.log(
  `${CORES} cores of ${cpus()[0]?.model}, Node ${process.versions.node}. A ratio above 1 is in Starloom's favour.\n`,
);
print('Workload', 'Starloom', 'Peer', "Peer's figure", 'Ratio', 'Target');
print(...Array.from({ length: 6 }, () => '---'));
for (const row of ROWS) if (pattern.test(row.name)) report(row);
