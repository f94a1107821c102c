import * as fc from 'fast-check';
import { Heap } from './heap';

const newHeap = () => new Heap({ added() {}, removed() {} });
const bytesOf = ({ buffer, byteOffset, rowBytes }) => Buffer.from(buffer, byteOffset, rowBytes);

test('blocks are aligned, start as zeros, and never overlap', async () => {
  const heap = newHeap();
  const step = fc.oneof(
    fc.constantFrom(0, 1, 16, 17, 64, 2048, 2049),
    fc.nat(100_000),
    fc.integer({ min: -50, max: -1 }),
  );
  await fc.assert(
    fc.property(fc.array(step, { maxLength: 60, size: 'max' }), (steps) => {
      const live = [];
      const free = (index) => {
        for (const { block, mark } of live.splice(index, 1)) {
          expect(bytesOf(block).equals(Buffer.alloc(block.rowBytes, mark))).toBe(true);
          heap.free(block);
        }
      };
      steps.forEach((size, index) => {
        if (size < 0) return free(-size % live.length);
        const block = heap.allocate(size, true);
        expect([block.byteOffset % 16, bytesOf(block).equals(Buffer.alloc(size))]).toEqual([0, true]);
        bytesOf(block).fill(index + 1);
        live.push({ block, mark: index + 1 });
      });
      while (live.length > 0) free(0);
      expect(heap.usedBytes).toBe(0);
    }),
  );
});

test.each([4000, 300_000])('freed neighbours merge, so sizes that grow from %i reuse the same memory', (first) => {
  const heap = newHeap();
  const starts = new Set();
  for (let size = first; size < 50 * first; size *= 2) {
    const blocks = [heap.allocate(size, false), heap.allocate(size, false)];
    starts.add(blocks[0].byteOffset);
    blocks.forEach((block) => heap.free(block));
  }
  expect(starts.size).toBe(1);
});

test('a full segment is followed by another, and a borrowed buffer is announced once', () => {
  const events = [];
  const heap = new Heap({ added: (id) => events.push(`+${id}`), removed: (id) => events.push(`-${id}`) });
  const blocks = [0, 1, 2].map(() => heap.allocate(1.5 * 2 ** 30, true));
  expect(blocks.map((block) => heap.segmentIdOf(block))).toEqual([0, 0, 1]);
  const borrowed = { buffer: new SharedArrayBuffer(8) };
  [heap.adopt(borrowed), heap.adopt(borrowed)].forEach((region) => heap.disown(region));
  expect(events).toEqual(['+0', '+1', '+2', '-2']);
});
