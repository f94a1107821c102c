import type { Entry } from '@starloom/coherence';
import { Kind } from '@starloom/memory';
import {
  Access,
  type Action,
  type Datum,
  type Definition,
  type Operation,
  type Scheduler,
  type Subject,
  type Task,
  type Variant,
} from '@starloom/scheduler';
import type { Chronicler } from '../observing/chronicler';
import { DryData, type Phantom } from './dry-data';
import { needsValue } from './refusal';

const NOTHING = (): undefined => undefined;

/** A task that has ended. `outcome` may refuse whoever awaits it. */
export class DryTask<T = undefined> implements Task<T> {
  readonly done = true;
  readonly [Symbol.toStringTag] = 'Task';

  constructor(
    readonly rank: number,
    public outcome: () => T,
  ) {}

  then<A = T, B = never>(
    onFulfilled?: ((value: T) => A | PromiseLike<A>) | null,
    onRejected?: ((reason: unknown) => B | PromiseLike<B>) | null,
  ): Promise<A | B> {
    return Promise.resolve().then(this.outcome).then(onFulfilled, onRejected);
  }

  catch<B = never>(onRejected?: ((reason: unknown) => B | PromiseLike<B>) | null): Promise<T | B> {
    return this.then(undefined, onRejected);
  }

  finally(onFinally?: (() => void) | null): Promise<T> {
    return this.then().finally(onFinally);
  }
}

/** By rank. Every rank has a list of all, so they share these. */
const finishedTasks: DryTask[] = [];

/** False only if the function's text shows that it returns nothing. */
export function mayReturn(body: (...args: never[]) => unknown): boolean {
  const text = String(body);
  if (/^(async\s*)?(\w+|\([^()]*\))\s*=>\s*void\b/.test(text)) return false;
  return !text.endsWith('}') || /\breturn\b(?![ \t]*([;}\r\n]|void\b))|\[native code\]/.test(text);
}

/** Stands in for a `Scheduler` under the real planner. Every node ends as it is added, and no kernel runs. */
export class DryScheduler implements Partial<Record<keyof Scheduler, unknown>> {
  readonly dry = true;
  readonly device = null;
  readonly data = new DryData();
  readonly finished: DryTask;
  readonly pending = 0;
  readonly codelets = { numberOf: (definition: Definition): number => this.numberOf(definition) };
  kernelsRun = 0;
  /** What the operation that is starting writes or reads. */
  starting: readonly Phantom[] = [];
  private readonly numbers = new Map<Definition, number>();
  /** By codelet: what its tasks come to. */
  private readonly tasks: DryTask[] = [];
  private refusal: { error: unknown } | undefined;

  /** `threads` is how many of the rank's threads would run kernels. */
  constructor(
    private readonly rank: number,
    private readonly threads: number,
    private readonly chronicler: Chronicler | undefined,
  ) {
    this.finished = this.finishedOn(rank);
  }

  admit(): void {
    if (this.refusal) throw this.refusal.error;
  }

  refuse(error: unknown): void {
    this.refusal = { error };
  }

  submit(variant: Variant, codelet: number, data: readonly Phantom[]): DryTask {
    return this.submitElaborate(variant, codelet, data, variant.definition.address.accesses);
  }

  submitElaborate(variant: Variant, codelet: number, data: readonly Phantom[], modes: readonly Access[]): DryTask {
    this.kernelsRun++;
    this.chronicler?.task(variant, codelet, data as unknown as Datum[], modes);
    data.forEach((datum, index) => (datum.resized ||= isValue(datum) && (modes[index] & Access.Write) !== 0));
    return this.tasks[codelet];
  }

  createPerThread(subject: Subject): { group: Phantom; members: Phantom[] } {
    const members = Array.from({ length: this.threads }, () => this.data.create(subject));
    for (const member of members) this.data.allocate(member);
    return { group: this.data.create(subject), members };
  }

  doom(): void {}

  free(data: readonly Phantom[], onFreed?: () => void): void {
    for (const datum of data) this.data.free(datum);
    onFreed?.();
  }

  fence(data: readonly Phantom[], accesses: readonly Access[] = data.map(() => Access.Write)): void {
    this.chronicler?.step(data as unknown as Datum[], accesses);
  }

  /** Work on one datum only marks it. Any other copies the first to the last, and is left out but for the memory. */
  perform(data: readonly Phantom[], accesses: readonly Access[], work: () => void): void {
    this.fence(data, accesses);
    if (data.length === 1) return work();
    const [from, to] = [data[0], data.at(-1)!];
    const isNew = to.byteLength === null;
    const { part, layout } = to.subject as Entry;
    if (isNew) to.blank = from.blank;
    if (isNew && part?.follows && layout.dense && from.subject === part.partition.parent) this.data.borrow(to);
    else this.data.roomFor(to, from.byteLength ?? 0);
    to.resized = from.resized;
  }

  operate(data: readonly Phantom[], accesses: readonly Access[], action: Action): DryTask {
    this.fence(data, accesses);
    const operation = new DryTask(this.rank, NOTHING);
    this.starting = data;
    // A deferred action is the user's own code, which would need a view.
    if (!action.deferred) action.start(operation as unknown as Operation);
    return operation;
  }

  finish(): void {}

  /** Only a value that is to go back into the program's array fails. */
  fail(operation: DryTask): void {
    const [{ subject }] = this.starting;
    operation.outcome = (): never => {
      throw needsValue(`the array behind ${subject}, whose unregister is awaited,`);
    };
  }

  isUnused(): boolean {
    return true;
  }

  isReadable(): boolean {
    return true;
  }

  finishedOn(rank: number): DryTask {
    return (finishedTasks[rank] ??= new DryTask(rank, NOTHING));
  }

  finishedWith<T>(result: T): DryTask<T> {
    return new DryTask(this.rank, () => result);
  }

  afterSubmitted(): DryTask {
    return this.finished;
  }

  throttle(): DryTask {
    return this.finished;
  }

  private numberOf(definition: Definition): number {
    if (definition.lastTable !== this) {
      definition.lastNumber = this.numbers.get(definition) ?? this.add(definition);
      definition.lastTable = this;
    }
    return definition.lastNumber;
  }

  private add(definition: Definition): number {
    const refuse = (): never => {
      throw needsValue(
        `awaiting the result of task "${definition.name}"`,
        'To wait without its result, await rt.wait(); or leave that out when rt.dryRun is true',
      );
    };
    const number = this.tasks.push(mayReturn(definition.kernel) ? new DryTask(this.rank, refuse) : this.finished) - 1;
    this.numbers.set(definition, number);
    return number;
  }
}

export function isValue({ subject }: Phantom): boolean {
  return subject.layout.kind === Kind.Value;
}
