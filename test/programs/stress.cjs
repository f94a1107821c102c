// node stress.cjs queues|inbox START: the lock-free structures on more threads than cores, with their counters starting at START.
const assert = require('node:assert/strict');
const { Worker, isMainThread, workerData } = require('node:worker_threads');
const { At, Thread, threadBlock } = require('../../dist/scheduler/shared/arena');
const { INBOX_BYTES, Inbox } = require('../../dist/transport/inbox');
const { regionOfArray } = require('../../dist/memory');
const k = require('./kernels.cjs');

const THREADS = 2 * require('node:os').availableParallelism() + 3;
const FRAMES = 20_000;
const [INBOX_TAIL, INBOX_HEAD] = [32, 64];
const times = (length, make) => Array.from({ length }, (_, index) => make(index));
const payloadOf = (source, id) => new Int32Array((id * 7) % 200).fill(source * FRAMES + id);

const programs = {
  /** Bursts of tasks that release others, with pauses in which the workers go to sleep. */
  async queues(start) {
    const { Memory } = WebAssembly;
    let words;
    // A runtime's first memory is its scheduler's, and has its size once it has been grown.
    const { grow } = Memory.prototype;
    Memory.prototype.grow = function (pages) {
      Memory.prototype.grow = grow;
      this.grow(pages);
      words = new Int32Array(this.buffer);
      for (let thread = 0; thread <= THREADS; thread++)
        words[threadBlock(thread) + Thread.RingHead] = words[threadBlock(thread) + Thread.RingTail] = start;
      words[At.HeapLock + 1] = start;
    };
    const rt = await require('starloom').createRuntime({ workers: THREADS });
    const [source, ...sinks] = times(33, () => rt.vector(1));
    let expected = 0;
    for (let round = 1; round <= 1500; round++) {
      rt.submit(k.increment, source);
      sinks.forEach((sink, index) =>
        rt.submit(index % 8 ? k.addTo : k.addTo.with({ priority: index - 12 }), source, sink),
      );
      expected += round;
      if (round % 3 === 0) await rt.wait();
      if (round % 50 === 0) await new Promise((resume) => setTimeout(resume, 1));
    }
    for (const sink of sinks) assert.equal((await rt.read(sink))[0], expected);
    await rt.close();
    return {
      wrapped: [threadBlock(0) + Thread.RingTail, At.HeapLock + 1].every((word) => words[word] * start < 0),
    };
  },

  /** Many writers, and a reader that sleeps whenever it has nothing. */
  async inbox(start) {
    const buffer = new SharedArrayBuffer(INBOX_BYTES);
    const words = new Int32Array(buffer);
    words[INBOX_TAIL] = words[INBOX_HEAD] = start;
    const inbox = new Inbox(buffer, 0);
    const ready = times(
      THREADS,
      (source) =>
        new Promise((online) => new Worker(__filename, { workerData: { buffer, source } }).on('online', online)),
    );
    await Promise.all(ready);
    const counts = times(THREADS, () => 0);
    const take = (source, _, { id }, { byteOffset, rowBytes }) => {
      assert.equal(id, counts[source]++);
      assert.ok(Buffer.from(buffer, byteOffset, rowBytes).equals(Buffer.from(payloadOf(source, id).buffer)));
    };
    while (counts.some((count) => count < FRAMES)) {
      inbox.doorbell.arm();
      // A wake-up that is lost leaves it here for good.
      if (inbox.read(take) === 0) inbox.doorbell.block(Infinity);
      inbox.doorbell.disarm();
    }
    return { wrapped: words[INBOX_HEAD] < 0 !== start < 0 };
  },
};

if (isMainThread) {
  programs[process.argv[2]](Number(process.argv[3])).then((result) => console.log(JSON.stringify(result)));
} else {
  const { buffer, source } = workerData;
  const inbox = new Inbox(buffer, 0);
  const pause = new Int32Array(new SharedArrayBuffer(4));
  for (let id = 0; id < FRAMES; id++) {
    while (!inbox.write(source, 0, { kind: 0, id, check: 0, tag: 0 }, regionOfArray(payloadOf(source, id))))
      Atomics.wait(pause, 0, 0, 0.1);
  }
}
