import { SparseMap } from '@starloom/memory';
import { Field, Flag } from '../shared/record';
import type { Driver } from './driver';
import type { Failure, FailureLedger } from './failures';
import { Operation, State, type TaskNode, type Waiter, type Watcher } from './task';

/** Joins tasks to the promises of those who await them. */
export class Waiters implements Watcher {
  /** The unfinished tasks that someone awaits. */
  private readonly awaited = new SparseMap<TaskNode, true>();
  abandoned: { error: unknown } | null = null;

  constructor(
    private readonly words: Int32Array,
    private readonly driver: Driver,
    private readonly failures: FailureLedger,
    private readonly onAwait: () => void,
  ) {}

  get any(): boolean {
    return !this.awaited.empty;
  }

  watch(task: TaskNode, waiter: Waiter): void {
    this.onAwait();
    if (task.done) return this.deliver(task, waiter);
    if (this.abandoned) return waiter.reject(this.abandoned.error);
    if (task.value !== undefined) return void (task.value as Waiter[]).push(waiter);
    task.value = [waiter];
    this.awaited.add(task, true);
    // An operation ends on this thread, so nobody need ring for it.
    if (task.record > 0 && !(task instanceof Operation))
      Atomics.or(this.words, task.record + Field.Flags, Flag.Watched);
    this.driver.hurry();
  }

  settle(task: TaskNode, state: State, value: unknown): void {
    const waiters = task.value as Waiter[] | undefined;
    task.record = state;
    task.value = value;
    if (waiters === undefined) return;
    this.awaited.take(task);
    for (const waiter of waiters) this.deliver(task, waiter);
  }

  /** Nothing more will finish: rejects all who wait, now or later. Returns whether anyone heard. */
  abandon(error: unknown): boolean {
    const heard = this.any;
    this.abandoned = { error };
    for (const task of this.awaited.keys()) {
      this.awaited.take(task);
      for (const waiter of task.value as Waiter[]) waiter.reject(error);
      task.value = undefined;
    }
    return heard;
  }

  private deliver({ record, value }: TaskNode, waiter: Waiter): void {
    if (record === State.Succeeded) return this.driver.resume(waiter.resolve, value);
    this.failures.observe(value as Failure);
    this.driver.resume(waiter.reject, (value as Failure).error);
  }
}
