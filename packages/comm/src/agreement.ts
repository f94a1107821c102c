import { packValue } from '@starloom/memory';
import type { Courier } from './courier';
import { fetchValue } from './packed-bodies';
import { Lane, type Label } from './parcel';

const ROOT = 0;
const NO_LABEL = { check: 0, tag: 0 };

/**
 * Rank 0 collects a report of plain data and a label from every rank, and tells all of them its verdict. Ranks make
 * these calls in the same order. Labels and `undefined` need no packing, which takes ten times as long as a message.
 */
export function agree<Report, Verdict>(
  courier: Courier | null,
  report: Report,
  decide: (reports: Report[], labels: Label[]) => Verdict,
  done: (verdict: Verdict) => void,
  label: Label = NO_LABEL,
): void {
  const [reports, labels] = [[report], [label]];
  if (courier === null) return done(decide(reports, labels));
  if (courier.rank !== ROOT) {
    courier.notify(ROOT, courier.nextTo(ROOT, Lane.Agreement), label, packValue(report));
    return courier.expect(ROOT, courier.nextFrom(ROOT, Lane.Agreement), (_, body) => fetchValue(body, done));
  }
  const replyIds: number[] = [];
  for (let rank = 1; rank < courier.size; rank++) replyIds[rank] = courier.nextTo(rank, Lane.Agreement);
  let missing = courier.size - 1;
  const collect = (rank: number, theirs: Report): void => {
    reports[rank] = theirs;
    if (--missing > 0) return;
    const verdict = decide(reports, labels);
    const packed = packValue(verdict);
    replyIds.forEach((id, other) => courier.notify(other, id, NO_LABEL, packed));
    done(verdict);
  };
  for (let rank = 1; rank < courier.size; rank++) {
    courier.expect(rank, courier.nextFrom(rank, Lane.Agreement), (theirLabel, body) => {
      labels[rank] = theirLabel;
      fetchValue<Report>(body, (theirs) => collect(rank, theirs));
    });
  }
}
