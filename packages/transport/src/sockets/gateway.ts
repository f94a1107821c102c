import type { Socket } from 'node:net';
import { messageOf } from '@starloom/diagnostics';
import { yieldCore } from '@starloom/memory';
import type { InlineBody, LentBody } from '../bodies';
import { ThreadTransport, type ThreadNetwork } from '../thread-transport';
import type { Topology } from '../topology';
import type { Listener } from '../transport';
import { Purpose } from '../wire';
import type { Chunk } from './chunks';
import { dial, type Endpoint } from './endpoints';
import { FrameParser, type FrameHandler } from './frame-parser';
import { Gates } from './gates';
import { IdleInlets } from './idle-inlets';
import { Lease } from './lease';
import { Outlet } from './outlet';
import { watchSilence } from './silence';
import { Errand } from './socket-wire';

/** Frames that wait for room in a rank's inbox, at which the sockets are read no further. */
const MAX_BACKLOG_FRAMES = 2 ** 16;
const RETRY_MS = 1;
/** A rank may be ended in the middle of writing an errand. */
const WRITER_PATIENCE_MS = 10_000;
const NO_HEADER = { kind: 0, id: 0, check: 0, tag: 0 };
const JOB_BYTES = 16;

export interface GatewayOptions {
  readonly topology: Topology;
  readonly process: number;
  readonly network: ThreadNetwork;
  /** 16 bytes that keep apart the jobs which share a key. */
  readonly job: Uint8Array;
  readonly key: string | undefined;
  readonly timeoutMs: number;
  endpointOf(process: number): Endpoint;
  onLost(process: number, why: string): void;
}

/**
 * Owns the sockets of one process, on a thread that runs no kernels. Two processes connect at their first message.
 * Each then dials the other, and reads on the connection that it dialled, since only there does Node let a socket
 * read into memory of our choice.
 */
export class Gateway {
  /** What the ranks need to reach the sockets. */
  readonly passage: { readonly gates: SharedArrayBuffer; readonly lease: SharedArrayBuffer };
  private readonly gates: Gates;
  private readonly threads: ThreadTransport;
  private readonly ranks: readonly number[];
  private readonly outlets = new Map<number, Outlet>();
  private readonly unflushed = new Set<Outlet>();
  private readonly inlets: Socket[] = [];
  private readonly idleInlets: IdleInlets;
  /** By seat, and then by ticket. */
  private readonly landings: Map<number, LentBody>[];
  /** By seat, and then by loan. */
  private readonly offers: Map<number, LentBody>[];
  private retry: NodeJS.Timeout | null = null;
  private closed = false;

  constructor(private readonly options: GatewayOptions) {
    const { topology, process, network } = options;
    const lease = new Lease();
    this.gates = Gates.create(topology.processes);
    this.passage = { gates: this.gates.buffer, lease: lease.buffer };
    this.idleInlets = new IdleInlets(lease, this.serve);
    this.ranks = topology.ranksByProcess[process];
    this.threads = new ThreadTransport(network, network.size);
    this.landings = this.ranks.map(() => new Map());
    this.offers = this.ranks.map(() => new Map());
    this.serve();
  }

  /** Takes a connection whose other end has proved itself, and will now say which process it is. */
  accept(socket: Socket): void {
    const greet = (): void => {
      const greeting = socket.read(JOB_BYTES + 4) as Buffer | null;
      if (!greeting) return void socket.once('readable', greet);
      const process =
        greeting.length > JOB_BYTES + 3 && greeting.subarray(0, JOB_BYTES).equals(this.options.job)
          ? greeting.readUInt32LE(JOB_BYTES)
          : Infinity;
      const known = process < this.options.topology.processes && process !== this.options.process;
      if (!known || this.outletTo(process).connected) return void socket.destroy();
      socket.on('error', (error) => this.lose(process, messageOf(error)));
      // Its descriptor must outlast the peer's end, since ranks may be writing to it.
      socket.allowHalfOpen = true;
      this.outletTo(process).connect(
        socket,
        'path' in this.options.endpointOf(process) && globalThis.process.platform === 'linux',
      );
    };
    greet();
  }

  /** The ranks have ended. */
  close(): void {
    this.closed = true;
    if (this.retry) clearTimeout(this.retry);
    this.idleInlets.close();
    for (const inlet of this.inlets) inlet.destroy();
    this.threads.doorbell.ring();
    this.threads.close();
  }

  /** Runs the ranks' errands, and then sleeps until there are more. */
  private readonly serve = (): void => {
    if (this.closed) return;
    const { threads } = this;
    threads.doorbell.disarm();
    let any = threads.poll(this.runErrand);
    if (!any) {
      threads.doorbell.arm();
      any = threads.poll(this.runErrand);
    }
    for (const outlet of this.unflushed) outlet.flush();
    this.unflushed.clear();
    if (threads.backlogFrames < MAX_BACKLOG_FRAMES / 2) this.idleInlets.resumePaused();
    this.retryIfBacklogged();
    if (any) setImmediate(this.serve);
    else threads.doorbell.listen(this.serve);
  };

