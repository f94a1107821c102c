// The ways round the graph and the heap that only some tasks take must give what the long ways give.
import * as fc from 'fast-check';
import { launch } from 'starloom';
import { programFile } from './support/processes';

const job = async (workers, ...call) =>
  (await launch(programFile('shortcuts.mjs'), { workers, args: [JSON.stringify(call)] }))[0];

describe.each([1, 2])('with %i workers', (workers) => {
  test('tiny tasks that commute, reduce, or take arrays, scratch space or signals end as if in order', async () => {
    const step = fc.tuple(fc.nat(4), fc.nat(2), fc.nat(2), fc.nat(100), fc.nat(2));
    // Runs of one step, since a change of mode leaves the short way.
    const runs = fc.array(fc.tuple(step, fc.integer({ min: 1, max: 6 })), { minLength: 2, maxLength: 5 });
    await fc.assert(
      fc.property(runs, async (drawn) => {
        const steps = drawn.flatMap(([each, count]) => Array(count).fill(each));
        const [values, model] = await job(workers, 'tiny', steps, 2048);
        expect(values).toEqual(model);
      }),
      { numRuns: 4 },
    );
  });

  test('a tiny task that fails spoils what it commutes on and what it reduces', async () => {
    expect(await job(workers, 'tinyFailure')).toEqual(['on purpose', 'on purpose']);
  });

  test('values keep their contents and give their memory back, whether or not they fit where they lie', async () => {
    const lengths = await fc.sample(fc.oneof(fc.integer({ min: -1, max: 130 }), fc.nat(5000)), { numRuns: 2000 });
    expect(await job(workers, 'values', lengths)).toEqual({ seen: [-1, ...lengths.slice(0, -1)], leaked: 0 });
  });

  test.each([
    ['temporaries', false],
    ['temporaries', true],
    ['accumulators', false],
  ])('a loop that makes 800 MiB of %s holds few at once (throttled: %s)', async (kind, throttles) => {
    const [total, peakMib] = await job(workers, 'temporaries', kind, throttles);
    expect(total).toBe(200);
    expect(peakMib).toBeLessThan(400);
  });

  test.each([false, true])(
    'a loop that passes 600 MiB of arguments holds few at once (throttled: %s)',
    async (throttles) => {
      const [total, peak] = await job(workers, 'chunks', throttles);
      expect(total).toBe(600);
      expect(peak).toBeLessThan(100);
    },
  );
});

test('temporaries whose tasks wait for the program do not hold it up for good', async () => {
  expect(await job(1, 'heldUp')).toBe(60);
  expect(await job(1, 'heldUpBesideTimer')).toBe(24);
});
