// The report's script, which draws the page from the summary in it.
import 'uplot/dist/uPlot.min.css';
import './style.css';
import { most } from '../src/collections';
import type { Summary } from '../src/summary';
import { bytes } from '../src/units';
import { TimeCharts, drawMemory } from './charts';
import { COLORS, colorOf, element, keyed, section } from './dom';
import * as sections from './sections';
import { Timeline } from './timeline';

const summary = JSON.parse(document.getElementById('summary')!.textContent) as Summary;
const { traffic, ranks } = summary;
const charts = new TimeCharts(summary.duration);
const [timelineChart, memoryChart] = [element('div.chart'), element('div.chart')];
const criticalOnly = Object.assign(element('input') as HTMLInputElement, { type: 'checkbox' });

function button(text: string, ariaLabel: string, onclick: () => void): HTMLElement {
  return Object.assign(element('button', text), { ariaLabel, title: ariaLabel, onclick });
}

const tools = element(
  'div.tools',
  element('label', criticalOnly, 'Critical path'),
  button('←', 'Earlier', () => charts.pan(-0.5)),
  button('→', 'Later', () => charts.pan(0.5)),
  button('+', 'Zoom in', () => charts.zoom(0.5)),
  button('−', 'Zoom out', () => charts.zoom(2)),
  button('All', 'Show all', () => charts.reset()),
);
const legend = element(
  'div.legend',
  ...summary.codelets.slice(0, COLORS).map(({ name }, index) => keyed(colorOf(index), name)),
  summary.codelets.length > COLORS && keyed(colorOf(COLORS), 'others'),
  summary.rows.some(({ kind }) => kind === 'waiting') && keyed('var(--waiting)', 'transfers under way'),
);
const peakBytes = most(ranks.map((rank) => rank.peakBytes));

document.title = `${summary.title} · Starloom report`;
document.body.append(
  element(
    'main',
    sections.header(summary),
    sections.findings(summary),
    section(
      'timeline',
      'Timeline',
      'Drag across it or pinch to zoom, and point at a task to see it.',
      tools,
      timelineChart,
      legend,
    ),
    element(
      'div.pairs',
      sections.timeByCodelet(summary),
      sections.criticalPath(summary),
      sections.shares(summary),
      sections.cache(summary),
      ...(traffic.transfers > 0 ? [sections.trafficMatrix(traffic), sections.travellers(traffic)] : []),
    ),
    summary.devices.length > 0 && sections.devices(summary),
    section(
      'memory',
      'Memory over time',
      `Each rank's data and cached copies. The most on one rank is ${bytes(peakBytes)}.`,
      memoryChart,
    ),
  ),
);
const timeline = new Timeline(charts, timelineChart, summary);
criticalOnly.onchange = () => timeline.showCriticalPath(criticalOnly.checked);
drawMemory(charts, memoryChart, summary.memory);
