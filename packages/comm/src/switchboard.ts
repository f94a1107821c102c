import type { Region } from '@starloom/memory';
import type { Link } from '@starloom/scheduler';
import type { Body, Header, Listener, Transport } from '@starloom/transport';
import { Kind } from './parcel';

/** What a communicator's courier has of the transport: its own ranks, and its own traffic. */
export interface Line extends Pick<Transport, 'rank' | 'size' | 'creditBytes' | 'processOf' | 'post' | 'lend'> {
  /** Sets who hears of its traffic. What has come already is handed over now. */
  listen(listener: Listener): void;
  extensionOf(member: number): Extension;
}

/** A communicator's work that goes on between messages. */
export interface Party {
  readonly backlogged: boolean;
  /** Returns whether it did anything. */
  proceed(): boolean;
  relieve(all: boolean): boolean;
}

/** Where a member of a communicator is reached: its rank in the job, and the number that it has given the line. */
export interface Extension {
  readonly rank: number;
  readonly line: number;
}

const MAX_LINES = 2 ** (31 - Kind.Bits);

/**
 * Shares one transport among a rank's communicators. Each rank numbers its own lines, and frames carry the receiver's
 * number, so communicators can be made in any order with no agreement on a name. Line 0 is that of all ranks.
 */
export class Switchboard implements Link {
  readonly everyone: Line;
  private readonly listeners = new Map<number, Listener>();
  /** What has come for lines that are reserved, and not yet open. */
  private readonly early = new Map<number, Parameters<Listener>[]>();
  private parties: Party[] = [];
  private first: Listener = () => {};
  private lines = 0;

  constructor(readonly transport: Transport) {
    this.everyone = {
      rank: transport.rank,
      size: transport.size,
      creditBytes: transport.creditBytes,
      processOf: transport.processOf.bind(transport),
      post: transport.post.bind(transport),
      lend: transport.lend.bind(transport),
      listen: (listener) => (this.first = listener),
      extensionOf: (rank) => ({ rank, line: 0 }),
    };
  }

  get backlogged(): boolean {
    return this.transport.backlogged || this.parties.some(({ backlogged }) => backlogged);
  }

  get sharesCore(): boolean {
    return this.transport.sharesCore;
  }

  get needsCore(): boolean {
    return this.transport.needsCore;
  }

  poll(): boolean {
    const { parties } = this;
    let any = this.transport.poll(this.route);
    for (let index = 0; index < parties.length; index++) any = parties[index].proceed() || any;
    return any;
  }

  relieve(all: boolean): boolean {
    return this.parties.map((party) => party.relieve(all)).includes(true);
  }

  join(party: Party): void {
    this.parties = [...this.parties, party];
  }

  reserve(): number {
    do this.lines = (this.lines % (MAX_LINES - 1)) + 1;
    while (this.listeners.has(this.lines));
    this.early.set(this.lines, []);
    return this.lines;
  }

  /** `members` has this rank's reserved line among them. */
  open(members: readonly Extension[]): Line {
    const { transport } = this;
    const ranks = new Map(members.map(({ rank }, index) => [rank, index]));
    const rank = ranks.get(transport.rank)!;
    const { line } = members[rank];
    const addressed = (dest: number, { kind, id, check, tag }: Header): Header => ({
      kind: kind | (members[dest].line << Kind.Bits),
      id,
      check,
      tag,
    });
    return {
      rank,
      size: members.length,
      creditBytes: transport.creditBytes,
      extensionOf: (member) => members[member],
      processOf: (member) => transport.processOf(members[member].rank),
      post: (dest: number, header: Header, payload: Region | null) =>
        transport.post(members[dest].rank, addressed(dest, header), payload),
      lend: (dest, header, payload, priority, returned) =>
        transport.lend(members[dest].rank, addressed(dest, header), payload, priority, returned),
      listen: (listener) => {
        const translating: Listener = (source, header, body) => listener(ranks.get(source)!, header, body);
        this.listeners.set(line, translating);
        for (const frame of this.early.get(line)!) translating(...frame);
        this.early.delete(line);
      },
    };
  }

  /** Later frames for the line are dropped. */
  close(line: number, party: Party | null): void {
    this.listeners.delete(line);
    this.early.delete(line);
    this.parties = this.parties.filter((each) => each !== party);
  }

  private readonly route = (source: number, header: Header, body: Body): void => {
    const line = header.kind >> Kind.Bits;
    if (line === 0) return this.first(source, header, body);
    const listener = this.listeners.get(line);
    if (listener) listener(source, header, body);
    else if (!this.early.get(line)?.push([source, header, body.keep()])) body.fetch(null, () => {});
  };
}
