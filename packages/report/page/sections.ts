import { sumOf } from '../src/collections';
import type { Summary, Traffic } from '../src/summary';
import { bytes, counted, percent, time, whole } from '../src/units';
import { bar, colorOf, element, keyed, section, styled, table } from './dom';

/** Up to this many ranks, the matrix has room for its figures. */
const MAX_SIDE_WITH_FIGURES = 6;
const MAX_SIDE_WITH_HEADS = 16;

export function header({ title, ranks, duration, tasks, shares, traffic, critical }: Summary): HTMLElement {
  const figures = [
    [time(duration), 'from first to last event'],
    [whole(tasks), tasks === 1 ? 'task' : 'tasks'],
    [percent(shares.busy), "of workers' time in kernels"],
    [time(critical.total), 'on the critical path'],
    [bytes(traffic.bytes), `moved in ${counted(traffic.transfers, 'transfer')}`],
  ];
  const workers = sumOf(ranks, (rank) => rank.workers);
  return element(
    'header',
    element('p.note', `Starloom report · ${counted(ranks.length, 'rank')} · ${counted(workers, 'worker')}`),
    element('h1', title),
    element('div.figures', ...figures.map(([figure, what]) => element('div', element('b', figure), what))),
  );
}

export function findings(summary: Summary): HTMLElement {
  const items = summary.findings.map(({ tone, title, text }) =>
    element(`li.${tone}`, element('b', title), element('span', text)),
  );
  return Object.assign(element('ul', ...items), { id: 'findings' });
}

export function timeByCodelet({ codelets }: Summary): HTMLElement {
  const work = sumOf(codelets, (codelet) => codelet.total) || 1;
  const rows = codelets.map(({ name, count: tasks, total: spent, longest }, index) => [
    keyed(colorOf(index), name),
    bar([spent / work, colorOf(index)]),
    ...[time(spent), whole(tasks), time(spent / tasks), time(longest)],
  ]);
  return section(
    'codelets',
    'Time by codelet',
    'The time inside kernels, over all ranks.',
    table(['Codelet', 'Share', 'Time', 'Tasks', 'Mean', 'Longest'], rows),
  );
}

export function shares({ ranks }: Summary): HTMLElement {
  const rows = ranks.map(({ rank, tasks, busy, waiting, idle }) => [
    `rank ${rank}`,
    bar([busy, 'var(--busy)'], [waiting, 'var(--waiting)']),
    ...[busy, waiting, idle].map(percent),
    whole(tasks),
  ]);
  return section(
    'shares',
    'Busy, waiting and idle',
    'A free worker is waiting while its rank has a transfer, a collective or work on a GPU under way.',
    table(['Rank', 'Share', 'Busy', 'Waiting', 'Idle', 'Tasks'], rows),
  );
}

export function devices(summary: Summary): HTMLElement {
  const rows = summary.devices.map(({ rank, label, tasks, busy, copies, copying }) => [
    `rank ${rank} · ${label}`,
    bar([busy, 'var(--busy)'], [copying, 'var(--other)']),
    ...[percent(busy), percent(copying), whole(tasks), whole(copies)],
  ]);
  const heads = ['Device', 'Share', 'Busy', 'Copying', 'Tasks', 'Copies'];
  return section(
    'devices',
    'Devices',
    "Each rank's tasks on a GPU, and its uploads and downloads.",
    table(heads, rows),
  );
}

export function criticalPath({ critical, codelets, duration }: Summary): HTMLElement {
  const rows = codelets
    .map((codelet, index) => ({ ...codelet, color: colorOf(index) }))
    .filter((codelet) => codelet.critical > 0)
    .sort((a, b) => b.critical - a.critical)
    .map(({ name, color, critical: spent }) => [keyed(color, name), bar([spent / critical.total, color]), time(spent)]);
  const note =
    `The longest chain of tasks that wait for each other: ${counted(critical.tasks, 'task')} and ${counted(critical.crossings, 'change')} of rank, ` +
    `${percent(critical.total / (duration || 1))} of the time. The graph has work for ${critical.parallelism.toFixed(1)} workers on average.`;
  return section('critical', 'Critical path', note, table(['Codelet', 'Share', 'Time'], rows));
}

export function cache({ ranks }: Summary): HTMLElement {
  const [saved, received] = [sumOf(ranks, (rank) => rank.bytesSaved), sumOf(ranks, (rank) => rank.bytesReceived)];
  const rows = ranks.map(({ rank, bytesSaved, bytesReceived, cacheHits, cacheEvictions }) => [
    `rank ${rank}`,
    bar([bytesSaved / (bytesSaved + bytesReceived || 1), 'var(--good)']),
    ...[bytes(bytesSaved), bytes(bytesReceived), whole(cacheHits), whole(cacheEvictions)],
  ]);
  const note = `The cache saved ${bytes(saved)}, or ${percent(saved / (saved + received || 1))} of what would have travelled without it.`;
  return section(
    'cache',
    'Cache savings',
    note,
    table(['Rank', 'Share', 'Saved', 'Received', 'Hits', 'Evicted'], rows),
  );
}

export function trafficMatrix({ block, matrix }: Traffic): HTMLElement {
  const side = matrix.length;
  const most = Math.max(1, ...matrix.flat());
  const ranksAt = (index: number): string => (block === 1 ? `rank ${index}` : `${block} ranks from ${index * block}`);
  const head = (index: number): HTMLElement =>
    element('span.head', index % Math.ceil(side / MAX_SIDE_WITH_HEADS) === 0 ? String(index * block) : '');
  const cells = matrix.flatMap((row, source) => [
    head(source),
    ...row.map((moved, dest) => {
      const strength = moved > 0 ? 12 + (88 * moved) / most : 0;
      const cell = element(
        strength > 60 ? 'span.cell.strong' : 'span.cell',
        side <= MAX_SIDE_WITH_FIGURES && moved > 0 && bytes(moved),
      );
      cell.title = `${ranksAt(source)} to ${ranksAt(dest)}: ${bytes(moved)}`;
      return styled(cell, { background: `color-mix(in srgb, var(--busy) ${strength}%, var(--idle))` });
    }),
  ]);
  const height = Math.min(48, Math.floor(320 / side));
  const grid = styled(element('div.matrix', element('span'), ...matrix.map((_, dest) => head(dest)), ...cells), {
    gridTemplate: `18px repeat(${side}, ${height}px) / 32px repeat(${side}, minmax(0, ${side <= MAX_SIDE_WITH_FIGURES ? 96 : 2 * height}px))`,
    gap: side > MAX_SIDE_WITH_HEADS ? '0' : '2px',
  });
  return section(
    'traffic',
    'Traffic between ranks',
    `From the rank of a row to that of a column. The most is ${bytes(most)}.`,
    grid,
  );
}

export function travellers({ handles }: Traffic): HTMLElement {
  const rows = handles.map(({ name, bytes: moved, transfers }) => [
    Object.assign(element('span.keyed', name), { title: name }),
    bar([moved / (handles[0].bytes || 1), 'var(--busy)']),
    bytes(moved),
    whole(transfers),
  ]);
  return section(
    'handles',
    'What travels most',
    'Handles, messages and collectives, by name.',
    table(['Name', '', 'Bytes', 'Transfers'], rows),
  );
}
