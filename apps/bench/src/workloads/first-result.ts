// node first-result.js createRuntime|launch|piscina: seconds from this module's start to the result of one task.
import { check } from './model.js';

const ways: Record<string, () => Promise<unknown>> = {
  async createRuntime() {
    const [{ createRuntime }, { default: main }] = await Promise.all([
      import('@starloom/runtime'),
      import('./one-task.js'),
    ]);
    return main(await createRuntime());
  },
  async launch() {
    const { launch } = await import('@starloom/runtime');
    return (await launch(new URL('./one-task.js', import.meta.url)))[0];
  },
  async piscina() {
    const { Piscina } = await import('piscina');
    const cells = new Float64Array(new SharedArrayBuffer(8));
    await new Piscina({ filename: new URL('./piscina-worker.js', import.meta.url).href, workerData: cells }).run(0);
    return cells[0];
  },
};

const start = performance.now();
check((await ways[process.argv[2]]()) === 1, 'first result');
console.log((performance.now() - start) / 1000);
