import { STACK_FRAME, project, starloom } from './support/processes';

async function report(args, files = {}) {
  const { code, stdout, stderr } = await starloom(['example', ...args, '--json'], { cwd: project(files) });
  expect([code, stderr]).toEqual([0, '']);
  return JSON.parse(stdout);
}

async function refusal(args, files = {}) {
  const { code, stderr } = await starloom(['example', ...args], { cwd: project(files) });
  expect(code).toBe(1);
  expect(stderr).not.toMatch(STACK_FRAME);
  return stderr;
}

test('with no name, they are listed', async () => {
  expect((await starloom(['example'])).stdout.match(/^ {2}\w+/gm).join('')).toBe(
    '  cholesky  migrate  kmeans  wordcount  solve  heat  gemm  server',
  );
});

test('migrate follows its load', async () => {
  expect((await report(['migrate', '-n', '3', '--steps', '40'])).moves).toBeGreaterThan(0);
});

test('server answers, and aborts a dropped request', async () => {
  const { ran, droppedTasks } = await report(['server']);
  expect(ran).toBeLessThan(droppedTasks);
});

test('an option that would have no effect is refused', async () => {
  expect(await refusal(['server', '--processes', '2'])).toContain('takes no --processes');
  expect(await refusal(['migrate', '--timeout', '0.0001'])).toContain('time-out in milliseconds must be');
});

describe('kmeans', () => {
  const ON_FILE = ['kmeans', '-k', '2', '--csv', 'p.csv'];
  const CLEAN = 'x,y,kind\n0,1,a\n2,1.5,a\n100,-4,b\n';

  test('finds the same generated clouds on any number of ranks', async () => {
    const sizes = async (ranks) =>
      (await report(['kmeans', '-n', ranks, '--points', '5000'])).clusters.map(({ size }) => size);
    expect(await sizes('3')).toEqual(await sizes('1'));
  });

  test.each([
    ['clean', CLEAN],
    ['from a spreadsheet', `\ufeff${CLEAN.replaceAll(',', ';').replaceAll('\n', '\r\n')};;\r\n`],
    ['typed by hand', '# "notes", 2\nPoints\n\n 0 , 1\n2.0, 15E-1\n\n+100,-4'],
    ['with tabs', CLEAN.replaceAll(',', '\t')],
  ])('reads a file: %s', async (_, text) => {
    expect((await report([...ON_FILE, '-n', '2'], { 'p.csv': text })).clusters).toEqual([
      { size: 2, centre: [1, 1.25] },
      { size: 1, centre: [100, -4] },
    ]);
  });

  test.each([
    ['1;2,5\n3;4,5\n', 'line 1: column 2 needs a number such as -1234.5, not "2,5"'],
    ['1,2\n3,\n', 'line 2: column 2 needs a number'],
    ['1,2\n#DIV/0!,4\n', 'line 2: column 1 needs a number'],
    ['1,2\n3\n', 'line 2: it has 1 columns, but line 1 has 2'],
    ['a,1,2\nb,3,4\nTotal,4,6\n', 'line 3: it holds totals'],
    ['x,y\n', 'has no numbers'],
    ['1,2\n', '1 points cannot form 2 clusters'],
  ])('refuses %j', async (text, message) => {
    expect(await refusal(ON_FILE, { 'p.csv': text })).toContain(message);
  });
});

describe('wordcount', () => {
  test('counts across files and ranks, whatever the case and line ends', async () => {
    const files = { 'a.txt': "\ufeffThe cat's café\r\nthe END", 'b.txt': 'the CAT’S cafe\u0301\n', 'c.txt': '' };
    expect(await report(['wordcount', '-n', '2', '--top', '3', ...Object.keys(files)], files)).toEqual({
      files: 3,
      words: 8,
      distinct: 4,
      top: [
        ['the', 3],
        ['café', 2],
        ["cat's", 2],
      ],
    });
  });

  test('names a file that is missing, or is not text', async () => {
    expect(await refusal(['wordcount', 'gone.txt'])).toMatch(/gone.txt cannot be read.*no such file/);
    expect(await refusal(['wordcount', 'a.bin'], { 'a.bin': Buffer.of(0xff, 0xfe) })).toMatch(
      /a.bin cannot be read as UTF-8/,
    );
  });
});
