import { Heap } from './heap';
import { WasmKernels } from './wasm-kernels';

// (func (export "move") (param $from i32) (param $to i32) (param $stride i32) (result i32)
//   (f64.store (local.get $to) (f64.load (local.get $from))) (local.get $stride))
const MOVE = Uint8Array.from(
  Buffer.from(
    [
      '0061736d01000000',
      '01080160037f7f7f017f',
      '02120103656e76066d656d6f7279020301808004',
      '03020100',
      '070801046d6f76650000',
      '0a10010e00200120002b030039030020020b',
    ].join(''),
    'hex',
  ),
);

test.each([
  ['one segment are used in place', true, 3],
  ['different buffers are staged without their gaps', false, 1],
])('views in %s', (_, together, strideSeen) => {
  const heap = new Heap({ added() {}, removed() {} });
  const inHeap = ({ buffer, byteOffset } = heap.allocate(32, true)) => new Float64Array(buffer, byteOffset, 4);
  const [from, data] = [together ? inHeap() : new Float64Array(4), inHeap().fill(1)];
  from[0] = 7;
  expect(new WasmKernels(MOVE).call('move', [from, { data, rows: 2, cols: 1, stride: 3 }])).toBe(strideSeen);
  expect([...data]).toEqual([7, 1, 1, 1]);
});

test('a name that the module lacks is refused with those that it has', () => {
  expect(() => new WasmKernels(MOVE).call('mvoe', [new Float64Array(1)])).toThrow("no function 'mvoe'. It has move.");
});
