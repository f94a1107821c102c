import { Uncopyable } from '@starloom/diagnostics';
import type { Failure } from './failures';

/** A submitted piece of work. Awaiting it is optional, and no promise exists until someone does. */
export interface Task<T = void> extends Promise<T> {
  /** Where it runs. */
  readonly rank: number;
  /** Whether this rank's part of it is over. */
  readonly done: boolean;
}

/** What `TaskNode.record` holds when it is not a record. */
export const enum State {
  Succeeded = 0,
  Failed = -1,
  /** Unfinished, but not a node of the graph. */
  Open = -2,
}

export interface Waiter {
  resolve(value: unknown): void;
  reject(error: unknown): void;
}

export interface Watcher {
  watch(task: TaskNode, waiter: Waiter): void;
}

/** The tasks submitted between one wait and the next. */
export class Epoch {
  /** On behalf of its tasks, whose first field it is. */
  readonly uncopyable = Uncopyable.task;
  readonly watcher: Watcher;
  pending = 0;
  next: Epoch | null = null;
  onEnd: (() => void) | null = null;

  constructor(watcher: Watcher) {
    this.watcher = watcher;
  }
}

/** Kept to four fields, since a million may be pending. */
export class TaskNode<T = unknown> implements Task<T> {
  /** The result or the `Failure`; until then, any waiters. */
  value: T | Failure | Waiter[] | undefined = undefined;

  constructor(
    readonly epoch: Epoch,
    readonly rank: number,
    public record: number,
  ) {}

  get done(): boolean {
    return this.record === State.Succeeded || this.record === State.Failed;
  }

  get [Symbol.toStringTag](): string {
    return 'Task';
  }

  then<A = T, B = never>(
    onFulfilled?: ((value: T) => A | PromiseLike<A>) | null,
    onRejected?: ((reason: unknown) => B | PromiseLike<B>) | null,
  ): Promise<A | B> {
    const outcome = new Promise<T>((resolve, reject) => this.epoch.watcher.watch(this, { resolve, reject }));
    return outcome.then(onFulfilled, onRejected);
  }

  catch<B = never>(onRejected?: ((reason: unknown) => B | PromiseLike<B>) | null): Promise<T | B> {
    return this.then(undefined, onRejected);
  }

  finally(onFinally?: (() => void) | null): Promise<T> {
    return this.then().finally(onFinally);
  }

  [Symbol.for('nodejs.util.inspect.custom')](): string {
    return `Task { rank: ${this.rank}, done: ${this.done} }`;
  }
}

/** What an operation does on the rank's own thread, once it has acquired its data. */
export interface Action {
  /** It must end in `Scheduler.finish` or `fail`, now or later. */
  start(operation: Operation): void;
  /** What it waits for, should it never end. */
  describe(): string;
  /** It runs the user's code, so it must not start in the middle of one of the user's calls. */
  readonly deferred?: boolean;
  readonly priority?: number;
}

/** A node of the graph that is not a kernel: a read, a send, a receive, an acquire. */
export class Operation<T = unknown> extends TaskNode<T> {
  /** Dropped when it ends, along with whatever it refers to. */
  action: Action | null = null;
  started = false;
}
