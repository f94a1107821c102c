// Compiled, never run. Each marked line must fail to compile, with the advice that its comment begins.
import { codelet, type In, type Matrix, type Value } from 'starloom';
import { gpuCodelet } from 'starloom/gpu';

const shader = { handles: { x: 'f32' }, wgsl: '' } as const;
const { url } = import.meta;

codelet(url, ['w', 'r'], (y: Float64Array, x: Float64Array) => y.set(x)); // → mode 'r' gives a read-only view: wrap
codelet(url, ['r'], (x: Value<string>) => x.value); // → mode 'r' gives a read-only view: wrap
gpuCodelet(url, ['r'], { ...shader, cpu: (x: Float32Array) => void x }); // → mode 'r' gives a read-only view: wrap
codelet(url, ['r[]'], (all: Matrix[]) => all.length); // → mode 'r[]' gives read-only views: wrap
codelet(url, ['w'], (x: In<Float64Array>) => x.length); // → this mode writes: take In<> off
codelet(url, ['rw'], (all: Float64Array[]) => all.length); // → add [] to the mode
codelet(url, ['rw[]'], (x: Float64Array) => x.length); // → declare the parameter as an array
codelet(url, ['r'], (x: number) => x); // → put the views first
codelet(url, ['w', 'w'], (x: Float64Array) => x.length); // → give the kernel a parameter
