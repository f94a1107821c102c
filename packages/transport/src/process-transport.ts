import { types } from 'node:util';
import {
  byteLengthOf,
  cloneRegion,
  contiguous,
  copyRegion,
  joinPieces,
  wordsOf,
  type Heap,
  type Region,
} from '@starloom/memory';
import { InlineBody } from './bodies';
import type { ThreadTransport } from './thread-transport';
import type { Topology } from './topology';
import type { Body, Header, Listener, Transport } from './transport';
import { Frame, Purpose, type Wire } from './wire';

/**
 * For a job of several processes: shared memory to the ranks of this one, and a wire to the others. A payload that
 * is lent over the wire is offered, and travels only once its receiver has said where it is to land.
 */
export class ProcessTransport implements Transport {
  readonly size: number;
  wireBytes = 0;
  wireMessages = 0;
  private readonly process: number;
  private readonly neighbours: readonly number[];
  private readonly fragments = new Map<number, Region[]>();
  private readonly buffer = new ArrayBuffer(Frame.MaxBytes);
  private readonly words = new Int32Array(this.buffer);
  private readonly floats = new Float64Array(this.buffer);
  private readonly numbers = new Float64Array(3);
  private readonly numbersRegion = contiguous(
    this.numbers.buffer,
    0,
    this.numbers.byteLength,
    wordsOf(this.numbers.buffer),
  );
  private sent = 0;
  private received = 0;
  private nextLoan = 0;
  private nextTicket = 0;
  private listener: Listener | null = null;

  /** `heap` gives room for what cannot travel where it lies. */
  constructor(
    private readonly topology: Topology,
    readonly rank: number,
    private readonly threads: ThreadTransport,
    private readonly wire: Wire,
    private readonly heap: Pick<Heap, 'allocate' | 'free'>,
  ) {
    this.size = topology.size;
    this.process = topology.placement[rank];
    this.neighbours = topology.ranksByProcess[this.process];
  }

  get backlogged(): boolean {
    return this.threads.backlogged || this.wire.backlogged;
  }

  get needsCore(): boolean {
    return this.wire.needsCore;
  }

  get sharesCore(): boolean {
    return this.wire.sharesCore;
  }

  get framesSent(): number {
    return this.sent + this.threads.framesSent;
  }

  get framesReceived(): number {
    return this.received + this.threads.framesReceived;
  }

  processOf(rank: number): number {
    return this.topology.placement[rank];
  }

  post(dest: number, header: Header, payload: Region | null): void {
    if (this.processOf(dest) === this.process) return this.threads.post(this.topology.seats[dest], header, payload);
    const bytes = payload ? byteLengthOf(payload) : 0;
    if (bytes <= Frame.MaxPayloadBytes) return this.write(dest, Purpose.Message, header, payload);
    const { buffer, byteOffset } = payload!.rows === 1 ? payload! : cloneRegion(payload!);
    for (let at = 0; at < bytes; at += Frame.MaxPayloadBytes) {
      const length = Math.min(Frame.MaxPayloadBytes, bytes - at);
      this.write(
        dest,
        at + length < bytes ? Purpose.Fragment : Purpose.Message,
        header,
        contiguous(buffer, byteOffset + at, length),
      );
    }
  }

  lend(dest: number, header: Header, payload: Region, priority: number, returned: () => void): void {
    if (this.processOf(dest) === this.process)
      return this.threads.lend(this.topology.seats[dest], header, payload, priority, returned);
    const loan = this.nextLoan++;
    const stage = payload.rows === 1 ? null : this.heap.allocate(byteLengthOf(payload), false);
    if (stage) copyRegion(payload, stage);
    this.wire.offerBulk(dest, loan, stage ?? payload, priority, () => {
      this.received++;
      if (stage) this.heap.free(stage);
      returned();
    });
    this.write(dest, Purpose.Offer, header, this.numbersOf(loan, byteLengthOf(payload), priority));
  }

  poll(listener: Listener): boolean {
    this.listener = listener;
    const any = this.threads.poll(this.fromThread);
    return this.wire.poll(this.read) || any;
  }

  close(): void {
    this.threads.close();
  }

