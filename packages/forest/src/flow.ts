import {
  MAX_EAGER_BYTES,
  allToAll,
  type Folder,
  type Levels,
  type Parts,
  type Steps,
  type Strand,
} from '@starloom/comm';
import { heapMemoryOf, type Region } from '@starloom/memory';
import type { Body } from '@starloom/transport';
import { REPLACE, type Mover } from './mover';
import type { Selection } from './selection';
import type { Route, Side } from './side';

/** An array, and the edges that end on it. */
export interface Shore {
  readonly side: Side;
  readonly data: Region;
}

/**
 * One pass of data along every edge of a forest: target = target op source. Where edges share a target they take their
 * turns by rank, so that a second run gives the same bits.
 */
export class Flow {
  private outgoing: Region | null = null;
  private incoming: Region | null = null;
  /** The next route to be folded, if the order matters. */
  private turn = 0;
  private waiting: (() => void)[] | null = null;
  private missing = 0;
  private onAllFolded: () => void = () => {};

  constructor(
    private readonly strand: Strand,
    private readonly mover: Mover,
    private readonly rank: number,
    private readonly from: Shore,
    private readonly to: Shore,
    private readonly folder: Folder,
    /** Gets what each edge found on its target, packed route after route. */
    private readonly olds: Region | null,
  ) {}

  /** No mail is read between the sends and the receives, so every receive is posted before its data is taken in. */
  *betweenNeighbours(): Steps {
    const { strand, rank } = this;
    const sent = this.from.side.routes;
    const received = this.to.side.routes;
    strand.nextPhase();
    let local: Route | undefined;
    for (let index = 0; index < sent.length; index++) {
      if (sent[index].rank === rank) local = sent[index];
      else this.send(sent[index], index);
    }
    this.missing = received.length;
    if (received.length > 0) strand.until((done) => (this.onAllFolded = done));
    for (let index = 0; index < received.length; index++) {
      if (received[index].rank !== rank) strand.borrow(received[index].rank, null, (body) => this.receive(index, body));
    }
    if (local) this.foldInTurn(this.to.side.placeOf(rank), this.from.data, local.own, null);
    yield;
    this.giveBack();
  }

  *throughAllToAll(levels: Levels): Steps {
    const { from, to, mover } = this;
    const partsOf =
      (side: Side, buffer: (index: number) => Region): Parts =>
      (rank) =>
        side.placeOf(rank) < 0 ? mover.slice(from.data, 0, 0) : buffer(side.placeOf(rank));
    from.side.routes.forEach(({ own }, index) => mover.copy(from.data, own, this.departure(index), own.packed));
    yield* allToAll(
      this.strand,
      levels,
      partsOf(from.side, (index) => this.departure(index)),
      partsOf(to.side, (index) => this.landing(index)),
    );
    yield this.strand.finishSends();
    to.side.routes.forEach(({ own }, index) => this.fold(index, this.landing(index), own.packed, null));
    this.giveBack();
  }

  private send({ rank, near, own }: Route, index: number): void {
    const { strand, mover } = this;
    const { side, data } = this.from;
    const small = own.nodes * mover.nodeBytes <= MAX_EAGER_BYTES;
    const shared = !small && heapMemoryOf(data.buffer) !== undefined;
    // The peer picks the nodes out of the array itself, so only its address travels.
    if (shared && near && side.known && !own.contiguous) return strand.lend(rank, mover.slice(data, 0, 0));
    const inPlace = own.contiguous && (small || shared);
    const packed = inPlace ? mover.slice(data, own.first, own.nodes) : this.departure(index);
    if (!inPlace) mover.copy(data, own, packed, own.packed);
    if (small) strand.send(rank, packed);
    else strand.lend(rank, packed);
  }

  private receive(index: number, body: Body): void {
    const { mover, to } = this;
    const { rank, own, theirs } = to.side.routes[index];
    const { region, byteLength } = body;
    if (byteLength === 0) return this.foldInTurn(index, region!, theirs, body);
    if (!this.strand.round.fits(rank, byteLength, own.nodes * mover.nodeBytes)) return;
    if (!region && own.contiguous && this.folder.code === REPLACE && !this.olds && !to.side.shared)
      return body.fetch(mover.slice(to.data, own.first, own.nodes), () => this.folded());
    if (region && region.byteOffset % mover.type.bytes === 0 && this.isDue(index))
      return this.foldInTurn(index, region, own.packed, body);
    const landing = this.landing(index);
    body.fetch(landing, () => this.foldInTurn(index, landing, own.packed, null));
  }

  private isDue(index: number): boolean {
    return index === this.turn || !this.to.side.shared;
  }

  /** `lent` is given back once its data has been folded. */
  private foldInTurn(index: number, data: Region, source: Selection, lent: Body | null): void {
    if (!this.isDue(index)) return void ((this.waiting ??= [])[index] = () => this.foldNow(index, data, source, lent));
    this.foldNow(index, data, source, lent);
    while (this.waiting?.[this.turn]) this.waiting[this.turn]();
  }

  private foldNow(index: number, data: Region, source: Selection, lent: Body | null): void {
    this.fold(index, data, source, lent);
    this.folded();
  }

  private folded(): void {
    this.turn++;
    if (--this.missing === 0) this.onAllFolded();
  }

  private fold(index: number, data: Region, source: Selection, lent: Body | null): void {
    const { mover, to, olds } = this;
    mover.fold(
      this.folder,
      data,
      source,
      to.data,
      to.side.routes[index].own,
      olds && this.partOf(olds, to.side, index),
      lent,
    );
  }

  private departure(index: number): Region {
    const { side } = this.from;
    return this.partOf((this.outgoing ??= this.mover.stock.take(side.nodes * this.mover.nodeBytes)), side, index);
  }

  private landing(index: number): Region {
    const { side } = this.to;
    return this.partOf((this.incoming ??= this.mover.stock.take(side.nodes * this.mover.nodeBytes)), side, index);
  }

  private partOf(packed: Region, { offsets, routes }: Side, index: number): Region {
    return this.mover.slice(packed, offsets[index], routes[index].own.nodes);
  }

  private giveBack(): void {
    if (this.outgoing) this.mover.stock.give(this.outgoing);
    if (this.incoming) this.mover.stock.give(this.incoming);
  }
}
