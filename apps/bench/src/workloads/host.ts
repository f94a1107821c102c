// node host.js createRuntime|launch PROGRAM ARGS…: runs one of the programs here from an application.
import { createRuntime, launch, type Runtime } from '@starloom/runtime';

const [way, program, ...args] = process.argv.slice(2);
const url = new URL(`./${program}.js`, import.meta.url);
if (way === 'launch') {
  await launch(url, { args });
} else {
  await using rt = await createRuntime();
  const { default: main } = (await import(url.href)) as { default: (rt: Runtime, args: string[]) => Promise<void> };
  await main(rt, args);
}
