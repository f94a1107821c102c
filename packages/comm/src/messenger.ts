import { types } from 'node:util';
import { UsageError, listOf } from '@starloom/diagnostics';
import { ELEMENT_TYPES, Kind, byteLengthOf, copyRegion, type Layout, type Region } from '@starloom/memory';
import {
  Access,
  type Datum,
  type Failure,
  type Operation,
  type Scheduler,
  type Subject,
  type Task,
} from '@starloom/scheduler';
import type { Body } from '@starloom/transport';
import { MIN_BYTES_TO_SHOW } from './collectives/strand';
import type { Courier } from './courier';
import { ANY, Matcher, type Envelope } from './matcher';
import type { Dispatch, Outbox } from './outbox';
import { Lane, type Label } from './parcel';

const WRITE = [Access.Write];

/** One end of a message: a datum of the graph, or else the user's own memory. */
export type Endpoint = { readonly subject: Subject } & (
  { readonly datum: Datum; readonly region: null } | { readonly datum: null; readonly region: Region }
);

export interface Sending {
  readonly dest: number;
  readonly tag: number;
  readonly priority: number;
  readonly sync: boolean;
}

/** What a receive gives. */
export interface Received {
  /** Null if the receive named no peer. */
  readonly source: number | null;
  readonly tag: number;
  readonly byteLength: number;
}

export type TransferListener = (
  direction: 'send' | 'receive',
  peer: number,
  subject: Subject,
  byteLength: number,
) => void;

type OnEnd = (failure: Failure | null, received?: Received) => void;

interface Message extends Envelope {
  readonly id: number;
}

/** What a message is made of: the code of an element type, or one of these. */
const OTHER_CONTENTS = [Kind.Csr, Kind.Value, Kind.Token];
const CONTENT_NAMES = [...ELEMENT_TYPES.map(({ name }) => name), 'CSR matrix', 'value', 'token'];

function contentOf(layout: Layout): number {
  if (layout.dense) return layout.type.code;
  const content = ELEMENT_TYPES.length + OTHER_CONTENTS.indexOf(layout.kind);
  // The bytes of a CSR matrix make sense only to one of the same shape.
  return content | (layout.shape.reduce((hash, extent) => Math.imul(hash ^ extent, 0x9e3779b1), layout.type.code) << 8);
}

/** The user's own messages. They are matched at the calls, and their data follows whenever it is ready. */
export class Messenger {
  private readonly matcher = new Matcher<Message, Receive>();
  private readonly courier: Courier;

  constructor(
    readonly scheduler: Scheduler,
    readonly outbox: Outbox,
    readonly onTransfer: TransferListener,
  ) {
    this.courier = outbox.courier;
    this.courier.onAnnounced = (source, id, { tag }) => {
      const message = { source, id, tag };
      this.matcher.arrive(message)?.match(message);
    };
  }

  /** The messages that nobody has asked for. */
  describeUnreceived(): string[] {
    return this.matcher.unreceived().map(({ source, tag }) => `the message with tag ${tag} from rank ${source}`);
  }

  /** The receives that wait while a message that nearly fits does too. */
  describeNearMisses(): string[] {
    return this.matcher.unmatched().flatMap((receive) => (this.matcher.nearMiss(receive) ? receive.describe() : []));
  }

  describeNearMiss(receive: Envelope): string {
    const message = this.matcher.nearMiss(receive);
    if (!message) return '';
    return message.source === receive.source
      ? `, which sent tag ${message.tag}`
      : `, though rank ${message.source} sent tag ${message.tag}`;
  }

  /** A node that ends once every peer has heard of this rank's messages. Past a barrier after it, none is on its way. */
  flush(): void {
    const { scheduler } = this;
    scheduler.operate([], [], {
      describe: () => 'its last messages to arrive',
      start: (operation) => this.courier.flush(() => scheduler.finish(operation)),
    });
  }

  /** For when every rank has flushed and ended. */
  checkAllReceived(): void {
    const messages = this.describeUnreceived();
    if (messages.length > 0)
      throw new UsageError(`Rank ${this.courier.rank} ended without receiving ${listOf(messages, ', or ')}.`);
  }

  send<T = void>(from: Endpoint, sending: Sending, result?: T): Task<T> {
    const task = this.scheduler.open<T>();
    this.post(from, sending, true, (failure) => this.scheduler.settle(task, failure, result));
    return task;
  }

  /** Unless it is `ordered`, it does not wait for earlier tasks, though later ones wait for it. */
  receive(into: Endpoint, source: number, tag: number, ordered: boolean, onEnd: OnEnd | null = null): Task<Received> {
    const { scheduler } = this;
    const { datum } = into;
    // A value's memory is replaced as it arrives, and a datum that has none gets it from an earlier node.
    // What comes back from a device would land on top of the message.
    const overtakes =
      !ordered &&
      datum !== null &&
      datum.subject.layout.kind !== Kind.Value &&
      scheduler.data.hasMemory(datum) &&
      !scheduler.device?.knows(datum);
    const receive = new Receive(this, this.courier, into, source, tag, overtakes ? this.hold(datum) : onEnd);
    receive.message = this.matcher.post(receive);
    return datum === null || overtakes
      ? scheduler.operate([], [], receive)
      : scheduler.operate([datum], WRITE, receive);
  }

