import { UsageError, listOf, show } from '@starloom/diagnostics';
import type { TypedArray } from './element-types';
import { RESERVED_BYTES } from './heap';
import { regionOfMatrix, type Matrix } from './layout';
import { byteLengthOf, contiguous, copyRegion, regionOfArray, type Region } from './region';
import { CACHE_LINE_BYTES, PAGE_BYTES, SEGMENT_BYTES, heapMemoryOf, roundUp, type SharedMemory } from './shared-memory';

type View = TypedArray | Matrix<TypedArray>;
type Exports = Record<string, (...args: number[]) => number>;

/** A view, or its read-only form. */
type Operand = ArrayBufferView | { readonly data: ArrayBufferView; readonly stride: number };

const bufferOf = (view: View): ArrayBufferLike => ('data' in view ? view.data : view).buffer;
const regionOf = (view: View): Region => ('data' in view ? regionOfMatrix(view) : regionOfArray(view));

/** This thread's memory for operands that cannot be used in place. */
let stage: WebAssembly.Memory | undefined;

function stageOfAtLeast(byteLength: number): WebAssembly.Memory {
  if (byteLength > SEGMENT_BYTES) {
    throw new UsageError('The operands of a WebAssembly kernel must fit in 4 GiB together. Use smaller handles.');
  }
  stage ??= new WebAssembly.Memory({ initial: 1, maximum: SEGMENT_BYTES / PAGE_BYTES, shared: true });
  const missing = byteLength - stage.buffer.byteLength;
  if (missing > 0) stage.grow(Math.ceil(missing / PAGE_BYTES));
  return stage;
}

/**
 * Calls a WebAssembly module's functions on views. The module imports one shared memory as `env.memory`, and has
 * no mutable static data. Views in one heap segment are used in place; any others are copied in and out.
 */
export class WasmKernels {
  private readonly module: WebAssembly.Module;
  private readonly instances = new WeakMap<SharedMemory, Exports>();

  constructor(bytes: Uint8Array<ArrayBuffer>) {
    this.module = new WebAssembly.Module(bytes);
  }

  /**
   * The function gets the address of each view (for a matrix, then its stride in elements), and then `numbers`.
   * It may change the last view only.
   */
  call(name: string, operands: readonly Operand[], ...numbers: number[]): number {
    const views = operands as readonly View[];
    const buffer = bufferOf(views[0]);
    const memory = heapMemoryOf(buffer);
    if (!memory || views.some((view) => bufferOf(view) !== buffer)) return this.callStaged(name, views, numbers);
    const args: number[] = [];
    for (const view of views) {
      if ('data' in view) args.push(view.data.byteOffset, view.stride);
      else args.push(view.byteOffset);
    }
    return this.functionOn(memory, name)(...args, ...numbers);
  }

  private callStaged(name: string, views: readonly View[], numbers: number[]): number {
    const regions = views.map(regionOf);
    const addresses = [RESERVED_BYTES];
    for (const region of regions) addresses.push(addresses.at(-1)! + roundUp(byteLengthOf(region), CACHE_LINE_BYTES));
    const memory = stageOfAtLeast(addresses.at(-1)!);
    const staged = regions.map((region, i) => contiguous(memory.buffer, addresses[i], byteLengthOf(region)));
    regions.forEach((region, i) => copyRegion(region, staged[i]));
    const args = views.flatMap((view, i) => ('data' in view ? [addresses[i], view.cols] : [addresses[i]]));
    const result = this.functionOn(memory, name)(...args, ...numbers);
    copyRegion(staged.at(-1)!, regions.at(-1)!);
    return result;
  }

  private functionOn(memory: SharedMemory, name: string): Exports[string] {
    const exports = this.exportsOn(memory);
    if (typeof exports[name] === 'function') return exports[name];
    const known = Object.keys(exports).filter((each) => typeof exports[each] === 'function');
    throw new UsageError(`The WebAssembly module has no function ${show(name)}. It has ${listOf(known, ', ')}.`);
  }

  protected exportsOn(memory: SharedMemory): Exports {
    let exports = this.instances.get(memory);
    if (!exports) {
      exports = new WebAssembly.Instance(this.module, { env: { memory: memory as WebAssembly.Memory } })
        .exports as Exports;
      this.instances.set(memory, exports);
    }
    return exports;
  }
}

/** For the runtime's own loops, which work on bare addresses. */
export class HeapKernels extends WasmKernels {
  private latest: { buffer: ArrayBufferLike; exports: Exports } | undefined;

  /** The module's functions on addresses in `buffer`, if that is a segment of the heap. */
  exportsIn(buffer: ArrayBufferLike): Exports | undefined {
    if (this.latest?.buffer === buffer) return this.latest.exports;
    const memory = heapMemoryOf(buffer);
    return memory && (this.latest = { buffer, exports: this.exportsOn(memory) }).exports;
  }
}