  /** The seat after the last rank's is the gateway's, whose messages are frames. */
  private readonly fromThread: Listener = (seat, header, body) => {
    if (seat < this.neighbours.length) this.listener!(this.neighbours[seat], header, body);
    else this.read((body as InlineBody).region);
  };

  private write(dest: number, purpose: Purpose, { kind, id, check, tag }: Header, payload: Region | null): void {
    const { words, buffer } = this;
    const bytes = payload ? byteLengthOf(payload) : 0;
    words[Frame.PayloadBytes] = bytes;
    words[Frame.Purpose] = purpose;
    words[Frame.Source] = this.rank;
    words[Frame.Dest] = dest;
    words[Frame.Kind] = kind;
    words[Frame.Id] = id;
    words[Frame.Check] = check;
    this.floats[Frame.Tag >> 1] = tag;
    if (payload) copyRegion(payload, contiguous(buffer, Frame.HeaderBytes, bytes, words));
    this.sent++;
    this.wireMessages++;
    this.wireBytes += Frame.HeaderBytes + bytes;
    this.wire.send(dest, contiguous(buffer, 0, Frame.HeaderBytes + bytes, words));
  }

  private readonly read = ({ buffer, byteOffset, words }: Region): void => {
    const at = byteOffset / 4;
    const purpose: Purpose = words![at + Frame.Purpose];
    const source = words![at + Frame.Source];
    copyRegion(contiguous(buffer, byteOffset + 4 * Frame.Tag, 8, words), this.numbersRegion);
    const header = {
      kind: words![at + Frame.Kind],
      id: words![at + Frame.Id],
      check: words![at + Frame.Check],
      tag: this.numbers[0],
    };
    const payload = contiguous(buffer, byteOffset + Frame.HeaderBytes, words![at + Frame.PayloadBytes], words);
    this.received++;
    if (purpose === Purpose.Message) this.listener!(source, header, new InlineBody(this.whole(source, payload)));
    else if (purpose === Purpose.Offer) this.listener!(source, header, this.offered(source, payload));
    else if (purpose !== Purpose.Fragment) this.answered(header.tag, purpose === Purpose.Accept, payload);
    else if (!this.fragments.get(source)?.push(cloneRegion(payload)))
      this.fragments.set(source, [cloneRegion(payload)]);
  };

  private whole(source: number, last: Region): Region {
    const pieces = this.fragments.size === 0 ? undefined : this.fragments.get(source);
    if (!pieces) return last;
    this.fragments.delete(source);
    return joinPieces([...pieces, last]);
  }

  private offered(source: number, payload: Region): Body {
    copyRegion(payload, this.numbersRegion);
    const [loan, byteLength, priority] = this.numbers;
    const fetch = (into: Region | null, done: () => void): void => {
      const id = (this.nextTicket = (this.nextTicket + 1) | 0);
      const wanted = into !== null && byteLength > 0;
      if (wanted) this.land(source, id, into, byteLength, done);
      this.write(
        source,
        wanted ? Purpose.Accept : Purpose.Decline,
        { kind: 0, id, check: 0, tag: loan },
        this.numbersOf(byteLength, 0, 0),
      );
      if (!wanted) done();
    };
    const body: Body = { byteLength, priority, keep: () => body, fetch };
    return body;
  }

  private land(source: number, ticket: number, into: Region, byteLength: number, done: () => void): void {
    const stage =
      into.rows === 1 && types.isSharedArrayBuffer(into.buffer) ? null : this.heap.allocate(byteLength, false);
    // Counted as a frame to itself, so that the job is not taken to stand still meanwhile.
    this.sent++;
    this.wire.receiveBulk(source, ticket, stage ?? contiguous(into.buffer, into.byteOffset, byteLength), () => {
      this.received++;
      if (stage) copyRegion(stage, into);
      if (stage) this.heap.free(stage);
      done();
    });
  }

  private answered(loan: number, accepted: boolean, payload: Region): void {
    copyRegion(payload, this.numbersRegion);
    if (accepted) this.wireBytes += this.numbers[0];
    this.sent++;
    this.wire.answered(loan, accepted);
  }

  private numbersOf(...numbers: [number, number, number]): Region {
    this.numbers.set(numbers);
    return this.numbersRegion;
  }
}