  /** Ends when both have. `into` is asked for once the send has its place, since the two may overlap. */
  exchange(from: Endpoint, sending: Sending, into: () => Endpoint, source: number): Task<Received> {
    const task = this.scheduler.open<Received>();
    let left = 2;
    let firstFailure: Failure | null = null;
    let result: Received | undefined;
    const onEnd: OnEnd = (failure, received) => {
      firstFailure ??= failure;
      result ??= received;
      if (--left === 0) this.scheduler.settle(task, firstFailure, result);
    };
    this.post(from, sending, false, onEnd);
    this.receive(into(), source, sending.tag, true, onEnd);
    return task;
  }

  /** `steady`: the user's memory stays as it is until the send has ended. */
  private post(
    { subject, datum, region }: Endpoint,
    { dest, tag, priority, sync }: Sending,
    steady: boolean,
    onEnd: OnEnd,
  ): void {
    const { scheduler, courier } = this;
    const dispatch: Dispatch = {
      dest,
      id: courier.nextTo(dest, sync ? Lane.SyncMessages : Lane.Messages),
      label: { check: contentOf(subject.layout), tag },
      announces: true,
      emptyIfBlank: false,
      priority,
      done: (byteLength, failure) => {
        this.onTransfer('send', dest, subject, byteLength);
        onEnd(failure);
      },
    };
    this.outbox.witness?.sending(dest, dispatch.id, subject, datum);
    if (datum !== null) return this.outbox.send(datum, dispatch);
    const byteLength = byteLengthOf(region);
    if (courier.sendsAtOnce(dispatch, byteLength))
      return courier.send(dispatch, region, null, () => dispatch.done(byteLength, null));
    if (steady && byteLength >= MIN_BYTES_TO_SHOW && types.isSharedArrayBuffer(region.buffer))
      return this.outbox.lend(subject, region, dispatch);
    // Another thread cannot read private memory.
    const staged = scheduler.data.create(subject);
    copyRegion(region, scheduler.data.allocate(staged, false));
    this.outbox.send(staged, dispatch);
    scheduler.free([staged]);
  }

  /** Keeps later tasks from the datum until the function that it returns is called. */
  private hold(datum: Datum): OnEnd {
    let outcome: { failure: Failure | null; written: boolean } | undefined;
    let holding: Operation | undefined;
    const release = (): void => {
      if (!outcome || !holding) return;
      this.scheduler.finish(
        holding,
        undefined,
        outcome.written ? outcome.failure : this.scheduler.data.failureOf(datum),
      );
    };
    this.scheduler.operate([datum], WRITE, {
      describe: () => `${datum.subject} to be received`,
      start: (operation) => {
        holding = operation;
        release();
      },
    });
    return (failure, received) => {
      outcome = { failure, written: received !== undefined };
      release();
    };
  }
}

/** The action of a receive. It fetches its message once it has both that and its data. */
class Receive implements Envelope {
  message: Message | undefined = undefined;
  private operation: Operation | undefined = undefined;

  constructor(
    private readonly messenger: Messenger,
    private readonly courier: Courier,
    private readonly into: Endpoint,
    readonly source: number,
    readonly tag: number,
    private readonly onEnd: OnEnd | null,
  ) {}

  describe(): string {
    const { source, tag } = this.message ?? this;
    const wanted = `a message with ${tag === ANY ? 'any tag' : `tag ${tag}`} from ${source === ANY ? 'any rank' : `rank ${source}`}`;
    return this.message ? `the data of ${wanted}` : wanted + this.messenger.describeNearMiss(this);
  }

  start(operation: Operation): void {
    this.operation = operation;
    this.proceed();
  }

  match(message: Message): void {
    this.message = message;
    this.proceed();
  }

  private proceed(): void {
    const { message } = this;
    if (message && this.operation)
      this.courier.expect(message.source, message.id, (label, body, failure) => this.fetch(label, body, failure));
  }

  private fetch(label: Label, body: Body, failure: Failure | null): void {
    const { into, messenger } = this;
    const { scheduler } = messenger;
    const { source, tag, id } = this.message!;
    const { byteLength } = body;
    const shrunk =
      into.region !== null && into.region.buffer.byteLength < into.region.byteOffset + byteLengthOf(into.region);
    const problem = shrunk
      ? 'the array was detached or shrunk meanwhile'
      : misfit(into.subject.layout, label.check, byteLength);
    if (problem !== undefined) {
      const text = `Rank ${this.courier.rank} cannot receive the message with tag ${tag} from rank ${source} into ${into.subject}: ${problem}.`;
      return body.fetch(null, () => {
        const refusal = scheduler.failures.raise(new UsageError(text));
        scheduler.reject(this.operation!, refusal);
        this.onEnd?.(refusal);
      });
    }
    const target =
      into.datum === null ? (failure ? null : into.region) : scheduler.data.roomFor(into.datum, byteLength);
    body.fetch(target, () => {
      const received = { source, tag, byteLength };
      messenger.onTransfer('receive', source, into.subject, byteLength);
      messenger.outbox.witness?.arrived(source, id, byteLength, this.operation!);
      if (failure) scheduler.fail(this.operation!, failure);
      else scheduler.finish(this.operation!, received);
      this.onEnd?.(failure, received);
    });
  }
}

function misfit(layout: Layout, content: number, byteLength: number): string | undefined {
  const [sent, wanted] = [CONTENT_NAMES[content & 0xff], CONTENT_NAMES[contentOf(layout) & 0xff]];
  if (sent !== wanted) return `it was sent as ${sent}, not as ${wanted}`;
  if (content !== contentOf(layout) || (layout.kind === Kind.Csr && byteLength !== layout.byteLength))
    return 'it has another shape or element type';
  if (layout.kind === Kind.Value || byteLength <= layout.byteLength) return undefined;
  return `it has ${byteLength} bytes, where there is room for ${layout.byteLength}`;
}
