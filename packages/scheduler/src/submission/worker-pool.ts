import { MessageChannel, receiveMessageOnPort, type MessagePort, type Worker } from 'node:worker_threads';
import { fromPortable, type PortableError } from '@starloom/diagnostics';
import type { WorkerSetup } from '../execution/worker-loop';
import type { Notice, Report } from '../shared/mail';

/** Starts a thread that calls `serveAsWorker(setup, …)`, and posts to its parent any error that no task caught. */
export type SpawnWorker = (setup: WorkerSetup) => Worker;

/** A rank's worker threads, and the mail to and from them. They never keep the process alive. */
export class WorkerPool {
  private readonly threads = new Map<number, { worker: Worker; port: MessagePort }>();
  /** What a new worker must be told, by subject. */
  private readonly standing = new Map<string, Notice>();
  private stopped = false;

  constructor(
    private readonly setup: Omit<WorkerSetup, 'thread' | 'port'>,
    private readonly spawn: SpawnWorker,
    private readonly onDeath: (thread: number, cause: unknown) => void,
    private readonly onStrayError: (error: unknown) => void,
  ) {
    try {
      for (let thread = 1; thread <= setup.crew.workers; thread++) this.start(thread);
    } catch (error) {
      void this.stop();
      throw error;
    }
  }

  start(thread: number): void {
    const { port1: port, port2 } = new MessageChannel();
    for (const notice of this.standing.values()) port.postMessage(notice);
    const worker = this.spawn({ ...this.setup, thread, port: port2 });
    let cause: unknown;
    worker.on('error', (error) => (cause = error));
    worker.on('exit', (code) => {
      if (!this.stopped) this.onDeath(thread, cause ?? new Error(describeExit(code)));
    });
    worker.on('message', (error: PortableError) => this.onStrayError(fromPortable(error)));
    worker.unref();
    this.threads.set(thread, { worker, port });
  }

  tell(notice: Notice): void {
    const subject = `${'codelet' in notice ? 'codelet' : 'segment'} ${notice.id}`;
    if ('segment' in notice && notice.segment === null) this.standing.delete(subject);
    else this.standing.set(subject, notice);
    for (const { port } of this.threads.values()) port.postMessage(notice);
  }

  nextReport(thread: number): Report {
    return receiveMessageOnPort(this.threads.get(thread)!.port)!.message as Report;
  }

  async stop(): Promise<void> {
    this.stopped = true;
    await Promise.all([...this.threads.values()].map(({ worker }) => worker.terminate()));
  }
}

function describeExit(code: number): string {
  const reasons =
    code === 0 ? 'process.exit was called, or it awaited a promise that can never settle' : 'process.exit';
  return `The worker thread exited with code ${code} (${reasons}).`;
}
