import * as fc from 'fast-check';
import { ClockReader } from './clock';

let mockNow = 0;
jest.mock('@starloom/diagnostics', () => ({ hostClock: () => mockNow }));

const JOB_MS = 60_000;

test("any time of a job is put on the coordinator's clock to within the quickest round trips", async () => {
  const delay = fc.double({ min: 0.01, max: 50, noNaN: true });
  const trips = fc.array(fc.tuple(delay, delay), { minLength: 11, maxLength: 11 });
  await fc.assert(
    fc.property(fc.integer(), fc.integer({ min: -100, max: 100 }), trips, async (offsetMs, partsPerMillion, slow) => {
      const theirs = (ms) => offsetMs + ms * (1 + partsPerMillion / 1e6);
      const all = [...slow.slice(0, 5), [0.03, 0.07], ...slow.slice(5)];
      let asked = 0;
      const reader = new ClockReader(() => {
        const [there, back] = all[asked++ % all.length];
        const answer = theirs((mockNow += there));
        mockNow += back;
        reader.hear(answer);
      });
      mockNow = 0;
      reader.start();
      await new Promise(setImmediate);
      mockNow = JOB_MS;
      const clock = await reader.finish();
      for (const ms of [1000, JOB_MS / 2, JOB_MS])
        expect(Math.abs(ms + clock.offsetMs + clock.drift * (ms - clock.atMs) - theirs(ms))).toBeLessThan(0.2);
    }),
  );
});
