import { performance } from 'node:perf_hooks';
import { clearTimeout, setImmediate, setTimeout } from 'node:timers';
import { yieldCore, type Doorbell } from '@starloom/memory';
import type { Crew } from '../shared/arena';

/** The event loop gets a turn at least this often: a chain of resolved promises would starve sockets and timers. */
const TURN_MS = 1;
/** And this often while the thread only looks for news, since the program may be waiting for its own. */
const IDLE_TURN_MS = 0.025;
/** How long a submitting loop is paused with nothing finishing, before it may go on instead. */
const PATIENCE_MS = 50;
const BUSY = -1;
/** Reading the clock takes 40 ns, so it is read once in this many exchanges or quick resumptions. */
const STEPS_PER_READING = 8;
/** Looks that find nothing are so quick that this many count as one step. */
const LOOKS_PER_STEP = 8;
const QUICK_MS = 0.02;
const RESOLVED = Promise.resolve();

/** The work of a rank's own thread. */
export interface Engine {
  /** Takes in finished tasks and messages. Returns whether there were any. */
  exchange(): boolean;
  /** Runs a few ready kernels, if this thread may. Returns whether it did. */
  compute(): boolean;
  /** Starts the operations that run the user's code. Returns whether there were any. */
  startDeferred(): boolean;
  /** The thread is about to do something else. */
  rest(): void;
  /** Whether looking again and again for news is worth a core just now. */
  worthSpinning(): boolean;
  /** Whether other threads need a turn at the core between those looks. */
  shouldYield(): boolean;
  /**
   * With the doorbell armed: how long the thread may sleep, if one more exchange brings nothing urgent. It is
   * Infinity if nothing is under way, so that only the user's code or another rank can bring news.
   */
  sleepLimitMs(): number;
  /** Whether waiting could bring progress, without the event loop. */
  mayProgress(): boolean;
}

/** Decides when the rank's own thread works, spins, sleeps, or goes back to the program and its event loop. */
export class Driver {
  private turnScheduled = false;
  private sliceScheduled = false;
  private programResumes = false;
  private turnStart = performance.now();
  private idleSince = BUSY;
  private lastReading = 0;
  private unreadResumptions = 0;
  private overdue: (() => void)[] = [];
  /** Keeps the process alive while kernels run, and bounds how late their ends are noticed. */
  private heartbeat: NodeJS.Timeout | null = null;
  private stopped = false;
  private engine!: Engine;

  constructor(
    private readonly doorbell: Doorbell,
    private readonly crew: Crew,
  ) {}

  /** The engine's parts need the driver, so it comes afterwards. */
  attach(engine: Engine): void {
    this.engine = engine;
  }

  /** There is work: see to it from the event loop. */
  wake(): void {
    if (!this.turnScheduled) this.scheduleTurn();
  }

  /** The program waits: see to the work as soon as it has stopped. */
  hurry(): void {
    this.idleSince = BUSY;
    if (this.sliceScheduled) return;
    this.sliceScheduled = true;
    void RESOLVED.then(this.hurriedSlice);
  }

  /** Lets the program go on, now or, if that is overdue, after the event loop's turn. */
  resume(settle: (value: unknown) => void, value: unknown): void {
    this.programResumes = true;
    if (this.overdue.length === 0 && (--this.unreadResumptions > 0 || !this.turnIsDue())) return settle(value);
    this.overdue.push(() => settle(value));
    this.wake();
  }

  /** Does what can be done at once. */
  step(): void {
    const { engine } = this;
    engine.exchange();
    while (engine.compute()) engine.exchange();
  }

  /** Works without returning to the event loop until `enough`. Returns false if it gave up for want of progress. */
  pause(enough: (elapsedMs: number) => boolean, patienceMs = PATIENCE_MS): boolean {
    const { engine, doorbell } = this;
    const start = performance.now();
    let lastProgress = start;
    try {
      for (;;) {
        const exchanged = engine.exchange();
        const progressed = engine.compute() || exchanged;
        const now = performance.now();
        if (enough(now - start)) return true;
        if (progressed) lastProgress = now;
        else if (now - lastProgress > patienceMs || !engine.mayProgress()) return false;
        else if (now - lastProgress > this.crew.ownSpinMs || !engine.worthSpinning()) {
          doorbell.arm();
          const limitMs = Math.min(engine.sleepLimitMs(), PATIENCE_MS);
          if (engine.exchange()) lastProgress = now;
          else doorbell.block(limitMs);
          doorbell.disarm();
        } else if (engine.shouldYield()) yieldCore();
      }
    } finally {
      engine.rest();
    }
  }

  stop(): void {
    this.stopped = true;
    this.stopHeartbeat();
    // An outstanding wait would keep the runtime's memory for good.
    this.doorbell.arm();
    this.doorbell.ring();
  }

  private turnIsDue(): boolean {
    const now = performance.now();
    this.unreadResumptions = now - this.lastReading < QUICK_MS ? STEPS_PER_READING : 0;
    this.lastReading = now;
    return now - this.turnStart >= TURN_MS;
  }

  private scheduleTurn(): void {
    this.turnScheduled = true;
    this.doorbell.disarm();
    setImmediate(this.scheduledTurn);
  }

  private readonly scheduledTurn = (): void => {
    this.turnScheduled = false;
    this.turn();
  };

  private readonly hurriedSlice = (): void => {
    this.sliceScheduled = false;
    this.slice();
  };

  private readonly turn = (): void => {
    this.turnStart = performance.now();
    if (this.overdue.length === 0) return this.slice();
    for (const settle of this.overdue.splice(0)) settle();
    this.wake();
  };

  private slice(): void {
    if (this.stopped) return;
    const idle = this.work();
    this.engine.rest();
    if (idle) this.sleep();
    else this.wake();
  }

  /** Returns true if it ran out of work, and false if the program or the event loop is due. */
  private work(): boolean {
    const { engine } = this;
    this.programResumes = false;
    if (this.doorbell.armed) this.doorbell.disarm();
    for (let looks = 0; ;) {
      const exchanged = engine.exchange();
      if (exchanged) this.idleSince = BUSY;
      if (engine.startDeferred() || this.programResumes) return false;
      if (engine.compute()) this.idleSince = BUSY;
      else if (!engine.worthSpinning()) return true;
      else if (engine.shouldYield()) yieldCore();
      else if ((looks += exchanged ? LOOKS_PER_STEP : 1) < STEPS_PER_READING * LOOKS_PER_STEP) continue;
      looks = 0;
      const now = performance.now();
      if (now - this.turnStart > TURN_MS) return false;
      if (this.idleSince === BUSY) this.idleSince = now;
      else if (now - this.idleSince > this.crew.ownSpinMs) return true;
      else if (now - Math.max(this.idleSince, this.turnStart) > IDLE_TURN_MS) return false;
    }
  }

  private sleep(): void {
    this.stopHeartbeat();
    this.doorbell.arm();
    const limitMs = this.engine.sleepLimitMs();
    // Whatever is handed back from now on rings if it is urgent. What is taken in here may put new work under way.
    const outdated = this.engine.exchange() && limitMs === Infinity;
    if (outdated || limitMs === 0 || this.programResumes || this.engine.startDeferred()) return this.wake();
    this.doorbell.listen(this.turn);
    if (limitMs !== Infinity) this.heartbeat = setTimeout(this.turn, limitMs);
  }

  private stopHeartbeat(): void {
    if (this.heartbeat) clearTimeout(this.heartbeat);
    this.heartbeat = null;
  }
}
