import { UsageError } from '@starloom/diagnostics';
import { Mutex } from '@starloom/memory';
import { Inbox, INBOX_BYTES } from '../inbox';
import type { ThreadNetwork } from '../thread-transport';
import { MpiLibrary, THREAD_SERIALIZED, type Abi, type MpiHandle } from './library';
import { PostedReceives, memoryForReceives } from './posted-receives';
import { RequestCalls } from './request-calls';

/** MPI cannot wake a thread, so a sleeping rank's mail is looked for: often at first, and less so as it stays quiet. */
const MIN_WATCH_MS = 1;
const MAX_WATCH_MS = 16;
/** Ranks that are awake look for themselves, and the watcher would only take their core. */
const AWAKE_WATCH_MS = 4;
const QUIET_LOOKS_PER_MS = 100;

/** What a rank's thread needs to use its process's MPI session. */
export interface MpiAccess {
  readonly file: string;
  /** Frames are tagged with their receiver's seat. Bulk data have a communicator of their own. */
  readonly frames: MpiHandle;
  readonly bulk: MpiHandle;
  /** A `Mutex`, held for each call. */
  readonly lock: Int32Array;
  /** For `PostedReceives`. */
  readonly receives: SharedArrayBuffer;
}

let session: MpiSession | undefined;

/** MPI on a process's main thread. It can be started only once, so it lasts until the process exits. */
export class MpiSession {
  readonly rank: number;
  readonly size: number;
  /** After a failure, `MPI_Finalize` would wait for peers that have gone. */
  failed = false;
  /** Memory of ended jobs, into which MPI may still write. */
  private readonly inUse: SharedArrayBuffer[] = [];

  private constructor(private readonly library: MpiLibrary) {
    const out = new Int32Array(1);
    library.bind('MPI_Init_thread', 'P, P, int, P')(null, null, THREAD_SERIALIZED, out);
    if (out[0] < THREAD_SERIALIZED) throw new UsageError(`${library.file} was built without MPI_THREAD_SERIALIZED.`);
    [this.rank, this.size] = ['MPI_Comm_rank', 'MPI_Comm_size'].map(
      (name) => (library.bind(name, 'H, P')(library.world, out), out[0]),
    );
    process.on('exit', (code) => code === 0 && !this.failed && library.bind('MPI_Finalize', '')());
  }

  static open(expected: Abi | undefined): MpiSession {
    return (session ??= new MpiSession(MpiLibrary.find(expected)));
  }

  /** Every process's text, each of at most `maxBytes`. It blocks until all have called. */
  allGather(text: string, maxBytes: number): string[] {
    const { library } = this;
    const all = Buffer.alloc(maxBytes * this.size);
    library.bind('MPI_Allgather', 'P, int, H, P, int, H, H')(
      Buffer.concat([Buffer.from(text)], maxBytes),
      maxBytes,
      library.byte,
      all,
      maxBytes,
      library.byte,
      library.world,
    );
    return Array.from({ length: this.size }, (_, index) =>
      all.toString('utf8', index * maxBytes, (index + 1) * maxBytes).replace(/\0+$/, ''),
    );
  }

  /** Communicators for one job, which has so many ranks in this process. It blocks until all have called. */
  createAccess(seats: number): MpiAccess {
    const { library } = this;
    const duplicate = (): MpiHandle => {
      const out = new BigUint64Array(1);
      library.bind('MPI_Comm_dup', 'H, P')(library.world, out);
      return library.handleIn(out);
    };
    return {
      file: library.file,
      frames: duplicate(),
      bulk: duplicate(),
      lock: new Int32Array(new SharedArrayBuffer(4)),
      receives: memoryForReceives(seats),
    };
  }

  /**
   * Receives frames and wakes the ranks that have some, which also keeps MPI's transfers moving. Call it before the
   * ranks start, and the function that it returns once they have ended.
   */
  watch({ frames, lock, receives }: MpiAccess, network: ThreadNetwork): () => void {
    const doorbells = Array.from(
      { length: network.size },
      (_, seat) => new Inbox(network.inboxes, seat * INBOX_BYTES).doorbell,
    );
    const mutex = new Mutex(lock, 0);
    const calls = new RequestCalls(this.library);
    const incoming = doorbells.map((_, seat) => new PostedReceives(calls, frames, receives, seat));
    for (const each of incoming) each.open();
    let quiet = 0;
    const look = (): void => {
      quiet++;
      let anyAsleep = false;
      doorbells.forEach((doorbell, seat) => {
        if (!doorbell.armed) return void (quiet = 0);
        anyAsleep = true;
        // A rank that was terminated may hold the lock for good.
        if (!mutex.tryLock()) return;
        const found = incoming[seat].peek();
        mutex.unlock();
        if (!found) return;
        quiet = 0;
        doorbell.ring();
      });
      timer = setTimeout(
        look,
        !anyAsleep ? AWAKE_WATCH_MS : Math.min(MIN_WATCH_MS + Math.floor(quiet / QUIET_LOOKS_PER_MS), MAX_WATCH_MS),
      );
    };
    let timer = setTimeout(look, MIN_WATCH_MS);
    return () => {
      clearTimeout(timer);
      if (!mutex.tryLock() || incoming.map((each) => each.close()).includes(false)) this.inUse.push(receives);
    };
  }
}
