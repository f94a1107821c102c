import { types } from 'node:util';
import { byteLengthOf, contiguous, copyRegion, heapMemoryOf, type Region } from '@starloom/memory';
import type { Body } from '@starloom/transport';
import { MAX_EAGER_BYTES } from '../courier';
import type { Folder } from './folder';
import type { Round } from './round';

/** Showing a buffer to another thread costs as much as copying this much. */
export const MIN_BYTES_TO_SHOW = 2 ** 20;
export const PHASES_PER_STRAND = 32;

/**
 * A `yield` waits for the receives that the strand has posted. Generator functions must stand at the top level: V8 takes
 * several microseconds to make a closure of one.
 */
export type Steps<T = void> = Generator<void, T, void>;

/**
 * One line of a collective's work on one rank: a schedule, with the messages and memory that it uses. Every rank goes
 * through the same phases, and in each sends at most one message to each other.
 */
export class Strand {
  /** Released when the strand ends. */
  held: { release(): void } | null = null;
  private step: number;
  private receiving = 0;
  private sending = 0;
  private awaitsSends = false;
  private running = false;
  private steps: Steps<unknown> | null = null;
  private result: unknown = undefined;
  private blocks: Region[] | null = null;

  constructor(
    readonly round: Round,
    index: number,
    private readonly onEnd: (result: unknown) => void,
  ) {
    this.step = index * PHASES_PER_STRAND;
  }

  start(steps: Steps<unknown>): void {
    this.steps = steps;
    this.advance();
  }

  nextPhase(): void {
    this.step++;
  }

  /** Heap memory that lasts as long as the strand. */
  allocate(byteLength: number): Region {
    const block = this.round.heap.allocate(byteLength, false);
    if (this.blocks) this.blocks.push(block);
    else this.blocks = [block];
    return block;
  }

  copyOf(region: Region): Region {
    const copy = this.allocate(byteLengthOf(region));
    copyRegion(region, copy);
    return copy;
  }

  /** The region, or a copy that other threads can read. */
  lendable(region: Region): Region {
    const bytes = byteLengthOf(region);
    const inPlace =
      bytes <= MAX_EAGER_BYTES ||
      heapMemoryOf(region.buffer) ||
      (bytes >= MIN_BYTES_TO_SHOW && types.isSharedArrayBuffer(region.buffer));
    return inPlace ? region : this.copyOf(region);
  }

  /** The region must stay as it is until its receiver has it. */
  send(dest: number, region: Region): void {
    if (byteLengthOf(region) <= MAX_EAGER_BYTES) return this.round.post(dest, this.step, region);
    this.sending++;
    this.round.lend(dest, this.step, this.lendable(region), () => {
      if (--this.sending === 0 && this.awaitsSends) this.receiving--;
      this.awaitsSends &&= this.sending > 0;
      this.advance();
    });
  }

  /** The next `yield` waits until what has been sent may change. */
  finishSends(): void {
    this.awaitsSends = this.sending > 0;
    if (this.awaitsSends) this.receiving++;
  }

  /** Lets a rank fetch shared memory or, in this process, work on it in place. The next `yield` waits until it has. */
  lend(dest: number, region: Region): void {
    this.receiving++;
    this.round.lend(dest, this.step, region, this.received);
  }

  /** The next `yield` waits until `start` has called back. */
  until(start: (done: () => void) => void): void {
    this.receiving++;
    start(this.received);
  }

  /** The other end of `lend`. The body is given back by fetching it into nothing. */
  borrow(source: number, byteLength: number | null, use: (body: Body) => void): void {
    this.round.expect(source, this.step, byteLength, use);
  }

  receive(source: number, into: Region): void {
    this.take(source, byteLengthOf(into), (body) => body.fetch(into, this.received));
  }

  /** The same, from a rank that is as busy as this one, and so should not be asked to help with the copy. */
  receiveUnaided(source: number, into: Region): void {
    this.take(source, byteLengthOf(into), (body) => {
      if (body.region) copyRegion(body.region, into);
      body.fetch(body.region ? null : into, this.received);
    });
  }

  /** For a message of any length. The region is there after the next `yield`. */
  receiveNew(source: number, keep: (region: Region) => void): void {
    this.take(source, null, (body) => this.fetchNew(body, keep));
  }

  /** The same from whoever sends in this phase. A `yield` waits only for those that have begun to. */
  receiveAny(keep: (source: number, region: Region) => void): void {
    this.round.expectAny(this.step, (source, body) => {
      this.receiving++;
      this.fetchNew(body, (region) => keep(source, region));
    });
  }

  /** into = into op the message, which is read where it lies if that is in this process. */
  fold(source: number, into: Region, folder: Folder): void {
    this.take(source, byteLengthOf(into), (body) => {
      if (body.region) {
        folder.fold(this.round, into, body.region);
        return body.fetch(null, this.received);
      }
      const { heap } = this.round;
      const landing = heap.allocate(body.byteLength, false);
      body.fetch(landing, () => {
        folder.fold(this.round, into, landing);
        heap.free(landing);
        this.received();
      });
    });
  }

  /** Copies what another rank has said is for `into`, unless the two disagree on its length. */
  deliver(source: number, from: Region, into: Region): void {
    if (this.round.fits(source, byteLengthOf(from), byteLengthOf(into))) copyRegion(from, into);
    else this.receiving++;
  }

  /** Runs `count` strands beside this one, a few at a time. The next `yield` waits for them. */
  fork(count: number, atOnce: number, steps: (strand: Strand, index: number) => Steps<unknown>): void {
    const first = this.round.reserveStrands(count);
    let next = 0;
    let free = atOnce;
    let starting = false;
    const startMore = (): void => {
      if (starting) return;
      for (starting = true; free > 0 && next < count; free--) {
        const strand = new Strand(this.round, first + next, () => {
          free++;
          startMore();
          this.received();
        });
        strand.start(steps(strand, next++));
      }
      starting = false;
    };
    this.receiving += count;
    startMore();
  }

  private fetchNew(body: Body, keep: (region: Region) => void): void {
    const region = this.allocate(body.byteLength);
    keep(region);
    body.fetch(region, this.received);
  }

  private take(source: number, byteLength: number | null, use: (body: Body) => void): void {
    this.receiving++;
    this.round.expect(source, this.step, byteLength, use);
  }

  private readonly received = (): void => {
    this.receiving--;
    this.advance();
  };

  private advance(): void {
    if (this.running) return;
    this.running = true;
    while (this.steps !== null && this.receiving === 0) {
      const { done, value } = this.steps.next();
      if (!done) continue;
      this.steps = null;
      this.result = value;
    }
    this.running = this.steps === null && this.receiving === 0 && this.sending === 0;
    if (!this.running) return;
    if (this.blocks) for (const block of this.blocks) this.round.heap.free(block);
    this.held?.release();
    this.onEnd(this.result);
  }
}

export function sliceOf({ buffer, byteOffset, words }: Region, start: number, end: number): Region {
  return contiguous(buffer, byteOffset + start, end - start, words);
}
