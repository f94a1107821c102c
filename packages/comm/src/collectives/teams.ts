/** Ranks that take part in one schedule together. The first is its root. */
export interface Team {
  readonly ranks: readonly number[];
  /** This rank's place, or -1. */
  readonly self: number;
  /** Whether they share memory. */
  readonly near: boolean;
}

/** A communicator's ranks in two levels: the crews that share memory, and the first rank of each, which speaks for it. */
export class Levels {
  readonly all: Team;
  readonly crew: Team;
  readonly leaders: Team;
  /** Whether there is only one level. */
  readonly flat: boolean;
  private lastRooted: Levels = this;

  /** Each crew starts with its leader, and the first crew with the root. */
  constructor(
    readonly crews: readonly (readonly number[])[],
    private readonly rank: number,
  ) {
    const team = (ranks: readonly number[], near: boolean): Team => ({ ranks, self: ranks.indexOf(rank), near });
    this.all = team([...crews.flat().keys()], crews.length === 1);
    this.crew = team(
      crews.find((crew) => crew.includes(rank))!,
      true,
    );
    this.leaders = team(
      crews.map(([leader]) => leader),
      false,
    );
    this.flat = crews.length === 1 || crews.length === this.all.ranks.length;
  }

  /** A crew for each process. */
  static byProcess(processes: readonly number[], rank: number): Levels {
    const crews = new Map<number, number[]>();
    processes.forEach((process, each) => crews.getOrInsert(process, []).push(each));
    return new Levels([...crews.values()], rank);
  }

  /** A crew for each run of ranks in one process, for operations that must go in the order of the ranks. */
  static inOrder(processes: readonly number[], rank: number): Levels {
    const crews: number[][] = [];
    processes.forEach((process, each) =>
      process === processes[each - 1] ? crews.at(-1)!.push(each) : crews.push([each]),
    );
    return new Levels(crews, rank);
  }

  /** The same, with `root` leading the first crew. */
  rootedAt(root: number): Levels {
    if (this.lastRooted.crews[0][0] === root) return this.lastRooted;
    const own = this.crews.find((crew) => crew.includes(root))!;
    const crews = [[root, ...own.filter((each) => each !== root)], ...this.crews.filter((crew) => crew !== own)];
    return (this.lastRooted = new Levels(crews, this.rank));
  }
}
