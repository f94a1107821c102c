import { UsageError } from '@starloom/diagnostics';
import { Access, Failure, SignalWatch, type Action, type Operation, type TaskNode } from '@starloom/scheduler';
import type { Call } from './call';
import type { Estimate } from './estimates';
import type { Job, Pipeline } from './link';
import type { Complaint } from './protocol';
import type { Session } from './session';
import type { Twin } from './twins';

/** A shader that does not compile is one fault, however many tasks it fails. */
const compileFailures = new WeakMap<Pipeline, Failure>();

/**
 * A task on the device, as a node of the graph. It lets its successors go as soon as it is in the device's queue, so
 * a chain is dispatched in one batch. After that only the loss of the device can fail it, and that fails them too.
 */
export class Launch implements Action, Job {
  private static readonly abortable = new SignalWatch<Launch>((launch) => launch.abort());
  readonly priority: number;
  expectedMs = 0;
  private readonly pipeline: Pipeline;
  private operation!: Operation;
  /** With a signal, the user gets a task that can end before the node does. */
  private early: TaskNode | null = null;

  constructor(
    private readonly session: Session,
    private readonly call: Call,
    private readonly twins: readonly Twin[],
    private readonly accesses: readonly Access[],
    private readonly estimate: Estimate,
    /** Whether it has a batch to itself, so that its time is known exactly. */
    private readonly trial: boolean,
    private readonly onEnd: () => void,
  ) {
    this.priority = call.variant.priority;
    this.pipeline = session.link.compile(call.signature.program);
  }

  /** Puts it in the graph. */
  submit(): TaskNode {
    const { scheduler } = this.session;
    const { signal } = this.call.variant;
    if (signal) {
      this.early = scheduler.open();
      if (signal.aborted) this.abort();
      else Launch.abortable.add(signal, this);
    }
    const operation = scheduler.operateInPlace(
      this.twins.map(({ datum }) => datum),
      this.accesses,
      this,
    );
    return this.early ?? operation;
  }

  describe(): string {
    return `the GPU to run "${this.call.variant.name}"`;
  }

  start(operation: Operation): void {
    this.operation = operation;
    this.session.link.whenReady(this.pipeline, () => {
      const failure = this.obstacle();
      if (this.early) Launch.abortable.delete(this.call.variant.signal!, this);
      if (failure === null) return this.dispatch();
      if (this.trial) this.estimate.trials--;
      this.onEnd();
      this.settle(failure);
      this.session.scheduler.fail(operation, failure);
    });
  }

  end(startMs: number, endMs: number): void {
    const failure = Number.isNaN(endMs) ? this.unseen(this.session.breakdown!) : null;
    if (failure === null) this.account(startMs, endMs);
    else if (this.trial) this.estimate.trials--;
    this.onEnd();
    this.settle(failure);
    this.session.port.conclude(this.operation, failure);
  }

  private abort(): void {
    this.settle(Failure.quiet(this.call.variant.signal!.reason));
  }

  private settle(failure: Failure | null): void {
    if (this.early && !this.early.done) this.session.scheduler.settle(this.early, failure);
  }

  private account(startMs: number, endMs: number): void {
    const { session, operation, twins } = this;
    const { scheduler, counts } = session;
    counts.gpuTasks++;
    this.estimate.note(endMs - startMs, this.trial);
    scheduler.data.addLoad(twins[this.call.signature.domain].host, endMs - startMs);
    if (scheduler.onDeviceWork)
      session.report({ kind: 'task', name: this.call.variant.name, byteLength: 0, startMs, endMs, operation });
  }

  private obstacle(): Failure | null {
    const { session, call, pipeline } = this;
    const { scheduler, link, rank } = session;
    const { signal } = call.variant;
    if (signal?.aborted) return Failure.quiet(signal.reason);
    const inherited = scheduler.inputFailure(this.operation);
    if (inherited) return inherited;
    if (link.breakage !== null) return this.unseen(session.breakdown!);
    const excess = call.excess(link.info!);
    if (excess !== undefined) {
      const where = `the GPU of rank ${rank}, ${link.info!.name}`;
      return scheduler.failures.raise(
        new UsageError(`Task "${call.variant.name}" is past the limits of ${where}: ${excess}.`),
      );
    }
    if (!pipeline.complaint) return null;
    if (!compileFailures.has(pipeline))
      compileFailures.set(pipeline, scheduler.failures.raise(this.explain(pipeline.complaint)));
    return this.unseen(compileFailures.get(pipeline)!);
  }

  /** A failure that has been seen before must be seen again, now that it spoils another task. */
  private unseen(failure: Failure): Failure {
    this.session.scheduler.failures.restore(failure);
    return failure;
  }

  private explain({ message, line, column }: Complaint): UsageError {
    const { signature, variant } = this.call;
    const place =
      line > signature.ownLines
        ? ', in what Starloom declares for it'
        : line > 0
          ? `, at line ${line}, column ${column}`
          : '';
    const text = line > 0 ? `\n  ${signature.program.code.split(/\r\n?|\n/)[line - 1].trim()}` : '';
    return new UsageError(`The WGSL of codelet "${variant.name}" does not compile${place}: ${message}${text}`);
  }

  private dispatch(): void {
    const { call, twins, accesses } = this;
    const { scheduler, port, link } = this.session;
    const { handles } = call.signature;
    this.expectedMs = this.estimate.weightMs;
    if (this.trial) link.cut();
    const words = link.dispatch(this);
    if (this.trial) link.cut();
    words.push(this.pipeline.id, call.groups[0], call.groups[1], call.groups[2]);
    twins.forEach((twin, index) => {
      const { scalar, writable } = handles[index];
      if (accesses[index] !== Access.Read) scheduler.data.setFailure(twin.datum, null);
      twin.written ||= writable || scalar === undefined;
      if (scalar === undefined) return;
      const snapshot = !writable && twins.some((other, each) => other === twin && handles[each].writable);
      words.push(twin.buffer, twin.host.subject.layout.byteLength, Number(snapshot));
    });
    for (const word of call.uniforms) words.push(word);
    port.letGo(this.operation);
  }
}
