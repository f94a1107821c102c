/** What a trace holds, and all that a report is made from. Times are whole nanoseconds from the first event. */
export interface Timeline {
  readonly title: string;
  readonly duration: number;
  /** Why the job ended early, if it did. */
  readonly failure: string | null;
  readonly droppedEvents: number;
  /** A rank whose process was lost has no facts. */
  readonly ranks: readonly (RankFacts | null)[];
  readonly names: readonly string[];
  readonly tracks: readonly Track[];
  readonly transfers: readonly Transfer[];
  /** By rank. */
  readonly memory: readonly (readonly Sample[])[];
}

export interface RankFacts {
  readonly process: number;
  readonly workers: number;
  readonly cacheHits: number;
  readonly bytesSaved: number;
  readonly cacheEvictions: number;
}

/** Tasks run on a worker or a device, and copies go to and from a device. */
export const TRACK_KINDS = ['worker', 'device', 'copies', 'waiting'] as const;
export type TrackKind = (typeof TRACK_KINDS)[number];

export const enum Mark {
  Critical = 1,
  Failed = 2,
  Unfinished = 4,
}

/** Slices in the order of time, none of which overlap. They are kept by column, since there may be millions. */
export class Track {
  readonly starts: number[] = [];
  readonly durations: number[] = [];
  readonly names: number[] = [];
  readonly marks: number[] = [];

  constructor(
    readonly rank: number,
    readonly kind: TrackKind,
    readonly label: string,
  ) {}

  get hasTasks(): boolean {
    return this.kind === 'worker' || this.kind === 'device';
  }

  add(start: number, duration: number, name: number, marks: number): void {
    this.starts.push(start);
    this.durations.push(duration);
    this.names.push(name);
    this.marks.push(marks);
  }
}

/** In the order of `Cargo`. */
export const TRANSFER_KINDS = ['handle', 'message', 'collective'] as const;

/** From when the data was ready to leave until it was there. */
export interface Transfer {
  readonly source: number;
  readonly dest: number;
  readonly kind: (typeof TRANSFER_KINDS)[number];
  readonly name: number;
  readonly bytes: number;
  readonly start: number;
  readonly end: number;
}

export interface Sample {
  readonly time: number;
  readonly bytes: number;
}
