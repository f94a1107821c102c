import { UsageError, checkInteger, plural, show } from '@starloom/diagnostics';

/** Each rank reserves some 20 GiB of address space, and a thread. */
const MAX_RANKS_PER_PROCESS = 1024;
const MAX_RANKS = 2 ** 16;
const MAX_LOCAL_PROCESSES = 1024;

export interface PlacementOptions {
  /** The default is one for each process. */
  readonly ranks?: number;
  /** Local processes, over which the ranks are dealt in blocks. The default is 1, or what the launcher has started. */
  readonly processes?: number;
  readonly ranksPerProcess?: number;
  /** Each rank's process. */
  readonly placement?: readonly number[];
}

/** Each rank's process. `started` is the number of processes, if something else has started them. */
export function placeRanks(
  options: PlacementOptions & { readonly dryRun?: boolean },
  started: number | undefined,
): number[] {
  const count = (what: string, value: unknown): number | undefined =>
    value === undefined ? undefined : checkInteger(what, value, 1, MAX_RANKS);
  const ranks = count('The number of ranks', options.ranks);
  const each = count('The number of ranks in each process', options.ranksPerProcess);
  const asked = count('The number of processes', options.processes);
  const processes = started ?? asked ?? Math.ceil((ranks ?? 1) / (each ?? Infinity) || 1);
  const size = count('The number of ranks', ranks ?? processes * (each ?? 1))!;
  if (!options.placement && size < processes)
    throw new UsageError(`${plural(size, 'rank')} cannot fill ${processes} processes.`);
  const placement = options.placement
    ? checkPlacement(options.placement)
    : Array.from({ length: size }, (_, rank) => Math.floor((rank * processes) / size));

  const seats: number[] = [];
  for (const process of placement) seats[process] = (seats[process] ?? 0) + 1;
  const empty = Array.from(seats).indexOf(undefined!);
  const conflict = [
    empty >= 0 && `process ${empty} has no rank`,
    ranks !== undefined && ranks !== placement.length && `${plural(ranks, 'rank')} were asked for`,
    started !== undefined && started !== seats.length && `${started} processes were started`,
    asked !== undefined && asked !== seats.length && `${asked} processes were asked for`,
    each !== undefined && seats.some((taken) => taken !== each) && `${each} in each were asked for`,
    !options.dryRun &&
      seats.some((taken) => taken > MAX_RANKS_PER_PROCESS) &&
      `a process takes at most ${MAX_RANKS_PER_PROCESS}`,
    !options.dryRun &&
      started === undefined &&
      seats.length > MAX_LOCAL_PROCESSES &&
      `at most ${MAX_LOCAL_PROCESSES} local processes can be started`,
  ].find(Boolean);
  if (conflict)
    throw new UsageError(
      `The job would have ${plural(placement.length, 'rank')} in ${plural(seats.length, 'process', 'processes')}, but ${conflict}.`,
    );
  return placement;
}

function checkPlacement(placement: unknown): number[] {
  if (!Array.isArray(placement) || placement.length === 0 || placement.length > MAX_RANKS) {
    throw new UsageError(
      `The placement must list the process of each of 1 to ${MAX_RANKS} ranks, not ${show(placement)}.`,
    );
  }
  return Array.from(placement, (process) => checkInteger('Each process in the placement', process, 0, MAX_RANKS - 1));
}
