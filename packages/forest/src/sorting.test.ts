import * as fc from 'fast-check';
import { arrangeInRounds } from './sorting';

test('rounds give each key its turns in order, and are as few as the busiest key allows', async () => {
  const keyLists = fc.array(fc.nat(12), { minLength: 1, maxLength: 60 }).map((drawn) => {
    const distinct = [...new Set(drawn)].sort();
    return drawn.map((key) => distinct.indexOf(key));
  });
  await fc.assert(
    fc.property(keyLists, (keys) => {
      const end = Math.max(...keys) + 1;
      const { busiest, turns, sizes } = arrangeInRounds(Int32Array.from(keys), end);
      const found = Array.from({ length: end }, () => []);
      let at = 0;
      for (const size of sizes) for (const key of busiest.subarray(0, size)) found[key].push(turns[at++]);
      expect(found).toEqual(found.map((_, key) => [...keys.keys()].filter((turn) => keys[turn] === key)));
      expect(sizes).toHaveLength(Math.max(...found.map(({ length }) => length)));
    }),
  );
});
