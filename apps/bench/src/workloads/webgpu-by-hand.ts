// The work of the GPU rows, dispatched straight to WebGPU: `gemm SIZE TILE RUNS`, or `chain TASKS`.
import { createRequire } from 'node:module';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { pathToFileURL } from 'node:url';
import { PRODUCT_WGSL, productWorkgroups } from '@starloom/examples/dist/gemm-shader.js';

const [MAP_READ, COPY_FROM, COPY_TO, UNIFORM, STORAGE] = [0x01, 0x04, 0x08, 0x40, 0x80];
const CHAIN_RUNS = 3;
const [workload, ...numbers] = process.argv.slice(2);
const library = pathToFileURL(createRequire(import.meta.url).resolve('webgpu')).href;
const gpu = ((await import(library)) as { create(flags: string[]): GPU }).create([]);
const device = await (await gpu.requestAdapter({ powerPreference: 'high-performance' }))!.requestDevice();
const { queue } = device;

const storage = (size: number): GPUBuffer => device.createBuffer({ size, usage: STORAGE | COPY_FROM | COPY_TO });
const compile = (code: string): GPUComputePipeline =>
  device.createComputePipeline({ layout: 'auto', compute: { module: device.createShaderModule({ code }) } });
const bind = (pipeline: GPUComputePipeline, buffers: GPUBuffer[]): GPUBindGroup =>
  device.createBindGroup({
    layout: pipeline.getBindGroupLayout(0),
    entries: buffers.map((buffer, binding) => ({ binding, resource: { buffer } })),
  });

/** Runs one pass, and reads `results` back. It sleeps while it waits, or the library's polling would take a core. */
async function finish(
  encode: (pass: GPUComputePassEncoder) => void,
  results: GPUBuffer[],
  stage: GPUBuffer,
  into: Float32Array,
): Promise<void> {
  const encoder = device.createCommandEncoder();
  const pass = encoder.beginComputePass();
  encode(pass);
  pass.end();
  results.forEach((buffer, index) => encoder.copyBufferToBuffer(buffer, 0, stage, index * buffer.size, buffer.size));
  queue.submit([encoder.finish()]);
  void stage.mapAsync(MAP_READ);
  for (const never = new Int32Array(new SharedArrayBuffer(4)); stage.mapState !== 'mapped'; await nextTurn())
    Atomics.wait(never, 0, 0, 0.5);
  into.set(new Float32Array(stage.getMappedRange()));
  stage.unmap();
}

async function bestSeconds(runs: number, run: () => Promise<void>): Promise<number> {
  let best = Infinity;
  for (let count = 0; count < runs; count++) {
    const start = performance.now();
    await run();
    best = Math.min(best, (performance.now() - start) / 1000);
  }
  return best;
}

async function gemm(size: number, tile: number, runs: number): Promise<number> {
  const n = size / tile;
  const pipeline = compile(`${PRODUCT_WGSL}
    @group(0) @binding(0) var<storage, read> a: array<vec4f>;
    @group(0) @binding(1) var<storage, read> b: array<vec4f>;
    @group(0) @binding(2) var<storage, read_write> c: array<vec4f>;
    struct Extent { rows: u32, @size(12) cols: u32 }
    struct Args { a: Extent, c: Extent }
    @group(0) @binding(3) var<uniform> args: Args;`);
  const args = device.createBuffer({ size: 32, usage: UNIFORM | COPY_TO });
  queue.writeBuffer(args, 0, new Uint32Array(8).fill(tile));
  const host = [0.5, 0.25, 0].map((value) => new Float32Array(size * size).fill(value));
  const [a, b, c] = host.map(() => Array.from({ length: n * n }, () => storage(4 * tile * tile)));
  const groups = c.flatMap((result, at) =>
    Array.from({ length: n }, (_, k) => bind(pipeline, [a[at - (at % n) + k], b[k * n + (at % n)], result, args])),
  );
  const stage = device.createBuffer({ size: 4 * size * size, usage: MAP_READ | COPY_TO });
  const product = new Float32Array(size * size);
  const encode = (pass: GPUComputePassEncoder): void => {
    pass.setPipeline(pipeline);
    for (const group of groups) {
      pass.setBindGroup(0, group);
      pass.dispatchWorkgroups(...productWorkgroups({ rows: tile, cols: tile }));
    }
  };
  const seconds = await bestSeconds(runs, () => {
    [a, b, c].forEach((tiles, which) =>
      tiles.forEach((buffer, at) => queue.writeBuffer(buffer, 0, host[which], at * tile * tile, tile * tile)),
    );
    return finish(encode, c, stage, product);
  });
  if (product.some((value) => value !== size / 8)) throw new Error('The product is wrong.');
  return (2 * size ** 3) / seconds / 1e9;
}

async function chain(tasks: number): Promise<number> {
  const pipeline = compile(`@group(0) @binding(0) var<storage, read_write> x: array<f32>;
    @compute @workgroup_size(256) fn main(@builtin(global_invocation_id) id: vec3u) { x[id.x] += 1; }`);
  const values = new Float32Array(256);
  const x = storage(values.byteLength);
  const group = bind(pipeline, [x]);
  const stage = device.createBuffer({ size: x.size, usage: MAP_READ | COPY_TO });
  const encode = (pass: GPUComputePassEncoder): void => {
    pass.setPipeline(pipeline);
    pass.setBindGroup(0, group);
    for (let task = 0; task < tasks; task++) pass.dispatchWorkgroups(1);
  };
  const seconds = await bestSeconds(CHAIN_RUNS, () => finish(encode, [x], stage, values));
  if (values[0] !== CHAIN_RUNS * tasks) throw new Error('The sum is wrong.');
  return seconds / tasks;
}

const [first, second, third] = numbers.map(Number);
console.log(await (workload === 'gemm' ? gemm(first, second, third) : chain(first)));
device.destroy();
// The library ends when nothing refers to it, so this must come last.
void gpu;
process.exit();
