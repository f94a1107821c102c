import { constants } from 'node:buffer';
import { createReadStream, readFileSync, statSync } from 'node:fs';
import { createInterface } from 'node:readline';
import { UsageError, messageOf, show } from '@starloom/diagnostics';
import { Names } from './collections';
import {
  TRACK_KINDS,
  TRANSFER_KINDS,
  Track,
  type Sample,
  type Timeline,
  type TrackKind,
  type Transfer,
} from './timeline';
import { EVENTS_CLOSE, EVENTS_OPEN, MARKS, TRACE_VERSION, type TraceFacts } from './trace-format';

interface TraceEvent {
  readonly ph?: string;
  readonly cat?: string;
  readonly name?: string;
  readonly pid?: number;
  readonly tid?: number;
  readonly ts?: number;
  readonly dur?: number;
  readonly args?: Record<string, unknown>;
}

interface TraceFile {
  readonly otherData?: { readonly starloom?: TraceFacts };
  readonly traceEvents?: readonly TraceEvent[];
}

/** Reads a trace that Starloom has written, though a tool may since have laid it out anew. */
export async function readTrace(file: string): Promise<Timeline> {
  const found = statSync(file, { throwIfNoEntry: false });
  if (!found?.isFile()) throw new UsageError(`There is no trace at ${file}.`);
  try {
    return await (found.size < constants.MAX_STRING_LENGTH / 8 ? readWhole(file) : readByLine(file));
  } catch (cause) {
    throw new UsageError(`${file} cannot be read as a trace: ${messageOf(cause)}`, { cause });
  }
}

function readWhole(file: string): Timeline {
  const trace = JSON.parse(new TextDecoder('utf-8', { fatal: true }).decode(readFileSync(file))) as TraceFile | null;
  const builder = new TimelineBuilder(trace);
  const events = trace!.traceEvents!;
  for (const event of events) if (event?.ph === 'M') builder.add(event);
  for (const event of events.filter((each) => each?.ph !== 'M').sort((a, b) => a.ts! - b.ts!)) builder.add(event);
  return builder.timeline;
}

/** A large trace would not fit in a string, or in memory as objects. */
async function readByLine(file: string): Promise<Timeline> {
  const input = createReadStream(file);
  let builder: TimelineBuilder | undefined;
  try {
    for await (const raw of createInterface({ input, crlfDelay: Infinity })) {
      const line = raw.trim();
      if (line === '') continue;
      if (!builder && !line.endsWith(EVENTS_OPEN)) return readWhole(file);
      if (!builder) builder = new TimelineBuilder(JSON.parse(line + EVENTS_CLOSE) as TraceFile);
      else if (line === EVENTS_CLOSE) return builder.timeline;
      else builder.add(JSON.parse(line.endsWith(',') ? line.slice(0, -1) : line) as TraceEvent);
    }
  } finally {
    input.destroy();
  }
  throw new Error('it is cut short.');
}

function amount(what: string, value: unknown, limit = Infinity): number {
  if (typeof value === 'number' && value >= 0 && value < limit) return value;
  throw new Error(`${what} is ${show(value)}.`);
}

const nanoseconds = (what: string, microseconds: unknown): number => Math.round(1000 * amount(what, microseconds));

class TimelineBuilder {
  readonly timeline: Timeline & { tracks: Track[]; transfers: Transfer[]; memory: Sample[][] };
  private readonly names = new Names();
  private readonly tracks = new Map<number | undefined, Track>();

  constructor(trace: TraceFile | null) {
    const facts = trace?.otherData?.starloom;
    if (!Array.isArray(facts?.ranks) || !Array.isArray(trace!.traceEvents))
      throw new Error('Starloom has not written it. Make one with --trace.');
    if (facts.version !== TRACE_VERSION)
      throw new Error(`its version is ${show(facts.version)}, and this Starloom reads up to ${TRACE_VERSION}.`);
    const counts = ['process', 'workers', 'cacheHits', 'bytesSaved', 'cacheEvictions'] as const;
    const ranks = facts.ranks as Timeline['ranks'];
    for (const rank of ranks) for (const key of rank ? counts : []) amount(`a rank's "${key}"`, rank![key]);
    this.timeline = {
      title: String(facts.title),
      duration: amount('"durationNs"', facts.durationNs),
      failure: facts.failure === null ? null : String(facts.failure),
      droppedEvents: amount('"droppedEvents"', facts.droppedEvents),
      ranks,
      names: this.names.list,
      tracks: [],
      transfers: [],
      memory: ranks.map(() => []),
    };
  }

  add({ ph, cat, name, pid, tid, ts, dur, args = {} }: TraceEvent): void {
    const { timeline } = this;
    if (ph === 'M' && name === 'thread_name' && TRACK_KINDS.includes(args.kind as TrackKind)) {
      const track = new Track(this.rank(pid! - 1), args.kind as TrackKind, String(args.name));
      this.tracks.set(tid, track);
      timeline.tracks.push(track);
    } else if (ph === 'C' && name === 'memory') {
      const sample = { time: nanoseconds('a "ts"', ts), bytes: amount('a count of "bytes"', args.bytes) };
      timeline.memory[this.rank(pid! - 1)].push(sample);
    } else if (ph === 'X' && cat === 'receive') {
      // A report has no use for the time at which it left.
      const end = nanoseconds('a "ts"', ts);
      const [source, dest, bytes] = [
        this.rank(args.from),
        this.rank(args.to),
        amount('a count of "bytes"', args.bytes),
      ];
      const kind = TRANSFER_KINDS.find((each) => each === args.kind) ?? 'handle';
      timeline.transfers.push({ source, dest, kind, name: this.names.numberOf(String(name)), bytes, start: end, end });
    } else if (ph === 'X') {
      const marks = MARKS.reduce((all, [key, mark]) => all | (args[key] ? mark : 0), 0);
      const number = (): number => this.names.numberOf(String(name));
      this.tracks.get(tid)?.add(nanoseconds('a "ts"', ts), nanoseconds('a "dur"', dur), number(), marks);
    }
  }

  private rank(value: unknown): number {
    return Math.floor(amount("an event's rank", value, this.timeline.ranks.length));
  }
}
