import type PQueue from 'p-queue';
import type { Region } from '@starloom/memory';
import type { Body } from '@starloom/transport';

/** Below this, queueing would add more than a tenth to the time of the copy. */
export const MIN_BULK_BYTES = 2 ** 20;
/** What is copied between two looks at the small messages, unless one body is larger. */
const BYTES_PER_ROUND = 2 ** 22;

interface Fetch {
  readonly body: Body;
  readonly into: Region | null;
  readonly done: () => void;
}

/**
 * Large bodies whose receivers are ready wait here, and are fetched by priority, a bounded amount in each round. The
 * queue is started and paused by hand, since a thread that is held up in `submit` runs no promise callbacks.
 */
export class BulkSlots {
  private queue: PQueue | undefined;
  /** The only one that waits. It has nothing to be ordered against, and the queue takes half as long as a small copy. */
  private lone: Fetch | null = null;
  private budget = 0;

  get waiting(): boolean {
    return this.lone !== null || (this.queue !== undefined && this.queue.size > 0);
  }

  /** The same body, but its fetch waits for a slot. */
  admit(body: Body): Body {
    const kept = body.keep();
    const slotted: Body = {
      byteLength: kept.byteLength,
      priority: kept.priority,
      keep: () => slotted,
      fetch: (into, done) => this.add({ body: kept, into, done }),
    };
    return slotted;
  }

  /** Returns whether any was waiting. */
  serve(): boolean {
    if (!this.waiting) return false;
    const { lone } = this;
    this.lone = null;
    this.budget = BYTES_PER_ROUND;
    if (lone) lone.body.fetch(lone.into, lone.done);
    else this.queue!.start().pause();
    return true;
  }

  private add(fetch: Fetch): void {
    if (!this.waiting) return void (this.lone = fetch);
    if (this.lone) this.enqueue(this.lone);
    this.lone = null;
    this.enqueue(fetch);
  }

  private enqueue({ body, into, done }: Fetch): void {
    const queue = (this.queue ??= new (require('p-queue') as { default: typeof PQueue }).default({ autoStart: false }));
    const fetch = (): void => {
      if ((this.budget -= body.byteLength) <= 0) queue.pause();
      body.fetch(into, done);
    };
    void queue.add(fetch, { priority: body.priority });
  }
}
