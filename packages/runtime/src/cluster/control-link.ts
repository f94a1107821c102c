import { createRequire } from 'node:module';
import type { Socket } from 'node:net';
import { deserialize, serialize } from 'node:v8';
import { messageOf } from '@starloom/diagnostics';
import { watchSilence } from '@starloom/transport';

/** Node's serialiser cannot read what a later one has written. */
const GREETING = `Starloom ${(createRequire(__filename)('starloom/package.json') as { version: string }).version} on Node ${parseInt(process.versions.node)}`;
const MAX_GREETING_BYTES = 256;
const MAX_MESSAGE_BYTES = 2 ** 31 - 1;
const LENGTH_BYTES = 4;
const HEARTBEAT = Buffer.alloc(LENGTH_BYTES);

export interface LinkListener<Incoming> {
  onMessage(message: Incoming): void;
  onOtherVersion(difference: string): void;
  onLost(why: string): void;
}

/** Plain data between the coordinator and one process. The socket's other end has already proved itself. */
export class ControlLink<Incoming, Outgoing> {
  private chunks: Buffer[] = [];
  private buffered = 0;
  private needed = LENGTH_BYTES;
  private greeted = false;
  private closed = false;

  /** `timeoutMs` is null on one host, where the system itself says when a peer has gone. */
  constructor(
    readonly socket: Socket,
    timeoutMs: number | null,
    private readonly listener: LinkListener<Incoming>,
  ) {
    socket.on('data', (chunk: Buffer) => this.read(chunk));
    socket.on('error', (error) => this.lose(messageOf(error)));
    socket.on('close', () => this.lose('it ended'));
    if (timeoutMs !== null)
      watchSilence(
        socket,
        timeoutMs,
        () => (socket.writable && socket.write(HEARTBEAT), true),
        (why) => this.lose(why),
      );
    this.write(Buffer.from(GREETING));
  }

  send(message: Outgoing): void {
    if (!this.closed) this.write(serialize(message));
  }

  /** Resolves once what has been sent is on its way, or the peer has gone. */
  close(): Promise<unknown> {
    this.closed = true;
    return this.socket.destroyed
      ? Promise.resolve()
      : new Promise((resolve) => this.socket.once('close', resolve).end());
  }

  private write(bytes: Buffer): void {
    const frame = Buffer.concat([HEARTBEAT, bytes]);
    frame.writeUInt32LE(bytes.length);
    this.socket.write(frame);
  }

  private read(chunk: Buffer): void {
    this.chunks.push(chunk);
    if ((this.buffered += chunk.length) < this.needed) return;
    let bytes = Buffer.concat(this.chunks);
    for (this.needed = LENGTH_BYTES; bytes.length >= LENGTH_BYTES && !this.closed;) {
      const length = bytes.readUInt32LE();
      if (length > (this.greeted ? MAX_MESSAGE_BYTES : MAX_GREETING_BYTES))
        return this.lose('it does not speak Starloom');
      if (bytes.length < (this.needed = LENGTH_BYTES + length)) break;
      if (length > 0) this.take(bytes.subarray(LENGTH_BYTES, this.needed));
      bytes = bytes.subarray(this.needed);
      this.needed = LENGTH_BYTES;
    }
    this.chunks = this.closed ? [] : [bytes];
    this.buffered = bytes.length;
  }

  private take(bytes: Buffer): void {
    if (this.greeted) {
      try {
        return this.listener.onMessage(deserialize(bytes) as Incoming);
      } catch (error) {
        return this.lose(`its message made no sense (${messageOf(error)})`);
      }
    }
    const theirs = bytes.toString();
    this.greeted = theirs === GREETING;
    if (this.greeted) return;
    if (!/^Starloom [ -~]+$/.test(theirs)) return this.lose('it does not speak Starloom');
    void this.close();
    this.listener.onOtherVersion(`runs ${theirs}, but this one runs ${GREETING}`);
  }

  private lose(why: string): void {
    this.socket.destroy();
    if (!this.closed) {
      this.closed = true;
      this.listener.onLost(why);
    }
  }
}
