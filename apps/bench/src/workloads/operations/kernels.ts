import { codelet, type In, type Value } from '@starloom/runtime';
import { recordsOf, stencilPoint } from '../model.js';

type Records = ReturnType<typeof recordsOf>;

export const commuting = codelet(import.meta, ['commute'], (counter: Float64Array) => void counter[0]++);
export const reducing = codelet(import.meta, ['reduce'], (counter: Float64Array) => void counter[0]++);
export const later = codelet(import.meta, ['rw'], async (counter: Float64Array) => {
  counter[0] += await Promise.resolve(1);
});
export const onValue = codelet(import.meta, ['rw'], ({ value }: Value<Records>) => void value[0].id++);
export const taking = codelet(import.meta, ['rw'], (counter: Float64Array, given: Records | string) => {
  counter[0] += given.length;
});
export const giving = codelet(import.meta, [], recordsOf);
export const adding = codelet(import.meta, ['rw', 'r'], (total: Float64Array, term: In<Float64Array>) => {
  total[0] += term[0];
});
export const addingAll = codelet(import.meta, ['rw', 'r[]'], (total: Float64Array, terms: In<Float64Array>[]) => {
  for (const term of terms) total[0] += term[0];
});
export const mixing = codelet(
  import.meta,
  ['rw', 'r', 'r'],
  (out: Float64Array, a: In<Float64Array>, b: In<Float64Array>, work: number) => {
    out[0] = stencilPoint(a[0], out[0], b[0], work);
  },
);
export const working = codelet(import.meta, ['rw'], (out: Float64Array, work: number) => {
  out[0] = stencilPoint(out[0], out[0], out[0], work);
});
