import uPlot from 'uplot';
import { sumOf } from '../src/collections';
import { Span, type Row, type Summary } from '../src/summary';
import { Mark } from '../src/timeline';
import { percent, time, whole } from '../src/units';
import { GUTTER, axis, type TimeCharts } from './charts';
import { colorOf, element, keyed, resolve } from './dom';

const MAX_ROW_HEIGHT = 34;
const PREFERRED_HEIGHT = 560;
/** A canvas cannot be much taller. */
const MAX_HEIGHT = 4000;
const MIN_LABEL_HEIGHT = 14;
const HOVER_PIXELS = 2;
const MAX_GUTTER_LETTERS = 22;

/** A row, with its place from the top as a share of the chart's height. */
class Lane {
  readonly starts: Float64Array;
  readonly ends: Float64Array;

  constructor(
    readonly row: Row,
    readonly top: number,
    readonly height: number,
  ) {
    this.starts = new Float64Array(row.spans.length / Span.Length);
    this.ends = this.starts.slice();
    for (let index = 0, end = 0; index < this.starts.length; index++) {
      this.starts[index] = end + this.field(index, Span.Gap);
      this.ends[index] = end = this.starts[index] + this.field(index, Span.Duration);
    }
  }

  field(index: number, field: Span): number {
    return this.row.spans[index * Span.Length + field];
  }

  /** The first span that ends at or after `ns`. */
  search(ns: number): number {
    let [low, high] = [0, this.ends.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (this.ends[middle] < ns) low = middle + 1;
      else high = middle;
    }
    return low;
  }
}

/** A row of slices for each worker, drawn on a uPlot chart, which gives it its axes, cursor and zoom. */
export class Timeline {
  private readonly lanes: Lane[];
  private readonly plot: uPlot;
  private readonly tip = element('div.tip');
  private criticalOnly = false;

  constructor(
    charts: TimeCharts,
    into: HTMLElement,
    private readonly summary: Summary,
  ) {
    const weightOf = ({ kind }: Row): number => (kind === 'waiting' ? 0.4 : 1);
    const total = sumOf(summary.rows, weightOf) || 1;
    let above = 0;
    this.lanes = summary.rows.map(
      (row) => new Lane(row, ((above += weightOf(row)) - weightOf(row)) / total, weightOf(row) / total),
    );
    const height = Math.min(total * MAX_ROW_HEIGHT, Math.max(PREFERRED_HEIGHT, Math.min(total * 4, MAX_HEIGHT)));
    const labelled = this.labelledLanes(height);
    const shortened = (text: string): string =>
      text.length > MAX_GUTTER_LETTERS ? `${text.slice(0, MAX_GUTTER_LETTERS - 1)}…` : text;
    this.tip.hidden = true;
    document.body.append(this.tip);
    this.plot = charts.add(
      into,
      {
        height: height + 36,
        legend: { show: false },
        series: [{}, { paths: () => null, points: { show: false } }],
        scales: { y: { dir: -1, range: [0, 1] } },
        axes: [
          { side: 0 },
          axis({
            size: GUTTER,
            grid: { show: false },
            ticks: { show: false },
            splits: () => labelled.map((lane) => lane.top + lane.height / 2),
            values: () => labelled.map(({ row }) => shortened(`rank ${row.rank} · ${row.label}`)),
          }),
        ],
        hooks: { draw: [(plot) => this.draw(plot)], setCursor: [(plot) => this.hover(plot)] },
      },
      [
        [0, Math.max(summary.duration, 1)],
        [0, 1],
      ],
    );
  }

  showCriticalPath(only: boolean): void {
    this.criticalOnly = only;
    this.plot.redraw();
  }

  private labelledLanes(height: number): Lane[] {
    let free = 0;
    return this.lanes.filter(({ row, top, height: own }) => {
      const middle = (top + own / 2) * height;
      return row.kind !== 'waiting' && middle >= free && (free = middle + MIN_LABEL_HEIGHT);
    });
  }

  private colorIn(lane: Lane, index: number): string {
    const { kind } = lane.row;
    if (kind === 'waiting' || kind === 'copies') return kind === 'waiting' ? 'var(--waiting)' : 'var(--other)';
    return lane.field(index, Span.Marks) & Mark.Failed ? 'var(--error)' : colorOf(lane.field(index, Span.Label));
  }

