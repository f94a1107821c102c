import type { Runtime } from '@starloom/runtime';
import { increment } from './kernels.js';

export default async function main(rt: Runtime): Promise<number> {
  const counter = rt.vector(1);
  rt.submit(increment, counter);
  return (await rt.read(counter))[0];
}
