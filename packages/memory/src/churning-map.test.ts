import * as fc from 'fast-check';
import { ChurningMap } from './churning-map';

test('it holds what a Map would, in the same order, when keys are deleted in and out of loops', async () => {
  const step = fc.tuple(fc.constantFrom('set', 'set', 'set', 'delete', 'deleteOldest'), fc.nat(30));
  await fc.assert(
    fc.property(fc.array(step, { minLength: 500, maxLength: 1000 }), (steps) => {
      const [found, wanted] = [new ChurningMap(), new Map()].map((map) =>
        steps.map(([action, number], index) => {
          if (action !== 'deleteOldest') map[action](number, index);
          else for (const key of map.keys()) if (map.size > number) map.delete(key);
          return `${map.size}: ${[...map.keys()].map((key) => [key, map.get(key)])}`;
        }),
      );
      expect(found).toEqual(wanted);
    }),
    { numRuns: 20 },
  );
});
