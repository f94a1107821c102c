import { LOCAL, Trait, type Entry } from '@starloom/coherence';
import { Uncopyable, UsageError, show } from '@starloom/diagnostics';
import { Kind } from '@starloom/memory';
import { SCHEDULER, type Scheduler, type Task } from '@starloom/scheduler';

/** The runtime that a handle belongs to. */
export interface Keeper {
  readonly rank: number;
  readonly size: number;
  readonly [SCHEDULER]: Scheduler;
  sharesRankWith(other: Keeper): boolean;
  unregister(handle: never): Task<unknown>;
}

/** What the user holds as a `Handle`. */
export class UserHandle {
  readonly #entry: Entry;
  readonly #keeper: Keeper;
  readonly uncopyable = Uncopyable.handle;

  constructor(entry: Entry, keeper: Keeper) {
    this.#entry = entry;
    this.#keeper = keeper;
  }

  static is(value: unknown): value is UserHandle {
    return typeof value === 'object' && value !== null && #entry in value;
  }

  /** Undefined unless `value` is a live handle of this keeper's, or a local one of the same rank. */
  static entryOf(value: unknown, keeper: Keeper): Entry | undefined {
    if (!UserHandle.is(value)) return undefined;
    if (value.#keeper !== keeper && (value.#entry.owner !== LOCAL || !keeper.sharesRankWith(value.#keeper)))
      return undefined;
    return value.#entry.is(Trait.Freed) ? undefined : value.#entry;
  }

  /** The runtime that made the handle. */
  static keeperOf(handle: UserHandle): Keeper {
    return handle.#keeper;
  }

  /** Says why `entryOf` gave nothing. */
  static refusal(what: string, value: unknown): UsageError {
    if (!UserHandle.is(value)) {
      return new UsageError(
        `${what} must be a handle, not ${show(value)}. Make one with rt.vector, rt.matrix or rt.register.`,
      );
    }
    const problem = value.#entry.is(Trait.Freed) ? 'has been unregistered' : 'belongs to another runtime';
    return new UsageError(`${what} is ${value.#entry}, which ${problem}.`);
  }

  get owner(): number | undefined {
    return this.#entry.owner === LOCAL ? undefined : this.#entry.owner;
  }

  get tag(): number | undefined {
    return this.#entry.tag;
  }

  get name(): string | undefined {
    return this.#entry.name;
  }

  get byteLength(): number {
    return this.#entry.layout.byteLength;
  }

  get shape(): readonly number[] {
    const { kind, shape } = this.#entry.layout;
    return shape.slice(0, kind === Kind.Csr ? 2 : undefined);
  }

  get offset(): readonly number[] {
    return this.#entry.part?.offset.slice() ?? this.shape.map(() => 0);
  }

  get cached(): boolean {
    return this.#entry.listings !== null && this.#entry.owner !== this.#keeper.rank;
  }

  [Symbol.dispose](): void {
    void this.#dispose();
  }

  async [Symbol.asyncDispose](): Promise<void> {
    try {
      await this.#dispose();
    } catch (error) {
      // Thrown again, it would wrap the error that is leaving the block in a SuppressedError.
      if (!this.#keeper[SCHEDULER].failures.isRepeat(error)) throw error;
    }
  }

  [Symbol.for('nodejs.util.inspect.custom')](): string {
    const { owner, name } = this;
    return `Handle { ${name === undefined ? '' : `${show(name)}, `}${this.#entry.layout}, ${owner === undefined ? 'local' : `owner ${owner}`} }`;
  }

  #dispose(): Task<unknown> | undefined {
    return this.#entry.is(Trait.Freed) ? undefined : this.#keeper.unregister(this as never);
  }
}
