// The graphs of forests that are made from others. Each is a step of the collective that sets the new one up.
import type { Steps, Strand } from '@starloom/comm';
import { UsageError } from '@starloom/diagnostics';
import { elementTypeFor, regionOfArray } from '@starloom/memory';
import type { Forest } from './forest';
import { withLeaves, type Graph } from './graph';
import { REPLACING } from './mover';
import type { Side } from './side';
import { sequence, stableOrder } from './sorting';

const INTEGERS = elementTypeFor(Int32Array)!;

/** For each leaf, what `values` holds for its root: one list for each element of a node. */
function* askRoots(
  strand: Strand,
  forest: Forest,
  roots: Side,
  values: Int32Array,
  block: number,
): Steps<Int32Array[]> {
  const { leaves, graph } = forest;
  const answers = new Int32Array(leaves.extent * block);
  const cargo = { type: INTEGERS, block, folder: REPLACING };
  yield* forest.carry(
    strand,
    cargo,
    { side: roots, data: regionOfArray(values) },
    { side: leaves, data: regionOfArray(answers) },
  );
  return Array.from({ length: block }, (_, element) =>
    graph.leafIndices.map((slot) => answers[slot * block + element]),
  );
}

/** Each leaf on a root of its own, as `gather` lays them out. */
export function* multiGraph(strand: Strand, forest: Forest): Steps<Graph> {
  const { multiRoots } = forest;
  const [remoteIndices] = yield* askRoots(strand, forest, multiRoots, sequence(multiRoots.extent), 1);
  return { ...forest.graph, roots: multiRoots.extent, remoteIndices };
}

/** Roots become leaves. One with several leaves becomes as many, laid out as by `gather`. */
export function inverseGraph(forest: Forest): Graph | UsageError {
  const { roots, leaves } = forest;
  if (roots.shared && forest.degrees().includes(0)) {
    return new UsageError(
      'Some of its roots have several leaves and some have none, so it is unclear where the leaves of the inverse would lie. Call multi() first.',
    );
  }
  const side = roots.shared ? forest.multiRoots : roots;
  const remoteRanks = new Int32Array(side.nodes);
  side.routes.forEach(({ rank }, index) => remoteRanks.fill(rank, side.offsets[index], side.offsets[index + 1]));
  const leafIndices = side.indices();
  return withLeaves(
    { roots: leaves.extent, leafIndices, remoteRanks, remoteIndices: side.indices('theirs') },
    stableOrder(leafIndices),
  );
}

/** The roots of `second` are the leaf slots of `first`. Its leaves are hung on the roots that those hang on. */
export function* composedGraph(strand: Strand, first: Graph, second: Forest): Steps<Graph> {
  const targets = new Int32Array(2 * second.graph.roots).fill(-1);
  first.leafIndices.forEach((slot, k) => {
    if (slot >= second.graph.roots) return;
    targets[2 * slot] = first.remoteRanks[k];
    targets[2 * slot + 1] = first.remoteIndices[k];
  });
  const [remoteRanks, remoteIndices] = yield* askRoots(strand, second, second.roots, targets, 2);
  const graph = { roots: first.roots, leafIndices: second.graph.leafIndices, remoteRanks, remoteIndices };
  return withLeaves(
    graph,
    sequence(remoteRanks.length).filter((k) => remoteRanks[k] >= 0),
  );
}

export function* graphOnRoots(
  strand: Strand,
  forest: Forest,
  selected: Int32Array | UsageError,
): Steps<Graph | UsageError> {
  const marks = marksOf(selected instanceof UsageError ? new Int32Array(0) : selected, forest.graph.roots);
  const [kept] = yield* askRoots(strand, forest, forest.roots, marks, 1);
  return selected instanceof UsageError ? selected : withMarkedLeaves(forest.graph, kept);
}

export function graphOnLeaves({ graph }: Forest, selected: Int32Array): Graph {
  return withMarkedLeaves(graph, marksOf(selected, graph.leafIndices.length));
}

function marksOf(selected: Int32Array, length: number): Int32Array {
  const marks = new Int32Array(length);
  for (const index of selected) marks[index] = 1;
  return marks;
}

function withMarkedLeaves(graph: Graph, marks: Int32Array): Graph {
  return withLeaves(
    graph,
    sequence(marks.length).filter((k) => marks[k] !== 0),
  );
}
