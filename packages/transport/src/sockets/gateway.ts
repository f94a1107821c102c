import type { Socket } from 'node:net';
import { messageOf } from '@starloom/diagnostics';
import { contiguous, yieldCore } from '@starloom/memory';
import type { InlineBody, LentBody } from '../bodies';
import { ThreadTransport, type ThreadNetwork } from '../thread-transport';
import type { Topology } from '../topology';
import type { Listener } from '../transport';
import { Frame, Purpose } from '../wire';
import { dial, type Endpoint } from './endpoints';
import { FrameParser, type FrameHandler } from './frame-parser';
import type { Gates } from './gates';
import { Outlet } from './outlet';
import { watchSilence } from './silence';
import { SocketRoom } from './socket-room';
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
  readonly gates: Gates;
  /** 16 bytes that keep apart the jobs which share a key. */
  readonly job: Uint8Array;
  readonly key: string | undefined;
  readonly timeoutMs: number;
  endpointOf(process: number): Endpoint;
  onLost(process: number, why: string): void;
}

interface Landing {
  readonly body: LentBody;
  filled: number;
}

/**
 * Owns the sockets of one process, on a thread that runs no kernels. Two processes connect at their first message.
 * Each then dials the other, and reads on the connection that it dialled, since only there does Node let a socket
 * read into memory of our choice.
 */
export class Gateway {
  private readonly threads: ThreadTransport;
  private readonly ranks: readonly number[];
  private readonly outlets = new Map<number, Outlet>();
  private readonly unflushed = new Set<Outlet>();
  private readonly inlets: Socket[] = [];
  private readonly paused = new Set<Socket>();
  /** By seat, and then by ticket. */
  private readonly landings: Map<number, Landing>[];
  /** By seat, and then by loan. */
  private readonly offers: Map<number, LentBody>[];
  private retry: NodeJS.Timeout | null = null;
  private closed = false;

  constructor(private readonly options: GatewayOptions) {
    const { topology, process, network } = options;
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
    if (threads.backlogFrames < MAX_BACKLOG_FRAMES / 2) this.resumeInlets();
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

  private readonly runErrand: Listener = (seat, { kind, tag, check: peer }, body) => {
    const errand: Errand = kind;
    const lent = body as LentBody;
    if (errand === Errand.ReceiveBulk) return void this.landings[seat].set(tag, { body: lent, filled: 0 });
    const outlet = this.outletTo(this.options.topology.placement[peer]);
    if (errand === Errand.OfferBulk) return void this.offers[seat].set(tag, lent);
    outlet.add((body as InlineBody).region);
    this.unflushed.add(outlet);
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

  private answer(lender: number, purpose: Purpose, frame: DataView): void {
    const { placement, seats } = this.options.topology;
    const [borrower, ticket, loan] = [
      frame.getInt32(4 * Frame.Source, true),
      frame.getInt32(4 * Frame.Id, true),
      frame.getFloat64(4 * Frame.Tag, true),
    ];
    const offer = this.find(this.offers[seats[lender]], loan);
    if (!offer) throw new Error('it asked for data that nobody had offered');
    this.offers[seats[lender]].delete(loan);
    if (purpose === Purpose.Decline) return this.giveBack(offer);
    this.outletTo(placement[borrower]).sendBulk(lender, borrower, ticket, offer.region, offer.priority, () =>
      this.giveBack(offer),
    );
  }

  private giveBack(body: LentBody): void {
    body.fetch(null, () => this.retryIfBacklogged());
  }

  private outletTo(process: number): Outlet {
    let outlet = this.outlets.get(process);
    if (!outlet) {
      this.outlets.set(process, (outlet = new Outlet(process, this.options.gates)));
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
        if (this.threads.backlogFrames < MAX_BACKLOG_FRAMES) return true;
        this.paused.add(socket);
        return false;
      },
    });
    const beat = (): boolean => {
      this.outletTo(process).beat();
      return !this.paused.has(socket);
    };
    // On one host, the system itself says when a peer has gone.
    if (!('path' in endpoint)) watchSilence(socket, timeoutMs, beat, (why) => this.lose(process, why));
    socket.on('error', (error) => this.lose(process, messageOf(error)));
    socket.on('end', () => this.lose(process, 'it ended'));
    this.inlets.push(socket);
  }

  private resumeInlets(): void {
    for (const socket of this.paused) socket.resume();
    this.paused.clear();
  }

  private handlerFor(process: number): FrameHandler {
    const { placement, seats } = this.options.topology;
    return {
      allows: (source, dest) => placement[source] === process && placement[dest] === this.options.process,
      onFrame: (dest, purpose, frame) => {
        this.threads.post(seats[dest], NO_HEADER, contiguous(frame.buffer, frame.byteOffset, frame.length));
        if (purpose === Purpose.Accept || purpose === Purpose.Decline)
          this.answer(dest, purpose, new DataView(frame.buffer, frame.byteOffset));
      },
      roomFor: (dest, ticket, byteLength) => {
        const landing = this.find(this.landings[seats[dest]], ticket);
        if (!landing || landing.filled + byteLength > landing.body.byteLength) return null;
        const { buffer, byteOffset } = landing.body.region;
        return new SocketRoom(buffer, byteOffset + (landing.filled += byteLength) - byteLength, byteLength);
      },
      onLanded: (dest, ticket) => {
        const landings = this.landings[seats[dest]];
        const { body, filled } = landings.get(ticket)!;
        if (filled === body.byteLength && landings.delete(ticket)) this.giveBack(body);
      },
    };
  }

  private lose(process: number, why: string): void {
    if (!this.closed) this.options.onLost(process, why);
  }
}
