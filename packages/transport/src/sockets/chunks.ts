import { Frame, Purpose } from '../wire';

export const MAX_CHUNK_BYTES = 2 ** 20;

/** A piece of a bulk transfer. Those of one transfer go in order, so the last to land completes it. */
export interface Chunk {
  readonly source: number;
  readonly dest: number;
  readonly ticket: number;
  readonly offset: number;
}

export function chunkHeader({ source, dest, ticket, offset }: Chunk, byteLength: number): Uint8Array {
  const header = Buffer.allocUnsafe(Frame.HeaderBytes).fill(0);
  header.writeInt32LE(byteLength, 4 * Frame.PayloadBytes);
  header.writeInt32LE(Purpose.Bulk, 4 * Frame.Purpose);
  header.writeInt32LE(source, 4 * Frame.Source);
  header.writeInt32LE(dest, 4 * Frame.Dest);
  header.writeInt32LE(ticket, 4 * Frame.Id);
  header.writeDoubleLE(offset, 4 * Frame.Tag);
  return header;
}
