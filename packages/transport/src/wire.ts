import type { Region } from '@starloom/memory';

/** What travels between processes: these words, in the byte order of the machine, and then a payload. */
export const enum Frame {
  PayloadBytes,
  Purpose,
  Source,
  Dest,
  Kind,
  Id,
  Check,
  /** A float. */
  Tag = 8,
  HeaderWords = 10,
  HeaderBytes = 4 * HeaderWords,
  /** Unless its purpose is `Bulk`. */
  MaxPayloadBytes = 12_288,
  MaxBytes = HeaderBytes + MaxPayloadBytes,
}

export const enum Purpose {
  /** A posted message, or the last piece of one. */
  Message,
  /** Any other piece of one. */
  Fragment,
  /** A lent message. The payload is three floats: the loan, its length and its priority. */
  Offer,
  /** The receiver is ready for the loan that the tag names, under the ticket in the id; or has no use for it. The payload repeats its length. */
  Accept,
  Decline,
  /** On a socket: a piece of the bulk data whose ticket is in the id, from the offset in the tag. */
  Bulk,
  /** On a socket: the sender is alive. */
  Heartbeat,
}

/** One rank's way to the ranks of other processes. Bulk regions are single runs of shared memory. */
export interface Wire {
  /** Copies a frame before it returns. Frames to one rank arrive in order. */
  send(dest: number, frame: Region): void;
  /** Comes before the loan's offer. `done` is called after `answered`, once the data has gone or been declined. */
  offerBulk(dest: number, loan: number, from: Region, priority: number, done: () => void): void;
  answered(loan: number, accepted: boolean): void;
  /** Comes before the acceptance. */
  receiveBulk(source: number, ticket: number, into: Region, done: () => void): void;
  /** A frame is valid only during the call, and has `words`. Returns whether anything happened. */
  poll(onFrame: (frame: Region) => void): boolean;
  readonly backlogged: boolean;
  /** These two are as for a `Transport`. */
  readonly needsCore: boolean;
  readonly sharesCore: boolean;
}
