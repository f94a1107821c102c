import * as fc from 'fast-check';
import { coordsOf, dealCells, fillDims, linksBetween, rankOf } from './grid-layout';

test.each([
  [[0, 0], 12, [4, 3]],
  [[0, 0, 0], 16, [4, 2, 2]],
  [[0, 3, 0], 42, [7, 3, 2]],
  [[2, 2], 4, [2, 2]],
  [[2, 2], 8, null],
  [[5, 0], 12, null],
])('%j for %i ranks is %j', (dims, size, filled) => {
  expect(fillDims(dims, size)).toEqual(filled);
});

test.each([
  [[4, 4], Array(4).fill(4), 12, 8],
  [[6, 6], Array(4).fill(9), 20, 12],
  [[4, 4, 4], Array(8).fill(8), 64, 48],
  [[6, 6], [9, 9, 18], 13, 9],
])(
  '%j in processes of %j has %i links between them in plain order, and %i when dealt',
  (dims, counts, plain, dealt) => {
    const open = dims.map(() => false);
    const links = (processes) => linksBetween(dims, open, processes);
    expect([
      links(counts.flatMap((count, process) => Array(count).fill(process))),
      links(dealCells(dims, open, counts)),
    ]).toEqual([plain, dealt]);
  },
);

test('each process gets as many cells as it has ranks, and coordinates go there and back', async () => {
  await fc.assert(
    fc.property(
      fc.array(fc.integer({ min: 1, max: 5 }), { minLength: 1, maxLength: 3 }),
      fc.integer({ min: 1, max: 9 }),
      fc.boolean(),
      (dims, each, periodic) => {
        const size = dims.reduce((a, b) => a * b);
        const counts = Array.from({ length: Math.ceil(size / each) }, (_, process) =>
          Math.min(each, size - process * each),
        );
        const cells = dealCells(
          dims,
          dims.map(() => periodic),
          counts,
        );
        expect(counts.map((_, process) => cells.filter((cell) => cell === process).length)).toEqual(counts);
        expect(cells.map((_, rank) => rankOf(dims, coordsOf(dims, rank)))).toEqual([...cells.keys()]);
      },
    ),
  );
});
