import { deserialize, serialize } from 'node:v8';
import { inspect } from 'node:util';
import * as fc from 'fast-check';
import { suitsJson } from './json-fit';
import { packValue, unpackValue } from './packing';

// It tells apart all that a program could, but for the realm, which jest changes.
const pictureOf = (value) => inspect(value, { depth: null, maxArrayLength: null, maxStringLength: null });
const roundTrip = (value) => unpackValue(packValue(value));
const expectCloned = (value) => expect(pictureOf(roundTrip(value))).toBe(pictureOf(deserialize(serialize(value))));

test('a value comes back as structured cloning would give it', async () => {
  const stringUnit = fc.integer({ min: 0, max: 0xffff }).map((unit) => String.fromCharCode(unit));
  const kinds = { withBigInt: true, withDate: true, withMap: true, withSparseArray: true, withNullPrototype: true };
  const values = fc.oneof(
    fc.jsonValue({ stringUnit }),
    fc.anything(),
    fc.anything({ ...kinds, withBoxedValues: true }),
  );
  await fc.assert(fc.property(values, expectCloned), { numRuns: 2000 });
});

test.each([
  ['negative zero', [-0]],
  ['what is no number', { a: NaN, b: Infinity }],
  ['an undefined field', { a: undefined }],
  ['a hole beside a named property', Object.assign(new Array(1), { name: 1 })],
  ['a match', /(?<letter>b)/.exec('abc')],
  ['a field called __proto__', JSON.parse('{"__proto__": {"a": 1}}')],
  ['a hidden toJSON', Object.defineProperty({ a: 1 }, 'toJSON', { value: () => 2 })],
  ['half of a surrogate pair', '\ud83d'],
  ['a leading byte-order mark', '\ufeffa'],
])('%s is kept', (_, value) => expectCloned(value));

test('an object that appears twice stays one', () => {
  const shared = { a: 1 };
  const [first, { second }] = roundTrip([shared, { second: shared }]);
  expect(first).toBe(second);
});

test('a getter runs once', () => {
  const queue = [[1, 2], [3]];
  const source = {
    get batch() {
      return queue.shift();
    },
  };
  expect([roundTrip(source), queue]).toEqual([{ batch: [1, 2] }, [[3]]]);
});

test.each([[{ f() {} }], [[Symbol('s')]], [new Proxy({}, {})]])('%p is refused', (value) => {
  expect(() => packValue(value)).toThrow(/could not be cloned/);
});

test.each([
  ['elements', (inner) => [inner]],
  ['fields', (inner) => ({ inner })],
  ['causes', (cause) => new Error('', { cause })],
  ['named properties of arrays', (inner) => Object.assign([], { inner })],
])('nesting too deep to unpack is refused, through %s', (_, wrap) => {
  expect(() => packValue(Array.from({ length: 1600 }).reduce(wrap, 0))).toThrow('nested more than 1500 deep');
});

test('records go as JSON, and long strings and lists of fractions do not', () => {
  const records = Array.from({ length: 1000 }, (_, id) => ({ id, name: `record ${id}`, weights: [0.5, id] }));
  expect([records, 'x'.repeat(1e5), Array(1000).fill(0.1)].map(suitsJson)).toEqual([true, false, false]);
});
