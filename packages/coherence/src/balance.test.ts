import * as fc from 'fast-check';
import { balance } from './balance';

const loadsOf = (items, owners, size) =>
  Array.from({ length: size }, (_, rank) =>
    items.reduce((sum, { weight }, i) => sum + (owners[i] === rank ? weight : 0), 0),
  );

test('no rank ends more than one item above the mean, and none is worse off than the heaviest was', async () => {
  const item = fc.record({ owner: fc.nat(7), weight: fc.nat(50), byteLength: fc.nat(1000) });
  await fc.assert(
    fc.property(fc.array(item, { maxLength: 100, size: 'max' }), fc.integer({ min: 1, max: 8 }), (drawn, size) => {
      const items = drawn.map((each) => ({ ...each, owner: each.owner % size }));
      const before = loadsOf(
        items,
        items.map(({ owner }) => owner),
        size,
      );
      const after = loadsOf(items, balance(items, size, 0), size);
      const mean = before.reduce((sum, load) => sum + load) / size;
      expect(Math.max(...after)).toBeLessThanOrEqual(
        Math.min(Math.max(...before), mean + Math.max(0, ...items.map(({ weight }) => weight))),
      );
    }),
  );
});

test.each([
  [
    'nothing, if it is even',
    [
      [0, 2, 1],
      [1, 2, 1],
    ],
    0,
    [0, 1],
  ],
  [
    'nothing, within the tolerance',
    [
      [0, 100, 1],
      [0, 4, 1],
      [1, 96, 1],
    ],
    0.05,
    [0, 0, 1],
  ],
  [
    'the most weight for the fewest bytes',
    [
      [0, 2, 800],
      [0, 1, 8],
      [0, 1, 8],
    ],
    0,
    [0, 1, 1],
  ],
  [
    'nothing that is weightless, or that would only move the peak',
    [
      [0, 9, 8],
      [0, 0, 8],
    ],
    0,
    [0, 0],
  ],
])('it moves %s', (_, items, tolerance, owners) => {
  expect(
    balance(
      items.map(([owner, weight, byteLength]) => ({ owner, weight, byteLength })),
      2,
      tolerance,
    ),
  ).toEqual(owners);
});
