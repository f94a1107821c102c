import { firstDifference, type CallHistory } from '@starloom/comm';
import { DeadlockError, UsageError, listOf } from '@starloom/diagnostics';
import type { Evidence, Testimony } from '../launching/protocol';

const MAX_RANKS_SHOWN = 16;
const SUBJECTS = {
  calls: {
    name: (number: number) => `call ${number} on owned handles`,
    rule: 'Every rank must make the calls that name an owned handle, in the same order.',
  },
  collectives: {
    name: (number: number) => `collective ${number} of a communicator`,
    rule: 'Every rank of a communicator must call its collectives alike, in the same order.',
  },
};

/** Why the job cannot go on. A difference in the ranks' histories is the first cause, and all else follows from it. */
export function verdictOn(testimonies: ReadonlyMap<number, Testimony>, evidence: Evidence | undefined): Error {
  const disagreement = disagreementIn(testimonies, evidence);
  if (disagreement) return disagreement;
  // Where not all can be shown, a rank with a message that it does not want is the likeliest cause.
  const suspects = [...testimonies].sort(
    ([a, one], [b, other]) => Math.sign(other.unreceived.length) - Math.sign(one.unreceived.length) || a - b,
  );
  const lines = suspects
    .slice(0, MAX_RANKS_SHOWN)
    .sort(([a], [b]) => a - b)
    .map(([rank, { stalls, unreceived }]) => {
      const unasked = unreceived.length > 0 ? `. It has not asked for ${listOf(unreceived, ', or ')}` : '';
      return `\n  rank ${rank} waits for ${listOf(stalls, '; and for ')}${unasked}`;
    });
  const more = suspects.length > lines.length ? `\n  and ${suspects.length - lines.length} more ranks wait too` : '';
  return new DeadlockError(`No rank can go on:${lines.join('')}${more}`);
}

export function disagreementIn(testimonies: ReadonlyMap<number, Testimony>, evidence?: Evidence): Error | undefined {
  const proof = differenceIn(testimonies, 'calls') ?? differenceIn(testimonies, 'collectives') ?? evidence;
  return proof && new UsageError(`Ranks disagree: ${proof.text}. ${SUBJECTS[proof.about].rule}`);
}

function differenceIn(testimonies: ReadonlyMap<number, Testimony>, about: Evidence['about']): Evidence | undefined {
  const byCommunicator = new Map<string, Map<number, CallHistory>>();
  for (const [rank, testimony] of testimonies) {
    for (const [name, history] of testimony[about]) byCommunicator.getOrInsert(name, new Map()).set(rank, history);
  }
  const text = [...byCommunicator.values()]
    .map((histories) => firstDifference(histories, SUBJECTS[about].name))
    .find(Boolean);
  return text === undefined ? undefined : { about, text };
}
