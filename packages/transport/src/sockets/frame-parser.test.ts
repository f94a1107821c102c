import * as fc from 'fast-check';
import { regionOfArray } from '@starloom/memory';
import { Frame, Purpose } from '../wire';
import { FrameParser } from './frame-parser';
import { SocketRoom } from './socket-room';

const frame = fc.record({
  purpose: fc.constantFrom(Purpose.Message, Purpose.Offer, Purpose.Bulk, Purpose.Heartbeat),
  length: fc.constantFrom(0, 1, 7, 300, Frame.MaxPayloadBytes),
  fill: fc.nat(255),
});
const cuts = fc.array(fc.constantFrom(1, 3, 39, 41, 5000, 1e6), { minLength: 1 });

function encode({ purpose, length, fill }) {
  const payload = Buffer.alloc(
    purpose === Purpose.Heartbeat ? 0 : purpose === Purpose.Bulk ? 9 * length : length,
    fill,
  );
  return Buffer.concat([
    Buffer.from(Int32Array.of(payload.length, purpose, 1, 0, 0, payload.length, 0, 0, 0, 0).buffer),
    payload,
  ]);
}

/** Feeds the stream in reads of these lengths. Returns the frames and chunks that came out whole, and any error. */
function parse(stream, lengths) {
  const seen = [];
  const buffers = new Set();
  const missing = new Map();
  let room;
  const parser = new FrameParser({
    allows: (source, dest) => source === 1 && dest === 0,
    onFrame: (_dest, _purpose, { buffer, byteOffset, rowBytes }) => {
      if (byteOffset % 8 !== 0) throw new RangeError('a frame is not aligned');
      seen.push(Buffer.from(buffer.slice(byteOffset, byteOffset + rowBytes)));
    },
    onAnswer: () => {},
    // Here a ticket is the length of its transfer.
    landingOf: (_, ticket) => (ticket >>> 20 === 0 ? regionOfArray((room = Buffer.alloc(ticket))) : undefined),
    onLanded: () => seen.push(room),
  });
  try {
    for (let at = 0, turn = 0; at < stream.length; turn++) {
      const target = parser.target();
      const read = stream.subarray(
        at,
        at + Math.min(target.length, Math.max(lengths[turn % lengths.length], turn >> 6)),
      );
      if (read.length === 0) throw new RangeError('it has left no room to read into');
      if (!(target instanceof SocketRoom)) buffers.add(target.buffer);
      target.set(read);
      at += read.length;
      parser.advance(read.length);
      missing.set(at, parser.missing);
    }
    return { seen, buffers, missing };
  } catch (error) {
    return { seen, buffers, error };
  }
}

test('a stream gives the frames that are whole, however it is read and wherever it is cut off', async () => {
  await fc.assert(
    fc.property(fc.array(frame), cuts, fc.nat(200_000), (frames, lengths, cutOff) => {
      const encoded = frames.map(encode);
      let end = 0;
      const expected = encoded.flatMap((bytes, index) => {
        const { purpose } = frames[index];
        if ((end += bytes.length) > cutOff || purpose === Purpose.Heartbeat) return [];
        return purpose === Purpose.Bulk ? bytes.subarray(Frame.HeaderBytes) : bytes;
      });
      const { seen, error } = parse(Buffer.concat(encoded).subarray(0, cutOff), lengths);
      expect([error, seen.length, seen.every((bytes, index) => bytes.equals(expected[index]))]).toEqual([
        undefined,
        expected.length,
        true,
      ]);
    }),
    { numRuns: 300 },
  );
});

test('what is missing is 0 between frames only, and never reaches into the next', async () => {
  await fc.assert(
    fc.property(fc.array(frame), cuts, (frames, lengths) => {
      const encoded = frames.map(encode);
      let end = 0;
      const ends = encoded.map(({ length }) => (end += length));
      const wrong = [...parse(Buffer.concat(encoded), lengths).missing].filter(([at, missing]) => {
        const left = ends.find((each) => each >= at) - at;
        return missing > left || (missing === 0) !== (left === 0);
      });
      expect(wrong).toEqual([]);
    }),
  );
});

test('a damaged stream is refused or read, in one buffer, and gives nothing larger than a chunk', async () => {
  const damage = fc.array(fc.tuple(fc.nat(400), fc.nat(255)), { minLength: 1, maxLength: 40 });
  await fc.assert(
    fc.property(fc.array(frame), damage, fc.uint8Array({ maxLength: 500 }), cuts, (frames, changes, noise, lengths) => {
      const stream = Buffer.concat([...frames.map(encode), noise]);
      for (const [at, byte] of changes) stream[at] = byte;
      const { seen, buffers, error } = parse(stream, lengths);
      expect(error?.message ?? 'it sent').toMatch(/^it sent/);
      expect(buffers.size).toBeLessThanOrEqual(1);
      expect(seen.filter(({ length }) => length > 2 ** 20)).toEqual([]);
    }),
    { numRuns: 1000 },
  );
});

test.each([
  ['a length past the limit', Frame.PayloadBytes, Frame.MaxPayloadBytes + 1],
  ['a negative length', Frame.PayloadBytes, -1],
  ['an unknown purpose', Frame.Purpose, 99],
  ["another process's rank", Frame.Source, 0],
])('%s is refused from the header alone', (_, word, value) => {
  const header = encode({ purpose: Purpose.Message, length: 0, fill: 0 });
  header.writeInt32LE(value, 4 * word);
  expect(parse(header, [40]).error.message).toBe('it sent a frame that makes no sense');
});
