/** It is compiled into those who name it, so that the public `ANY` loads nothing from here. */
export const enum Wildcard {
  Any = -(2 ** 30),
}

export const ANY: number = Wildcard.Any;

export interface Envelope {
  readonly source: number;
  readonly tag: number;
}

/** A place in a ring. Each ring has one link with no item, which stands for both ends. */
class Link<T> {
  older: Link<T> = this;
  newer: Link<T> = this;

  constructor(readonly item?: T) {}
}

/** Queues by source and tag, so that matching takes the same time however many others wait. */
class Queues<T> {
  private readonly bySource = new Map<number, Map<number, Link<T>>>();

  push(source: number, tag: number, item: T): Link<T> {
    let byTag = this.bySource.get(source);
    if (!byTag) this.bySource.set(source, (byTag = new Map()));
    let ends = byTag.get(tag);
    if (!ends) byTag.set(tag, (ends = new Link()));
    const link = new Link(item);
    link.older = ends.older;
    link.newer = ends;
    link.older.newer = ends.older = link;
    return link;
  }

  oldest(source: number, tag: number): Link<T> | undefined {
    return this.bySource.get(source)?.get(tag)?.newer;
  }

  all(source: number, tag: number): T[] {
    const items: T[] = [];
    for (let link = this.oldest(source, tag); link?.item !== undefined; link = link.newer) items.push(link.item);
    return items;
  }

  everything(): T[] {
    return [...this.bySource].flatMap(([source, byTag]) => [...byTag.keys()].flatMap((tag) => this.all(source, tag)));
  }

  remove(source: number, tag: number, { older, newer }: Link<T>): void {
    older.newer = newer;
    newer.older = older;
    if (older === newer) this.bySource.get(source)!.delete(tag);
  }
}

/** A message fits four patterns, with and without each wildcard. */
const PATTERNS = 4;
const sourceIn = (pattern: number, { source }: Envelope): number => (pattern & 1 ? ANY : source);
const tagIn = (pattern: number, { tag }: Envelope): number => (pattern & 2 ? ANY : tag);

interface WaitingMessage<Message> {
  readonly message: Message;
  /** Its place under each of its patterns. */
  readonly links: Link<WaitingMessage<Message>>[];
}

/** Pairs messages with receives: each with the oldest of the other kind that fits. It does no I/O. */
export class Matcher<Message extends Envelope, Receive extends Envelope> {
  private readonly receives = new Queues<{ receive: Receive; turn: number }>();
  private readonly messages = new Queues<WaitingMessage<Message>>();
  /** The usual case is one receive, and nothing else waiting, which needs no queue. */
  private lone: Receive | null = null;
  private queuedReceives = 0;
  private queuedMessages = 0;
  private turn = 0;

  /** The messages that nobody has asked for, oldest first. */
  unreceived(): Message[] {
    return this.messages.all(ANY, ANY).map(({ message }) => message);
  }

  /** The receives that no message has come for, oldest first. */
  unmatched(): Receive[] {
    const queued = this.receives.everything().sort((a, b) => a.turn - b.turn);
    return [...(this.lone ? [this.lone] : []), ...queued.map(({ receive }) => receive)];
  }

  /** A message that nobody has asked for, and that has the receive's source, or else its tag. */
  nearMiss({ source, tag }: Envelope): Message | undefined {
    return (this.messages.oldest(source, ANY) ?? this.messages.oldest(ANY, tag))?.item!.message;
  }

  arrive(message: Message): Receive | undefined {
    const { lone } = this;
    if (
      lone &&
      (lone.source === ANY || lone.source === message.source) &&
      (lone.tag === ANY || lone.tag === message.tag)
    ) {
      this.lone = null;
      return lone;
    }
    let oldest: Link<{ receive: Receive; turn: number }> | undefined;
    for (let pattern = 0; this.queuedReceives > 0 && pattern < PATTERNS; pattern++) {
      const link = this.receives.oldest(sourceIn(pattern, message), tagIn(pattern, message));
      if (link && (!oldest || link.item!.turn < oldest.item!.turn)) oldest = link;
    }
    if (oldest) {
      const { receive } = oldest.item!;
      this.queuedReceives--;
      this.receives.remove(receive.source, receive.tag, oldest);
      return receive;
    }
    const waiting: WaitingMessage<Message> = { message, links: [] };
    for (let pattern = 0; pattern < PATTERNS; pattern++) {
      waiting.links.push(this.messages.push(sourceIn(pattern, message), tagIn(pattern, message), waiting));
    }
    this.queuedMessages++;
    return undefined;
  }

  post(receive: Receive): Message | undefined {
    const waiting = this.queuedMessages > 0 ? this.messages.oldest(receive.source, receive.tag)?.item : undefined;
    if (waiting) {
      const { message, links } = waiting;
      this.queuedMessages--;
      links.forEach((link, pattern) => this.messages.remove(sourceIn(pattern, message), tagIn(pattern, message), link));
      return message;
    }
    if (this.lone === null && this.queuedReceives === 0) {
      this.lone = receive;
    } else {
      this.receives.push(receive.source, receive.tag, { receive, turn: this.turn++ });
      this.queuedReceives++;
    }
    return undefined;
  }
}
