// A transport that keeps each pair's frames in order, and nothing else.
import { Doorbell, InlineBody, LentBody, cloneRegion, copyRegion } from './internals.mjs';

/** Longer than it takes to find a deadlock. */
const HICCUP_MS = 700;
const NOTHING = { buffer: new ArrayBuffer(0), byteOffset: 0, rows: 1, rowBytes: 0, strideBytes: 0, words: null };

class SimulatedDoorbell extends Doorbell {
  #onRing = null;

  constructor(world, actor) {
    super(new Int32Array(1));
    Object.assign(this, { world, actor });
  }

  ring() {
    if (!this.armed) return;
    this.disarm();
    this.#wake();
  }

  listen(onRing) {
    this.#onRing = onRing;
    if (!this.armed) this.#wake();
  }

  block(timeoutMs) {
    this.world.now += timeoutMs;
  }

  #wake() {
    if (this.#onRing) this.world.soon(this.actor, this.#onRing);
    this.#onRing = null;
  }
}

export class SimulatedTransport {
  wireBytes = 0;
  wireMessages = 0;
  framesSent = 0;
  framesReceived = 0;
  backlogged = false;
  needsCore = false;
  sharesCore = false;
  /** By time of arrival. */
  #inbox = [];
  #latestTo = new Map();

  /** `peers` will hold every rank's. */
  constructor(world, actor, rank, { placement, creditBytes, hiccups }, peers) {
    Object.assign(this, { world, actor, rank, size: placement.length, placement, creditBytes, hiccups, peers });
    this.doorbell = new SimulatedDoorbell(world, actor);
  }

  processOf(rank) {
    return this.placement[rank];
  }

  post(dest, header, payload) {
    const copy = payload ? cloneRegion(payload) : NOTHING;
    this.#send(dest, true, (listener) => {
      listener(this.rank, header, new InlineBody(copy));
      // As a ring's cells are used again.
      new Uint8Array(copy.buffer).fill(0xa5);
    });
  }

  lend(dest, header, payload, priority, returned) {
    const borrower = this.peers[dest];
    if (this.processOf(dest) === this.processOf(this.rank)) {
      const fetch = (into) => {
        if (into) copyRegion(payload, into);
        borrower.#send(this.rank, true, returned);
      };
      return this.#send(dest, true, (listener) => listener(this.rank, header, new LentBody(payload, priority, fetch)));
    }
    // The payload is read as late as it may be, and its arrival and its return overtake other frames.
    const fetch = (into, done) => {
      borrower.#send(this.rank, true, () =>
        this.#send(this.rank, false, () => {
          const copy = cloneRegion(payload);
          if (into) this.#send(dest, false, () => (copyRegion(copy, into), done()));
          returned();
        }),
      );
      if (!into) done();
    };
    const body = { byteLength: payload.rows * payload.rowBytes, priority, keep: () => body, fetch };
    this.#send(dest, true, (listener) => listener(this.rank, header, body));
  }

  poll(listener) {
    const before = this.framesReceived;
    while (this.#inbox[0]?.time <= this.world.now) {
      this.framesReceived++;
      this.#inbox.shift().deliver(listener);
    }
    return this.framesReceived > before;
  }

  close() {}

  #send(dest, inOrder, deliver) {
    const { world } = this;
    const peer = this.peers[dest];
    let time = world.now + world.delay() + (this.hiccups && world.dice.below(20) === 0 ? HICCUP_MS : 0);
    if (inOrder) this.#latestTo.set(dest, (time = Math.max(time, this.#latestTo.get(dest) ?? 0)));
    this.framesSent++;
    peer.#inbox.splice(peer.#inbox.findLastIndex((frame) => frame.time <= time) + 1, 0, { time, deliver });
    world.at(time, peer.actor, () => peer.doorbell.ring());
  }
}
