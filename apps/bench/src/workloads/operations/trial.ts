import type { Handle, Runtime } from '@starloom/runtime';

/** Only `run` is timed, and the wait for what it has submitted. */
export interface Trial {
  run(): unknown;
  holds(): boolean | Promise<boolean>;
}

/** Sets up `count` operations, each on `size` elements, handles or records. */
export type Operation = (rt: Runtime, count: number, size: number) => Trial | Promise<Trial>;

export function times(count: number, step: (index: number) => unknown): () => void {
  return () => {
    for (let index = 0; index < count; index++) step(index);
  };
}

export function inTurn(count: number, step: (index: number) => unknown): () => Promise<void> {
  return async () => {
    for (let index = 0; index < count; index++) await step(index);
  };
}

/** Whether the handle's first element has come to `expected`. */
export function reaches(rt: Runtime, counter: Handle<unknown>, expected: number): () => Promise<boolean> {
  return async () => ((await rt.read(counter)) as number[])[0] === expected;
}
