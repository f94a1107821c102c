// The few patterns from which every collective is built. Each takes one phase on every rank, in its team or not.
import { CACHE_LINE_BYTES, copyRegion, roundUp, type Region } from '@starloom/memory';
import type { Body } from '@starloom/transport';
import { PIECE_BYTES, type Folder } from './folder';
import { sliceOf, type Steps, type Strand } from './strand';
import type { Team } from './teams';

/** Ranks that share memory all read from one, up to this many. */
const NEAR_RADIX = 16;

/** A k-nomial tree, in which each subtree is a run of places. Its children are in order. */
function placeInTree({ ranks, self, near }: Team): { parent: number | undefined; children: number[] } {
  const radix = near ? NEAR_RADIX : 2;
  const children: number[] = [];
  let span = 1;
  for (; span < ranks.length && self % (span * radix) === 0; span *= radix) {
    for (let child = self + span; child < Math.min(self + span * radix, ranks.length); child += span)
      children.push(ranks[child]);
  }
  return { parent: self === 0 ? undefined : ranks[self - (self % (span * radix))], children };
}

/** The first rank's region goes to all. The others may pass null, and get one of whatever length it has. */
export function* spread(strand: Strand, team: Team, given: Region | null): Steps<Region> {
  strand.nextPhase();
  let region = given!;
  if (team.self < 0 || team.ranks.length === 1) return region;
  const { parent, children } = placeInTree(team);
  if (parent !== undefined)
    yield given ? strand.receive(parent, given) : strand.receiveNew(parent, (arrived) => (region = arrived));
  const lent = children.length > 0 ? strand.lendable(region) : region;
  for (const child of children.reverse()) strand.send(child, lent);
  return region;
}

/** The first rank gets the fold of all, in their order. Its result is returned; only if `inPlace` is `own` changed. */
export function* converge(strand: Strand, team: Team, own: Region, folder: Folder, inPlace: boolean): Steps<Region> {
  strand.nextPhase();
  if (team.self < 0 || team.ranks.length === 1) return own;
  const { parent, children } = placeInTree(team);
  const total = inPlace || children.length === 0 ? own : strand.copyOf(own);
  for (const child of children) yield strand.fold(child, total, folder);
  if (parent !== undefined) strand.send(parent, total);
  return total;
}

/** Each rank sends to each other, by their places in the team. A null region stands for no message. */
export function* exchange(
  strand: Strand,
  team: Team,
  to: (place: number) => Region | null,
  from: (place: number) => Region | null,
): Steps {
  strand.nextPhase();
  const { ranks, self } = team;
  if (self < 0) return;
  sendToOthers(strand, team, to);
  const [kept, own] = [to(self), from(self)];
  if (kept && own && (kept.buffer !== own.buffer || kept.byteOffset !== own.byteOffset))
    strand.deliver(ranks[self], kept, own);
  for (let step = 1; step < ranks.length; step++) {
    const place = (self + ranks.length - step) % ranks.length;
    const into = from(place);
    if (into) strand.receiveUnaided(ranks[place], into);
  }
  yield;
}

/** Each rank folds into `total` what every other has for it. That shares out the work of a reduction. */
export function* foldShares(
  strand: Strand,
  team: Team,
  shareOf: (place: number) => Region,
  total: Region,
  folder: Folder,
): Steps {
  strand.nextPhase();
  const { ranks, self } = team;
  if (self < 0) return;
  sendToOthers(strand, team, shareOf);
  const own = shareOf(self);
  if (own.buffer !== total.buffer || own.byteOffset !== total.byteOffset) copyRegion(own, total);
  for (let step = 1; step < ranks.length; step++)
    yield strand.fold(ranks[(self + ranks.length - step) % ranks.length], total, folder);
}

/** Who gets what of `foldInPlace`: all get the total, or the first does, or each gets the fold up to itself. */
export type Heirs = 'all' | 'first' | 'each';

/**
 * For ranks that share memory, and a free folder. Each takes one share of everybody's data, and writes its result
 * straight back to them, a piece at a time, while that is in its cache.
 */
export function* foldInPlace(strand: Strand, team: Team, data: Region, folder: Folder, heirs: Heirs): Steps {
  strand.nextPhase();
  const { ranks, self } = team;
  const shown = strand.lendable(data);
  const shareOf = sharesOf(team, shown);
  const bodies: Body[] = [];
  let missing = ranks.length - 1;
  const work = (): void => {
    foldPieces(
      strand,
      ranks.map((_, place) => bodies[place]?.region ?? shareOf(self)),
      self,
      folder,
      heirs,
    );
    bodies.forEach((body) => body.fetch(null, () => {}));
  };
  ranks.forEach((rank, place) => place !== self && strand.lend(rank, shareOf(place)));
  yield strand.until((done) => {
    ranks.forEach((rank, place) => {
      if (place === self) return;
      strand.borrow(rank, shareOf(self).rowBytes, (body) => {
        bodies[place] = body;
        if (--missing > 0) return;
        work();
        done();
      });
    });
  });
  if (shown !== data && (heirs !== 'first' || self === 0)) copyRegion(shown, data);
}

function foldPieces(strand: Strand, shares: readonly Region[], self: number, folder: Folder, heirs: Heirs): void {
  const bytes = shares[self].rowBytes;
  const intoOwn =
    heirs === 'all' || (heirs === 'first' && self === 0) || (heirs === 'each' && self === 1 && shares.length === 2);
  const spare = intoOwn ? null : strand.allocate(PIECE_BYTES);
  // A peer's piece must be copied here anyway, so the total starts as that.
  const start = intoOwn ? self : heirs === 'each' && shares.length > 2 ? 0 : Number(self === 0);
  for (let at = 0; at < bytes; at += PIECE_BYTES) {
    const pieces = shares.map((share) => sliceOf(share, at, Math.min(at + PIECE_BYTES, bytes)));
    const total = spare ? sliceOf(spare, 0, pieces[0].rowBytes) : pieces[self];
    if (spare) copyRegion(pieces[start], total);
    pieces.forEach((piece, place) => {
      if (place === start) return;
      folder.fold(strand.round, total, piece);
      if (heirs === 'each' && spare) copyRegion(total, pieces[Math.max(place, 1)]);
    });
    if (heirs === 'all') pieces.forEach((piece) => piece !== total && copyRegion(total, piece));
    else if (heirs === 'first' && spare) copyRegion(total, pieces[0]);
  }
}

/** Cuts data among a team, between cache lines. */
export function sharesOf({ ranks }: Team, data: Region): (place: number) => Region {
  const length = roundUp(data.rowBytes / ranks.length, CACHE_LINE_BYTES);
  return (place) =>
    sliceOf(data, Math.min(place * length, data.rowBytes), Math.min((place + 1) * length, data.rowBytes));
}

/** Starts with the next rank, so that not all turn to the same one first. */
function sendToOthers(strand: Strand, { ranks, self }: Team, to: (place: number) => Region | null): void {
  for (let step = 1; step < ranks.length; step++) {
    const place = (self + step) % ranks.length;
    const region = to(place);
    if (region) strand.send(ranks[place], region);
  }
}
