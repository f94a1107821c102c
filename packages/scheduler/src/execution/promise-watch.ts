import { setImmediate as nextTurn } from 'node:timers/promises';
import { promiseHooks } from 'node:v8';

/**
 * Node reports a rejection that nobody handles only between turns of the event loop, and a worker takes none of its own
 * accord. So a kernel that has made a promise ends after a turn, and no other pays for one.
 */
export class PromiseWatch {
  /** Whether this thread has made a promise since this was last cleared. */
  sawAny = false;

  start(): void {
    promiseHooks.onInit(() => void (this.sawAny = true));
  }

  afterTurn(result: unknown): Promise<unknown> {
    return Promise.resolve(result).finally(nextTurn);
  }
}
