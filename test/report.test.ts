import { readFileSync, statSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { pathToFileURL } from 'node:url';
import { chromium } from 'playwright-core';
import { launch, reportFromTrace } from 'starloom';
import { ROOT, STACK_FRAME, starloom } from './support/processes';
import { WATCHED, outputs, summaryIn } from './support/traces';
import { available, hasCommand } from './support/transports';

/** A trace of version 1, as users have saved them. Each rank has one worker. Times are in microseconds. */
function savedTrace({ ranks = 2, duration = 1000, tasks = [], waits = [], transfers = [] }) {
  const facts = { process: 0, workers: 1, cacheHits: 3, bytesSaved: 3000, cacheEvictions: 0 };
  const all = [...Array(ranks).keys()];
  const track = (kind, base) => (rank) => ({
    ph: 'M',
    name: 'thread_name',
    pid: rank + 1,
    tid: base + rank,
    args: { name: kind, kind },
  });
  const traceEvents = [
    ...all.map(track('worker', 1000)),
    ...all.map(track('waiting', 2000)),
    ...tasks.map(([rank, name, ts, dur, critical]) => ({
      ph: 'X',
      cat: 'task',
      pid: rank + 1,
      tid: 1000 + rank,
      name,
      ts,
      dur,
      args: { critical },
    })),
    ...waits.map(([rank, ts, dur]) => ({
      ph: 'X',
      cat: 'waiting',
      pid: rank + 1,
      tid: 2000 + rank,
      name: 'waiting',
      ts,
      dur,
    })),
    ...transfers.map(([from, to, name, bytes], ts) => ({
      ph: 'X',
      cat: 'receive',
      pid: to + 1,
      tid: 3000 + to,
      name,
      ts,
      dur: 0.001,
      args: { from, to, bytes },
    })),
    { ph: 'C', name: 'memory', pid: 1, ts: 10, args: { bytes: 5000 } },
  ];
  const starloom = {
    version: 1,
    title: 'saved',
    durationNs: 1000 * duration,
    failure: null,
    droppedEvents: 0,
    ranks: all.map(() => facts),
  };
  return JSON.stringify({ displayTimeUnit: 'ns', otherData: { starloom }, traceEvents });
}

async function pageOf(text) {
  const { trace } = outputs();
  writeFileSync(trace, text);
  return reportFromTrace(trace);
}

const BALANCED = {
  tasks: [
    [0, 'solve', 0, 500, true],
    [0, 'update', 500, 400],
    [1, 'update', 0, 100],
    [1, 'solve', 200, 700, true],
  ],
  waits: [[1, 50, 110]],
  transfers: [[0, 1, 'x', 1000]],
};

// Release 0.1.0 wrote the file, so it must never be changed. A new version of the format gets a file beside it.
test('a trace of version 1 still opens, with all that it holds', async () => {
  const { report } = outputs();
  const summary = summaryIn(await reportFromTrace(path.join(ROOT, 'test/traces/version-1.json'), report));
  expect(summary).toMatchObject({
    title: 'sample.mjs',
    duration: 182_872_715,
    codelets: [
      { name: 'add', count: 3, total: 6_877_248, longest: 2_381_105 },
      { name: 'double', count: 1, total: 3_028_809 },
      { name: 'explode', count: 1, total: 655_439 },
    ],
    ranks: [
      { workers: 1, tasks: 2, waiting: expect.closeTo(0.889, 3), bytesSent: 405, cacheHits: 0, peakBytes: 896 },
      { workers: 1, tasks: 3, waiting: expect.closeTo(0.828, 3), bytesSent: 424, cacheHits: 1, bytesSaved: 400 },
    ],
    devices: [{ rank: 0, label: expect.stringMatching(/^GPU llvmpipe/), tasks: 1, copies: 2 }],
    critical: { tasks: 5, total: 10_561_496, crossings: 3 },
    traffic: {
      handles: [
        { name: 'x', bytes: 400, repeats: 1 },
        { name: 'y', bytes: 400, repeats: 1 },
        { name: 'broadcast', bytes: 24, repeats: 0 },
        { name: 'the Uint8Array of 5', bytes: 5, repeats: 0 },
      ],
    },
  });
  expect(summary.findings[0].text).toBe('Task "explode" failed on rank 1, using handle "y": boom');
  const CRITICAL_AND_FAILED = 3;
  expect(summary.rows.findLast(({ kind }) => kind === 'worker').spans.at(-1)).toBe(CRITICAL_AND_FAILED);
});

test('the figures of a saved trace', async () => {
  expect(summaryIn(await pageOf(savedTrace(BALANCED)))).toMatchObject({
    tasks: 4,
    codelets: [
      { name: 'solve', count: 2, total: 1_200_000, longest: 700_000 },
      { name: 'update', count: 2, total: 500_000, critical: 0 },
    ],
    ranks: [
      { busy: 0.9, waiting: 0, idle: expect.closeTo(0.1), bytesSent: 1000, peakBytes: 5000 },
      { busy: 0.8, waiting: 0.06, idle: expect.closeTo(0.14), bytesReceived: 1000, bytesSaved: 3000 },
    ],
    critical: { tasks: 2, total: 1_200_000, crossings: 1 },
    traffic: {
      matrix: [
        [0, 1000],
        [0, 0],
      ],
    },
  });
});

test.each([
  ['Workers are busy for 85% of the time', BALANCED],
  ['The tasks are too small', { ranks: 1, tasks: Array.from({ length: 1000 }, (_, task) => [0, 'tiny', task, 0.2]) }],
  [
    'Rank 1 is overloaded',
    {
      tasks: [
        [0, 'a', 0, 200],
        [1, 'a', 0, 990],
      ],
    },
  ],
  [
    '“sum” travels again and again',
    { ...BALANCED, transfers: [...Array(12).fill([0, 1, 'sum', 100]), [1, 0, 'once', 5000]] },
  ],
  [
    'The critical path sets the pace',
    {
      tasks: [
        [0, 'a', 0, 450, true],
        [1, 'a', 500, 450, true],
      ],
    },
  ],
  [
    'Workers wait for data',
    {
      tasks: [
        [0, 'a', 0, 400],
        [1, 'a', 0, 400],
      ],
      waits: [[0, 0, 1000]],
    },
  ],
  ['No task ran', { duration: 0 }],
])('the one finding is: %s', async (title, trace) => {
  expect(summaryIn(await pageOf(savedTrace(trace))).findings.map((finding) => finding.title)).toEqual([title]);
});

test('starloom report makes the same page from the trace, however that has been saved', async () => {
  const { trace, report } = outputs();
  await launch(WATCHED, { ranks: 2, args: ['relay', '1', '500'], trace, report });
  const { stdout } = await starloom(['report', trace]);
  expect(stdout).toBe(`${trace.replace(/json$/, 'html')}\n`);
  expect(readFileSync(stdout.trim(), 'utf8')).toBe(readFileSync(report, 'utf8'));
  const resaved = `\ufeff${JSON.stringify(JSON.parse(readFileSync(trace, 'utf8')), null, 2).replaceAll('\n', '\r\n')}\r\n\r\n`;
  expect(summaryIn(await pageOf(resaved))).toEqual(summaryIn(report));
});

test.each([
  ['cut short', savedTrace(BALANCED).slice(0, -40), /cannot be read as a trace/],
  ["another tool's", '{ "traceEvents": [] }', /Starloom has not written it/],
  ['from a later release', savedTrace({}).replace('"version":1', '"version":9'), /its version is 9/],
  ['damaged', savedTrace({ transfers: [[0, 7, 'x', 1]] }), /an event's rank is 7/],
  ['missing', null, /There is no trace at/],
])('a trace that is %s is refused', async (_, text, why) => {
  const { trace } = outputs();
  if (text) writeFileSync(trace, text);
  const { code, stderr } = await starloom(['report', trace]);
  expect([code, stderr]).toEqual([1, expect.stringMatching(why)]);
  expect(stderr).not.toMatch(STACK_FRAME);
});

(available('Chromium', hasCommand('chromium')) ? describe : describe.skip)('in a browser', () => {
  let browser;
  let troubles;
  beforeAll(async () => {
    const folder = process.env.PATH.split(':').find((each) => statSync(`${each}/chromium`, { throwIfNoEntry: false }));
    browser = await chromium.launch({ executablePath: `${folder}/chromium` });
  }, 120_000);
  afterAll(() => browser?.close());
  afterEach(() => expect(troubles).toEqual([]));

  async function open(file, colorScheme = 'light') {
    const page = await browser.newPage({ viewport: { width: 1366, height: 768 }, colorScheme, offline: true });
    const url = pathToFileURL(file).href;
    troubles = [];
    page.on('pageerror', (error) => troubles.push(error.message));
    page.on('console', (message) => message.type() === 'warning' || troubles.push(message.text()));
    page.on('request', (request) => request.url() === url || troubles.push(request.url()));
    await page.goto(url);
    await page.waitForFunction('document.querySelector("#timeline .u-over")?.offsetHeight > 0');
    const box = await page.locator('#timeline .u-over').boundingBox();
    const place = (across, down) => [box.x + across * box.width, box.y + down * box.height];
    const frame = () =>
      page.evaluate('new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))');
    const pointAt = async (across, down) => {
      await page.mouse.move(...place(across, down));
      await frame();
      return (await page.locator('.tip').isVisible()) ? page.locator('.tip').innerText() : null;
    };
    const pixelAt = async (across, down) => {
      await frame();
      return page.evaluate(`{
        const canvas = document.querySelector('#timeline canvas');
        const { x, y } = canvas.getBoundingClientRect();
        const [left, top] = [${place(across, down)}];
        [...canvas.getContext('2d').getImageData(left - x, top - y, 1, 1).data];
      }`);
    };
    return { page, place, pointAt, pixelAt };
  }

  test.each([
    ['light', 'rgb(245, 246, 248)', [47, 111, 222, 255]],
    ['dark', 'rgb(16, 19, 24)', [92, 151, 247, 255]],
  ])('every part is drawn in %s, within the width of a laptop', async (scheme, background, slice) => {
    const { page, pixelAt } = await open(await pageOf(savedTrace(BALANCED)), scheme);
    expect(await page.locator('h2').allInnerTexts()).toEqual([
      ...['Timeline', 'Time by codelet', 'Critical path', 'Busy, waiting and idle', 'Cache savings'],
      ...['Traffic between ranks', 'What travels most', 'Memory over time'],
    ]);
    expect(await page.locator('#shares tbody tr').last().innerText()).toMatch(/rank 1\s+80%\s+6%\s+14%\s+2/);
    expect(await page.locator('#traffic .cell').allInnerTexts()).toEqual(['', '1 kB', '', '']);
    expect(await page.evaluate('getComputedStyle(document.body).backgroundColor')).toBe(background);
    expect(await page.evaluate('document.documentElement.scrollWidth <= innerWidth')).toBe(true);
    expect(await pixelAt(0.35, 0.18)).toEqual(slice);
  });

  test('the timeline has hover, zoom and the critical path', async () => {
    const { page, place, pointAt, pixelAt } = await open(await pageOf(savedTrace(BALANCED)));
    expect(await pointAt(0.25, 0.18)).toMatch(/^solve\nrank 0.*\n500 µs, from 0\non the critical path$/);
    expect(await pointAt(0.95, 0.18)).toBeNull();
    await page.mouse.move(...place(0.6, 0.18));
    await page.mouse.down();
    await page.mouse.move(...place(0.8, 0.18), { steps: 3 });
    await page.mouse.up();
    for (const across of [0.25, 0.95]) expect(await pointAt(across, 0.18)).toMatch(/^update\n/);
    await page.getByRole('button', { name: 'Show all' }).click();
    expect(await pointAt(0.25, 0.18)).toMatch(/^solve\n/);
    await page.getByLabel('Critical path').check();
    expect([(await pixelAt(0.35, 0.18))[3], (await pixelAt(0.75, 0.18))[3] < 128]).toEqual([255, true]);
  });

  test('names stay text', async () => {
    const { report } = outputs();
    const name = '</script><!--<img src=x onerror=console.log(1)> a"b &amp;';
    await launch(WATCHED, { ranks: 2, args: ['named', name], report });
    const { page } = await open(report);
    for (const part of ['#codelets td', '#handles td']) expect(await page.locator(part).first().innerText()).toBe(name);
    expect([await page.title(), await page.locator('img').count()]).toEqual([expect.stringContaining(name), 0]);
  });

  test('a million tasks are joined into a page of bounded size, and all are counted', async () => {
    const { trace, report } = outputs();
    await launch(WATCHED, { ranks: 2, workers: 1, args: ['relay', '0', '1000000'], trace });
    expect(statSync(await reportFromTrace(trace, report)).size).toBeLessThan(6e6);
    const counts = summaryIn(report)
      .rows.filter(({ kind }) => kind === 'worker')
      .flatMap(({ spans }) => spans.filter((_, index) => index % 6 === 3));
    expect(counts.reduce((sum, count) => sum + count)).toBe(1_000_006);
    expect(await (await open(report)).page.locator('#codelets').innerText()).toMatch(/bump[^]*1,000,000/);
  });
});
