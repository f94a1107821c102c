import { listOf } from '@starloom/diagnostics';
import { SparseMap, type Heap, type Region } from '@starloom/memory';
import { Failure, type FailureLedger, type Operation } from '@starloom/scheduler';
import type { Body, Header } from '@starloom/transport';
import { fetchFailure, packFailure } from '../packed-bodies';
import { Kind } from '../parcel';
import type { Line } from '../switchboard';
import type { Witness } from '../witness';
import { describeSignature, type Signature } from './signature';

/** The step of the frame that says only which call a rank has made. */
const GREETING = 0;
const MAX_RANKS_NAMED = 8;
const STEP = 2 ** 32;

/** What the collectives of one communicator share. */
export interface Venue {
  readonly line: Line;
  readonly heap: Heap;
  readonly failures: FailureLedger;
  /** The ranks on either side of this one, in a ring that goes through one process after another. */
  readonly before: number;
  readonly after: number;
  readonly witness: Witness | undefined;
  onDisagreement(evidence: string): void;
}

interface Expectation {
  readonly byteLength: number | null;
  readonly use: (body: Body) => void;
}

/**
 * The messages of one collective call on one rank. Each carries its sender's signature. A rank always sends one to the
 * next in a ring, and ends only once it has heard from the one before, so ranks that disagree always find out.
 */
export class Round {
  failure: Failure | null = null;
  /** Null until this rank has made the call. */
  signature: Signature | null = null;
  /** Null until it has started. */
  operation: Operation | null = null;
  disagreed = false;
  private greeted: boolean;
  private heard: boolean;
  private strands = 1;
  private open: { step: number; use: (source: number, body: Body) => void } | null = null;
  /** A failure counts only once its message is used, so that how far it spreads does not depend on timing. */
  private warnings: Map<number, Failure> | null = null;
  private onHeard: (() => void) | null = null;
  private unchecked: [source: number, signature: Signature][] | null = null;
  private readonly expected = new SparseMap<number, Expectation>();
  private readonly early = new SparseMap<number, Body>();

  constructor(
    private readonly venue: Venue,
    readonly id: number,
  ) {
    this.heard = this.greeted = venue.line.size === 1;
  }

  get heap(): Heap {
    return this.venue.heap;
  }

  describe(): string {
    const { size } = this.venue.line;
    const awaited = new Set(this.expected.keys().map((key) => key % size));
    if (!this.heard) awaited.add(this.venue.before);
    return `${awaited.size > 0 ? `rank ${listOf([...awaited].map(String), ', ', MAX_RANKS_NAMED)}` : 'the other ranks'} to take part in ${describeSignature(this.signature!)}`;
  }

  sign(signature: Signature): void {
    this.signature = signature;
    if (this.unchecked) for (const [source, theirs] of this.unchecked) this.agrees(source, theirs.form, theirs.count);
  }

  /** Follows the sends that depend on nothing. */
  greet(): void {
    if (!this.greeted)
      this.venue.line.post(this.venue.after, this.headerFor(this.venue.after, GREETING, Kind.Collective), null);
  }

  whenHeard(proceed: () => void): void {
    if (this.heard) proceed();
    else this.onHeard = proceed;
  }

  reserveStrands(count: number): number {
    return (this.strands += count) - count;
  }

  /** The user's own operation has failed. The schedule goes on, so that the error reaches the other ranks. */
  fail(error: unknown): void {
    this.failure ??= this.venue.failures.raise(error);
  }

  post(dest: number, step: number, payload: Region): void {
    this.precede(dest, step);
    this.venue.line.post(dest, this.headerFor(dest, step, Kind.Collective), payload);
  }

  lend(dest: number, step: number, payload: Region, returned: () => void): void {
    this.precede(dest, step);
    this.venue.line.lend(dest, this.headerFor(dest, step, Kind.Collective), payload, 0, returned);
  }

  expect(source: number, step: number, byteLength: number | null, use: (body: Body) => void): void {
    const key = step * this.venue.line.size + source;
    const body = this.early.take(key);
    if (body) this.meet(source, key, body, { byteLength, use });
    else this.expected.add(key, { byteLength, use });
  }

  /** For a step in which any rank may send, or none. */
  expectAny(step: number, use: (source: number, body: Body) => void): void {
    const { size } = this.venue.line;
    const { witness } = this.venue;
    const take = (source: number, body: Body): void => {
      witness?.stepArrived(source, this.id, step, body.byteLength, this.operation!);
      use(source, body);
    };
    this.open = { step, use: take };
    for (const key of this.early.keys()) if (Math.floor(key / size) === step) take(key % size, this.early.take(key)!);
  }

  arrive(source: number, { check: form, tag }: Header, body: Body): void {
    const step = Math.floor(tag / STEP);
    const count = tag - step * STEP;
    if (this.signature === null) (this.unchecked ??= []).push([source, { form, count }]);
    else if (!this.agrees(source, form, count)) return;
    if (step === this.open?.step) {
      this.open.use(source, body);
    } else if (step !== GREETING) {
      const key = step * this.venue.line.size + source;
      const expectation = this.expected.take(key);
      if (expectation) this.meet(source, key, body, expectation);
      else this.early.add(key, body.keep());
    }
    if (source !== this.venue.before || this.heard) return;
    this.heard = true;
    this.onHeard?.();
  }

  /** Comes before a message whose data is unsound. */
  hearWarning(source: number, { tag }: Header, body: Body): void {
    const key = Math.floor(tag / STEP) * this.venue.line.size + source;
    fetchFailure(body, (failure) => (this.warnings ??= new Map()).set(key, failure));
  }

  fits(source: number, sent: number, wanted: number | null): boolean {
    if (wanted === null || sent === wanted) return true;
    return this.disagree(
      `in ${describeSignature(this.signature!)}, rank ${source} sends ${sent} bytes to rank ${this.venue.line.rank}, which expects ${wanted}`,
    );
  }

  private meet(source: number, key: number, body: Body, { byteLength, use }: Expectation): void {
    if (this.warnings) this.failure = Failure.merge(this.failure, this.warnings.get(key) ?? null);
    const { witness, line } = this.venue;
    witness?.stepArrived(source, this.id, Math.floor(key / line.size), body.byteLength, this.operation!);
    if (this.fits(source, body.byteLength, byteLength)) use(body);
  }

  private agrees(source: number, form: number, count: number): boolean {
    const ours = this.signature!;
    if (form === ours.form && count === ours.count) return true;
    return this.disagree(
      `rank ${source} called ${describeSignature({ form, count })}, while rank ${this.venue.line.rank} called ${describeSignature(ours)}`,
    );
  }

  private disagree(evidence: string): false {
    this.disagreed = true;
    this.venue.onDisagreement(`at collective ${this.id + 1} of a communicator, ${evidence}`);
    return false;
  }

  /** Tells of a message that is about to leave: the trace, and its receiver if its data is unsound. */
  private precede(dest: number, step: number): void {
    const { failure } = this;
    this.venue.witness?.sendingStep(
      dest,
      this.id,
      step,
      describeSignature(this.signature!).split(' ')[0],
      this.operation!,
    );
    if (failure) this.venue.line.post(dest, this.headerFor(dest, step, Kind.CollectiveFailure), packFailure(failure));
  }

  private headerFor(dest: number, step: number, kind: Kind): Header {
    const { form, count } = this.signature!;
    if (dest === this.venue.after && kind === Kind.Collective) this.greeted = true;
    return { kind, id: this.id, check: form, tag: step * STEP + count };
  }
}
