export { parseOptions } from './support.js';

export interface Example {
  readonly summary: string;
  readonly program: URL;
  /** How many ranks it gets unless the user says. Null for an application, whose default export takes `args` and its options. */
  readonly ranks: number | null;
}

const example = (name: string, ranks: number | null, summary: string): [string, Example] => [
  name,
  { summary, ranks, program: new URL(`./${name}.js`, import.meta.url) },
];

export const EXAMPLES = new Map([
  example('cholesky', 1, 'a tiled Cholesky factorisation, timed and checked'),
  example('migrate', 2, 'a stencil whose load drifts, with and without rebalancing'),
  example('kmeans', 1, 'k-means on partitions and reductions, of generated points or a CSV file'),
  example('wordcount', 1, 'the commonest words in text files, counted in value handles'),
  example('solve', 1, 'conjugate gradients on a Matrix Market file, distributed by rows'),
  example('heat', 1, 'heat spreading on a 2-D grid with halos, drawn as a PNG picture'),
  example('gemm', 1, 'a tiled single-precision product, on the CPU, a GPU or both'),
  example('server', null, 'an HTTP server that stays responsive under load, and aborts dropped requests'),
]);
