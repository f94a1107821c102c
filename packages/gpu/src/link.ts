import { receiveMessageOnPort } from 'node:worker_threads';
import { heapMemoryOf, type Region } from '@starloom/memory';
import type { DevicePort } from '@starloom/scheduler';
import type { DeviceInfo } from './api';
import { DeviceThread } from './device-thread';
import { NO_PACKAGE } from './library';
import {
  MAX_DISPATCHES,
  type Batch,
  type Command,
  type Complaint,
  type Copy,
  type Program,
  type Reply,
} from './protocol';

/** Tasks are heard of batch by batch, and a driver resets a device that is too long at one. */
const MAX_BATCH_MS = 50;

/** One dispatch or copy. */
export interface Job {
  readonly expectedMs: number;
  /** Its share of its batch's time. Both are NaN if the link has broken. */
  end(startMs: number, endMs: number): void;
}

export interface Pipeline {
  readonly id: number;
  /** Undefined until it has been compiled. */
  complaint: Complaint | null | undefined;
}

/** Why nothing more can be done. */
export interface Breakage {
  readonly lost: boolean;
  readonly why: string;
}

class OpenBatch {
  readonly words: number[] = [];
  readonly copies: Copy[] = [];
  readonly frees: number[] = [];
  readonly jobs: Job[] = [];
  expectedMs = 0;

  constructor(
    readonly type: Batch['type'],
    readonly id: number,
  ) {}
}

/** The rank's end of the way to a device. It gathers commands into batches, and hands out the replies. */
export class Link {
  info: DeviceInfo | null = null;
  breakage: Breakage | null = null;
  onFull: (byteLength: number) => void = () => {};
  private readonly thread: DeviceThread | null = null;
  private commands: (Command | OpenBatch)[] = [];
  private open: OpenBatch | null = null;
  private readonly batches = new Map<number, OpenBatch>();
  private readonly pipelines = new Map<Program, Pipeline>();
  private readonly compiling = new Map<number, Pipeline>();
  private readonly segments = new Map<ArrayBufferLike, number>();
  /** Those that wait for the device to open, or for a shader. */
  private waiting: [ready: () => boolean, proceed: () => void][] = [];
  private nextId = 0;
  private heard = 0;
  private holdsProcess = true;

  constructor(
    library: string | undefined,
    adapter: string | undefined,
    private readonly port: DevicePort,
    private readonly onBatch: () => void,
  ) {
    if (library === undefined) {
      this.breakage = { lost: false, why: NO_PACKAGE };
      return;
    }
    this.thread = new DeviceThread(library, adapter, port.doorbell);
    const end = (why: string): void => {
      this.poll();
      this.break({ lost: this.info !== null, why });
    };
    this.thread.worker.on('error', ({ message }) => end(message)).on('exit', () => end('its thread has ended'));
  }

  get busy(): boolean {
    return this.breakage === null && (this.info === null || this.batches.size > 0 || this.compiling.size > 0);
  }

  /** Whether it has nothing but what has yet to be sent off. */
  get starved(): boolean {
    return this.batches.size <= this.commands.length;
  }

  newBuffer(): number {
    return this.nextId++;
  }

  compile(program: Program): Pipeline {
    let pipeline = this.pipelines.get(program);
    if (pipeline) return pipeline;
    this.pipelines.set(program, (pipeline = { id: this.nextId++, complaint: undefined }));
    this.compiling.set(pipeline.id, pipeline);
    this.cut();
    this.commands.push({ type: 'compile', id: pipeline.id, program });
    return pipeline;
  }

  /** Calls `proceed` once the device is open and the pipeline, if any, compiled; or once the link has broken. */
  whenReady(pipeline: Pipeline | null, proceed: () => void): void {
    const ready = (): boolean =>
      this.breakage !== null || (pipeline ? pipeline.complaint !== undefined : this.info !== null);
    if (ready()) proceed();
    else this.waiting.push([ready, proceed]);
  }

  /** The link must be whole, here and in the next two. Returns the list to which the dispatch is to be added. */
  dispatch(job: Job): number[] {
    return this.batchFor('task', job).words;
  }

