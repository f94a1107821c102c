import { Folder, allReduce, handDown, type Group, type Steps, type Strand } from '@starloom/comm';
import { UsageError, plural } from '@starloom/diagnostics';
import {
  OPERATIONS,
  copyRegion,
  elementTypeFor,
  packValue,
  regionOfArray,
  unpackValue,
  type Region,
} from '@starloom/memory';
import type { Graph } from './graph';
import { Selection } from './selection';
import { endOf, stableOrder } from './sorting';
import { Side, type Route } from './side';

const LEAST = new Folder(OPERATIONS.indexOf('min'), elementTypeFor(Int32Array)!);

const MIN_STRETCH_TO_SET = 128;

export interface Plan {
  readonly graph: Graph;
  readonly roots: Side;
  readonly leaves: Side;
}

/** The edges to one rank: their roots, and then their leaves. */
type Edges = Int32Array;

const wordsOf = ({ buffer, byteOffset, rowBytes }: Region): Int32Array =>
  new Int32Array(buffer, byteOffset, rowBytes / 4);

/**
 * Tells each rank who hangs on its roots. A rank lends its lists to its neighbours alone, and enters a barrier once
 * they have been taken; past the barrier, no list is on its way. If any rank refuses, all give its error.
 */
export function* setUp(strand: Strand, group: Group, given: Graph | UsageError): Steps<Plan | UsageError> {
  const { rank } = group.line;
  const outgoing = given instanceof UsageError ? new Map<number, Edges>() : edgesByRank(given);
  const incoming = new Map<number, Edges>();
  strand.nextPhase();
  strand.receiveAny((source, region) => incoming.set(source, wordsOf(region)));
  for (const [dest, edges] of outgoing) {
    if (dest === rank) {
      incoming.set(rank, edges);
    } else {
      const copy = strand.allocate(edges.byteLength);
      copyRegion(regionOfArray(edges), copy);
      strand.lend(dest, copy);
    }
  }
  yield;
  yield* leastOf(strand, group, 0);
  yield;

  const refusal = yield* agreeOnRefusal(
    strand,
    group,
    given instanceof UsageError ? given : findStray(given, incoming),
  );
  if (refusal) return refusal;
  const graph = given as Graph;
  const sideOf = (edges: Map<number, Edges>, own: 0 | 1, extent: number): Side => {
    const routeTo = (peer: number): Route => {
      const both = edges.get(peer)!;
      const half = (which: number): Selection =>
        Selection.of(both.subarray((which * both.length) / 2, ((which + 1) * both.length) / 2), true);
      return {
        rank: peer,
        near: group.line.processOf(peer) === group.line.processOf(rank),
        own: half(own),
        theirs: half(1 - own),
      };
    };
    return new Side([...edges.keys()].sort((a, b) => a - b).map(routeTo), extent, true);
  };
  return { graph, roots: sideOf(incoming, 0, graph.roots), leaves: sideOf(outgoing, 1, endOf(graph.leafIndices)) };
}

/** The error of the lowest rank that has one, on every rank. */
function* agreeOnRefusal(strand: Strand, group: Group, own: UsageError | null): Steps<UsageError | null> {
  const { rank, size } = group.line;
  const refuser = yield* leastOf(strand, group, own ? rank : size);
  if (refuser === size) return null;
  const levels = group.collectives.byProcess.rootedAt(refuser);
  const reason = unpackValue(yield* handDown(strand, levels, rank === refuser ? packValue(own!.message) : null));
  return new UsageError(`Rank ${refuser} cannot set up its part of a forest or halo. ${reason as string}`);
}

function* leastOf(strand: Strand, group: Group, own: number): Steps<number> {
  const cell = strand.allocate(4);
  wordsOf(cell)[0] = own;
  yield* allReduce(strand, group.collectives.byProcess, cell, LEAST);
  return wordsOf(cell)[0];
}

function edgesByRank({ remoteRanks, remoteIndices, leafIndices }: Graph): Map<number, Edges> {
  // Leaves mostly come in long stretches of one rank, and a look-up for each would be most of the set-up.
  const stretches = new Map<number, number[]>();
  for (let start = 0, end = 0; start < remoteRanks.length; start = end) {
    const rank = remoteRanks[start];
    while (end < remoteRanks.length && remoteRanks[end] === rank) end++;
    if (!stretches.get(rank)?.push(start, end)) stretches.set(rank, [start, end]);
  }
  const edgesIn = (bounds: number[]): Edges => {
    const count = bounds.reduce((sum, bound, index) => sum + (index % 2 === 0 ? -bound : bound), 0);
    const edges = new Int32Array(2 * count);
    for (let index = 0, at = 0; index < bounds.length; index += 2) {
      const [start, end] = [bounds[index], bounds[index + 1]];
      if (end - start >= MIN_STRETCH_TO_SET) {
        edges.set(remoteIndices.subarray(start, end), at);
        edges.set(leafIndices.subarray(start, end), count + at);
        at += end - start;
        continue;
      }
      for (let k = start; k < end; k++, at++) {
        edges[at] = remoteIndices[k];
        edges[count + at] = leafIndices[k];
      }
    }
    return inQuickestOrder(edges);
  };
  return new Map([...stretches].map(([rank, bounds]) => [rank, edgesIn(bounds)]));
}

/** Scattered leaves are put in the order of their roots, so that one end at least goes through memory in order. */
function inQuickestOrder(edges: Edges): Edges {
  const count = edges.length / 2;
  const [roots, leaves] = [edges.subarray(0, count), edges.subarray(count)];
  let rising = 1;
  while (rising < count && leaves[rising] > leaves[rising - 1]) rising++;
  if (rising >= count) return edges;
  const order = stableOrder(roots);
  const sorted = new Int32Array(edges.length);
  for (let k = 0; k < count; k++) {
    sorted[k] = roots[order[k]];
    sorted[count + k] = leaves[order[k]];
  }
  return sorted;
}

function findStray({ roots }: Graph, incoming: Map<number, Edges>): UsageError | null {
  for (const [source, edges] of [...incoming].sort(([a], [b]) => a - b)) {
    const count = edges.length / 2;
    for (let k = 0; k < count; k++) {
      if (edges[k] < roots) continue;
      return new UsageError(
        `It has ${plural(roots, 'root')}, but the leaf in slot ${edges[count + k]} of rank ${source} hangs on its root ${edges[k]}.`,
      );
    }
  }
  return null;
}
