// The collectives that move data without computing. Between processes, leaders carry all but large parts.
import type { Region } from '@starloom/memory';
import { bundle, goesDirect, pieceFor, unbundle, type Piece } from './bundles';
import { exchange, spread } from './schedules';
import { sliceOf, type Steps, type Strand } from './strand';
import type { Levels, Team } from './teams';

/** One segment crosses the wire while the one before is handed round in memory. */
const SEGMENT_BYTES = 2 ** 20;
const SEGMENTS_AT_ONCE = 4;
const MAX_SEGMENTS = 2 ** 12;
/** Past this many processes, all pairs of them would need too many connections. */
export const MAX_WIRED_PAIRS = 8;

/** Each rank's part of a buffer. */
export type Parts = (rank: number) => Region;

/** Runs a schedule on one segment after another, where levels could overlap. */
export function* inSegments(
  strand: Strand,
  levels: Levels,
  data: Region,
  steps: (strand: Strand, segment: Region) => Steps<unknown>,
): Steps {
  const bytes = data.rowBytes;
  if (levels.all.near || levels.all.ranks.length === 2 || bytes < 2 * SEGMENT_BYTES)
    return void (yield* steps(strand, data));
  const length = SEGMENT_BYTES * Math.ceil(bytes / SEGMENT_BYTES / MAX_SEGMENTS);
  yield strand.fork(Math.ceil(bytes / length), SEGMENTS_AT_ONCE, (each, index) =>
    steps(each, sliceOf(data, index * length, Math.min(bytes, (index + 1) * length))),
  );
}

/** In this and the next two, `levels` is rooted. Off the root, `given` may be null: see `spread`. */
export function* handDown(strand: Strand, { leaders, crew }: Levels, given: Region | null): Steps<Region> {
  return yield* spread(strand, crew, yield* spread(strand, leaders, given));
}

export function broadcast(strand: Strand, levels: Levels, data: Region): Steps {
  return inSegments(strand, levels, data, (each, segment) => handDown(each, levels, segment));
}

/** Whether this rank's part goes to or from the root by way of its leader. */
function isBundled({ crew, crews }: Levels): boolean {
  return crew.ranks !== crews[0] && crew.ranks.length > 1;
}

/** `parts` is the root's. If that is null too, the root is given what has come, by rank. */
export function* gather(strand: Strand, levels: Levels, own: Region, parts: Parts | null): Steps<Region[]> {
  const [root] = levels.leaders.ranks;
  if (levels.leaders.self === 0) return yield* gatherOnRoot(strand, levels, own, parts);
  const bundled = isBundled(levels);
  strand.nextPhase();
  if (bundled) {
    const wholes = yield* bundlesOnLeader(strand, levels.crew, [pieceFor(own)]);
    if (levels.crew.self === 0) strand.send(root, bundle(strand, wholes.flat()));
  } else {
    strand.send(root, own);
  }
  strand.nextPhase();
  if (bundled && goesDirect(own)) strand.send(root, own);
  return [];
}

function* gatherOnRoot(strand: Strand, { crew, crews }: Levels, own: Region, parts: Parts | null): Steps<Region[]> {
  const pieces: Region[] = [];
  const take = (rank: number): void =>
    parts ? strand.receive(rank, parts(rank)) : strand.receiveNew(rank, (piece) => (pieces[rank] = piece));
  const place = (rank: number, piece: Region): void =>
    parts ? strand.deliver(rank, piece, parts(rank)) : void (pieces[rank] = piece);
  const bundles: [ranks: readonly number[], whole: Region][] = [];
  strand.nextPhase();
  place(crew.ranks[0], own);
  crew.ranks.slice(1).forEach(take);
  for (const ranks of crews.slice(1)) {
    if (ranks.length === 1) take(ranks[0]);
    else strand.receiveNew(ranks[0], (whole) => bundles.push([ranks, whole]));
  }
  yield;
  strand.nextPhase();
  for (const [ranks, whole] of bundles)
    unbundle(whole, ranks.length).forEach((piece, index) => (piece ? place(ranks[index], piece) : take(ranks[index])));
  yield;
  return pieces;
}

/** The leader gets the pieces of each of its crew, of which all have as many. */
function* bundlesOnLeader(strand: Strand, { ranks, self }: Team, own: Piece[]): Steps<Piece[][]> {
  if (self > 0) {
    strand.send(ranks[0], bundle(strand, own));
    return [];
  }
  const wholes: Region[] = [];
  ranks.slice(1).forEach((rank, place) => strand.receiveNew(rank, (whole) => (wholes[place] = whole)));
  yield;
  return [own, ...wholes.map((whole) => unbundle(whole, own.length))];
}

