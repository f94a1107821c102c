import { Poll } from '@starloom/memory';

/** Each is a little more to look at, whether it brings anything or not. */
const MAX_INLETS = 16;
const ASLEEP = -1;
const MAX_LOOKS = 2 ** 20;

const enum State {
  None,
  Open,
  RankReads,
  /** The rank has given it up, and has told the gateway. */
  Ended,
}

const enum Word {
  State,
  Inlets,
  /** How often the rank has looked for mail, since it slept or the gateway took the count; or `ASLEEP`. */
  Looks,
  Processes = 16,
  /** As `poll` takes them. */
  Descriptors = Processes + MAX_INLETS,
  Count = Descriptors + Poll.Words * MAX_INLETS,
}

/**
 * The Unix sockets that the gateway has stopped reading, so that the only rank of its process may. That saves two
 * switches of thread for each frame. A socket changes hands only between frames.
 */
export class Lease {
  readonly descriptors: Int32Array;
  private readonly words: Int32Array;

  constructor(readonly buffer = new SharedArrayBuffer(4 * Word.Count)) {
    this.words = new Int32Array(buffer);
    this.descriptors = this.words.subarray(Word.Descriptors);
  }

  get looks(): number {
    return Atomics.load(this.words, Word.Looks);
  }

  takeLooks(): number {
    const { looks } = this;
    if (looks !== ASLEEP) Atomics.compareExchange(this.words, Word.Looks, looks, 0);
    return looks;
  }

  /** On the gateway: credits a rank that sleeps with the looks that it is about to make. */
  advanceLooks(count: number): void {
    Atomics.compareExchange(this.words, Word.Looks, ASLEEP, count);
  }

  /** On the gateway. Returns false if the lease can take no more. */
  add(process: number, descriptor: number): boolean {
    const { words } = this;
    const index = words[Word.Inlets];
    if (index === MAX_INLETS || Atomics.load(words, Word.State) === State.Ended) return false;
    words[Word.Processes + index] = process;
    this.descriptors.set([descriptor, Poll.Readable], Poll.Words * index);
    Atomics.store(words, Word.Inlets, index + 1);
    if (index === 0) Atomics.store(words, Word.State, State.Open);
    return true;
  }

  /** On the gateway: takes the sockets back if the rank has given them up or, by `force`, unless it is reading. */
  reclaim(force: boolean): boolean {
    const { words } = this;
    if (force) Atomics.compareExchange(words, Word.State, State.Open, State.Ended);
    if (Atomics.compareExchange(words, Word.State, State.Ended, State.None) !== State.Ended) return false;
    Atomics.store(words, Word.Inlets, 0);
    return true;
  }

  /** On the rank: how many sockets it may read. If there are any, it must `leave`. */
  enter(aboutToSleep: boolean): number {
    const { words } = this;
    if (aboutToSleep) Atomics.store(words, Word.Looks, ASLEEP);
    else this.noteLook();
    if (Atomics.compareExchange(words, Word.State, State.Open, State.RankReads) !== State.Open) return 0;
    return Atomics.load(words, Word.Inlets);
  }

  noteLook(): void {
    this.words[Word.Looks] = Math.min(this.words[Word.Looks] + 1, MAX_LOOKS);
  }

  leave(forGood: boolean): void {
    Atomics.store(this.words, Word.State, forGood ? State.Ended : State.Open);
  }

  processAt(index: number): number {
    return this.words[Word.Processes + index];
  }
}
