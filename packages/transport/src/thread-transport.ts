import { randomUUID } from 'node:crypto';
import {
  SparseMap,
  byteLengthOf,
  cloneRegion,
  copyRegion,
  heapMemoryOf,
  reserveSharedMemory,
  type Doorbell,
  type Region,
} from '@starloom/memory';
import { InlineBody, LentBody } from './bodies';
import { BufferExchange } from './buffer-exchange';
import { INBOX_BYTES, Inbox, MAX_PAYLOAD_BYTES, type FrameReader } from './inbox';
import { MIN_JOINT_BYTES } from './joint-copy';
import { LoanAddress } from './loan-address';
import type { Body, Header, Listener, Transport } from './transport';

const enum Manner {
  /** The payload is in the frame. */
  Inline,
  /** The frame says where the payload lies. */
  Remote,
  /** A loan has been fetched. Its number is the header's id. */
  Returned,
  /** A loan is being fetched to the address in the frame, and its lender may help. The header's id numbers the copy. */
  Fetching,
}

const NO_LOAN = -1;
const MAX_LOAN = 2 ** 31 - 1;

/** What the ranks of one process share. Each must have opened its transport before any sends. There is one more seat than
 * there are ranks, for the thread that owns the sockets. */
export interface ThreadNetwork {
  readonly name: string;
  readonly size: number;
  readonly inboxes: ArrayBufferLike;
  /** For the `Headroom` of the ranks' heaps. */
  readonly promised: Int32Array;
}

export function createThreadNetwork(size: number): ThreadNetwork {
  return {
    name: `starloom/${randomUUID()}`,
    size,
    inboxes: reserveSharedMemory((size + 1) * INBOX_BYTES).buffer,
    promised: new Int32Array(new SharedArrayBuffer(4)),
  };
}

/** Between ranks that are threads of one process. A lent payload is copied once, by its receiver. */
export class ThreadTransport implements Transport {
  readonly size: number;
  readonly doorbell: Doorbell;
  framesSent = 0;
  framesReceived = 0;
  /** The frames that wait for room in an inbox. */
  backlogFrames = 0;
  readonly wireBytes = 0;
  readonly wireMessages = 0;
  readonly needsCore = false;
  readonly sharesCore = false;
  private readonly inboxes: Inbox[] = [];
  private readonly buffers: BufferExchange;
  /** Writes that found an inbox full, in order, by destination. */
  private readonly backlog = new Map<number, { writes: (() => boolean)[]; next: number }>();
  private readonly loans = new SparseMap<number, { payload: Region; returned: () => void }>();
  private nextLoan = 0;
  private readonly address = new LoanAddress();
  private listener: Listener | null = null;

  constructor(
    readonly network: ThreadNetwork,
    readonly rank: number,
  ) {
    this.size = network.size;
    this.doorbell = this.inboxOf(rank).doorbell;
    this.buffers = new BufferExchange(network.name, rank, network.size + 1);
  }

  get backlogged(): boolean {
    return this.backlog.size > 0;
  }

  get hasMail(): boolean {
    return this.inboxes[this.rank].occupied;
  }

  processOf(): number {
    return 0;
  }

  post(dest: number, header: Header, payload: Region | null): void {
    if (payload === null || byteLengthOf(payload) <= MAX_PAYLOAD_BYTES)
      this.write(dest, Manner.Inline, header, payload);
    else this.writeAddress(dest, Manner.Remote, header, cloneRegion(payload, true), NO_LOAN, 0);
  }

  /** What is sent quietly waits until its reader is awake for some other reason. */
  postQuietly(dest: number, header: Header): void {
    this.write(dest, Manner.Inline, header, null, true);
  }

  lend(dest: number, header: Header, payload: Region, priority: number, returned: () => void, quiet = false): void {
    const loan = (this.nextLoan = (this.nextLoan + 1) & MAX_LOAN);
    this.loans.add(loan, { payload, returned });
    this.writeAddress(dest, Manner.Remote, header, payload, loan, priority, quiet);
  }

