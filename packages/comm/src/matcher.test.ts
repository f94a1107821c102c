import * as fc from 'fast-check';
import { ANY, Matcher } from './matcher';

const arrival = fc.record({ source: fc.nat(2), tag: fc.nat(2) });
const receive = fc.record({
  source: fc.constantFrom(ANY, 0, 1, 2),
  tag: fc.constantFrom(ANY, 0, 1, 2),
  wants: fc.constant(true),
});

const fits = (wanted, message) =>
  [ANY, message.source].includes(wanted.source) && [ANY, message.tag].includes(wanted.tag);

test('each message and receive pairs with the oldest that fits', async () => {
  await fc.assert(
    fc.property(fc.array(fc.oneof(arrival, receive), { maxLength: 200, size: 'max' }), (events) => {
      const matcher = new Matcher();
      const waiting = [];
      for (const event of events.map((each, turn) => ({ ...each, turn }))) {
        const index = waiting.findIndex(
          (other) => other.wants !== event.wants && (event.wants ? fits(event, other) : fits(other, event)),
        );
        const expected = index < 0 ? void waiting.push(event) : waiting.splice(index, 1)[0];
        expect(event.wants ? matcher.post(event) : matcher.arrive(event)).toBe(expected);
        expect(matcher.unreceived()).toEqual(waiting.filter(({ wants }) => !wants));
        expect(matcher.unmatched()).toEqual(waiting.filter(({ wants }) => wants));
      }
    }),
  );
});
