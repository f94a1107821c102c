import { ChurningMap, SparseMap, byteLengthOf, type Heap, type Region } from '@starloom/memory';
import type { Failure } from '@starloom/scheduler';
import type { Body, Header, Listener } from '@starloom/transport';
import { BulkSlots, MIN_BULK_BYTES } from './bulk-slots';
import { CopiedBody } from './copied-body';
import { fetchFailure, packFailure } from './packed-bodies';
import { Kind, Lane, idOf, laneOf, type Label, type Parcel } from './parcel';
import { Relay } from './relay';
import type { Line } from './switchboard';

/** Up to here two copies cost less than the receiver's answer does. */
export const MAX_EAGER_BYTES = 8192;
/** What a rank may have sent eagerly to one peer that has not yet asked for it. */
const CREDIT_BYTES = 2 ** 17;
const CREDIT_PER_PARCEL = 128;

export type Recipient = (label: Label, body: Body, failure: Failure | null) => void;

interface EarlyParcel {
  readonly header: Header;
  body: Body;
}

class Peer {
  readonly sent = new Int32Array(Lane.Count);
  readonly expected = new Int32Array(Lane.Count);
  readonly recipients = new SparseMap<number, Recipient>();
  readonly early = new SparseMap<number, EarlyParcel>();
  readonly failures = new Map<number, Failure>();
  creditOwed = 0;

  constructor(public credit: number) {}
}

/**
 * Delivers numbered parcels. Both sides take the number at the call, in the same order, so parcels find their
 * recipients in whatever order their data become ready. Small ones go at once, on credit. The rest are lent, and
 * land in the recipient's own memory when it asks.
 */
export class Courier {
  readonly rank: number;
  readonly size: number;
  /** Hears of each of the user's messages, in the order of their sender's calls. */
  onAnnounced: (source: number, id: number, label: Label) => void = () => {};
  onCollective: Listener = () => {};
  /** The early parcels that still lie with their senders. */
  private readonly lentMessages = new ChurningMap<EarlyParcel, true>();
  private readonly lentData = new ChurningMap<EarlyParcel, true>();
  private readonly slots = new BulkSlots();
  private readonly peers: (Peer | undefined)[];

  private readonly relay: Relay;
  private readonly creditBytes: number;
  private unflushed = 0;
  private readonly onFlushed: (() => void)[] = [];

  constructor(
    readonly line: Line,
    heap: Heap,
  ) {
    this.relay = new Relay(line, heap);
    this.creditBytes = line.creditBytes ?? CREDIT_BYTES;
    this.rank = line.rank;
    this.size = line.size;
    this.peers = Array.from({ length: line.size }, () => undefined);
  }

  get backlogged(): boolean {
    return this.slots.waiting;
  }

  /** Follows each look at the mail. Returns whether it did anything. */
  proceed(): boolean {
    return this.slots.serve();
  }

  nextTo(dest: number, lane: Lane): number {
    return idOf(this.peer(dest).sent[lane]++, lane);
  }

  nextFrom(source: number, lane: Lane): number {
    return idOf(this.peer(source).expected[lane]++, lane);
  }

  /** Summed over all ranks, modulo 2³², this is 0 if each has numbered the parcels that its peers have. */
  balance(lane: Lane): number {
    let sum = 0;
    this.peers.forEach((peer, other) => {
      if (!peer) return;
      sum = (sum + weigh(this.rank, other, peer.sent[lane]) - weigh(other, this.rank, peer.expected[lane])) | 0;
    });
    return sum;
  }

  /** Whether `send` would be done before it returns. */
  sendsAtOnce({ dest, id }: Parcel, byteLength: number): boolean {
    return (
      laneOf(id) !== Lane.SyncMessages &&
      byteLength <= MAX_EAGER_BYTES &&
      byteLength + CREDIT_PER_PARCEL <= this.peer(dest).credit
    );
  }

  /** The payload must stay as it is until `done`. It must lie in shared memory, unless it `sendsAtOnce`. */
  send(parcel: Parcel, payload: Region, failure: Failure | null, done: () => void): void {
    const { line } = this;
    const { dest, id, announces } = parcel;
    const { check, tag } = parcel.label;
    if (failure) this.warn(parcel, failure);
    const bytes = byteLengthOf(payload);
    const announcing = announces ? Kind.Announces : 0;
    if (!this.sendsAtOnce(parcel, bytes)) {
      return line.lend(dest, { kind: Kind.Lent | announcing, id, check, tag }, payload, parcel.priority, done);
    }
    this.peer(dest).credit -= bytes + CREDIT_PER_PARCEL;
    line.post(dest, { kind: Kind.Eager | announcing, id, check, tag }, payload);
    done();
  }

  /** Sends one payload to ranks of other processes, none of which waits for it to be received. */
  spread(parcels: readonly Parcel[], payload: Region, failure: Failure | null, done: () => void): void {
    const offer = (parcel: Parcel, description: Region): void => {
      if (failure) this.warn(parcel, failure);
      this.line.post(
        parcel.dest,
        { ...parcel.label, kind: Kind.Offer | (parcel.announces ? Kind.Announces : 0), id: parcel.id },
        description,
      );
    };
    this.relay.spread(parcels, payload, offer, done);
  }

