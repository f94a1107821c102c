import type { Region } from '@starloom/memory';

/** Travels with each message. The transport does not look inside. */
export interface Header {
  /** 32-bit integers. */
  readonly kind: number;
  readonly id: number;
  readonly check: number;
  /** Any number. */
  readonly tag: number;
}

/** The bytes of a message that has arrived. It is valid only while its listener runs, unless kept. */
export interface Body {
  readonly byteLength: number;
  /** Where its bytes lie, if they can be read there. */
  readonly region?: Region;
  /** What it was lent with, or 0. */
  readonly priority: number;
  /** The same body, valid until it is fetched. A lent one still lies with its sender, so this copies nothing. */
  keep(): Body;
  /** Copies the bytes to the start of `into`, or discards them. It must be called once for a lent body. */
  fetch(into: Region | null, done: () => void): void;
}

export type Listener = (source: number, header: Header, body: Body) => void;

/**
 * Bytes between ranks. Messages from one rank to another arrive in order. No method blocks, and mail rings the
 * receiving rank's doorbell.
 */
export interface Transport {
  readonly rank: number;
  readonly size: number;
  /** What this rank has sent to other processes, with its framing. */
  readonly wireBytes: number;
  readonly wireMessages: number;
  /** What a rank may have sent eagerly to one peer that has not yet asked for it, if not the usual amount. */
  readonly creditBytes?: number;
  /** Ranks of one process share memory. */
  processOf(rank: number): number;
  /** Copies the payload before it returns. */
  post(dest: number, header: Header, payload: Region | null): void;
  /** Moves the payload, which lies in shared memory, only when the receiver fetches it; then calls `returned`. */
  lend(dest: number, header: Header, payload: Region, priority: number, returned: () => void): void;
  /** Moves what can be moved, and hands over what has arrived. Returns whether anything happened. */
  poll(listener: Listener): boolean;
  /** Whether messages are held up here, so that `poll` must be called again even if no mail comes. */
  readonly backlogged: boolean;
  /** Whether another thread is moving this rank's bytes, and would be slowed if the rank kept looking for mail. */
  readonly needsCore: boolean;
  /** Whether mail comes by a thread with no core of its own, so that the rank should yield between its looks. */
  readonly sharesCore: boolean;
  /** Over all ranks, these are equal exactly when nothing is on its way. */
  readonly framesSent: number;
  readonly framesReceived: number;
  close(): void;
}
