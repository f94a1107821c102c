// Random programs on whole handles, and what they should give.
import * as fc from 'fast-check';

const { SIGNATURES, stir } = require('../programs/random-kernels.cjs');

const rank = fc.option(fc.nat(7), { freq: 2 });

const handle = fc.record({
  owner: fc.option(fc.nat(7), { freq: 6 }),
  rows: fc.constantFrom(null, null, 1, 3),
  // The largest is past the size at which a transfer waits for its receiver.
  cols: fc.constantFrom(1, 1, 3, 0, 1100),
  source: fc.constantFrom('heap', 'heap', 'plain', 'shared'),
});

const OTHER_CALLS = [
  'burst',
  'acquire',
  'write',
  'read',
  'awaitRead',
  'prefetch',
  'migrate',
  'migrate',
  'flush',
  'wait',
];

const call = fc.record({
  call: fc.oneof(fc.constant('submit'), fc.constantFrom(...OTHER_CALLS)),
  signature: fc.nat(SIGNATURES.length - 1),
  operands: fc.array(fc.nat(100), { minLength: 4, maxLength: 4 }),
  salt: fc.nat(1000),
  rank,
  priority: fc.constantFrom(0, 0, 0, 1, -1, 7),
  times: fc.constantFrom(10, 100, 1500),
});

/** Fits a drawn call to the handles, or drops it if it would be a misuse. */
function legal(handles, drawn) {
  const modes = drawn.call === 'submit' ? SIGNATURES[drawn.signature] : drawn.call === 'burst' ? ['rw', 'rw'] : ['r'];
  const operands = modes.map((_, index) => drawn.operands[index] % handles.length);
  const written = operands.filter((_, index) => modes[index] !== 'r').map((index) => handles[index]);
  const local = written.filter(({ owner }) => owner === null).length;
  if (local > 0 && local < written.length) return [];
  if (drawn.call === 'burst' && written.some(({ rows, cols }) => rows !== null || cols === 0)) return [];
  if (['prefetch', 'migrate'].includes(drawn.call) && handles[operands[0]].owner === null) return [];
  return [{ ...drawn, operands, rank: local > 0 ? null : drawn.rank }];
}

export const program = fc
  .tuple(
    fc.array(handle, { minLength: 1, maxLength: 8 }),
    fc.array(call, { minLength: 20, maxLength: 120, size: 'max' }),
  )
  .map(([handles, calls]) => ({ handles, calls: calls.flatMap((drawn) => legal(handles, drawn)) }));

/** One call after another, on plain arrays. */
export function sequential({ handles, calls }) {
  const data = handles.map(({ rows, cols }) => ({ values: Array((rows ?? 1) * cols).fill(0), failed: false }));
  const seen = [];
  const read = ({ values, failed }) => seen.push(failed ? 'failed' : [...values]);
  const task = (modes, operands, body) => {
    let failed = operands.some((datum, index) => datum.failed && modes[index] !== 'w');
    try {
      if (!failed) body(operands.map(({ values }) => values));
    } catch {
      failed = true;
    }
    operands.forEach((datum, index) => modes[index] !== 'r' && (datum.failed = failed));
  };
  for (const { call, signature, salt, times, ...rest } of calls) {
    const operands = rest.operands.map((index) => data[index]);
    const modes = call === 'submit' ? SIGNATURES[signature] : ['rw'];
    if (call === 'submit' || call === 'acquire') task(modes, operands, (views) => stir(modes, views, salt));
    if (call === 'write') task(['w'], operands, ([values]) => values.fill(salt));
    if (call === 'read' || call === 'awaitRead') read(operands[0]);
    for (let i = 0; call === 'burst' && i < times; i++) {
      task(
        ['r', 'rw'],
        [operands[i % 2], operands[(i + 1) % 2]],
        ([x, y]) => (y[0] = (y[0] * 3 + x[0] + 1) % 1_000_003),
      );
    }
  }
  data.forEach(read);
  return { seen, left: { heapBytes: 0, handles: 0, pending: 0 } };
}