  poll(listener: Listener): boolean {
    this.listener = listener;
    const flushed = this.backlog.size > 0 && this.flush();
    const frames = this.inboxes[this.rank].read(this.readFrame);
    return flushed || frames > 0;
  }

  close(): void {
    this.buffers.close();
  }

  private readonly readFrame: FrameReader = (source, manner: Manner, header, payload) => {
    if (source < this.size) this.framesReceived++;
    if (manner === Manner.Inline) return this.listener!(source, header, new InlineBody(payload));
    if (manner === Manner.Remote) return this.listener!(source, header, this.remoteBody(source, payload));
    if (manner === Manner.Fetching) return this.help(source, header.id, payload);
    this.loans.take(header.id)!.returned();
  };

  private remoteBody(source: number, payload: Region): Body {
    const region = this.readAddress(payload);
    const { loan, priority } = this.address;
    return new LentBody(region, priority, (into) => {
      if (into && loan !== NO_LOAN && isWorthSharing(region, into)) this.copyJointly(source, loan, region, into);
      else if (into) copyRegion(region, into);
      if (loan !== NO_LOAN) this.write(source, Manner.Returned, { kind: 0, id: loan, check: 0, tag: 0 }, null);
    });
  }

  private copyJointly(lender: number, loan: number, from: Region, to: Region): void {
    const { jointCopy } = this.inboxes[this.rank];
    const id = jointCopy.open();
    // Waking it would take longer than the copy.
    if (!this.inboxOf(lender).doorbell.armed)
      this.writeAddress(lender, Manner.Fetching, { kind: 0, id, check: 0, tag: 0 }, to, loan, 0);
    jointCopy.close(jointCopy.join(id, from, to, this.rank > lender));
  }

  private help(borrower: number, copy: number, address: Region): void {
    const to = this.readAddress(address);
    this.inboxOf(borrower).jointCopy.join(copy, this.loans.get(this.address.loan)!.payload, to, this.rank > borrower);
  }

  /** Leaves the loan and its priority in `address`. */
  private readAddress(payload: Region): Region {
    const { address } = this;
    address.decode(payload);
    return address.regionIn(this.buffers.bufferFor(address.key));
  }

  private writeAddress(
    dest: number,
    manner: Manner,
    header: Header,
    region: Region,
    loan: number,
    priority: number,
    quiet = false,
  ): void {
    const key = this.buffers.keyFor(region.buffer, dest);
    this.write(dest, manner, header, this.address.encode(loan, key, priority, region), quiet);
  }

  private write(dest: number, manner: Manner, header: Header, payload: Region | null, quiet = false): void {
    if (dest < this.size) this.framesSent++;
    const inbox = this.inboxOf(dest);
    let queue = this.backlog.size === 0 ? undefined : this.backlog.get(dest);
    if (!queue && inbox.write(this.rank, manner, header, payload, quiet)) return;
    if (!queue) this.backlog.set(dest, (queue = { writes: [], next: 0 }));
    const copy = payload && cloneRegion(payload);
    this.backlogFrames++;
    queue.writes.push(() => inbox.write(this.rank, manner, header, copy));
  }

  private flush(): boolean {
    const before = this.backlogFrames;
    for (const [dest, queue] of this.backlog) {
      for (; queue.next < queue.writes.length && queue.writes[queue.next](); queue.next++) this.backlogFrames--;
      if (queue.next === queue.writes.length) this.backlog.delete(dest);
      else if (2 * queue.next > queue.writes.length)
        this.backlog.set(dest, { writes: queue.writes.slice(queue.next), next: 0 });
    }
    return this.backlogFrames < before;
  }

  private inboxOf(rank: number): Inbox {
    return (this.inboxes[rank] ??= new Inbox(this.network.inboxes, rank * INBOX_BYTES));
  }
}

function isWorthSharing(from: Region, to: Region): boolean {
  return from.rowBytes >= MIN_JOINT_BYTES && from.rows === 1 && to.rows === 1 && heapMemoryOf(to.buffer) !== undefined;
}
