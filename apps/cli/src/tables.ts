import Table from 'cli-table3';
import { filesize } from 'filesize';
import type { Prediction } from '@starloom/runtime';

const NO_LINES = Object.fromEntries(
  ['top', 'bottom', 'left', 'right', 'mid']
    .flatMap((side) => ['', '-mid', '-left', '-right'].map((part) => [side + part, '']))
    .concat([['middle', '  ']]),
) as Table.TableConstructorOptions['chars'];

export function columns(rows: string[][], colAligns: Table.HorizontalAlignment[] = []): string {
  const table = new Table({ chars: NO_LINES, colAligns, style: { 'padding-left': 0, 'padding-right': 0, border: [] } });
  table.push(...rows);
  return table.toString().replace(/ +$/gm, '');
}

const whole = (count: number): string => count.toLocaleString('en');
const COLUMNS = [
  ['tasks', 'tasks', whole],
  ['memory', 'peakBytes', filesize],
  ['sends', 'messagesSent', whole],
  ['sent', 'bytesSent', filesize],
  ['receives', 'messagesReceived', whole],
  ['received', 'bytesReceived', filesize],
  ['saved by cache', 'bytesSaved', filesize],
] as const;

export function describePredictions(ranks: readonly Prediction[]): string {
  const row = (label: string, figure: (key: (typeof COLUMNS)[number][1]) => number): string[] => [
    label,
    ...COLUMNS.map(([, key, format]) => format(figure(key))),
  ];
  const rows = [
    ['rank', ...COLUMNS.map(([head]) => head)],
    ...ranks.map((rank) => row(String(rank.rank), (key) => rank[key])),
    row('least', (key) => Math.min(...ranks.map((rank) => rank[key]))),
    row('most', (key) => Math.max(...ranks.map((rank) => rank[key]))),
    row('all', (key) => ranks.reduce((sum, rank) => sum + rank[key], 0)),
  ];
  return [
    `Prediction for ${whole(ranks.length)} ${ranks.length === 1 ? 'rank' : 'ranks'}, from a dry run: no kernel has run.`,
    columns(
      rows,
      rows[0].map(() => 'right'),
    ),
    ranks.some(({ collectives }) => collectives > 0) && 'The bytes of collectives are not counted.',
    ranks.some(({ exact }) => !exact) && 'Value handles that kernels write are counted at their last known size.',
  ]
    .filter(Boolean)
    .join('\n');
}
