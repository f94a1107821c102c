import * as fc from 'fast-check';
import { Arena, At, Thread, threadBlock } from './arena';
import { ReadyQueues } from './ready-queues';
import { Field } from './record';

/** One thread's queues, whose counters are about to wrap. */
function nearWrap() {
  const arena = new Arena();
  for (const word of [Thread.RingHead, Thread.RingTail]) arena.words[threadBlock(0) + word] = 2 ** 31 - 5;
  arena.words[At.HeapLock + 1] = 2 ** 31 - 5;
  const queues = new ReadyQueues(arena, 0, 2);
  const push = (index, priority) => {
    const record = At.Records + 16 * index;
    arena.floats[(record + Field.Priority) >> 1] = priority;
    queues.push(record);
    return record;
  };
  return { queues, push, thief: new ReadyQueues(arena, 1, 2) };
}

test('tasks leave by priority, and then in the order in which they came', async () => {
  await fc.assert(
    fc.property(
      fc.array(fc.constantFrom('take', 'steal', 0, 0, 1, 1, 2.5, -1, -7), { maxLength: 200, size: 'max' }),
      (steps) => {
        const { queues, push, thief } = nearWrap();
        const model = [];
        steps.forEach((step, index) => {
          if (typeof step === 'number') model.push({ priority: step, record: push(index, step) });
          else
            expect((step === 'take' ? queues : thief).take()).toBe(
              model.sort((a, b) => b.priority - a.priority).shift()?.record ?? 0,
            );
          expect(thief.hasWork()).toBe(model.length > 0);
        });
      },
    ),
    { numRuns: 40 },
  );
});

test('a full ring loses nothing', () => {
  const { push, thief } = nearWrap();
  const records = Array.from({ length: Thread.RingCapacity + 100 }, (_, index) => push(index, 0));
  expect([...records, 0].map(() => thief.take())).toEqual([...records, 0]);
});
