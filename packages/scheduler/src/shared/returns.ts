import { Thread } from './arena';
import { Field, Mark } from './record';

// Each thread hands records back to the rank's own thread on a list of its own. It pushes one at a time and the
// rank takes the whole list at once, so a head that is seen again is always the same list.
//
// Following the list would fetch one cache line after another from the other core. So the thread also notes its
// records in a ring of hints, from which the rank fetches them side by side. A hint that is lost or stale does no harm.

const hintAt = (block: number, count: number): number => block + Thread.Hints + (count & (Thread.HintCapacity - 1));

export function pushReturned(words: Int32Array, block: number, record: number): void {
  const hinted = words[block + Thread.Hinted];
  words[hintAt(block, hinted)] = record;
  words[block + Thread.Hinted] = (hinted + 1) | 0;
  for (;;) {
    const head = words[block + Thread.Returned];
    words[record + Field.Link] = head;
    if (Atomics.compareExchange(words, block + Thread.Returned, head, record) === head) return;
  }
}

export function hasReturned(words: Int32Array, block: number): boolean {
  return Atomics.load(words, block + Thread.Returned) !== Mark.None;
}

/** Takes the whole list, oldest first. */
export function takeReturned(words: Int32Array, block: number): number {
  if (!hasReturned(words, block)) return Mark.None;
  const newest = Atomics.exchange(words, block + Thread.Returned, Mark.None);
  fetchHinted(words, block);
  let oldest: number = Mark.None;
  for (let record = newest; record !== Mark.None;) {
    const older = words[record + Field.Link];
    words[record + Field.Link] = oldest;
    oldest = record;
    record = older;
  }
  return oldest;
}

function fetchHinted(words: Int32Array, block: number): void {
  const hinted = words[block + Thread.Hinted];
  let sink = 0;
  for (let left = Math.min((hinted - words[block + Thread.Fetched]) | 0, Thread.HintCapacity); left > 0; left--)
    sink |= words[words[hintAt(block, hinted - left)]];
  words[block + Thread.Fetched] = hinted;
  words[block + Thread.Sink] = sink;
}
