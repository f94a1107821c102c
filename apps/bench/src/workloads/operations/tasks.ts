import type { Handle, Runtime } from '@starloom/runtime';
import { increment } from '../kernels.js';
import { draws, recordsOf, stencilPoint } from '../model.js';
import { adding, addingAll, commuting, giving, later, mixing, onValue, reducing, taking, working } from './kernels.js';
import { inTurn, reaches, times, type Operation, type Trial } from './trial.js';

const CHAINS = 64;
const PRIORITIES = 8;

/** Dealt round the ranks. */
const ones = (rt: Runtime, count: number): Handle<Float64Array>[] =>
  Array.from({ length: count }, (_, index) => rt.register(Float64Array.of(1), { owner: index % rt.size }));

function chain(rt: Runtime, count: number, each: number, submit: (counter: Handle<Float64Array>) => unknown): Trial {
  const counter = rt.vector(1, { reduce: 'sum', owner: 0 });
  return { run: times(count, () => submit(counter)), holds: reaches(rt, counter, count * each) };
}

export const ON_TASKS = {
  commute: (rt, count) => chain(rt, count, 1, (counter) => rt.submit(commuting, counter)),
  reduce: (rt, count) => chain(rt, count, 1, (counter) => rt.submit(reducing, counter)),
  async: (rt, count) => chain(rt, count, 1, (counter) => rt.submit(later, counter)),

  signal(rt, count) {
    const abortable = increment.with({ signal: new AbortController().signal });
    return chain(rt, count, 1, (counter) => rt.submit(abortable, counter));
  },

  string(rt, count, size) {
    const text = 'x'.repeat(size);
    return chain(rt, count, size, (counter) => rt.submit(taking, counter, text));
  },

  argument(rt, count, size) {
    const records = recordsOf(size);
    return chain(rt, count, size, (counter) => rt.submit(taking, counter, records));
  },

  result(rt, count, size) {
    let records = 0;
    const run = inTurn(count, async () => (records += (await rt.submit(giving, size))!.length));
    return { run, holds: () => records === count * size };
  },

  value(rt, count, size) {
    const records = rt.value(recordsOf(size));
    return {
      run: times(count, () => rt.submit(onValue, records)),
      holds: async () => (await rt.read(records))[0].id === count,
    };
  },

  priorities(rt, count) {
    const counters = ones(rt, CHAINS);
    const variants = Array.from({ length: PRIORITIES }, (_, priority) => increment.with({ priority }));
    return {
      run: times(count, (task) => rt.submit(variants[task % PRIORITIES], counters[task % CHAINS])),
      holds: reaches(rt, counters[0], 1 + count / CHAINS),
    };
  },

  /** For each handle: a task writes it, and one task reads `size` of them. */
  fanIn(rt, count, size) {
    const [total, ...terms] = ones(rt, size + 1);
    const rounds = count / size;
    const run = times(rounds, () => {
      for (const term of terms) rt.submit(increment, term);
      rt.submit(addingAll, total, terms);
    });
    return { run, holds: reaches(rt, total, 1 + (size * rounds * (rounds + 3)) / 2) };
  },

  /** For each of the `size` tasks that read what one has written. */
  fanOut(rt, count, size) {
    const [term, ...totals] = ones(rt, size + 1);
    const rounds = count / size;
    const run = times(rounds, () => {
      rt.submit(increment, term);
      for (const total of totals) rt.submit(adding, total, term);
    });
    return { run, holds: reaches(rt, totals[0], 1 + (rounds * (rounds + 3)) / 2) };
  },

  /** Each task changes one of `size` handles and reads two, drawn at random. */
  random(rt, count, size) {
    const handles = ones(rt, size);
    const draw = draws(1);
    const picks = Int32Array.from({ length: 3 * count }, () => draw(size));
    const model = new Float64Array(size).fill(1);
    for (let at = 0; at < picks.length; at += 3)
      model[picks[at]] = stencilPoint(model[picks[at + 1]], model[picks[at]], model[picks[at + 2]], 0);
    const pick = (at: number): Handle<Float64Array> => handles[picks[at]];
    return {
      run: times(count, (task) => rt.submit(mixing, pick(3 * task), pick(3 * task + 1), pick(3 * task + 2), 0)),
      holds: reaches(rt, handles[picks.at(-3)!], model[picks.at(-3)!]),
    };
  },

  /** Independent chains, whose tasks do `size` units of the stencil's work. */
  work(rt, count, size) {
    const counters = ones(rt, CHAINS);
    let expected = 1;
    for (let task = 0; task < count / CHAINS; task++) expected = stencilPoint(expected, expected, expected, size);
    return {
      run: times(count, (task) => rt.submit(working, counters[task % CHAINS], size)),
      holds: reaches(rt, counters[0], expected),
    };
  },
} satisfies Record<string, Operation>;
