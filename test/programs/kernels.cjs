const { threadId } = require('node:worker_threads');
const { setTimeout: delay } = require('node:timers/promises');
const { codelet } = require('starloom');

class QuotaError extends Error {
  name = 'QuotaError';
}

exports.fill = codelet(__filename, ['w'], (x, value) => void (x.data ?? x).fill(value));
exports.overwrite = codelet(__filename, ['w'], (x, value) => void x.fill(value), { overwrites: true });
exports.setFirst = codelet(__filename, ['w'], (x, value) => void (x[0] = value));
exports.increment = codelet(__filename, ['rw'], (x) => void x[0]++);
exports.first = codelet(__filename, ['r'], (x) => x[0]);
exports.addTo = codelet(__filename, ['r', 'rw'], (x, y) => void (y[0] += x[0]));
exports.readBoth = codelet(__filename, ['r', 'r'], () => {});
exports.writeBoth = codelet(__filename, ['w', 'rw'], () => {});
exports.view = codelet(__filename, ['r'], (x) => x);
exports.echo = codelet(__filename, [], (...args) => args);
exports.thread = codelet(__filename, [], () => threadId);
exports.uncopyableResult = codelet(__filename, [], () => () => {});

exports.negateMatrix = codelet(__filename, ['rw'], ({ data, rows, cols, stride }) => {
  for (let i = 0; i < rows; i++) for (let j = 0; j < cols; j++) data[i * stride + j] *= -1;
});

exports.incrementLater = codelet(__filename, ['rw'], async (x, ms) => {
  const before = x[0];
  await delay(ms);
  return (x[0] = before + 1);
});

exports.sleepAndIncrement = codelet(__filename, ['rw'], (x, ms) => {
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, ms);
  x[0]++;
});

let turn = 0;
exports.takeTurn = codelet(__filename, ['r'], () => ++turn);

/** Counts itself in, waits for `together` of its kind or for `ms`, and returns the most that it saw at once. */
exports.meet = codelet(__filename, ['r'], (room, together, ms) => {
  let most = Atomics.add(room, 0, 1) + 1;
  for (const end = Date.now() + ms; Date.now() < end && Atomics.load(room, 1) === 0; Atomics.wait(room, 1, 0, 1)) {
    most = Math.max(most, Atomics.load(room, 0));
    if (most >= together) Atomics.store(room, 1, most);
  }
  Atomics.sub(room, 0, 1);
  return Math.max(most, Atomics.load(room, 1));
});

exports.explode = codelet(__filename, ['rw'], () => {
  throw Object.assign(new QuotaError('over quota', { cause: new RangeError('too many') }), {
    code: 'E_QUOTA',
    limit: 3,
  });
});

/** Tiny, except for what it does on one call. */
exports.incrementOr = codelet(__filename, ['rw'], (x, action) => {
  x[0]++;
  if (action === 1) throw new Error('on purpose');
  if (action === 2) return { seen: x };
  if (action === 3) return delay(1).then(() => ++x[0]);
  return action === 4 ? x[0] : undefined;
});

exports.exitLater = codelet(__filename, ['rw'], () => delay(1).then(() => process.exit(7)));
exports.leaveRejection = codelet(__filename, [], () => void Promise.reject(new Error('stray')));
exports.leaveRejectionLater = codelet(__filename, [], async () => void Promise.reject(await new Error('stray')));

exports.exit = codelet(__filename, ['rw'], () => process.exit(7));

exports.exhaustHeap = codelet(__filename, ['rw'], () => {
  for (const kept = []; ;) kept.push(new Array(10_000).fill(kept.length));
});

exports.unexported = () => codelet(__filename, [], () => {});
