import * as fc from 'fast-check';
import { Claims } from './claims';
import { strided } from './region';

const BUFFERS = [new ArrayBuffer(64), new ArrayBuffer(64)];
const region = fc
  .tuple(fc.constantFrom(...BUFFERS), fc.nat(30), fc.nat(3), fc.nat(5), fc.nat(4))
  .map(([buffer, offset, rows, rowBytes, gap]) => strided(buffer, offset, rows, rowBytes, rowBytes + gap));

const bytesOf = ({ byteOffset, rows, rowBytes, strideBytes }) =>
  Array.from(
    { length: rows * rowBytes },
    (_, at) => byteOffset + Math.floor(at / rowBytes) * strideBytes + (at % rowBytes),
  );
const overlap = (one, other) => one.buffer === other.buffer && bytesOf(one).some((at) => bytesOf(other).includes(at));

test('a holder is found exactly when one has a byte of the region', async () => {
  await fc.assert(
    fc.property(fc.array(fc.oneof(region, fc.nat()), { maxLength: 40 }), (steps) => {
      const claims = new Claims();
      const held = [];
      for (const step of steps) {
        if (typeof step === 'number') {
          if (held.length > 0) claims.release(held.splice(step % held.length, 1)[0]);
          continue;
        }
        const rivals = held.filter((each) => overlap(each, step));
        expect(rivals.length > 0 ? rivals : [undefined]).toContain(claims.holderOf(step));
        if (rivals.length === 0) claims.claim(step, held[held.push(step) - 1]);
      }
    }),
    { numRuns: 500 },
  );
});
