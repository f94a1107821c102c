import { ChurningMap } from '@starloom/memory';

/** A copy that has been dropped, and is freed once its readers have finished. */
export interface Departure {
  readonly weight: number;
  awaitedBy: Admission | null;
}

/** A new copy's permission to take memory. */
export class Admission {
  awaited = 0;
  private onGranted: (() => void) | null = null;

  whenGranted(proceed: () => void): void {
    if (this.awaited === 0) proceed();
    else this.onGranted = proceed;
  }

  get blocks(): boolean {
    return this.awaited > 0 && this.onGranted !== null;
  }

  countDown(by = 1): void {
    if ((this.awaited -= by) === 0) this.onGranted?.();
  }
}

/**
 * Bounds the memory in copies of other ranks' data. The cache's budget alone does not: a quick owner could deliver
 * a whole window of versions before their first reader has run.
 *
 * Past the limit, a new copy waits until older ones of the same weight are freed. Those were dropped by earlier
 * calls, so only a message can make them wait for a later one. `ease` is for that.
 */
export class Room {
  private committed = 0;
  private readonly departures = new ChurningMap<Departure, true>();
  private readonly admissions = new Set<Admission>();

  constructor(public limit: number) {}

  /** Null if there is room now. */
  enter(weight: number): Admission | null {
    this.committed += weight;
    if (this.committed <= this.limit) return null;
    const admission = new Admission();
    for (const departure of this.departures.keys()) {
      if (this.committed <= this.limit) break;
      this.departures.delete(departure);
      this.committed -= departure.weight;
      departure.awaitedBy = admission;
      admission.awaited++;
    }
    if (admission.awaited > 0) this.admissions.add(admission);
    return admission;
  }

  leave(weight: number): Departure {
    const departure = { weight, awaitedBy: null };
    this.departures.set(departure, true);
    return departure;
  }

  left(departure: Departure): void {
    const admission = departure.awaitedBy;
    if (admission?.awaited === 1) this.admissions.delete(admission);
    if (admission) return admission.countDown();
    this.departures.delete(departure);
    this.release(departure.weight);
  }

  /** Lets in every copy that waits. Returns whether any did. */
  ease(): boolean {
    const blocked = [...this.admissions].filter(({ blocks }) => blocks);
    for (const admission of blocked) {
      this.admissions.delete(admission);
      admission.countDown(admission.awaited);
    }
    return blocked.length > 0;
  }

  release(weight: number): void {
    this.committed -= weight;
  }
}
