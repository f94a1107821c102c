import { Coherence, EVERYWHERE, LOCAL, type Entry, type Split } from '@starloom/coherence';
import { Trail, type Group } from '@starloom/comm';
import { Uncopyable, UsageError, checkInteger, checkOptions, show, type Logger } from '@starloom/diagnostics';
import { Kind, MAX_ELEMENTS, checkShape, examine, type Region } from '@starloom/memory';
import {
  Access,
  DeviceCounts,
  SCHEDULER,
  accessFor,
  isCodelet,
  packArguments,
  type Scheduler,
  type Task,
} from '@starloom/scheduler';
import type { RuntimeEvents, Stats } from './api/runtime';
import { UserHandle, type Keeper } from './handle';
import { HandleFactory, checkTag, packPlainData, type UncheckedOptions } from './handle-factory';
import { RankCommunicator } from './messages/communicator';
import { checkEvent } from './observers';
import type { RankCore } from './rank-core';
import { chosenRank, refuseOperand, submitElaborate } from './submitter';

const NO_OPTIONS = {};

/** The `Runtime` that users hold. It checks their arguments, and passes the calls on. */
export class RankRuntime {
  readonly uncopyable = Uncopyable.runtime;
  readonly rank: number;
  readonly size: number;
  readonly workers: number;
  readonly dryRun: boolean;
  readonly #core: RankCore;
  readonly #scheduler: Scheduler;
  readonly #coherence: Coherence;
  readonly #handles: HandleFactory;
  readonly #isWhole: boolean;
  #comm: RankCommunicator | undefined;

  /** With `part`, its ranks are those of a communicator, and it shares the core with the runtime of the whole job. */
  constructor(core: RankCore, part?: { comm: RankCommunicator; group: Group }) {
    const { host, scheduler, observers } = core;
    this.rank = part?.comm.rank ?? host.rank;
    this.size = part?.comm.size ?? host.size;
    this.workers = host.staffing.workers;
    this.dryRun = scheduler.dry;
    this.#core = core;
    this.#scheduler = scheduler;
    this.#comm = part?.comm;
    this.#isWhole = !part;
    const outbox = this.size > 1 ? (part?.group ?? core.connect().everyone).outbox : null;
    const onDisagreement = (text: string): void => host.onDisagreement({ about: 'calls', text });
    const listener = { onTransfer: observers.onTransfer, onDisagreement };
    this.#coherence = new Coherence(scheduler, outbox, host.cacheBytes, listener, !part);
    if (host.check && this.size > 1) this.#coherence.replay.log.trail = new Trail();
    this.#handles = new HandleFactory(
      this.#coherence,
      this,
      () => core.ended,
      () => this.#checkNotFreed(),
    );
    core.members.set(this, this.#coherence);
  }

  get [SCHEDULER](): Scheduler {
    return this.#scheduler;
  }

  get log(): Logger {
    return this.#core.log;
  }

  get comm(): RankCommunicator {
    const network = this.#core.connect();
    return (this.#comm ??= new RankCommunicator(network, network.everyone, 0));
  }

  within(comm: unknown): RankRuntime {
    const core = this.#core;
    const known = ([...core.members.keys()] as RankRuntime[]).find(
      (runtime) => runtime.#comm === comm && comm !== undefined,
    );
    if (known) return known;
    const group = RankCommunicator.groupOf(comm, core.connect(), () => {
      core.retire(runtime);
      return runtime.#coherence.wait(true);
    });
    if (!group) throw new UsageError(`within takes a communicator of this runtime, not ${show(comm)}.`);
    const runtime: RankRuntime = new RankRuntime(core, { comm: comm as RankCommunicator, group });
    return runtime;
  }

  sharesRankWith(other: Keeper): boolean {
    return (other as RankRuntime).#core === this.#core;
  }

  vector(length: number, options: UncheckedOptions = NO_OPTIONS): UserHandle {
    return this.#handles.zeros(
      'vector',
      Kind.Vector,
      [checkInteger("A vector's length", length, 0, MAX_ELEMENTS)],
      options,
    );
  }

  matrix(rows: number, cols: number, options: UncheckedOptions = NO_OPTIONS): UserHandle {
    const shape = [
      checkInteger("A matrix's rows", rows, 0, MAX_ELEMENTS),
      checkInteger("A matrix's columns", cols, 0, MAX_ELEMENTS),
    ];
    return this.#handles.zeros('matrix', Kind.Matrix, shape, options);
  }

  tensor(shape: unknown, options: UncheckedOptions = NO_OPTIONS): UserHandle {
    return this.#handles.zeros('tensor', Kind.Tensor, checkShape("A tensor's shape", shape), options);
  }

