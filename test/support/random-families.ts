// Random programs on partitions, and what they should give.
import * as fc from 'fast-check';

const { SIGNATURES, blend, placesOf } = require('../programs/family-kernels.cjs');

const root = fc.record({
  owner: fc.option(fc.nat(7), { freq: 3 }),
  // The largest are past the size at which a transfer waits for its receiver.
  rows: fc.constantFrom(1, 4, 7, 7, 400),
  cols: fc.constantFrom(null, 1, 6, 6),
  source: fc.constantFrom('heap', 'heap', 'plain', 'shared'),
  tagged: fc.constantFrom(false, false, true),
});

const OTHER_CALLS =
  'partition partition arrays acquire write invalidate read read awaitRead prefetch migrate migrate migrate setOwner rebalance flush unregister ring sendToAll sendToAll wait';

const drawnCall = fc.record({
  call: fc.oneof(fc.constant('submit'), fc.constantFrom(...OTHER_CALLS.split(' '))),
  signature: fc.nat(SIGNATURES.length - 1),
  picks: fc.array(fc.noBias(fc.nat(1000)), { minLength: 4, maxLength: 4 }),
  salt: fc.noBias(fc.nat(1000)),
  rank: fc.option(fc.nat(7), { freq: 2 }),
  times: fc.constantFrom(1, 1, 5),
});

const lineOf = (node) => (node ? [node, ...lineOf(node.parent)] : []);
const elementCount = ({ rows, cols }) => rows * cols;

/** Whether one contains the other, or they belong to two partitions of one handle. */
function overlap(a, b) {
  const [one, other] = [a, b].map((node) => lineOf(node).reverse());
  const fork = one.findIndex((node, depth) => node !== other[depth]);
  return a !== b && fork !== 0 && (fork < 0 || one[fork].partition !== other[fork]?.partition);
}

/** The split to ask for, and the row and column extents that it should give. */
function splitOf({ rows, cols, root: { isVector } }, salt) {
  const tiles = (length, side) =>
    Array.from({ length: Math.ceil(length / side) }, (_, i) => Math.min(side, length - i * side));
  const tile = [Math.ceil(rows / 2) + 1, 2 + (salt % 4)];
  if (salt % 3 === 0 && !isVector) return [{ tile }, tiles(rows, tile[0]), tiles(cols, tile[1])];
  if (salt % 3 === 1) return [{ parts: 2 }, [Math.ceil(rows / 2), rows >> 1], [cols]];
  const sizes = [salt % (rows + 1), 0, rows - (salt % (rows + 1))];
  return [{ sizes }, sizes, [cols]];
}

