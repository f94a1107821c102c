import * as fc from 'fast-check';
import { contiguous, regionOfArray } from '@starloom/memory';
import { ThreadTransport, createThreadNetwork } from './thread-transport';

const TAIL_AND_HEAD = [32, 64];

const step = fc.record({
  action: fc.constantFrom('post', 'post', 'post', 'lend', 'poll'),
  source: fc.nat(2),
  size: fc.constantFrom(0, 1, 32, 33, 9000, 16_384, 16_385),
  times: fc.constantFrom(1, 1, 30),
});

test('messages arrive whole and in order, through full inboxes and wrapping counters', async () => {
  await fc.assert(
    fc.property(fc.array(step, { maxLength: 25, size: 'max' }), (steps) => {
      const network = createThreadNetwork(3);
      for (const word of TAIL_AND_HEAD) new Int32Array(network.inboxes)[word] = 2 ** 31 - 7;
      const ranks = [0, 1, 2].map((rank) => new ThreadTransport(network, rank));
      const [sent, arrived] = [ranks.map(() => []), ranks.map(() => [])];
      let loans = 0;
      const poll = () =>
        ranks
          .map((rank) => rank.poll((source, header, body) => arrived[source].push({ header, body: body.keep() })))
          .includes(true);
      for (const { action, source, size, times } of steps) {
        if (action === 'poll') poll();
        for (let time = 0; action !== 'poll' && time < times; time++) {
          const header = { kind: -1, id: sent[source].length, check: size, tag: 2 ** 53 - 1 };
          const bytes = new Uint8Array(new SharedArrayBuffer(size)).fill(1 + (header.id % 255));
          sent[source].push({ header, bytes: Buffer.from(bytes) });
          loans += Number(action === 'lend');
          ranks[source][action](0, header, regionOfArray(bytes), 0, () => loans--);
          if (action === 'post') bytes.fill(0);
        }
      }
      while (poll());
      sent.forEach((messages, source) => {
        expect(arrived[source].map(({ header }) => header)).toEqual(messages.map(({ header }) => header));
        arrived[source].forEach(({ body }, index) => {
          const into = new ArrayBuffer(body.byteLength);
          body.fetch(contiguous(into, 0, body.byteLength), () => {});
          expect(messages[index].bytes.equals(Buffer.from(into))).toBe(true);
        });
      });
      while (poll());
      const total = (count) => ranks.reduce((sum, rank) => sum + rank[count], 0);
      expect([loans, total('framesSent')]).toEqual([0, total('framesReceived')]);
      ranks.forEach((rank) => rank.close());
    }),
    { numRuns: 30 },
  );
});

test('a frame that is still being written hides later ones, but counts as mail', () => {
  const network = createThreadNetwork(2);
  const [reader, writer] = [0, 1].map((rank) => new ThreadTransport(network, rank));
  const before = reader.hasMail;
  new Int32Array(network.inboxes)[TAIL_AND_HEAD[0]]++;
  writer.post(0, { kind: 0, id: 0, check: 0, tag: 0 }, null);
  expect([before, reader.poll(() => {}), reader.hasMail]).toEqual([false, false, true]);
  for (const transport of [reader, writer]) transport.close();
});
