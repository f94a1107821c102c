import { RankError, fromPortable, isError, messageOf, rankError, toPortable } from '@starloom/diagnostics';
import { unpackValue } from '@starloom/memory';
import { StandstillDetector } from '../diagnosis/standstill';
import { disagreementIn, verdictOn } from '../diagnosis/verdict';
import type { Evidence, RankListener, Testimony, ToRank } from './protocol';

/** A rank in a long kernel cannot answer, and the error need not wait for it. */
const TESTIMONY_MS = 1000;

/** Watches over the ranks of a job, wherever they are, until all have exited. */
export class Supervisor {
  /** What each rank's main has returned. */
  readonly outcome: Promise<unknown[]>;
  private readonly results = new Map<number, unknown>();
  private readonly testimonies = new Map<number, Testimony>();
  private readonly exited = new Set<number>();
  private readonly detector: StandstillDetector;
  private inquiry: { evidence: Evidence | undefined; deadline: NodeJS.Timeout } | undefined;
  private failure: { error: unknown } | undefined;
  private lateExit: unknown;
  private ready = 0;
  private sounding = false;
  private readonly allExited = Promise.withResolvers<void>();

  constructor(
    private readonly size: number,
    private readonly tellAll: (message: ToRank) => void,
  ) {
    this.detector = new StandstillDetector(size, tellAll);
    this.outcome = this.allExited.promise.then(() => {
      if (this.failure || this.lateExit) throw this.failure ? this.failure.error : this.lateExit;
      return Array.from({ length: size }, (_, rank) => this.results.get(rank));
    });
  }

  /** Ends the job. The ranks are first told why, if there is `news`. */
  fail(error: unknown, news: Error | null = null): void {
    if (this.failure || this.exited.size === this.size) return;
    this.failure = { error };
    clearTimeout(this.inquiry?.deadline);
    this.tellAll({ type: 'abandon', error: news && toPortable(news) });
  }

  readonly hear: RankListener = (rank, message) => {
    switch (message.type) {
      case 'ready':
        if (++this.ready === this.size) this.tellAll({ type: 'start' });
        break;
      case 'idle':
        if (this.detector.hear(rank, message.report)) this.inquire();
        break;
      case 'stalled':
        this.sound();
        break;
      case 'disagreed':
        this.inquire(message.evidence);
        break;
      case 'testimony':
        if (this.testimonies.set(rank, message.testimony).size === this.size) this.concludeInquiry();
        break;
      case 'failed':
        this.onFailed(rank, fromPortable(message.error));
        break;
      case 'doomed':
        this.fail(fromPortable(message.error), fromPortable(message.error) as Error);
        break;
      case 'returned':
        this.results.set(rank, unpackValue(message.result));
        break;
      case 'exited':
        this.onExited(rank, message.exitCode);
    }
  };

  private onFailed(rank: number, error: unknown): void {
    if (isError(error) && !('rank' in error)) Object.assign(error, { rank });
    this.fail(
      error,
      this.ready < this.size
        ? null
        : error instanceof RankError
          ? error
          : rankError(rank, `has failed: ${messageOf(error)}`),
    );
  }

  private onExited(rank: number, exitCode: number): void {
    if (!this.results.has(rank))
      this.onFailed(rank, rankError(rank, `exited with code ${exitCode} before its work was done.`, { exitCode }));
    else if (exitCode !== 0) this.lateExit ??= rankError(rank, `ended with exit code ${exitCode}.`, { exitCode });
    if (this.exited.add(rank).size === this.size) this.allExited.resolve();
  }

  private inquire(evidence?: Evidence): void {
    if (this.inquiry || this.failure) return;
    this.inquiry = {
      evidence,
      deadline: setTimeout(() => this.concludeInquiry(), evidence ? TESTIMONY_MS : 10 * TESTIMONY_MS),
    };
    this.testimonies.clear();
    this.tellAll({ type: 'testify' });
  }

  /** A timer can hide a standstill, but not a difference in the ranks' calls. */
  private sound(): void {
    if (this.sounding || this.inquiry || this.failure) return;
    this.sounding = true;
    this.tellAll({ type: 'testify' });
  }

  private concludeInquiry(): void {
    const verdict = this.inquiry
      ? verdictOn(this.testimonies, this.inquiry.evidence)
      : disagreementIn(this.testimonies);
    this.sounding = false;
    this.testimonies.clear();
    if (verdict) this.fail(verdict, verdict);
  }
}