  /** Gives a message its place in the order of matching, before its data is ready. */
  announce({ dest, id, label: { check, tag } }: Parcel): void {
    this.line.post(dest, { kind: Kind.Notice | Kind.Announces, id, check, tag }, null);
  }

  /** Calls back once each peer has heard of all the user's messages that this rank has sent it. */
  flush(done: () => void): void {
    this.peers.forEach((peer, dest) => {
      if (!peer || (peer.sent[Lane.Messages] | peer.sent[Lane.SyncMessages]) === 0) return;
      this.unflushed++;
      this.line.post(dest, { kind: Kind.Flush, id: 0, check: 0, tag: 0 }, null);
    });
    if (this.unflushed === 0) done();
    else this.onFlushed.push(done);
  }

  /** Copies aside large parcels that nobody has asked for yet, so that a program which works with small ones works with these. */
  relieve(all: boolean): boolean {
    const loans = all
      ? [...this.lentMessages.keys(), ...this.lentData.keys()]
      : this.lentMessages.size === 0
        ? []
        : [...this.lentMessages.keys()];
    for (const parcel of loans) {
      parcel.body = new CopiedBody(parcel.body);
      this.loansLike(parcel)!.delete(parcel);
    }
    return loans.length > 0;
  }

  /** Sends a copy of a few bytes of the runtime's own, or none. */
  notify(dest: number, id: number, { check, tag }: Label, payload: Region | null): void {
    this.line.post(dest, { kind: Kind.Uncharged, id, check, tag }, payload);
  }

  /** The recipient is called now if the parcel is here, and must fetch or keep its body. */
  expect(source: number, id: number, recipient: Recipient): void {
    const peer = this.peer(source);
    const parcel = peer.early.take(id);
    if (!parcel) return peer.recipients.add(id, recipient);
    this.loansLike(parcel)?.delete(parcel);
    this.deliver(source, peer, parcel.header, parcel.body, recipient);
  }

  readonly listener: Listener = (source, header, body) => {
    const kind: Kind = header.kind & Kind.Mask;
    if (kind >= Kind.Collective) return this.onCollective(source, header, body);
    const peer = this.peer(source);
    if ((header.kind & Kind.Announces) !== 0) this.onAnnounced(source, header.id, header);
    if (kind === Kind.Notice) return;
    if (kind === Kind.Credit) {
      peer.credit += header.tag;
    } else if (kind === Kind.Failure) {
      fetchFailure(body, (failure) => peer.failures.set(header.id, failure));
    } else if (kind === Kind.Flush) {
      this.line.post(source, { kind: Kind.Flushed, id: 0, check: 0, tag: 0 }, null);
    } else if (kind === Kind.Flushed) {
      if (--this.unflushed === 0) for (const done of this.onFlushed.splice(0)) done();
    } else if (kind === Kind.Request) {
      this.relay.onRequest(source, header);
    } else if (kind === Kind.Relayed) {
      this.relay.onPayload(header, body);
    } else {
      if (kind === Kind.Offer) body = this.relay.offered(source, body);
      const recipient = peer.recipients.take(header.id);
      if (!recipient) return this.park(peer, { header, body: body.keep() });
      this.deliver(source, peer, header, body, recipient);
    }
  };

  private warn({ dest, id, label: { check, tag } }: Parcel, failure: Failure): void {
    this.line.post(dest, { kind: Kind.Failure, id, check, tag }, packFailure(failure));
  }

  private park(peer: Peer, parcel: EarlyParcel): void {
    peer.early.add(parcel.header.id, parcel);
    this.loansLike(parcel)?.set(parcel, true);
  }

  private loansLike({ header: { kind, id } }: EarlyParcel): ChurningMap<EarlyParcel, true> | null {
    if ((kind & Kind.Mask) !== Kind.Lent && (kind & Kind.Mask) !== Kind.Offer) return null;
    return laneOf(id) === Lane.Messages ? this.lentMessages : laneOf(id) === Lane.Data ? this.lentData : null;
  }

  private deliver(source: number, peer: Peer, header: Header, body: Body, recipient: Recipient): void {
    const kind: Kind = header.kind & Kind.Mask;
    if (kind === Kind.Eager && (peer.creditOwed += body.byteLength + CREDIT_PER_PARCEL) >= this.creditBytes / 4) {
      this.line.post(source, { kind: Kind.Credit, id: 0, check: 0, tag: peer.creditOwed }, null);
      peer.creditOwed = 0;
    }
    const failure = peer.failures.size === 0 ? undefined : peer.failures.get(header.id);
    if (failure) peer.failures.delete(header.id);
    // A lone rank may be on jest's own thread, which cannot load the queue's ES module.
    const queued = body.byteLength >= MIN_BULK_BYTES && this.size > 1;
    recipient(header, queued ? this.slots.admit(body) : body, failure ?? null);
  }

  private peer(rank: number): Peer {
    return (this.peers[rank] ??= new Peer(this.creditBytes));
  }
}

/** An odd weight for each pair, so that a surplus on one does not cancel a shortfall on another. */
function weigh(source: number, dest: number, count: number): number {
  return Math.imul(count, (Math.imul(source + 1, 0x9e3779b1) ^ Math.imul(dest + 1, 0x85ebca6b)) | 1);
}
