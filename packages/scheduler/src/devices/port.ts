import type { SchedulerParts } from '../assemble';
import { Keep } from '../execution/dispatcher';
import { costOf } from '../shared/costs';
import { Field, Mark } from '../shared/record';
import type { Engine } from '../submission/driver';
import type { Failure } from '../submission/failures';
import { State, type Operation } from '../submission/task';
import type { Device } from './device';

/** Joins a device to a rank's own thread. It stands in for the engine, so a rank without a device pays nothing. */
export class DevicePort implements Engine {
  constructor(
    private readonly device: Device,
    private readonly parts: SchedulerParts,
    /** The word of the rank's doorbell. */
    readonly doorbell: Int32Array,
  ) {}

  get workers(): number {
    return Math.max(this.parts.crew.workers, 1);
  }

  get pendingKernels(): number {
    return this.parts.graph.pendingKernels;
  }

  /** What a call of the codelet has lately taken on the CPU, or 0 before the first. */
  costMs(codelet: number): number {
    return costOf(this.parts.words, codelet) / 1e6;
  }

  wake(): void {
    this.parts.driver.wake();
  }

  /** Works until `enough`, if this thread may be held up. Returns false if it may not, or nothing was progressing. */
  pause(enough: () => boolean): boolean {
    return this.parts.ownWorker !== null && this.parts.driver.pause(enough);
  }

  /** Lets an operation's successors start before it has ended: they go behind it in the device's own queue. */
  letGo({ record }: Operation): void {
    this.parts.dispatcher.release(record, Keep.None);
    this.wake();
  }

  /** Ends an operation, which may have been let go, and leaves its data as they are marked. */
  conclude(operation: Operation, failure: Failure | null): void {
    const { words, outcomes } = this.parts;
    const successors = operation.record + Field.Successors;
    if (words[successors] === Mark.Closed) words[successors] = Mark.None;
    operation.action = null;
    outcomes.pass(operation.record, failure ? State.Failed : State.Succeeded, failure ?? undefined);
    this.wake();
  }

  exchange(): boolean {
    const heard = this.device.poll();
    const any = this.parts.engine.exchange();
    this.device.flush();
    return any || heard;
  }

  compute(): boolean {
    return this.parts.engine.compute();
  }

  startDeferred(): boolean {
    return this.parts.engine.startDeferred();
  }

  rest(): void {
    this.parts.engine.rest();
  }

  worthSpinning(): boolean {
    return !this.device.busy && this.parts.engine.worthSpinning();
  }

  shouldYield(): boolean {
    return this.parts.engine.shouldYield();
  }

  sleepLimitMs(): number {
    return this.parts.engine.sleepLimitMs();
  }

  mayProgress(): boolean {
    return this.device.busy || this.parts.engine.mayProgress();
  }
}