/** The other way. The leader has `count` pieces for each of its crew, and each is given its own. */
function* bundleFromLeader(
  strand: Strand,
  { ranks, self }: Team,
  count: number,
  piecesFor: (place: number) => Piece[],
): Steps<Piece[]> {
  if (self > 0) return yield* receiveBundle(strand, ranks[0], count);
  ranks.forEach((rank, place) => place > 0 && strand.send(rank, bundle(strand, piecesFor(place))));
  return piecesFor(0);
}

function* receiveBundle(strand: Strand, source: number, count: number): Steps<Piece[]> {
  let whole!: Region;
  yield strand.receiveNew(source, (arrived) => (whole = arrived));
  return unbundle(whole, count);
}

export function* scatter(strand: Strand, levels: Levels, parts: Parts | null, into: Region): Steps {
  const { crew, leaders } = levels;
  const [root] = leaders.ranks;
  if (leaders.self === 0) return scatterFromRoot(strand, levels, parts!, into);
  strand.nextPhase();
  if (!isBundled(levels)) return yield strand.receive(root, into);
  const ofCrew = crew.self === 0 ? yield* receiveBundle(strand, root, crew.ranks.length) : [];
  const [piece] = yield* bundleFromLeader(strand, crew, 1, (place) => [ofCrew[place]]);
  strand.nextPhase();
  yield piece ? strand.deliver(root, piece, into) : strand.receive(root, into);
}

function scatterFromRoot(strand: Strand, { crew, crews }: Levels, parts: Parts, into: Region): void {
  const far = crews.slice(1);
  strand.nextPhase();
  for (const ranks of far)
    strand.send(ranks[0], ranks.length === 1 ? parts(ranks[0]) : bundle(strand, ranks.map(parts).map(pieceFor)));
  for (const rank of crew.ranks.slice(1)) strand.send(rank, parts(rank));
  strand.nextPhase();
  for (const ranks of far)
    for (const rank of ranks) if (ranks.length > 1 && goesDirect(parts(rank))) strand.send(rank, parts(rank));
  strand.deliver(crew.ranks[0], parts(crew.ranks[0]), into);
}

/** The parts lie end to end in `whole`. */
export function* allGather(strand: Strand, levels: Levels, own: Region, whole: Region, parts: Parts): Steps {
  const { all } = levels;
  if (levels.flat && (all.near || all.ranks.length <= MAX_WIRED_PAIRS)) {
    const lent = strand.lendable(own);
    return yield* exchange(strand, all, () => lent, parts);
  }
  yield* gather(strand, levels, own, parts);
  yield* broadcast(strand, levels, whole);
}

/** Every rank is given each rank's region, of any length. */
export function* allGatherAny(strand: Strand, levels: Levels, own: Region): Steps<Region[]> {
  const pieces = yield* gather(strand, levels, own, null);
  return unbundle(
    yield* handDown(strand, levels, levels.leaders.self === 0 ? bundle(strand, pieces) : null),
    levels.all.ranks.length,
  ) as Region[];
}

export function* allToAll(strand: Strand, levels: Levels, to: Parts, from: Parts): Steps {
  const { all, crew, crews } = levels;
  if (levels.flat) return yield* exchange(strand, all, to, from);
  const others = crews.filter((ranks) => ranks !== crew.ranks);
  const far = others.flat();
  strand.nextPhase();
  const bySender = yield* bundlesOnLeader(strand, crew, far.map(to).map(pieceFor));

  // Leaders swap bundles, in which the pieces go by sender and then by receiver.
  strand.nextPhase();
  const incoming: Region[] = [];
  for (let index = 0, first = 0; crew.self === 0 && index < others.length; first += others[index++].length) {
    const ranks = others[index];
    const theirs = bySender.flatMap((pieces) => pieces.slice(first, first + ranks.length));
    strand.send(ranks[0], bundle(strand, theirs));
    strand.receiveNew(ranks[0], (whole) => (incoming[index] = whole));
  }
  yield* exchange(
    strand,
    crew,
    (place) => to(crew.ranks[place]),
    (place) => from(crew.ranks[place]),
  );

  strand.nextPhase();
  const arrived = incoming.flatMap((whole, index) => unbundle(whole, others[index].length * crew.ranks.length));
  const mine = yield* bundleFromLeader(strand, crew, far.length, (place) =>
    far.map((_, sender) => arrived[sender * crew.ranks.length + place]),
  );
  strand.nextPhase();
  for (const rank of far) if (goesDirect(to(rank))) strand.send(rank, to(rank));
  yield far.forEach((rank, sender) => {
    const piece = mine[sender];
    if (piece) strand.deliver(rank, piece, from(rank));
    else strand.receive(rank, from(rank));
  });
}

/** Gives what `finish` makes of the steps' result, while the strand's memory is still there. */
export function* andThen<T, R>(steps: Steps<T>, finish: (result: T) => R): Steps<R> {
  return finish(yield* steps);
}
