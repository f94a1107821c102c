import { SparseMap, contiguous, type Region } from '@starloom/memory';
import type { ThreadTransport } from '../thread-transport';
import type { Topology } from '../topology';
import type { Header } from '../transport';
import type { Wire } from '../wire';
import { DirectReader } from './direct-reader';
import { DirectWriter } from './direct-writer';
import type { FrameHandler } from './frame-parser';
import type { Gates } from './gates';
import type { Lease } from './lease';

/** A shorter transfer is over before a rank could sleep and wake. */
const MIN_LONG_BYTES = 2 ** 17;
/** So many frames of a burst are written at once. The rest go by the gateway, which batches them. */
const DIRECT_FRAMES = 4;

/** What a rank asks of its gateway. The header's `check` is the other rank, and its `tag` the loan or the ticket. */
export const enum Errand {
  SendFrame,
  /** What is left of a transfer. Here the `id` is its ticket, and the `tag` how much has gone. */
  SendRest,
  ReclaimInlets,
  /** This and those below do not wake the gateway, which looks for them when a frame needs one. */
  OfferBulk,
  ReceiveBulk,
  /** The rank has seen to it itself. */
  ForgetOffer,
  ForgetLanding,
}

interface Transfer {
  readonly region: Region;
  readonly priority: number;
  readonly done: () => void;
}

const errand = (kind: Errand, check = 0, tag = 0, id = 0): Header => ({ kind, id, check, tag });

/**
 * A rank's end of the socket transport. The gateway has the last seat of its process, and delivers frames there.
 * Both know of each bulk transfer, and whichever reads its answer or its chunk sees to it.
 */
export class SocketWire implements Wire {
  readonly backlogged = false;
  private readonly gateway: number;
  private readonly reader: DirectReader;
  private readonly writer: DirectWriter;
  private burst = 0;
  /** By loan. */
  private readonly offers = new SparseMap<number, Transfer>();
  /** By ticket. */
  private readonly landings = new SparseMap<number, Transfer>();
  private readonly longTransfers = new Set<number>();
  /** Transfers that start after the reading, so that the gateway can take the sockets back if one is held up. */
  private readonly accepted: (() => void)[] = [];
  private onFrame!: (frame: Region) => void;

  constructor(
    private readonly topology: Topology,
    private readonly rank: number,
    private readonly threads: ThreadTransport,
    private readonly gates: Gates,
    lease: Lease,
  ) {
    this.gateway = threads.size;
    this.writer = new DirectWriter(gates);
    this.reader = new DirectReader(
      lease,
      this.handler(),
      () => threads.hasMail,
      () => threads.post(this.gateway, errand(Errand.ReclaimInlets), null),
    );
  }

  /** Only while the gateway sends. A receiver that slept would hear of the last byte too late. */
  get needsCore(): boolean {
    return this.longTransfers.size > 0;
  }

  get sharesCore(): boolean {
    return !this.reader.prompt;
  }

  send(dest: number, frame: Region): void {
    const process = this.topology.placement[dest];
    if (this.burst++ < DIRECT_FRAMES && !this.threads.backlogged && this.writer.frame(process, frame)) return;
    this.gates.book(process);
    this.threads.post(this.gateway, errand(Errand.SendFrame, dest), frame);
  }

  /** The gateway sends it as soon as it sees the acceptance, even if this rank is then in a kernel. */
  offerBulk(dest: number, loan: number, region: Region, priority: number, done: () => void): void {
    const end = (): void => {
      this.longTransfers.delete(loan);
      done();
    };
    this.offers.add(loan, { region, priority, done: end });
    const returned = (): void => this.offers.take(loan)?.done();
    this.threads.lend(this.gateway, errand(Errand.OfferBulk, dest, loan), region, priority, returned, true);
  }

  answered(loan: number): void {
    if (this.offers.get(loan)!.region.rowBytes >= MIN_LONG_BYTES) this.longTransfers.add(loan);
  }

  receiveBulk(source: number, ticket: number, region: Region, done: () => void): void {
    this.landings.add(ticket, { region, priority: 0, done });
    const returned = (): void => this.landings.take(ticket)?.done();
    this.threads.lend(this.gateway, errand(Errand.ReceiveBulk, source, ticket), region, 0, returned, true);
  }

  poll(onFrame: (frame: Region) => void): boolean {
    this.onFrame = onFrame;
    this.burst = 0;
    if (this.threads.size > 1 || !this.reader.look(this.threads.doorbell.armed)) return false;
    while (this.accepted.length > 0) this.accepted.shift()!();
    return true;
  }

  private handler(): FrameHandler {
    return {
      allows: (source, dest) => this.topology.placement[source] === this.reader.process && dest === this.rank,
      onFrame: (_dest, _purpose, frame) => this.onFrame(frame),
      onAnswer: (borrower, _, loan, ticket) => {
        const inlet = this.reader.descriptor;
        this.threads.postQuietly(this.gateway, errand(Errand.ForgetOffer, 0, loan));
        if (ticket === null) this.offers.take(loan)!.done();
        else this.accepted.push(() => this.sendBulk(borrower, loan, ticket, inlet));
      },
      landingOf: (_, ticket) => this.landings.get(ticket)?.region,
      onLanded: (_, ticket) => {
        this.threads.postQuietly(this.gateway, errand(Errand.ForgetLanding, 0, ticket));
        this.landings.take(ticket)!.done();
      },
    };
  }

  private sendBulk(dest: number, loan: number, ticket: number, inlet: number): void {
    const { region, priority, done } = this.offers.take(loan)!;
    const sent = this.writer.bulk(this.topology.placement[dest], inlet, { source: this.rank, dest, ticket }, region);
    if (sent === region.rowBytes) return done();
    const rest = contiguous(region.buffer, region.byteOffset + sent, region.rowBytes - sent);
    this.threads.lend(this.gateway, errand(Errand.SendRest, dest, sent, ticket), rest, priority, done);
  }
}