  private draw(plot: uPlot): void {
    const { ctx, bbox } = plot;
    const { min = 0, max = 1 } = plot.scales.x;
    const ratio = uPlot.pxRatio;
    const x = (ns: number): number => bbox.left + ((Math.max(min, Math.min(ns, max)) - min) / (max - min)) * bbox.width;
    const colors: Record<string, string> = {};
    const fill = (color: string, alpha: number): void => {
      ctx.fillStyle = colors[color] ??= resolve(color);
      ctx.globalAlpha = alpha;
    };
    ctx.save();
    Object.assign(ctx, { font: `${11 * ratio}px system-ui, sans-serif`, textAlign: 'left', textBaseline: 'middle' });
    for (const lane of this.lanes) {
      const room = lane.height * bbox.height;
      const margin = Math.min(2 * ratio, room / 6);
      const top = Math.round(bbox.top + lane.top * bbox.height + (lane.row.kind === 'waiting' ? 0 : margin));
      const height = Math.max(1, Math.round(lane.row.kind === 'waiting' ? room / 2.5 : room - 2 * margin));
      const isShown = (index: number): boolean =>
        !this.criticalOnly || (lane.field(index, Span.Marks) & Mark.Critical) !== 0;
      for (let index = lane.search(min), next; lane.starts[index] <= max; index = next) {
        const left = Math.floor(x(lane.starts[index]));
        // What starts in one pixel is drawn as one, as faint as it is sparse, in the colour of its longest.
        let [longest, busy] = [index, 0];
        for (next = index; lane.starts[next] <= max && Math.floor(x(lane.starts[next])) === left; next++) {
          const duration = lane.field(next, Span.Duration);
          busy += (x(lane.ends[next]) - x(lane.starts[next])) * (1 - lane.field(next, Span.Slack) / (duration || 1));
          if (isShown(next) === isShown(longest) ? duration > lane.field(longest, Span.Duration) : isShown(next))
            longest = next;
        }
        const extent = x(lane.ends[next - 1]) - x(lane.starts[index]);
        const width = Math.max(1, Math.floor(x(lane.ends[next - 1])) - left);
        const single = lane.field(longest, Span.Count) === 1;
        fill(this.colorIn(lane, longest), isShown(longest) ? Math.max(0.3, busy / Math.max(extent, 1)) : 0.12);
        ctx.fillRect(left, top, single && width > 4 * ratio ? width - ratio : width, height);
        const label = this.summary.labels[lane.field(longest, Span.Label)];
        const roomy = width > 30 * ratio && height >= MIN_LABEL_HEIGHT * ratio && lane.row.kind !== 'waiting';
        if (!roomy || !single || !isShown(longest) || ctx.measureText(label).width > width - 10 * ratio) continue;
        fill('var(--on-series)', 1);
        ctx.fillText(label, left + 5 * ratio, top + height / 2);
      }
    }
    ctx.restore();
  }

  private hover(plot: uPlot): void {
    const { tip } = this;
    const { left = -1, top = -1 } = plot.cursor;
    const box = plot.over.getBoundingClientRect();
    const lane = left < 0 ? undefined : this.lanes.findLast((each) => each.top * box.height <= top);
    const at = (offset: number): number => plot.posToVal(left + offset, 'x');
    const within = (reach: number): number | undefined => {
      const index = lane!.search(at(-reach));
      return lane!.starts[index] <= at(reach) ? index : undefined;
    };
    const index = lane && (within(0) ?? within(HOVER_PIXELS));
    tip.hidden = index === undefined;
    if (index === undefined) return;
    tip.replaceChildren(...this.describe(lane!, index));
    tip.style.left = `${Math.min(box.left + left + 14, innerWidth - tip.offsetWidth - 24)}px`;
    tip.style.top = `${Math.min(box.top + top + 14, innerHeight - tip.offsetHeight - 8)}px`;
  }

  private describe(lane: Lane, index: number): HTMLElement[] {
    const [duration, label, count, slack, marks] = [Span.Duration, Span.Label, Span.Count, Span.Slack, Span.Marks].map(
      (field) => lane.field(index, field),
    );
    const lines = [
      `rank ${lane.row.rank} · ${lane.row.label}`,
      `${time(duration)}, from ${time(lane.starts[index], Math.max(1, Math.min(duration, lane.starts[index] / 100)))}`,
      count > 1 &&
        `${whole(count)} together, of which this is the longest; they fill ${percent(1 - slack / (duration || 1))}`,
      (marks & Mark.Critical) !== 0 && 'on the critical path',
      (marks & Mark.Failed) !== 0 && 'failed',
      (marks & Mark.Unfinished) !== 0 && 'never ended',
    ];
    return [
      element('b', keyed(this.colorIn(lane, index), this.summary.labels[label])),
      ...lines.filter(Boolean).map((line) => element('div', line)),
    ];
  }
}
