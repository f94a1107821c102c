import { UsageError } from '@starloom/diagnostics';
import { memoryLimitBytes } from '@starloom/memory';
import {
  Access,
  DeviceCounts,
  type Datum,
  type Device,
  type DevicePort,
  type Scheduler,
  type TaskNode,
} from '@starloom/scheduler';
import type { GpuOptions } from './api';
import type { Call } from './call';
import { Chooser } from './chooser';
import { Courier } from './courier';
import { Estimates } from './estimates';
import { Launch } from './launch';
import { findLibrary } from './library';
import { Link } from './link';
import { PACKERS } from './packing';
import { Session } from './session';
import { Twins, Validity } from './twins';

/** A device, from its opening until it is lost. */
interface Opened {
  readonly session: Session;
  readonly courier: Courier;
  readonly twins: Twins;
}

/** One rank's GPU. The device itself is opened for the first task that needs it, and again after it has been lost. */
export class Gpu implements Device {
  readonly counts = new DeviceCounts();
  opened: Opened | null = null;
  private options: GpuOptions = {};
  /** Undefined until it has been looked for. */
  private library: string | null | undefined;
  private readonly port: DevicePort;
  private readonly chooser: Chooser;
  private readonly estimates = new Estimates();
  private readonly known = new WeakSet<Datum>();
  /** Lost devices, whose nodes may still be in the graph. */
  private readonly abandoned: { readonly twins: Twins; readonly closed: Promise<void> }[] = [];

  private constructor(private readonly scheduler: Scheduler) {
    this.port = scheduler.attachDevice(this);
    this.chooser = new Chooser(this, scheduler, this.port);
  }

  static of(scheduler: Scheduler): Gpu {
    return (scheduler.device as Gpu | null) ?? new Gpu(scheduler);
  }

  get busy(): boolean {
    return this.opened !== null && this.opened.session.link.busy;
  }

  /** False once it is known that there is no GPU, or only an imitation that the user has not named. */
  get mayBeChosen(): boolean {
    const { info, breakage } = this.opened?.session.link ?? {};
    return this.library !== null && !breakage && (!info?.software || this.options.adapter !== undefined);
  }

  configure({ memoryBytes, adapter }: GpuOptions): void {
    if (adapter !== undefined && adapter !== this.options.adapter && this.opened)
      throw new UsageError('This rank has opened its GPU already. Name the adapter before the first task.');
    this.options = { memoryBytes: memoryBytes ?? this.options.memoryBytes, adapter: adapter ?? this.options.adapter };
    if (this.opened && memoryBytes !== undefined) this.opened.twins.room.limit = memoryBytes;
  }

  choose(call: Call, data: readonly (Datum | null)[], codelet: number): number | null {
    this.findLibrary(call);
    if (this.opened?.session.link.breakage?.lost) this.abandon(this.opened);
    if (!this.mayBeChosen) return call.forced ? null : codelet;
    return this.chooser.choose(call, this.estimates.of(call), data);
  }

  submit(call: Call, data: readonly Datum[], modes: readonly Access[]): TaskNode {
    const { session, twins } = this.open(call);
    const { definition, priority } = call.variant;
    const estimate = this.estimates.of(call);
    const trial = estimate.wantsTrial;
    if (trial) estimate.trials++;
    const acquired = twins.acquire(data, modes, definition.overwrites, priority);
    for (const datum of data) this.known.add(datum);
    // The device runs one task at a time, so commuting gains nothing there.
    const accesses = modes.map((mode): Access => (mode === Access.Scratch ? Access.Write : mode & Access.ReadWrite));
    this.chooser.pending++;
    const task = new Launch(session, call, acquired, accesses, estimate, trial, this.onTaskEnd).submit();
    if (session.link.starved) session.link.flush();
    return task;
  }

  open(call: Call): Opened {
    if (this.opened) return this.opened;
    const { scheduler, port, counts, options } = this;
    const link = new Link(this.findLibrary(call) ?? undefined, options.adapter, port, () => counts.gpuBatches++);
    const session = new Session(scheduler, port, link, counts);
    const courier = new Courier(session);
    // WebGPU does not say how much a device has. One that shares the machine's memory would never refuse.
    const twins = new Twins(session, courier, options.memoryBytes ?? memoryLimitBytes() / 2);
    link.onFull = (byteLength) => (twins.room.limit = Math.min(twins.room.limit, byteLength));
    port.wake();
    return (this.opened = { session, courier, twins });
  }

  validityOf(datum: Datum): Validity {
    return this.opened?.twins.validityOf(datum) ?? Validity.Stale;
  }

  copyMs(kind: 'upload' | 'download', byteLength: number): number {
    return this.opened?.courier.expectedMs(kind, byteLength) ?? 0;
  }

  yieldTo(data: readonly Datum[], accesses: readonly Access[]): void {
    this.opened?.twins.yieldTo(data, accesses);
  }

  holds(datum: Datum): boolean {
    return this.validityOf(datum) !== Validity.Stale;
  }

  wouldPack(datum: Datum, access: Access): boolean {
    const validity = this.opened?.session.link.breakage === null ? this.validityOf(datum) : Validity.Stale;
    return access === Access.Read ? validity === Validity.Sole : validity !== Validity.Stale;
  }

  moveNodes(
    direction: 'pack' | 'unpack',
    whole: Datum,
    nodes: Datum,
    packed: Datum,
    first: number,
    block: number,
  ): void {
    const data = [packed, nodes, whole];
    const call = PACKERS[direction](data, first, block);
    this.submit(call, data, call.variant.definition.address.accesses);
  }

  knows(datum: Datum): boolean {
    return this.known.has(datum);
  }

  outdate(datum: Datum): void {
    this.opened?.twins.outdate(datum);
  }

  forget(datum: Datum): void {
    this.opened?.twins.forget(datum);
  }

  poll(): boolean {
    return this.opened !== null && this.opened.session.link.poll();
  }

  flush(): void {
    this.opened?.session.link.flush();
  }

  ease(): boolean {
    return [this.opened, ...this.abandoned].map((each) => each?.twins.room.ease()).includes(true);
  }

  async stop(): Promise<void> {
    await Promise.all([...this.abandoned.map(({ closed }) => closed), this.opened?.session.link.close()]);
  }

  private findLibrary({ variant }: Call): string | null {
    if (this.library === undefined) this.library = findLibrary(variant.definition.address.url) ?? null;
    return this.library;
  }

  /** Whatever only the lost device held is marked as failed. */
  private abandon({ session, twins }: Opened): void {
    twins.evictAll();
    this.abandoned.push({ twins, closed: session.link.close() });
    this.opened = null;
  }

  private readonly onTaskEnd = (): void => void this.chooser.pending--;
}
