import { ANY, type Endpoint, type Group, type Messenger, type Received, type Sending } from '@starloom/comm';
import { Uncopyable, UsageError, checkInteger, checkOptions, show } from '@starloom/diagnostics';
import { Access, type Task } from '@starloom/scheduler';
import type { ReceiveOptions, SendOptions } from '../api/messages';
import { checkOperand, endpointOf } from './buffers';
import type { Network } from './network';

const NO_OPTIONS = {};
const SEND_OPTIONS = ['tag', 'priority', 'sync'];
const RECEIVE_OPTIONS = ['tag', 'ordered'];
const EXCHANGE_OPTIONS = ['tag'];

/** Checks the arguments of a communicator's sends and receives, and passes them on. */
export class PointToPoint {
  readonly uncopyable = Uncopyable.communicator;
  readonly rank: number;
  readonly size: number;
  protected readonly network: Network;
  protected readonly group: Group;
  protected freed = false;
  readonly #messenger: Messenger;

  constructor(network: Network, group: Group) {
    this.network = network;
    this.group = group;
    this.rank = group.line.rank;
    this.size = group.line.size;
    this.#messenger = group.messenger;
  }

  processOf(rank: unknown): number {
    return this.group.line.processOf(checkInteger('The rank', rank, 0, this.size - 1));
  }

  send(data: unknown, dest: unknown, options: SendOptions = NO_OPTIONS): Task {
    const { scheduler } = this.#messenger;
    this.admit();
    if (options !== NO_OPTIONS) checkOptions('send', options, SEND_OPTIONS);
    if (dest === null) return scheduler.finished;
    const sending = this.#sending(dest, options);
    return this.#messenger.send(this.#endpoint('send', data, Access.Read), sending);
  }

  recv(data: unknown, source: unknown, options: ReceiveOptions = NO_OPTIONS): Task<Received> {
    const { scheduler } = this.#messenger;
    this.admit();
    if (options !== NO_OPTIONS) checkOptions('recv', options, RECEIVE_OPTIONS);
    const tag = options.tag === ANY ? ANY : checkMessageTag(options.tag);
    if (source === null) return scheduler.finishedWith({ source, tag, byteLength: 0 });
    const peer = this.#source(source);
    return this.#messenger.receive(this.#endpoint('recv', data, Access.Write), peer, tag, options.ordered !== false);
  }

  sendRecv(
    from: unknown,
    dest: unknown,
    into: unknown,
    source: unknown,
    options: { tag?: number } = NO_OPTIONS,
  ): Task<Received> {
    checkOptions('sendRecv', options, EXCHANGE_OPTIONS);
    if (dest === null) return this.recv(into, source, options);
    this.admit();
    const sending = this.#sending(dest, options);
    if (source === null)
      return this.#messenger.send(this.#endpoint('sendRecv', from, Access.Read), sending, {
        source,
        tag: sending.tag,
        byteLength: 0,
      });
    const peer = this.#source(source);
    // A refused call must send nothing.
    checkOperand(this.network, 'sendRecv', into, true);
    return this.#messenger.exchange(
      this.#endpoint('sendRecv', from, Access.Read),
      sending,
      () => this.#endpoint('sendRecv', into, Access.Write),
      peer,
    );
  }

  #sending(dest: unknown, { tag, priority = 0, sync }: SendOptions): Sending {
    if (!Number.isFinite(priority)) throw new UsageError(`A priority must be a finite number, not ${show(priority)}.`);
    return {
      dest: checkInteger("A message's destination", dest, 0, this.size - 1),
      tag: checkMessageTag(tag),
      priority,
      sync: sync === true,
    };
  }

  #source(source: unknown): number {
    return source === ANY ? ANY : checkInteger("A message's source", source, 0, this.size - 1);
  }

  #endpoint(call: string, data: unknown, access: Access): Endpoint {
    return endpointOf(checkOperand(this.network, call, data, access !== Access.Read), access);
  }

  protected admit(): void {
    this.network.scheduler.admit();
    if (this.freed) throw new UsageError('This communicator has been freed.');
  }

  [Symbol.for('nodejs.util.inspect.custom')](): string {
    return `Communicator { rank: ${this.rank}, size: ${this.size} }`;
  }
}

function checkMessageTag(tag: unknown = 0): number {
  return checkInteger("A message's tag", tag, 0, Number.MAX_SAFE_INTEGER);
}