  register(data: unknown, options: UncheckedOptions = NO_OPTIONS): UserHandle {
    return this.#handles.register(data, options);
  }

  value(initial: unknown, options: UncheckedOptions = NO_OPTIONS): UserHandle {
    return this.#handles.value(initial, options);
  }

  token(options: UncheckedOptions = NO_OPTIONS): UserHandle {
    return this.#handles.token(options);
  }

  partition(handle: unknown, split: Split, options: { owner?: unknown } = NO_OPTIONS): UserHandle[] | UserHandle[][] {
    return this.#handles.partition(handle, this.#admitOwn('partition', handle), split, options);
  }

  unregister(handle: unknown): Task<unknown> {
    return this.#coherence.lifetimes.unregister(this.#admitOwn('unregister', handle));
  }

  submit(codelet: unknown, ...args: unknown[]): Task<unknown> {
    if (this.#isWhole) return this.#submit(codelet, args);
    this.#checkNotFreed();
    return this.#renumbered(this.#submit(codelet, args));
  }

  #submit(codelet: unknown, args: unknown[]): Task<unknown> {
    const scheduler = this.#scheduler;
    scheduler.admit();
    if (!isCodelet(codelet)) {
      throw new UsageError(
        `submit takes a codelet first, not ${show(codelet)}. Make one with codelet(import.meta, modes, kernel).`,
      );
    }
    const { definition } = codelet;
    const number = scheduler.codelets.numberOf(definition);
    if (!codelet.plain) return submitElaborate(this.#coherence, this, codelet, number, args);
    const operands = definition.address.accesses.length;
    // Checked on every rank, so that all refuse the call or none does. Packing may run getters, so it comes first.
    const packed = args.length > operands ? packArguments(codelet, args, operands) : null;
    // A new array costs less than storing young objects in an old one.
    const entries = new Array<Entry>(operands);
    for (let index = 0; index < operands; index++) {
      entries[index] = UserHandle.entryOf(args[index], this) ?? refuseOperand(codelet, args, index);
    }
    const rank = codelet.rank === undefined && codelet.on === undefined ? undefined : chosenRank(this, codelet);
    return this.#coherence.tasks.submit(codelet, number, entries, rank, args, packed);
  }

  acquire(handle: unknown, mode: unknown, body: (view: unknown) => unknown): Task<unknown> {
    const entry = this.#admit('acquire', handle);
    const access = accessFor(mode);
    if (access > Access.ReadWrite) throw new UsageError(`acquire takes mode 'r', 'w' or 'rw', not ${show(mode)}.`);
    if (typeof body !== 'function') throw new UsageError(`acquire takes a function after the mode, not ${show(body)}.`);
    return this.#renumbered(this.#coherence.visits.acquire(entry, access, body));
  }

  read(handle: unknown, options: { rank?: number } = NO_OPTIONS): Task<unknown> {
    const entry = this.#admit('read', handle);
    checkOptions('read', options, ['rank']);
    const reader =
      options.rank === undefined ? EVERYWHERE : this.#handles.checkRank('The rank to read on', options.rank);
    return this.#coherence.visits.read(entry, reader);
  }

  write(handle: unknown, data: unknown): Task<unknown> {
    const entry = this.#admit('write', handle);
    const needless = data == null && !this.#coherence.replay.keeps(entry);
    return this.#coherence.visits.write(entry, needless ? [] : piecesToWrite(entry, data));
  }

  invalidate(handle: unknown): void {
    this.#coherence.invalidate(this.#admit('invalidate', handle));
  }

  prefetch(handle: unknown, rank: number | 'all'): Task<unknown> {
    const entry = this.#admitOwned('prefetch', handle);
    return this.#coherence.visits.prefetch(
      entry,
      rank === 'all' ? EVERYWHERE : this.#handles.checkRank('The rank to prefetch to', rank),
    );
  }

  migrate(handle: unknown, rank: number): Task<unknown> {
    const entry = this.#admitOwned('migrate', handle);
    return this.#coherence.migrations.migrate(entry, this.#handles.checkRank('The rank to migrate to', rank));
  }

