import { reserveSharedMemory } from '@starloom/memory';

/**
 * Where everything lies in a rank's scheduling memory, in 32-bit words. The memory is reserved whole and committed
 * as it is touched, so every place is a constant. Words that different threads write are 128 bytes apart.
 */
export const enum At {
  /** Idle workers: see sleep.ts. */
  Idle = 32,
  HeapLock = 64,
  HeapSize = 96,
  /** A float. */
  HeapTopPriority = 98,
  CommuteLock = 128,
  /** One word for each codelet: see costs.ts. */
  Costs = 1024,
  /** One block for each thread. Thread 0 is the rank's own; workers count from 1. */
  Threads = 1 << 17,
  HeapEntries = 1 << 25,
  /** One float for each task id: see record-pool.ts. */
  Tickets = 3 << 25,
  Slots = 1 << 27,
  /** One 32-bit float for each slot: the milliseconds of the kernels that have written it. */
  Loads = 3 << 27,
  /** While a trace is taken, one word for each task id: the task's node. */
  Nodes = (3 << 27) + (1 << 24),
  Records = (3 << 27) + (1 << 25),
  End = 1 << 30,
}

/** The words of one thread's block. */
export const enum Thread {
  Parked = 0,
  /** The record whose kernel the thread is inside, or 0. */
  Running = 32,
  /** A float: how many kernels it has run. */
  Kernels = 34,
  /** The newest record that the thread has handed back: see returns.ts. */
  Returned = 64,
  /** How many it has handed back, how many of those the rank has fetched, and a sink that keeps those loads. */
  Hinted = 65,
  Fetched = 66,
  Sink = 67,
  RingHead = 96,
  RingTail = 128,
  /** The latest records that it has handed back. */
  Hints = 160,
  HintCapacity = 1 << 9,
  Ring = Hints + HintCapacity,
  RingCapacity = 1 << 14,
  Words = Ring + RingCapacity,
}

export const enum Limit {
  Workers = 1024,
  Codelets = 1 << 16,
  /** Handles and cached copies that have memory on one rank. */
  Data = 1 << 24,
  /** Unfinished tasks at which calls are refused. */
  PendingTasks = 1 << 23,
  /** Twice as many, since one call may add many transfers. */
  TaskIds = 1 << 24,
  ArgumentBytes = 1 << 28,
}

export function threadBlock(thread: number): number {
  return At.Threads + thread * Thread.Words;
}

/** How one rank runs kernels. All of its threads know this. */
export interface Crew {
  /** Worker threads. */
  readonly workers: number;
  /** The last worker stands in for the rank's own thread, and leaves short kernels to others while that is awake. */
  readonly hasStandIn: boolean;
  /** How long an idle thread keeps looking for work before it sleeps. */
  readonly spinMs: number;
  /** The same for the rank's own thread, and whether it offers its core to others meanwhile. */
  readonly ownSpinMs: number;
  readonly yields: boolean;
  /** Whether to find kernels that misuse their views, at a cost in speed. */
  readonly checks: boolean;
}

export class Arena {
  readonly words: Int32Array;
  /** The same memory. The float at an even word is `floats[word >> 1]`. */
  readonly floats: Float64Array;
  readonly loads: Float32Array;

  constructor(readonly buffer: ArrayBufferLike = reserveSharedMemory(At.End * 4).buffer) {
    this.words = new Int32Array(buffer);
    this.floats = new Float64Array(buffer);
    this.loads = new Float32Array(buffer, 4 * At.Loads, Limit.Data);
  }
}
