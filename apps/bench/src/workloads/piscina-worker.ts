import { workerData } from 'piscina';
import { stencilPoint } from './model.js';

export { recordsOf as giving } from './model.js';
export const taking = (given: { length: number }): number => given.length;
export const later = async (given: number): Promise<number> => await Promise.resolve(given);

const cells = workerData as Float64Array;

/** An index to increment, or a stencil's output, inputs and work. */
export default function run(task: number | number[]): void {
  if (typeof task === 'number') cells[task]++;
  else cells[task[0]] = stencilPoint(cells[task[1]], cells[task[2]], cells[task[3]], task[4]);
}