  private retryIfBacklogged(): void {
    if (!this.threads.backlogged || this.retry) return;
    this.retry = setTimeout(() => {
      this.retry = null;
      this.serve();
    }, RETRY_MS);
  }

  private readonly runErrand: Listener = (seat, { kind, id, tag, check: peer }, body) => {
    const errand: Errand = kind;
    const lent = body as LentBody;
    switch (errand) {
      case Errand.SendFrame: {
        const outlet = this.outletTo(this.options.topology.placement[peer]);
        outlet.add((body as InlineBody).region);
        return void this.unflushed.add(outlet);
      }
      case Errand.SendRest:
        return this.sendBulk({ source: this.ranks[seat], dest: peer, ticket: id, offset: tag }, lent);
      case Errand.ReclaimInlets:
        return this.idleInlets.reclaim(false);
      case Errand.OfferBulk:
        return void this.offers[seat].set(tag, lent);
      case Errand.ReceiveBulk:
        return void this.landings[seat].set(tag, lent);
      case Errand.ForgetOffer:
        return this.forget(this.offers[seat], tag);
      case Errand.ForgetLanding:
        return this.forget(this.landings[seat], tag);
    }
  };

  /** A rank may have written to the socket before this thread has seen the errand that came first. */
  private find<T>(table: Map<number, T>, key: number): T | undefined {
    for (let deadline; !table.has(key) && this.threads.hasMail;) {
      if (this.threads.poll(this.runErrand)) setImmediate(this.serve);
      else if (Date.now() > (deadline ??= Date.now() + WRITER_PATIENCE_MS)) break;
      else yieldCore();
    }
    return table.get(key);
  }

  private answer(borrower: number, lender: number, loan: number, ticket: number | null): void {
    const offers = this.offers[this.options.topology.seats[lender]];
    const offer = this.find(offers, loan);
    if (!offer) throw new Error('it asked for data that nobody had offered');
    if (ticket === null) return this.forget(offers, loan);
    offers.delete(loan);
    this.sendBulk({ source: lender, dest: borrower, ticket, offset: 0 }, offer);
  }

  private sendBulk(first: Chunk, body: LentBody): void {
    const outlet = this.outletTo(this.options.topology.placement[first.dest]);
    outlet.sendBulk(first, body.region, body.priority, () => this.giveBack(body));
  }

  private forget(table: Map<number, LentBody>, key: number): void {
    this.giveBack(table.get(key)!);
    table.delete(key);
  }

  private giveBack(body: LentBody): void {
    body.fetch(null, () => this.retryIfBacklogged());
  }

  private outletTo(process: number): Outlet {
    let outlet = this.outlets.get(process);
    if (!outlet) {
      this.outlets.set(process, (outlet = new Outlet(process, this.gates)));
      this.dial(process);
    }
    return outlet;
  }

  private dial(process: number): void {
    const { job, key, timeoutMs } = this.options;
    const parser = new FrameParser(this.handlerFor(process));
    const greeting = Buffer.concat([job], JOB_BYTES + 4);
    greeting.writeUInt32LE(this.options.process, JOB_BYTES);
    const endpoint = this.options.endpointOf(process);
    const socket = dial(endpoint, key, () => socket.write(greeting), {
      buffer: () => parser.target(),
      callback: (byteLength) => {
        try {
          parser.advance(byteLength);
        } catch (error) {
          socket.destroy(error as Error);
        }
        this.retryIfBacklogged();
        const betweenFrames = parser.missing === 0 && !socket.destroyed && !this.threads.backlogged;
        if ('path' in endpoint && betweenFrames && this.idleInlets.offer(process, socket)) return false;
        if (this.threads.backlogFrames < MAX_BACKLOG_FRAMES) return true;
        this.idleInlets.pause(socket);
        return false;
      },
    });
    const beat = (): boolean => {
      this.outletTo(process).beat();
      return !this.idleInlets.isPaused(socket);
    };
    // On one host, the system itself says when a peer has gone.
    if (!('path' in endpoint)) watchSilence(socket, timeoutMs, beat, (why) => this.lose(process, why));
    socket.on('error', (error) => this.lose(process, messageOf(error)));
    socket.on('end', () => this.lose(process, 'it ended'));
    this.inlets.push(socket);
  }

  private handlerFor(process: number): FrameHandler {
    const { placement, seats } = this.options.topology;
    return {
      allows: (source, dest) => placement[source] === process && placement[dest] === this.options.process,
      onFrame: (dest, purpose, frame) => {
        if (purpose === Purpose.Offer) this.idleInlets.expectBulk();
        this.threads.post(seats[dest], NO_HEADER, frame);
      },
      onAnswer: (borrower, lender, loan, ticket) => this.answer(borrower, lender, loan, ticket),
      landingOf: (dest, ticket) => this.find(this.landings[seats[dest]], ticket)?.region,
      onLanded: (dest, ticket) => this.forget(this.landings[seats[dest]], ticket),
    };
  }

  private lose(process: number, why: string): void {
    if (!this.closed) this.options.onLost(process, why);
  }
}