/** Runs the drawn calls one after another on plain arrays, leaving out those that would be a misuse. */
function interpret([roots, drawnCalls]) {
  const nodes = roots.map(({ owner, rows, cols }) => {
    const tree = {
      data: Array(rows * (cols ?? 1)).fill(0),
      stride: cols ?? 1,
      isVector: cols === null,
      owned: owner !== null,
    };
    return { root: tree, rows, cols: cols ?? 1, start: 0 };
  });
  const placesIn = (node) => placesOf({ ...node, stride: node.root.stride }).map((place) => node.start + place);
  const valuesOf = (node) => placesIn(node).map((place) => node.root.data[place]);
  const store = (node, values) =>
    placesIn(node).forEach((place, i) => i < values.length && (node.root.data[place] = values[i]));
  const seen = [];

  function task(modes, operands, salt) {
    const copies = new Map(operands.map((node) => [node, valuesOf(node)]));
    blend(
      modes,
      operands.map((node, i) => (modes[i] === 'scratch' ? [] : copies.get(node))),
      salt,
    );
    operands.forEach((node, i) => modes[i] !== 'r' && modes[i] !== 'scratch' && store(node, copies.get(node)));
  }

  function submit(modes, operands, drawn) {
    const changed = operands.filter((_, i) => modes[i] !== 'r' && modes[i] !== 'scratch');
    const reduced = operands[modes.indexOf('reduce')];
    const local = changed.filter((node) => !node.root.owned).length;
    if (changed.some((a) => changed.some((b) => overlap(a, b))) || (local > 0 && local < changed.length)) return null;
    if (operands.filter((node) => node === reduced).length > 1) return null;
    // A local accumulator would then differ from rank to rank.
    if (reduced && local > 0 && operands.some((node) => node.root.owned)) return null;
    if (reduced) reduced.root.shared = true;
    for (let i = 0; i < drawn.times; i++) task(modes, operands, drawn.salt + i);
    return { rank: local > 0 ? null : drawn.rank };
  }

  function partition(node, { salt }) {
    const [split, heights, widths] = splitOf(node, salt);
    const spread = salt % 5 < 2 && !node.spread && (node.root.owned || (!node.parent && !node.cut));
    const partition = {};
    heights.reduce((row, rows) => {
      widths.reduce((col, cols) => {
        nodes.push({
          root: node.root,
          parent: node,
          partition,
          rows,
          cols,
          start: node.start + row * node.root.stride + col,
        });
        return col + cols;
      }, 0);
      return row + rows;
    }, 0);
    node.cut = true;
    if (spread) node.spread = node.root.owned = node.root.shared = true;
    return { split, spread };
  }

  /** What to add to the call, or null to leave it out. */
  function perform(drawn, operands) {
    const { call, salt } = drawn;
    const [node, other] = operands;
    if (call === 'submit') return submit(SIGNATURES[drawn.signature], operands, drawn);
    if (call === 'arrays') return submit(['r', 'r', 'rw', 'rw'], operands, { ...drawn, times: 1 });
    if (call === 'partition') return partition(node, drawn);
    if (['prefetch', 'migrate', 'rebalance'].includes(call) && operands.some(({ root }) => !root.owned)) return null;
    if (call === 'rebalance' && node === other) return null;
    if (call === 'setOwner' && (node.root.owned || node.parent || node.cut)) return null;
    if (call === 'unregister' && !node.parent) return null;
    if (call === 'ring' || call === 'sendToAll') {
      if (node.root.owned !== (call === 'sendToAll') || other.root.owned || elementCount(node) > elementCount(other))
        return null;
      store(other, valuesOf(node));
    }
    if (call === 'migrate' || call === 'rebalance')
      operands.forEach((each) => each.parent && (each.root.shared = true));
    if (call === 'setOwner') node.root.owned = true;
    if (call === 'unregister') node.freed = true;
    if (call === 'acquire') task(['rw'], operands, salt);
    if (call === 'write' || call === 'invalidate') store(node, Array(elementCount(node)).fill(salt));
    if (call === 'read' || call === 'awaitRead') seen.push(valuesOf(node));
    return { alone: !node.root.shared };
  }

  const calls = drawnCalls.flatMap(({ picks, ...drawn }) => {
    const live = nodes.filter((node) => !lineOf(node).some(({ freed }) => freed));
    const arity =
      { submit: SIGNATURES[drawn.signature].length, arrays: 4, ring: 2, sendToAll: 2, rebalance: 2 }[drawn.call] ?? 1;
    const operands = picks.slice(0, arity).map((pick) => live[pick % (pick % 4 === 0 ? roots.length : live.length)]);
    const added = perform(drawn, operands);
    return added ? [{ ...drawn, ...added, operands: operands.map((node) => nodes.indexOf(node)) }] : [];
  });
  seen.push(...nodes.slice(0, roots.length).map(valuesOf));
  return { program: { roots, calls }, expected: { seen, left: { heapBytes: 0, handles: 0, pending: 0 } } };
}

export const cases = fc
  .tuple(
    fc.array(root, { minLength: 1, maxLength: 3 }),
    fc.array(drawnCall, { minLength: 40, maxLength: 200, size: 'max' }),
  )
  .map(interpret);
