import { types } from 'node:util';
import * as fc from 'fast-check';
import { Claims } from './claims';
import { cloneRegion, contiguous, copyRegion, fillArray, strided, wordsOf } from './region';

const SIZE = 512;
const placesOf = ({ byteOffset, rows, rowBytes, strideBytes }) =>
  Array.from(
    { length: rows * rowBytes },
    (_, at) => byteOffset + Math.floor(at / rowBytes) * strideBytes + (at % rowBytes),
  );

const placing = fc.record({ offset: fc.nat(8).map((half) => 2 * half), gap: fc.constantFrom(0, 0, 3) });

function regionAt(buffer, { offset, gap }, rows, rowBytes) {
  if (gap === 0) return contiguous(buffer, offset, rows * rowBytes, wordsOf(buffer));
  return strided(buffer, offset, rows, rowBytes, rowBytes + gap);
}

test('a copy moves exactly the bytes of its rows', async () => {
  await fc.assert(
    fc.property(placing, placing, fc.nat(12), fc.nat(12), (from, to, rows, rowBytes) => {
      const source = Uint8Array.from({ length: SIZE }, (_, at) => 1 + (at % 251));
      const [target, expected] = [new Uint8Array(SIZE), new Uint8Array(SIZE)];
      const regions = [regionAt(source.buffer, from, rows, rowBytes), regionAt(target.buffer, to, rowBytes, rows)];
      const [read, written] = regions.map(placesOf);
      read.forEach((place, index) => (expected[written[index]] = source[place]));
      copyRegion(regions[0], regions[1]);
      expect(target).toEqual(expected);
    }),
    { numRuns: 500 },
  );
});

test('a claim is refused exactly when it shares a byte', async () => {
  const claim = fc.tuple(fc.record({ offset: fc.nat(60), gap: fc.nat(9) }), fc.nat(4), fc.nat(5), fc.boolean());
  await fc.assert(
    fc.property(fc.array(claim), (drawn) => {
      const [buffer, claims, taken] = [new ArrayBuffer(SIZE), new Claims(), new Set()];
      for (const [place, rows, rowBytes, released] of drawn) {
        const region = regionAt(buffer, place, rows, rowBytes);
        const overlaps = placesOf(region).some((at) => taken.has(at));
        expect(claims.holderOf(region) !== undefined).toBe(overlaps);
        if (overlaps) continue;
        claims.claim(region, 'holder');
        if (released) claims.release(region);
        else placesOf(region).forEach((at) => taken.add(at));
      }
    }),
  );
});

test('a fill sets exactly its array, however long', async () => {
  await fc.assert(
    fc.property(fc.constantFrom(Float64Array, Int8Array), fc.nat(9), fc.nat(100_000), (Type, start, length) => {
      const whole = new Type(new SharedArrayBuffer(8 * (start + length + 1)));
      fillArray(whole.subarray(start, start + length), 7);
      expect(whole.findIndex((x, at) => x !== (at >= start && at < start + length ? 7 : 0))).toBe(-1);
    }),
    { numRuns: 20 },
  );
});

test('a clone owns a buffer that holds its bytes and no others, however long', async () => {
  await fc.assert(
    fc.property(placing, fc.nat(5), fc.nat(30_000), fc.boolean(), (place, rows, rowBytes, shared) => {
      const source = new Uint8Array(16 + rows * (rowBytes + 3)).map((_, at) => 1 + (at % 251));
      const region = regionAt(source.buffer, place, rows, rowBytes);
      const { buffer } = cloneRegion(region, shared);
      expect(types.isSharedArrayBuffer(buffer)).toBe(shared);
      expect(Buffer.from(buffer).equals(Buffer.from(placesOf(region).map((at) => source[at])))).toBe(true);
    }),
    { numRuns: 30, examples: [[{ offset: 2, gap: 3 }, 5, 30_000, false]] },
  );
});
