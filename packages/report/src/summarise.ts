import { Names, most, sum, sumOf } from './collections';
import { findingsOf } from './findings';
import type { Codelet, CriticalPath, DeviceSummary, Memory, RankSummary, Row, Summary, Traffic } from './summary';
import { Mark, type Timeline, type Track } from './timeline';

/** With more slices than this, short ones are joined. That gives at most twice as many spans. */
const MAX_SPANS = 100_000;
const MAX_CODELETS = 200;
const MAX_MATRIX_SIDE = 64;
const MAX_HANDLES = 8;
const MAX_MEMORY_LINES = 8;
const MEMORY_STEPS = 600;

const byName = (a: { name: string }, b: { name: string }): number => Number(a.name > b.name) - Number(a.name < b.name);

export function summarise(timeline: Timeline): Summary {
  const working = timeline.tracks.filter(({ hasTasks }) => hasTasks);
  const durations = new Float64Array(sumOf(working, ({ starts }) => starts.length));
  working.reduce((at, track) => (durations.set(track.durations, at), at + track.durations.length), 0);
  const codelets = codeletsOf(timeline, working);
  const labels = new Names();
  for (const { name } of codelets) labels.numberOf(name);
  const ranks = ranksOf(timeline);
  const workers = sumOf(ranks, (rank) => rank.workers) || 1;
  const share = (key: 'busy' | 'waiting' | 'idle'): number =>
    sumOf(ranks, (rank) => rank[key] * rank.workers) / workers;
  const summary = {
    title: timeline.title,
    duration: timeline.duration,
    tasks: durations.length,
    medianTask: durations.sort()[durations.length >> 1] ?? 0,
    shares: { busy: share('busy'), waiting: share('waiting'), idle: share('idle') },
    codelets,
    ranks,
    devices: devicesOf(timeline),
    rows: rowsOf(timeline, (name) => labels.numberOf(timeline.names[name])),
    labels: labels.list,
    critical: criticalPathOf(working, codelets),
    traffic: trafficOf(timeline),
    memory: memoryOf(timeline),
  };
  return { ...summary, findings: findingsOf(summary, timeline) };
}

function codeletsOf({ names }: Timeline, working: readonly Track[]): Codelet[] {
  const found = new Map<number, Codelet>();
  for (const track of working) {
    track.durations.forEach((duration, index) => {
      const name = track.names[index];
      const codelet = found.getOrInsertComputed(name, () => ({
        name: names[name],
        count: 0,
        total: 0,
        longest: 0,
        critical: 0,
      }));
      codelet.count++;
      codelet.total += duration;
      codelet.longest = Math.max(codelet.longest, duration);
      if (track.marks[index] & Mark.Critical) codelet.critical += duration;
    });
  }
  const all = [...found.values()].sort((a, b) => b.total - a.total || byName(a, b));
  if (all.length <= MAX_CODELETS) return all;
  const rest = all.splice(MAX_CODELETS - 1);
  const [count, total, critical] = (['count', 'total', 'critical'] as const).map((key) =>
    sumOf(rest, (each) => each[key]),
  );
  return [
    ...all,
    { name: `${rest.length} more`, count, total, critical, longest: most(rest.map(({ longest }) => longest)) },
  ];
}

/** The time during which both tracks have a slice. */
function overlap(a: Track, b: Track): number {
  let total = 0;
  for (let i = 0, j = 0; i < a.starts.length && j < b.starts.length;) {
    const [aEnd, bEnd] = [a.starts[i] + a.durations[i], b.starts[j] + b.durations[j]];
    total += Math.max(0, Math.min(aEnd, bEnd) - Math.max(a.starts[i], b.starts[j]));
    if (aEnd < bEnd) i++;
    else j++;
  }
  return total;
}

/** A free worker is waiting if its rank has a transfer, a message or a collective under way, and else is idle. */
function ranksOf({ ranks, tracks, transfers, memory, duration }: Timeline): RankSummary[] {
  const own = ranks.map(() => ({ tracks: [] as Track[], bytesSent: 0, bytesReceived: 0 }));
  for (const track of tracks) own[track.rank].tracks.push(track);
  for (const { source, dest, bytes } of transfers) {
    own[source].bytesSent += bytes;
    own[dest].bytesReceived += bytes;
  }
  return ranks.flatMap((facts, rank) => {
    if (!facts) return [];
    const { tracks: all, ...traffic } = own[rank];
    const { workers, cacheHits, bytesSaved, cacheEvictions } = facts;
    const timeIn = (some: Track[]): number => sumOf(some, ({ durations }) => sum(durations));
    const [threads, waits] = ['worker', 'waiting'].map((wanted) => all.filter(({ kind }) => kind === wanted));
    const working = all.filter(({ hasTasks }) => hasTasks);
    const capacity = workers * duration || 1;
    const busy = Math.min(timeIn(threads) / capacity, 1);
    const free = workers * timeIn(waits) - sum(waits.flatMap((wait) => threads.map((thread) => overlap(wait, thread))));
    const waiting = Math.max(0, Math.min(free / capacity, 1 - busy));
    const counts = { tasks: sumOf(working, ({ starts }) => starts.length), work: timeIn(working) };
    const peakBytes = most(memory[rank].map(({ bytes }) => bytes));
    const idle = Math.max(0, 1 - busy - waiting);
    return {
      rank,
      workers,
      ...counts,
      busy,
      waiting,
      idle,
      ...traffic,
      cacheHits,
      bytesSaved,
      cacheEvictions,
      peakBytes,
    };
  });
}

