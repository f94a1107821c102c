import { Lane, agree, type Courier, type Label } from '@starloom/comm';
import { fromPortable, isError, plural, toPortable, type PortableError } from '@starloom/diagnostics';
import { Failure, type Scheduler, type Task } from '@starloom/scheduler';
import { LOST_TRANSFER } from './cross-check';

interface Unobserved {
  readonly id: string;
  readonly error: PortableError;
}

/** What a rank has to say besides its label, whose check is the balance of its transfers and whose tag is its hash. */
interface Report {
  readonly changesByOwner: ReadonlyMap<number, number>;
  readonly unobserved: readonly Unobserved[];
  readonly observed: readonly string[];
}

const NOTHING_TO_REPORT: Report = { changesByOwner: new Map(), unobserved: [], observed: [] };

/** Undefined if all is well. */
type Verdict = { readonly evidence: string } | { readonly first: Unobserved; readonly count: number } | undefined;

function decide(given: (Report | undefined)[], labels: Label[]): Verdict {
  const differing = labels.findIndex(({ tag }) => tag !== labels[0].tag);
  if (differing > 0) return { evidence: `ranks 0 and ${differing} had made different calls when they came to wait` };
  if (labels.reduce((sum, { check }) => (sum + check) | 0, 0) !== 0) return { evidence: LOST_TRANSFER };
  if (given.every((report) => report === undefined)) return undefined;
  const reports = given.map((report) => report ?? NOTHING_TO_REPORT);
  for (const [rank, { changesByOwner }] of reports.entries()) {
    for (const [owner, changes] of changesByOwner) {
      if (changes > (reports[owner].changesByOwner.get(owner) ?? 0))
        return {
          evidence: `rank ${rank} has made a call changing a handle with an explicit tag that its owner, rank ${owner}, has not`,
        };
    }
  }
  const observed = new Set(reports.flatMap((report) => report.observed));
  const unseen = reports.flatMap((report) => report.unobserved).filter(({ id }) => !observed.has(id));
  return unseen.length === 0 ? undefined : { first: unseen[0], count: unseen.length };
}

/** The waits of one rank. */
export class Barriers {
  /** They take turns, so that an error which one reports to nobody is there for the next. */
  private readonly turns: (() => void)[] = [];

  constructor(
    private readonly scheduler: Scheduler,
    private readonly courier: Courier | null,
    private readonly ofAllRanks: boolean,
    private readonly onDisagreement: (evidence: string) => void,
  ) {}

  /**
   * Ends when every rank has finished what it submitted before. It fails, on every rank, with the first failure
   * that none of them has seen. `hash` is that of the rank's calls so far.
   */
  enter(hash: number, changesByOwner: ReadonlyMap<number, number>, last: boolean): Task {
    const balance = this.courier?.balance(Lane.Data) ?? 0;
    return this.scheduler.afterSubmitted((end) =>
      this.inTurn((done) =>
        this.settle({ check: balance, tag: hash }, changesByOwner, last, (failure) => {
          end(failure);
          done();
        }),
      ),
    );
  }

  /** Calls `take` once every earlier turn is `done`. */
  inTurn(take: (done: () => void) => void): void {
    const { turns } = this;
    const turn = (): void =>
      take(() => {
        turns.shift();
        turns[0]?.();
      });
    if (turns.push(turn) === 1) turn();
  }

  private settle(
    label: Label,
    changesByOwner: ReadonlyMap<number, number>,
    last: boolean,
    end: (failure: Failure | null) => void,
  ): void {
    const { failures } = this.scheduler;
    // The end of a part of the job leaves errors to the whole.
    const { unobserved, observed } =
      last && !this.ofAllRanks ? { unobserved: [], observed: [] } : failures.takeAccount(this.ofAllRanks);
    const portable = unobserved.map(({ id, error }) => ({ id, error: toPortable(error) }));
    const isEmpty = changesByOwner.size + observed.length + unobserved.length === 0;
    const conclude = (verdict: Verdict): void => {
      if (!verdict) return end(null);
      if ('evidence' in verdict) return this.onDisagreement(verdict.evidence);
      const { first, count } = verdict;
      const own = unobserved.find(({ id }) => id === first.id);
      if (own) failures.restore(own);
      end(withCount(own ?? new Failure(first.id, fromPortable(first.error)), count));
    };
    agree(
      this.courier,
      isEmpty ? undefined : { changesByOwner, observed, unobserved: portable },
      decide,
      conclude,
      label,
    );
  }
}

function withCount(failure: Failure, count: number): Failure {
  const { error } = failure;
  // An error that nobody awaited comes again with the next wait, and keeps its first count.
  if (count > 1 && isError(error) && !error.message.endsWith(' failed too.)'))
    error.message += ` (${plural(count - 1, 'other task')} failed too.)`;
  return failure;
}
