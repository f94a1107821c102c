// WebAssembly sees one memory, so these loops move nodes between two: a peer's heap, or the user's own arrays.
// Both selections have runs of one length, and a node has `width` elements.
import type { Selection } from './selection';

type Integers = Int32Array | Int16Array | Int8Array;

/** It has loops to itself, since V8 would compile slower ones for several kinds of array. */
export function moveFloats(
  from: Float64Array,
  source: Selection,
  to: Float64Array,
  target: Selection,
  width: number,
  adds: boolean,
): void {
  const length = source.run * width;
  let k = 0;
  if (length === 1 && source.starts && target.gapless && !adds)
    k = gather(from, source.starts, to.subarray(target.first));
  else if (length === 1 && target.starts && source.gapless)
    k = (adds ? scatterAdd : scatter)(from.subarray(source.first), to, target.starts);
  else if (length === 1 && !source.starts && !target.starts) k = stride(from, source, to, target, adds);
  for (const runs = source.nodes / source.run; k < runs; k++) {
    const read = source.startOf(k) * width;
    const written = target.startOf(k) * width;
    for (let at = 0; at < length; at++) to[written + at] = adds ? to[written + at] + from[read + at] : from[read + at];
  }
}

// V8 checks the arrays anew in each round of a loop, so four elements a round take half the time. Each returns how many.

function gather(from: Float64Array, starts: Int32Array, to: Float64Array): number {
  const whole = starts.length & ~3;
  for (let k = 0; k < whole; k += 4) {
    to[k] = from[starts[k]];
    to[k + 1] = from[starts[k + 1]];
    to[k + 2] = from[starts[k + 2]];
    to[k + 3] = from[starts[k + 3]];
  }
  return whole;
}

function scatter(from: Float64Array, to: Float64Array, starts: Int32Array): number {
  const whole = starts.length & ~3;
  for (let k = 0; k < whole; k += 4) {
    to[starts[k]] = from[k];
    to[starts[k + 1]] = from[k + 1];
    to[starts[k + 2]] = from[k + 2];
    to[starts[k + 3]] = from[k + 3];
  }
  return whole;
}

function scatterAdd(from: Float64Array, to: Float64Array, starts: Int32Array): number {
  const whole = starts.length & ~3;
  for (let k = 0; k < whole; k += 4) {
    to[starts[k]] += from[k];
    to[starts[k + 1]] += from[k + 1];
    to[starts[k + 2]] += from[k + 2];
    to[starts[k + 3]] += from[k + 3];
  }
  return whole;
}

function stride(from: Float64Array, source: Selection, to: Float64Array, target: Selection, adds: boolean): number {
  const { nodes, step } = source;
  const targetStep = target.step;
  for (let k = 0, read = source.first, written = target.first; k < nodes; k++, read += step, written += targetStep)
    to[written] = adds ? to[written] + from[read] : from[read];
  return nodes;
}

export function moveIntegers(from: Integers, source: Selection, to: Integers, target: Selection, width: number): void {
  const length = source.run * width;
  for (let k = 0, runs = source.nodes / source.run; k < runs; k++) {
    const read = source.startOf(k) * width;
    const written = target.startOf(k) * width;
    for (let at = 0; at < length; at++) to[written + at] = from[read + at];
  }
}