function devicesOf({ tracks, duration }: Timeline): DeviceSummary[] {
  const copiesByRank = new Map(tracks.filter(({ kind }) => kind === 'copies').map((track) => [track.rank, track]));
  return tracks
    .filter(({ kind }) => kind === 'device')
    .map(({ rank, label, durations }) => {
      const copies = copiesByRank.get(rank)?.durations ?? [];
      const [busy, copying] = [durations, copies].map((each) => sum(each) / (duration || 1));
      return { rank, label, tasks: durations.length, busy, copies: copies.length, copying };
    });
}

function rowsOf({ tracks, duration }: Timeline, labelOf: (name: number) => number): Row[] {
  const crowded = tracks.filter(({ starts }) => starts.length > MAX_SPANS / tracks.length).length;
  const fits = sumOf(tracks, ({ starts }) => starts.length) <= MAX_SPANS;
  const grain = fits ? -1 : (duration * crowded) / MAX_SPANS;
  return tracks.map(({ rank, kind, label, starts, durations, names, marks }) => {
    const limit = starts.length > MAX_SPANS / tracks.length ? grain : -1;
    const spans: number[] = [];
    for (let first = 0, end = 0, next; first < starts.length; first = next) {
      let [longest, busy, allMarks] = [first, durations[first], marks[first]];
      for (next = first + 1; starts[next] + durations[next] - starts[first] <= limit; next++) {
        if (durations[next] > durations[longest]) longest = next;
        busy += durations[next];
        allMarks |= marks[next];
      }
      const length = starts[next - 1] + durations[next - 1] - starts[first];
      spans.push(starts[first] - end, length, labelOf(names[longest]), next - first, length - busy, allMarks);
      end = starts[first] + length;
    }
    return { rank, kind, label, spans };
  });
}

function criticalPathOf(working: readonly Track[], codelets: readonly Codelet[]): CriticalPath {
  const steps: { start: number; rank: number }[] = [];
  for (const { rank, starts, marks } of working)
    marks.forEach((mark, index) => mark & Mark.Critical && steps.push({ start: starts[index], rank }));
  steps.sort((a, b) => a.start - b.start);
  const total = sumOf(codelets, ({ critical }) => critical);
  return {
    tasks: steps.length,
    total,
    crossings: steps.filter(({ rank }, index) => index > 0 && rank !== steps[index - 1].rank).length,
    parallelism: total > 0 ? sumOf(codelets, (codelet) => codelet.total) / total : 0,
  };
}

function trafficOf({ transfers, ranks, names }: Timeline): Traffic {
  const block = Math.ceil(ranks.length / MAX_MATRIX_SIDE) || 1;
  const side = Math.ceil(ranks.length / block);
  const matrix = Array.from({ length: side }, () => Array<number>(side).fill(0));
  const handles = new Map<number, Traffic['handles'][number]>();
  const journeys = new Map<string, number>();
  for (const { source, dest, kind, name, bytes } of transfers) {
    matrix[Math.floor(source / block)][Math.floor(dest / block)] += bytes;
    const handle = handles.getOrInsertComputed(name, () => ({ name: names[name], transfers: 0, bytes: 0, repeats: 0 }));
    const journey = `${name} ${source} ${dest}`;
    const repeats = (journeys.get(journey) ?? 0) + 1;
    journeys.set(journey, repeats);
    handle.transfers++;
    handle.bytes += bytes;
    if (kind === 'handle') handle.repeats = Math.max(handle.repeats, repeats);
  }
  const sorted = [...handles.values()].sort((a, b) => b.bytes - a.bytes || b.transfers - a.transfers || byName(a, b));
  return {
    transfers: transfers.length,
    bytes: sum(matrix.flat()),
    block,
    matrix,
    handles: sorted.slice(0, MAX_HANDLES),
  };
}

function memoryOf({ memory, duration }: Timeline): Memory {
  const times = Array.from({ length: MEMORY_STEPS + 1 }, (_, step) => Math.round((step * duration) / MEMORY_STEPS));
  const byRank = memory.map((samples) => {
    let [next, held] = [0, 0];
    return times.map((_, step) => {
      let peak = held;
      for (; next < samples.length && samples[next].time < (times[step + 1] ?? Infinity); next++)
        peak = Math.max(peak, (held = samples[next].bytes));
      return peak;
    });
  });
  if (byRank.length <= MAX_MEMORY_LINES)
    return { times, series: byRank.map((bytes, rank) => ({ label: `rank ${rank}`, bytes })) };
  const over = (fold: (column: number[]) => number): number[] =>
    times.map((_, step) => fold(byRank.map((bytes) => bytes[step])));
  return {
    times,
    series: [
      { label: 'fullest rank', bytes: over(most) },
      { label: 'mean', bytes: over((column) => Math.round(sum(column) / column.length)) },
    ],
  };
}
