import { byteLengthOf, copyRegion, regionOfArray, type Heap, type Region } from '@starloom/memory';
import type { Body, Header } from '@starloom/transport';
import { Kind, type Parcel } from './parcel';
import type { Line } from './switchboard';

/** One rank's part in spreading one payload. */
class Stop {
  /** Unknown until the origin's offer has come, which a child's request may beat. */
  parent: number | null = null;
  byteLength = 0;
  priority = 0;
  /** Its children, and its own parcels, that have yet to get the payload. */
  left = 0;
  asked = false;
  payload: Region | null = null;
  /** Ranks that have asked. */
  readonly children: number[] = [];
  readonly fetches: [into: Region | null, done: () => void][] = [];
  /** Frees the payload. */
  onServed: () => void = () => {};

  constructor(
    readonly origin: number,
    readonly key: number,
  ) {}
}

interface Branch {
  readonly parent: number;
  readonly parcels: Parcel[];
  children: number;
}

/**
 * Spreads one payload to ranks of other processes, with one copy on the wire for each process. The first rank of each
 * is a node of a binomial tree, and the others are its children. The origin offers each parcel directly. A rank asks
 * its parent once it, or a child, is ready for the payload, so a late receiver holds up no other.
 */
export class Relay {
  private readonly stops = new Map<string, Stop>();
  private nextKey = 0;

  constructor(
    private readonly line: Line,
    private readonly heap: Heap,
  ) {}

  /** The first parcels are nearest to the root. `offer` must deliver its description to the parcel's `offered`. */
  spread(
    parcels: readonly Parcel[],
    payload: Region,
    offer: (parcel: Parcel, description: Region) => void,
    done: () => void,
  ): void {
    const { rank } = this.line;
    const root: Branch = { parent: rank, parcels: [], children: 0 };
    const branches = new Map([[rank, root]]);
    const heads = [rank];
    const headByProcess = new Map<number, number>();
    for (const parcel of parcels) {
      const { dest } = parcel;
      if (!branches.has(dest)) {
        const process = this.line.processOf(dest);
        const parent = headByProcess.get(process) ?? heads[heads.length - 2 ** (31 - Math.clz32(heads.length))];
        if (!headByProcess.has(process)) headByProcess.set(process, heads[heads.push(dest) - 1]);
        branches.get(parent)!.children++;
        branches.set(dest, { parent, parcels: [], children: 0 });
      }
      branches.get(dest)!.parcels.push(parcel);
    }
    const { priority } = parcels[0];
    const stop = Object.assign(this.stopFor(rank, this.nextKey++), {
      parent: rank,
      payload,
      priority,
      left: root.children,
      onServed: done,
    });
    for (const parcel of parcels) {
      const { parent, children, parcels: own } = branches.get(parcel.dest)!;
      offer(
        parcel,
        regionOfArray(Float64Array.of(stop.key, parent, children + own.length, byteLengthOf(payload), priority)),
      );
    }
  }

  /** The body of a parcel that will come down the tree. */
  offered(origin: number, description: Body): Body {
    const numbers = new Float64Array(5);
    description.fetch(regionOfArray(numbers), () => {});
    const [key, parent, left, byteLength, priority] = numbers;
    const stop = this.stopFor(origin, key);
    if (stop.parent === null) Object.assign(stop, { parent, left, byteLength, priority });
    this.serve(stop);
    const fetch = (into: Region | null, done: () => void): void => {
      stop.fetches.push([into, done]);
      this.serve(stop);
    };
    const body: Body = { byteLength, priority, keep: () => body, fetch };
    return body;
  }

  /** A child has asked. */
  onRequest(child: number, { id: origin, tag: key }: Header): void {
    const stop = this.stopFor(origin, key);
    stop.children.push(child);
    this.serve(stop);
  }

  /** The parent has answered. */
  onPayload({ id: origin, tag: key }: Header, body: Body): void {
    const stop = this.stopFor(origin, key);
    if (stop.left === 1 && stop.fetches.length === 1) {
      this.served(stop);
      return body.fetch(...stop.fetches[0]);
    }
    const stage = this.heap.allocate(stop.byteLength, false);
    stop.onServed = () => this.heap.free(stage);
    body.fetch(stage, () => {
      stop.payload = stage;
      this.serve(stop);
    });
  }

  private serve(stop: Stop): void {
    const { parent, payload, children, fetches } = stop;
    const header = (kind: Kind): Header => ({ kind, id: stop.origin, check: 0, tag: stop.key });
    if (parent === null || children.length + fetches.length === 0) return;
    if (payload === null) {
      if (!stop.asked) this.line.post(parent, header(Kind.Request), null);
      return void (stop.asked = true);
    }
    for (const child of children.splice(0))
      this.line.lend(child, header(Kind.Relayed), payload, stop.priority, () => this.served(stop));
    for (const [into, done] of fetches.splice(0)) {
      if (into) copyRegion(payload, into);
      this.served(stop);
      done();
    }
  }

  private served(stop: Stop): void {
    if (--stop.left > 0) return;
    this.stops.delete(`${stop.origin}/${stop.key}`);
    stop.onServed();
  }

  private stopFor(origin: number, key: number): Stop {
    const name = `${origin}/${key}`;
    return this.stops.getOrInsertComputed(name, () => new Stop(origin, key));
  }
}
