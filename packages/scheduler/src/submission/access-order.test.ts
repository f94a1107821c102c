import { Access } from '../shared/record';
import { AccessOrder } from './access-order';
import { GONE, NO_TICKET } from './record-pool';

test('writers that never enter look through finished readers only once', () => {
  const unfinished = new Set();
  const idOf = jest.fn((ticket) => (unfinished.has(ticket) ? ticket : GONE));
  const order = new AccessOrder({ idOf, ticketOf: (record) => record });
  const datum = { lastWriter: NO_TICKET, readers: null, readerCount: 0 };
  for (let reader = 1; reader <= 1000; reader++) {
    unfinished.add(reader);
    order.enter(reader, [datum], [Access.Read]);
  }
  expect([order.isPlainlyBusy(datum), order.findPredecessors([datum], [Access.Write])]).toEqual([true, 1000]);
  unfinished.clear();
  idOf.mockClear();
  for (let writer = 0; writer < 100; writer++) expect(order.findPredecessors([datum], [Access.Write])).toBe(0);
  expect(idOf).toHaveBeenCalledTimes(1000 + 99);
});
