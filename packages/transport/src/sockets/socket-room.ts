const ORDINARY = new ArrayBuffer(0);

/**
 * Shared memory that a socket can read into. After each read, Node asks whether the view's `buffer` has been detached,
 * in a way that throws for a shared one. Those cannot be, so an ordinary one answers.
 */
export class SocketRoom extends Uint8Array<ArrayBufferLike> {}

Object.defineProperty(SocketRoom.prototype, 'buffer', { value: ORDINARY });