  copy(type: 'upload' | 'download', buffer: number, region: Region, job: Job): void {
    const { byteOffset, rows, rowBytes, strideBytes } = region;
    const segment = this.segmentOf(region.buffer);
    this.batchFor(type, job).copies.push({ buffer, segment, byteOffset, rows, rowBytes, strideBytes });
  }

  free(buffer: number, end: () => void): void {
    this.batchFor('task', { expectedMs: 0, end }).frees.push(buffer);
  }

  /** What comes next goes in another batch. */
  cut(): void {
    this.open = null;
  }

  flush(): void {
    if (this.commands.length > 0) {
      const { commands } = this;
      this.commands = [];
      this.cut();
      if (this.breakage === null)
        this.thread!.post(commands.map((each) => (each instanceof OpenBatch ? this.seal(each) : each)));
    }
    // Work on the device keeps a rank from being idle, as a running kernel does.
    if (this.holdsProcess === this.busy) return;
    this.holdsProcess = this.busy;
    this.thread?.worker[this.busy ? 'ref' : 'unref']();
  }

  poll(): boolean {
    const { thread } = this;
    if (thread === null || Atomics.load(thread.replies, 0) === this.heard) return false;
    this.heard = Atomics.load(thread.replies, 0);
    for (let mail; this.breakage === null && (mail = receiveMessageOnPort(thread.port));)
      this.hear(mail.message as Reply);
    return true;
  }

  async close(): Promise<void> {
    await this.thread?.close();
  }

  private batchFor(type: Batch['type'], job: Job): OpenBatch {
    let batch = this.open;
    if (batch?.type !== type || batch.jobs.length === MAX_DISPATCHES || batch.expectedMs > MAX_BATCH_MS) {
      this.commands.push((batch = this.open = new OpenBatch(type, this.nextId++)));
      this.batches.set(batch.id, batch);
      this.port.wake();
    }
    batch.jobs.push(job);
    batch.expectedMs += job.expectedMs;
    return batch;
  }

  private seal({ type, id, words, copies, frees }: OpenBatch): Batch {
    if (words.length > 0) this.onBatch();
    return { type, id, words: new Float64Array(words), copies, frees };
  }

  /** The heap's own segments last for good. Any other buffer is posted anew, so that the thread does not keep it. */
  private segmentOf(buffer: ArrayBufferLike): Copy['segment'] {
    if (!heapMemoryOf(buffer)) return buffer;
    if (!this.segments.has(buffer)) {
      this.segments.set(buffer, this.segments.size);
      this.cut();
      this.commands.push({ type: 'segment', id: this.segments.size - 1, buffer });
    }
    return this.segments.get(buffer)!;
  }

  private hear(reply: Reply): void {
    if (reply.type === 'done') return this.endBatch(this.batches.get(reply.id)!, reply.startMs, reply.endMs);
    if (reply.type === 'full') return this.onFull(reply.byteLength);
    if (reply.type === 'lost') return this.break({ lost: true, why: reply.why });
    if (reply.type === 'unavailable') return this.break({ lost: false, why: reply.problem });
    if (reply.type === 'opened') {
      this.info = reply.info;
    } else {
      this.compiling.get(reply.id)!.complaint = reply.complaint;
      this.compiling.delete(reply.id);
    }
    this.review();
  }

  private endBatch({ id, jobs, expectedMs }: OpenBatch, startMs: number, endMs: number): void {
    this.batches.delete(id);
    const scale = (endMs - startMs) / (expectedMs || 1);
    for (const job of jobs) job.end(startMs, (startMs += scale * job.expectedMs));
  }

  private break(breakage: Breakage): void {
    if (this.breakage !== null) return;
    this.breakage = breakage;
    for (const batch of this.batches.values()) this.endBatch(batch, NaN, NaN);
    this.review();
  }

  private review(): void {
    const { waiting } = this;
    this.waiting = [];
    for (const each of waiting) {
      if (each[0]()) each[1]();
      else this.waiting.push(each);
    }
  }
}
