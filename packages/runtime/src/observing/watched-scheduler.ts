import type { Coherence } from '@starloom/coherence';
import type { Line, Witness } from '@starloom/comm';
import { Gauge, Probe, type ProbeSetup } from '@starloom/diagnostics';
import type { Region } from '@starloom/memory';
import {
  Access,
  Scheduler,
  type Action,
  type Datum,
  type DeviceWork,
  type Failure,
  type Operation,
  type TaskNode,
  type Variant,
} from '@starloom/scheduler';
import { Chronicler } from './chronicler';

export type SchedulerOptions = ConstructorParameters<typeof Scheduler>[0];

/** Each wait publishes too, so this matters only to a job that is cut short. */
const CALLS_PER_PUBLISHING = 256;

const ABSENT: Witness = { sending() {}, arrived() {}, sendingStep() {}, stepArrived() {} };

/** Counts what is submitted, and tells a trace of it. A job that nobody watches has the plain class, and pays nothing. */
export class WatchedScheduler extends Scheduler {
  private readonly probe: Probe;
  /** Null unless a trace is taken. */
  private readonly chronicler: Chronicler | null;
  /** How much of each runtime's savings is in the gauges. */
  private readonly published = new WeakMap<Coherence, number[]>();
  private untilPublishing = 0;

  constructor(
    options: SchedulerOptions,
    setup: ProbeSetup,
    private readonly members: ReadonlyMap<unknown, Coherence>,
  ) {
    const probe = new Probe(setup, 0);
    super({ ...options, probe });
    this.probe = probe;
    this.chronicler = probe.pen && new Chronicler(probe.pen);
    this.onDeviceWork = (work) => this.noteDeviceWork(work);
  }

  /** The bytes of other transfers are counted with those of `stats()`. */
  witnessFor(line: Line): Witness {
    const witness = this.chronicler?.witnessFor(line) ?? ABSENT;
    return {
      ...witness,
      sending: (dest, id, subject, datum) => {
        // What must come back from a device has its place before the send.
        if (datum) this.device?.yieldTo([datum], [Access.Read]);
        witness.sending(dest, id, subject, datum);
      },
      stepArrived: (source, id, step, byteLength, operation) => {
        this.probe.gauges[Gauge.BytesReceived] += byteLength;
        witness.stepArrived(source, id, step, byteLength, operation);
      },
    };
  }

  override admit(): void {
    super.admit();
    this.noteMemory();
    if (--this.untilPublishing < 0) this.publishSavings();
  }

  override submit(
    variant: Variant,
    codelet: number,
    data: readonly Datum[],
    args: unknown[],
    packed: Region | null,
  ): TaskNode {
    this.noteTask(variant, codelet, data, variant.definition.address.accesses);
    return super.submit(variant, codelet, data, args, packed);
  }

  override submitElaborate(
    variant: Variant,
    codelet: number,
    data: readonly Datum[],
    modes: readonly Access[],
    args: unknown[],
    packed: Region | null,
  ): TaskNode {
    this.noteTask(variant, codelet, data, modes);
    return super.submitElaborate(variant, codelet, data, modes, args, packed);
  }

  /** If it cannot be done at once it is written twice, which changes no dependency. */
  override perform(data: readonly Datum[], accesses: readonly Access[], work: () => void): void {
    super.perform(data, accesses, work);
    this.chronicler?.step(data, accesses);
  }

  override fence(data: readonly Datum[], accesses: readonly Access[] = data.map(() => Access.Write)): void {
    super.fence(data, accesses);
    this.chronicler?.step(data, accesses);
  }

  override operateInPlace<T>(data: readonly Datum[], accesses: readonly Access[], action: Action): Operation<T> {
    const node = this.chronicler?.step(data, accesses);
    const operation = super.operateInPlace<T>(data, accesses, action);
    if (!operation.done) this.chronicler?.remember(operation, node!);
    return operation;
  }

  override finish(operation: Operation, value?: unknown, received?: Failure | null): void {
    this.noteMemory();
    super.finish(operation, value, received);
  }

  override afterSubmitted(conclude: (end: (failure: Failure | null) => void) => void): TaskNode<void> {
    const nodes = this.chronicler?.nodes;
    this.publishSavings();
    return super.afterSubmitted((end) => {
      this.chronicler?.fence(nodes!);
      this.noteMemory();
      conclude(end);
    });
  }

  private noteTask(variant: Variant, codelet: number, data: readonly Datum[], accesses: readonly Access[]): void {
    const { probe, chronicler } = this;
    probe.gauges[Gauge.Submitted]++;
    if (chronicler === null) return;
    // What must come back from a device has its place before the task.
    this.device?.yieldTo(data, accesses);
    probe.submitting = chronicler.task(variant, codelet, data, accesses);
  }

  /** Only now is it known that the operation was a task. */
  private noteDeviceWork(work: DeviceWork): void {
    this.chronicler?.deviceWork(work);
    if (work.kind !== 'task') return;
    this.probe.gauges[Gauge.Submitted]++;
    this.probe.gauges[Gauge.Done]++;
  }

  private publishSavings(): void {
    this.untilPublishing = CALLS_PER_PUBLISHING;
    for (const coherence of this.members.values()) {
      const { cacheHits, bytesSaved, cacheEvictions } = coherence.replay.planner;
      const [now, before] = [[cacheHits, bytesSaved, cacheEvictions], this.published.get(coherence)];
      now.forEach((count, index) => (this.probe.gauges[Gauge.CacheHits + index] += count - (before?.[index] ?? 0)));
      this.published.set(coherence, now);
    }
  }

  private noteMemory(): void {
    this.chronicler?.memory(this.data.heap.usedBytes);
  }
}
