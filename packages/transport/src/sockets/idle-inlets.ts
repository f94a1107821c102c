import type { Socket } from 'node:net';
import { canPoll } from '@starloom/memory';
import { descriptorOf } from './endpoints';
import type { Lease } from './lease';

/** A rank that starts a long kernel, or falls asleep just as it is lent a socket, keeps it for one or two of these. */
const REVIEW_MS = 4;
/** A rank that has looked this often is waiting for mail, and is lent the socket. */
const LOOKS_TO_LEND = 4;
const LOOKS_TO_KEEP = 32;

/** The sockets that the gateway has stopped reading: because a rank is far behind, or is reading them itself. */
export class IdleInlets {
  private readonly paused = new Set<Socket>();
  private readonly leased: Socket[] = [];
  private reviews: NodeJS.Timeout | undefined;

  /** `onReview` is called regularly while any are leased. */
  constructor(
    private readonly lease: Lease,
    private readonly onReview: () => void,
  ) {}

  pause(socket: Socket): void {
    this.paused.add(socket);
  }

  isPaused(socket: Socket): boolean {
    return this.paused.has(socket);
  }

  resumePaused(): void {
    for (const socket of this.paused) socket.resume();
    this.paused.clear();
  }

  /** A rank that is woken by an offer is soon waiting for its data. */
  expectBulk(): void {
    this.lease.advanceLooks(LOOKS_TO_LEND);
  }

  /** Returns whether the rank now has the socket, which the caller must then read no further. */
  offer(process: number, socket: Socket): boolean {
    if (this.lease.looks < LOOKS_TO_LEND || !canPoll() || !this.lease.add(process, descriptorOf(socket))) return false;
    if (this.leased.push(socket) === 1) this.reviews = setInterval(this.review, REVIEW_MS);
    this.lease.takeLooks();
    return true;
  }

  reclaim(force: boolean): void {
    if (!this.lease.reclaim(force)) return;
    this.close();
    for (const socket of this.leased.splice(0)) socket.resume();
  }

  close(): void {
    clearInterval(this.reviews);
  }

  private readonly review = (): void => {
    this.reclaim(this.lease.takeLooks() < LOOKS_TO_KEEP);
    this.onReview();
  };
}
