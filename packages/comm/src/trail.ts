import { callSite } from './call-site';

/** Past this, the older half is forgotten. */
const MAX_CALLS = 2 ** 22;

/** A rank's latest calls of one kind, oldest first. */
export interface CallHistory {
  /** How many came before them. */
  readonly skipped: number;
  /** Ranks that have made the same calls have the same hashes. */
  readonly hashes: Int32Array;
  /** Each call's place in `texts`. */
  readonly places: Int32Array;
  readonly texts: readonly string[];
}

export function historyOf(skipped: number, hashes: readonly number[], texts: readonly string[]): CallHistory {
  const distinct = new Map<string, number>();
  const places = Int32Array.from(texts, (text) => distinct.getOrInsert(text, distinct.size));
  return { skipped, hashes: Int32Array.from(hashes), places, texts: [...distinct.keys()] };
}

/** For the checking mode: calls that every rank must make, each with its line of the user's source. */
export class Trail {
  private readonly hashes: number[] = [];
  private readonly texts: string[] = [];
  private readonly known = new Map<string, string>();
  private skipped = 0;

  note(hash: number, what: string): void {
    const { hashes, texts, known } = this;
    const site = callSite();
    const text = site === undefined ? what : `${what} (${site})`;
    if (!known.has(text)) known.set(text, text);
    texts.push(known.get(text)!);
    if (hashes.push(hash) < MAX_CALLS) return;
    for (const list of [hashes, texts]) list.splice(0, MAX_CALLS / 2);
    known.clear();
    this.skipped += MAX_CALLS / 2;
  }

  history(): CallHistory {
    return historyOf(this.skipped, this.hashes, this.texts);
  }
}

/** Says where two ranks first made different calls, if their histories show it. `name` says which call a number is. */
export function firstDifference(
  histories: ReadonlyMap<number, CallHistory>,
  name: (number: number) => string,
): string | undefined {
  const all = [...histories].sort(([a], [b]) => a - b);
  const start = Math.max(...all.map(([, { skipped }]) => skipped));
  for (let index = start; ; index++) {
    const made = all.filter(([, { skipped, hashes }]) => index - skipped < hashes.length);
    if (made.length < 2) return undefined;
    const hashOf = ([, { skipped, hashes }]: (typeof all)[0]): number => hashes[index - skipped];
    const other = made.find((each) => hashOf(each) !== hashOf(made[0]));
    if (!other) continue;
    const [first, second] = [made[0], other].map(([, { skipped, places, texts }]) => texts[places[index - skipped]]);
    const where = index === start && start > 0 ? 'at or before' : 'at';
    const differently = first === second ? ', but with other handles, modes or weights' : '';
    return `${where} ${name(index + 1)}, rank ${made[0][0]} ${first}, while rank ${other[0]} ${second}${differently}`;
  }
}