  rebalance(handles: readonly unknown[], options: { weights?: ArrayLike<number> } = NO_OPTIONS): Promise<unknown[]> {
    checkOptions('rebalance', options, ['weights']);
    if (!Array.isArray(handles)) throw new UsageError(`rebalance takes an array of handles, not ${show(handles)}.`);
    const given: unknown[] = [...(handles as unknown[])];
    const entries = given.map((handle) => this.#admitOwned('rebalance', handle, 'Each element of the first argument'));
    return this.#coherence.migrations
      .rebalance(entries, options.weights)
      .then((relocations) => relocations.map(({ index, from, to }) => ({ handle: given[index], from, to })));
  }

  setOwner(handle: unknown, rank: number, options: { tag?: number } = NO_OPTIONS): void {
    const entry = this.#admitOwn('setOwner', handle);
    checkOptions('setOwner', options, ['tag']);
    if (entry.owner !== LOCAL)
      throw new UsageError(`Rank ${entry.owner} already owns ${entry}. Use migrate to move it.`);
    this.#coherence.lifetimes.setOwner(entry, this.#handles.checkRank("A handle's owner", rank), checkTag(options.tag));
  }

  flushCache(handle?: unknown): void {
    if (handle === undefined) this.#scheduler.admit();
    this.#coherence.flushCache(handle === undefined ? null : this.#admit('flushCache', handle));
  }

  wait(): Task {
    this.#scheduler.admit();
    this.#checkNotFreed();
    return this.#coherence.wait(false);
  }

  throttle(): Task {
    this.#scheduler.admit();
    return this.#scheduler.throttle();
  }

  stats(): Stats {
    const { kernelsRun, pending, data, device } = this.#scheduler;
    const onDevice = device?.counts ?? new DeviceCounts();
    const { cacheHits, bytesSaved, cacheEvictions } = this.#coherence.replay.planner;
    const transport = this.#core.network?.switchboard.transport;
    const handles = this.#coherence.lifetimes.registry.live;
    return {
      tasks: kernelsRun + onDevice.gpuTasks,
      pending,
      handles,
      heapBytes: data.heap.usedBytes,
      ...this.#core.observers.traffic,
      wireBytes: transport?.wireBytes ?? 0,
      wireMessages: transport?.wireMessages ?? 0,
      cacheHits,
      bytesSaved,
      cacheEvictions,
      ...onDevice,
    };
  }

  on(event: keyof RuntimeEvents, listener: () => void): this {
    this.#core.observers.events.on(checkEvent(event), listener);
    return this;
  }

  once(event: keyof RuntimeEvents, listener: () => void): this {
    this.#core.observers.events.once(checkEvent(event), listener);
    return this;
  }

  off(event: keyof RuntimeEvents, listener: () => void): this {
    this.#core.observers.events.off(checkEvent(event), listener);
    return this;
  }

  /** The scheduler knows only this rank's number in the whole job. */
  #renumbered(task: Task<unknown>): Task<unknown> {
    const { elsewhere } = this.#coherence.replay;
    if (task === this.#scheduler.finished) return elsewhere[this.rank];
    return task === elsewhere[task.rank] ? task : Object.assign(task, { rank: this.rank });
  }

  #checkNotFreed(): void {
    if (!this.#isWhole && !this.#core.members.has(this))
      throw new UsageError("This runtime's communicator has been freed.");
  }

  /** For a call that changes what the handle's own runtime keeps. */
  #admitOwn(call: string, handle: unknown): Entry {
    const entry = this.#admit(call, handle);
    if (UserHandle.keeperOf(handle as UserHandle) === this) return entry;
    throw new UsageError(`${call} of ${entry} must be called on the runtime that made it.`);
  }

  #admit(call: string, handle: unknown, what = 'The first argument'): Entry {
    this.#scheduler.admit();
    if (call !== 'unregister') this.#checkNotFreed();
    const entry = UserHandle.entryOf(handle, this);
    if (!entry) throw UserHandle.refusal(`${what} of ${call}`, handle);
    return entry;
  }

  #admitOwned(call: string, handle: unknown, what?: string): Entry {
    const entry = this.#admit(call, handle, what);
    if (entry.owner !== LOCAL) return entry;
    throw new UsageError(
      `${call} needs an owned handle, but ${entry} is local. Give it an owner when you make it, or with setOwner.`,
    );
  }
}

function piecesToWrite(entry: Entry, data: unknown): readonly Region[] {
  const wanted = entry.layout;
  if (wanted.kind === Kind.Value) return [packPlainData(`What is written to ${entry}`, data)];
  if (wanted.kind === Kind.Token && data == null) return [];
  if (data == null)
    throw new UsageError(
      `write to ${entry} takes a typed array, not ${show(data)}. Only ranks that do not own it may pass null.`,
    );
  const { layout, pieces } = examine(`write to ${entry}`, data);
  const flat =
    wanted.dense &&
    layout.kind === Kind.Vector &&
    layout.type === wanted.type &&
    layout.byteLength === wanted.byteLength;
  if (flat || layout.equals(wanted)) return pieces;
  throw new UsageError(`A ${layout} cannot be written to ${entry}: it takes a ${wanted}.`);
}
